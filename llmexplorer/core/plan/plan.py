"""Divide a corpus into a training and a validation side, each with windows of its own."""

from bisect import bisect_left
from dataclasses import dataclass, replace

import numpy as np

from llmexplorer.core.base.arrays import blocks
from llmexplorer.core.base.work import Progress, Work, finish
from llmexplorer.core.cache.results import ResultCache
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.recipe.joining import with_bos_decided
from llmexplorer.core.recipe.outcome import Outcome
from llmexplorer.core.recipe.settings import Recipe
from llmexplorer.core.recipe.splits.splitting import share_cut, stored_cut
from llmexplorer.core.sampling.methods.sliding import SlidingWindows
from llmexplorer.core.sampling.spec import SamplingSpec
from llmexplorer.core.sampling.streams.stream import Stream
from llmexplorer.core.sampling.streams.stretches import Stretches
from llmexplorer.core.sampling.windows import Windows

_OF_BATCHES = ("batch_size", "shuffle", "seed", "drop_last", "loss", "trim")  # move no window


@dataclass(frozen=True)
class Plan:
    """Both sides count through one stream, and no window crosses the cut between them."""

    spec: SamplingSpec
    training: Windows
    validation: Windows | None
    stream: Stream
    outcome: Outcome | None = None  # None where no recipe was followed

    @classmethod
    def of(
        cls, spec: SamplingSpec, stream: Stream, cut: int | None, outcome: Outcome | None = None
    ) -> "Plan":
        return finish(cls.making(spec, stream, cut, outcome))

    @classmethod
    def making(
        cls, spec: SamplingSpec, stream: Stream, cut: int | None, outcome: Outcome | None = None
    ) -> Work["Plan"]:
        training = yield from _windows(spec, stream, range(len(stream) if cut is None else cut))
        if cut is None:
            return cls(spec, training, None, stream, outcome)
        validation = yield from _windows(_for_validation(spec), stream, range(cut, len(stream)))
        return cls(spec, training, validation, stream, outcome)

    def with_spec(self, spec: SamplingSpec) -> "Plan | None":
        """Returns the same windows in other batches, or None if `spec` cuts other windows."""
        unused = [] if spec.uses_stride else ["stride"]
        free = {name: getattr(spec, name) for name in (*_OF_BATCHES, *unused)}
        if replace(self.spec, **free) != spec:
            return None
        validation = self.validation and replace(self.validation, spec=_for_validation(spec))
        training = replace(self.training, spec=spec)
        return replace(self, spec=spec, training=training, validation=validation)

    @property
    def sides(self) -> list[Windows]:
        return [self.training, self.validation] if self.validation else [self.training]

    def side_of(self, position: int) -> Windows:
        if self.validation and position >= self.validation.first_token:
            return self.validation
        return self.training


def _for_validation(spec: SamplingSpec) -> SamplingSpec:
    return replace(spec, shuffle=False, drop_last=False)


def _windows(spec: SamplingSpec, stream: Stream, side: range) -> Work[Windows]:
    if spec.method == "pack":
        from llmexplorer.core.sampling.methods.pack import PackedWindows

        return (yield from PackedWindows.over(spec, stream.document_edges(side)))
    if spec.method == "document":
        from llmexplorer.core.sampling.methods.document import DocumentWindows

        return DocumentWindows.over(spec, stream.document_edges(side))
    return SlidingWindows(spec, side.start, side.stop)


def planning(corpus: Corpus, spec: SamplingSpec, outcome: Outcome | None = None) -> Work[Plan]:
    """Returns the windows over a recipe's outcome, or else over the whole corpus."""
    spec = with_bos_decided(corpus, spec)
    if outcome:
        return Plan.making(spec, outcome.stream, outcome.cut, outcome)
    stream = Stretches.whole(corpus.tokens, corpus.tables.document_ends)
    return Plan.making(spec, stream, _cut_without_recipe(corpus, spec))


def plan_for(corpus: Corpus, spec: SamplingSpec, outcome: Outcome | None = None) -> Plan:
    """Plans at once. That is instant for sliding windows, and else takes a step a document."""
    return finish(planning(corpus, spec, outcome))


def _cut_without_recipe(corpus: Corpus, spec: SamplingSpec) -> int | None:
    if corpus.facts.held_out_token is None and (cut := stored_cut(corpus, spec)) is not None:
        return cut
    if corpus.facts.held_out_token is not None or not spec.validation:
        return corpus.facts.held_out_token
    ends = corpus.tables.document_ends
    return share_cut(ends, len(corpus), spec.validation, spec.cuts_at_document)


def plan_with(
    corpus: Corpus, recipe: Recipe, spec: SamplingSpec, can_mask: bool = True
) -> Work[Plan]:
    """Follows the recipe, and returns the windows over what it keeps."""
    spec, may_skip = with_bos_decided(corpus, spec), not can_mask and len(corpus.tables.masked)
    is_plain = recipe.is_empty and not (spec.by_document or spec.bos or may_skip)
    if is_plain and _cut_without_recipe(corpus, spec) is None:
        return plan_for(corpus, spec)
    from llmexplorer.core.recipe.following import follow  # it brings every step's code

    outcome = yield from follow(ResultCache(corpus), recipe, spec, can_mask)
    return (yield from planning(corpus, spec, outcome))


def count_crossing_windows(stream: Stream, windows: Windows) -> Work[int]:
    """Counts the windows that reach into a second document: those with its end as an input."""
    if windows.spec.by_document:
        return 0
    ends = stream.document_ends
    first, last = bisect_left(ends, windows.first_token + 1), bisect_left(ends, windows.end_token)
    count = counted_up_to = 0
    for block in blocks(range(first, last)):
        starts, stops = windows.holding_each(ends[block.start : block.stop] - 1)
        starts = np.maximum(starts, np.append(counted_up_to, stops[:-1]))  # each counts once
        count += int(np.maximum(0, stops - starts).sum())
        counted_up_to = int(stops[-1])
        yield Progress("Counting windows", block.start, last)
    return count
