import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from llmexplorer import ExplorerError, open_corpus
from llmexplorer.core.base.problems import Kind
from llmexplorer.core.sources.options import ReadingOptions
from llmexplorer.core.sources.records.choice import Chooser
from llmexplorer.core.sources.records.json_text import json_shape
from llmexplorer.core.sources.records.parsed import BROKEN
from tests.records import THREE, read

RECORDS = [{"text": text} for text in THREE]
A, B, C = map(json.dumps, RECORDS)
CHAT = [{"from": "human", "value": "When?"}, {"from": "gpt", "value": "At dawn."}]


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def indented(*records):
    return "".join(json.dumps(record, indent=2) + "\n" for record in records)


@pytest.mark.parametrize("name", ["a.json", "a.jsonl"])
@pytest.mark.parametrize(
    ("content", "starts"),
    [
        (json.dumps({"version": "1.0", "data": RECORDS}), [1, 1, 1]),
        (indented({"tags": ["a"], "data": RECORDS, "n": 3}), [6, 9, 12]),
        (indented(THREE), [2, 3, 4]),
        (indented(*RECORDS), [1, 4, 7]),
        (f"{A}\n{B}{C}\n", [1, 2, 2]),
        (f"{A}{B} {C}", [1, 1, 1]),
        (f"{A}\n\n{indented(RECORDS[1])}\ufeff{C},\n\x1a", [1, 3, 6]),
        (f"[{A},\n{B},\n{C},\n]", [1, 2, 3]),
    ],
    ids=range(8),
)
def test_every_shape(write, name, content, starts):
    result = read(write(content, name), strict=True)
    assert (result.texts, result.lines, result.warnings) == (THREE, starts, [])


def test_a_record_in_each_file(write):
    paths = [write(indented(record), f"c/{at}.json") for at, record in enumerate(RECORDS)]
    assert len(open_corpus(paths[0].parent).tokens) == 29


def test_what_only_a_lenient_parser_takes(write):
    result = read(write(f'{{"text": "a\tb", "x": NaN, "y": 1e999, "n": {10**400}}}\n{A}', "a.jl"))
    assert (result.texts, result.fields) == (["a\tb", THREE[0]], [{"n": 10**400}, {}])


def test_long_integers_stay_exact(write):
    path = write(lines(*({"text": "a", "id": 10**25 + n} for n in range(3))), "a.jsonl")
    assert read(path).fields == [{"id": 10**25 + n} for n in range(3)]


def test_the_lines_of_a_broken_indented_object_are_no_records(write):
    broken = '{\n  "text": oops,\n  "quotes": [\n    {"text": "inner"}\n  ]\n}\n'
    result = read(write(indented(RECORDS[0]) + broken + indented(RECORDS[2]), "a.json"))
    assert result.texts == [THREE[0], THREE[2]]
    assert result.warnings[0].facts == {"count": 1}


def test_a_long_array_under_a_key_is_streamed(write, monkeypatch):
    monkeypatch.setattr(json_shape, "LONGEST_WHOLE_OBJECT", 1000)
    monkeypatch.setattr("llmexplorer.core.sources.texts.LARGEST_RECORD", 400_000)
    content = json.dumps({"version": "1", "data": RECORDS * 9000, "tags": ["a"]})
    assert read(write(content, "a.json")).texts == THREE * 9000
    with pytest.raises(ExplorerError, match="cut off"):
        read(write(content[:-1], "a.json"))
    with pytest.raises(ExplorerError, match="'tags' beside the long array 'data'"):
        read(write(content.replace('["a"]', f"[{A}]"), "a.json"))


@pytest.mark.parametrize(
    ("record", "text", "facts"),
    [
        ({"content": "b", "TEXT": "a"}, "a", None),
        ({"id": "x", "text": None, "Content": "b"}, "b", {"field": "Content"}),
        ({"id": "x", "text": None}, "", None),
        ({"n": 1, "body": "a b c", "tags": ["d e"]}, "a b c", {"field": "body"}),
        ({"doc": {"body": "a b"}}, "a b", {"field": "doc.body"}),
        ({"id": "chat_0", "conversations": CHAT}, "At dawn.<|im_end|>\n", None),
        ({"instruction": "Go.", "output": "No."}, "### Response:\nNo.", None),
    ],
)
def test_the_rules_for_the_text(write, record, text, facts):
    result = read(write(lines(record, record), "a.jsonl"))
    assert result.texts[1].endswith(text) if text else result.texts == ["", ""]
    assert [warning.facts for warning in result.warnings] == ([facts] if facts else [])


def test_an_id_is_not_taken_beside_prose(write):
    record = {"id": "x", "doc": {"body": "some prose"}}
    with pytest.raises(ExplorerError, match=r"a\.jsonl") as caught:
        read(write(lines(record, record), "a.jsonl"))
    assert caught.value.problem.kind == Kind.FIELD_NEEDED
    assert caught.value.problem.facts["choices"] == ["doc.body", "id"]


def test_strings_may_follow_many_nulls(write):
    nulls = [{"content": "no", "text": None}] * 5000
    assert read(write(lines(*nulls, *RECORDS), "a.jsonl")).texts[5000:] == THREE


def test_shards_with_different_fields(write):
    write(lines({"text": "a", "url": "u"}), "c/1.jsonl")
    folder = write(lines({"content": "b", "url": "v"}), "c/2.jsonl").parent
    assert read(folder).texts == ["a", "b"]
    assert read(folder, field=["url", "content"]).texts == ["u", "b"]
    assert read(folder).text_choices == ["text", "url", "content"]
    with pytest.raises(ExplorerError, match=r"2\.jsonl has no field 'text'"):
        read(folder, field="text")


def test_fields(write):
    first = {"doc": {"body": "a", "lang": "en"}, "n": 1, "ok": True, "tags": ["x"], "gap": None}
    path = write(lines(first, {"doc": {"body": "b"}, "n": 0.5}), "a.jsonl")
    assert read(path, field="doc.body").fields == [
        {"doc.lang": "en", "n": 1, "ok": True},
        {"n": 0.5},
    ]


def test_thousands_of_different_keys_give_few_columns(write):
    path = write(lines(*({"text": "a", f"k{n}": n} for n in range(3000))), "a.jsonl")
    assert sum(map(len, read(path).fields)) == 2048


def test_a_template_skips_and_counts(write):
    path = write(lines({"q": "a", "r": "b", "n": 1}, {"q": "c"}), "a.txt")
    result = read(path, template="{q}={r}")
    assert (result.texts, result.fields) == (["a=b"], [{"n": 1}])
    assert result.warnings[0].facts == {"count": 1}
    with pytest.raises(ExplorerError, match="needs the field 'z'"):
        read(path, template="{z}")


def test_records_in_a_text_file(write):
    path = write(lines(*RECORDS), "records.txt")
    result = read(path)
    assert (result.texts, result.kinds) == ([lines(*RECORDS)], [Kind.LOOKS_LIKE_RECORDS])
    assert read(path, **result.warnings[0].fix.changes).texts == THREE
    result = read(write(lines(*RECORDS), "a.jsonl"), read_as="text")
    assert (result.texts, result.warnings) == ([lines(*RECORDS)], [])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jl", '"A docstring"\nf(x) = 2x\nprintln(f(1))\n'),
        ("a.jl", '"A docstring"\nempty = Dict()\n{}\nf(1)\n'),
        ("package.json", '{"name": "x", "version": "1", "files": ["a"], "by": [{"name": "y"}]}'),
        ("tsconfig.json", '{\n  // a comment\n  "a": 1\n}\n'),
        ("list.json", '["a", // a comment\n "b"]'),
        ("people.json", '[{"name": "a", "town": "b"}]'),
        ("splits.json", json.dumps({"a": RECORDS, "b": RECORDS})),
    ],
)
def test_source_code_is_plain_text(write, name, content):
    result = read(write(content, f"src/{name}").parent)
    assert (result.texts, result.kinds) == ([content], [Kind.READ_AS_TEXT])


@pytest.mark.parametrize("name", ["a.json", "a.jsonl", "a.csv"])
def test_an_empty_file_is_only_empty(write, name):
    result = read(write("", name))
    assert (result.texts, result.warnings) == ([""], [])


def parsed(text, block_size):
    blocks = (text[at : at + block_size] for at in range(0, len(text), block_size))
    dataset = json_shape.open_json(blocks, Chooser("a", ReadingOptions(), None), is_lines=True)
    batches = dataset.batches if dataset else []
    return [pair for rows in batches for pair in zip(rows.lines, rows.values, strict=True)]


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=2), inner),
    max_leaves=5,
)
PIECES = [*'{}[]",:\n \\1\t\ufeff', A, '"text"', '"data"', "null", '{"data":[', '"\\ud83d"']


@given(st.lists(VALUES, min_size=1, max_size=4), st.integers(1, 40), st.sampled_from([None, 1]))
def test_blocks_may_end_anywhere(values, block_size, indent):
    records = [{"text": "a" * 4100}, *({"text": "b", "x": value} for value in values)]
    in_a_row = "\n".join(json.dumps(record, indent=indent) for record in records)
    for text in (in_a_row, json.dumps(records, indent=indent)):
        found = parsed(text, block_size)
        assert [value for _, value in found] == records
        assert found == parsed(text, len(text))


@given(st.lists(st.sampled_from([A, B, "", "{", '{"text": ', '"a', "[1", "x", A[:-1]])))
def test_a_broken_line_costs_no_sound_one(rest):
    found = parsed("\n".join([C, *rest, C]), 1000)
    sound = [(at, json.loads(line)) for at, line in enumerate([C, *rest, C], 1) if line[-1:] == "}"]
    assert [pair for pair in found if pair[1] is not BROKEN] == sound


@given(st.lists(st.sampled_from(PIECES), max_size=14), st.sampled_from(["json", "jsonl", "jl"]))
def test_any_input_gives_documents_or_an_explanation(write, pieces, ending):
    with suppress(ExplorerError):
        assert all(type(text) is str for text in read(write("".join(pieces), f"a.{ending}")).texts)


@pytest.mark.parametrize("index", [None, [7, 3, 5], ["a", "b", "c"]])
@pytest.mark.parametrize("orient", ["columns", "index", "split", "table", "records", "values"])
def test_what_pandas_writes(write, orient, index):
    frame = pytest.importorskip("pandas").DataFrame({"n": [1, 2, 3], "text": THREE}, index)
    path = write(frame.to_json(orient=orient), "a.json")
    result = read(path, field="2" if orient == "values" else None)
    assert (result.texts, result.warnings) == (THREE, [])
    assert [fields.get("n", fields.get("1")) for fields in result.fields] == [1, 2, 3]


@pytest.mark.parametrize("longest", [100, 10**6])
def test_a_text_beside_an_array_of_records_is_asked_about(write, monkeypatch, longest):
    monkeypatch.setattr(json_shape, "LONGEST_WHOLE_OBJECT", longest)
    path = write(json.dumps({"text": "A title", "data": RECORDS * 3000}), "c/a.json")
    with pytest.raises(ExplorerError, match="9,000 records") as caught:
        read(path)
    inner, outer = caught.value.problem.facts["choices"]
    assert read(path, field=inner).texts == THREE * 3000
    assert read(path, field=outer).texts == ["A title"]
    assert read(path.parent).kinds == [Kind.CHOSEN_TEXT]


def test_half_a_surrogate_pair_in_a_key(write):
    path = write(lines({"text": "a", "k\ud83d": 1, "in": {"\udc00": 2}}), "a.jsonl")
    assert read(path).fields == [{"k\ufffd": 1, "in.\ufffd": 2}]
