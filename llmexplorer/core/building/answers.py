"""From the characters that a template marks, such as answers, to the tokens that overlap them."""

from collections.abc import Sequence
from itertools import chain, pairwise

import numpy as np
from numpy.typing import NDArray

from llmexplorer.core.base.arrays import Ids, Indices
from llmexplorer.core.sources.texts import Records
from llmexplorer.core.tokenizers.base import Specials, Tokenizer

_IS_VISIBLE = np.array([not bytes([byte]).isspace() for byte in range(256)])


class TokenFinder:
    """Finds tokens in some texts that were encoded one after another, all at once."""

    def __init__(
        self,
        texts: Sequence[str],
        ids: Ids,
        token_edges: Indices,  # where each text's IDs start, and where the last ends
        tokenizer: Tokenizer,
        specials: Specials,
    ) -> None:
        self._texts, self._ids, self._token_edges = texts, ids, token_edges
        self._tokenizer, self._specials = tokenizer, specials
        self._text_edges = np.append(0, np.cumsum(list(map(len, texts))))
        self._data = np.frombuffer("".join(texts).encode(), np.uint8)
        self._token_ends = np.cumsum(tokenizer.vocabulary.lengths.take(ids))

    def tokens_of(self, owners: Indices, characters: Indices) -> Indices:
        """Returns the tokens that overlap each range. Both count from the start of their text.

        `characters` has a row with a start and a stop for each range, and `owners` its text.
        """
        places = self._byte_offsets(characters + self._text_edges[owners, None])
        if not self._tokenizer.lossless:
            places = self._places_in_pieces(owners, characters, places)
        tokens = np.column_stack(
            [
                self._token_ends.searchsorted(places[:, 0], "right"),
                self._token_ends.searchsorted(places[:, 1]) + 1,
            ]
        )
        tokens -= self._token_edges[owners, None]
        tokens = tokens.clip(0, np.diff(self._token_edges)[owners, None])
        is_empty = characters[:, 0] >= characters[:, 1]
        tokens[:, 1] = np.where(is_empty, tokens[:, 0], tokens.max(axis=1))
        return tokens

    def _byte_offsets(self, characters: Indices) -> Indices:
        if len(self._data) == self._text_edges[-1]:
            return characters
        continuing = np.flatnonzero(self._data & 0xC0 == 0x80)  # the later bytes of characters
        following_character = continuing - np.arange(len(continuing))
        offsets: Indices = characters + following_character.searchsorted(characters, "right")
        return offsets

    def _places_in_pieces(self, owners: Indices, characters: Indices, places: Indices) -> Indices:
        """Returns offsets into what the tokens spell, which need not be the text.

        Most such tokenizers only add or drop white space, so we count the other bytes.
        """
        spelled, offsets = self._tokenizer.vocabulary.bytes_and_offsets(self._ids)
        in_text = _visible_offsets(self._data)
        in_pieces = _visible_offsets(np.frombuffer(spelled, np.uint8))
        text_firsts = in_text.searchsorted(self._byte_offsets(self._text_edges))
        piece_firsts = in_pieces.searchsorted(offsets[self._token_edges])
        following = in_text.searchsorted(places)
        counts = following - text_firsts[owners, None]
        for changed in np.flatnonzero(np.diff(text_firsts) != np.diff(piece_firsts)).tolist():
            own = slice(*owners.searchsorted([changed, changed + 1]))
            counts[own] = self._visible_before(self._texts[changed], characters[own])
        at = np.minimum(piece_firsts[owners, None] + counts, piece_firsts[owners + 1, None])
        leading_space = in_text[following[:, 0]] - places[:, 0]
        trailing_space = places[:, 1] - in_text[following[:, 1] - 1] - 1
        starts = np.maximum(in_pieces[at[:, 0]] - leading_space, in_pieces[at[:, 0] - 1] + 1)
        stops = np.minimum(in_pieces[at[:, 1] - 1] + 1 + trailing_space, in_pieces[at[:, 1]])
        return np.column_stack([starts, stops])

    def _visible_before(self, text: str, characters: Indices) -> Indices:
        """Where the tokenizer changes letters too, it tells how many bytes each stretch becomes."""
        edges = np.union1d(characters, [0])
        stretches = [text[start:stop] for start, stop in pairwise(edges.tolist())]
        ids, counts = self._tokenizer.encode_each(stretches, self._specials)
        spelled, offsets = self._tokenizer.vocabulary.bytes_and_offsets(ids)
        visible = _visible_offsets(np.frombuffer(spelled, np.uint8))
        before: Indices = visible.searchsorted(offsets[np.append(0, np.cumsum(counts))]) - 1
        return before[edges.searchsorted(characters)]


def marked_tables(records: Records, finder: TokenFinder, edges: Indices) -> dict[str, Indices]:
    """Returns the records' rows of `answers`, `masked` and `turns`. `edges` are their tokens'."""

    def tokens_of(marked: Sequence[Sequence[range]]) -> Indices:
        owners = _owners(marked)
        characters = _rows([(each.start, each.stop) for own in marked for each in own], 2)
        tokens: Indices = finder.tokens_of(owners, characters) + edges[owners, None]
        return tokens

    answers = tokens_of(records.answers or ())
    if records.separated:  # the model should learn to stop, too
        answers = np.concatenate([answers, np.column_stack([edges[1:] - 1, edges[1:]])])
    owners, turns = _owners(records.turns), _rows(list(chain.from_iterable(records.turns)), 4)
    starts = finder.tokens_of(owners, turns[:, [0, 0]])[:, :1]
    placed = np.hstack([starts, finder.tokens_of(owners, turns[:, 1:3])]) + edges[owners, None]
    return {
        "answers": _merged(answers, edges),
        "masked": _merged(tokens_of(records.masked), edges),
        "turns": np.hstack([placed, turns[:, 3:]]),
    }


def _owners(marked: Sequence[Sequence[object]]) -> Indices:
    return np.repeat(np.arange(len(marked)), np.fromiter(map(len, marked), np.int64))


def _rows(values: Sequence[Sequence[int]], width: int) -> Indices:
    return np.fromiter(chain.from_iterable(values), np.int64).reshape(-1, width)


def _merged(ranges: Indices, edges: Indices) -> Indices:
    """Returns the ranges in order, without empty ones. Those of a record that touch become one."""
    ranges = ranges[ranges[:, 0] < ranges[:, 1]]
    if not len(ranges):
        return ranges
    starts, stops = ranges[ranges[:, 0].argsort(kind="stable")].T
    is_first = np.append(True, starts[1:] > stops[:-1]) | np.isin(starts, edges)
    firsts = np.flatnonzero(is_first)
    return np.column_stack([starts[firsts], np.maximum.reduceat(stops, firsts)])


def _visible_offsets(data: NDArray[np.uint8]) -> Indices:
    """Returns where the bytes are that are no white space, with one more beyond either end."""
    return np.concatenate([[-1], np.flatnonzero(_IS_VISIBLE[data]), [len(data)]])
