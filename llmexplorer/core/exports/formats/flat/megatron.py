"""`megatron`: for each side a bare `.bin`, and an `.idx` with one sequence for each document."""

import struct
from collections.abc import Generator, Iterator
from dataclasses import replace
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from llmexplorer.core.base.arrays import Ids, Indices, blocks
from llmexplorer.core.base.disk.files import open_regular
from llmexplorer.core.base.errors import ExplorerError, explained
from llmexplorer.core.base.problems import Kind, Problem
from llmexplorer.core.base.work import Work
from llmexplorer.core.cache.results import ResultCache
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.exports.formats.flat.bare_ids import (
    first_id_fault,
    read_blocks,
    stand_alone,
    starts_with,
)
from llmexplorer.core.exports.formats.flat.flat_format import FlatFormat, holding_out
from llmexplorer.core.exports.layout.format import Export, PlannedFile, TokenStream
from llmexplorer.core.exports.layout.manifest import TRAIN, Manifest, name_in_folder
from llmexplorer.core.plan.plan import Plan, planning
from llmexplorer.core.recipe.settings import Recipe
from llmexplorer.core.sampling.spec import SamplingSpec

_INDEX = ".idx"
_NARROW_ENTRIES = 65_500  # Megatron's own limit for uint16
LONGEST_SEQUENCE = 2**31 - 1
SIGNATURE = b"MMIDIDX\0\0"
_VERSION = 1
_HEADER = struct.Struct("<9sQBQQ")  # signature, version, type, sequences, documents + 1
_DTYPES = {1: "uint8", 2: "int8", 3: "int16", 4: "int32", 5: "int64", 8: "uint16"}
_CODES = {dtype: code for code, dtype in _DTYPES.items()}


def _dtype_for(vocab_size: int) -> str:
    return "uint16" if vocab_size < _NARROW_ENTRIES else "int32"


def _document_count(export: Export, tokens: range) -> int:
    first, stop = export.plan.stream.document_ends.searchsorted([tokens.start + 1, tokens.stop])
    return int(stop - first) + 1 if tokens else 0


class Megatron(FlatFormat):
    name = "megatron"
    indexes_documents = True
    summary = "a .bin and an .idx of documents, for Megatron"
    ending = ".bin"
    other_endings = (_INDEX,)
    trainer = "Megatron"

    def plan(self, corpus: Corpus, recipe: Recipe, spec: SamplingSpec) -> Work[Plan]:
        """Plans as the method `document` does, so each document has its own end-of-text and BOS."""
        from llmexplorer.core.recipe.following import follow  # it brings every step's code

        if spec.validation and recipe.split_by == "tokens" and not recipe.validation_from:
            spec = replace(spec, split_at_document=True)
        apart = replace(spec, method="document")
        outcome = yield from follow(ResultCache(corpus), recipe, apart, can_mask=False)
        return (yield from planning(corpus, spec, outcome))

    def dtype(self, corpus: Corpus) -> str:
        return _dtype_for(corpus.tokenizer.n_vocab)

    def files_of(self, split: str, tokens: range, export: Export) -> list[PlannedFile]:
        size = len(tokens) * np.dtype(self.dtype(export.corpus)).itemsize
        count = _document_count(export, tokens)
        return [
            PlannedFile(name_in_folder(split, self.ending), split, tokens, size),
            PlannedFile(name_in_folder(split, _INDEX), split, tokens, index_size(count, count)),
        ]

    def trainer_problems(self, export: Export) -> list[Problem]:
        """Megatron takes any vocabulary, shuffles documents, and can hold some out by itself."""
        plan, problems = export.plan, []
        everything = range(len(plan.stream))
        if not plan.validation and _document_count(export, everything) == 1:
            message = (
                "Megatron holds out whole documents and there is only one, so it has nothing to "
                "validate on."
            )
            problems.append(Problem(Kind.NO_VALIDATION, message, holding_out(export.corpus)))
        for side in plan.sides:
            if side.token_count > LONGEST_SEQUENCE:
                edges = plan.stream.document_edges(side.positions)
                if (longest := int(np.diff(edges).max())) > LONGEST_SEQUENCE:
                    message = (
                        f"A document has {longest:,} tokens, and Megatron's index allows "
                        f"{LONGEST_SEQUENCE:,}. Divide it, or use another format."
                    )
                    problems.append(Problem(Kind.BAD_INPUT, message, blocks_export=True))
        return problems

    def write(
        self, export: Export, file: IO[bytes], planned: PlannedFile
    ) -> Generator[int, None, None]:
        if planned.name.endswith(_INDEX):
            edges = export.plan.stream.document_edges(planned.span) - planned.span.start
            for data in encode_index(edges, self.dtype(export.corpus)):
                yield file.write(data)
        else:
            yield from super().write(export, file, planned)

    def first_fault(self, path: Path, listed: Manifest) -> Work[str | None]:
        """Holds each file to the manifest, so that neither is blamed for the other's damage."""
        vocab_size = listed.meta["vocab_size"]
        dtype = _dtype_for(vocab_size)
        split = next(entry.split for entry in listed.files if entry.name == path.name)
        count = listed.meta["splits"][split]["token_count"]
        if path.suffix == _INDEX:
            index = read_index(path)
            if (index.token_count, index.dtype) == (count, dtype):
                return None
            return (
                f"{path} lists {index.token_count:,} tokens of {index.dtype}, but {count:,} of "
                f"{dtype} were written."
            )
        _require_size(path, count, dtype)
        return (yield from first_id_fault(path, read_blocks(path, dtype), vocab_size))

    def loading_code(self, export: Export, files: list[Path]) -> str:
        lines = ["from megatron.core.datasets.indexed_dataset import IndexedDataset", ""]
        for split in export.sides:
            name = "documents" if split == TRAIN else "validation_documents"
            prefix = export.settings.out.absolute() / name_in_folder(split, "")
            lines.append(f"{name} = IndexedDataset({str(prefix)!r})")
        return "\n".join([*lines, "print(len(documents), documents[0])\n"])

    def claims(self, path: Path) -> bool:
        return path.suffix.lower() == self.ending and bool(self.companions(path))

    def companions(self, path: Path) -> list[Path]:
        index = path.with_suffix(_INDEX.upper() if path.suffix.isupper() else _INDEX)
        return [index] if index.is_file() else []

    def described_by(self, path: Path) -> Path | None:
        if path.suffix.lower() != _INDEX:
            return None
        tokens = path.with_suffix(self.ending.upper() if path.suffix.isupper() else self.ending)
        return tokens if tokens.is_file() or starts_with(path, SIGNATURE) else None

    def is_prepared_folder(self, token_files: list[Path]) -> bool:
        has_index = any(map(self.claims, token_files))
        if not (has_index and stand_alone(token_files, (_INDEX,))):
            return False
        for path in token_files:
            self._index_of(path)  # without one, its type would be a guess
        return True

    def _index_of(self, path: Path) -> Path:
        for index in self.companions(path):
            return index
        raise ExplorerError(f"{path.with_suffix(_INDEX)}, the index of {path.name}, is missing.")

    def read_file(self, path: Path, dtype: str | None) -> TokenStream:
        index = read_index(self._index_of(path))
        _require_size(path, index.token_count, index.dtype)
        blocks = read_blocks(path, index.dtype)
        return TokenStream(path, blocks, index.token_count, index.document_ends)


def _require_size(path: Path, token_count: int, dtype: str) -> None:
    size, expected = path.stat().st_size, token_count * np.dtype(dtype).itemsize
    if size != expected:
        raise ExplorerError(
            f"{path} is cut off, or does not belong to its index: it has {size:,} bytes, and "
            f"{token_count:,} tokens of {dtype} take {expected:,}."
        )


MEGATRON = Megatron()


class Index(NamedTuple):
    """What an `.idx` says about its `.bin`."""

    dtype: str
    token_count: int
    document_ends: Indices


def index_size(sequences: int, documents: int) -> int:
    return _HEADER.size + (4 + 8) * sequences + 8 * (documents + 1)


def encode_index(edges: Indices, dtype: str) -> Iterator[bytes]:
    """Yields an index with one sequence for each document. `edges` starts at 0."""
    count = len(edges) - 1
    yield _HEADER.pack(SIGNATURE, _VERSION, _CODES[dtype], count, count + 1)
    for block in blocks(range(count)):
        yield np.diff(edges[block.start : block.stop + 1]).astype("<i4").tobytes()
    for block in blocks(range(count)):
        yield (edges[block.start : block.stop] * np.dtype(dtype).itemsize).astype("<i8").tobytes()
    for block in blocks(range(count + 1)):
        yield np.arange(block.start, block.stop, dtype="<i8").tobytes()


def read_index(path: Path) -> Index:
    """Returns the index only if its three tables agree with each other."""
    with explained("read", path), open_regular(path) as file:
        dtype, sequences, documents = _checked_header(path, file.read(_HEADER.size))
        lengths = np.frombuffer(file.read(4 * sequences), "<i4")
        edges = _edges(path, lengths, np.frombuffer(file.read(8 * sequences), "<i8"), dtype)
        firsts = np.frombuffer(file.read(8 * (documents + 1)), "<i8")
    if firsts[0] != 0 or firsts[-1] != sequences:
        raise ExplorerError(
            f"{path} is damaged: its documents cover the sequences {firsts[0]:,} to "
            f"{firsts[-1]:,}, not 0 to {sequences:,}."
        )
    if len(backward := np.flatnonzero(firsts[1:] < firsts[:-1])):
        raise ExplorerError(f"{path} is damaged: document {backward[0]:,} ends before it starts.")
    return Index(dtype, int(edges[-1]), edges[firsts[1:]])


def _checked_header(path: Path, header: bytes) -> tuple[str, int, int]:
    if not SIGNATURE.startswith(header[: len(SIGNATURE)]):
        raise ExplorerError(
            f"{path} is damaged, or no Megatron index: it does not start with MMIDIDX. Without "
            f"it, the .bin beside it is read as bare IDs."
        )
    if len(header) < _HEADER.size:
        raise ExplorerError(f"{path} is cut off: it has no whole Megatron header.")
    _, version, code, sequences, edge_count = _HEADER.unpack(header)
    if version != _VERSION:
        raise ExplorerError(f"{path} has Megatron version {version}, which is unknown here.")
    if code not in _DTYPES:
        raise ExplorerError(f"{path} names the type {code}, which is none of Megatron's integers.")
    size, expected = path.stat().st_size, index_size(sequences, edge_count - 1)
    if size != expected or not edge_count:
        raise ExplorerError(
            f"{path} is damaged or cut off: it has {size:,} bytes, and its header calls for "
            f"{expected:,}."
        )
    return _DTYPES[code], sequences, edge_count - 1


def _edges(path: Path, lengths: Ids, starts: Indices, dtype: str) -> Indices:
    """Returns the token at which each sequence starts, and last their total."""
    if len(negative := np.flatnonzero(lengths < 0)):
        raise ExplorerError(f"{path} is damaged: sequence {negative[0]:,} has a negative length.")
    edges = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, dtype=np.int64, out=edges[1:])
    width = np.dtype(dtype).itemsize
    if len(misplaced := np.flatnonzero(starts != edges[:-1] * width)):
        at = misplaced[0]
        raise ExplorerError(
            f"{path} is damaged: sequence {at:,} starts at byte {starts[at]:,}, but those before "
            f"it end at {edges[at] * width:,}."
        )
    return edges
