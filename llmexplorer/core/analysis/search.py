"""Find text, a pattern, a word or a sequence of IDs, wherever the token boundaries fall."""

import re
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from typing import Any, Literal

import numpy as np
import regex

from llmexplorer.core.base.arrays import Indices
from llmexplorer.core.base.errors import SettingError
from llmexplorer.core.base.packed import occurrences
from llmexplorer.core.base.work import Progress, Work
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.corpus.words import word_at
from llmexplorer.core.tokenizers.clusters import starts_character
from llmexplorer.core.tokenizers.id_lists import parse_ids

MOST_LISTED = 100_000
DENSITY_BINS = 1024
_BLOCK_TOKENS = 1 << 18
PATTERN_REACH = 1 << 13  # tokens past a block's edge that a pattern sees before it has matched
_MOST_SURROUNDINGS = 1 << 18
_LONGEST_MATCH = 1 << 24  # tokens


@dataclass(frozen=True)
class Query:
    text: str
    kind: Literal["text", "regex", "ids", "word"] = "text"  # "word": IDs that are a whole pre-token
    ignore_case: bool = False


def _no_spans() -> Indices:
    return np.empty((0, 3), np.int64)


@dataclass(frozen=True, eq=False)
class Hits:
    count: int = 0
    skipped: int = 0  # hits before the first that is listed
    # For each listed hit: its first token, the token after its last, its bytes into the first.
    listed: Indices = field(default_factory=_no_spans)
    density: Indices = field(default_factory=lambda: np.zeros(DENSITY_BINS, np.int64))

    def tokens(self, position: int) -> range:
        return range(*self.listed[position, :2].tolist())


Found = Iterator[tuple[int, Indices]]  # how far we have read, and the new hits


def search(corpus: Corpus, query: Query, skip: int = 0, limit: int = MOST_LISTED) -> Work[Hits]:
    """Count all hits, which never overlap, and list `limit` of them after the first `skip`."""
    hits, reported = Hits(skipped=skip), 0.0
    for done, found in finder(corpus, query)():
        wanted = found[max(0, skip - hits.count) :][: limit - len(hits.listed)]
        density = np.bincount(found[:, 0] * DENSITY_BINS // len(corpus), minlength=DENSITY_BINS)
        listed = np.concatenate([hits.listed, wanted]) if len(wanted) else hits.listed
        hits = Hits(hits.count + len(found), skip, listed, hits.density + density)
        if is_due := bool(hits.count) and time.monotonic() - reported > 0.1:
            reported = time.monotonic()
        yield Progress("Searching", done, len(corpus), hits if is_due else None)
    return hits


def finder(corpus: Corpus, query: Query) -> Callable[[], Found]:
    """Raises at once if the query is malformed."""
    if not query.text:
        raise SettingError("The query is empty. Say what to look for.")
    if query.kind in ("ids", "word"):
        ids = corpus.tokenizer.known_ids(parse_ids(query.text))
        return lambda: _find_ids(corpus, ids, whole_word=query.kind == "word")
    pattern: Any
    if query.kind == "text" and not query.ignore_case:
        pattern = re.compile(re.escape(query.text.encode("utf-8", "surrogateescape")))
    elif query.kind == "text":
        pattern = re.compile(re.escape(query.text), re.IGNORECASE)
    else:
        try:
            pattern = regex.compile(
                query.text, regex.MULTILINE | regex.IGNORECASE * query.ignore_case
            )
        except (regex.error, RecursionError, OverflowError) as error:
            raise SettingError(f"That is no regular expression: {error}.") from None
    reach = PATTERN_REACH if query.kind == "regex" else 4 * len(query.text) + 4
    return lambda: _find_text(corpus, pattern, reach)


def _find_ids(corpus: Corpus, ids: list[int], whole_word: bool) -> Found:
    is_word = _word_test(corpus, len(ids))
    may_overlap = any(ids[:size] == ids[-size:] for size in range(1, len(ids)))
    free_from = 0
    for first in range(0, len(corpus), _BLOCK_TOKENS):
        block = np.asarray(corpus.tokens[first : first + _BLOCK_TOKENS + len(ids) - 1])
        starts = occurrences(block, ids) + first
        if whole_word or may_overlap:
            kept = []
            for start in starts.tolist():
                if start >= free_from and (not whole_word or is_word(start)):
                    kept.append(start)
                    free_from = start + len(ids)
            starts = np.array(kept, np.int64)
        yield first + len(block), np.column_stack([starts, starts + len(ids), starts * 0])


def _word_test(corpus: Corpus, length: int) -> Callable[[int], bool]:
    """Whether a word starts at a token and has this length. The nearest tokens decide that."""
    tokens = np.asarray(corpus.tokens)
    known: dict[bytes, bool] = {}

    def is_word(start: int) -> bool:
        surroundings = (
            tokens[start - 2 : start + length + 2].tobytes() if start > 1 else bytes(start)
        )
        if surroundings not in known:
            if len(known) > _MOST_SURROUNDINGS:
                known.clear()
            word = word_at(corpus, start, context=8 + length)
            known[surroundings] = word == range(start, start + length)
        return known[surroundings]

    return is_word


def _find_text(corpus: Corpus, pattern: Any, reach: int) -> Found:
    """Each block is read with a margin on both sides, and owns the matches that start in it."""
    vocabulary = corpus.tokenizer.vocabulary
    start, bytes_in, margin = 0, 0, reach  # where the next match may start
    while start < len(corpus):
        first = _at_a_character(corpus, max(0, start - reach))
        owned = _at_a_character(corpus, start + _BLOCK_TOKENS)
        end = _at_a_character(corpus, owned + margin)
        data, offsets = vocabulary.bytes_and_offsets(corpus.tokens[first:end])
        spans = _matches(pattern, data, int(offsets[start - first]) + bytes_in)
        spans = spans[spans[:, 0] < offsets[owned - first]]
        if (
            len(spans)
            and spans[-1, 1] == len(data)
            and end < len(corpus)
            and margin < _LONGEST_MATCH
        ):
            margin *= 4  # the match may go on
            continue
        tokens = offsets.searchsorted(spans[:, 0], "right") - 1
        stops = offsets.searchsorted(spans[:, 1])
        yield owned, np.column_stack([tokens + first, stops + first, spans[:, 0] - offsets[tokens]])
        resume = max(offsets[owned - first], spans[-1, 1] if len(spans) else 0)
        at = int(offsets.searchsorted(resume, "right")) - 1
        start, bytes_in, margin = first + at, int(resume - offsets[at]), reach


def _at_a_character(corpus: Corpus, token_index: int) -> int:
    """The first token from here on that does not start inside a character."""
    pieces = corpus.tokenizer.vocabulary.pieces
    ids = corpus.ids(token_index, token_index + 64)
    inside = next((at for at, each in enumerate(ids) if starts_character(pieces[each])), 0)
    return min(token_index + inside, len(corpus))


def _matches(pattern: Any, data: bytes, start: int) -> Indices:
    """The byte spans of the matches, empty ones left out."""
    text = data if isinstance(pattern.pattern, bytes) else _decoded(data)
    is_bytewise = len(text) == len(data)
    position = start if is_bytewise else len(_decoded(data[:start]))
    # `concurrent` frees the interpreter, so that a runaway search still notices a dead parent.
    options = {"concurrent": True} if isinstance(pattern, regex.Pattern) else {}
    edges = [edge for match in pattern.finditer(text, position, **options) for edge in match.span()]
    if isinstance(text, str) and not is_bytewise:
        between = (text[a:b].encode("utf-8", "surrogateescape") for a, b in pairwise([0, *edges]))
        edges = list(accumulate(map(len, between)))
    spans = np.array(edges, np.int64).reshape(-1, 2)
    kept: Indices = spans[spans[:, 0] < spans[:, 1]]
    return kept


def _decoded(data: bytes) -> str:
    return data.decode("utf-8", "surrogateescape")
