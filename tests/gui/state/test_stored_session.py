"""What a session stored keeps coming back. The samples in `v3/session` are never written again."""

import json
import shutil
from pathlib import Path

import pytest

from llmexplorer.core.base.disk.folders import config_folder
from llmexplorer.core.opening import OpenRequest
from llmexplorer.core.recipe.settings import Recipe
from llmexplorer.core.sampling.spec import SamplingSpec
from llmexplorer.gui.state.keeping import unfinished
from tests.support import ROOT

SAMPLES = ROOT / "tests" / "formats" / "v3" / "session"


def stored(folder, name):
    return json.loads((folder / name).read_bytes())


def test_typed_text_and_trials_come_back_whole_and_are_stored_alike_today(launch):
    folder = config_folder() / "session"
    shutil.copytree(SAMPLES, folder, ignore=shutil.ignore_patterns("opening.json"))
    app = launch()
    assert app["editor"].text() == 'Größe matters 🙂\n\t"twice"'
    assert app["editor"].document().isModified()
    (run,) = app.state.trials.runs
    (sample,) = stored(SAMPLES, "trials.json")["runs"]
    assert (run.settings, run.parameters, run.vocabulary) == (sample["settings"], 26816, 431)
    assert [[list(point) for point in curve] for curve in run.curves] == sample["curves"]
    assert run.mean_curve[-1].validation_loss == pytest.approx((6.051419 + 6.037395) / 2)
    app.tab("Trial")
    assert len(app.cells("trial_runs")) == 1

    app.state.trials.set_runs((run,))
    app.type_text("other words")
    (folder / "trials.json").unlink()
    app.close()
    assert stored(folder, "trials.json") == stored(SAMPLES, "trials.json")
    assert stored(folder, "typed.json") == {"text": "other words", "is_unsaved": False}


def test_an_unfinished_opening():
    flags = {"field": "body", "batch_size": 2, "tokenizer": "r50k_base"}
    request = OpenRequest(
        (Path("/data/notes.jsonl"),), flags | {"decontaminate": ["/data/test.txt"]}
    )
    left = unfinished.read(SAMPLES / "opening.json")
    assert left == (request, SamplingSpec(16, 8), Recipe(dedupe="exact"), 1)
    today = json.loads(unfinished.encode(left))
    assert today.keys() == stored(SAMPLES, "opening.json").keys()


@pytest.mark.parametrize(
    "damage",
    [{"paths": []}, {"paths": [3]}, {"overrides": {"stride": "x"}}, {"recipe": 1}, {"crashes": ""}],
)
def test_a_damaged_opening_is_passed_over(damage, write):
    damaged = json.dumps(stored(SAMPLES, "opening.json") | damage)
    assert unfinished.read(Path(write(damaged, "opening.json"))) is None
