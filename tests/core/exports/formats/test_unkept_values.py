"""An export of records names the keys whose values it lacks."""

import json

import pyarrow
import pyarrow.parquet
import pytest


def losses(cli_json, source, out, format="jsonl"):
    warnings = cli_json("export", source, "--format", format, "-o", out)["warnings"]
    return [each.partition(":")[0] for each in warnings if "leaves out" in each]


@pytest.mark.parametrize("format", ["jsonl", "parquet"])
def test_one_warning_names_the_keys_of_all_files(format, cli_json, write, tmp_path):
    write('{"text": "a", "tags": ["x"], "meta": {"n": 1.5, "links": [1]}}', "data/a.jsonl")
    write('{"text": "b", "tags": "x", "gap": NaN}\n{"text": "c", "tags": []}', "data/b.jsonl")
    table = pyarrow.table({"text": ["d"] * 9000, "vector": [None] * 8999 + [[0.5]]})
    table = table.append_column("image", [[b"\xff"] * 9000])
    pyarrow.parquet.write_table(table, tmp_path / "data/c.parquet")
    expected = ["The export leaves out values of 'tags', 'meta.links', 'vector', 'image'"]
    for out in ("first", "cached"):
        assert losses(cli_json, tmp_path / "data", tmp_path / out, format) == expected
    assert losses(cli_json, tmp_path / "data", tmp_path / "tokens", "nanogpt") == []


@pytest.mark.parametrize(
    ("record", "named"),
    [
        ({"score": 0.5, "none": None, "meta": {"a": True}}, None),
        ({"score": float("inf")}, "'score'"),
        ({"Text": "another"}, "'Text'"),
        ({"a.b": 1, "a": {"b": 2}}, "'a.b'"),
        ({str(n): [n] for n in range(21)}, ", ".join(f"'{n}'" for n in range(20)) + " and more"),
    ],
)
def test_any_value_that_is_no_field_is_named(record, named, cli_json, write, tmp_path):
    source = write(json.dumps({"text": "a", **record}), "a.jsonl")
    expected = [f"The export leaves out values of {named}"] if named else []
    assert losses(cli_json, source, tmp_path / "out") == expected
