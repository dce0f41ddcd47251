"""Drop the documents that share a run of words with a test set."""

import os
from functools import partial

from llmexplorer.core.base.arrays import Flags
from llmexplorer.core.base.work import Work
from llmexplorer.core.cache.results import ResultCache
from llmexplorer.core.recipe.steps.kind import NO_MATCH, Drops, Reason, StepKind


class Decontaminate(StepKind):
    setting, takes = "decontaminate", "path"
    help = "drop the documents that share 13 words in a row with this test set"
    offers = (("Drop &overlap with a test set…", ""),)
    question = "Choose a test set"

    def label(self, value: str) -> str:
        return f"overlap with {os.path.basename(value)}"

    def run(self, cache: ResultCache, value: str, is_left: Flags) -> Work[Drops]:
        from llmexplorer.core.similarity.overlap import overlaps_with

        overlaps = yield from overlaps_with(cache, value)
        why = partial(_why, os.path.basename(value), overlaps.labels)
        return Drops(overlaps.strings != NO_MATCH, why, overlaps.strings, overlaps)


def _why(test_set: str, labels: dict[int, str], document: int, string: int) -> Reason:
    return Reason(f"overlaps {labels[string]}", f"is dropped, since it overlaps {test_set}")
