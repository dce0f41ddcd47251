"""Where an export's documents came from: file, record and line, in compressed blocks.

A side that is stored whole has an entry for each document, at its position in the stream. One that
holds only some rows has an entry for each document in each row, since the lines between those rows
cannot be counted later. Its entries count through the rows end to end, each with its last target.
"""

import base64
import json
import zlib
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from llmexplorer.core.base.arrays import Ids, Indices, pieces_of
from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.parallel.side_by_side import one_ahead
from llmexplorer.core.base.work import Progress, Work
from llmexplorer.core.cache.spreading import on_a_worker
from llmexplorer.core.corpus.places import lines_of, source_of
from llmexplorer.core.exports.layout.format import Export
from llmexplorer.core.exports.layout.meta import Meta, is_as_sealed, sealed
from llmexplorer.core.exports.layout.pt_file import StreamedTensor
from llmexplorer.core.plan.origins import cut_at
from llmexplorer.core.sampling.batches import Batches
from llmexplorer.core.sampling.windows import Spans, Windows

KEY = "origins"
Stored = dict[str, Any]  # plain values: the `blocks`, the first start in each, and some flags
_Block = tuple[Indices, Indices, Indices]  # entries' positions in the stream, starts and lengths
_AT_ONCE = 1 << 15
_STAGE = "Noting where the documents came from"


class Origins(NamedTuple):
    names: list[str]
    starts: Indices
    lengths: Indices
    sources: Indices  # which of the names
    records: Indices
    lines: Indices

    def chosen(self, which: Any) -> "Origins":
        return Origins(self.names, *(column[which] for column in self[1:]))


def estimated_bytes(export: Export) -> int:
    count = int(export.plan.stream.document_ends.searchsorted(len(export.plan.stream)))
    return (250 * len(export.sides) + 2 * count) if count or export.settings.is_folder else 0


def of_documents(export: Export, side: Windows) -> Work[Stored]:
    """Returns the table of a side that is stored whole."""
    return on_a_worker(export.corpus, _STAGE, _of_documents, export, side)


def _of_documents(export: Export, side: Windows) -> Work[Stored]:
    corpus, stream = export.corpus, export.plan.stream
    edges = stream.document_edges(side.positions)
    is_joined = corpus.tokenizer.end_of_text is None and stream.is_whole
    if is_joined and not export.settings.format.holds_documents:  # one document of many files
        firsts = corpus.tables.texts["token"]
        edges = np.union1d(edges, firsts.clip(side.first_token, side.end_token))

    def entry_blocks() -> Iterator[_Block]:
        for block in pieces_of(range(len(edges) - 1), _AT_ONCE):
            some = edges[block.start : block.stop + 1]
            yield some[:-1], some[:-1], np.diff(some)

    return (yield from _table(export, entry_blocks(), by_row=False))


def of_rows(export: Export, batches: Batches, rows: range) -> Work[Stored]:
    """Returns the table of a side of which only these rows are stored."""
    return on_a_worker(export.corpus, _STAGE, _of_rows, export, batches, rows)


def _of_rows(export: Export, batches: Batches, rows: range) -> Work[Stored]:
    spec = export.plan.spec
    width, ends = spec.max_length + 1, export.plan.stream.document_ends

    def entry_blocks() -> Iterator[_Block]:
        for block in pieces_of(rows, max(1, min(_AT_ONCE, (1 << 22) // width))):
            spans = batches.spans(block)
            if not spec.by_document:  # the last target may open a document
                spans = cut_at(Spans(spans.rows, spans.starts, spans.lengths + 1), ends)
            before = np.cumsum(spans.lengths) - spans.lengths
            columns = before - before[spans.rows.searchsorted(spans.rows)]
            cells = (block.start - rows.start + spans.rows) * width + columns
            yield spans.starts, cells, spans.lengths

    return (yield from _table(export, entry_blocks(), by_row=True))


def _table(export: Export, entry_blocks: Iterable[_Block], by_row: bool) -> Work[Stored]:
    firsts, blocks = [], []
    for entries in one_ahead(_entries_of(export, entry_blocks)):
        firsts.append(int(entries.starts[0]))
        blocks.append(_encoded(entries))
        yield Progress(_STAGE)
    texts = export.corpus.tables.texts
    several = export.corpus.document_count > 1 or len(texts) > 1
    is_lone_text = not several and texts[["record", "line"]].tolist() == [(0, 1)]
    if is_lone_text:  # then `sources` must name it, which a shard or an archive does not
        is_lone_text = source_of(export.corpus, 0) == export.corpus.facts.sources[0]["name"]
    flags = {"by_row": by_row, "is_lone_text": is_lone_text}
    return {**flags, "firsts": firsts, "blocks": blocks}


def _entries_of(export: Export, entry_blocks: Iterable[_Block]) -> Iterator[Origins]:
    corpus = export.corpus
    texts, names = corpus.tables.texts, corpus.tables.names
    text_starts = np.ascontiguousarray(texts["token"])
    for positions, starts, lengths in entry_blocks:
        indices = export.plan.stream.token_indices(positions)
        order = indices.argsort()  # in order, searching and grouping are several times as fast
        found = texts.take(text_starts.searchsorted(indices[order], "right") - 1)
        _, examples, files = np.unique(found["name_start"], return_index=True, return_inverse=True)
        spans = found[examples][["name_start", "name_end"]].tolist()
        used = [corpus.reading.masked(names[start:end].tobytes().decode()) for start, end in spans]
        back = np.empty_like(order)
        back[order] = np.arange(len(order))
        own, sources = found.take(back), files.take(back)
        lines = lines_of(corpus, indices, own)
        yield Origins(used, starts, lengths, sources, own["record"], lines)


def _encoded(entries: Origins) -> str:
    """Stores differences, byte plane by byte plane, which leaves mostly runs of zeros."""
    names, starts, lengths, sources, records, lines = entries
    gaps = starts - np.append(0, (starts + lengths)[:-1])
    steps = np.diff([sources, records, lines - records], prepend=0)
    columns = np.vstack([gaps, lengths, steps])
    unsigned = ((columns << 1) ^ (columns >> 63)).astype("<i8")  # the sign goes to the lowest bit
    planes = unsigned.reshape(-1, 1).view(np.uint8).T.tobytes()
    return base64.b64encode(zlib.compress(json.dumps(names).encode() + b"\n" + planes, 3)).decode()


def _decoded(block: str) -> Origins:
    names, _, planes = zlib.decompress(base64.b64decode(block)).partition(b"\n")
    unsigned = np.frombuffer(planes, np.uint8).reshape(8, -1).T.copy().view("<i8").reshape(5, -1)
    gaps, lengths, *steps = (unsigned >> 1) ^ -(unsigned & 1)
    sources, records, ahead = np.cumsum(steps, axis=1)
    starts = np.cumsum(gaps + lengths) - lengths
    return Origins(json.loads(names), starts, lengths, sources, records, records + ahead)


def as_tensors(table: Stored, meta: Meta) -> dict[str, StreamedTensor]:
    """Returns the table as bytes of JSON, or nothing for one plain text from its start."""
    if table["is_lone_text"] and not table["by_row"] and not meta["first_token"]:
        return {}
    data = json.dumps(sealed(table, meta["export_id"] + meta["split"])).encode()
    return {KEY: StreamedTensor("uint8", (len(data),), [np.frombuffer(data, np.uint8)])}


def from_tensor(data: Ids, meta: Meta, path: Path) -> Stored:
    try:
        table: Stored = json.loads(data.tobytes())
        if is_as_sealed(table) and table["checksum"] == meta["export_id"] + meta["split"]:
            return table
    except (ValueError, AttributeError, KeyError, RecursionError):
        pass
    raise ExplorerError(f"{path}: its origins have changed since it was written. Export anew.")


def all_entries(table: Stored) -> Iterator[Origins]:
    return map(_decoded, table["blocks"])


def entries_over(table: Stored, span: range) -> Iterator[tuple[int, int, str, int, int]]:
    """Yields the start, stop, source, record and line of each entry that reaches into a span."""
    first, stop = (bisect_right(table["firsts"], edge) for edge in (span.start, span.stop - 1))
    for entries in map(_decoded, table["blocks"][first - 1 : stop]):
        is_over = (entries.starts < span.stop) & (entries.starts + entries.lengths > span.start)
        rows = np.column_stack(entries.chosen(is_over)[1:]).tolist()
        for start, length, source, record, line in rows:
            yield start, start + length, entries.names[source], record, line
