"""Export a corpus: check everything that can be checked first, then write all or nothing."""

import os
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from llmexplorer.core.checks import find_problems
from llmexplorer.core.corpus import cache
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.errors import ExplorerError
from llmexplorer.core.exports import batches_format
from llmexplorer.core.exports.destination import require_replaceable
from llmexplorer.core.exports.meta import describe, sealed
from llmexplorer.core.exports.pt_file import write_pt
from llmexplorer.core.exports.rows import Rows
from llmexplorer.core.exports.settings import ExportSettings
from llmexplorer.core.exports.transaction import Transaction
from llmexplorer.core.sampling import Plan, SamplingSpec
from llmexplorer.core.shuffling import order_batches
from llmexplorer.core.work import Progress, Work


@dataclass(frozen=True)
class Exported:
    files: list[Path]
    windows: int
    batches: int


def dense_size(plan: Plan) -> int:
    """The bytes of all the batches, written out."""
    return sum(side.row_count for side in plan.sides) * batches_format.row_size(
        plan.spec.max_length
    )


def export_size(corpus: Corpus, spec: SamplingSpec, settings: ExportSettings) -> int:
    windows = corpus.plan(spec).training
    rows = windows.rows_of(range(windows.batch_count)[settings.batches])
    return len(rows) * batches_format.row_size(spec.max_length)


def export(corpus: Corpus, spec: SamplingSpec, settings: ExportSettings) -> Work[Exported]:
    plan = corpus.plan(spec)
    for problem in find_problems(plan):
        if problem.blocks_export:
            raise ExplorerError(problem.advice)
    chosen = settings.chosen_batches(plan.training)
    require_replaceable(settings.out, corpus, settings.force)
    size = export_size(corpus, spec, settings)
    with Transaction(settings.out) as transaction:
        transaction.require_space(size, "Free some, raise the stride, or export fewer batches.")
        if not (yield from corpus.is_intact()) and corpus.tables.lease:
            cache.discard(corpus.tables.lease.folder)
            raise ExplorerError("The cached tokens were damaged. Open the corpus again.")
        batches = yield from order_batches(plan.training)
        rows = Rows(corpus.tokens, batches, plan.training.rows_of(chosen))
        meta = describe(corpus, spec, settings.format, [chosen.start, chosen.stop])
        done = 0
        with (
            transaction.create(Path(os.path.realpath(settings.out)).name) as file,
            closing(write_pt(file, batches_format.tensors(rows), partial(sealed, meta))) as steps,
        ):
            for written in steps:
                done += written
                transaction.flush_behind(file)
                yield Progress("Writing", done, size)
        transaction.commit()
    return Exported([settings.out], len(rows.span), len(chosen))
