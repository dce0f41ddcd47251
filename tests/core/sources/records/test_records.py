import gzip
import json

import pyarrow
import pyarrow.parquet
import pytest

from llmexplorer import ExplorerError, open_corpus
from llmexplorer.core.corpus.places import place_of, token_at_line
from llmexplorer.core.sources import texts
from tests.support import EOT, SAMPLE_TEXT, gpt2_ids

TEXTS = ["one\r\ntwo", "naïve \u2028 🙂", SAMPLE_TEXT.split("<|")[0] * 300]
IDS = [token_id for text in TEXTS for token_id in [*gpt2_ids(text), EOT]]


def lines(*records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


CLEAN = lines(*({"id": "x", "text": text} for text in TEXTS))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", CLEAN),
        ("A.NDJSON", "\ufeff" + CLEAN.replace("\n", "\r\n \r\n").rstrip()),
        ("a.json.gz", gzip.compress(CLEAN.encode())),
        ("a.jsonl", CLEAN.encode("utf-16")),
        ("a.jsonl", CLEAN.replace('"text"', '"TEXT"').replace("TEXT", "Text", 1)),
        ("a.jsonl", lines(*({"n": 1, "body": text} for text in TEXTS))),
        ("a.jsonl", lines({"text": None}, None, {"text": ""}) + CLEAN),
        ("a.jsonl", lines(*TEXTS)),
        ("a.jsonl", CLEAN.replace("}\n", "},\n")),
        ("a.json", json.dumps([{"text": text} for text in TEXTS], indent=1)),
        ("a.jsonl", json.dumps([{"text": text} for text in TEXTS])),
    ],
    ids=range(11),
)
def test_json_lines_as_people_save_them(write, name, content):
    assert open_corpus(write(content, name), strict=True).tokens.tolist() == IDS


def test_a_lone_surrogate(write):
    path = write('{"text": "a\\ud83d"}', "a.jsonl")
    assert open_corpus(path).tokens.tolist() == [*gpt2_ids("a\ufffd"), EOT]


def test_the_user_chooses_among_several_fields(cli, cli_json, write):
    path = write(lines({"title": "a", "body": "b", "meta": {"note": "c"}, "n": 1}), "a.jsonl")
    for flags in ([], ["--field", "nope"]):
        outcome = cli("info", path, *flags)
        assert outcome.status == 1
        assert "title, body, meta.note. Choose one with --field." in outcome.err
    assert cli_json("tokenize", path, "--field", "BODY")["ids"] == [65, EOT]
    assert cli_json("tokenize", path, "--field", "meta.note")["ids"] == [66, EOT]


def test_broken_lines_are_counted_and_named(cli, cli_json, write):
    path = write('{"text": "a"}\n{"text": \n\n[1]\n{"text": 5}\n{"text": "b"}\n{"te', "a.jsonl")
    assert cli_json("tokenize", path)["ids"] == [64, EOT, 65, EOT]
    warning = cli_json("info", path)["warnings"][0]
    assert "4 broken lines" in warning
    assert "line 2, 4, 5, 7." in warning
    outcome = cli("info", path, "--strict")
    assert outcome.status == 1
    assert "line 2 is not valid JSON" in outcome.err


def test_a_token_knows_its_file_record_and_line(write):
    first = write(lines({"text": "a\nb"}) + "\n\n" + lines({"text": "c"}), "1.jsonl")
    corpus = open_corpus([first, write("d\ne", "2.txt")])
    assert [str(place_of(corpus, at)) for at in (2, 4, 8)] == [
        "1.jsonl, record 1, line 1",
        "1.jsonl, record 2, line 4",
        "2.txt, line 2",
    ]
    assert [token_at_line(corpus, line) for line in (1, 2, 4, 99)] == [0, 4, 4, 4]


@pytest.mark.parametrize("depth", [300, 100_000])
def test_nesting_has_a_limit(write, depth):
    with pytest.raises(ExplorerError, match=r"line 2.*limit of 200"):
        open_corpus(write(lines({"text": "a"}) + f'{{"x": {"[" * depth}{"]" * depth}}}', "a.jsonl"))


def test_size_has_a_limit(write, monkeypatch):
    monkeypatch.setattr(texts, "LARGEST_RECORD", 300_000)
    with pytest.raises(ExplorerError, match=r"line 3.*300,000"):
        open_corpus(write(CLEAN, "a.jsonl"))


def test_an_array_knows_its_lines_and_must_be_whole(write):
    array = json.dumps([{"text": "a"}, {"text": "b"}], indent=1)
    assert str(place_of(open_corpus(write(array, "a.json")), 2)) == "a.json, record 2, line 5"
    for damaged in (array[:-1], array[:-6], array + array):
        with pytest.raises(ExplorerError, match=r"cut off|goes on"):
            open_corpus(write(damaged, "b.json"))


def test_json_that_is_not_records(write):
    pretty = json.dumps([1, 2], indent=1)
    assert "plain text" in open_corpus(write(pretty, "a.json")).warnings[0]
    with pytest.raises(ExplorerError, match="not JSON Lines"):
        open_corpus(write(pretty, "a.jsonl"))


@pytest.fixture
def parquet(tmp_path):
    def write_table(**columns):
        pyarrow.parquet.write_table(
            pyarrow.table(columns), tmp_path / "a.PARQUET", row_group_size=2
        )
        return tmp_path / "a.PARQUET"

    return write_table


@pytest.mark.parametrize("kind", ["string", "large_string", "dictionary"])
def test_parquet(parquet, kind):
    column = pyarrow.array([None, *TEXTS])
    column = column.dictionary_encode() if kind == "dictionary" else column.cast(kind)
    corpus = open_corpus(parquet(url=list("abcd"), Text=column))
    assert corpus.tokens.tolist() == IDS
    assert place_of(corpus, 0).record == 2


def test_parquet_faults(parquet, write):
    path = parquet(a=["x"], b=["y"], n=[1])
    with pytest.raises(ExplorerError, match=r"a, b\. Choose one with field="):
        open_corpus(path)
    with pytest.raises(ExplorerError, match="holds no strings"):
        open_corpus(path, field="n")
    with pytest.raises(ExplorerError, match="damaged"):
        open_corpus(write(path.read_bytes()[:-9], "cut.parquet"))
    assert len(open_corpus(write(gzip.compress(path.read_bytes()), "a.parquet.gz"), field="b")) == 2
