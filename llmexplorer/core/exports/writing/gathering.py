"""Fill a `RecordStore`: from the sources, from the shards of an export, or from stored fields."""

import pickle
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import compress
from pathlib import Path
from secrets import token_hex
from typing import Any

import numpy as np

from llmexplorer.core.base.arrays import pieces_of
from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.work import Progress, Work, finish
from llmexplorer.core.building.parts import Part, parts_of
from llmexplorer.core.cache.spreading import spread
from llmexplorer.core.cluster.tasks import Tasks
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.exports.formats import format_of
from llmexplorer.core.exports.formats.documents.document_format import (
    TEXT,
    DocumentFormat,
    stored_names,
)
from llmexplorer.core.exports.layout import manifest
from llmexplorer.core.exports.layout.manifest import TRAIN, VALIDATION
from llmexplorer.core.exports.layout.record_store import PLACE, RecordStore, Shape
from llmexplorer.core.exports.writing.rereading import Reread, Rereader
from llmexplorer.core.sources.finding.listing import is_unchanged

_STAGE = "Reading the records"
_MOST_TASKS = 64  # a shuffled block opens the file of each
_TEXTS_AT_ONCE = 1 << 14
_ENTRY = np.dtype([("number", "<i8"), ("start", "<i8"), ("size", "<i8")])
_Reader = Callable[[], Iterator[Reread]]


@dataclass
class _Spill:
    """What one task set aside."""

    path: Path
    names: set[str] = field(default_factory=set)  # of the files that it read as records
    shape: Shape = field(default_factory=Shape)

    @property
    def entries(self) -> Path:
        return self.path.with_suffix(".entries")


def gather(corpus: Corpus, folder: Path) -> Work[RecordStore]:
    """Sets aside the record of each text in `folder`. A source that has changed is an error."""
    if corpus.listing is None or corpus.is_from_token_files:
        return RecordStore()
    is_export = corpus.facts.made_with is not None
    names = _names_with_records(corpus)
    readers = _shard_readers(corpus) if is_export else _source_readers(corpus, names)
    if not readers and not corpus.facts.field_names:
        return RecordStore()
    each = -(-len(readers) // _MOST_TASKS) or 1
    groups = [readers[at : at + each] for at in range(0, len(readers), each)]
    tasks = Tasks(_STAGE, _set_aside, (folder,), groups, [folder])
    spills = yield from spread(corpus.cluster, tasks)
    reread = set().union(*(spill.names for spill in spills))
    spans = [span for span, name in names.items() if name in reread]
    starts = None if is_export else np.array([start for start, _ in spans], np.int64)
    places, others = folder / "places", folder / "fields.records"
    shape = yield from _write_places(corpus, starts, spills, places, others)
    whole = Shape()
    for part in [*(spill.shape for spill in spills), shape]:
        whole.merge(part)
    return RecordStore([*(spill.path for spill in spills), others], places, whole)


def _changed(name: str) -> ExplorerError:
    return ExplorerError(
        f"{name} has changed since it was opened, and this export reads its records again. "
        f"Open it again."
    )


def _names_with_records(corpus: Corpus) -> dict[tuple[int, int], str]:
    """Returns the names of the files that gave records, by where each stands in `tables.names`."""
    texts, spans = corpus.tables.texts, set()
    for block in pieces_of(range(len(texts)), 1 << 20):
        some = texts[block.start : block.stop]
        some = some[some["record"] > 0]
        firsts = np.flatnonzero(np.diff(some["name_start"], prepend=-1))
        spans.update(some[firsts][["name_start", "name_end"]].tolist())
    return {span: corpus.tables.names[slice(*span)].tobytes().decode() for span in spans}


def _source_readers(corpus: Corpus, spans: Mapping[Any, str]) -> list[_Reader]:
    names, listing = sorted(set(spans.values())), corpus.listing
    if not (names and listing):
        return []

    def names_in(file_name: str) -> list[str]:
        """Returns those of the file itself, and of what is packed in it."""
        own = names[bisect_left(names, file_name) : bisect_left(names, f"{file_name}0")]
        return [name for name in own if f"{name}/".startswith(f"{file_name}/")]

    hashes_by_name: dict[str, set[str]] = {}
    for source in corpus.facts.sources:
        hashes_by_name.setdefault(source["name"], set()).add(source["sha256"])
    unread = {name for name in hashes_by_name if names_in(name)}
    readers: list[_Reader] = []
    # Without files, the listing came from another process.
    for part in parts_of(listing if listing.files else listing.again()):
        for file in part.files:
            if file.name in hashes_by_name and (inside := set(names_in(file.name))):
                alone, chat = replace(part, files=(file,)), corpus.tokenizer.chat_settings
                readers.append(partial(_of_source, alone, chat, inside, hashes_by_name[file.name]))
                unread.discard(file.name)
    if unread:
        raise _changed(min(unread))
    return readers


def _of_source(
    part: Part, chat: Mapping[str, str] | None, names: set[str], hashes: set[str]
) -> Iterator[Any]:
    (file,), reader = part.files, Rereader(part, chat, names)
    try:
        yield from reader.texts()
    except ExplorerError:
        if is_unchanged(file):
            raise
        raise _changed(file.name) from None
    if not reader.sources or reader.sources[0]["sha256"] not in hashes:
        raise _changed(file.name)


def _shard_readers(corpus: Corpus) -> list[_Reader]:
    assert corpus.listing
    listed = manifest.read(corpus.listing.paths[0])
    hashes = {each["name"]: each["sha256"] for each in corpus.facts.sources}
    if hashes != {entry.name: entry.sha256 for entry in listed.files}:
        raise _changed(corpus.name)
    paths = [*listed.paths(TRAIN), *listed.paths(VALIDATION)]
    meta = {key: value for key, value in listed.meta.items() if key != "splits"}
    return [partial(_of_shard, path, meta, hashes[path.name]) for path in paths]


def _of_shard(path: Path, meta: dict[str, Any], sha256: str) -> Iterator[Reread]:
    chosen = format_of(meta, path)
    assert isinstance(chosen, DocumentFormat)
    if finish(manifest.hash_file(path)) != sha256:
        raise _changed(path.name)
    for records, kinds in chosen.read_whole(path, meta):
        records = list(compress(records, [record.pop(TEXT) for record in records]))
        yield Reread(path.name, [0] * len(records), records, kinds=kinds)


def _set_aside(folder: Path, readers: Sequence[_Reader]) -> Work[_Spill]:
    """Each try has files of its own, since a worker that seems lost may still be writing."""
    spill = _Spill(folder / f"{token_hex(8)}.records")
    with spill.path.open("wb") as file, spill.entries.open("wb") as entries:
        for reader in readers:
            for some in reader():
                spill.names.add(some.name)
                rows = _dump(some, file, spill.shape)
                entries.write(rows.data)
                yield Progress(_STAGE)
    return spill


def _dump(some: Reread, file: Any, shape: Shape) -> Any:
    """Writes the records and notes their shape. Returns an entry for each."""
    own = Shape()
    own.add(some.records)
    for key, column in own.keys.items():
        column.origins.add(some.kinds.get(key, some.syntax))
    shape.merge(own)
    pickles = [pickle.dumps(record) if record else b"" for record in some.records]
    rows = np.zeros(len(pickles), _ENTRY)
    rows["number"], rows["size"] = some.numbers, list(map(len, pickles))
    rows["start"] = file.tell() + np.cumsum(rows["size"]) - rows["size"]
    file.writelines(pickles)
    return rows


def _entries_of(spills: Iterable[_Spill]) -> Iterator[tuple[int, Any]]:
    for number, spill in enumerate(spills):
        with spill.entries.open("rb") as file:
            while data := file.read(_TEXTS_AT_ONCE * _ENTRY.itemsize):
                yield number, np.frombuffer(data, _ENTRY)


def _write_places(
    corpus: Corpus,
    name_starts: Any,
    spills: Sequence[_Spill],
    path: Path,
    others_path: Path,
) -> Work[Shape]:
    """Pairs the texts with what was read again. Other texts, such as pages, have their fields.

    `name_starts` are those of the files that were read again, or None for every text.
    """
    texts, shape, entries = corpus.tables.texts, Shape(), _entries_of(spills)
    ahead, files = np.empty(0, _ENTRY), np.empty(0, np.int32)
    with path.open("wb") as file, others_path.open("wb") as others:
        for block in pieces_of(range(len(texts)), _TEXTS_AT_ONCE):
            some, places = texts[block.start : block.stop], np.zeros(len(block), PLACE)
            is_reread = np.ones(len(block), bool)
            if name_starts is not None:
                is_reread = (some["record"] > 0) & np.isin(some["name_start"], name_starts)
            count = int(is_reread.sum())
            while len(ahead) < count and (more := next(entries, None)):
                ahead, files = np.append(ahead, more[1]), np.append(files, [more[0]] * len(more[1]))
            own, ahead = ahead[:count], ahead[count:]
            if len(own) < count or (
                name_starts is not None and (own["number"] != some["record"][is_reread]).any()
            ):
                raise _changed(corpus.name)
            places["file"][is_reread], files = files[:count], files[count:]
            places["start"][is_reread], places["size"][is_reread] = own["start"], own["size"]
            if corpus.facts.field_names and count < len(block):
                indices = block.start + np.flatnonzero(~is_reread)
                own = _dump(_stored_fields(corpus, indices), others, shape)
                places["file"][~is_reread] = len(spills)
                places["start"][~is_reread], places["size"][~is_reread] = own["start"], own["size"]
            file.write(places.data)
            yield Progress(_STAGE, block.stop, len(texts))
    if len(ahead) or next(entries, None):
        raise _changed(corpus.name)
    return shape


def _stored_fields(corpus: Corpus, indices: Any) -> Reread:
    names = stored_names(corpus)
    columns = [corpus.stored_field(name).values(indices) for name in names]
    records = [
        {key: value for key, value in zip(names.values(), row, strict=True) if value is not None}
        for row in zip(*columns, strict=True)
    ]
    return Reread("", [0] * len(records), records)
