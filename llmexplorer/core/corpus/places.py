"""Where a token stands in its source or in a dialogue, and which stands at a line or a byte."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

import numpy as np

from llmexplorer.core.base.arrays import Indices, Records
from llmexplorer.core.base.visible import visible
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.corpus.tables import PAGE
from llmexplorer.core.sources.texts import ROLES

_Unit = Literal["bytes", "newlines"]
_CRAWL = re.compile(r"(?i)\.(warc|wet)(\.\w+)?$")


class Place(NamedTuple):
    source: str
    record: int  # from 1 in its file; 0 where the file is one text
    line: int  # from 1 in its file
    document: int  # from 0 in the corpus
    page: int = 0  # from 1 in a PDF
    url: str = ""  # of a crawled page

    def __str__(self) -> str:
        if self.url:
            return f"{self.source}, record {self.record:,}, {visible(self.url, ' ')}"
        if self.page:
            return f"{self.source}, page {self.page:,}, line {self.line:,}"
        record = f", record {self.record:,}" if self.record else ""
        return f"{self.source}{record}, line {self.line:,}"

    @property
    def brief(self) -> str:
        """The file and the page or the record, or else the line."""
        if self.url or self.page:
            return f"{self.source} : {self.url or f'page {self.page:,}'}"
        inside = f"{self.record:,}" if self.record else f"line {self.line:,}"
        return f"{self.source} : {inside}"


class Bookmark(NamedTuple):
    """A place that holds under any tokenizer."""

    text_index: int
    byte_offset: int  # in that text


def source_of(corpus: Corpus, token_index: int) -> str:
    """Returns the name of the file that holds a token."""
    text = corpus.tables.texts[corpus.text_of(token_index)]
    return corpus.tables.names[text["name_start"] : text["name_end"]].tobytes().decode()


def place_of(corpus: Corpus, token_index: int, bytes_in: int = 0) -> Place:
    """Returns a token's place. `bytes_in` points inside the token, which may span lines."""
    text = corpus.tables.texts[corpus.text_of(token_index)]
    record, line = int(text["record"]), int(text["line"])
    if not record:  # a record is one line of its file, whatever line ends it holds
        line += _between(corpus, int(text["token"]), token_index, "newlines")
        piece = corpus.tokenizer.vocabulary.pieces[corpus.tokens[token_index]]
        line += piece.count(b"\n", 0, bytes_in)
    source, url = source_of(corpus, token_index), None
    if record and "url" in corpus.facts.field_names and _CRAWL.search(source):
        url = corpus.stored_field("url").value(corpus.text_of(token_index))
    page = _page_at(corpus, int(text["name_start"]), line)
    return Place(source, record, line, corpus.document_of(token_index), page, str(url or ""))


def _page_at(corpus: Corpus, name_start: int, line: int) -> int:
    """Returns the page that holds a line of a file, or 0 where the file has no pages."""
    if "pages" not in corpus.tables.sizes:
        return 0
    pages = np.asarray(corpus.tables.raw("pages")).view(PAGE)
    first = bisect_left(pages["name_start"], name_start)
    end = bisect_right(pages["name_start"], name_start)
    return bisect_right(pages["line"], line, first, end) - first


def without_idle_keys(place: Mapping[str, Any]) -> dict[str, Any]:
    """Returns a place's values for JSON, with `page` and `url` only where it has them."""
    return {key: value for key, value in place.items() if value or key not in ("page", "url")}


def token_at_line(corpus: Corpus, line: int, near: int = 0) -> int:
    """Returns the first token on a line of the file that holds the token `near`, or its last."""
    texts = corpus.tables.texts
    text = texts[corpus.text_of(near)]
    if corpus.facts.made_with:  # an export, whose documents may stand in any order
        return _token_at_scattered_line(corpus, line, int(text["name_start"]))
    first = bisect_left(texts["name_start"], text["name_start"])
    end = bisect_right(texts["name_start"], text["name_start"])
    if text["record"]:
        return int(texts["token"][bisect_left(texts["line"], line, first, end - 1)])
    text_index = max(first, bisect_right(texts["line"], line, first, end) - 1)
    return _token_in_text(corpus, text_index, line - int(texts["line"][text_index]), "newlines")


def _token_at_scattered_line(corpus: Corpus, line: int, name_start: int) -> int:
    texts = corpus.tables.texts
    own = np.flatnonzero((texts["name_start"] == name_start) & (texts["token"] < len(corpus)))
    lines = texts["line"][own]
    nearest = int(lines[np.where(lines <= line, lines, -lines).argmax()])
    own = own[lines == nearest]
    if nearest >= line or texts["record"][own[0]]:
        return int(texts["token"][own[0]])
    stops = np.where(own + 1 < len(texts), texts["token"][(own + 1) % len(texts)], len(corpus))
    furthest = own[lines_of(corpus, stops.clip(max=len(corpus)) - 1, texts[own]).argmax()]
    return _token_in_text(corpus, int(furthest), line - nearest, "newlines")


def bookmark(corpus: Corpus, token_index: int) -> Bookmark:
    """Returns the place of a token's middle: a lossy tokenizer's offsets can be a little off."""
    text_index = corpus.text_of(token_index)
    start = int(corpus.tables.texts["token"][text_index])
    half = int(corpus.tokenizer.vocabulary.lengths[corpus.tokens[token_index]]) // 2
    return Bookmark(text_index, _between(corpus, start, token_index, "bytes") + half)


def token_at_bookmark(corpus: Corpus, mark: tuple[int, int]) -> int:
    text_index, byte_offset = mark
    if text_index >= len(corpus.tables.texts):
        return len(corpus) - 1
    return _token_in_text(corpus, text_index, byte_offset, "bytes")


def _running_totals(corpus: Corpus, mark_index: int, unit: _Unit) -> tuple[int, Indices]:
    """Returns a mark's token, and the units before each token from there to the next mark."""
    marks, vocabulary = corpus.tables.marks, corpus.tokenizer.vocabulary
    is_last = mark_index == len(marks) - 1
    start, before = int(marks["token"][mark_index]), int(marks[unit][mark_index])
    stop = len(corpus) if is_last else int(marks["token"][mark_index + 1])
    amounts = vocabulary.lengths if unit == "bytes" else vocabulary.newline_counts
    totals = np.append(0, np.cumsum(amounts.take(corpus.tokens[start:stop])))
    if not is_last and totals[-1]:  # a lossy tokenizer's pieces only roughly add up to the text
        totals = totals * (marks[unit][mark_index + 1] - before) // totals[-1]
    return start, totals + before


def _before(corpus: Corpus, token_index: int, unit: _Unit) -> int:
    mark_index = bisect_right(corpus.tables.marks["token"], token_index) - 1
    start, totals = _running_totals(corpus, mark_index, unit)
    return int(totals[token_index - start])


def _between(corpus: Corpus, start: int, stop: int, unit: _Unit) -> int:
    return _before(corpus, stop, unit) - _before(corpus, start, unit)


def _token_in_text(corpus: Corpus, text_index: int, amount: int, unit: _Unit) -> int:
    """Returns the token that holds the point `amount` bytes or newlines into a text."""
    starts = corpus.tables.texts["token"]
    first = int(starts[text_index])
    end = int(starts[text_index + 1]) if text_index + 1 < len(starts) else len(corpus)
    if amount <= 0:
        return min(first, len(corpus) - 1)
    wanted = _before(corpus, first, unit) + amount
    mark_index = bisect_left(corpus.tables.marks[unit], wanted) - 1
    start, totals = _running_totals(corpus, mark_index, unit)
    reached = int(totals[1:].searchsorted(wanted))
    if reached + 1 < len(totals) and totals[reached + 1] == wanted:
        piece = corpus.tokenizer.vocabulary.pieces[corpus.tokens[start + reached]]
        if unit == "bytes" or piece.endswith(b"\n"):  # the point is at the token's end
            reached += 1
    return max(0, min(max(first, start + reached), end - 1))


def lines_of(corpus: Corpus, token_indices: Indices, texts: Records) -> Indices:
    """Returns the line of many tokens at once. `texts` has each one's row of `tables.texts`."""
    lines: Indices = texts["line"].copy()
    inside = np.flatnonzero((texts["record"] == 0) & (token_indices > texts["token"]))
    if len(inside):
        wanted = np.append(texts["token"][inside], token_indices[inside])
        ordered, ranks = np.unique(wanted, return_inverse=True)
        counts, done = np.empty_like(ordered), 0
        while done < len(ordered):  # each turn serves the tokens between two marks
            mark_index = bisect_right(corpus.tables.marks["token"], ordered[done]) - 1
            start, totals = _running_totals(corpus, mark_index, "newlines")
            stop = int(ordered.searchsorted(start + len(totals) - 1))
            counts[done:stop], done = totals[ordered[done:stop] - start], stop
        lines[inside] += counts[ranks[len(inside) :]] - counts[ranks[: len(inside)]]
    return lines


class Turn(NamedTuple):
    role: str
    tokens: range  # with the template's wording
    said: range  # without it


def has_dialogue(corpus: Corpus) -> bool:
    """Returns whether there are turns, or at least the answers that an export keeps of them."""
    tables = corpus.tables
    return bool(len(tables.turns) or len(tables.answers) or len(tables.masked))


def turn_starts(corpus: Corpus, tokens: range) -> Indices:
    """Returns those of `tokens` that start a turn."""
    starts: Indices = corpus.tables.turns["start"]
    return starts[bisect_left(starts, tokens.start) : bisect_left(starts, tokens.stop)]


def turn_at(corpus: Corpus, token_index: int) -> Turn | None:
    turns = corpus.tables.turns
    position = bisect_right(turns["start"], token_index) - 1
    if position < 0:
        return None
    start, said_start, said_stop, role = turns[position].item()
    stop = corpus.document(corpus.document_of(start)).stop
    if position + 1 < len(turns):
        stop = min(stop, int(turns["start"][position + 1]))
    if token_index >= stop:  # plain text that follows a conversation
        return None
    return Turn(ROLES[role], range(start, stop), range(said_start, said_stop))


def overlapping(table: Records, tokens: range) -> list[range]:
    """Returns, whole, the rows of `answers` or of `masked` that hold any of these tokens."""
    first = bisect_right(table["stop"], tokens.start)
    stop = bisect_left(table["start"], tokens.stop, first)
    return [range(*each) for each in table[first:stop].tolist()]


def first_question(corpus: Corpus, document: range) -> range | None:
    """Returns what the user says first, which tells one conversation from the next."""
    turns, user = corpus.tables.turns, ROLES.index("user")
    for position in range(bisect_left(turns["start"], document.start), len(turns)):
        start, said_start, said_stop, role = turns[position].item()
        if start >= document.stop:
            break
        if role == user and said_start < said_stop:
            return range(said_start, said_stop)
    return None


def text_before_marker(corpus: Corpus, tokens: range) -> str:
    """Returns the tokens' text, less the `<` of a marker such as `<|im_end|>` that follows.

    A tokenizer that lacks the marker makes one token of a full stop and that `<`.
    """
    text = corpus.text(tokens.start, tokens.stop)
    is_at_marker = corpus.text(tokens.stop, tokens.stop + 1).startswith("|")
    return text.removesuffix("<") if is_at_marker else text
