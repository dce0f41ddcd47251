from collections import Counter

import regex
from hypothesis import given, settings
from hypothesis import strategies as st

from llmexplorer import open_corpus
from llmexplorer.core.base.work import finish
from llmexplorer.core.bpe import from_corpus
from llmexplorer.core.bpe.history import (
    PRE_TOKENIZER,
    what_happened,
)
from llmexplorer.core.bpe.word_level import pattern_of, split_into_words
from tests.support import SAMPLE_TEXT


def test_examples_are_the_most_frequent_words_that_use_the_new_token(write):
    text = SAMPLE_TEXT.split("<|")[0]
    history = finish(from_corpus.train(open_corpus(write(text)), 300))
    words = Counter(PRE_TOKENIZER.split(text)).most_common()
    assert not history.is_small
    for step in range(1, history.merge_count + 1):
        split = [(history.split(word, step), times) for word, times in words]
        assert history.examples(step) == [each for each in split if 255 + step in each[0]][:12]


def test_overlapping_pairs_are_explained(write):
    history = finish(from_corpus.train(open_corpus(write("aaa")), 300))
    assert "from 3 to 2 tokens: of two pairs that overlap" in what_happened(history, 1)
    assert what_happened(history, 2).endswith("from 2 to 1 token.")


@settings(max_examples=200)
@given(st.text("ab-- .'\n", max_size=14))
def test_a_pattern_finds_a_word_as_often_as_it_is_counted(text):
    for word, count in Counter(split_into_words(text)).items():
        assert len(regex.findall(pattern_of(word), text)) == count
