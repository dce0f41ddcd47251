"""The columns of a corpus, by name. Listing them, or looking one up, computes nothing."""

from dataclasses import replace
from functools import partial

import numpy as np

from llmexplorer.core.base.arrays import Indices, Records
from llmexplorer.core.base.errors import SettingError
from llmexplorer.core.base.work import Progress, Work
from llmexplorer.core.cache.results import Array, ResultCache
from llmexplorer.core.columns.column import (
    Column,
    Kind,
    Numbers,
    Strings,
    Values,
    computed,
    of_each_text,
)
from llmexplorer.core.columns.signals.definitions import MEANINGS
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.corpus.documents import text_indices, text_lengths, texts_in_blocks
from llmexplorer.core.corpus.fields import Type
from llmexplorer.core.sampling.streams.runs import counting
from llmexplorer.core.sources.records.fields import MOST_FIELDS


def _texts(cache: ResultCache) -> Work[Values]:
    texts = []
    for documents, some in texts_in_blocks(cache.corpus):
        texts += some
        yield Progress("Reading", documents.stop, cache.corpus.document_count)
    return Values.of_strings(Strings.of(texts))


def _token_counts(cache: ResultCache) -> Work[Values]:
    yield from ()  # too quick to report
    return Values.of_numbers(cache.remember(text_lengths))


def _bytes_per_token(corpus: Corpus) -> Work[Numbers]:
    sizes = yield from of_each_text(corpus, "Counting bytes", len, float)
    lengths = text_lengths(corpus)
    quotients: Numbers = sizes / np.where(lengths, lengths, np.nan)
    return quotients


def file_names(corpus: Corpus, texts: Records) -> Strings:
    """Returns the name of the file of each of `texts`, which are rows of `tables.texts`."""
    lengths = texts["name_end"] - texts["name_start"]
    data = np.asarray(corpus.tables.names)[counting(texts["name_start"], lengths)]
    return Strings(data, np.append(0, np.cumsum(lengths)))


def _first_texts_of_files(corpus: Corpus) -> Records:
    texts = corpus.tables.texts
    starts = texts["name_start"]
    runs = np.append(texts[:1], texts[1:][np.flatnonzero(starts[1:] != starts[:-1])])
    return runs[np.unique(runs["name_start"], return_index=True)[1]]  # an export repeats a file


def all_file_names(corpus: Corpus) -> list[str]:
    return file_names(corpus, _first_texts_of_files(corpus)).decoded()


def _file_indices(corpus: Corpus, name_starts: Indices) -> Indices:
    return name_starts.searchsorted(corpus.tables.texts["name_start"][text_indices(corpus)])


def _files(cache: ResultCache) -> Work[Values]:
    yield from ()
    firsts = cache.remember(_first_texts_of_files)
    cells = cache.remember(_file_indices, firsts["name_start"])
    return Values.of_strings(file_names(cache.corpus, firsts), cells)


def _cell_part(corpus: Corpus, field: str, part: str) -> Array:
    """Returns one part of a field's cells as an array of its own, which is quicker to compare."""
    stored = corpus.stored_field(field).cells[part]
    return np.append(0, stored) if part == "text_end" else stored.copy()


def _field_values(field: str, cache: ResultCache) -> Work[Values]:
    yield from ()
    types, numbers = (cache.remember(_cell_part, field, part) for part in ("type", "number"))
    text, offsets = cache.corpus.stored_field(field).text, np.zeros(len(types) + 1, np.int64)
    if len(text):
        offsets = cache.remember(_cell_part, field, "text_end")
    stored = Values(types, numbers, Strings(text, offsets), cache.remember(text_indices))
    if not len(text):
        return stored
    read = cache.remember(lambda _, field: _as_spelled(stored), field)
    return replace(stored, types=read["type"], numbers=read["number"])


def _as_spelled(stored: Values) -> Records:
    """Returns the cells' types and numbers, where "10" is a number and "True" a truth value."""
    read = stored.strings.spelled()
    is_as_stored = (stored.types != Type.TEXT.value) | (read["type"] == Type.LACKING.value)
    read["type"][is_as_stored] = stored.types[is_as_stored]
    read["number"][is_as_stored] = stored.numbers[is_as_stored]
    return read


def _record_numbers(cache: ResultCache) -> Work[Values]:
    yield from ()
    numbers = cache.corpus.tables.texts["record"][cache.remember(text_indices)]
    return replace(Values.of_numbers(numbers), types=(numbers > 0) * np.uint8(Type.WHOLE))


def _signal_values(name: str, cache: ResultCache) -> Work[Values]:
    from llmexplorer.core.columns.signals.measuring import signal_values

    found = yield from cache.remember_work(signal_values, name)
    if found.dtype.kind != "U":
        return Values.of_numbers(found)
    distinct = cache.remember(lambda _, name: np.unique(found), name)
    cells = cache.remember(lambda _, *key: distinct.searchsorted(found), name, "cells")
    return Values.of_strings(Strings.of([each.encode() for each in distinct.tolist()]), cells)


def _loss_values(cache: ResultCache) -> Work[Values]:
    from llmexplorer.core.columns.loss import document_losses

    return Values.of_numbers((yield from document_losses(cache)))


def _signal(name: str, meaning: str) -> Column:
    kind: Kind = "string" if name == "language" else "number"
    return Column(name, meaning, kind, partial(_signal_values, name))


def field_column(name: str, field: str) -> Column:
    """Returns the column, called `name` in rules, of the records' `field`."""
    return Column(name, "A field of the records", "field", partial(_field_values, field))


TEXT = Column("text", "The document's text", "text", _texts)
TOKENS = Column("tokens", "Its tokens, without the end-of-text token", "number", _token_counts)
BYTES_PER_TOKEN = computed(
    "bytes_per_token", "Its bytes of UTF-8 over its tokens", "number", _bytes_per_token
)
FILE = Column("file", "The name of the file that it comes from", "string", _files)
RECORD = Column("record", "Its record's number in that file, from 1", "number", _record_numbers)


# These keep their names. A field that is called the same is `record.NAME`.
BUILT_IN = {each.name: each for each in (TEXT, TOKENS, BYTES_PER_TOKEN, FILE, RECORD)}
# A new computed column goes here. It leaves its name to a field, and is always `signal.NAME` too.
SIGNALS = [_signal(name, meaning) for name, meaning in MEANINGS.items()]
LOSS = Column("loss", "A model's mean loss on its first max_length targets", "number", _loss_values)


def measured() -> list[Column]:
    """Returns the signals and `loss`, which is a signal too, but only under a model."""
    return [*SIGNALS, LOSS]


def columns_of(corpus: Corpus, has_model: bool = False) -> dict[str, Column]:
    """Returns the columns of this corpus, each under the shortest name that means it."""
    columns = dict(BUILT_IN)
    for each in field_columns(corpus):
        columns.setdefault(each.name, each)
    for each in measured() if has_model else SIGNALS:
        columns[f"signal.{each.name}" if each.name in columns else each.name] = each
    return columns


def field_columns(corpus: Corpus) -> list[Column]:
    fields = corpus.facts.field_names
    return [field_column(f"record.{each}" if each in BUILT_IN else each, each) for each in fields]


def column(corpus: Corpus, name: str) -> Column:
    """Returns the column of `corpus` that `name` means, or raises with the names that there are."""
    ours = BUILT_IN | {f"signal.{each.name}": each for each in measured()}
    if name in ours:
        return ours[name]
    path = name.removeprefix("record.")
    for field in (name, path):
        if field in corpus.facts.field_names:
            return field_column(name, field)
    if f"signal.{name}" in ours:
        return ours[f"signal.{name}"]
    if len(corpus.facts.field_names) == MOST_FIELDS:
        raise SettingError(
            f"{name!r} is not among the first {MOST_FIELDS:,} fields, and only those can be named. "
            f"Save the records with fewer keys."
        )
    cause = f"No document has {name!r}"
    for key in corpus.facts.report.unkept_keys:
        if path == key or path.startswith(f"{key}."):
            cause = f"{key!r} holds lists or binary data, and those are not fields"
    raise SettingError(f"{cause}. The names are: {', '.join(columns_of(corpus))}.")
