"""The column `loss` in the app. A rule on it keeps the model under which it was made."""

from dataclasses import replace

from llmexplorer.core.cache.results import ResultCache
from llmexplorer.core.columns.column import Column
from llmexplorer.core.columns.registry import LOSS, columns_of
from llmexplorer.core.corpus.documents import document_lengths
from llmexplorer.core.recipe.scoring import with_model
from llmexplorer.core.recipe.settings import Recipe
from llmexplorer.core.scoring.cost import cost_line
from llmexplorer.gui.state.model.subject import Subject


def with_loaded_model(state: Subject, recipe: Recipe) -> Recipe:
    if recipe.model or state.model_facts is None:
        return recipe
    model = state.model
    return replace(recipe, model=model.source, heads=model.heads, device=model.device)


def with_needed_model(state: Subject, recipe: Recipe) -> Recipe:
    """Returns a recipe that names a model only while one of its rules is on `loss`."""
    if not recipe.names_loss:
        return recipe.without_model()
    return with_loaded_model(state, recipe)


def column_cache(state: Subject) -> ResultCache:
    """Returns the cache from which every column, `loss` too, can be had."""
    recipe = with_loaded_model(state, state.recipe)
    return with_model(state.recipe_runner.cache, recipe, state.spec_in_effect)


def columns_in(state: Subject) -> dict[str, Column]:
    """Returns the columns to offer. The meaning of `loss` says what it costs."""
    model, facts = with_loaded_model(state, state.recipe).model, state.model_facts
    columns = columns_of(state.corpus, has_model=model is not None)
    if facts is None or model != state.model.source:
        meaning = f"Mean loss under {model}, which the recipe's rules use"
    else:
        length = state.spec_in_effect.max_length
        tokens = state.recipe_runner.cache.remember(document_lengths).clip(max=length).sum()
        cost = cost_line(facts, int(tokens), length)
        meaning = f"Mean loss of its first {length:,} targets under {facts.name}: {cost}"
    return {
        name: replace(each, meaning=meaning) if each == LOSS else each
        for name, each in columns.items()
    }
