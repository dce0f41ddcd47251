"""Group tokens into the smallest runs that can be drawn by themselves.

Byte-level tokens care nothing for characters: “ is two of them, and 🙂 may be four. A cluster is
a run of tokens that starts and ends between characters as readers see them (graphemes). In
scripts that run from right to left, or whose letters join, it is a whole word.
"""

from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

import regex

from llmexplorer.core.tokenizers.vocabulary import Vocabulary

MOST_TOKENS = 32  # in one cluster: a pile of combining marks can be endless
_RIGHT_TO_LEFT = r"[\p{Bidi_Class=R}\p{Bidi_Class=AL}]"
_JOINED = rf"{_RIGHT_TO_LEFT}|[\p{{Devanagari}}\p{{Bengali}}\p{{Gurmukhi}}]"
_UNIT = regex.compile(rf"[\x00-\x1f]|(?:(?={_JOINED})\X){{1,14}}|\X")
RIGHT_TO_LEFT = regex.compile(_RIGHT_TO_LEFT)


class Cluster(NamedTuple):
    first: int  # the index of its first token
    ids: Sequence[int]
    text: str  # bytes that are no character are lone surrogates, as `visible` expects


def clusters_of(ids: Sequence[int], vocabulary: Vocabulary, first: int = 0) -> Iterator[Cluster]:
    """`first` is the index of `ids[0]` in the corpus."""
    pieces = [vocabulary.pieces[token_id] for token_id in ids]
    special = vocabulary.special_ids
    start = 0
    while start < len(ids):
        # Two tokens can share a character only if a byte beside their border is not ASCII.
        end = start + 1
        while (
            end < len(ids)
            and not (pieces[end - 1][-1:] + pieces[end][:1]).isascii()
            and ids[end - 1] not in special
            and ids[end] not in special
        ):
            end += 1
        for stop in [end] if end == start + 1 else _stops(pieces, start, end):
            text = b"".join(pieces[start:stop]).decode("utf-8", "surrogateescape")
            yield Cluster(first + start, ids[start:stop], text)
            start = stop


def _stops(pieces: list[bytes], start: int, end: int) -> Iterator[int]:
    text = b"".join(pieces[start:end]).decode("utf-8", "surrogateescape")
    units = (unit.encode("utf-8", "surrogateescape") for unit in _UNIT.findall(text))
    borders = set(accumulate(map(len, units)))
    last_stop = start
    for stop, offset in enumerate(accumulate(map(len, pieces[start:end])), start + 1):
        overlong = stop - last_stop >= MOST_TOKENS
        if offset in borders or stop == end or (overlong and starts_character(pieces[stop])):
            yield stop
            last_stop = stop


def starts_character(piece: bytes) -> bool:
    return not piece or piece[0] & 0xC0 != 0x80
