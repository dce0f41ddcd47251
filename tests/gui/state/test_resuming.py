"""An opening that is cut short goes on at the next start, and a bad file traps nobody."""

import shutil
import time
from dataclasses import replace
from pathlib import Path

import pytest

from llmexplorer.core.base.disk.folders import config_folder
from llmexplorer.core.base.work import Progress, finish
from llmexplorer.core.opening import OpenRequest, open_anything
from llmexplorer.core.recipe.settings import Recipe
from llmexplorer.gui.state import opener
from tests.support import gpt2_ids

STORY = "It was a long story, and it was told twice.\n" * 9


@pytest.fixture
def slow(monkeypatch):
    """Openings of the names in it never end. The value tells whether a part of them shows."""
    names = {}

    def opening(request, *policy):
        opened = finish(open_anything(request))
        name = opened.corpus.name
        so_far = replace(opened.corpus, complete=False) if names.get(name) else None
        while name in names:
            yield Progress("Reading", 1, 2, partial=so_far)
            time.sleep(0.005)
        return opened

    monkeypatch.setattr(opener, "open_anything", opening)
    return names


@pytest.fixture
def crash(tmp_path):
    """Ends the app, and takes back all that it wrote on its way out."""

    def end(app):
        left = shutil.copytree(config_folder(), tmp_path / "left")
        app.close()
        shutil.rmtree(config_folder())
        shutil.move(left, config_folder())

    return end


@pytest.fixture
def first(launch, write):
    app = launch()
    app.open(write("The text from before, which is a short one.", "before.txt"))
    app.wait((config_folder() / "session" / "last.llmx").exists)
    return app


@pytest.fixture
def story(write):
    return write(STORY, "story.txt")


def test_flags_and_choices_come_back_with_a_corpus_that_was_loading(
    first, launch, slow, story, monkeypatch, tmp_path
):
    slow["story.txt"] = True
    monkeypatch.chdir(tmp_path)
    flags = {"document_per": "line", "batch_size": 1, "keep_if": "tokens > 1"}
    first.window.files.open(OpenRequest((Path("story.txt"),), flags))
    first.wait(lambda: first.state.corpus.name == "story.txt")
    first.state.change_spec(max_length=5)
    first.state.change_recipe(dedupe="exact")
    first.close()
    monkeypatch.chdir(tmp_path.parent)
    for _ in range(3):  # quitting is no crash, however often
        launch().close()
    slow.clear()
    app = launch()
    app.settle()
    corpus, spec = app.state.corpus, app.state.spec
    assert (corpus.name, corpus.complete, corpus.document_count) == ("story.txt", True, 9)
    assert (spec.max_length, spec.batch_size) == (5, 1)
    assert app.state.recipe == Recipe(keep_if="tokens > 1", dedupe="exact")
    assert app.window.preferences.recent[0].paths == (story,)
    app.close()
    assert not (config_folder() / "session" / "opening.json").exists()


def test_a_crash_before_the_first_tokens_keeps_the_earlier_recipe(
    first, launch, slow, story, crash, write
):
    first.open(story)
    first.state.change_spec(max_length=6)
    first.state.change_recipe(dedupe="exact")
    first.open(write("Another text, with other words in it.", "other.txt"))
    slow["story.txt"] = False
    first.window.open_paths([story])
    first.wait((config_folder() / "session" / "opening.json").exists)
    crash(first)
    slow.clear()
    app = launch()
    app.settle()
    assert app.state.corpus.tokens.tolist() == gpt2_ids(STORY)
    assert (app.state.spec.max_length, app.state.recipe) == (6, Recipe(dedupe="exact"))


@pytest.mark.parametrize("was_open", [False, True])
def test_a_file_that_crashes_the_app_twice_stays_closed(
    first, launch, slow, story, crash, was_open
):
    if was_open:
        first.open(story)
        first.close()
    slow["story.txt"] = False
    if was_open:
        crash(launch())
    else:
        first.window.open_paths([story])
        first.wait((config_folder() / "session" / "opening.json").exists)
        crash(first)
    second = launch()
    assert second.window.opener.has_yet_to_resume
    crash(second)
    app = launch()
    app.settle()
    assert (app.state.corpus.name == "before.txt") != was_open
    assert "stopped twice while opening story.txt" in app.labels()
    slow.clear()
    app.click("Open it anyway")
    app.settle()
    assert app.state.corpus.name == "story.txt"


@pytest.mark.parametrize("end", ["fails", "is cancelled"])
def test_an_opening_that_ends_badly_leads_to_the_corpus_before(first, launch, slow, story, end):
    slow["story.txt"] = False
    first.window.open_paths([story])
    first.close()
    if end == "fails":
        story.unlink()
    app = launch()
    if end == "is cancelled":
        app.window.opener.job.cancel()
    app.settle()
    assert app.state.corpus.name == "before.txt"
    assert ("did not come back" in app.labels()) == (end == "fails")
    app.close()
    assert not (config_folder() / "session" / "opening.json").exists()
