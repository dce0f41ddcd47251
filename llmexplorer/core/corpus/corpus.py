"""A corpus: one flat array of token IDs, and what is known about it."""

import os
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from llmexplorer.core.base.arrays import Ids
from llmexplorer.core.base.errors import ExplorerError, SettingError
from llmexplorer.core.base.problems import Problem
from llmexplorer.core.corpus.fields import Field, field_at
from llmexplorer.core.corpus.tables import Tables
from llmexplorer.core.sampling.spec import SamplingSpec
from llmexplorer.core.sources.finding.listing import Listing, SourceFile, list_sources
from llmexplorer.core.sources.options import ReadingOptions
from llmexplorer.core.sources.report import Report, Skip
from llmexplorer.core.tokenizers.base import Tokenizer
from llmexplorer.core.tokenizers.registry import Choice

TYPED_NAME = "typed text"
MOST_JOBS = 64


@dataclass(frozen=True)
class LoadRequest:
    """The files that a corpus is loaded from, and how. Opening works it out from what was asked."""

    paths: tuple[Path, ...]
    tokenizer: Choice | None = None  # None: what a token file names, else GPT-2
    reading: ReadingOptions = field(default_factory=ReadingOptions)
    jobs: int | None = None  # how many files to work on at once; None: as many as help
    validation_paths: tuple[Path, ...] = ()
    cluster: str | None = None  # the address of a Dask scheduler, whose workers do the heavy work
    named_validation: bool = True  # files that are named for validation may be that side

    def __post_init__(self) -> None:
        if self.jobs is not None and not (
            isinstance(self.jobs, int) and 1 <= self.jobs <= MOST_JOBS
        ):
            raise SettingError(f"jobs must be a number from 1 to {MOST_JOBS}, not {self.jobs!r}.")

    @property
    def title(self) -> str:
        return title_of(self.paths)


def title_of(paths: tuple[Path, ...]) -> str:
    first = paths[0].name or paths[0].resolve().name or str(paths[0])
    return first if len(paths) == 1 else f"{first} and {len(paths) - 1:,} more"


class Totals(NamedTuple):
    """What all tokens add up to, with the end-of-text tokens that we add."""

    tokens: int = 0
    bytes: int = 0
    newlines: int = 0


@dataclass(frozen=True)
class Facts:
    """What reading found out. The cache stores it as JSON."""

    text_bytes: int = 0  # as UTF-8, without the end-of-text tokens that we add
    tokens_crc: int = 0
    totals: Totals = field(default_factory=Totals)
    field_names: list[str] = field(default_factory=list)
    is_templated: bool = False
    has_inner_markers: bool = False  # some record holds an end-of-text token that does not end it
    held_out_token: int | None = None  # where the files that were named as validation start
    sources: Sequence[dict[str, Any]] = field(default_factory=list)  # name, bytes, sha256
    report: Report = field(default_factory=Report)
    part_folders: list[str] = field(default_factory=list)  # in the cache, where it was joined
    # Only from token files: the sampling that made them, and the tokenizer that reads them.
    made_with: dict[str, Any] | None = None
    tokenizer: str = ""
    vocab_hash: str = ""
    stored_cut: int | None = None  # where an export's validation side starts

    @classmethod
    def from_plain(cls, values: dict[str, Any]) -> "Facts":
        report, totals = Report.from_plain(values["report"]), Totals(*values["totals"])
        return replace(cls(**values), report=report, totals=totals)

    @property
    def ends_are_unmarked(self) -> bool:
        """Whether documents may end elsewhere than at the end-of-text tokens."""
        return self.is_templated or self.has_inner_markers

    @property
    def encoding(self) -> str:
        return "tokens" if self.tokenizer else self.report.encoding

    @cached_property
    def warnings(self) -> list[Problem]:
        return self.report.warnings()

    @cached_property
    def bytes_of_source_list(self) -> int:
        """About what `sources` takes in an export."""
        return sum(len(source["name"]) + 135 for source in self.sources)


@dataclass(frozen=True, eq=False)
class Corpus:
    """`tokens`, `tokenizer` and `warnings` are public. A growing corpus is a series of these."""

    tokenizer: Tokenizer
    tables: Tables
    facts: Facts
    request: LoadRequest | None = None  # None for text that came from no file
    listing: Listing | None = None
    complete: bool = True
    source_text: str = ""  # where it came from no file
    reading: ReadingOptions = field(default_factory=ReadingOptions)
    brought_sampling: SamplingSpec | None = None  # by the export or the workspace that was opened

    @property
    def tokens(self) -> Ids:
        return self.tables.tokens

    @property
    def warnings(self) -> list[str]:
        return [warning.for_python() for warning in self.facts.warnings]

    @property
    def name(self) -> str:
        return self.request.title if self.request else str(self.facts.sources[0]["name"])

    @property
    def validation_paths(self) -> tuple[Path, ...]:
        return self.request.validation_paths if self.request else ()

    @property
    def has_named_validation(self) -> bool:
        """Whether the validation side is the files that are named for it."""
        return self.facts.held_out_token is not None and not self.validation_paths

    @property
    def leaves_named_validation_out(self) -> bool:
        """Whether a share, even 0, has taken the place of such files."""
        is_replaced = self.request is not None and not self.request.named_validation
        return is_replaced and Skip.VALIDATION in self.facts.report.skipped

    @property
    def cluster(self) -> str | None:
        return self.request.cluster if self.request else None

    @property
    def is_typed(self) -> bool:
        return self.request is None and self.name == TYPED_NAME

    @property
    def is_from_token_files(self) -> bool:
        return bool(self.facts.tokenizer)

    def __len__(self) -> int:
        return len(self.tables.tokens)

    def __repr__(self) -> str:
        return f"<Corpus of {len(self):,} {self.tokenizer.name} tokens>"

    def __getstate__(self) -> dict[str, Any]:
        # The list of files can be huge, and whoever needs it can make it again.
        if self.listing is None:
            return vars(self)
        listing = replace(self.listing, found=(), skipped=(), held_back=())
        vars(listing)["stamp"] = self.listing.stamp  # or the files would seem to have changed
        return {**vars(self), "listing": listing}

    def ids(self, start: int, stop: int) -> list[int]:
        listed: list[int] = self.tokens[start:stop].tolist()
        return listed

    def text(self, start: int, stop: int) -> str:
        data = self.tokenizer.vocabulary.bytes_of(self.tokens[start:stop])
        return data.decode("utf-8", "backslashreplace")

    @property
    def bytes_per_token(self) -> float:
        return self.facts.text_bytes / len(self) if len(self) else 0.0

    @property
    def document_count(self) -> int:
        ends = self.tables.document_ends
        unfinished = len(self) > (ends[-1] if len(ends) else 0)
        return len(ends) + bool(unfinished)

    def document_of(self, token_index: int) -> int:
        return bisect_right(self.tables.document_ends, token_index)

    def document(self, document_index: int) -> range:
        """Returns a document's tokens, its end-of-text token included."""
        ends = self.tables.document_ends
        start = int(ends[document_index - 1]) if document_index else 0
        return range(start, int(ends[document_index]) if document_index < len(ends) else len(self))

    def text_of(self, token_index: int) -> int:
        """Returns which file or record holds a token, as a row of `tables.texts`."""
        return bisect_right(self.tables.texts["token"], token_index) - 1

    def stored_field(self, name: str) -> Field:
        return field_at(self.tables.raw, self.facts.field_names.index(name))

    def changed_on_disk(self) -> bool:
        if self.listing is None:
            return False
        try:
            return self.listing.again().stamp != self.listing.stamp
        except ExplorerError:
            return True


def refuse_sources(corpus: Corpus, *paths: Path, test_sets: Iterable[str] = ()) -> None:
    """Raises if writing to one of these paths would overwrite a source or a test set."""
    existing = {_identity(path): path for path in paths if os.path.exists(path)}
    if not existing:
        return
    for role, files in [
        ("a source of this corpus", _source_files(corpus)),
        ("a test set of this recipe", _files_at(map(Path, test_sets), ReadingOptions())),
    ]:
        for file in files:
            if os.path.exists(file.path) and _identity(file.path) in existing:
                path = existing[_identity(file.path)]
                raise ExplorerError(f"{path} is {role}. Choose another name.")


def _source_files(corpus: Corpus) -> tuple[SourceFile, ...]:
    listing = corpus.listing
    if listing is None:
        return ()
    return (listing.files + listing.held_back) or (  # without files, it came from another process
        _files_at(listing.paths, listing.options)
        + _files_at(listing.validation_paths, ReadingOptions())
    )


def _files_at(paths: Iterable[Path], options: ReadingOptions) -> tuple[SourceFile, ...]:
    roots = [root for root in paths if root.exists()]
    return list_sources(roots, options).files if roots else ()


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino
