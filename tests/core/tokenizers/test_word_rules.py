import random
import re
import sys

import pytest
import regex

from llmexplorer import get_tokenizer
from llmexplorer.core.base.bulk.bulk_strings import rows_unlike
from llmexplorer.core.base.bulk.packed import Packed
from llmexplorer.core.bpe import word_level
from llmexplorer.core.tokenizers.pre_tokens import PreTokenizer
from llmexplorer.core.tokenizers.word_rules import KNOWN, SPACE_AFTER_TEXT, rule_of
from tests.support import BERT, SMOL

ASCII = list(map(chr, range(128)))
USUAL = [*"aAsZ1'/-.! \n\r\t\x1c\x85\xa0\u3000é٣中\u0301", "'ll", "  ", "123"]


def rule_for(patterns):
    steps = list(map(PreTokenizer, patterns))

    def split(text):
        words = [text]
        for step in steps:
            words = [word for part in words for word in step.isolate(part)]
        return words

    return rule_of(split, patterns)


RULES = [*map(rule_for, KNOWN), word_level.RULE]


def short_texts(count):
    rng = random.Random(0)
    for _ in range(count):
        alphabet = rng.sample(USUAL, 4) + rng.sample(ASCII, 1)
        yield "".join(rng.choices(alphabet, k=rng.randint(1, 8)))


def breaks_in(data, rule):
    return {
        place
        for place in range(1, len(data))
        for before, after, then in [*rule.breaks, SPACE_AFTER_TEXT]
        if data[place - 1] in before and data[place] in after
        if then is None or (place + 1 < len(data) and data[place + 1] in then)
    }


@pytest.mark.parametrize("rule", RULES)
def test_the_sides_of_a_break_have_the_words_of_the_whole(rule):
    for text in short_texts(2500):
        data = text.encode()
        for place in breaks_in(data, rule):
            left, right = data[:place].decode(), data[place:].decode()
            assert rule.split(left) + rule.split(right) == rule.split(text), (left, right)


@pytest.mark.parametrize("rule", RULES)
def test_what_is_sure_to_be_one_word_is_one(rule):
    texts = [*short_texts(5000), *(f"{start}{each}b" for each in ASCII for start in ("", " ", "a"))]
    doubtful = set(rows_unlike(Packed([text.encode() for text in texts]), rule.one_word).tolist())
    sure = [text for row, text in enumerate(texts) if row not in doubtful]
    assert len(sure) > 100
    for text in sure:
        assert rule.split(text) == [text.lstrip(" ") if rule.drops_spaces else text]


def test_no_kind_of_whitespace_is_taken_for_text():
    every = "".join(map(chr, range(sys.maxunicode)))
    rule = rule_for(next(iter(KNOWN)))
    for space in {*regex.findall(r"\s", every), *re.findall(r"\s", every)}:
        assert not breaks_in(f"{space} {space}\n".encode(), rule)


def test_the_usual_tokenizers_have_breaks_and_an_unknown_pattern_has_none(shared_data, from_hub):
    for name in ["gpt2", "p50k_base", "cl100k_base", "o200k_base", from_hub(SMOL), from_hub(BERT)]:
        assert tuple(get_tokenizer(name).patterns) in KNOWN
    assert not rule_for([r'"[^"]*"|.']).breaks
