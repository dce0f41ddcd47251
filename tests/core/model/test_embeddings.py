"""The tables against `torch.nn.Embedding`, and neighbours against `cosine_similarity`."""

import numpy as np
import pytest
import torch

from llmexplorer.core.base.work import finish
from llmexplorer.core.model import embedding_code, embeddings
from llmexplorer.core.model.embeddings import BOOK_EXAMPLE, Seeded, nearest, strip_of
from llmexplorer.core.model.gpt import GPT, GPTConfig
from llmexplorer.core.model.language_model import from_gpt


def layers(seeded):
    torch.manual_seed(seeded.seed)
    rows = seeded.vocab_size, seeded.context
    return [torch.nn.Embedding(count, seeded.width).weight.detach() for count in rows]


def tiny(**kept):
    torch.manual_seed(0)
    return from_gpt(GPT(GPTConfig(6, context=4, width=8, layers=1, heads=1)), "tiny", **kept)


def test_the_small_example_has_the_books_values():
    table = finish(strip_of(None, BOOK_EXAMPLE, range(3))).tokens
    assert table[0] == pytest.approx([0.3374, -0.1778, -0.1690], abs=5e-5)
    assert table[3] == pytest.approx([-0.4015, 0.9666, -1.1481], abs=5e-5)
    names = {}
    exec(embedding_code.example_code(), names)
    assert np.array_equal(names["token_embeddings"].detach(), table[[2, 3, 5, 1]])


@pytest.mark.parametrize("most_kept", [0, 10**6])
def test_tables_drawn_in_blocks_are_those_drawn_at_once(monkeypatch, most_kept):
    monkeypatch.setattr(embeddings, "_BLOCK_NUMBERS", 100)
    monkeypatch.setattr(embeddings, "_MOST_KEPT_NUMBERS", most_kept)
    random = np.random.default_rng(1)
    for seed in range(200):
        seeded = Seeded(*random.integers(1, [250, 120, 12]).tolist(), seed)
        first = int(random.integers(seeded.width))
        strip = finish(strip_of(None, seeded, range(first, first + 4)))
        for found, table in zip((strip.tokens, strip.positions), layers(seeded), strict=True):
            assert np.array_equal(found, table[:, first : first + 4]), seeded


def test_a_vast_position_table_is_drawn_only_as_far_as_it_is_shown():
    strip = finish(strip_of(None, Seeded(16, 10**12, 16, 5), range(2)))
    assert strip.positions.shape == (embeddings.MOST_POSITIONS, 2)
    assert np.array_equal(strip.positions[:64], layers(Seeded(16, 64, 16, 5))[1][:, :2])


@pytest.mark.parametrize("token_id", [0, 16, 299])
def test_neighbours_are_the_highest_cosines_among_the_tokenizers_ids(monkeypatch, token_id):
    monkeypatch.setattr(embeddings, "_BLOCK_NUMBERS", 100)
    seeded = Seeded(320, 4, 7, 9)
    table = layers(seeded)[0]
    cosines = torch.cosine_similarity(table[:300], table[token_id][None]).topk(21)
    found = finish(nearest(None, seeded, token_id, 300, 20))
    assert [each.token_id for each in found] == cosines.indices[1:].tolist()
    assert [each.similarity for each in found] == pytest.approx(cosines.values[1:], abs=1e-5)


def test_in_a_trial_only_kept_tokens_have_and_are_neighbours():
    model = tiny(kept_ids=torch.tensor([40, 7, 12, 3, 9]), vocab_size=50)
    assert {each.token_id for each in finish(nearest(model, None, 7, 50, 9))} == {40, 12, 3, 9}
    assert finish(nearest(model, None, 8, 50, 9)) is None


def test_without_a_position_table_the_input_is_the_tokens_row(monkeypatch):
    model = tiny()
    model.position_table = None
    strip = finish(strip_of(model, None, range(8)))
    assert np.array_equal(strip.input_row(5, 2), model.token_table[5])
    monkeypatch.setattr("llmexplorer.core.model.loading.load_model", lambda *_, **__: model)
    lookup, names = embedding_code.Lookup(np.array([[1, 5]]), None, 0), {}
    exec(embedding_code.model_code("it's", None, lookup, has_positions=False), names)
    assert np.array_equal(names["input_embeddings"][0, 1], strip.input_row(5, 1))
