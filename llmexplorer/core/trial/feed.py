"""What a trial is fed: a plan's batches, epoch after epoch, in a vocabulary that is small."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from llmexplorer.core.base.arrays import Indices
from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.work import Work
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.plan.checks import find_problems, refuse_what_the_corpus_lacks
from llmexplorer.core.plan.plan import Plan, plan_with
from llmexplorer.core.plan.rows import Rows, rows_of
from llmexplorer.core.recipe.overriding import without_idle_settings
from llmexplorer.core.recipe.settings import Recipe
from llmexplorer.core.sampling.batches import IGNORED, Batches
from llmexplorer.core.sampling.methods.document import DocumentWindows
from llmexplorer.core.sampling.methods.pack import PackedWindows
from llmexplorer.core.sampling.shuffle import epoch_order, order_batches
from llmexplorer.core.sampling.spec import SamplingSpec
from llmexplorer.core.sampling.windows import Windows

HELD_OUT_SHARE = 0.1
# Scoring every token of a tokenizer would be nearly all of a step's work.
MOST_KEPT_TOKENS = 1500
_MOST_COUNTED_STRETCHES, _STRETCH = 2000, 1000  # tokens, to find the commonest
_MOST_VALIDATION_INPUTS = 4096
_MOST_SEARCHED_CELLS = 1 << 20  # for validation windows that have a target


@dataclass(frozen=True)
class Feed:
    corpus: Corpus
    plan: Plan
    batches: Batches
    leaked: Windows | None  # the first half of the validation side
    validation: Rows
    kept_ids: Indices  # in rising order
    notes: tuple[str, ...]

    @property
    def batches_in_epoch(self) -> int:
        return -(-self._row_count // self.plan.spec.batch_size)

    @property
    def _row_count(self) -> int:
        return self.plan.training.row_count + (self.leaked.count if self.leaked else 0)

    def training(self) -> Iterator[Rows]:
        """Yields batches without end, as `load_batches` gives them in epoch 0, 1, and so on."""
        size = self.plan.spec.batch_size
        for epoch in count():
            for first in range(0, self._row_count, size):
                yield self._batch(epoch, range(first, min(first + size, self._row_count)))

    def _batch(self, epoch: int, places: range) -> Rows:
        """Leaked windows are spread evenly among the others, which keep their order."""
        side, seed = self.plan.training, self.plan.spec.seed
        leaked_count = self._row_count - side.row_count
        before, through = (
            at * leaked_count // self._row_count for at in (places.start, places.stop)
        )
        parts = []
        if own := range(places.start - before, places.stop - through):
            rows = epoch_order(side.row_count, seed, epoch, own)
            order = self.batches.order
            parts.append(side.spans_of(rows if order is None else order[rows].astype(np.int64)))
        if self.leaked and before < through:
            chosen = epoch_order(leaked_count, seed, epoch + 1, range(before, through))
            parts.append(self.leaked.spans_of(chosen))
        filled = [rows_of(self.corpus, self.plan, spans) for spans in parts]
        return _without_empty_columns(Rows(*map(np.concatenate, zip(*filled, strict=True))))


def feed_for(corpus: Corpus, recipe: Recipe, spec: SamplingSpec, leak: bool = False) -> Work[Feed]:
    recipe, spec = without_idle_settings(recipe, spec)
    plan, notes = (yield from plan_with(corpus, recipe, spec)), []
    refuse_what_the_corpus_lacks(plan, corpus)
    _refuse_without_batches(plan, corpus)
    if plan.validation is None:
        notes.append("There is no validation side, so the trial holds out the last tenth.")
        plan = yield from plan_with(corpus, recipe, replace(spec, validation=HELD_OUT_SHARE))
        _refuse_without_batches(plan, corpus, "A trial holds out a tenth for validation. ")
    side = plan.validation.positions if plan.validation else range(0)
    windows = yield from _windows_over(plan, side, stride=spec.max_length)
    validation = _validation_rows(corpus, plan, windows)
    if len(validation.inputs) < windows.count:
        chosen = f"{len(validation.inputs):,} of {windows.count:,} windows"
        notes.append(f"It validates on {chosen}, spread over the validation side.")
    kept_ids, covered = commonest_tokens(corpus, plan)
    if covered < 1:
        notes.append(
            f"It keeps the {len(kept_ids):,} commonest tokens, about {min(covered, 0.99):.0%} of "
            f"the text. One entry stands for all others."
        )
    half = side[: len(side) // 2 + 1]
    leaked = (yield from _windows_over(plan, half, plan.spec.stride)) if leak else None
    batches = yield from order_batches(plan.training)
    return Feed(corpus, plan, batches, leaked, validation, kept_ids, tuple(notes))


def _refuse_without_batches(plan: Plan, corpus: Corpus, preface: str = "") -> None:
    if not plan.training.batch_count:
        problems = find_problems(replace(plan, validation=None), corpus)
        problem = next((each for each in problems if each.blocks_export), problems[0])
        raise ExplorerError(replace(problem, message=preface + problem.message))


def _windows_over(plan: Plan, side: range, stride: int) -> Work[Windows]:
    """Cuts as the plan does, but pads a last sliding window, so that a short side has one too."""
    spec = replace(plan.spec, stride=stride)
    edges = np.array([side.start, side.stop])
    if spec.by_document:
        edges = plan.stream.document_edges(side)
    if spec.method == "pack":
        return (yield from PackedWindows.over(spec, edges))
    return DocumentWindows.over(spec, edges)


def _validation_rows(corpus: Corpus, plan: Plan, windows: Windows) -> Rows:
    """Returns the windows that have a target, or of a large side some that are evenly spread."""
    if not windows.count:
        raise ExplorerError("The validation side is too short to predict a token. Hold out more.")
    searched = _spread(windows.count, _MOST_SEARCHED_CELLS // plan.spec.max_length)
    rows = rows_of(corpus, plan, windows.spans_of(searched))
    useful = np.flatnonzero((rows.targets != IGNORED).any(axis=1))
    if not len(useful):
        raise ExplorerError("Every target of the validation side is masked. Hold out more.")
    rows = _without_empty_columns(Rows(*(each[useful] for each in rows)))
    chosen = _spread(len(useful), max(4, _MOST_VALIDATION_INPUTS // rows.inputs.shape[1]))
    return Rows(*(each[chosen] for each in rows))


def _spread(total: int, most: int) -> Indices:
    taken = min(total, max(1, most))
    return np.arange(taken) * total // taken


def _without_empty_columns(rows: Rows) -> Rows:
    """Padding changes no loss, so columns that hold nothing else are not worth computing."""
    width = int((rows.positions >= 0).sum(axis=1).max())
    return Rows(*(each[:, :width] for each in rows))


def commonest_tokens(corpus: Corpus, plan: Plan) -> tuple[Indices, float]:
    """Returns the IDs to keep, and their share of the text, counted on a sample if it is large.

    They come from the whole corpus, so that runs with other windows or recipes share them.
    """
    starts = _spread(-(-len(corpus) // _STRETCH), _MOST_COUNTED_STRETCHES) * _STRETCH
    sample = [corpus.tokens[start : start + _STRETCH] for start in starts.tolist()]
    first = plan.stream.take(np.array([0]))  # a BOS, if the stream adds one
    counts = np.bincount(np.concatenate([*sample, first]))
    if plan.spec.bos:
        counts[first] += corpus.document_count
    commonest = np.argsort(-counts, kind="stable")[:MOST_KEPT_TOKENS]
    kept = np.sort(commonest[counts[commonest] > 0])
    return kept, float(counts[kept].sum() / counts.sum())
