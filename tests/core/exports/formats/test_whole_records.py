"""A row of `jsonl` or `parquet` is the source's record, whole."""

import json
import pickle
import shutil
import zipfile
from collections import namedtuple
from decimal import Decimal

import pyarrow
import pytest
from pyarrow import parquet

from llmexplorer import ExplorerError, export_corpus, open_corpus
from llmexplorer.core.exports.formats.documents import document_format

both = pytest.mark.parametrize("format", ["jsonl", "parquet"])


def lines(records):
    return "".join(f"{json.dumps(record)}\n" for record in records)


def rows_of(folder, **parsing):
    rows = []
    for path in sorted(folder.glob("*_*.*")):
        if path.suffix == ".parquet":
            rows += parquet.read_table(path).to_pylist()
        else:
            rows += [json.loads(line, **parsing) for line in path.read_bytes().splitlines()]
    return rows


def record(n):
    meta = {"n": n, "links": [{"to": [n, 1]}], "long": "é" * 1500}
    return {"text": f"Story {n}", "tags": ["a"] * (n % 3), "meta": meta, "none": None}


@both
def test_through_archives_recipes_shards_and_a_second_export(format, write, tmp_path, monkeypatch):
    monkeypatch.setattr(document_format, "SHARD_TOKENS", 40)
    records = list(map(record, range(30)))
    first = write(lines(records[:1]) + '{"text": ""}\n{broken\n', "one/a.jsonl")
    twin = write(lines([{"text": ""}, *records[1:10]]), "two/a.jsonl")
    with zipfile.ZipFile(tmp_path / "b.zip", "w") as archive:
        archive.writestr("b.json", json.dumps(records[10:20]))
    parquet.write_table(pyarrow.Table.from_pylist(records[20:]), tmp_path / "c.parquet")
    corpus = open_corpus([first, twin, tmp_path / "b.zip", tmp_path / "c.parquet"])
    corpus = pickle.loads(pickle.dumps(corpus))  # as the app hands it to another process
    recipe = {"drop_if": ["meta.n = 3"], "weight": [("meta.n = 4", 2)], "shuffle_documents": True}
    export_corpus(corpus, tmp_path / "out", format=format, **recipe)
    rows = rows_of(tmp_path / "out")
    expected = [*records[:3], records[4], *records[4:]]
    assert rows != expected == sorted(rows, key=lambda row: row["meta"]["n"])
    for other in ("jsonl", "parquet"):
        again = open_corpus(tmp_path / "out")
        export_corpus(again, tmp_path / other, format=other, drop_if=["meta.n = 5"])
        assert rows_of(tmp_path / other) == [row for row in rows if row != records[5]]


@both
def test_a_conversation_keeps_its_messages_and_its_answers(format, write, tmp_path):
    chats = [
        {"messages": [{"role": "user", "content": f"{n}?"}, {"role": "assistant", "content": "So"}]}
        for n in range(4)
    ]
    corpus = open_corpus(write(lines(chats), "chats.jsonl"))
    export_corpus(corpus, tmp_path / "out", format=format, validation=0.25)
    assert [row["messages"] for row in rows_of(tmp_path / "out")] == [c["messages"] for c in chats]
    again = open_corpus(tmp_path / "out")
    assert again.tokens.tolist() == corpus.tokens.tolist()
    assert again.tables.answers.tolist() == corpus.tables.answers.tolist()
    assert again.facts.stored_cut == corpus.document(3).start


@both
def test_cells_stay_as_they_were_spelled(format, write, tmp_path):
    source = write("text,version,commit,n\na,3.10,1234e56,1\nb,3.1,-0,2\n", "a.csv")
    export_corpus(open_corpus(source), tmp_path / "out", format=format)
    found = [(str(row["version"]), row["commit"], row["n"]) for row in rows_of(tmp_path / "out")]
    assert found == [("3.10", "1234e56", 1), ("3.1", "-0", 2)]


def test_json_stays_as_it_was_spelled(write, tmp_path):
    line = r'{"text":"a","k\ud83d":["\udc00",3.10,1e-400,123456789012345678901234567890.5],"n":%d}'
    source = write(line % 2**70 + "\n", "a.jsonl")
    export_corpus(open_corpus(source), tmp_path / "table", format="parquet")
    export_corpus(open_corpus(source), tmp_path / "out", format="jsonl")
    assert (tmp_path / "out/train_000000.jsonl").read_bytes() == source.read_bytes()
    assert line.partition(":[")[2].partition("]")[0] in rows_of(tmp_path / "table")[0]["k\\ud83d"]


def test_a_table_keeps_its_types(tmp_path):
    nanoseconds = pyarrow.timestamp("ns")
    columns = {
        "text": ["a", "b"],
        "at": pyarrow.array([1_700_000_000_123_456_789, None], nanoseconds),
        "times": pyarrow.array(
            [[{"at": 1}], None], pyarrow.list_(pyarrow.struct({"at": nanoseconds}))
        ),
        "price": [Decimal("12345678901234567890.10"), None],
        "id": pyarrow.array([2**64 - 1, 0], pyarrow.uint64()),
        "score": pyarrow.array([0.7, float("inf")], pyarrow.float32()),
        "counts": pyarrow.array([[("k", 1)], []], pyarrow.map_(pyarrow.string(), pyarrow.int8())),
        "took": pyarrow.array([1, 2], pyarrow.duration("ns")),
        "image": [b"\xff", b"abc"],
    }
    parquet.write_table(pyarrow.table(columns), tmp_path / "a.parquet")
    for format in ("jsonl", "parquet"):
        export_corpus(open_corpus(tmp_path / "a.parquet"), tmp_path / format, format=format)
    export_corpus(open_corpus(tmp_path / "parquet"), tmp_path / "again", format="parquet")
    for name in ("parquet", "again"):
        written = parquet.read_table(tmp_path / name / "train_000000.parquet")
        assert written.equals(parquet.read_table(tmp_path / "a.parquet"))
    assert rows_of(tmp_path / "jsonl")[0] == {
        "text": "a",
        "at": "2023-11-14T22:13:20.123456789",
        "times": [{"at": "1970-01-01T00:00:00.000000001"}],
        "price": "12345678901234567890.10",
        "id": 2**64 - 1,
        "score": 0.7,
        "counts": {"k": 1},
        "took": 1e-9,
        "image": "data:;base64,/w==",
    }


@pytest.mark.parametrize("new", ['{"text": "a", "tags": [2]}', "{", None])
def test_a_changed_source_is_an_error(new, write, tmp_path):
    source = write('{"text": "a", "tags": [1]}', "a.jsonl")
    corpus = open_corpus(source)
    source.write_text(new) if new else source.unlink()
    with pytest.raises(ExplorerError, match=r"a\.jsonl has changed"):
        export_corpus(corpus, tmp_path / "out", format="jsonl")
    assert not (tmp_path / "out").exists()


def test_a_full_disk_is_not_blamed_on_the_stride(write, tmp_path, monkeypatch):
    corpus = open_corpus(write('{"text": "a"}', "a.jsonl"))
    monkeypatch.setattr(shutil, "disk_usage", lambda _: namedtuple("Usage", "free")(1))
    with pytest.raises(ExplorerError, match=r"Not enough disk space.*another disk\.$"):
        export_corpus(corpus, tmp_path / "out", format="jsonl")
