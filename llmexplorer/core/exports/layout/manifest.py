"""The two sides of an export, the names of their files, and a folder's `manifest.json`."""

import hashlib
import json
from dataclasses import asdict, dataclass
from pathlib import Path

from llmexplorer.core.base.disk.export_marks import MANIFEST, NAME_IN_FOLDER
from llmexplorer.core.base.disk.files import open_regular
from llmexplorer.core.base.errors import ExplorerError, explained
from llmexplorer.core.base.work import Progress, Work
from llmexplorer.core.exports.layout.meta import Meta, checked, is_as_sealed, sealed

TRAIN, VALIDATION = "train", "validation"
_PREFIXES = {TRAIN: "train", VALIDATION: "val"}


@dataclass(frozen=True)
class ListedFile:
    name: str
    split: str
    bytes: int
    sha256: str


@dataclass(frozen=True)
class Manifest:
    path: Path
    meta: Meta
    files: list[ListedFile]
    origins: Meta  # each side's table of where its documents came from; older exports have none

    def paths(self, split: str | None = None) -> list[Path]:
        """Returns the files of one side, or of both, in order."""
        names = [entry.name for entry in self.files if split in (None, entry.split)]
        return [self.path.with_name(name) for name in names]

    def has(self, name: str) -> bool:
        return any(entry.name == name for entry in self.files)


def encode(meta: Meta, files: list[ListedFile], origins: Meta) -> bytes:
    meta, listed = sealed(meta, _checksum_of(files)), list(map(asdict, files))
    document = {"made_by": "llmexplorer", "meta": meta, "files": listed}
    return json.dumps(document | {"origins": sealed(origins, meta["checksum"])}, indent=1).encode()


def _checksum_of(files: list[ListedFile]) -> str:
    return hashlib.sha256("".join(entry.sha256 for entry in files).encode()).hexdigest()


def read(folder: Path) -> Manifest:
    """Returns the manifest only if it is as it was written, so every reader can trust it."""
    path = folder / MANIFEST
    if not path.exists():
        raise ExplorerError(f"{folder} is not an llmexplorer export: it has no {MANIFEST}.")
    try:
        with explained("read", path), open_regular(path) as file:
            document = json.load(file)
        meta = checked(document["meta"], path)
        files = [
            ListedFile(each["name"], each["split"], each["bytes"], each["sha256"])
            for each in document["files"]
        ]
        is_as_written = meta["checksum"] == _checksum_of(files) and _is_in_order(files)
        origins = document.get("origins", sealed({}, meta["checksum"]))
        has_its_origins = is_as_sealed(origins) and origins["checksum"] == meta["checksum"]
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise ExplorerError(f"{path} is damaged, or not llmexplorer's. Export anew.") from None
    if not is_as_sealed(meta):
        raise ExplorerError(f"{path}: its meta has changed since it was written. Export anew.")
    if not is_as_written:
        raise ExplorerError(f"{path}: its list of files has changed since it was written.")
    if not has_its_origins:
        raise ExplorerError(f"{path}: its origins have changed since it was written. Export anew.")
    sides = {split: origins[split] for split in (TRAIN, VALIDATION) if split in origins}
    return Manifest(path, meta, files, sides)


def _is_in_order(files: list[ListedFile]) -> bool:
    """Checks names and splits, which the checksum leaves out but which follow from the order."""
    expected: list[tuple[str, str]] = []
    for split in (TRAIN, VALIDATION):
        for position, entry in enumerate(each for each in files if each.split == split):
            parts = NAME_IN_FOLDER.fullmatch(entry.name)
            if parts is None:
                return False
            number = position if parts["number"] else None
            expected.append((name_in_folder(split, Path(entry.name).suffix, number), split))
    return bool(files) and expected == [(entry.name, entry.split) for entry in files]


def hash_file(path: Path) -> Work[str]:
    digest = hashlib.sha256()
    with explained("read", path), open_regular(path) as file:
        size = path.stat().st_size
        while block := file.read(1 << 22):
            digest.update(block)
            yield Progress("Hashing", file.tell(), size)
    return digest.hexdigest()


def validation_sibling(path: Path) -> Path:
    return path.with_name(f"{path.stem}.val{path.suffix}")


def name_in_folder(split: str, ending: str, number: int | None = None) -> str:
    """Returns a name such as "val.bin", or with a number, "train_000002.pt"."""
    return _PREFIXES[split] + ("" if number is None else f"_{number:06d}") + ending
