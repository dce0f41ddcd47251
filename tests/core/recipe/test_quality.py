import json
from dataclasses import replace
from pathlib import Path

import pytest

from llmexplorer import open_corpus
from llmexplorer.core.base.errors import SettingError
from llmexplorer.core.base.problems import Kind
from llmexplorer.core.base.work import finish
from llmexplorer.core.cache.results import ResultCache
from llmexplorer.core.recipe.filtering import filter_documents
from llmexplorer.core.recipe.settings import STORED_RECIPE, Recipe, Step

PROSE = (
    "The ferry left at dawn with a load of apples, and nobody on the pier waved to it. By noon "
    "the wind had turned, so that the captain chose to wait behind an island. His passengers "
    "played cards, shared their bread and told long stories about the towns they would have "
    "reached before dark in better weather."
)
GERMAN = "Die Kinder gingen am Fluss entlang nach Hause, und es wurde langsam dunkel. " * 9
FEW_WORDS = Step("quality", "gopher: signal.words >= 50")


@pytest.fixture
def filtered(write):
    def run(texts, recipe):
        # A field named like a signal must not take its place in a preset.
        records = "".join(json.dumps({"text": text, "words": 0}) + "\n" for text in texts)
        cache = ResultCache(open_corpus(write(records, "a.jsonl")))
        return finish(filter_documents(cache, recipe))

    return run


def test_each_rule_has_its_own_count_and_reason(filtered):
    texts = [PROSE, "Too short.", PROSE + " #" * 9, PROSE.removesuffix(".")]
    found = filtered(texts, Recipe(quality=["gopher", "fineweb"]))
    assert len(found.removals) == 27
    assert {str(each.step): each.documents for each in found.removals if each.documents} == {
        "gopher: keep if signal.words >= 50": 1,
        "gopher: keep if signal.hashes_per_word <= 0.1": 1,
        "fineweb: keep if signal.punctuated_lines >= 0.12": 1,
    }
    assert found.reason_of(1).brief == "fails gopher: signal.words >= 50"
    assert not found.warnings


def test_rules_are_changed_switched_off_and_stored_one_by_one():
    whole = Recipe(quality="gopher")
    steps = list(whole.steps())
    values = ["gopher: signal.words >= 5", *(each.value for each in steps[1:])]
    changed = replace(whole.with_values(FEW_WORDS.kind, values), switched_off=(steps[1],))
    stored = STORED_RECIPE.read(json.loads(json.dumps(STORED_RECIPE.write(changed))))
    assert [each.value for each in stored.in_effect().steps()] == [values[0], *values[2:]]
    assert whole.with_values(FEW_WORDS.kind, [each.value for each in steps]) == whole
    assert Recipe().with_step(Step("quality", "gopher")) == whole
    assert not list(Recipe().steps())


def test_a_stored_workspace_keeps_its_rules(cli_json):
    sample = Path(__file__).parents[2] / "formats" / "v3" / "quality.llmx"
    assert [each["step"] for each in cli_json("info", sample)["steps"]] == [
        "gopher: keep if signal.words >= 2",
        "fineweb: keep if signal.duplicate_line_characters <= 0.01",
    ]


@pytest.mark.parametrize("value", ["c4", "gopher: words", "Gopher", ""])
def test_what_is_no_preset_is_refused(value):
    with pytest.raises(SettingError, match=r"gopher or fineweb|no operator"):
        Recipe(quality=value)


def test_the_warning_is_about_what_reaches_the_rules(filtered):
    texts, recipe = [PROSE, GERMAN, GERMAN], Recipe(quality=["gopher", "fineweb"])
    assert [each.kind for each in filtered(texts, recipe).warnings] == [Kind.NOT_ENGLISH_PROSE]
    assert not filtered(texts, replace(recipe, drop_if="text ~ Kinder")).warnings
