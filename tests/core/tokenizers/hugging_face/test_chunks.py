"""Chunks give the IDs that `tokenizers` gives for the whole text."""

import itertools
import json
import os
import random
import re

import pytest

from llmexplorer import ExplorerError, get_tokenizer, open_corpus
from llmexplorer.core.tokenizers.hugging_face import borders
from llmexplorer.core.tokenizers.hugging_face.pattern_pairs import PatternPairs
from tests.core.tokenizers.hf_kinds import (
    KINDS,
    byte_level,
    definition,
    hard_text,
    metaspace,
    replace,
    split,
    step,
)
from tests.support import SAMPLE_TEXT, hugging_face

SEEDS = range(1, 1 + int(os.environ.get("RANDOM_SESSIONS", "1")))


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(borders, "CHUNK_CHARACTERS", 1)
    monkeypatch.setattr(borders, "CONTEXT_CHARACTERS", 8)


def checked_chunks(path, text):
    tokenizer = get_tokenizer(path)
    blocks = [text[at : at + 23] for at in range(0, len(text), 23)]
    chunks = list(tokenizer.chunks(blocks, tokenizer.all_specials))
    ids, _ = tokenizer.encode_chunks(chunks, tokenizer.all_specials)
    assert ids.tolist() == hugging_face(path).encode(text, add_special_tokens=False).ids
    return chunks


@pytest.mark.parametrize("kind", KINDS)
def test_hard_text(kind, write):
    path = write(definition(*KINDS[kind]), "tokenizer.json")
    for seed in SEEDS:
        assert len(checked_chunks(path, hard_text(seed))) > 200


@pytest.mark.parametrize("name", ["google-t5/t5-small", "google/flan-t5-small"])
def test_hard_text_with_sentencepieces_own_table(name, from_hub):
    for seed in SEEDS:
        assert len(checked_chunks(from_hub(name), hard_text(seed))) > 200


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("line", ["他说，好。\n", "1, 22, 333\r\n"])
def test_a_text_far_over_the_limit_opens(kind, line, write, monkeypatch):
    monkeypatch.setattr(borders, "LONGEST_UNCUT", 200)
    path, text = write(definition(*KINDS[kind]), "tokenizer.json"), line * 200
    own = hugging_face(path).encode(text, add_special_tokens=False).ids
    assert get_tokenizer(path).encode(text) == own


@pytest.mark.parametrize("kind", ["llama 3", "llama 2", "xlm-r"])
@pytest.mark.parametrize("special_as_text", [False, True])
def test_files_and_long_records_are_stored_as_if_whole(kind, special_as_text, write, monkeypatch):
    monkeypatch.setattr(borders, "CHUNK_CHARACTERS", 20_000)
    path = write(definition(*KINDS[kind]), "tokenizer.json")
    write('{"eos_token": "<s>"}', "tokenizer_config.json")
    text = (SAMPLE_TEXT + "<s>") * (300_000 // len(SAMPLE_TEXT))
    sources = [write(text, "a.txt"), write(json.dumps({"text": text}), "b.jsonl")]
    corpus = open_corpus(sources, path, special_as_text=special_as_text)
    whole, _ = corpus.tokenizer.encode_each([text], frozenset(() if special_as_text else ["<s>"]))
    ended = [*whole.tolist(), corpus.tokenizer.end_of_text]
    record = ended[:-1] if ended[-2] == ended[-1] else ended  # it gets no second end-of-text
    assert corpus.tokens.tolist() == ended + record


@pytest.mark.parametrize(
    "steps",
    [
        ([], [split(r'"[^"]*"|\w+|\s+'), byte_level()], "bytes"),
        ([replace('"[^"]*"', "a", "Regex")], [], "characters"),
        ([replace(",", "")], [], "characters"),
        ([], [split(r"\w+(?=[^\n]*=)|\w"), byte_level()], "bytes"),
        ([], [metaspace("always", False)], "unigram"),
        ([replace(r"e$", "a", "Regex")], [], "characters"),
    ],
    ids=["quotes", "replaced quotes", "deleted marks", "lookahead", "no words", "a text's end"],
)
def test_no_cut_is_made_where_a_step_reaches_across(steps, write):
    checked_chunks(write(definition(*steps), "tokenizer.json"), hard_text(1))


def test_a_run_with_no_place_to_cut_is_refused(write, monkeypatch):
    monkeypatch.setattr(borders, "LONGEST_UNCUT", 1000)
    path = write(definition(*KINDS["llama 3"]), "tokenizer.json")
    assert len(checked_chunks(path, "1" * 1000)) == 1
    with pytest.raises(ExplorerError, match="over 1,000 characters with no place"):
        open_corpus(write("1" * 1001), path)


@pytest.mark.parametrize("unknown", [split(r"(\w+) \1"), step("UnicodeScripts")])
def test_a_step_of_unknown_reach_gets_whole_documents(unknown, write, monkeypatch):
    monkeypatch.setattr(borders, "LONGEST_UNCUT", 1000)
    path = write(definition([], [unknown], "characters"), "tokenizer.json")
    assert len(checked_chunks(path, SAMPLE_TEXT[:1000])) == 1
    with pytest.raises(ExplorerError, match=r"whole documents.*1,000"):
        open_corpus(write(SAMPLE_TEXT), path)


def random_pattern(rng, depth=3):
    if not depth:
        return rng.choice(["a", "b", "c", "[ab]", "[^a]"])
    one, other = random_pattern(rng, depth - 1), random_pattern(rng, rng.randrange(depth))
    repeat = rng.choice(["?", "*", "+", "{2}", "{0,2}", "+?"])
    return rng.choice([one + other, f"(?:{one}|{other})", f"({one}){repeat}", f"{one}(?!{other})"])


def test_no_match_holds_a_pair_that_its_pattern_is_said_not_to_join():
    rng, apart = random.Random(0), 0
    texts = ["".join(each) for each in itertools.product("abc", repeat=5)]
    for _ in range(200):
        pattern = random_pattern(rng)
        pairs = PatternPairs(pattern)
        matches = " ".join(match[0] for text in texts if (match := re.match(pattern, text)))
        for left, right in itertools.product("abc", repeat=2):
            if not pairs.joins(left, right):
                apart += 1
                assert left + right not in matches, pattern
    assert apart > 500
