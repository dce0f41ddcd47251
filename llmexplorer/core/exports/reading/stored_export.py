"""Open a stored export's rows, whichever format holds them."""

from pathlib import Path
from typing import Any

from llmexplorer.core.base.errors import ExplorerError, SettingError
from llmexplorer.core.exports.formats import format_of
from llmexplorer.core.exports.formats.rows.row_format import RowFormat
from llmexplorer.core.exports.formats.rows.stored_rows import StoredRows, StoredSide
from llmexplorer.core.exports.layout import manifest
from llmexplorer.core.exports.layout.file_names import TRAIN, VALIDATION, validation_sibling
from llmexplorer.core.exports.layout.meta import Meta, checked, has_validation, mixed_up
from llmexplorer.core.exports.layout.pt_file import read_pt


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
