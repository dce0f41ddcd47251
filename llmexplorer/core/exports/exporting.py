"""Export a corpus: check everything that can be checked first, then write all or nothing."""

from collections.abc import Generator
from contextlib import closing
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import IO, Any

from llmexplorer.core.base.arrays import token_blocks
from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.problems import Problem
from llmexplorer.core.base.safe_writing import Transaction
from llmexplorer.core.base.units import counted, format_size
from llmexplorer.core.base.work import Progress, Work, relabel
from llmexplorer.core.corpus import cache
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.exports import batches_format, flat_formats, manifest, tokens_format
from llmexplorer.core.exports.destination import earlier_files
from llmexplorer.core.exports.layout import TRAIN, Part, lay_out
from llmexplorer.core.exports.meta import Meta, describe, sealed
from llmexplorer.core.exports.pt_file import write_pt
from llmexplorer.core.exports.rows import Rows, unused_ids
from llmexplorer.core.exports.settings import ExportSettings
from llmexplorer.core.plan.checks import find_problems
from llmexplorer.core.plan.plan import Plan, plan_for
from llmexplorer.core.sampling.batches import Batches
from llmexplorer.core.sampling.shuffle import order_batches
from llmexplorer.core.sampling.spec import SamplingSpec

_LARGE_DENSE_BYTES = 2_000_000_000


@dataclass(frozen=True)
class Exported:
    files: list[Path]
    windows: int  # rows of the training side
    batches: int


def export_size(corpus: Corpus, spec: SamplingSpec, settings: ExportSettings) -> int:
    """The bytes of data; each file adds a kilobyte or two. For shards of `tokens`, a ceiling."""
    return sum(part.size for part in lay_out(corpus, plan_for(corpus, spec), settings))


def smaller_format_hint(corpus: Corpus, spec: SamplingSpec, settings: ExportSettings) -> str | None:
    if settings.format != "batches":
        return None
    dense = export_size(corpus, spec, settings)
    if dense <= _LARGE_DENSE_BYTES:
        return None
    compact = export_size(corpus, spec, replace(settings, format="tokens"))
    sizes = f"{format_size(compact)}, not {format_size(dense)}"
    hint = f"The tokens format gives the same batches from {sizes}."
    return hint if compact < dense else None


def obstacle(plan: Plan, settings: ExportSettings) -> Problem | None:
    if settings.is_flat:  # nothing is shuffled
        plan = replace(plan, spec=replace(plan.spec, shuffle=False))
    return next((problem for problem in find_problems(plan) if problem.blocks_export), None)


def export(corpus: Corpus, spec: SamplingSpec, settings: ExportSettings) -> Work[Exported]:
    plan = plan_for(corpus, spec)
    if problem := obstacle(plan, settings):
        raise ExplorerError(problem)
    count = plan.training.batch_count
    if not (chosen := range(count)[settings.batches]):
        raise ExplorerError(
            f"The range holds no batch: there are {counted(count, 'batch')}, numbered from 0. "
            f"Choose a range within 0:{count}."
        )
    parts = lay_out(corpus, plan, settings)
    names = [part.name for part in parts] + [manifest.NAME] * settings.is_folder
    transaction = Transaction(settings.out, settings.is_folder)
    earlier_files(corpus, settings, names, transaction)
    with transaction:
        way_out = "Free some, or raise the stride, or use the format tokens."
        transaction.require_space(sum(part.size for part in parts), way_out)
        yield from _check_tokens(corpus, settings)
        layout = [chosen.start, chosen.stop, settings.shard_size]
        meta = describe(corpus, spec, settings.format, layout)
        yield from _Writer(corpus, settings, meta, parts, transaction).write()
        # Again, since something else may have taken the place while we wrote.
        transaction.commit(earlier_files(corpus, settings, names, transaction))
    if settings.is_folder:
        files = [settings.out / name for name in names]
    else:
        files = [settings.out, *(settings.out.with_name(name) for name in names[1:])]
    return Exported(files, len(plan.training.rows_of(chosen)), len(chosen))


def _check_tokens(corpus: Corpus, settings: ExportSettings) -> Work[None]:
    if corpus.tables.lease and not (yield from corpus.is_intact()):
        cache.discard(corpus.tables.lease.folder)
        raise ExplorerError("The cached tokens were damaged. Open the corpus again.")
    if settings.format == "nanogpt" and corpus.tokens.itemsize > 2:
        for block in token_blocks(corpus.tokens, range(len(corpus))):
            if block.max() >= 1 << 16:
                raise ExplorerError(
                    f"The ID {block.max()} of {corpus.tokenizer.name} does not fit the uint16 of "
                    f"nanogpt, whose limit is 65535. Use the format llmc or tokens."
                )
            yield Progress("Checking the IDs")


def _instead(wanted: Progress, _: Progress) -> Progress:
    return wanted


@dataclass
class _Writer:
    corpus: Corpus
    settings: ExportSettings
    meta: Meta
    parts: list[Part]
    transaction: Transaction

    def write(self) -> Work[None]:
        ordered: dict[str, Batches] = {}
        for split, side in {part.split: part.side for part in self.parts}.items():
            flat = self.settings.is_flat
            ordered[split] = Batches(side) if flat else (yield from order_batches(side))
        sides = {split: self._describe_side(split, batches) for split, batches in ordered.items()}
        done, total = 0, sum(part.size for part in self.parts)
        listed: list[dict[str, Any]] = []
        for part in self.parts:
            with (
                self.transaction.create(part.name) as file,
                closing(
                    self._write_part(file, part, ordered[part.split], sides[part.split])
                ) as steps,
            ):
                for written in steps:
                    done += written
                    self.transaction.flush_behind(file)
                    yield Progress("Writing", done, total)
            if self.settings.is_folder:
                staged, so_far = (
                    self.transaction.staged(part.name),
                    Progress("Writing", done, total),
                )
                sha256 = yield from relabel(manifest.hash_file(staged), partial(_instead, so_far))
                size = staged.stat().st_size
                listed.append(
                    {"name": part.name, "split": part.split, "bytes": size, "sha256": sha256}
                )
        if self.settings.is_folder:
            with self.transaction.create(manifest.NAME) as file:
                file.write(manifest.encode({**self.meta, "splits": sides}, listed))

    def _describe_side(self, split: str, batches: Batches) -> Meta:
        side = batches.windows
        is_whole = (
            split != TRAIN
            or len(range(side.batch_count)[self.settings.batches]) == side.batch_count
        )
        holds_only_rows = self.settings.format == "batches" or self.settings.shard_size
        unused = unused_ids(self.corpus.tokens, batches) if is_whole and holds_only_rows else None
        return {
            "first_token": side.first_token,
            "token_count": side.token_count,
            "unused_ids": unused,
        }

    def _write_part(
        self, file: IO[bytes], part: Part, batches: Batches, side: Meta
    ) -> Generator[int, None, None]:
        settings = self.settings
        if settings.is_flat:
            yield from flat_formats.write_flat(file, self.corpus.tokens, part.span, settings.format)
            return
        rows = Rows(self.corpus.tokens, batches, part.side.rows_of(part.span))
        if settings.format == "batches":
            tensors = batches_format.tensors(rows)
        else:
            tensors = (
                tokens_format.shard_tensors if settings.shard_size else tokens_format.tensors
            )(rows)
        meta = {**self.meta, **asdict(part.side.spec), "split": part.split, **side}
        meta |= {"first_batch": part.span.start, "rows": len(rows.span)}
        if settings.shard_size:  # the manifest has them once
            meta |= {"unused_ids": None, "is_shard": True}
        yield from write_pt(file, tensors, part.split, partial(sealed, meta))
