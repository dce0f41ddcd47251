"""Each document in plain values: where it is from, and what a recipe makes of it."""

from collections.abc import Iterator
from typing import TypedDict

import numpy as np

from llmexplorer.core.base.arrays import Indices, pieces_of
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.corpus.documents import text_indices, text_lengths
from llmexplorer.core.corpus.fields import Field
from llmexplorer.core.recipe.explaining.reasons import reason_of
from llmexplorer.core.recipe.outcome import Fate, Outcome
from llmexplorer.core.sources.texts import Scalar

_ROWS_AT_ONCE = 512  # with the most and the longest fields, some tens of megabytes
_FATE_NAMES = {fate.value: fate.name.lower() for fate in Fate}


class DocumentRow(TypedDict):
    index: int
    source: str
    record: int  # from 1 in its file; 0 in plain text
    tokens: int  # without end-of-text
    fields: dict[str, Scalar]
    fate: str
    reason: str | None
    duplicate_of: int | None  # the document that stays in this one's place


def document_rows(
    corpus: Corpus, outcome: Outcome | None, limit: int
) -> Iterator[list[DocumentRow]]:
    """Yields the first documents, some at a time. Without an outcome, all are for training."""
    lengths, texts = text_lengths(corpus), text_indices(corpus)
    names = memoryview(corpus.tables.names.data)
    columns = {name: corpus.stored_field(name) for name in corpus.facts.field_names}
    for block in pieces_of(range(min(limit, corpus.document_count)), _ROWS_AT_ONCE):
        own = texts[block.start : block.stop]
        places = corpus.tables.texts[own][["name_start", "name_end", "record"]].tolist()
        counts = lengths[block.start : block.stop].tolist()
        rows: list[DocumentRow] = [
            {
                "index": index,
                "source": str(names[start:end], "utf-8"),
                "record": record,
                "tokens": tokens,
                "fields": fields,
                "fate": "train",
                "reason": None,
                "duplicate_of": None,
            }
            for index, (start, end, record), tokens, fields in zip(
                block, places, counts, _fields(columns, own), strict=True
            )
        ]
        if outcome is not None:
            _add_verdicts(rows, outcome, block)
        yield rows


def _fields(columns: dict[str, Field], texts: Indices) -> list[dict[str, Scalar]]:
    records: list[dict[str, Scalar]] = [{} for _ in range(len(texts))]
    for name, column in columns.items():
        for record, value in zip(records, column.values(texts), strict=True):
            if value is not None:
                record[name] = value
    return records


def _add_verdicts(rows: list[DocumentRow], outcome: Outcome, block: range) -> None:
    """Fills in the rows of the documents that are not simply trained on once."""
    filtered, fates = outcome.filtered, outcome.fates[block.start : block.stop]
    is_unusual = fates != Fate.TRAIN
    if outcome.uses is not None:
        is_unusual |= outcome.uses[block.start : block.stop] != 1
    for at, fate in zip(
        np.flatnonzero(is_unusual).tolist(), fates[is_unusual].tolist(), strict=True
    ):
        row, document = rows[at], block[at]
        row["fate"], row["reason"] = _FATE_NAMES[fate], reason_of(outcome, document)
        if fate == Fate.DROPPED:
            row["duplicate_of"] = filtered.reason_of(document).original
