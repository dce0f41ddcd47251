"""The bytes that each token ID stands for."""

import io
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from llmexplorer.core.base.arrays import Ids, Indices

_WORD = 8  # bytes that one uint64 moves


def piece_text(piece: bytes) -> str:
    r"""Return a piece as text, spelling the bytes of an incomplete character as `\xNN`."""
    return piece.decode("utf-8", "backslashreplace")


class Vocabulary:
    def __init__(
        self,
        pieces: Sequence[bytes],
        specials: Mapping[str, int],
        unknown_id: int | None = None,
        spellings: Sequence[str] | None = None,
    ) -> None:
        """`pieces` has an entry for every ID, b"" for an unused one.

        `spellings` are the tokenizer's own names, where they say more than the bytes: "##ing".
        """
        self.pieces = pieces
        self.specials = dict(specials)
        self.special_ids = frozenset(specials.values())
        self.unknown_id = unknown_id
        self._spellings = spellings

    def __len__(self) -> int:
        return len(self.pieces)

    @property
    def dtype(self) -> np.dtype[np.unsignedinteger]:
        return np.dtype("<u2" if len(self) <= 1 << 16 else "<u4")

    def spelling(self, token_id: int) -> str:
        if self._spellings is not None:
            return self._spellings[token_id]
        return piece_text(self.pieces[token_id])

    @cached_property
    def lengths(self) -> Indices:
        return np.fromiter(map(len, self.pieces), np.int64, len(self))

    @cached_property
    def newline_counts(self) -> Indices:
        return np.diff(np.flatnonzero(self._joined == ord("\n")).searchsorted(self._offsets))

    @property
    def all_bytes(self) -> memoryview:
        """Every piece, one after another."""
        return self._joined[:-_WORD].data

    @cached_property
    def is_special(self) -> NDArray[np.bool_]:
        flags = np.zeros(len(self), np.bool_)
        flags[list(self.special_ids)] = True
        return flags

    def bytes_of(self, ids: Ids | Sequence[int]) -> bytes:
        if len(ids) > 4096:
            data, _offsets = self.bytes_and_offsets(np.asarray(ids))
            return data
        listed = ids.tolist() if isinstance(ids, np.ndarray) else ids
        return b"".join([self.pieces[token_id] for token_id in listed])

    def bytes_and_offsets(self, ids: Ids) -> tuple[bytes, Indices]:
        """Return the bytes of many tokens, and where each starts, with the total length last.

        Every token writes eight bytes at its offset, in order, so that the next token covers the
        excess. That is several times faster than moving single bytes.
        """
        ids = ids.astype(np.intp)
        lengths = self.lengths.take(ids)
        offsets = np.zeros(len(ids) + 1, np.int64)
        np.cumsum(lengths, out=offsets[1:])
        text = np.empty(offsets[-1] + _WORD, np.uint8)
        words = _word_at_every_byte(text)
        words[offsets[:-1]] = self._first_words.take(ids)

        source = _word_at_every_byte(self._joined)
        written = _WORD
        long = np.flatnonzero(lengths > written)  # the tokens that have bytes left to write
        while len(long):
            inside = np.minimum(written, lengths[long] - _WORD)  # never past the token's end
            words[offsets[long] + inside] = source[self._offsets[ids[long]] + inside]
            written += _WORD
            long = long[lengths[long] > written]
        return text[:-_WORD].tobytes(), offsets

    @cached_property
    def _joined(self) -> NDArray[np.uint8]:
        joined = io.BytesIO()  # `bytes.join` would take 80 bytes more for each piece
        joined.writelines(self.pieces)
        return np.frombuffer(joined.getvalue() + bytes(_WORD), np.uint8)

    @cached_property
    def _offsets(self) -> Indices:
        return np.append(0, np.cumsum(self.lengths))

    @cached_property
    def _first_words(self) -> NDArray[np.uint64]:
        return _word_at_every_byte(self._joined)[self._offsets[:-1]]


def _word_at_every_byte(data: NDArray[np.uint8]) -> NDArray[np.uint64]:
    """Return a view of `data` whose item i is the eight bytes from byte i on."""
    return np.ndarray(len(data) - _WORD + 1, np.uint64, data, strides=(1,))


def split_at(data: bytes, offsets: Sequence[int]) -> list[bytes]:
    return [data[start:end] for start, end in pairwise(offsets)]
