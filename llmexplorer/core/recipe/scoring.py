"""Give the column `loss` the model that a recipe names, and the sampling's max_length."""

from llmexplorer.core.cache.results import ResultCache
from llmexplorer.core.recipe.joining import bos_token, with_bos_decided
from llmexplorer.core.recipe.settings import Recipe
from llmexplorer.core.sampling.spec import SamplingSpec
from llmexplorer.core.scoring.scorer import Scorer, stamp_of


def with_model(cache: ResultCache, recipe: Recipe, spec: SamplingSpec) -> ResultCache:
    if recipe.model is None:
        return cache.with_scorer(None)
    corpus = cache.corpus
    scorer = Scorer(
        recipe.model,
        recipe.heads,
        spec.max_length,
        bos_token(corpus) if with_bos_decided(corpus, spec).bos else None,
        spec.loss == "answers",
        stamp_of(recipe.model),
        recipe.device,
    )
    return cache.with_scorer(scorer)
