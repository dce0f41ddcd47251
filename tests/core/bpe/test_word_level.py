import re

from hypothesis import given
from hypothesis import strategies as st

from llmexplorer import open_corpus
from llmexplorer.core.base.work import finish
from llmexplorer.core.bpe.word_level import build_word_level, split_into_words
from tests.support import SAMPLE, SAMPLE_TEXT


def books_split(text):
    return [part for part in re.split(r"([,.:;?_!\"()']|--|\s)", text) if part.strip()]


@given(st.text("ab-- \n,'_\x1c\xa0"))
def test_words_are_split_as_in_the_book(text):
    assert split_into_words(text) == books_split(text)


def test_the_word_level_vocabulary_of_the_verdict(verdict):
    words = finish(build_word_level(open_corpus(verdict)))
    assert (words.word_tokens, words.distinct_words) == (4690, 1130)
    ids = words.encode("Hello, do you like tea? <|endoftext|> In")[0]
    assert ids == [1131, 5, 355, 1126, 628, 975, 10, 1130, 55]


def test_the_words_command_counts_as_the_book(cli_json):
    expected = books_split(SAMPLE_TEXT.replace("<|endoftext|>", " "))
    assert cli_json("words", SAMPLE)["word_tokens"] == len(expected)
