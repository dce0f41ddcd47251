"""The documents of a stream as rows: a text, and the fields of its record."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from llmexplorer.core.base.arrays import Ids, Indices, token_blocks
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.sampling.streams.stream import Stream
from llmexplorer.core.sources.texts import Scalar

TEXT = "text"
_TOKENS_AT_ONCE = 1 << 17
_DOCUMENTS_AT_ONCE = 2048


@dataclass(frozen=True)
class DocumentRows:
    texts: list[str]
    fields: dict[str, list[Scalar]]  # by column, under the names that are stored


def stored_names(corpus: Corpus) -> dict[str, str]:
    """Returns the name under which each field is written. Only one called `text` gets another."""
    names = corpus.facts.field_names
    free = f"record.{TEXT}"
    while free in names:
        free = f"record.{free}"
    return {name: free if name == TEXT else name for name in names}


def document_count(stream: Stream) -> int:
    """Counts the documents of both sides, repeats included."""
    return int(stream.document_ends.searchsorted(len(stream))) + bool(len(stream))


def document_blocks(stream: Stream, span: range) -> Iterator[Indices]:
    """Yields the edges of some documents at a time."""
    edges, first = stream.document_edges(span), 0
    while first < len(edges) - 1:
        last = int(edges.searchsorted(edges[first] + _TOKENS_AT_ONCE, "right")) - 1
        last = max(first + 1, min(last, first + _DOCUMENTS_AT_ONCE))
        yield edges[first : last + 1]
        first = last


def rows_in(corpus: Corpus, stream: Stream, span: range) -> Iterator[tuple[DocumentRows, int]]:
    """Yields some documents at a time, and how many tokens they have."""
    record_starts = np.ascontiguousarray(corpus.tables.texts["token"])
    columns = {stored: corpus.stored_field(name) for name, stored in stored_names(corpus).items()}
    for some in document_blocks(stream, span):
        ids = np.asarray(stream.read(range(int(some[0]), int(some[-1]))))
        records = record_starts.searchsorted(stream.token_indices(some[:-1]), "right") - 1
        fields = {name: each.values(records) for name, each in columns.items()}
        yield DocumentRows(_texts(corpus, ids, some - some[0]), fields), len(ids)


def _texts(corpus: Corpus, ids: Ids, edges: Indices) -> list[str]:
    tokenizer, vocabulary = corpus.tokenizer, corpus.tokenizer.vocabulary
    starts, stops = edges[:-1], edges[1:]
    # A text that ends in end-of-text gets no second when it is read, so of two, both are text.
    is_doubled = (stops - starts > 1) & (ids[(stops - 2).clip(min=0)] == tokenizer.end_of_text)
    stops = stops - ((ids[stops - 1] == tokenizer.end_of_text) & ~is_doubled)
    if not tokenizer.lossless:
        bounds = zip(starts.tolist(), stops.tolist(), strict=True)
        return [tokenizer.decode(ids[start:stop].tolist()) for start, stop in bounds]
    if len(starts) == 1:  # it may be long, and an offset for each token would not fit
        pieces = token_blocks(ids, range(int(stops[0])))
        return [b"".join(map(vocabulary.bytes_of, pieces)).decode("utf-8", "replace")]
    data, offsets = vocabulary.bytes_and_offsets(ids)
    bounds = zip(offsets[starts].tolist(), offsets[stops].tolist(), strict=True)
    return [data[start:stop].decode("utf-8", "replace") for start, stop in bounds]
