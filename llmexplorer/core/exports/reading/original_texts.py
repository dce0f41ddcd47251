"""Give a reopened export the files, records and lines that its documents came from."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from llmexplorer.core.base.arrays import Records
from llmexplorer.core.base.disk.leases import Lease
from llmexplorer.core.corpus.tables import TEXT, TableWriter
from llmexplorer.core.exports.formats.rows.rows_to_text import index_in_text
from llmexplorer.core.exports.layout.format import Contents
from llmexplorer.core.exports.layout.manifest import TRAIN
from llmexplorer.core.exports.layout.meta import Meta
from llmexplorer.core.exports.layout.origin_table import Origins, Stored, all_entries
from llmexplorer.core.exports.reading.token_files import TokenFiles
from llmexplorer.core.sampling.spec import SamplingSpec


def lone_text_places(found: TokenFiles) -> list[tuple[str, int]]:
    """Returns the source and first line of each side of a file that holds one text from its start.

    Only that file stores no origins. For any other, the list is empty.
    """
    meta, streams = found.meta, found.contents.streams
    if not meta or meta["format_version"] < 4 or meta.get("split") != TRAIN or meta.get("is_shard"):
        return []
    if len(found.origins) != len(streams) - 1:
        return []
    lines = [1, *(int(next(all_entries(table)).lines[0]) for table, _ in found.origins)]
    return [(meta["sources"][0]["name"], line) for line in lines]


class _Names:
    """Writes each name once, however often the documents of its file come and go."""

    def __init__(self, writer: TableWriter) -> None:
        self._writer = writer
        self._spans: dict[str, tuple[int, int]] = {}

    def texts(self, entries: Origins) -> Records:
        for name in entries.names:
            if name not in self._spans:
                start, data = self._writer.size_of("names"), np.frombuffer(name.encode(), np.uint8)
                self._writer.append("names", data)
                self._spans[name] = start, start + len(data)
        spans = np.array([self._spans[name] for name in entries.names])
        rows = np.zeros(len(entries.starts), TEXT)
        rows["token"], rows["record"], rows["line"] = entries.starts, entries.records, entries.lines
        rows["name_start"], rows["name_end"] = spans[entries.sources].T
        return rows


def texts_of_tokens(
    sides: Sequence[tuple[Stored, Meta]], contents: Contents, writer: TableWriter
) -> Iterator[Records]:
    """Yields the rows of `tables.texts` for the tokens of an export, and writes their names."""
    names, total = _Names(writer), sum(stream.count for stream in contents.streams)
    table, spec = sides[0][0], contents.spec
    assert spec
    if table["by_row"] and spec.by_document:  # each span is a document there
        assert contents.document_ends is not None
        texts = np.concatenate(list(map(names.texts, all_entries(table))))[contents.span_order]
        texts["token"] = np.append(0, contents.document_ends[:-1])
        yield texts
        return
    for entries in _in_rows(table, spec) if table["by_row"] else _in_whole_sides(sides, total):
        yield names.texts(entries.chosen(entries.starts < total))


def _in_whole_sides(sides: Sequence[tuple[Stored, Meta]], total: int) -> Iterator[Origins]:
    """Yields the entries, each starting at its token in a text of `total` tokens."""
    is_as_stored, before = total == sum(side["token_count"] for _, side in sides), 0
    for table, side in sides:
        first = side["first_token"]
        index = index_in_text({"first_token": first} if is_as_stored else side)
        for entries in () if table["by_row"] else all_entries(table):
            yield entries._replace(starts=before + index(entries.starts))
        before += int(index(np.array([first + side["token_count"]]))[0])


def _in_rows(table: Stored, spec: SamplingSpec) -> Iterator[Origins]:
    """Yields the entries of sliding windows, each starting at its token in the rows' text."""
    reached = 0
    for entries in all_entries(table):
        rows, columns = np.divmod(entries.starts, spec.max_length + 1)
        starts = rows * spec.stride + columns
        free = np.maximum.accumulate(np.append(reached, starts + 1))  # rows may overlap
        reached = int(free[-1])
        yield entries._replace(starts=starts).chosen(starts >= free[:-1])


class OriginalPlaces(TableWriter):
    """Puts each document's origin in place of its row in a shard, as it is tokenized."""

    def __init__(self, lease: Lease, tables: Sequence[Stored]) -> None:
        super().__init__(lease)
        names = _Names(self)
        self._blocks = (names.texts(entries) for table in tables for entries in all_entries(table))
        self._ahead: Records = np.empty(0, TEXT)

    def append(self, name: str, array: NDArray[Any]) -> None:
        if name == "texts":
            while len(self._ahead) < len(array):
                self._ahead = np.append(self._ahead, next(self._blocks))
            rows, self._ahead = np.split(self._ahead, [len(array)])
            rows["token"] = array["token"]
            array = rows
        super().append(name, array)
