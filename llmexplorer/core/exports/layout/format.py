"""What a format is asked: its files, how to write and read them, its checks, and loading code."""

import re
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import IO

import numpy as np

from llmexplorer.core.base.arrays import Ids, Indices, blocks
from llmexplorer.core.base.errors import SettingError
from llmexplorer.core.base.parallel.side_by_side import one_ahead
from llmexplorer.core.base.problems import Problem
from llmexplorer.core.base.work import Progress, Work
from llmexplorer.core.cache.spreading import spread
from llmexplorer.core.cluster.tasks import Tasks, ranges_for
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.exports.layout.boundaries import edges_in_stream
from llmexplorer.core.exports.layout.manifest import TRAIN, VALIDATION, Manifest
from llmexplorer.core.exports.layout.meta import Meta
from llmexplorer.core.exports.layout.record_store import RecordStore
from llmexplorer.core.plan.plan import Plan, plan_with
from llmexplorer.core.plan.rows import corpus_edges_in_loss, has_masks
from llmexplorer.core.recipe.settings import Recipe
from llmexplorer.core.sampling.batches import fill_rows
from llmexplorer.core.sampling.spec import SamplingSpec
from llmexplorer.core.sampling.streams.runs import counting
from llmexplorer.core.sampling.streams.stream import Stream
from llmexplorer.core.sampling.windows import Spans, Windows

TOKENS_PER_LOOKUP = 12_000  # about as many are copied in the time that finding one row takes
_GATHERING = "Gathering the documents"


@dataclass(frozen=True, eq=False)
class StreamTokens:
    stream: Stream
    laid_out: Ids | None = None  # a copy of the stream in one piece

    @property
    def _flat(self) -> Ids | None:
        return self.stream.corpus_tokens if self.stream.is_whole else self.laid_out

    def read(self, positions: range) -> Ids:
        if self._flat is None:
            return self.stream.read(positions)
        return self._flat[positions.start : positions.stop]

    def blocks(self, positions: range) -> Iterator[Ids]:
        each = map(self.read, blocks(positions))
        return one_ahead(each) if self._flat is None else each  # a slice takes no time

    def rows(self, spans: Spans, max_length: int, padding: int, shift: int = 0) -> Indices:
        """Returns the windows' inputs, or with a shift of 1, their targets."""
        if self._flat is not None:
            return fill_rows(self._flat[shift:], spans, max_length, padding)
        joined = self.joined(spans.starts + shift, spans.lengths)
        in_joined = spans._replace(starts=np.cumsum(spans.lengths) - spans.lengths)
        return fill_rows(joined, in_joined, max_length, padding)

    def joined(self, starts: Indices, lengths: Indices) -> Ids:
        """Returns these stretches end to end."""
        if self._flat is not None and len(starts) > 1:
            return np.asarray(self._flat)[counting(starts, lengths)]
        parts = list(map(self.read, map(range, starts.tolist(), (starts + lengths).tolist())))
        return parts[0] if len(parts) == 1 else np.concatenate(parts)


def lay_out_stream(stream: Stream, folder: Path, cluster: str | None) -> Work[Ids]:
    """Copies the stream into a file in `folder`, and maps that."""
    dtype = stream.corpus_tokens.dtype
    if cluster is None:  # without a name, as Windows could not remove a mapped file's folder
        with tempfile.TemporaryFile(dir=folder) as file:
            yield from _gather(stream, file, range(len(stream)))
            return np.memmap(file, dtype, "r")
    path, pieces = folder / "stream", ranges_for(cluster, len(stream))
    with path.open("wb") as file:
        file.truncate(len(stream) * dtype.itemsize)
    yield from spread(cluster, Tasks(_GATHERING, _gather_into, (stream, path), pieces, [folder]))
    return np.memmap(path, dtype, "r")


def _gather_into(stream: Stream, path: Path, positions: range) -> Work[None]:
    with path.open("r+b") as file:
        file.seek(positions.start * stream.corpus_tokens.itemsize)
        yield from _gather(stream, file, positions)


def _gather(stream: Stream, file: IO[bytes], positions: range) -> Work[None]:
    for block in blocks(positions):
        file.write(stream.read(block).data)
        yield Progress(_GATHERING, block.stop, len(stream))
    file.flush()


@dataclass(frozen=True)
class ExportSettings:
    out: Path
    format: "Format"
    batches: slice = field(default_factory=lambda: slice(None))  # of the training side
    shard_size: int | None = None
    force: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.batches, slice) or self.batches.step not in (None, 1):
            raise SettingError("batches must be a slice without a step, such as slice(0, 10).")
        if self.shard_size is not None and self.shard_size < 1:
            raise SettingError("The shard size must be at least 1 byte.")
        if not self.format.has_windows and (self.shard_size or self.batches != slice(None)):
            raise SettingError(
                f"{self.format.name} holds no batches, so a range of batches and a shard size do "
                f"not apply. Leave them out, or use a format that holds batches."
            )

    @property
    def is_folder(self) -> bool:
        return not self.format.has_windows or self.shard_size is not None


def parse_batch_range(text: str) -> slice:
    match = re.fullmatch(r" *(-?\d+)? *: *(-?\d+)? *", text)
    if not match:
        raise SettingError(f"{text!r} is no range of batches. Write A:B, such as 0:10 or -5:.")
    return slice(*(None if bound is None else int(bound) for bound in match.groups()))


@dataclass(frozen=True)
class Export:
    """Everything that decides the bytes of an export."""

    corpus: Corpus
    plan: Plan
    settings: ExportSettings
    laid_out: Ids | None = field(default=None, compare=False)  # the stream, while it is written
    records: RecordStore = field(default_factory=RecordStore, compare=False)  # and its records
    audit_problems: tuple[Problem, ...] = field(default=(), compare=False)

    @property
    def tokens(self) -> StreamTokens:
        return StreamTokens(self.plan.stream, self.laid_out)

    @cached_property
    def loss_edges(self) -> Indices:
        """Where each stretch of the stream that counts in the loss starts and stops."""
        edges, stream = corpus_edges_in_loss(self.corpus, self.plan.spec.loss), self.plan.stream
        return edges_in_stream(edges, stream, range(len(stream)))

    @property
    def has_masks(self) -> bool:
        return has_masks(self.corpus, self.plan.spec)

    @property
    def sides(self) -> dict[str, Windows]:
        return dict(zip((TRAIN, VALIDATION), self.plan.sides, strict=False))

    def batches(self, split: str) -> range:
        """Returns the batches of one side that are exported."""
        every = range(self.sides[split].batch_count)
        return every[self.settings.batches] if split == TRAIN else every


@dataclass(frozen=True)
class PlannedFile:
    name: str
    split: str
    span: range  # its batches; in a format without windows, its tokens
    size: int  # an estimate, with all overhead


@dataclass(frozen=True)
class SideWriter:
    description: Meta  # for the manifest
    # It yields the bytes written. It is no closure, since a cluster's workers get it by pickle.
    write: Callable[[IO[bytes], PlannedFile], Generator[int, None, None]]
    origins: Meta | None = None  # for the manifest, where they are not those of the whole side


@dataclass(frozen=True)
class TokenStream:
    path: Path
    blocks: Iterable[Ids]
    count: int
    document_ends: Indices | None = None  # from its index, if it has one


@dataclass
class Contents:
    """The text that files of token IDs hold, and the sampling that gives their batches."""

    streams: list[TokenStream] = field(default_factory=list)
    spec: SamplingSpec | None = None
    warnings: list[Problem] = field(default_factory=list)
    document_ends: Indices | None = None  # None: after each end-of-text token
    cut: int | None = None  # where validation starts, if the share does not tell
    answer_edges: Indices | None = None  # each answer's start and stop
    masked_edges: Indices | None = None  # the same for the turns that are never targets
    is_indexed: bool = False  # the ends are an index's, and may well be at end-of-text tokens
    span_order: Indices | None = None  # where the text is just some stored spans, end to end


class Format(ABC):
    name: str
    summary: str
    ending: str  # of its files
    other_endings: tuple[str, ...] = ()  # of the files that go with each of those
    has_windows: bool  # else the trainer cuts its own, and the export is always a folder
    holds_documents = False  # as text, so the validation cut falls between two of them
    indexes_documents = False  # as tokens, with the same effect on the cut

    def plan(self, corpus: Corpus, recipe: Recipe, spec: SamplingSpec) -> Work[Plan]:
        """Returns the plan whose stream and sides are written."""
        return plan_with(corpus, recipe, spec)

    def own_meta(self, export: Export) -> Meta:
        """Returns the keys of `meta` that only this format has."""
        return {}

    def stores_positions(self, export: Export) -> bool:
        """Tells whether rows need their place in the stream beside that in the corpus."""
        return False

    def scattered_rows(self, export: Export) -> int:
        """Returns how many rows are looked up in the stream one by one."""
        return 0

    @abstractmethod
    def lay_out(self, export: Export) -> list[PlannedFile]:
        """Returns the files in the order of writing, without the manifest."""

    @abstractmethod
    def problems(self, export: Export) -> list[Problem]:
        """Returns what stands in the way, and what the user should know. It must be instant."""

    @abstractmethod
    def prepare(self, export: Export, split: str, meta: Meta) -> Work[SideWriter]:
        """Does what one side needs before its first byte, such as shuffling."""

    @abstractmethod
    def first_fault(self, path: Path, listed: Manifest) -> Work[str | None]:
        """Checks one file of a folder for a fault that can be pointed at. Its hash comes later."""

    @abstractmethod
    def loading_code(self, export: Export, files: list[Path]) -> str:
        """Returns Python that loads both sides."""


class TokenFormat(Format):
    """A format that holds token IDs."""

    @abstractmethod
    def read_folder(self, listed: Manifest) -> Contents:
        """Returns the text of a folder that has been verified."""


class TokenFileReader(ABC):
    """Reads single files of token IDs, whoever wrote them."""

    ending: str

    @abstractmethod
    def claims(self, path: Path) -> bool:
        """Tells from the name and the first bytes whether the file is of this kind."""

    @abstractmethod
    def read_file(self, path: Path, dtype: str | None) -> TokenStream:
        """Opens the file. `dtype` is the user's word for a file that does not give its type."""

    def names_its_type(self, path: Path) -> bool:
        return True

    def named_tokenizer(self, path: Path) -> str | None:
        return None

    def companions(self, path: Path) -> list[Path]:
        """Returns the files beside this one that decide how it is read."""
        return []

    def described_by(self, path: Path) -> Path | None:
        """Returns the token file, if `path` is its index or the like."""
        return None

    def warnings(self, path: Path) -> list[Problem]:
        return []

    def is_prepared_folder(self, token_files: list[Path]) -> bool:
        """Tells whether a folder with these files is a trainer's data, and not one of texts."""
        return False
