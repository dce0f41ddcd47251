"""The column `loss` on the Corpus page, against transformers."""

import json
import threading

import pytest

from llmexplorer.core.base.work import Progress, finish
from llmexplorer.core.recipe.outcome import Fate
from llmexplorer.core.recipe.settings import Recipe
from tests.cli.test_score import TEXTS, document_loss, tiny_model
from tests.support import gpt2_ids


@pytest.fixture
def page(app, write):
    app.open(write("".join(json.dumps({"text": text}) + "\n" for text in TEXTS), "notes.jsonl"))
    app.tab("Documents")
    turn = threading.Lock()

    def one_at_a_time(function, *arguments):
        """Stands in for children, which would each import torch. A model serves one thread."""
        yield Progress("Starting")
        with turn:
            return finish(function(*arguments))

    app.state.recipe_runner.cache.run = one_at_a_time
    return app


def test_loss_comes_with_a_model_and_follows_max_length(page, tmp_path):
    model, state, box = tiny_model(tmp_path / "tiny"), page.state, page["signal_columns"]
    assert box.findData("loss") == page["values_of"].findData("loss") == -1
    state.model.choose(str(tmp_path / "tiny"))
    page.wait(lambda: state.model_facts)
    assert "under tiny: about 1 s" in page["values_of"].meaning_of("loss")
    box.activated.emit(box.findData("loss"))
    state.set_recipe(Recipe(drop_if="loss > 12"))
    assert state.recipe.model == str(tmp_path / "tiny")
    for max_length in (8, 2):
        state.change_spec(max_length=max_length)
        page.settle()
        expected = [document_loss(model, gpt2_ids(text), max_length).expected for text in TEXTS]
        shown = [float(row[-2]) for row in page.cells("documents")]
        assert shown == pytest.approx(expected, abs=0.01)
        assert (state.outcome.fates == Fate.DROPPED).tolist() == [each > 12 for each in expected]
    state.change_recipe(drop_if=())
    assert state.recipe == Recipe()
