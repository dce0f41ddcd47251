"""Each warning about the validation side, and that its fix ends it."""

import json

import pytest

from llmexplorer import open_corpus
from llmexplorer.core.base.errors import SettingError
from llmexplorer.core.base.problems import Kind
from llmexplorer.core.base.work import finish
from llmexplorer.core.plan.checks import find_problems, find_problems_without_windows
from llmexplorer.core.plan.plan import plan_with
from llmexplorer.core.recipe.overriding import overridden
from llmexplorer.core.recipe.settings import Recipe, refuse_contradictions
from llmexplorer.core.sampling.spec import SamplingSpec

TINY = {"max_length": 2, "stride": 2, "batch_size": 1, "validation": 0.1}
MANY = [f"text number {n}" for n in range(100)]


def problems(corpus, settings, find=find_problems):
    plan = finish(plan_with(corpus, *overridden(Recipe(), SamplingSpec(), {**TINY, **settings})))
    return {problem.kind: problem for problem in find(plan, corpus)}


@pytest.fixture
def corpus_of(write):
    def open_files(*files):
        lines = ["".join(json.dumps({"text": text}) + "\n" for text in file) for file in files]
        return open_corpus([write(text, f"{n}.jsonl") for n, text in enumerate(lines)])

    return open_files


@pytest.mark.parametrize(
    ("files", "settings", "kind", "words"),
    [
        (
            [MANY + MANY[:3]],
            {"keep_leaks": True},
            Kind.LEAKED_DOCUMENTS,
            "3 of 10 validation documents are",
        ),
        ([MANY[:50], MANY[50:]], {"split_at_document": True}, Kind.FEW_FILES, "last 1 of 2"),
        ([["word " * 200, "a b c"]], {}, Kind.END_ONLY_IN_VALIDATION, "only in validation"),
        ([["a b c d"] * 20], {"split_by": "hash", "validation": 0.01}, Kind.EMPTY_SIDE, "empty"),
    ],
)
def test_a_warning_and_its_fix(files, settings, kind, words, corpus_of):
    corpus = corpus_of(*files)
    for find in find_problems, find_problems_without_windows:
        (problem,) = problems(corpus, settings, find).values()
        assert problem.kind == kind
        assert words in problem.message
        assert kind not in problems(corpus, {**settings, **problem.fix.changes}, find)


@pytest.mark.parametrize(
    "steps",
    [
        {"drop_if": "text ~ [1-4]$"},
        {"split_by": "hash"},
        {"shuffle_documents": True},
        {"weight": [("text ~ [1-8]$", 0)]},
        {"weight": [("tokens > 0", 4)]},
    ],
)
def test_the_fix_for_a_short_side_works_under_a_recipe(steps, corpus_of):
    corpus = corpus_of(MANY)
    for length in 60, 100, 197:
        settings = {**steps, "max_length": length, "batch_size": 4}
        fix = problems(corpus, settings)[Kind.SHORT_SIDE].fix
        left = problems(corpus, {**settings, **fix.changes})
        assert not any(problem.blocks_export for problem in left.values())


@pytest.mark.parametrize(
    ("steps", "sampling", "cause"),
    [
        ({"split_by": "hash"}, {}, "needs a validation share"),
        ({"split_by": "hash"}, {"validation": 0.1, "split_at_document": True}, "no effect"),
        ({"validation_from": "v.txt"}, {"validation": 0.1}, "a validation share has nothing"),
        ({"validation_from": "v.txt", "split_by": "hash"}, {}, "split_by has nothing"),
        ({"split_by": "characters", "drop_if": "tokens<2"}, {"validation": 0.1}, "with drop_if"),
    ],
)
def test_contradictions_are_refused(steps, sampling, cause):
    with pytest.raises(SettingError, match=cause):
        refuse_contradictions(Recipe(**steps), SamplingSpec(**sampling))
