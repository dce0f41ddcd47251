"""Each note of a lesson is held to what the app computes for that step."""

import json
from dataclasses import replace
from functools import cache

import pytest
import torch

from llmexplorer import open_corpus
from llmexplorer.core import workspace
from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.resources import resource
from llmexplorer.core.base.work import finish
from llmexplorer.core.recipe.settings import Recipe
from llmexplorer.core.trial.running import run_trial
from llmexplorer.core.trial.runs import TrialSettings
from tests.support import ROOT, gpt2_ids

PATHS = sorted(resource("lessons").glob("*.llmx"))
SAMPLE = ROOT / "tests/formats/v3/lesson.llmx"


def steps_of(number):
    return workspace.read(PATHS[number - 1]).view.lesson.steps


def notes_of(number):
    return [step.workspace.view.note for step in steps_of(number)]


@cache
def curve_of(trial):
    settings = TrialSettings(trial.steps, trial.seeds, trial.leak)
    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # more only wait for each other on a model this small
    try:
        return finish(run_trial(open_corpus(PATHS[5]), Recipe(), trial.spec, settings)).mean_curve
    finally:
        torch.set_num_threads(threads)


@pytest.mark.parametrize("path", PATHS, ids=lambda path: path.stem)
def test_a_lesson_opens_on_its_first_step_and_survives_saving(path, tmp_path):
    saved = workspace.read(path)
    assert saved.view.lesson.as_workspace() == saved
    (tmp_path / "a.llmx").write_bytes(workspace.encode(saved, tmp_path / "a.llmx"))
    assert workspace.read(tmp_path / "a.llmx") == saved


def test_words_and_languages():
    notes, ids = notes_of(1), open_corpus(PATHS[0]).tokens.tolist()
    assert f"This text has {len(ids)}." in notes[0]
    assert f"“ was” is {ids[2]} each time" in notes[1]
    assert gpt2_ids(" was") == [ids[2]]
    assert ids[24:28] == [gpt2_ids(each)[0] for each in (" uns", "l", "ice", "able")]
    assert "uns, l, ice, able" in notes[2]
    assert [gpt2_ids(piece)[0] for piece in ("unk", "ind", "ly")] == gpt2_ids("unkindly")
    assert "unk, ind, ly" in notes[3]
    english, hindi, *_ = map(gpt2_ids, steps_of(11)[0].workspace.text.splitlines())
    assert f"takes {len(english)} tokens; Hindi takes {len(hindi)}." in notes_of(11)[0]
    assert f"with {len(gpt2_ids('雨'))}." in notes_of(11)[1]


def test_merges(cli, tmp_path):
    for size, words in [
        (257, ["in"]),
        (259, ["rain"]),
        (265, [" rain", " train", " brain", " in"]),
    ]:
        out = tmp_path / f"{size}.json"
        assert cli("train", PATHS[1], "--vocab-size", size + 1, "-o", out).status == 0
        vocabulary = json.loads(out.read_text())["model"]["vocab"]
        assert {word.replace(" ", "Ġ") for word in words} <= vocabulary.keys()
    assert [step.workspace.view.training_step for step in steps_of(2)] == [1, 3, 9]


def test_embeddings():
    with torch.random.fork_rng():
        torch.manual_seed(123)
        assert f"{torch.nn.Embedding(6, 3).weight[2, 0].item():.4f}." in notes_of(5)[0]
    assert f"{open_corpus(PATHS[4]).tokenizer.n_vocab:,} rows" in notes_of(5)[1]
    last = steps_of(5)[2].workspace
    shape = last.spec.batch_size, last.spec.max_length, last.view.embedding_width
    assert " × ".join(map(str, shape)) in last.view.note


def test_loss_overlap_and_a_leak():
    assert len({steps_of(number)[0].workspace.text for number in (6, 7, 8)}) == 1
    (plain,) = {curve_of(trial)[-1] for step in steps_of(6) for trial in step.trials}
    curve = curve_of(steps_of(6)[0].trials[0])
    assert round(curve[0].train_loss) == 5
    assert plain.validation_loss > min(point.validation_loss for point in curve) + 0.3
    assert plain.train_loss < min(plain.validation_loss, curve[0].train_loss) - 1
    apart, overlapping = (curve_of(trial)[-1] for trial in steps_of(7)[1].trials)
    assert apart.step == overlapping.step == 400
    assert overlapping.validation_loss < apart.validation_loss - 0.1
    apart, overlapping = (curve_of(trial)[-1] for trial in steps_of(7)[2].trials)
    assert overlapping.epoch == pytest.approx(apart.epoch, rel=0.1)
    assert overlapping.validation_loss > apart.validation_loss + 0.1
    honest, leaking = (curve_of(trial)[-1] for trial in steps_of(8)[1].trials)
    assert leaking.validation_loss < honest.validation_loss - 0.5


def test_the_stored_lesson_opens_without_its_file():
    lesson = workspace.read(SAMPLE).view.lesson
    assert (lesson.title, lesson.place, len(lesson.steps)) == ("Tides", 0, 2)
    assert open_corpus(SAMPLE).tokens.tolist() == gpt2_ids("The tide is in.\n")
    assert lesson.steps[1].workspace.text == "The tide is out."
    assert [(each.spec.stride, each.steps, each.leak) for each in lesson.steps[1].trials] == [
        (1, 5, True)
    ]


def test_a_small_file_travels_in_its_workspace_and_a_large_one_does_not(tmp_path):
    source, path = tmp_path / "a.txt", tmp_path / "a.llmx"
    saved = workspace.read(SAMPLE)
    saved = replace(saved, request=replace(saved.request, paths=(source,)), view=None)
    source.write_bytes(b"x" * 300_000)
    assert len(workspace.encode(saved, path)) < 5000
    source.write_bytes(data := bytes(range(256)) + "é雨🙂".encode())
    path.write_bytes(workspace.encode(saved, path))
    assert workspace.read(path).request.paths == (source,)
    source.unlink()
    assert workspace.read(path).request.paths[0].read_bytes() == data


@pytest.mark.parametrize(
    "change",
    [{"steps": []}, {"steps": [3]}, {"steps": ["sources"]}, {"place": 9}, {"title": 1}],
)
def test_a_damaged_lesson_is_refused(change, write):
    document = json.loads(SAMPLE.read_text())
    document["view"]["lesson"] |= change
    with pytest.raises(ExplorerError, match="damaged"):
        workspace.read(write(json.dumps(document), "a.llmx"))
