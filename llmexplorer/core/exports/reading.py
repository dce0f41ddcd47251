"""Read the rows of an export, from one file or from its shards."""

from bisect import bisect_right
from itertools import accumulate
from pathlib import Path

import numpy as np

from llmexplorer.core.base.arrays import Indices
from llmexplorer.core.base.errors import ExplorerError, SettingError
from llmexplorer.core.exports import manifest
from llmexplorer.core.exports.batches_format import StoredBatches
from llmexplorer.core.exports.layout import TRAIN, VALIDATION, validation_sibling
from llmexplorer.core.exports.meta import checked
from llmexplorer.core.exports.pt_file import read_pt
from llmexplorer.core.exports.rows import StoredRows
from llmexplorer.core.exports.settings import FLAT_FORMATS
from llmexplorer.core.exports.tokens_format import StoredTokens

_READERS: dict[str, type[StoredRows]] = {"batches": StoredBatches, "tokens": StoredTokens}


def read_file(path: Path, content: object = None) -> StoredRows:
    """`content` is the file's, if it has been loaded already."""
    content = read_pt(path) if content is None else content
    if not isinstance(content, dict):
        content = {}
    meta = checked(content.get("meta"), path)
    if meta["format"] not in _READERS:
        raise ExplorerError(f"{path} has the unknown format {meta['format']!r}.")
    for key in ("first_token", "token_count", "rows"):
        if not isinstance(meta.get(key), int):
            raise ExplorerError(f"{path} is damaged: its meta lacks {key!r}.")
    return _READERS[meta["format"]](path, content, meta)


def mixed_up(one: Path, other: Path) -> str:
    return (
        f"{one} and {other} come from different exports, as after an interrupted one. Export anew."
    )


class ExportedRows:
    """The training or the validation rows of an export, as if they were in one file."""

    def __init__(self, files: list[StoredRows]) -> None:
        self.files = files
        self.meta = files[0].meta
        self._ends = list(accumulate(map(len, files)))

    @classmethod
    def open(cls, path: Path, split: str = TRAIN) -> "ExportedRows":
        if split not in (TRAIN, VALIDATION):
            raise SettingError(f"split must be {TRAIN!r} or {VALIDATION!r}, not {split!r}.")
        if path.is_dir():
            listed = manifest.read(path)
            meta, paths = listed.meta, listed.paths(split)
            if meta["format"] in FLAT_FORMATS:
                raise ExplorerError(
                    f"{path} is a {meta['format']} export, which holds no batches. "
                    f"Pass open_corpus(path) to create_dataloader_v1."
                )
        else:
            first = read_file(path)
            if split in (TRAIN, first.meta.get("split")):
                return cls([first])
            meta, paths = first.meta, [validation_sibling(path)] * bool(first.meta["validation"])
        if not paths:
            raise ExplorerError(f"{path} has no validation side. Export with --validation.")
        files = list(map(read_file, paths))
        for file in files:
            if file.meta["export_id"] != meta["export_id"]:
                raise ExplorerError(mixed_up(path, file.path))
        return cls(files)

    def __len__(self) -> int:
        return self._ends[-1]

    def pairs(self, rows: Indices) -> tuple[Indices, Indices]:
        """The inputs and targets of these rows, as fresh int64 copies."""
        first = bisect_right(self._ends, rows.min())
        if rows.max() < self._ends[first]:
            return self.files[first].pairs(rows - (self._ends[first] - len(self.files[first])))
        inputs, targets = np.empty((2, len(rows), self.meta["max_length"]), np.int64)
        homes = np.searchsorted(self._ends, rows, "right")
        for home in np.unique(homes):
            inputs[homes == home], targets[homes == home] = self.pairs(rows[homes == home])
        return inputs, targets
