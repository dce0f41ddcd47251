"""Tell from the IDs alone where a literal text can be, so that only those tokens are decoded.

Every match has a token that covers one chosen byte of the query, the *anchor*, and few tokens of a
vocabulary can do that and agree with the query on both sides. One table look-up finds them. Those
whose neighbours cannot carry the match on are dropped. What is left is only a place to look: the
`Matcher` alone says what a hit is.

A *state* says how much of the query has been read. With case ignored, a character can have several
spellings, of different lengths too: "k", "K" and the three bytes of the kelvin sign.
"""

import os
import re
import sys
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from llmexplorer.core.base.arrays import Flags, Ids, Indices, pieces_of
from llmexplorer.core.sampling.streams.runs import counting
from llmexplorer.core.sampling.windows import Ranges
from llmexplorer.core.tokenizers.vocabulary import Vocabulary

States = NDArray[np.uint64]  # a set of states for each token, one bit for each

_MOST_STATES = 64  # of a longer query, only the beginning is followed
_FAILED = -1
_TOKENS_PER_STEP = 1 << 16  # small enough to stay in the processor's cache
_THREADS = min(os.cpu_count() or 1, 4)  # the look-up frees the interpreter
_SAMPLES, _SAMPLE_TOKENS = 128, 512
_MOST_KEPT = 0.3  # of all tokens; with more, it is as quick to decode them all


@dataclass(frozen=True, eq=False)
class Prefilter:
    covers_anchor: Flags
    # The states in which a token can be entered and left while it covers the anchor.
    anchor_entered: States
    anchor_left: States
    # The same for any place in a match. Outside of the match, every token will do.
    entered: States
    left: States
    is_empty: Flags
    before: int  # the most bytes, and so tokens, that a match has before the anchor
    after: int

    def kept(self, ids: Ids) -> Indices:
        """Returns in order the places of all tokens that are part of a match, and of some more."""
        anchors = self._anchors(ids)
        if not len(anchors):
            return anchors
        own = ids[anchors]
        if self.is_empty[own].any():  # then bytes do not limit how many tokens a match has
            return np.arange(len(ids))
        follows = self.left[ids.take(anchors - 1, mode="clip")] & self.anchor_entered[own]
        goes_on = self.entered[ids.take(anchors + 1, mode="clip")] & self.anchor_left[own]
        anchors = anchors[(follows != 0) & (goes_on != 0)]
        starts, stops = Ranges(anchors - self.before, anchors + self.after + 1).merged()
        starts, stops = np.maximum(starts, 0), np.minimum(stops, len(ids))
        return counting(starts, stops - starts)

    def kept_of_each(self, blocks: Iterable[Ids]) -> Iterator[Indices]:
        """Yields what is `kept` of each block, working a few blocks ahead."""
        ahead: deque[Future[Indices]] = deque()
        with ThreadPoolExecutor(_THREADS) as threads:
            for ids in blocks:
                ahead.append(threads.submit(self.kept, ids))
                if len(ahead) > 2 * _THREADS:
                    yield ahead.popleft().result()
            yield from (future.result() for future in ahead)

    def _anchors(self, ids: Ids) -> Indices:
        flags = np.empty(len(ids), np.bool_)
        for step in pieces_of(range(len(ids)), _TOKENS_PER_STEP):
            flags[step.start : step.stop] = self.covers_anchor.take(ids[step.start : step.stop])
        return np.flatnonzero(flags)


def prefilter_for(
    text: str, ignore_case: bool, vocabulary: Vocabulary, tokens: Ids
) -> Prefilter | None:
    """Returns a prefilter whose anchor is the rarest in `tokens`, or None if none helps."""
    if re.search("[\ud800-\udfff]", text):  # a stray byte, which only decoding can tell
        return None
    spellings = _spellings(text, ignore_case)
    moves, character_ends = _automaton(spellings)
    fits = _fits(vocabulary, moves)
    sample = _sample(tokens)
    counts = np.bincount(sample, minlength=len(vocabulary))[fits.token]
    frequencies = [counts[fits.covering(state)].sum() for state in character_ends]
    rarest = int(np.argmin(frequencies))  # the anchor is this character's last byte
    anchored = _Fits(*(column[fits.covering(character_ends[rarest])] for column in fits))

    def states(token_ids: Indices, numbers: Indices, of_all: int | None = None) -> States:
        sets = np.full(len(vocabulary), 0 if of_all is None else 1 << of_all, np.uint64)
        np.bitwise_or.at(sets, token_ids, np.uint64(1) << numbers.astype(np.uint64))
        return sets

    anchor_left, is_empty = states(anchored.token, anchored.left), vocabulary.lengths == 0
    longest = [max(map(len, each)) for each in spellings]
    prefilter = Prefilter(
        covers_anchor=(anchor_left != 0) | is_empty,
        anchor_entered=states(anchored.token, anchored.entered),
        anchor_left=anchor_left,
        entered=states(fits.token, fits.entered, of_all=character_ends[-1]),
        left=states(fits.token, fits.left, of_all=0),
        is_empty=is_empty,
        before=sum(longest[: rarest + 1]) - 1,
        after=sum(longest[rarest + 1 :]),
    )
    return prefilter if len(prefilter.kept(sample)) <= _MOST_KEPT * len(sample) else None


def _sample(tokens: Ids) -> Ids:
    step = max(_SAMPLE_TOKENS, len(tokens) // _SAMPLES)
    return np.concatenate([tokens[at : at + _SAMPLE_TOKENS] for at in range(0, len(tokens), step)])


def _spellings(text: str, ignore_case: bool) -> list[list[bytes]]:
    """Returns, for each character, the bytes of all those that match it."""
    if not ignore_case:
        return [[character.encode()] for character in text]
    alike = {}
    for character in set(text):
        others = re.findall(re.escape(character), _characters_with_case(), re.IGNORECASE)
        alike[character] = [each.encode() for each in sorted({character, *others})]
    return [alike[character] for character in text]


@cache
def _characters_with_case() -> str:
    every = np.arange(sys.maxunicode + 1, dtype="<u4").tobytes().decode("utf-32-le", "ignore")
    blocks = (every[at : at + 256] for at in range(0, len(every), 256))
    return "".join(block for block in blocks if block.lower() != block or block.upper() != block)


def _automaton(spellings: list[list[bytes]]) -> tuple[Indices, list[int]]:
    """Returns the state that each byte leads to from each state, and that after each character.

    States are numbered in the order of reading, from 0 to the one in which a match is complete.
    """
    moves = np.full((_MOST_STATES, 256), _FAILED, np.int64)
    character_ends, start = [], 0
    for alike in spellings:
        beginnings = sorted({each[:size] for each in alike for size in range(len(each))})
        end = start + len(beginnings)
        if end >= _MOST_STATES:
            break
        state_after = {read: state for state, read in enumerate(beginnings, start)}
        state_after |= dict.fromkeys(alike, end)
        for read, state in state_after.items():
            if read:
                moves[state_after[read[:-1]], read[-1]] = state
        character_ends.append(start := end)
    return moves[:start], character_ends


class _Fits(NamedTuple):
    """Each way in which a token can be part of a match: the states before it and after it."""

    token: Indices
    entered: Indices
    left: Indices

    def covering(self, state: int) -> Flags:
        """Tells which of them read the byte that leads to the state after a character."""
        return (self.entered < state) & (state <= self.left)


def _fits(vocabulary: Vocabulary, moves: Indices) -> _Fits:
    """Reads every token from every state, and from state 0 at each of its bytes too."""
    data = np.frombuffer(b"".join(vocabulary.pieces), np.uint8)
    ends, can_read, complete = np.cumsum(vocabulary.lengths), moves != _FAILED, len(moves)
    firsts = (ends - vocabulary.lengths)[vocabulary.lengths > 0]
    first_bytes = data[firsts]
    beginnings = [np.flatnonzero(can_read[0].take(data))]
    beginnings += [firsts[readable.take(first_bytes)] for readable in can_read[1:]]
    at = np.concatenate(beginnings)
    entered = np.repeat(np.arange(complete), [len(each) for each in beginnings])
    token, state, found = ends.searchsorted(at, "right"), entered, [np.empty((3, 0), np.int64)]
    while len(at):
        state, at = moves[state, data[at]], at + 1
        is_over = (state == complete) | (at == ends[token])
        fits, goes_on = is_over & (state != _FAILED), ~is_over & (state != _FAILED)
        found.append(np.array([token[fits], entered[fits], state[fits]]))
        token, entered, state, at = token[goes_on], entered[goes_on], state[goes_on], at[goes_on]
    return _Fits(*np.concatenate(found, axis=1))
