"""The `manifest.json` of an exported folder."""

import hashlib
import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from llmexplorer.core.base.errors import ExplorerError, explained
from llmexplorer.core.base.work import Progress, Work
from llmexplorer.core.exports.meta import Meta, checked, sealed

NAME = "manifest.json"
PART_NAME = re.compile(r"(train|val)(_\d{6})?\.(pt|bin)")


@dataclass(frozen=True)
class Manifest:
    folder: Path
    meta: Meta
    files: list[dict[str, Any]]  # name, split, bytes, sha256

    def paths(self, split: str) -> list[Path]:
        return [self.folder / entry["name"] for entry in self.files if entry["split"] == split]


def encode(meta: Meta, files: list[dict[str, Any]]) -> bytes:
    meta = sealed(meta, checksum_of(files))
    return json.dumps({"made_by": "llmexplorer", "meta": meta, "files": files}, indent=1).encode()


def checksum_of(files: list[dict[str, Any]]) -> str:
    return hashlib.sha256("".join(entry["sha256"] for entry in files).encode()).hexdigest()


def is_export_folder(folder: Path) -> bool:
    """True also where the manifest is damaged further on."""
    try:
        with (folder / NAME).open("rb") as file:
            return bool(re.search(rb'"made_by":\s*"llmexplorer"', file.read(1 << 16)))
    except OSError:
        return False


def read(folder: Path) -> Manifest:
    path = folder / NAME
    if not path.exists():
        raise ExplorerError(f"{folder} is not an llmexplorer export: it has no {NAME}.")
    try:
        with explained("read", path):
            document = json.loads(path.read_bytes())
        meta, files = checked(document["meta"], path), document["files"]
        if not files or not all(
            PART_NAME.fullmatch(entry["name"]) and entry["split"] and entry["sha256"].isalnum()
            for entry in files
        ):
            raise ValueError
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise ExplorerError(f"{path} is damaged, or not llmexplorer's. Export anew.") from None
    return Manifest(folder, meta, files)


def hash_file(path: Path) -> Work[str]:
    digest = hashlib.sha256()
    with explained("read", path), path.open("rb") as file:
        size = path.stat().st_size
        while block := file.read(1 << 22):
            digest.update(block)
            yield Progress("Hashing", file.tell(), size)
    return digest.hexdigest()
