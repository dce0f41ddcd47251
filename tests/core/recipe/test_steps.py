"""What every kind of step owes to the rest of the program."""

import pickle

import pytest

from llmexplorer import open_corpus
from llmexplorer.core.base.settings import settings_of
from llmexplorer.core.base.work import finish
from llmexplorer.core.cache.results import ResultCache
from llmexplorer.core.recipe.filtering import KEPT, filter_documents
from llmexplorer.core.recipe.settings import KINDS, STORED_RECIPE, Recipe, Step

QUESTION = "which of these eight words comes first here"


@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.setting)
def test_a_kind_is_stored_drops_and_tells_why_in_another_process(kind, tmp_path):
    (tmp_path / "quiz.txt").write_text(QUESTION)
    (tmp_path / "a.txt").write_text("<|endoftext|>".join(["one", QUESTION, "one"]))
    values = {"rule": "tokens > 1", "path": str(tmp_path / "quiz.txt")}
    values["preset"] = "gopher: signal.words > 1"
    step = Step(kind.setting, values.get(kind.takes) or kind.choices[0])
    recipe = Recipe().with_step(step)
    assert settings_of(Recipe)[kind.setting].kind is kind
    assert list(STORED_RECIPE.read(STORED_RECIPE.write(recipe)).steps()) == [step]
    assert recipe.without_step(step) == Recipe()

    filtered = finish(filter_documents(ResultCache(open_corpus(tmp_path / "a.txt")), recipe))
    dropped = (filtered.dropped_by != KEPT).nonzero()[0].tolist()
    assert 0 < len(dropped) < 3
    reason = pickle.loads(pickle.dumps(filtered)).reason_of(dropped[0])
    assert reason.brief and reason.sentence.startswith("is dropped")


def test_steps_run_in_the_order_of_the_fields():
    recipe = Recipe(dedupe="exact", decontaminate="a", drop_if="n = 1", keep_if="n = 2")
    labels = ["keep if n = 2", "drop if n = 1", "overlap with a", "exact copies"]
    assert list(map(str, recipe.steps())) == labels
