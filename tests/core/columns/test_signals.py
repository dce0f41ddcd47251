import json
import random
import re
import sys

import pytest

from llmexplorer import open_corpus
from llmexplorer.core.base.work import Progress, finish
from llmexplorer.core.cache import by_file, entries
from llmexplorer.core.cache.results import ResultCache
from llmexplorer.core.columns import registry
from llmexplorer.core.columns.signals import counting, measuring, streaming
from llmexplorer.core.columns.signals.definitions import MEANINGS
from llmexplorer.core.columns.signals.measures import measure_of
from tests.core.columns.plain_signals import plain_signals

SPACES = [chr(code) for code in range(sys.maxunicode + 1) if chr(code).isspace()]
WORDS = ["the", "The", "of", "with", "a", "é", "42", "²", "#", "....", "…", "-", "•", "end.", "\0"]
WORDS += [
    'no!"',
    "(so?)",
    '.")])',
    "好。",
    "😀",
    "\u200b",
    "x" * 29,
    "a@b.org",
    "@",
    "c.d@e.co.uk,",
]


def random_text(rng):
    def line():
        words = rng.choices(WORDS[: rng.choice([2, len(WORDS)])], k=rng.randrange(9))
        return "".join(word + rng.choice([" ", " ", "", rng.choice(SPACES)]) for word in words)

    lines = [rng.choice(["", rng.choice(SPACES)]) + line() for _ in range(4)]
    return "\n".join(rng.choices([*lines, ""], k=rng.randrange(12)))


def assert_plain(row, text, **options):
    found = dict(zip(row.dtype.names, row.tolist(), strict=True))
    assert found == plain_signals(text, **options), text


def values_of(corpus, name):
    values = finish(registry.column(corpus, name).values(ResultCache(corpus)))
    return [values.of_document(each) for each in range(corpus.document_count)]


def as_records(texts):
    return "".join(json.dumps({"text": text}) + "\n" for text in texts)


def test_every_signal_has_a_plain_loop():
    assert {*plain_signals(""), "language", "emails"} == set(MEANINGS)


@pytest.mark.parametrize("ngram_words", [100_000, 14])
def test_blocks_and_pieces_agree_with_the_plain_loops(ngram_words, monkeypatch):
    for module in (counting, streaming):
        monkeypatch.setattr(module, "NGRAM_WORDS", ngram_words)
    monkeypatch.setattr(streaming, "_FIRST_ROOM", 2)
    rng, measure = random.Random(ngram_words), measure_of("words")
    for _ in range(60):
        texts = [random_text(rng) for _ in range(rng.randint(1, 5))] * rng.randint(1, 2)
        for row, text in zip(measure.of_texts([t.encode() for t in texts]), texts, strict=True):
            assert_plain(row, text, ngram_words=ngram_words)
        data, step = texts[0].encode(), rng.choice([3, 11, 70])
        pieces = [data[at : at + step] for at in range(0, len(data), step)]
        (row,) = finish(measure.of_pieces(pieces, lambda: Progress("")))
        assert_plain(row, texts[0], ngram_words=ngram_words)


def test_emails_agree_with_a_plain_loop(write):
    rng = random.Random(1)
    words = ["a@b.org", "<c.d+e@f.co.uk>,", "@me", "x@y", "at", "1@2"]
    texts = [rng.choice(SPACES).join(["go", *rng.choices(words, k=8)]) for _ in range(50)]
    plain = [sum(bool(re.search(r"\w@\w+\.\w", word)) for word in text.split()) for text in texts]
    assert values_of(open_corpus(write(as_records(texts), "a.jsonl")), "emails") == plain


def test_language_is_a_two_letter_code_or_empty(write):
    texts = [
        "The children walked home along the river, and it was getting dark.",
        "Die Kinder gingen am Fluss entlang nach Hause, und es wurde dunkel.",
        "孩子们沿着河边走回家。天已经黑了。",
        "12 + 34",
    ]
    corpus = open_corpus(write(as_records(texts), "a.jsonl"))
    assert values_of(corpus, "language") == ["en", "de", "zh", ""]


@pytest.fixture
def shards(write, monkeypatch):
    """Three files with their texts, which count as large."""
    monkeypatch.setattr(by_file, "_SMALL_FILE_TOKENS", 10)
    monkeypatch.setattr(by_file, "_MOST_TOKENS", 1500)
    monkeypatch.setattr(measuring, "_LONG_TOKENS", 10)
    monkeypatch.setattr(measuring, "FEW_TOKENS", 10_000)
    rng = random.Random(2)
    texts = [[f"go {random_text(rng)}" for _ in range(count)] for count in (40, 1, 700)]
    paths = [write(as_records(each), f"{place}.jsonl") for place, each in enumerate(texts)]
    return paths, texts


def test_one_more_shard_costs_only_itself(shards, monkeypatch):
    paths, texts = shards
    assert len(corpus := open_corpus(paths[1:])) > measuring.FEW_TOKENS
    assert values_of(corpus, "words") == [len(text.split()) for text in texts[1] + texts[2]]
    measured, blocks = [], measuring._blocks
    monkeypatch.setattr(
        measuring, "_blocks", lambda c, some: measured.extend(some) or blocks(c, some)
    )
    expected = [plain_signals(text)["top_2gram"] for each in texts for text in each]
    assert values_of(open_corpus(paths), "top_2gram") == expected
    assert measured == list(range(40))


def test_damaged_results_and_a_full_disk_cost_only_time(shards, monkeypatch):
    paths, _ = shards
    corpus = open_corpus(paths)
    expected = values_of(corpus, "words")
    stored = list(corpus.tables.lease.folder.parent.glob("*/table.npz"))
    assert stored
    stored[0].write_bytes(b"damaged")

    def full(*_):
        raise OSError

    monkeypatch.setattr(entries, "commit", full)
    assert values_of(corpus, "words") == expected
