"""Find text, a pattern, a word or a sequence of IDs, wherever the token boundaries fall."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np

from llmexplorer.core.analysis.matching import Matcher, Spans, regex_matcher, text_matcher
from llmexplorer.core.analysis.prefilter import Prefilter, prefilter_for
from llmexplorer.core.analysis.query import Query
from llmexplorer.core.base.arrays import Indices, Records, pieces_of, records
from llmexplorer.core.base.bulk.packed import occurrences
from llmexplorer.core.base.errors import SettingError
from llmexplorer.core.base.work import Progress, Work
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.corpus.patterns import Runaway
from llmexplorer.core.tokenizers.clusters import starts_character
from llmexplorer.core.tokenizers.id_lists import parse_ids
from llmexplorer.core.words.nearby import word_at

MOST_LISTED = 100_000
DENSITY_BINS = 1024
_BLOCK_TOKENS = 1 << 18
_PREFILTERED_BLOCK_TOKENS = 1 << 20
_FEWEST_PREFILTERED = 1 << 20  # fewer tokens are decoded before a prefilter is made
PATTERN_REACH = 1 << 13  # tokens that a pattern first sees around a block of a huge document
_MOST_SURROUNDINGS = 1 << 18
_LONGEST_MATCH = 1 << 24  # tokens
_SECONDS_BETWEEN_REPORTS = 0.1


def _hit_rows(starts: Indices, stops: Indices, bytes_in: Indices) -> Records:
    """Returns a row for each hit: its tokens, and how many bytes into the first it begins."""
    return records(start=starts, stop=stops, bytes_in=bytes_in)


def _no_hits() -> Records:
    nothing = np.empty(0, np.int64)
    return _hit_rows(nothing, nothing, nothing)


@dataclass(frozen=True, eq=False)
class Hits:
    count: int = 0
    skipped: int = 0  # hits before the first that is listed
    listed: Records = field(default_factory=_no_hits)  # start, stop, bytes_in
    density: Indices = field(default_factory=lambda: np.zeros(DENSITY_BINS, np.int64))
    query: Query | None = None

    def tokens(self, position: int) -> range:
        hit = self.listed[position]
        return range(int(hit["start"]), int(hit["stop"]))


Found = Iterator[tuple[int, Records]]  # how far we have read, and the new hits


def search(corpus: Corpus, query: Query, skip: int = 0, limit: int = MOST_LISTED) -> Work[Hits]:
    """Counts all hits, which never overlap, and lists `limit` of them after the first `skip`."""
    hits, reported = Hits(skipped=skip, query=query), 0.0
    for done, found in finder(corpus, query)():
        wanted = found[max(0, skip - hits.count) :][: limit - len(hits.listed)]
        density = np.bincount(found["start"] * DENSITY_BINS // len(corpus), minlength=DENSITY_BINS)
        listed = np.concatenate([hits.listed, wanted]) if len(wanted) else hits.listed
        hits = Hits(hits.count + len(found), skip, listed, hits.density + density, query)
        so_far = None
        if hits.count and time.monotonic() - reported > _SECONDS_BETWEEN_REPORTS:
            so_far, reported = hits, time.monotonic()
        yield Progress("Searching", done, len(corpus), so_far)
    return hits


def finder(corpus: Corpus, query: Query) -> Callable[[], Found]:
    """Returns the function that searches, or raises at once if the query is malformed."""
    if not query.text:
        raise SettingError("The query is empty. Say what to look for.")
    tokenizer = corpus.tokenizer
    if query.kind in ("ids", "word"):
        ids = tokenizer.known_ids(parse_ids(query.text))
        return lambda: _find_ids(corpus, ids, whole_word=query.kind == "word")
    end_of_text = ""
    if tokenizer.end_of_text is not None:
        end_of_text = tokenizer.vocabulary.spelling(tokenizer.end_of_text)
    if query.kind == "regex":
        matcher = regex_matcher(query.text, query.ignore_case, end_of_text)
        return lambda: _find_text(corpus, matcher, PATTERN_REACH)
    matcher = text_matcher(query.text, query.ignore_case, end_of_text)
    return lambda: _find_literal(corpus, matcher, query)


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
        yield first + len(block), _hit_rows(starts, starts + len(ids), np.zeros_like(starts))


def _word_test(corpus: Corpus, length: int) -> Callable[[int], bool]:
    """Returns a test of whether a word of this length starts at a token.

    The nearest tokens decide that, so the answer is remembered for the same surroundings.
    """
    tokens = np.asarray(corpus.tokens)
    known: dict[bytes, bool] = {}

    def is_word(start: int) -> bool:
        if start < 2:
            return word_at(corpus, start, context=8 + length) == range(start, start + length)
        surroundings = tokens[start - 2 : start + length + 2].tobytes()
        if surroundings not in known:
            if len(known) > _MOST_SURROUNDINGS:
                known.clear()
            word = word_at(corpus, start, context=8 + length)
            known[surroundings] = word == range(start, start + length)
        return known[surroundings]

    return is_word


def _find_literal(corpus: Corpus, matcher: Matcher, query: Query) -> Found:
    reach = 4 * (len(query.text) + 1)  # a character can take four tokens
    if len(corpus) >= _FEWEST_PREFILTERED and not matcher.spells_end_of_text:
        prefilter = prefilter_for(
            query.text, query.ignore_case, corpus.tokenizer.vocabulary, corpus.tokens
        )
        if prefilter:
            return _find_prefiltered(corpus, matcher, prefilter, reach)
    return _find_text(corpus, matcher, reach)


def _find_prefiltered(corpus: Corpus, matcher: Matcher, prefilter: Prefilter, reach: int) -> Found:
    """Decodes only what the prefilter keeps of each block, with the stretches laid end to end."""
    tokens, vocabulary = np.asarray(corpus.tokens), corpus.tokenizer.vocabulary
    blocks = list(pieces_of(range(len(corpus)), _PREFILTERED_BLOCK_TOKENS))
    prefiltered = prefilter.kept_of_each(
        tokens[block.start : block.stop + reach] for block in blocks
    )
    start, bytes_in = 0, 0  # where the next match may start
    for block, places in zip(blocks, prefiltered, strict=True):
        kept, cuts = _text_among(corpus, block.start + places[places >= start - block.start])
        if not len(kept):
            yield block.stop, _no_hits()
            continue
        data, offsets = vocabulary.bytes_and_offsets(tokens[kept])
        edges = Spans(offsets[cuts], offsets[cuts])
        found = matcher.matches(data, edges, bytes_in if kept[0] == start else 0)
        found = found.where(found.starts < offsets[kept.searchsorted(block.stop)])
        firsts = offsets.searchsorted(found.starts, "right") - 1
        lasts = offsets.searchsorted(found.stops) - 1
        yield block.stop, _hit_rows(kept[firsts], kept[lasts] + 1, found.starts - offsets[firsts])
        if len(lasts):
            start, bytes_in = int(kept[lasts[-1]]), int(found.stops[-1] - offsets[lasts[-1]])


def _text_among(corpus: Corpus, kept: Indices) -> tuple[Indices, Indices]:
    """Returns these token indices without the end-of-text tokens, and where their text breaks."""
    if not len(kept):
        return kept, kept
    ends = np.asarray(corpus.tables.document_ends)
    ends = ends[slice(*ends.searchsorted([kept[0], kept[-1] + 1], "right"))]
    if corpus.facts.ends_are_unmarked:
        kept = kept[corpus.tokens[kept] != corpus.tokenizer.end_of_text]
    else:
        markers = kept.searchsorted(ends - 1)
        kept = np.delete(kept, markers[kept[markers] == ends - 1])
    is_cut = np.ones(len(kept) + 1, np.bool_)
    is_cut[1:-1] = np.diff(kept) > 1
    is_cut[kept.searchsorted(ends)] = True
    return kept, np.flatnonzero(is_cut[1:-1]) + 1


def _find_text(corpus: Corpus, matcher: Matcher, reach: int) -> Found:
    """Reads each block with a margin on both sides. A block owns the matches that start in it."""
    vocabulary = corpus.tokenizer.vocabulary
    start, bytes_in = 0, 0  # where the next match may start
    margin = reach
    while start < len(corpus):
        first = min(start, _at_a_character(corpus, max(0, start - reach)))
        owned = _at_a_character(corpus, start + _BLOCK_TOKENS)
        end = _at_a_character(corpus, owned + margin)
        is_cut = matcher.is_regex
        if matcher.is_regex and (whole := _end_of_document(corpus, owned - 1, matcher)):
            owned, end, is_cut = whole, whole, False
        data, offsets = vocabulary.bytes_and_offsets(corpus.tokens[first:end])
        end_tokens = _document_edges(corpus, first, end, offsets)

        begin, before = int(offsets[start - first]) + bytes_in, int(offsets[owned - first])
        try:
            found = matcher.matches(data, end_tokens, begin)
            found = found.where(found.starts < before)
            last_stop = int(found.stops.max(initial=0))
            may_go_on = last_stop == len(data) and (is_cut or not matcher.is_regex)
            if (
                is_cut
                and not may_go_on
                and end < corpus.document(corpus.document_of(owned - 1)).stop
            ):
                edge = int(end_tokens.stops.max(initial=0))
                rest = max(begin, last_stop, edge) - edge
                may_go_on = matcher.is_undecided(data[edge:], rest, before - edge)
        except Runaway as runaway:
            token = first + int(offsets.searchsorted(runaway.place, "right")) - 1
            raise runaway.for_users(corpus, corpus.document_of(token)) from None
        if may_go_on and end < len(corpus):
            if margin >= _LONGEST_MATCH:
                raise SettingError(
                    f"A match in document {corpus.document_of(owned - 1)} may be longer than "
                    f"{_LONGEST_MATCH:,} tokens. Bound the pattern's repeats, as in .{{0,1000}}."
                )
            margin = min(4 * margin, _LONGEST_MATCH)
            continue
        starts = offsets.searchsorted(found.starts, "right") - 1
        stops = offsets.searchsorted(found.stops)
        yield owned, _hit_rows(first + starts, first + stops, found.starts - offsets[starts])

        resume = max(int(offsets[owned - first]), last_stop)
        at = int(offsets.searchsorted(resume, "right")) - 1
        start, bytes_in, margin = first + at, resume - int(offsets[at]), reach


def _document_edges(corpus: Corpus, first: int, end: int, offsets: Indices) -> Spans:
    """Returns the bytes of a block's end-of-text tokens, and no bytes where an edge has none."""
    ends = corpus.tables.document_ends
    ends = ends[slice(*ends.searchsorted([first, end], "right"))] - first
    if not corpus.facts.ends_are_unmarked:
        return Spans(offsets[ends - 1], offsets[ends])
    after_markers = np.flatnonzero(corpus.tokens[first:end] == corpus.tokenizer.end_of_text) + 1
    edges = np.union1d(ends, after_markers)
    return Spans(offsets[edges - np.isin(edges, after_markers)], offsets[edges])


def _end_of_document(corpus: Corpus, token_index: int, matcher: Matcher) -> int | None:
    """Returns None for a document that is too long to be seen whole."""
    document = corpus.document(corpus.document_of(token_index))
    if len(document) <= _LONGEST_MATCH:
        return document.stop
    if matcher.needs_whole_documents:
        raise SettingError(
            f"A pattern with \\G, \\K, (*SKIP), (?b) or (?s).* must see each document whole, up to "
            f"{_LONGEST_MATCH:,} tokens, and one is longer. Write the pattern without it."
        )
    return None


def _at_a_character(corpus: Corpus, token_index: int) -> int:
    """Returns the first token from here on that does not start inside a character."""
    pieces = corpus.tokenizer.vocabulary.pieces
    ids = corpus.ids(token_index, token_index + 64)
    inside = next((at for at, each in enumerate(ids) if starts_character(pieces[each])), 0)
    return min(token_index + inside, len(corpus))
