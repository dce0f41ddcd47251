"""Append tokens to a corpus's tables, and index them on the way."""

import zlib
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from llmexplorer.core.base.arrays import Ids, Indices
from llmexplorer.core.corpus.corpus import Totals
from llmexplorer.core.corpus.tables import MARK, TEXT, TableWriter
from llmexplorer.core.tokenizers.base import Tokenizer

_TOKENS_PER_MARK = 4096
_TOKENS_PER_STEP = 16 * _TOKENS_PER_MARK  # small enough to stay in the processor's cache


class Indexer:
    def __init__(self, tokenizer: Tokenizer, writer: TableWriter) -> None:
        self._tokenizer, self._writer = tokenizer, writer
        self._totals = np.zeros(1, MARK).view("<i8")  # the next mark, as a row that can be summed
        self._last_name, self._last_name_span = "", (0, 0)
        self.tokens_crc = 0

    @property
    def totals(self) -> Totals:
        return Totals(*self._totals.tolist())

    @property
    def text_count(self) -> int:
        return self._writer.size_of("texts") // TEXT.itemsize

    def add_texts(
        self,
        starts: Indices,
        sources: Sequence[tuple[str, int]],
        records: Sequence[int],
        lines: Sequence[int],
    ) -> None:
        """Notes where texts start. `sources` has each file's name, and how many are from it."""
        rows = np.zeros(len(starts), TEXT)
        rows["token"], rows["record"], rows["line"] = starts, records, lines
        spans = np.array([self._name_span(name) for name, _ in sources]).reshape(-1, 2)
        counts = [count for _, count in sources]
        rows["name_start"], rows["name_end"] = np.repeat(spans, counts, axis=0).T
        self._writer.append("texts", rows)

    def _name_span(self, name: str) -> tuple[int, int]:
        if name != self._last_name:
            start = self._writer.size_of("names")
            encoded = name.encode("utf-8", "backslashreplace")
            self._writer.append("names", np.frombuffer(encoded, np.uint8))
            self._last_name, self._last_name_span = name, (start, start + len(encoded))
        return self._last_name_span

    def ends_after_markers(self, ids: Ids) -> Indices:
        """Returns the index after each end-of-text token among the IDs that are added next."""
        if self._tokenizer.end_of_text is None:
            return np.empty(0, np.int64)
        return np.flatnonzero(ids == self._tokenizer.end_of_text) + (self.totals.tokens + 1)

    def add_tokens(self, ids: Ids, document_ends: Indices, spans: Indices | None = None) -> None:
        """Appends IDs. Where they cannot tell, `spans` has each stretch's size, as in a MARK."""
        if not len(ids) and spans is None:
            return
        tokens = ids.astype(self._tokenizer.vocabulary.dtype, copy=False)
        self.tokens_crc = zlib.crc32(tokens.data, self.tokens_crc)
        self._writer.append("tokens", tokens)
        self._writer.append("document_ends", document_ends.astype("<i8"))
        if spans is None:
            steps = range(0, len(tokens), _TOKENS_PER_STEP)
            spans = np.concatenate(
                [self._spans(tokens[at : at + _TOKENS_PER_STEP]) for at in steps]
            )
        marks = np.cumsum(np.vstack([self._totals, spans]), axis=0)
        self._writer.append("marks", marks[:-1].astype("<i8"))
        self._totals = marks[-1]

    def _spans(self, tokens: Ids) -> Indices:
        starts = np.arange(0, len(tokens), _TOKENS_PER_MARK)
        sums = np.add.reduceat(self._bytes_and_newlines.take(tokens), starts)
        newlines, byte_counts = np.divmod(sums, 1 << 32)
        return np.column_stack([np.diff(starts, append=len(tokens)), byte_counts, newlines])

    @cached_property
    def _bytes_and_newlines(self) -> Indices:
        """Each token's bytes in the low 32 bits and its newlines above: one pass sums both."""
        vocabulary = self._tokenizer.vocabulary
        return vocabulary.lengths | vocabulary.newline_counts << 32
