"""The documents as rows of plain values: chosen by fate, sorted, and with any columns."""

from collections.abc import Callable, Collection, Iterator, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np

from llmexplorer.core.base.arrays import Indices, pieces_of
from llmexplorer.core.base.work import Work
from llmexplorer.core.cache.results import ResultCache
from llmexplorer.core.columns.column import Column, Values
from llmexplorer.core.columns.registry import column
from llmexplorer.core.columns.sorting import sorted_documents
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.corpus.documents import document_starts, text_indices, text_lengths
from llmexplorer.core.corpus.fields import Type
from llmexplorer.core.recipe.explaining.fates import by_fate, reason_of
from llmexplorer.core.recipe.outcome import Fate, Outcome
from llmexplorer.core.sources.texts import Scalar

Reader = Callable[[Indices], list[Scalar]]  # gives a column's values of these documents
_ROWS_AT_ONCE = 512  # with the most and the longest fields, some tens of megabytes
_FATE_NAMES = np.array([fate.name.lower() for fate in Fate], object)


class Rows(NamedTuple):
    """Some rows, column by column."""

    documents: list[int]
    sources: list[str]
    records: list[int]  # from 1 in its file; 0 in plain text
    tokens: list[int]  # without end-of-text
    fields: dict[str, list[Scalar]]  # None where a record lacks one
    fates: list[str]
    reasons: list[str | None]
    originals: list[int | None]  # the document that stays in this one's place
    shown: dict[str, list[Scalar]]


def sort_column(corpus: Corpus, name: str) -> Column | None:
    """Returns None for "fate", which comes from the recipe, unless a field has that name."""
    is_fate = name == "fate" and name not in corpus.facts.field_names
    return None if is_fate else column(corpus, name)


def chosen_documents(
    cache: ResultCache,
    outcome: Outcome | None,
    fates: Collection[Fate],
    sort: str | None,
    descending: bool,
) -> Work[Indices]:
    """Returns the documents with one of these fates. Without an outcome, all are for training."""
    corpus = cache.corpus
    order = np.arange(corpus.document_count)
    if sort is None:
        order = order[::-1] if descending else order
    elif by := sort_column(corpus, sort):
        order = yield from sorted_documents(corpus, by, descending, cache)
    elif outcome:
        order = yield from by_fate(outcome, descending)
    if outcome is None:
        return order if Fate.TRAIN in fates else order[:0]
    return order[np.isin(outcome.fates[order], list(fates))]


def reader_of(cache: ResultCache, shown: Column) -> Work[Reader]:
    corpus = cache.corpus
    if shown.kind == "text":
        return partial(_texts, corpus, document_starts(corpus), text_lengths(corpus))
    if shown.kind == "field":  # as the record spells it: an ID of "007" is no number
        is_own_name = shown.name in corpus.facts.field_names
        stored = corpus.stored_field(shown.name if is_own_name else shown.name.partition(".")[2])
        texts = text_indices(corpus)
        return lambda documents: stored.values(texts[documents])
    return partial(_values, (yield from shown.values(cache)))


def _texts(corpus: Corpus, starts: Indices, lengths: Indices, documents: Indices) -> list[Scalar]:
    begins = starts[documents]
    return list(map(corpus.text, begins.tolist(), (begins + lengths[documents]).tolist()))


def _values(values: Values, documents: Indices) -> list[Scalar]:
    if values.cells is None:
        for kind, dtype in [(Type.WHOLE, np.int64), (Type.FRACTION, np.float64)]:
            if (values.types[documents] == kind).all():
                return list(values.numbers[documents].astype(dtype).tolist())
    return list(map(values.of_document, documents.tolist()))


def document_rows(
    corpus: Corpus, outcome: Outcome | None, documents: Indices, shown: Mapping[str, Reader]
) -> Iterator[Rows]:
    """Yields the rows of these documents, some at a time."""
    lengths, texts = text_lengths(corpus), text_indices(corpus)
    names = memoryview(corpus.tables.names.data)
    fields = {name: corpus.stored_field(name) for name in corpus.facts.field_names}
    for block in pieces_of(range(len(documents)), _ROWS_AT_ONCE):
        some = documents[block.start : block.stop]
        own = texts[some]
        places = corpus.tables.texts[own]
        starts, firsts, files = np.unique(
            places["name_start"], return_index=True, return_inverse=True
        )
        spans = zip(starts.tolist(), places["name_end"][firsts].tolist(), strict=True)
        sources = np.array([str(names[start:end], "utf-8") for start, end in spans], object)
        rows = Rows(
            documents=some.tolist(),
            sources=sources[files].tolist(),
            records=places["record"].tolist(),
            tokens=lengths[some].tolist(),
            fields={name: field.values(own) for name, field in fields.items()},
            fates=_FATE_NAMES[outcome.fates[some]].tolist() if outcome else ["train"] * len(some),
            reasons=[None] * len(some),
            originals=[None] * len(some),
            shown={name: read(some) for name, read in shown.items()},
        )
        if outcome is not None:
            _add_reasons(rows, outcome, some)
        yield rows


def _add_reasons(rows: Rows, outcome: Outcome, documents: Indices) -> None:
    """Fills in the rows of the documents that are dropped or repeated."""
    for at in np.flatnonzero(outcome.fates[documents] == Fate.DROPPED).tolist():
        reason = outcome.filtered.reason_of(rows.documents[at])
        rows.reasons[at], rows.originals[at] = reason.brief, reason.original
    if outcome.uses is not None:
        for at in np.flatnonzero(outcome.uses[documents] > 1).tolist():
            rows.reasons[at] = reason_of(outcome, rows.documents[at])
