import csv
from collections import Counter

import pytest
import regex
from tiktoken_ext.openai_public import r50k_pat_str

from llmexplorer.core.analysis import split_words
from llmexplorer.core.corpus import passages
from tests.support import SAMPLE, SAMPLE_TEXT, gpt2_ids


def plain_pre_tokens(text):
    parts = text.split("<|endoftext|>")
    return [
        word for part in parts for word in regex.findall(r50k_pat_str.replace("$", r"\Z"), part)
    ]


@pytest.mark.parametrize("block", [7, 1 << 17])
def test_split_words_match_a_plain_count(cli_json, monkeypatch, block):
    monkeypatch.setattr(passages, "_BLOCK_TOKENS", block)
    counts = Counter(plain_pre_tokens(SAMPLE_TEXT))
    expected = {word: (gpt2_ids(word), n) for word, n in counts.items() if len(gpt2_ids(word)) > 1}
    result = cli_json("words", SAMPLE)
    assert {row["word"]: (row["ids"], row["count"]) for row in result["split_words"]} == expected
    spent = [len(row["ids"]) * row["count"] for row in result["split_words"]]
    assert spent == sorted(spent, reverse=True)


def test_counting_says_when_it_stops_early(cli, monkeypatch):
    monkeypatch.setattr(passages, "_BLOCK_TOKENS", 100)
    monkeypatch.setattr(split_words, "MOST_DISTINCT_WORDS", 100)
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
