from collections import Counter

from hypothesis import given, settings
from hypothesis import strategies as st

from llmexplorer.core.base.work import finish
from llmexplorer.core.bpe import fast_trainer, from_corpus, plain_trainer
from tests.support import AWKWARD, SAMPLE_TEXT


def test_the_plain_trainer_on_its_worked_example():
    steps = plain_trainer.learn_merges({b"low": 5, b"lower": 2, b"newest": 6, b"widest": 3}, 4)
    e, s, t, el, o, w = b"estlow"
    chosen = [step.leaders[0] for step in steps]
    assert chosen == [(e, s, 9), (256, t, 9), (el, o, 7), (258, w, 7)]
    assert [step.tokens_after for step in steps] == [70, 61, 54, 47]


@settings(max_examples=300)
@given(st.dictionaries(st.text("abc", min_size=1, max_size=12).map(str.encode), st.integers(1, 5)))
def test_the_fast_trainer_takes_the_plain_ones_steps(word_counts):
    steps = finish(fast_trainer.learn_merges(word_counts, 30))
    assert steps == plain_trainer.learn_merges(word_counts, 30)


def test_every_id_fits_the_fast_trainers_pairs():
    assert from_corpus.LARGEST_VOCABULARY <= fast_trainer._IDS


def test_both_trainers_agree_on_real_words_to_the_last_pair():
    words = Counter(
        (SAMPLE_TEXT[:400] + " ".join(AWKWARD) + " \0\0\0 " + "=" * 70).encode().split(b" ")
    )
    steps = finish(fast_trainer.learn_merges(words, 1000))
    assert 200 < len(steps) < 1000
    assert steps == plain_trainer.learn_merges(words, 1000)
