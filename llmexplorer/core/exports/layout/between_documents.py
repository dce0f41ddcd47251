"""Plan for a format that holds whole documents, so that validation starts between two."""

from dataclasses import replace

from llmexplorer.core.base.work import Work
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.plan.plan import Plan, plan_with
from llmexplorer.core.recipe.settings import Recipe
from llmexplorer.core.sampling.spec import SamplingSpec


def plan_between_documents(corpus: Corpus, recipe: Recipe, spec: SamplingSpec) -> Work[Plan]:
    """Moves a cut by tokens between two documents, or in a lone one, between two characters."""
    if not spec.validation or recipe.split_by != "tokens" or recipe.validation_from:
        return (yield from plan_with(corpus, recipe, spec))
    spec = replace(spec, split_at_document=True)
    plan = yield from plan_with(corpus, recipe, spec)
    if not (plan.validation and plan.validation.token_count):
        return plan
    cut = whole = plan.stream.token_index(plan.validation.first_token)
    start, pieces = (
        corpus.document(corpus.document_of(cut)).start,
        corpus.tokenizer.vocabulary.pieces,
    )
    while whole > start and b"\x80" <= pieces[corpus.tokens[whole]][:1] < b"\xc0":
        whole -= 1  # this token goes on with a character
    if whole == cut:
        return plan
    share = 1 - (whole - start + 0.5) / (cut - start + plan.validation.token_count)
    moved = yield from plan_with(corpus, recipe, replace(spec, validation=share))
    return Plan.of(spec, moved.stream, moved.training.token_count, moved.outcome)
