import random
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from llmexplorer import get_tokenizer
from llmexplorer.core.base.work import finish
from llmexplorer.core.bpe import word_level
from llmexplorer.core.building.builder import corpus_of_text
from llmexplorer.core.corpus import documents
from llmexplorer.core.tokenizers.word_rules import WordRule, rule_of
from llmexplorer.core.words import word_breaks as stretches
from llmexplorer.core.words import word_counts
from llmexplorer.core.words.word_counts import WordCounter
from tests.support import AWKWARD, BERT, SAMPLE_TEXT, SMOL

PIECES = [
    *AWKWARD,
    *SAMPLE_TEXT[:300].split(),
    " ",
    " ",
    "    ",
    "--",
    " Zorp",
    "\u3000",
    "，",
    "I'M",
]


def hard_text(seed):
    """Few pieces at a time, so that the same stretches come again."""
    rng = random.Random(seed)
    groups = (rng.choices([*rng.sample(PIECES, 6), " "], k=60) for _ in range(12))
    return "".join(piece for group in groups for piece in group)


def corpus_of(text, name="gpt2"):
    return finish(corpus_of_text(text, get_tokenizer(name)))


def rules_of(tokenizer):
    return rule_of(tokenizer.pre_tokens, tokenizer.patterns), word_level.RULE


def plain_count(corpus, split):
    """A loop over all the tokens, which knows nothing of blocks."""
    vocabulary, texts = corpus.tokenizer.vocabulary, [b""]
    for token_id in corpus.tokens.tolist():
        if token_id in vocabulary.special_ids:
            texts.append(b"")
        else:
            texts[-1] += vocabulary.pieces[token_id]
    words = (word for text in texts for word in split(text.decode(errors="replace")))
    return list(Counter(words).items())


def listed(counter):
    words, counts, _note = counter.result()
    return list(zip(map(bytes.decode, words), counts.tolist(), strict=True))


def count(corpus, rule):
    counter = WordCounter(corpus, rule)
    list(counter.read(range(len(corpus))))
    return listed(counter)


@pytest.mark.parametrize("name", ["gpt2", "cl100k_base", "o200k_base", SMOL, BERT])
def test_words_counts_and_order_are_a_plain_loops(name, request, monkeypatch):
    if "/" in name:
        name = request.getfixturevalue("from_hub")(name)
    elif name != "gpt2":
        request.getfixturevalue("shared_data")
    tokenizer = get_tokenizer(name)
    for seed, block in enumerate([3, 11, 40, 150, 400]):
        monkeypatch.setattr(documents, "_BLOCK_TOKENS", block)
        corpus = finish(corpus_of_text(hard_text(seed), tokenizer))
        for rule in rules_of(tokenizer):
            assert count(corpus, rule) == plain_count(corpus, rule.split)


@pytest.mark.parametrize("seed", range(5))
def test_any_ids_are_counted_as_their_text(seed, monkeypatch):
    """A token file may spell a word in any way, or hold bytes that are no UTF-8."""
    monkeypatch.setattr(documents, "_BLOCK_TOKENS", 200)
    corpus = corpus_of(hard_text(seed))
    ids = np.random.default_rng(seed).choice(np.append(corpus.tokens, 0), 3000).astype(np.uint16)
    corpus = replace(corpus, tables=replace(corpus.tables, tokens=ids))
    for rule in rules_of(corpus.tokenizer):
        assert count(corpus, rule) == plain_count(corpus, rule.split)


@pytest.mark.parametrize("most_words", [1, 60, 150, 10_000])
def test_both_ways_agree_after_every_block_in_little_memory(most_words, monkeypatch):
    monkeypatch.setattr(documents, "_BLOCK_TOKENS", 50)
    monkeypatch.setattr(stretches, "_BATCH_BYTES", 300)
    monkeypatch.setattr(stretches, "_MOST_KNOWN_BYTES", 500)
    monkeypatch.setattr(word_counts, "_MOST_WAITING_WORDS", 40)
    monkeypatch.setattr(word_counts, "MOST_DISTINCT_WORDS", most_words)
    corpus = corpus_of(hard_text(1) + "中" * 100 + hard_text(2))
    for rule in rules_of(corpus.tokenizer):
        fast, plain = WordCounter(corpus, rule), WordCounter(corpus, WordRule(rule.split))
        whole = range(len(corpus))
        for _ in zip(fast.read(whole), plain.read(whole), strict=True):
            assert listed(fast) == listed(plain)
            assert len(listed(fast)) <= most_words
        assert count(corpus, rule) == listed(plain)
        assert bool(fast.result().note) == (most_words < 10_000)


def test_a_stretch_is_split_only_once(monkeypatch):
    monkeypatch.setattr(documents, "_BLOCK_TOKENS", 1000)
    corpus, seen = corpus_of("It's naïveté, zorp. " * 1000), []
    rule = rules_of(corpus.tokenizer)[0]
    watched = rule._replace(split=lambda text: seen.append(text) or rule.split(text))
    assert count(corpus, watched) == plain_count(corpus, rule.split)
    assert len("".join(seen)) < 500
