"""Words, near copies and overlap, each against a plain loop."""

import gzip
import json
import random
import zlib

import numpy as np
import pyarrow
import pyarrow.parquet
import pytest

from llmexplorer import ExplorerError, get_tokenizer
from llmexplorer.core.base.work import finish
from llmexplorer.core.building.builder import corpus_of_text
from llmexplorer.core.cache.results import ResultCache
from llmexplorer.core.recipe.explaining.fates import reason_of
from llmexplorer.core.recipe.explaining.matches import match_of
from llmexplorer.core.recipe.filtering import filter_documents
from llmexplorer.core.recipe.following import follow
from llmexplorer.core.recipe.settings import Recipe
from llmexplorer.core.sampling.spec import SamplingSpec
from llmexplorer.core.similarity import near_copies, word_hashes
from llmexplorer.core.similarity.near_copies import signatures_of
from llmexplorer.core.similarity.plain_words import runs_of, words_of

END = "<|endoftext|>"
BASE, MODULUS = 0x9E3779B97F4A7C15, 2**64


def corpus_of(texts):
    return finish(corpus_of_text(END.join(texts), get_tokenizer()))


def matched(texts, **settings):
    return finish(
        filter_documents(ResultCache(corpus_of(texts)), Recipe(**settings))
    ).matched.tolist()


def folded(text):
    return [word.folded for word in words_of(text)]


def prose(start, stop):
    return " ".join(f"w{number}" for number in range(start, stop))


def mixed(value):
    value = (value + BASE) % MODULUS
    value = (value ^ value >> 30) * 0xBF58476D1CE4E5B9 % MODULUS
    value = (value ^ value >> 27) * 0x94D049BB133111EB % MODULUS
    return value ^ value >> 31


def sequence_hash(values):
    return sum(value * pow(BASE, at, MODULUS) for at, value in enumerate(values)) % MODULUS


def plain_hashes(text):
    return [mixed(sequence_hash(mixed(ord(each)) for each in word)) for word in folded(text)]


@pytest.fixture(params=["whole", "in pieces"])
def any_block_size(request, monkeypatch):
    if request.param == "in pieces":
        monkeypatch.setattr(word_hashes, "_TOKENS_AT_ONCE", 17)
        monkeypatch.setattr(word_hashes, "_CHARACTERS_AT_ONCE", 23)
        monkeypatch.setattr(near_copies, "_TOKENS_AT_ONCE", 200)
        monkeypatch.setattr(near_copies, "_MOST_SHINGLE_BYTES", 2000)


def test_what_a_word_is():
    assert folded("Don't STRAßE a_b 3.14 e\u0301! 日本のGPU ไทย 한국어 말") == [
        *["don", "t", "strasse", "a", "b", "3", "14", "é"],
        *["日", "本", "の", "gpu", "ไ", "ท", "ย", "한국어", "말"],
    ]


@pytest.mark.usefixtures("any_block_size")
def test_the_fast_hashes_are_those_of_the_plain_words():
    chance, alphabet = random.Random(0), "aaabZ9  \n\0_-ßİΣςŉﬁ\u0301\u0345é日のไ😀𠀀Ⓐ²"
    texts = ["".join(chance.choices(alphabet, k=chance.randrange(90))) for _ in range(150)]
    texts += ["", "a" * 300, " " * 300, "x " * 12, "x " * 13, "last"]
    of_corpus = word_hashes.DocumentWords(corpus_of(texts)).blocks(np.arange(len(texts)))
    for blocks in of_corpus, word_hashes.blocks_of_texts(texts):
        found = {}
        for block in blocks:
            for owner, hashes in zip(
                block.owners, np.split(block.hashes, block.edges[1:-1]), strict=True
            ):
                again = 25 if owner in found else 0
                found.setdefault(owner, []).extend(hashes[again:].tolist())
        assert list(found.values()) == list(map(plain_hashes, texts))


@pytest.mark.usefixtures("any_block_size")
def test_signatures_are_as_documented_and_never_change():
    text = prose(0, 40) + " Straße 日本"
    documents, signatures = finish(signatures_of(corpus_of(["too few words", text])))
    shingles = [sequence_hash(run) >> 32 | 1 for run in runs_of(plain_hashes(text), 5)]
    lows = [min(each * (mixed(at) >> 32 | 1) % 2**32 for each in shingles) for at in range(64)]
    assert documents.tolist() == [1]
    assert signatures[0].tolist() == [low * 0x9E3779B1 % 2**32 >> 24 for low in lows]
    assert zlib.crc32(signatures.tobytes()) == 3247833072


def plain_originals(texts):
    sets, kept, originals = [set(runs_of(folded(text), 5)) for text in texts], [], []
    for index, ours in enumerate(sets):
        alike = (
            other
            for other in kept
            if texts[other] == texts[index]
            or (ours and 5 * len(ours & sets[other]) >= 4 * len(ours | sets[other]))
        )
        originals.append(next(alike, -1))
        if originals[-1] < 0:
            kept.append(index)
    return originals


@pytest.mark.usefixtures("any_block_size")
def test_near_copies_are_those_of_a_plain_loop():
    chance = random.Random(1)
    texts = [prose(100 * at, 100 * at + chance.randrange(1, 90)) for at in range(25)]
    for _ in range(130):
        words = chance.choice(texts).split()
        for _ in range(chance.randrange(3)):
            words.insert(chance.randrange(len(words) + 1), chance.choice(["so", "So", "-"]))
        texts.append(" ".join(words))
    chance.shuffle(texts)
    expected = plain_originals(texts)
    assert matched(texts, dedupe="near") == expected
    assert 30 < expected.count(-1) < 120


def test_the_edges_of_near():
    at_the_limit, below = [prose(0, 44), prose(0, 54)], [prose(0, 44), prose(0, 55)]
    assert matched(at_the_limit, dedupe="near") == [-1, 0]
    assert matched(below, dedupe="near") == [-1, -1]
    chain = [prose(0, 104), prose(8, 112), prose(16, 120), prose(8, 112)]
    assert matched(chain, dedupe="near") == [-1, 0, -1, 0]
    assert matched(chain, dedupe="near", drop_if="text ~ ^w0 ") == [-1, -1, 1, 1]
    short = ["a b c d", "A b c d", "a b c d", "a b c d e", "A, b c d e"]
    assert matched(short, dedupe="near") == [-1, -1, 0, -1, 3]
    assert matched(["one"], dedupe="near") == [-1]


def test_named_validation_documents_stay_and_win(monkeypatch, tmp_path):
    texts = [prose(0, 60), prose(100, 160), prose(0, 61), prose(0, 62)]
    for module in ("filtering", "steps.copies"):
        monkeypatch.setattr(f"llmexplorer.core.recipe.{module}.first_held_out", lambda corpus: 2)
    assert matched(texts, dedupe="near") == [2, -1, -1, -1]
    (tmp_path / "quiz.txt").write_text(texts[0])
    assert matched(texts, decontaminate=tmp_path / "quiz.txt") == [0, -1, -1, -1]


def test_pages_of_one_template_take_linear_work(monkeypatch):
    rivals, likeliest = [], near_copies._likeliest
    monkeypatch.setattr(
        near_copies, "_likeliest", lambda *call: rivals.append(len(call[2])) or likeliest(*call)
    )
    pages = [f"{prose(0, 44)} {prose(100 + 8 * at, 108 + 8 * at)}" for at in range(1500)]
    copies = [f"{page} end" for page in pages[-100:]]
    found = matched(pages + copies, dedupe="near")
    assert found[:1500] == [-1] * 1500
    assert sum(found[1500 + at] == 1400 + at for at in range(100)) >= 97
    assert max(rivals) <= 16 * 32


@pytest.mark.usefixtures("any_block_size")
def test_overlap_is_that_of_a_plain_loop(tmp_path):
    chance = random.Random(2)
    strings = [prose(100 * at, 100 * at + at) for at in range(1, 30)]
    (tmp_path / "quiz.json").write_text(json.dumps(strings))
    texts = []
    for _ in range(200):
        words = chance.choice(strings).upper().split()
        part = words[chance.choice([0, 0, 1, 5]) :][: chance.randrange(7, 16)]
        texts.append(", ".join(["x"] * chance.randrange(15) + part + ["y"] * chance.randrange(2)))
    texts += [prose(2000, 2009), prose(2009, 2018)]  # no run crosses from one to the next
    runs = [
        set(runs_of(words, min(13, len(words)))) if len(words) >= 8 else set()
        for words in map(folded, strings)
    ]
    expected = []
    for words in map(folded, texts):
        ours = {run for length in range(8, 14) for run in runs_of(words, length)}
        expected.append(next((at for at, theirs in enumerate(runs) if ours & theirs), -1))
    recipe = Recipe(decontaminate=tmp_path / "quiz.json")
    filtered = finish(filter_documents(ResultCache(corpus_of(texts)), recipe))
    assert filtered.matched.tolist() == expected
    assert {7, 9, 12, 13, -1} <= set(expected)
    assert [warning.facts["count"] for warning in filtered.warnings] == [7]


def parquet_of(rows):
    stream = pyarrow.BufferOutputStream()
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), stream)
    return stream.getvalue().to_pybytes()


LEAK = prose(0, 20)
ROWS = [{"text": "a", "more": [{"deep": ["b"]}]}, {"text": "c", "more": [{"deep": ["d", LEAK]}]}]
LINES = "\n".join(map(json.dumps, ROWS)).encode()
TEST_SETS = {
    "q.jsonl": (LINES, " : 2"),
    "q.jsonl.gz": (gzip.compress(LINES), " : 2"),
    "q.data": (LINES, " : 2"),
    "array.json": (json.dumps(ROWS, indent=1).encode(), " : 2"),
    "object.json": (json.dumps({"rows": ROWS[:1], "note": "x " * 900 + LEAK}).encode(), " : 1"),
    "q.parquet": (parquet_of(ROWS), " : 2"),
    "q.csv": (f'id,question\n1,a\n2,"{LEAK}"\n'.encode(), " : 2"),
    "no-header.csv": (f"{LEAK},A\n".encode(), " : 1"),
    "one-column.csv": (f"question\nWho, why; when?\n{LEAK}, then\n".encode(), " : 2"),
    "q.tsv": (f'id\tq\n1\t"a" b\n2\t{LEAK}\n'.encode(), " : 2"),
    "q.txt": (LEAK.replace(" ", "\n").encode("utf-16"), ""),
}


@pytest.mark.parametrize("name", TEST_SETS)
def test_any_string_of_any_file_counts(name, tmp_path):
    content, record = TEST_SETS[name]
    (tmp_path / name).write_bytes(content)
    corpus = corpus_of(["clean", f"Quiz: {prose(3, 17).upper()}?"])
    for path in tmp_path / name, tmp_path:
        outcome = finish(follow(ResultCache(corpus), Recipe(decontaminate=path), SamplingSpec()))
        assert reason_of(outcome, 1) == f"overlaps {name}{record}"
        match = finish(match_of(corpus, outcome, 1))
        assert marked(match.text, match.marks) == [prose(3, 17).upper()]
        assert marked(match.other_text, match.other_marks)[0].split() == prose(3, 17).split()
        assert (match.other_label, match.summary) == (name + record, "14 words in common")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("q.jsonl", None, "no such file"),
        ("q.jsonl", b"", "is empty"),
        ("q.csv", b"", "is empty"),
        ("q.json", b'[{"a": 1}]', "is empty"),
        ("q.jsonl", b'{"a": "b"}\n{"a": \n', "line 2 is not valid JSON"),
        ("q.jsonl.gz", gzip.compress(LINES)[:-9], "damaged"),
        ("q.parquet", parquet_of(ROWS)[:-9], "damaged"),
        ("q.bin", bytes(range(256)) * 9, "binary"),
    ],
    ids=range(8),
)
def test_a_bad_test_set_is_one_message(name, content, cause, tmp_path):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(ExplorerError, match=f"test set.*{cause}") as error:
        matched(["text"], decontaminate=tmp_path / name)
    assert name in str(error.value)


def test_a_changed_test_set_is_noticed(tmp_path):
    corpus, path = corpus_of([prose(0, 20), prose(50, 70)]), tmp_path / "quiz.txt"
    cache, recipe = ResultCache(corpus), Recipe(decontaminate=path)
    path.write_text(prose(0, 20))
    before = finish(follow(cache, recipe, SamplingSpec()))
    path.write_text(prose(50, 70))
    assert before.filtered.matched.tolist() == [0, -1]
    assert finish(filter_documents(cache, recipe)).matched.tolist() == [-1, 0]
    with pytest.raises(ExplorerError, match="has changed"):
        finish(match_of(corpus, before, 0))


def marked(text, marks):
    return [text[mark.start : mark.stop] for mark in marks]


@pytest.mark.parametrize("length", [150, 1500])
def test_a_near_copy_has_its_differences_marked(length):
    text = "Straße " + prose(0, length)
    corpus = corpus_of([text, text.replace(" w20 ", " new, words ") + " Bye", text])
    outcome = finish(follow(ResultCache(corpus), Recipe(dedupe="near"), SamplingSpec()))
    kept, near, exact = (finish(match_of(corpus, outcome, each)) for each in range(3))
    assert kept is None
    assert (exact.kind, exact.text, exact.other_document, exact.marks) == ("exact", text, 0, ())
    assert marked(near.text, near.marks) == ["new, words", "Bye"]
    assert marked(near.other_text, near.other_marks) == ["w20"]
    assert near.summary == f"{100 * (length - 8) // (length + 4)} % alike"


def test_more_candidates_than_the_buckets_hold_are_refused(monkeypatch):
    monkeypatch.setattr(near_copies, "_MOST_SLOTS", 5)
    with pytest.raises(ExplorerError, match="2 documents resemble others, which is too many"):
        matched([prose(0, 100), prose(0, 101)], dedupe="near")
