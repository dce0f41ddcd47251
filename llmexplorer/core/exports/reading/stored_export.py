"""Open a stored export's rows, and verify it: each file's format and hash, and that they belong."""

import os
from pathlib import Path
from typing import Any

from llmexplorer.core.base.disk.export_marks import MANIFEST, is_export_folder, split_of
from llmexplorer.core.base.errors import ExplorerError, SettingError
from llmexplorer.core.base.work import Work
from llmexplorer.core.exports.formats import format_of, is_named_as_ours, reader_of, token_file_of
from llmexplorer.core.exports.formats.rows.row_format import RowFormat
from llmexplorer.core.exports.formats.rows.stored_rows import StoredRows, StoredSide
from llmexplorer.core.exports.layout import manifest
from llmexplorer.core.exports.layout.manifest import TRAIN, VALIDATION, validation_sibling
from llmexplorer.core.exports.layout.meta import Meta, checked, has_validation, mixed_up
from llmexplorer.core.exports.layout.pt_file import is_pt_file, read_pt


def read_rows_file(path: Path) -> StoredRows:
    content: Any = read_pt(path)
    meta = checked(content.get("meta") if isinstance(content, dict) else None, path)
    return _row_format(meta, path).stored(path, content, meta)


def open_side(path: Path, split: str = TRAIN) -> StoredSide:
    if split not in (TRAIN, VALIDATION):
        raise SettingError(f"split must be {TRAIN!r} or {VALIDATION!r}, not {split!r}.")
    if path.is_dir():
        listed = manifest.read(path)
        row_format = _row_format(listed.meta, path)
        if not listed.paths(split):
            raise _no_validation(path)
        return row_format.read_side(listed, split)
    file = read_rows_file(path)
    if split in (TRAIN, file.meta.get("split")):
        return StoredSide([file])
    if not has_validation(file.meta):
        raise _no_validation(path)
    sibling = read_rows_file(validation_sibling(path))
    if sibling.meta["export_id"] != file.meta["export_id"]:
        raise ExplorerError(mixed_up(path, sibling.path))
    return StoredSide([sibling])


def _row_format(meta: Meta, path: Path) -> RowFormat:
    found = format_of(meta, path)
    if not isinstance(found, RowFormat):
        raise ExplorerError(
            f"{path} is a {found.name} export, which holds no batches. "
            f"Pass open_corpus(path) to create_dataloader_v1."
        )
    return found


def _no_validation(path: Path) -> ExplorerError:
    return ExplorerError(f"{path} has no validation side. Export with a share held out.")


def verify(path: Path) -> Work[list[str]]:
    """Returns the first fault of each file; none if all is well."""
    try:
        if path.is_dir():
            return (yield from verify_folder(manifest.read(path)))
        if is_named_as_ours(path.name) and not is_pt_file(path) and is_export_folder(path.parent):
            return (yield from verify_folder(manifest.read(path.parent), only=path.name))
        path = token_file_of(path)
        reader = reader_of(path)
        if reader is None or is_pt_file(path):
            return (yield from _verify_pair(read_rows_file(path)))
        if is_export_folder(path.parent):
            return (yield from verify_folder(manifest.read(path.parent), only=path.name))
        if reader.names_its_type(path):
            reader.read_file(path, None)  # checks its header
        return [f"{path} has no {MANIFEST} beside it, so there is no hash to check it by."]
    except ExplorerError as error:
        return [error.problem.message]


def _verify_pair(file: StoredRows) -> Work[list[str]]:
    faults = [(yield from file.first_fault())]
    path, meta = Path(os.path.realpath(file.path)), file.meta
    if meta.get("split") == VALIDATION and not meta.get("is_shard"):
        training = path.with_name(path.stem.removesuffix(".val") + path.suffix)
        if split_of(training) == TRAIN:
            faults.append(_mix_up(read_rows_file(training), file))
    elif not meta.get("is_shard"):
        faults += yield from _faults_of_sibling(file, validation_sibling(path))
    return [fault for fault in faults if fault]


def _faults_of_sibling(training: StoredRows, path: Path) -> Work[list[str | None]]:
    if not has_validation(training.meta) and split_of(path) != VALIDATION:
        return []
    if not path.exists():
        return [f"{path}, the validation side of {training.path}, is missing."]
    try:
        sibling = read_rows_file(path)
    except ExplorerError as error:
        return [error.problem.message]
    return [_mix_up(training, sibling), (yield from sibling.first_fault())]


def _mix_up(one: StoredRows, other: StoredRows) -> str | None:
    are_one_export = one.meta["export_id"] == other.meta["export_id"]
    return None if are_one_export else mixed_up(one.path, other.path)


def verify_folder(listed: manifest.Manifest, only: str | None = None) -> Work[list[str]]:
    faults = []
    for entry in listed.files:
        if only in (None, entry.name):
            try:
                faults.append((yield from _first_fault(listed, entry)))
            except ExplorerError as error:
                faults.append(error.problem.message)
    present = [only] if only else filter(is_named_as_ours, os.listdir(listed.path.parent))
    unlisted = set(present).difference(entry.name for entry in listed.files)
    if unlisted:
        faults.append(mixed_up(listed.path, listed.path.with_name(min(unlisted))))
    return [fault for fault in faults if fault]


def _first_fault(listed: manifest.Manifest, entry: manifest.ListedFile) -> Work[str | None]:
    path = listed.path.with_name(entry.name)
    if not path.exists():
        return f"{path} is missing."
    if fault := (yield from format_of(listed.meta, listed.path).first_fault(path, listed)):
        return fault
    if (yield from manifest.hash_file(path)) != entry.sha256:
        return f"{path} does not match its hash: it is damaged, or of another export."
    if path.stat().st_size != entry.bytes:
        return f"{listed.path}: the size of {entry.name} has changed in it since it was written."
    return None
