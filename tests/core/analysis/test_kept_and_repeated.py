import random
import re
from collections import Counter

import numpy as np
import pytest

from llmexplorer.core.analysis import repeated_lines, statistics
from llmexplorer.core.base.work import finish
from llmexplorer.core.opening import OpenRequest, open_anything

LINES = ["Home", " Home\r", "Home page", "a.b (c)", "axb (c)", "", " ", "é\u2003", "[x]|\\d$"]


def corpus_of(texts):
    return finish(open_anything(OpenRequest(text="<|endoftext|>".join([*texts, ""])))).corpus


def sample(seed):
    chance = random.Random(seed)
    texts = ["\n".join(chance.choices(LINES, k=chance.randint(2, 4))) for _ in range(60)]
    texts += texts[:20]
    return texts, np.array([chance.random() < 0.6 for _ in texts])


@pytest.mark.parametrize("seed", range(3))
def test_statistics_of_the_kept_are_those_of_a_corpus_of_only_them(seed, monkeypatch):
    monkeypatch.setattr(statistics, "_BLOCK_TOKENS", 50)
    texts, is_kept = sample(seed)
    kept = [text for text, flag in zip(texts, is_kept, strict=True) if flag]
    found = finish(statistics.compute_statistics(corpus_of(texts), is_kept))
    alone = finish(statistics.compute_statistics(corpus_of(kept)))
    for name in ("counts", "lengths", "tokens_up_to", "duplicate_documents", "duplicate_tokens"):
        assert np.array_equal(getattr(found, name), getattr(alone, name)), name
    assert (found.documents, found.text_bytes) == (len(kept), len("".join(kept).encode()))
    assert is_kept[found.example_documents].all()


@pytest.mark.parametrize("stretch", [4, 1000])
def test_repeated_lines_are_those_of_a_plain_loop(stretch, monkeypatch):
    monkeypatch.setattr(repeated_lines, "_SPLIT_AT_ONCE", stretch)
    texts, is_kept = sample(stretch)
    expected = Counter()
    for text in np.array(texts)[is_kept].tolist():
        expected.update({line.strip() for line in text.split("\n")} - {""})
    found = finish(repeated_lines.find_repeated_lines(corpus_of(texts), is_kept))
    assert {each.line: each.documents for each in found} == expected
    for each in found:
        matching = [line for line in LINES if re.search(each.pattern, line)]
        assert matching == [line for line in LINES if line.strip() == each.line]


def test_a_common_line_is_counted_exactly_when_the_tally_overflows(monkeypatch):
    monkeypatch.setattr(repeated_lines, "_TALLIED", 16)
    monkeypatch.setattr("llmexplorer.core.corpus.documents._TOKENS_AT_ONCE", 64)
    texts = [f"own {n}\nmore {n}" + "\nMenu" * (n % 3) for n in range(300)]
    assert finish(repeated_lines.find_repeated_lines(corpus_of(texts))) == [("Menu", 200, 1)]
