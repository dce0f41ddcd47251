"""Recognise files of token IDs, ours and others', before anything heavy is imported."""

import os
from collections.abc import Sequence
from pathlib import Path

from llmexplorer.core.base.errors import ExplorerError, explained
from llmexplorer.core.exports import manifest
from llmexplorer.core.exports.flat_formats import llmc_dtype
from llmexplorer.core.exports.layout import TRAIN, VALIDATION, validation_sibling
from llmexplorer.core.exports.pt_file import split_of

TENSOR_ENDINGS = (".pt", ".pth")


def token_paths(paths: Sequence[Path]) -> list[Path] | None:
    """What to read for these paths if they are token files, a sibling included; None for text."""
    if len(paths) == 1 and os.path.isdir(folder := paths[0]):
        if manifest.is_export_folder(folder):
            return [folder]
        with explained("read", folder):
            bins = sorted(path for path in folder.iterdir() if _is_bin(path) and path.is_file())
        is_prepared = folder / "train.bin" in bins or (bins and all(map(llmc_dtype, bins)))
        return bins if is_prepared else None
    kinds = {_is_token_file(path) for path in paths}
    if len(kinds) > 1 or (len(paths) > 1 and any(map(manifest.is_export_folder, paths))):
        raise ExplorerError(
            "Token files and exports cannot be opened together with text. Open one kind."
        )
    if kinds != {True}:
        return None
    sibling = validation_sibling(paths[0])
    is_pair = len(paths) == 1 and split_of(paths[0]) == TRAIN and split_of(sibling) == VALIDATION
    return [*paths, sibling] if is_pair else list(paths)


def _is_bin(path: Path) -> bool:
    return path.suffix.lower() == ".bin"


def _is_token_file(path: Path) -> bool:
    return os.path.isfile(path) and (_is_bin(path) or holds_tensors(path))


def holds_tensors(path: Path) -> bool:
    return path.suffix.lower() in TENSOR_ENDINGS or split_of(path) is not None


def names_its_tokenizer(path: Path) -> bool:
    beside_manifest = _is_bin(path) and manifest.is_export_folder(path.parent)
    return path.is_dir() or beside_manifest or split_of(path) is not None


def names_its_type(path: Path) -> bool:
    return names_its_tokenizer(path) or holds_tensors(path) or llmc_dtype(path) is not None
