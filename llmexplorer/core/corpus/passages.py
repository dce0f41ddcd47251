"""Read a corpus back as text, in passages that never cut a word or cross a special token."""

import codecs
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from llmexplorer.core.base.arrays import Ids, pieces_of
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.tokenizers.cuts import last_cut_between_words, last_space_after_text
from llmexplorer.core.tokenizers.vocabulary import Vocabulary

_BLOCK_TOKENS = 1 << 17
_LONGEST_WORD = 1 << 20  # characters; an unbroken run is cut here


def passages(corpus: Corpus) -> Iterator[tuple[int, list[str]]]:
    """Yields for each block the index of the token after it, and its passages."""
    reader = PassageReader(corpus.tokenizer.vocabulary)
    for block in blocks_in(range(len(corpus))):
        tokens = corpus.tokens[block.start : block.stop]
        yield block.stop, reader.read(tokens, is_last=block.stop == len(corpus))


def blocks_in(span: range) -> Iterator[range]:
    return pieces_of(span, _BLOCK_TOKENS)


class PassageReader:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._pending = ""

    def read(self, tokens: Ids, is_last: bool) -> list[str]:
        """Returns the passages that these tokens finish. Unless they are last, the rest waits."""
        data, offsets = self._vocabulary.bytes_and_offsets(tokens)
        specials = np.flatnonzero(self._vocabulary.is_special[tokens]).tolist()
        texts = []
        for before, after in pairwise([-1, *specials, len(tokens)]):
            is_closed = after < len(tokens) or is_last
            part = data[offsets[before + 1] : offsets[after]]
            text = self._pending + self._decoder.decode(part, is_closed)
            cut = len(text) if is_closed else last_space_after_text(text)
            if len(text) - cut > _LONGEST_WORD:
                cut = last_cut_between_words(text) or len(text)
            texts.append(text[:cut])
            self._pending = text[cut:]
        return texts
