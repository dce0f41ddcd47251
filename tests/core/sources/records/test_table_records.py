import datetime
from decimal import Decimal

import pyarrow
import pyarrow.ipc
import pyarrow.parquet
import pytest

from llmexplorer import ExplorerError, open_corpus
from llmexplorer.core.sources.finding.listing import list_sources
from llmexplorer.core.sources.options import ReadingOptions
from llmexplorer.core.sources.stream import TextStream
from llmexplorer.core.sources.unpacking import compression
from tests.records import THREE, read
from tests.support import python


@pytest.fixture(params=["parquet", "stream", "file"])
def table(request, tmp_path):
    def write_table(stem="a", **columns):
        content = pyarrow.table(columns)
        path = tmp_path / f"{stem}.{'parquet' if request.param == 'parquet' else 'arrow'}"
        if request.param == "parquet":
            pyarrow.parquet.write_table(content, path, row_group_size=700)
        else:
            with getattr(pyarrow.ipc, f"new_{request.param}")(path, content.schema) as writer:
                writer.write_table(content, max_chunksize=700)
        return path

    return write_table


@pytest.mark.parametrize("kind", ["string", "large_string", "binary", "dictionary"])
def test_the_kinds_of_text_column(table, kind):
    column = pyarrow.array(THREE * 1500)
    column = column.dictionary_encode() if kind == "dictionary" else column.cast(kind)
    result = read(table(vector=[[0.5]] * 4500, text=column, n=range(4500)))
    assert (result.texts, result.warnings) == (THREE * 1500, [])
    assert result.fields == [{"n": n} for n in range(4500)]
    assert result.lines == list(range(1, 4501))


def test_columns_that_are_unpacked_in_different_steps_stay_in_line(table):
    records = [
        {
            "text": f"é{n} " * (n % 50) + ".",
            "n": n if n % 7 else None,
            "tag": f"t{n}" if n % 3 else None,
            "meta": {"share": n / 8},
        }
        for n in range(5000)
    ]
    result = read(table(**{name: [each[name] for each in records] for name in records[0]}))
    assert result.texts == [record["text"] for record in records]
    fields = [
        {"n": each["n"], "tag": each["tag"], "meta.share": each["meta"]["share"]}
        for each in records
    ]
    assert result.fields == [
        {name: value for name, value in each.items() if value is not None} for each in fields
    ]


def test_texts_of_very_uneven_length_are_all_read(table):
    texts = [f"{n} " + "é" * (300_000 if n % 97 == 3 else n) for n in range(900)]
    result = read(table(text=texts, n=list(range(900))))
    assert result.texts == texts
    assert result.fields == [{"n": n} for n in range(900)]


def test_a_struct(table):
    path = table(id=list("abcd"), doc=[*({"body": text, "n": 1} for text in THREE), None])
    with pytest.raises(ExplorerError, match=r"doc\.body, id"):
        read(path)
    result = read(path, field="doc.body", strict=True)
    assert (result.texts, result.fields[0]) == ([*THREE, ""], {"id": "a", "doc.n": 1})


def test_a_list_of_messages(table):
    result = read(table(messages=[[{"role": "assistant", "content": "Hi"}]] * 3000))
    assert result.texts == ["<|im_start|>assistant\nHi<|im_end|>\n"] * 3000


def test_the_types_of_fields(table):
    moment = pyarrow.array([1_700_000_000_000_000_001], pyarrow.timestamp("ns"))
    path = table(
        text=["a"],
        day=[datetime.date(2024, 2, 1)],
        meta=pyarrow.StructArray.from_arrays([moment], ["at"]),
        price=[Decimal("1.50")],
        score=pyarrow.array([0.7], pyarrow.float32()),
        image=[b"\xff\xd8"],
        gap=[None],
    )
    assert read(path).fields == [
        {"day": "2024-02-01", "meta.at": "2023-11-14T22:13:20", "price": 1.5, "score": 0.7}
    ]


@pytest.mark.parametrize("kind", [pyarrow.null(), pyarrow.string()])
def test_a_shard_of_nulls_is_skipped_and_counted(table, kind):
    table("1", text=THREE)
    corpus = open_corpus(table("2", id=["x", "y"], text=pyarrow.nulls(2, kind)).parent)
    assert len(corpus.tokens) == 29
    assert list(corpus.warnings) == ["Left out 2 empty texts."]


def test_a_saved_dataset_with_splits(table, write):
    write("{}", "state.json")
    write("# A card", "README.md")
    table("test-00000", text=THREE[:1])
    result = read(table("train-00000", text=THREE[1:]).parent)
    assert (result.texts, result.kinds) == (THREE, [])


def test_repeated_texts_are_no_bomb(table, monkeypatch):
    monkeypatch.setattr(compression, "ANY_EXPANSION_BYTES", 1000)
    texts = ["long " * 2000] * 2000
    assert read(table(text=pyarrow.array(texts).dictionary_encode())).texts == texts


def test_a_file_that_is_cut_off(table, write):
    path = table(text=THREE)
    with pytest.raises(ExplorerError, match="damaged"):
        read(write(path.read_bytes()[:-30], path.name))


def test_other_records_need_no_pyarrow(write):
    code = "import sys, llmexplorer\nllmexplorer.open_corpus(sys.argv[1])\n"
    code += "print('pyarrow' in sys.modules)"
    assert python("-c", code, write("text\na\n", "a.csv")).stdout.strip() == "False"


@pytest.mark.parametrize("odd", [float("nan"), float("inf"), -float("inf"), None])
def test_a_number_that_is_not_finite_is_lacking(table, odd):
    result = read(table(text=THREE, x=[1e308, odd, 1e308], y=[1e308] * 3))
    assert [fields.get("x") for fields in result.fields] == [1e308, None, 1e308]
    assert [fields["y"] for fields in result.fields] == [1e308] * 3


def test_short_floats_keep_their_spelling_at_any_depth(table):
    short = pyarrow.float32()
    kind = pyarrow.struct({"a": short, "in": pyarrow.struct({"b": short})})
    path = table(
        text=["a"],
        meta=pyarrow.array([{"a": 0.7, "in": {"b": 0.1}}], kind),
        by=pyarrow.array([[("c", 0.3)]], pyarrow.map_(pyarrow.string(), short)),
    )
    assert read(path).fields == [{"meta.a": 0.7, "meta.in.b": 0.1, "by.c": 0.3}]


def test_long_fields_do_not_pile_up_beside_short_texts(table):
    notices = pyarrow.DictionaryArray.from_arrays([0] * 100, ["a" * 1_000_000])
    options = ReadingOptions()
    files = list_sources([table(text=["b"] * 100, notice=notices)], options).files
    batches = list(TextStream(files, options).texts())
    assert sum(len(batch.texts) for batch in batches) == 100
    assert sum(batch.size for batch in batches) >= 100_000_000
    assert max(len(batch.texts) for batch in batches) <= 16
