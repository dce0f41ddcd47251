"""Settings belong to their corpus, and nothing is lost: not by quitting, a crash or a slip."""

import json
import shutil

from PySide6.QtCore import QMimeData, QPointF, Qt
from PySide6.QtGui import QDropEvent
from PySide6.QtWidgets import QApplication

from llmexplorer.cli.arguments import parse, request_of
from llmexplorer.core.base.disk.folders import config_folder
from llmexplorer.core.plan.checks import find_problems
from llmexplorer.core.plan.presets import STORY_SPEC
from llmexplorer.core.recipe.settings import Recipe
from llmexplorer.core.sampling.spec import SamplingSpec
from llmexplorer.core.trial.runs import Point, Run
from llmexplorer.gui.widgets.messages import SoleBanner
from tests.gui.driver import CTRL, LEFT, NONE, SHIFT
from tests.support import gpt2_ids

STORY = "It was a long story, and it was told twice.<|endoftext|>" * 9


def errors(app):
    problems = find_problems(app.state.plan, app.state.corpus)
    return [each.message for each in problems if each.blocks_export]


def test_each_corpus_starts_with_settings_that_fit_and_keeps_its_own(app, write):
    turns = [{"role": "user", "content": "Hi there"}, {"role": "assistant", "content": "Hello"}]
    chats = write(json.dumps({"messages": turns}) + "\n", "chats.jsonl")
    story = write(STORY, "story.txt")
    app.open(chats)
    assert (app.state.spec.method, app.state.spec.loss, errors(app)) == ("document", "answers", [])
    app.open(story)
    assert app.state.spec == STORY_SPEC
    app.set(max_length=32)
    app.open(write("an extraordinary text " * 20_000, "large.txt"))
    assert (app.state.spec, app.state.word) == (SamplingSpec(), " extraordinary")
    for text in ["Hi there", "Hello, do you like tea?", STORY[:75]]:
        app.type_text(text)
        assert errors(app) == []
    for name, text in [("train", "A few words to train on, and no more"), ("val", "Hello")]:
        tiny = write(json.dumps({"text": text}) + "\n", f"tiny/{name}.jsonl").parent
    app.open(tiny)
    assert (app.state.plan.validation.count, errors(app)) == (1, [])
    app.open(story)
    assert app.state.spec.max_length == 32
    app.window.files.open(request_of(parse([str(chats), "--batch-size", "3"])))
    app.settle()
    assert (app.state.spec.batch_size, app.state.spec.loss) == (3, "answers")


def test_a_text_of_one_token_gets_a_note_and_no_red_error(app, write):
    app.open(write("Hello"))
    notice = app["sampling_problems"].findChild(SoleBanner).notice
    assert (notice.kind, notice.text.endswith("Add more text.")) == ("note", True)
    app.open(write("Hello there", "two.txt"))
    app.set(max_length=2)
    assert app["sampling_problems"].findChild(SoleBanner).notice.kind == "error"


def test_each_page_comes_back_with_its_tab_and_the_word_with_its_tools(launch):
    first = launch()
    first.type_into("word", "printer")
    for title in ("Batches", "Statistics", "Vocabulary"):
        first.tab(title)
    first.close()
    app = launch()
    app.settle()
    shown = [app.state.view.tab]
    for page in ("Corpus", "Sampling"):
        app.click(f"page_{page.lower()}")
        shown.append(app.state.view.tab)
    assert shown == ["Vocabulary", "Statistics", "Batches"]
    assert app["fill_word"].isVisible()


def test_the_app_comes_back_after_a_crash(launch, write, tmp_path, monkeypatch):
    first, story = launch(), write(STORY, "story.txt")
    first.type_text("words of my own")
    first.open(story)
    first.set(max_length=5)
    first.state.change_recipe(dedupe="exact")
    runs = (Run({"steps": 2, "stride": 4}, ((Point(2, 0.5, None, 3.25),),), 10, 20, ("a note",)),)
    first.state.trials.set_runs(runs)
    first.wait((config_folder() / "session" / "trials.json").exists)
    left = shutil.copytree(config_folder(), tmp_path / "left")  # as a crash would leave it
    monkeypatch.setenv("LLMEXPLORER_CONFIG_DIR", str(left))
    app = launch()
    app.settle()
    chosen = "story.txt", 5, Recipe(dedupe="exact")
    assert (app.state.corpus.name, app.state.spec.max_length, app.state.recipe) == chosen
    assert (app["editor"].text(), app.state.trials.runs) == ("words of my own", runs)
    app.menu("Open the sample")
    assert app.window.close()  # without a question about the typed text

    app = launch()
    assert (app.state.spec, app.state.recipe) == (STORY_SPEC, Recipe())
    app.window.files.open_recent(app.window.preferences.recent[0])
    app.settle()
    assert (app.state.corpus.name, app.state.spec.max_length, app.state.recipe) == chosen
    app.close()

    story.unlink()
    app = launch()
    app.settle()
    assert (app.painted_ids()[:2], errors(app)) == ([464, 7404], [])
    assert "did not come back" in app.labels()


def test_undo_and_redo_cover_settings_steps_and_the_tokenizer(app, write):
    state = app.state
    app.open(write(STORY, "story.txt"))
    seen = []

    def now():
        app.settle()
        return state.spec, state.recipe, state.corpus.tokenizer.name

    for change in [
        lambda: app.set(max_length=16),
        lambda: state.change_recipe(dedupe="exact"),
        lambda: app.window.opener.switch_tokenizer("r50k_base"),
        lambda: state.choose_method("document"),
    ]:
        seen.append(now())
        change()
    seen.append(now())
    app["max_length"].setFocus()
    for earlier in reversed(seen[:-1]):
        app.shortcut(Qt.Key.Key_Z)
        assert now() == earlier
    assert not state.can_undo
    for later in seen[1:]:
        app.shortcut(Qt.Key.Key_Z, CTRL | SHIFT)
        assert now() == later


def test_pasted_and_dropped_text_opens(app):
    QApplication.clipboard().setText("pasted words")
    app.view.setFocus()
    app.shortcut(Qt.Key.Key_V)
    assert app.painted_ids() == gpt2_ids("pasted words")
    content = QMimeData()
    content.setText("some dropped words")
    app.window.dropEvent(QDropEvent(QPointF(9, 9), Qt.DropAction.CopyAction, content, LEFT, NONE))
    app.settle()
    assert (app.painted_ids(), errors(app)) == (gpt2_ids("some dropped words"), [])
