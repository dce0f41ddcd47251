"""Cut a long text for a Hugging Face tokenizer, into chunks that give the IDs of the whole.

A cut is made at a border (see `hf_borders.py`), and tested with the tokenizer itself on the text
from an earlier border to a later one. Many tokenizers treat a text's start apart: Llama 2 puts a
"▁" there. Then the next chunk repeats the text since the earlier border, and those IDs are dropped.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.text_blocks import BLOCK_CHARACTERS
from llmexplorer.core.tokenizers.hugging_face.borders import Borders
from llmexplorer.core.tokenizers.hugging_face.definition import Definition

LONGEST_UNCUT = 30_000_000  # characters that are encoded in one piece
CHUNK_CHARACTERS = BLOCK_CHARACTERS // 2  # at least
CONTEXT_CHARACTERS = 256  # at least, on each side of a cut that is tested
# Borders are sought after words and marks, and only now and then inside a long run of letters.
_BEFORE_A_CANDIDATE = re.compile(r"\w{1,61}|\S")

Encode = Callable[[str], list[int]]


class Overlapping(str):
    """A chunk that starts with the end of the one before it, for context."""

    repeated_ids: int


class _Cut(NamedTuple):
    stop: int
    next_start: int
    repeated_ids: int = 0  # of the text from `next_start` to `stop`


class Chunker:
    def __init__(self, name: str, definition: Definition, borders: Borders) -> None:
        self._name, self._borders = name, borders
        self._is_safe_between_words = definition.is_safe_between_words
        self._may_overlap = not definition.drops_whitespace  # else the index counts chunks' bytes

    def chunks(self, blocks: Iterable[str], encode: Encode) -> Iterator[str]:
        pending, repeated_ids = "", 0
        borders: list[int] = []  # the last three, each at least a context after the one before
        position = CHUNK_CHARACTERS
        for block in blocks:
            pending += block
            while border := self._next_border(pending, position):
                borders, position = [*borders[-2:], border], border + CONTEXT_CHARACTERS
                if cut := self._cut(pending, borders, encode):
                    yield _chunk(pending[: cut.stop], repeated_ids)
                    pending, repeated_ids = pending[cut.next_start :], cut.repeated_ids
                    borders, position = [], cut.stop - cut.next_start + CHUNK_CHARACTERS
            position = max(position, len(pending))
            if len(pending) > LONGEST_UNCUT:
                raise ExplorerError(self._refusal())
        if pending:
            yield _chunk(pending, repeated_ids)

    def _next_border(self, text: str, position: int) -> int:
        """Return the first border from `position` on, or 0."""
        if position < len(text) and self._borders.are_known:
            for match in _BEFORE_A_CANDIDATE.finditer(text, position - 1):
                pair = text[match.end() - 1 : match.end() + 1]
                if len(pair) < 2:
                    break
                if self._needs_no_test(pair[1]) or self._borders.is_border(pair):
                    return match.end()
        return 0

    def _needs_no_test(self, after_a_word: str) -> bool:
        return self._is_safe_between_words and after_a_word in " \n"

    def _cut(self, text: str, borders: list[int], encode: Encode) -> _Cut | None:
        """Return the last border if it needs no test, or else the middle one if it passes."""
        if self._needs_no_test(text[borders[-1]]):
            return _Cut(borders[-1], borders[-1])
        if len(borders) < 3:
            return None
        start, cut, stop = borders
        try:
            before, together = encode(text[start:cut]), encode(text[start:stop])
            if before != together[: len(before)]:
                return None
            if encode(text[cut:stop]) == together[len(before) :]:
                return _Cut(cut, cut)
        except ExplorerError:  # a part may hold an unknown word that the whole does not
            return None
        return _Cut(cut, start, len(before)) if self._may_overlap else None

    def _refusal(self) -> str:
        if self._borders.are_known:
            cause = f"This text runs for over {LONGEST_UNCUT:,} characters with no place where "
            cause += f"a cut is sure to leave the IDs of {self._name} the same."
        else:
            cause = f"{self._name} has a step that may reach any distance, so it must encode whole "
            cause += f"documents, of up to {LONGEST_UNCUT:,} characters, and this text is longer."
        return f"{cause} Split it into several files or records."


def _chunk(text: str, repeated_ids: int) -> str:
    if not repeated_ids:
        return text
    chunk = Overlapping(text)
    chunk.repeated_ids = repeated_ids
    return chunk
