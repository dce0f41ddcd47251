"""Which window a token takes its loss from, against a loop over every cell of every window."""

import numpy as np
import pytest

from llmexplorer.core.base.work import finish
from llmexplorer.core.building.builder import corpus_of_text
from llmexplorer.core.plan.plan import plan_with
from llmexplorer.core.plan.rows import rows_of
from llmexplorer.core.plan.scored.targets import Window, targets_among
from llmexplorer.core.recipe.settings import Recipe
from llmexplorer.core.sampling.spec import SamplingSpec
from llmexplorer.core.tokenizers.registry import get_tokenizer

RECIPES = [
    Recipe(),
    Recipe(drop_if=("tokens < 6",)),
    Recipe(shuffle_documents=True, weight=(("tokens > 9", 3.0),)),
]


def by_a_loop(corpus, plan, current):
    best = {}
    for side, windows in enumerate(plan.sides):
        rows = rows_of(corpus, plan, windows.spans_of(np.arange(windows.count)))
        for number, column in np.argwhere(rows.positions >= 0).tolist():
            position, window = int(rows.positions[number, column]) + 1, Window(side, number)
            context = int(rows.position_ids[number, column]) + 1
            merit = window == current, context, -position
            token_index = plan.stream.token_index(position)
            is_own = not plan.stream.is_added(np.array([position]))[0]
            if is_own and (token_index not in best or merit > best[token_index][0]):
                best[token_index] = merit, (window, column, position, context, False)
    return {token_index: target for token_index, (_, target) in best.items()}


@pytest.mark.parametrize("recipe", RECIPES)
@pytest.mark.parametrize("method", ["sliding", "document", "pack"])
def test_the_current_window_wins_and_else_the_most_context(method, recipe):
    texts = ["tea cup " * (1 + 7 * number % 9) for number in range(14)]
    corpus = finish(corpus_of_text("<|endoftext|>".join(texts), get_tokenizer()))
    for stride, bos in [(2, False), (6, True), (9, False)]:
        stride = 6 if method == "pack" else stride
        spec = SamplingSpec(method=method, max_length=6, stride=stride, validation=0.3, bos=bos)
        plan = finish(plan_with(corpus, recipe, spec))
        for current in (None, Window(0, 2), Window(1, 1)):
            found = targets_among(corpus, plan, range(len(corpus)), current)
            assert len(found) > 50
            assert found == by_a_loop(corpus, plan, current)
