"""Warn where the quality rules meet text that they are not made for."""

import numpy as np

from llmexplorer.core.base.arrays import Flags
from llmexplorer.core.base.problems import Kind, Problem
from llmexplorer.core.cache.results import ResultCache
from llmexplorer.core.corpus.documents import text_lengths

_SAMPLES, _SAMPLE_TOKENS = 200, 200
# About a quarter of the words of English prose, and few of code, lists or other languages.
_COMMON_WORDS = frozenset(
    "the of and to that with is are was were be been has have had it this by from at "  # noqa: SIM905
    "he she they we you his her their our your which but will would can there".split()
)
_LEAST_COMMON_SHARE, _LEAST_LETTER_SHARE = 0.1, 0.6


def prose_warnings(cache: ResultCache, is_left: Flags) -> list[Problem]:
    """Judges passages that are spread evenly over the tokens of the documents that are left."""
    corpus, lengths = cache.corpus, cache.remember(text_lengths)
    ends = np.cumsum(lengths * is_left)
    if not len(ends) or not ends[-1]:
        return []
    places = (2 * np.arange(_SAMPLES) + 1) * ends[-1] // (2 * _SAMPLES)
    others = 0
    for place, document in zip(places, ends.searchsorted(places, "right").tolist(), strict=True):
        first = corpus.document(document).start
        stop = first + lengths[document]
        start = max(first, stop - max(ends[document] - place, _SAMPLE_TOKENS))
        ids = corpus.tokens[start : min(stop, start + _SAMPLE_TOKENS)]
        text = corpus.tokenizer.vocabulary.bytes_of(ids).decode(errors="replace")
        others += not _is_english_prose(text)
    share = others / _SAMPLES
    if share <= 0.5:
        return []
    message = (
        f"About {100 * share:.0f} % of this text is not English prose, and the quality rules are "
        f"not made for it. Look at what each rule drops, and change it or switch it off."
    )
    return [Problem(Kind.NOT_ENGLISH_PROSE, message, facts={"share": share})]


def _is_english_prose(text: str) -> bool:
    words = [word.strip(".,;:!?\"'()“”") for word in text.lower().split()]
    common = sum(map(_COMMON_WORDS.__contains__, words))
    lettered = sum(map(str.isalpha, words))
    return common > _LEAST_COMMON_SHARE * len(words) and lettered > _LEAST_LETTER_SHARE * len(words)
