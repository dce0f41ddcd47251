"""Divide a corpus into a training and a validation side, each with windows of its own."""

from bisect import bisect_left
from dataclasses import dataclass, replace

import numpy as np

from llmexplorer.core.base.arrays import blocks
from llmexplorer.core.base.work import Progress, Work
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.sampling.sliding import SlidingWindows
from llmexplorer.core.sampling.spec import SamplingSpec
from llmexplorer.core.sampling.windows import Windows


@dataclass(frozen=True)
class Plan:
    """No window crosses the cut between the two sides."""

    spec: SamplingSpec
    training: Windows
    validation: Windows | None

    @classmethod
    def of(cls, spec: SamplingSpec, token_count: int, cut: int | None = None) -> "Plan":
        if not spec.validation:
            return cls(spec, SlidingWindows(spec, 0, token_count), None)
        if cut is None:
            cut = int(token_count * (1 - spec.validation))
        in_order_and_whole = replace(spec, shuffle=False, drop_last=False)
        return cls(
            spec, SlidingWindows(spec, 0, cut), SlidingWindows(in_order_and_whole, cut, token_count)
        )

    @property
    def sides(self) -> list[Windows]:
        return [self.training, self.validation] if self.validation else [self.training]

    def side_of(self, token_index: int) -> Windows:
        if self.validation and token_index >= self.validation.first_token:
            return self.validation
        return self.training


def plan_for(corpus: Corpus, spec: SamplingSpec) -> Plan:
    plan = Plan.of(spec, len(corpus))
    if not (plan.validation and spec.split_at_document and corpus.document_count > 1):
        return plan
    wanted = plan.training.end_token
    document = corpus.document(corpus.document_of(wanted))
    boundaries = [cut for cut in (document.start, document.stop) if 0 < cut < len(corpus)]
    return Plan.of(spec, len(corpus), min(boundaries, key=lambda cut: abs(cut - wanted)))


def count_crossing_windows(corpus: Corpus, windows: Windows) -> Work[int]:
    """Counts the windows that reach into a second document: those with its end as an input."""
    ends = corpus.tables.document_ends
    first, last = bisect_left(ends, windows.first_token + 1), bisect_left(ends, windows.end_token)
    count = counted_up_to = 0
    for block in blocks(range(first, last)):
        starts, stops = windows.holding_each(ends[block.start : block.stop] - 1)
        starts = np.maximum(starts, np.append(counted_up_to, stops[:-1]))  # each counts once
        count += int(np.maximum(0, stops - starts).sum())
        counted_up_to = int(stops[-1])
        yield Progress("Counting windows", block.start, last)
    return count
