"""A recipe's stream, against documents joined by a plain loop."""

import numpy as np
import pytest

from llmexplorer import get_tokenizer
from llmexplorer.core.base.work import finish
from llmexplorer.core.building.builder import corpus_of_text
from llmexplorer.core.cache.results import ResultCache
from llmexplorer.core.recipe.following import follow
from llmexplorer.core.recipe.settings import Recipe
from llmexplorer.core.sampling.spec import SamplingSpec
from tests.support import gpt2_ids

TEXTS = ["one two three", "cookies", "four five six seven", "cookies", "eight nine"]
END = "<|endoftext|>"


@pytest.mark.parametrize(
    ("settings", "documents"),
    [
        ({"drop_if": "tokens < 3"}, [0, 2]),
        ({"keep_if": "text ~ ^e|^o"}, [0, 4]),
        ({"dedupe": "exact"}, [0, 1, 2, 4]),
        ({"weight": [("text = cookies", 0), ("tokens<3", 3)]}, [0, 2, 4, 4, 4]),
    ],
)
def test_the_stream_is_the_chosen_documents_end_to_end(settings, documents):
    corpus = finish(corpus_of_text(END.join(TEXTS), get_tokenizer()))
    stream = finish(follow(ResultCache(corpus), Recipe(**settings), SamplingSpec())).stream
    expected = gpt2_ids("".join(TEXTS[each] + END for each in documents))
    for start in range(len(expected)):
        assert stream.read(range(start, start + 5)).tolist() == expected[start : start + 5]
    homes = stream.token_indices(np.arange(len(stream))).tolist()
    for token_index, token_id in enumerate(corpus.tokens.tolist()):
        at = [p for p, home in enumerate(homes) if (home, expected[p]) == (token_index, token_id)]
        assert stream.positions_of(token_index) == at
