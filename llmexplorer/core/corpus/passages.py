"""Read a corpus back as text, in passages that never cut a word or cross a special token."""

import codecs
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.tokenizers.cuts import last_cut_between_words, last_space_after_text

_BLOCK_TOKENS = 1 << 17
_LONGEST_WORD = 1 << 20  # characters; an unbroken run is cut here
MOST_DISTINCT_WORDS = 2_000_000  # about 400 MB while counting


def stopped_early(done: int, total: int) -> str:
    return (
        f"Counted in the first {done / total * 100:.0f} % of the corpus, where the limit of "
        f"{MOST_DISTINCT_WORDS:,} distinct words was reached."
    )


def passages(corpus: Corpus, span: range | None = None) -> Iterator[tuple[int, list[str]]]:
    """Yields for each block the index of the token after it, and its passages."""
    span = range(len(corpus)) if span is None else span
    vocabulary, pending = corpus.tokenizer.vocabulary, ""
    decoder = codecs.getincrementaldecoder("utf-8")("replace")
    for start in range(span.start, span.stop, _BLOCK_TOKENS):
        stop = min(start + _BLOCK_TOKENS, span.stop)
        tokens = corpus.tokens[start:stop]
        data, offsets = vocabulary.bytes_and_offsets(tokens)
        specials = np.flatnonzero(vocabulary.is_special[tokens]).tolist()
        texts = []
        for before, after in pairwise([-1, *specials, len(tokens)]):
            is_closed = after < len(tokens) or stop == span.stop
            text = pending + decoder.decode(data[offsets[before + 1] : offsets[after]], is_closed)
            cut = len(text) if is_closed else last_space_after_text(text)
            if len(text) - cut > _LONGEST_WORD:
                cut = last_cut_between_words(text) or len(text)
            texts.append(text[:cut])
            pending = text[cut:]
        yield stop, texts
