"""The overview's map of fates, against a fate for every token."""

import random

import numpy as np
import pytest

from llmexplorer import get_tokenizer
from llmexplorer.core.base.work import finish
from llmexplorer.core.building.builder import corpus_of_text
from llmexplorer.core.cache.results import ResultCache
from llmexplorer.core.recipe.explaining.fates import map_fates
from llmexplorer.core.recipe.following import follow
from llmexplorer.core.recipe.outcome import Fate
from llmexplorer.core.recipe.settings import Recipe
from llmexplorer.core.sampling.spec import SamplingSpec


@pytest.mark.parametrize("split_by", ["tokens", "hash"])
@pytest.mark.parametrize("parts", [7, 500])
def test_each_part_has_the_shares_of_its_tokens(split_by, parts):
    lengths = random.Random(parts).choices(range(1, 12), k=40)
    text = "<|endoftext|>".join(" word" * length for length in lengths)
    corpus = finish(corpus_of_text(text, get_tokenizer()))
    recipe = Recipe(drop_if="tokens < 4", split_by=split_by)
    outcome = finish(follow(ResultCache(corpus), recipe, SamplingSpec(validation=0.3)))
    fates = np.full(len(corpus), Fate.DROPPED.value)
    for token_index in range(len(corpus)):
        for position in outcome.stream.positions_of(token_index):
            fates[token_index] = Fate.TRAIN if position < outcome.cut else Fate.VALIDATION
    slivers = fates.repeat(parts).reshape(parts, -1)
    expected = [(slivers == fate).mean(axis=1) for fate in Fate]
    assert np.allclose(finish(map_fates(corpus, outcome, parts)), expected)
