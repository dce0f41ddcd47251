"""Check an export: its shapes, IDs, shift and hashes, and that its files belong together."""

import hashlib
import os
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from llmexplorer.core.base.arrays import Ids, blocks
from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.work import Progress, Work
from llmexplorer.core.exports import manifest
from llmexplorer.core.exports.batches_format import StoredBatches
from llmexplorer.core.exports.flat_formats import FlatFile, llmc_dtype
from llmexplorer.core.exports.layout import TRAIN, VALIDATION, validation_sibling
from llmexplorer.core.exports.meta import is_as_sealed
from llmexplorer.core.exports.pt_file import split_of
from llmexplorer.core.exports.reading import mixed_up, read_file
from llmexplorer.core.exports.rows import StoredRows


def verify(path: Path) -> Work[list[str]]:
    """The first fault of each file; none if all is well."""
    try:
        if path.is_dir():
            return (yield from verify_folder(manifest.read(path)))
        if path.suffix.lower() == ".bin" and manifest.is_export_folder(path.parent):
            return (yield from verify_folder(manifest.read(path.parent), only=path.name))
        if path.suffix.lower() == ".bin" and not split_of(path):
            if llmc_dtype(path):
                FlatFile.open(path, "uint16")
            return [f"{path} has no {manifest.NAME} beside it, so there is no hash to check it by."]
        return (yield from _verify_pair(read_file(path)))
    except ExplorerError as error:
        return [str(error)]


def _verify_pair(file: StoredRows) -> Work[list[str]]:
    problems = yield from faults_in(file)
    path, meta = Path(os.path.realpath(file.path)), file.meta
    if meta.get("is_shard"):
        return problems
    if meta.get("split") == VALIDATION:
        training = path.with_name(path.stem.removesuffix(".val") + path.suffix)
        if (
            split_of(training) == TRAIN
            and read_file(training).meta["export_id"] != meta["export_id"]
        ):
            problems.append(mixed_up(training, path))
        return problems
    sibling = validation_sibling(path)
    if meta["validation"] and not sibling.exists():
        problems.append(f"{sibling}, the validation side of {path}, is missing.")
    elif meta["validation"] or split_of(sibling) == VALIDATION:
        try:
            other = read_file(sibling)
        except ExplorerError as error:
            return [*problems, str(error)]
        if other.meta["export_id"] != meta["export_id"]:
            problems.append(mixed_up(path, sibling))
        problems += yield from faults_in(other)
    return problems


def verify_folder(listed: manifest.Manifest, only: str | None = None) -> Work[list[str]]:
    problems, path = [], listed.folder / manifest.NAME
    if not is_as_sealed(listed.meta):
        problems.append(f"{path}: its meta has changed since it was written.")
    for entry in listed.files:
        try:
            if only in (None, entry["name"]):
                problems += yield from _faults_in_part(
                    listed, listed.folder / entry["name"], entry["sha256"]
                )
        except ExplorerError as error:
            problems.append(str(error))
    if not problems and listed.meta["checksum"] != manifest.checksum_of(listed.files):
        problems.append(f"{path}: its list of files does not match its checksum.")
    present = [only] if only else filter(manifest.PART_NAME.fullmatch, os.listdir(listed.folder))
    unlisted = sorted(set(present).difference(entry["name"] for entry in listed.files))
    return problems + [mixed_up(path, listed.folder / name) for name in unlisted[:1]]


def _faults_in_part(listed: manifest.Manifest, path: Path, sha256: str) -> Work[list[str]]:
    if not path.exists():
        return [f"{path} is missing."]
    if path.suffix == ".pt":
        file = read_file(path)
        if file.meta["export_id"] != listed.meta["export_id"]:
            return [mixed_up(listed.folder / manifest.NAME, path)]
        faults = yield from faults_in(file)
    else:
        stream = FlatFile.open(path, "uint16").blocks()
        faults = yield from _id_faults(path, stream, listed.meta["vocab_size"])
    if not faults and (yield from manifest.hash_file(path)) != sha256:
        return [f"{path} does not match its hash: it is damaged, or of another export."]
    return faults


def faults_in(file: StoredRows) -> Work[list[str]]:
    """A fault that can be pointed at comes before the checksum, which cannot say where."""
    path, meta = file.path, file.meta
    if len(file) != meta["rows"]:
        return [
            f"{path} has the wrong shape: {len(file):,} rows, where {meta['rows']:,} were written."
        ]
    if isinstance(file, StoredBatches):
        faults = yield from _row_faults(file)
    else:
        faults = yield from _id_faults(path, _flat_blocks(file.arrays[0]), meta["vocab_size"])
    if faults:
        return faults
    digest, done, total = hashlib.sha256(), 0, sum(array.size for array in file.arrays)
    for block in (block for array in file.arrays for block in _flat_blocks(array)):
        digest.update(block.data)
        yield Progress("Checking the checksum", done := done + len(block), total)
    if digest.hexdigest() != meta.get("checksum"):
        return [
            f"{path}: its data does not match its checksum, so it has changed since it was written."
        ]
    return [] if is_as_sealed(meta) else [f"{path}: its meta has changed since it was written."]


def _flat_blocks(array: Ids) -> Iterable[Ids]:
    width = array[0].size if len(array) else 1
    return (
        np.ascontiguousarray(array[span.start : span.stop]).reshape(-1)
        for span in blocks(range(len(array)), width)
    )


def _row_faults(file: StoredBatches) -> Work[list[str]]:
    vocab_size = file.meta["vocab_size"]
    for span in blocks(range(len(file)), file.max_length):
        inputs, targets = file.inputs[span.start : span.stop], file.targets[span.start : span.stop]
        for name, ids in [("inputs", inputs), ("targets", targets)]:
            if ids.min() < 0 or ids.max() >= vocab_size:
                row, column = np.argwhere((ids < 0) | (ids >= vocab_size))[0]
                where = f"{name} row {span[row]}, column {column}"
                return [_out_of_range(file.path, where, ids[row, column], vocab_size)]
        if not np.array_equal(inputs[:, 1:], targets[:, :-1]):
            row, column = np.argwhere(inputs[:, 1:] != targets[:, :-1])[0]
            return [
                f"{file.path}: in row {span[row]}, the target is not the input shifted by one: "
                f"column {column} has {targets[row, column]}, not {inputs[row, column + 1]}."
            ]
        yield Progress("Checking the rows", span.stop, len(file))
    return []


def _id_faults(path: Path, stream: Iterable[Ids], vocab_size: int) -> Work[list[str]]:
    done = 0
    for block in stream:
        if (at := first_outside(block, vocab_size)) is not None:
            return [_out_of_range(path, f"token {done + at}", block[at], vocab_size)]
        done += len(block)
        yield Progress("Checking the IDs")
    return []


def first_outside(ids: Ids, vocab_size: int) -> int | None:
    if not len(ids) or 0 <= int(ids.min()) <= int(ids.max()) < vocab_size:
        return None
    return int(np.argmax((ids < 0) | (ids >= vocab_size)))


def _out_of_range(path: Path, where: str, token_id: object, vocab_size: int) -> str:
    return f"{path}: {where} has the ID {token_id}, out of the range 0 to {vocab_size - 1}."
