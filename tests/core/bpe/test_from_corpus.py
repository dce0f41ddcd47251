import pytest

from llmexplorer import open_corpus
from llmexplorer.core.base.work import finish
from llmexplorer.core.bpe import from_corpus

LOW = "\n".join(["low"] * 5 + ["lower"] * 2 + ["newest"] * 6 + ["widest"] * 3)


def test_the_worked_example(cli_json, write, tmp_path):
    result = cli_json("train", write(LOW), "--vocab-size", 261, "-o", tmp_path / "t.json")
    assert [tuple(merge.values()) for merge in result["merges"]] == [
        ("es", 9),
        ("est", 9),
        ("lo", 7),
        ("low", 7),
    ]


def test_training_stops_when_no_pair_is_left_and_never_crosses_documents(cli_json, write, tmp_path):
    paths = write("ab<|endoftext|>ab", "1"), write("c", "2")
    result = cli_json("train", *paths, "--vocab-size", 300, "-o", tmp_path / "t.json")
    assert (result["merges"], result["vocab_size"]) == ([{"token": "ab", "count": 2}], 258)
    assert "No pair is left" in result["warnings"][0]


def test_a_large_corpus_is_sampled_evenly(write, monkeypatch):
    monkeypatch.setattr(from_corpus, "MOST_TRAINING_BYTES", 40_000)
    result = finish(from_corpus.train(open_corpus(write("cat " * 50_000 + "dog " * 50_000)), 263))
    assert {b" cat", b" dog"} <= set(result.vocabulary.pieces)
    assert result.lengths[0] == pytest.approx(40_000, rel=0.05)
    assert "even sample" in result.notes[0]
