import base64
import json
import random

import numpy as np
import pytest

import llmexplorer
from llmexplorer.core.analysis.search import Query, search
from llmexplorer.core.analysis.statistics import compute_statistics
from llmexplorer.core.base.work import finish
from llmexplorer.core.cache.results import ResultCache
from llmexplorer.core.columns.rules import holds
from llmexplorer.core.corpus.documents import text_lengths
from llmexplorer.core.recipe.explaining.drop_rules import (
    NoRule,
    rule_for_dip,
    rule_for_hits,
    rule_for_text,
)

AWKWARD = "aAéÉ \t\n\"'\\.*+?()[]{}|^$#=~<\x00\xa0😀\U000e0001"


def corpus_of(write, texts):
    lines = "".join(json.dumps({"text": text}) + "\n" for text in texts)
    return llmexplorer.open_corpus(write(lines, "texts.jsonl"))


def named_by(corpus, rule):
    assert rule.isprintable()
    return np.flatnonzero(finish(holds(ResultCache(corpus), rule))).tolist()


def test_rules_name_the_documents_with_a_hit_or_with_the_same_text(write):
    chance = random.Random(1)
    texts = ["".join(chance.choices(AWKWARD, k=chance.randint(1, 4))) for _ in range(120)]
    texts = [text for text in texts if text.strip()]
    texts += [f"{text}\n" for text in texts[:20]] + texts[:20]
    corpus = corpus_of(write, texts)
    for at, text in enumerate(texts[:60]):
        rule = rule_for_text(corpus, at, int(text_lengths(corpus)[at]))
        assert named_by(corpus, rule) == [n for n, each in enumerate(texts) if each == text]
        fold = str.lower if at % 2 else str
        rule = rule_for_hits(corpus, finish(search(corpus, Query(text[:2], "text", at % 2))))
        wanted = [n for n, each in enumerate(texts) if fold(text[:2]) in fold(each)]
        assert named_by(corpus, rule) == wanted


def test_a_search_that_no_rule_can_follow_says_why(write):
    corpus = corpus_of(write, ["in 1908", "no\nIn it", "none"])

    def rule(*query):
        return rule_for_hits(corpus, finish(search(corpus, Query(*query))))

    assert named_by(corpus, rule("^in", "regex", True)) == [0, 1]
    for query, cause in [((r"\d*", "regex"), "no hit"), (("<|endoftext|>",), "end-of-text")]:
        with pytest.raises(NoRule, match=cause):
            rule(*query)


def test_a_dip_names_the_documents_that_are_as_low(write):
    prose = "The others walked down towards the harbour in the evening. " * 10
    noise = base64.b64encode(random.Random(2).randbytes(150)).decode()
    corpus = corpus_of(write, [prose] * 5 + [noise, prose, noise, prose])
    curve = finish(compute_statistics(corpus))
    dip = int(curve.stretch_starts[curve.bytes_per_token.argmin()])
    assert named_by(corpus, rule_for_dip(corpus, dip)) == [5, 7]
    with pytest.raises(NoRule, match="much lower"):
        rule_for_dip(corpus, 0)


def test_a_long_text_is_named_by_its_ends_and_its_length(write):
    half = "The tide (é😀) came in.\n" * 300
    text = f"{half}one{half}"
    corpus = corpus_of(write, [text, f"{half}three{half}", text, f"{text}.", f"{text[:-1]}."])
    rule = rule_for_text(corpus, 0, int(text_lengths(corpus)[0]))
    assert named_by(corpus, rule) == [0, 2] and len(rule) < 400


def test_a_long_text_gets_no_rule_that_would_take_its_twin(write):
    half = "The tide came in.\n" * 300
    corpus = corpus_of(write, [f"{half}one{half}", f"{half}two{half}"])
    with pytest.raises(NoRule, match="only in its middle"):
        rule_for_text(corpus, 0, int(text_lengths(corpus)[0]))
