import csv
import itertools
from collections import Counter
from types import SimpleNamespace

import pytest
import regex
from tiktoken_ext.openai_public import r50k_pat_str

from llmexplorer import open_corpus
from llmexplorer.core.base.work import finish
from llmexplorer.core.corpus import documents
from llmexplorer.core.words import split_words, word_counts
from tests.support import SAMPLE, SAMPLE_TEXT, gpt2_ids


def plain_pre_tokens(text):
    parts = text.split("<|endoftext|>")
    return [
        word for part in parts for word in regex.findall(r50k_pat_str.replace("$", r"\Z"), part)
    ]


@pytest.mark.parametrize("block", [7, 1 << 17])
def test_split_words_match_a_plain_count(cli_json, monkeypatch, block):
    monkeypatch.setattr(documents, "_BLOCK_TOKENS", block)
    counts = Counter(plain_pre_tokens(SAMPLE_TEXT))
    expected = {word: (gpt2_ids(word), n) for word, n in counts.items() if len(gpt2_ids(word)) > 1}
    result = cli_json("words", SAMPLE)
    assert {row["word"]: (row["ids"], row["count"]) for row in result["split_words"]} == expected
    spent = [len(row["ids"]) * row["count"] for row in result["split_words"]]
    assert spent == sorted(spent, reverse=True)


def test_words_are_in_alphabetical_order_and_then_by_first_place(write, monkeypatch):
    monkeypatch.setattr(documents, "_BLOCK_TOKENS", 20)
    monkeypatch.setattr(split_words, "_WORDS_AT_ONCE", 3)
    text = "zorp Élan ZORP\nZorp zorp STRASSE élan Straße\nAbzorb zorp strasse 𝔸 ＡＢ " * 3
    words = sorted(
        Counter(plain_pre_tokens(text)).items(), key=lambda row: row[0].strip().casefold()
    )
    expected = [(word, gpt2_ids(word), n) for word, n in words if len(gpt2_ids(word)) > 1]
    table = finish(split_words.count_split_words(open_corpus(write(text))))
    assert list(table.listed(table.rows(by="word", descending=False))) == expected


def test_partial_tables_grow_to_the_whole(write, monkeypatch):
    monkeypatch.setattr(documents, "_BLOCK_TOKENS", 100)
    monkeypatch.setattr(split_words, "time", SimpleNamespace(monotonic=itertools.count().__next__))
    reports = []
    work = split_words.count_split_words(open_corpus(write(" zorp" * 2000)), with_partials=True)
    assert finish(work, reports.append).counts.tolist() == [2000]
    so_far = {report.done: report.partial for report in reports if report.partial}
    assert len(so_far) > 1
    for done, table in so_far.items():
        assert (table.counts.tolist(), table.note) == ([done // 2 - 1], "Still counting.")


@pytest.mark.parametrize("text", ["the", "\n", "<|endoftext|>"])
def test_a_text_with_no_split_word(cli_json, write, text):
    assert cli_json("words", write(text))["split_words"] == []


def test_counting_says_when_it_stops_early(cli, monkeypatch):
    monkeypatch.setattr(documents, "_BLOCK_TOKENS", 100)
    monkeypatch.setattr(word_counts, "MOST_DISTINCT_WORDS", 100)
    assert "Counted in the first 25 %" in cli("words", SAMPLE).err


def test_no_csv_cell_is_a_formula(cli, write, tmp_path):
    source, out = write('=@=@ +@+@ -@-@\n@@=+ "=@ \t\t\tx naïveté'), tmp_path / "words.csv"
    assert cli("words", source, "--csv", out).status == 0
    with out.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.reader(file))
    assert {"'=@=@", "' +@+@", " naïveté"} <= {row[0] for row in rows}
    assert not any(cell.strip().startswith(tuple("=+-@")) for row in rows for cell in row)
    assert cli("words", source, "--csv", out).status == 1
    assert "is a source" in cli("words", source, "--csv", source, "--force").err
