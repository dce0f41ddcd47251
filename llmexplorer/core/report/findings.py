"""The facts of a report."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from llmexplorer.core.analysis.repeated_lines import RepeatedLine, find_repeated_lines
from llmexplorer.core.analysis.statistics import Statistics, compute_statistics
from llmexplorer.core.base.work import Work
from llmexplorer.core.building.edit_effects import EditEffect, effects_of, unedited
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.corpus.documents import text_length
from llmexplorer.core.corpus.places import place_of
from llmexplorer.core.exports.layout.manifest import hash_file
from llmexplorer.core.plan.checks import find_problems, refuse_what_the_corpus_lacks
from llmexplorer.core.plan.plan import Plan, plan_with
from llmexplorer.core.recipe.filtering import Removal
from llmexplorer.core.recipe.outcome import Fate, Outcome
from llmexplorer.core.recipe.settings import Recipe
from llmexplorer.core.recipe.steps.kind import NO_MATCH
from llmexplorer.core.sampling.spec import SamplingSpec
from llmexplorer.core.sources.finding.listing import list_sources
from llmexplorer.core.sources.options import ReadingOptions

EXAMPLES = 3  # of each edit and step
_EXAMPLE_TOKENS = 400
_REPEATED_LINES = 10


class Example(NamedTuple):
    document: int
    place: str
    reason: str  # only where it says more than the step: what the document is a copy of
    text: str  # its start


class StepFindings(NamedTuple):
    removal: Removal
    examples: list[Example]


@dataclass(frozen=True, eq=False)
class Findings:
    corpus: Corpus
    plan: Plan
    test_sets: list[dict[str, Any]]  # name, bytes and sha256, like the corpus's sources
    edits: list[EditEffect]
    steps: list[StepFindings]
    as_read: Statistics
    before: Statistics  # the steps, and after the edits
    after: Statistics
    repeated_lines: list[RepeatedLine]  # in what is kept
    warnings: list[str]


def gather(corpus: Corpus, recipe: Recipe, spec: SamplingSpec) -> Work[Findings]:
    plan = yield from plan_with(corpus, recipe, spec)
    refuse_what_the_corpus_lacks(plan, corpus)
    outcome = plan.outcome
    as_read = before = after = yield from compute_statistics(corpus)
    if corpus.reading.edits:
        as_read = yield from compute_statistics((yield from unedited(corpus)))
    is_kept = None
    if outcome and outcome.kept_count < corpus.document_count:
        is_kept = outcome.fates != Fate.DROPPED
        after = yield from compute_statistics(corpus, is_kept)
    problems = [*corpus.facts.warnings, *find_problems(plan, corpus)]
    return Findings(
        corpus=corpus,
        plan=plan,
        test_sets=(yield from _test_sets(recipe.in_effect())),
        edits=(yield from effects_of(corpus)),
        steps=_steps(corpus, outcome) if outcome else [],
        as_read=as_read,
        before=before,
        after=after,
        repeated_lines=(yield from find_repeated_lines(corpus, is_kept, _REPEATED_LINES)),
        warnings=[problem.for_commands() for problem in problems],
    )


def _test_sets(recipe: Recipe) -> Work[list[dict[str, Any]]]:
    found = []
    for root in recipe.decontaminate:
        files = list_sources([Path(root)], ReadingOptions()).files
        for path in dict.fromkeys(file.path for file in files):  # an archive holds several
            sha256 = yield from hash_file(path)
            found.append({"name": path.name, "bytes": path.stat().st_size, "sha256": sha256})
    return found


def _steps(corpus: Corpus, outcome: Outcome) -> list[StepFindings]:
    steps = []
    for position, removal in enumerate(outcome.filtered.removals):
        dropped = np.flatnonzero(outcome.filtered.dropped_by == position)
        spread = np.linspace(0, len(dropped) - 1, min(EXAMPLES, len(dropped))).astype(np.int64)
        examples = [_example(corpus, outcome, document) for document in dropped[spread].tolist()]
        steps.append(StepFindings(removal, examples))
    return steps


def _example(corpus: Corpus, outcome: Outcome, document: int) -> Example:
    start = corpus.document(document).start
    text = corpus.text(start, start + min(_EXAMPLE_TOKENS, text_length(corpus, document)))
    has_match = outcome.filtered.matched[document] != NO_MATCH
    reason = outcome.filtered.reason_of(document).brief if has_match else ""
    return Example(document, str(place_of(corpus, start)), reason, text)
