"""Each document in plain values: where it is from, and what a recipe makes of it."""

from collections.abc import Iterator
from typing import NamedTuple

from llmexplorer.core.base.arrays import pieces_of
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.corpus.documents import text_indices, text_lengths
from llmexplorer.core.recipe.outcome import Fate, Outcome
from llmexplorer.core.recipe.reasons import reason_of
from llmexplorer.core.sources.texts import Scalar

_ROWS_AT_ONCE = 4096


class DocumentRow(NamedTuple):
    number: int
    source: str
    record: int  # from 1 in its file; 0 in plain text
    tokens: int  # without end-of-text
    fields: dict[str, Scalar]
    fate: str
    reason: str | None
    duplicate_of: int | None


def document_rows(corpus: Corpus, outcome: Outcome | None, limit: int) -> Iterator[DocumentRow]:
    """Yields the first documents. Without an outcome, all are for training."""
    lengths, texts = text_lengths(corpus), text_indices(corpus)
    names = memoryview(corpus.tables.names.data)
    columns = {name: corpus.column(name) for name in corpus.facts.field_names}
    for block in pieces_of(range(min(limit, corpus.document_count)), _ROWS_AT_ONCE):
        own = texts[block.start : block.stop]
        places = corpus.tables.texts[own][["name_start", "name_end", "record"]].tolist()
        for document, text, (start, end, record) in zip(block, own.tolist(), places, strict=True):
            values = {name: column.value(text) for name, column in columns.items()}
            yield DocumentRow(
                document,
                str(names[start:end], "utf-8"),
                record,
                int(lengths[document]),
                {name: value for name, value in values.items() if value is not None},
                *_verdict(outcome, document),
            )


def _verdict(outcome: Outcome | None, document: int) -> tuple[str, str | None, int | None]:
    """Returns the fate, its reason, and the document that stays in this one's place."""
    if outcome is None:
        return Fate.TRAIN.name.lower(), None, None
    fate, sifted = Fate(int(outcome.fates[document])), outcome.sifted
    original = None
    if fate is Fate.DROPPED:
        step = sifted.removals[sifted.dropped_by[document]].step
        original = int(sifted.matched[document]) if step.setting == "dedupe" else None
    return fate.name.lower(), reason_of(outcome, document), original
