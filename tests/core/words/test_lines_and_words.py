import json
import random

import pytest

from llmexplorer import export_corpus, open_corpus
from llmexplorer.core.analysis import statistics
from llmexplorer.core.words.nearby import lines_from, whole_word_at

ENGLISH_ONLY = json.dumps(
    {
        "pre_tokenizer": {"type": "Whitespace"},
        "model": {"type": "WordLevel", "vocab": {"?": 0, "good": 1, "day": 2}, "unk_token": "?"},
    }
)


def test_lines_are_the_same_in_both_directions_and_lose_nothing(write):
    chance = random.Random(1)
    words = ["tea", "नमस्ते", "  ", "早上", "it's"]
    lines = [" ".join(chance.choices(words, k=chance.choice([0, 1, 9, 400]))) for _ in range(30)]
    corpus = open_corpus(write("\n".join(lines)))
    found = list(lines_from(corpus, 0))
    assert found == list(lines_from(corpus, len(corpus) - 1, backwards=True))[::-1]
    assert [line.text for line in found if not line.is_part] == [
        line for line in lines if line.strip() and len(line) < 200
    ]
    assert "".join(line.text for line in found).split() == "".join(filter(str.strip, lines)).split()


@pytest.mark.parametrize(
    "word", ["नमस्ते", "किताब", "cafe\u0301s", "می\u200cروم", "مَرْحَبًا", "น้ำดื่ม", "tea"]
)
def test_a_whole_word_keeps_its_marks_and_joiners(write, word):
    corpus = open_corpus(write(f"a {word} b"))
    for token_index in range(1, len(corpus) - 1):
        assert whole_word_at(corpus, token_index) == range(1, len(corpus) - 1)


def test_an_export_warns_of_unknown_tokens(write, cli, tmp_path, caplog, monkeypatch):
    text, tokenizer = write("good day 早上 good " * 50), write(ENGLISH_ONLY, "english.json")
    corpus = open_corpus(text, tokenizer=tokenizer)
    export_corpus(corpus, tmp_path / "a.pt", max_length=4, stride=4)
    assert "50 of 200 tokens (25 %)" in caplog.text
    flags = ["--tokenizer", tokenizer, "--max-length", 4, "--stride", 4]
    assert "50 of 200 tokens" in cli("export", text, "-o", tmp_path / "b.pt", *flags).err
    assert not statistics.unknown_problems(open_corpus(write("good day"), tokenizer=tokenizer))
    monkeypatch.setattr(statistics, "_BLOCK", 4)
    monkeypatch.setattr(statistics, "_SAMPLED_BLOCKS", 10)
    assert "10 of 40 sampled tokens" in statistics.unknown_problems(corpus)[0].message
