"""Write an export's files into a transaction: one after another here, or each on a worker."""

import os
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path

from llmexplorer.core.base.disk.files import replacing
from llmexplorer.core.base.disk.safe_writing import Transaction
from llmexplorer.core.base.errors import explained
from llmexplorer.core.base.work import Progress, Work, relabel
from llmexplorer.core.cache.spreading import spread
from llmexplorer.core.cluster.fitness import require_visible
from llmexplorer.core.cluster.tasks import Tasks
from llmexplorer.core.exports.layout import manifest
from llmexplorer.core.exports.layout.format import Export, PlannedFile, SideWriter

Writers = Mapping[str, SideWriter]  # by split
_STAGE = "Writing"


def stage_files(
    export: Export, writers: Writers, files: list[PlannedFile], transaction: Transaction
) -> Work[list[manifest.ListedFile]]:
    """Returns the manifest's entries, where the export is a folder."""
    is_folder = export.settings.is_folder
    if export.corpus.cluster is None:
        return (yield from _stage_here(writers, files, transaction, is_folder))
    folder = transaction.expect([file.name for file in files])
    shared = writers, transaction.scratch, folder, is_folder
    tasks = Tasks(_STAGE, _stage_on_worker, shared, files, [folder])
    with explained("write", export.settings.out):
        entries = yield from spread(export.corpus.cluster, tasks)
    return [entry for entry in entries if entry]


def _stage_here(
    writers: Writers, files: list[PlannedFile], transaction: Transaction, is_folder: bool
) -> Work[list[manifest.ListedFile]]:
    done, total = 0, sum(file.size for file in files)
    entries = []
    for planned in files:
        write = writers[planned.split].write
        with transaction.create(planned.name) as file, closing(write(file, planned)) as steps:
            for written in steps:
                done += written
                transaction.flush_behind(file)
                yield Progress(_STAGE, done, total)
        if is_folder:
            so_far = Progress(_STAGE, done, total)
            entries.append((yield from _entry(planned, transaction.staged(planned.name), so_far)))
    return entries


def _stage_on_worker(
    writers: Writers, scratch: Path, folder: Path, is_folder: bool, planned: PlannedFile
) -> Work[manifest.ListedFile | None]:
    """Each try has a draft of its own, since a worker that seems lost may still be writing."""
    require_visible([folder])
    write = writers[planned.split].write
    with replacing(folder / planned.name, drafts=scratch) as draft:
        with draft.open("wb") as file, closing(write(file, planned)) as steps:
            for _ in steps:
                yield Progress(_STAGE)
            file.flush()
            os.fsync(file.fileno())
        return (yield from _entry(planned, draft, Progress(_STAGE))) if is_folder else None


def _entry(planned: PlannedFile, staged: Path, so_far: Progress) -> Work[manifest.ListedFile]:
    sha256 = yield from relabel(manifest.hash_file(staged), lambda _: so_far)
    return manifest.ListedFile(planned.name, planned.split, staged.stat().st_size, sha256)
