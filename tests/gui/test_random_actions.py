"""Seeded random use. pytest-qt fails on any exception, and the `launch` fixture on any leak."""

import json
import os
import random
import re
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QDoubleSpinBox, QFileDialog

from llmexplorer import export_corpus, load_batches
from llmexplorer.core.plan.presets import PRESETS
from llmexplorer.core.plan.rows import rows_of
from llmexplorer.core.recipe.settings import Recipe, Step
from llmexplorer.gui.pages.contents import PAGE_OF_TAB
from tests import plain
from tests.gui.driver import CTRL, NONE, SHIFT
from tests.gui.pages.corpus.test_recipe_card import write_rule
from tests.gui.plain_views import PlainViews
from tests.support import AWKWARD, ROOT, SAMPLE_TEXT, as_lists, plain_windows

KEYS = [
    getattr(Qt.Key, f"Key_{name}") for name in ("Left", "Right", "Up", "Down", "End", "PageDown")
]
WORDS = sorted(set(re.findall(r"[a-z]+", SAMPLE_TEXT)))
QUIZ = "Which planet has the longest day of all the planets"
RULES = ["score < 3", "score >= 2", "lang = d", "tokens > 5", "text ~ e", "file != a.jsonl"]


class Monkey:
    def __init__(self, app, chance, write, folder):
        self.app, self.chance, self.folder = app, chance, folder
        often = ["act_method", "act_recipe", "act_turn", "act_press", "act_tab"]
        self.weights = dict.fromkeys(often, 2)
        self.paths = [
            write(SAMPLE_TEXT * 3, "small.txt"),
            write(SAMPLE_TEXT * 130, "large.txt"),
            write("a", "tiny.txt"),
            write(
                '{"text": "one two"}\n{"text": "مرحبا 🙂"}\nbroken\n' * 40, "folder/a.jsonl"
            ).parent,
            write(b"\0\1", "binary.dat"),
            folder / "missing.txt",
            export_corpus(SAMPLE_TEXT, folder / "flat", format="llmc", max_length=9)[0].parent,
            ROOT / "tests/formats/v1/lesson.llmx",
            ROOT / "resources/lessons/10-what-a-mask-hides.llmx",
        ]

    def act_open(self):
        self.app.window.open_paths([self.chance.choice(self.paths)])

    def act_switch_tokenizer(self):
        choices = ["gpt2", "gpt2", "nonesuch", str(ROOT / "tests/formats/v1/tokenizer.json")]
        box = self.chance.choice(self.app.window.findChildren(type(self.app["tokenizer"])))
        box.requested.emit(self.chance.choice(choices))

    def act_turn(self):
        name = self.chance.choice(["max_length", "stride", "batch_size", "validation"])
        self.app[name].setValue(self.chance.choice([0, 1, 2, 3, 5, 8, 13, 40, 90, 2000]))

    def act_method(self):
        names = ["method_sliding", "method_document", "method_pack", "truncate", "trim", "bos"]
        self.app[self.chance.choice([*names, "loss_all", "loss_answers", "more_sampling"])].click()

    def act_recipe(self):
        state, pick = self.app.state, self.chance.choice
        rule = pick(["tokens > 3", "tokens < 4", "tokens > 0", "nonesuch = 1"])
        step = pick([Step("drop_if", rule), Step("keep_if", rule), Step("dedupe", "exact")])
        pick(
            [
                lambda: state.set_recipe(state.recipe.with_step(step)),
                lambda: state.set_recipe(Recipe().with_step(step)),
                lambda: state.change_recipe(split_by=pick(["tokens", "hash", "characters"])),
                lambda: state.change_recipe(weight=[(rule, pick([0, 0.5, 3]))]),
                lambda: state.change_recipe(shuffle_documents=pick([True, False])),
                self.app[pick([preset.key for preset in PRESETS])].click,
                state.undo,
            ]
        )()
        pick([self.app.settle, str])()

    def act_press(self):
        names = [
            "shuffle",
            "drop_last",
            "Pieces",
            "half",
            "next_window",
            "play",
            "next_hit",
            "Cancel",
        ]
        names += ["Train", "next_batch", "split_at_document", "mark_split_words", "previous_merge"]
        buttons = self.app.window.findChildren(QAbstractButton)
        usable = [b for b in buttons if b.isVisible() and {b.text(), b.objectName()} & set(names)]
        if usable:
            self.chance.choice(usable).click()

    def act_tab(self):
        self.app.window.bench.show_tab(self.chance.choice(list(PAGE_OF_TAB)))

    def act_table(self):
        tables = self.app.window.findChildren(type(self.app["batch_inputs"]))
        for table in (each for each in tables if each.isVisible() and each.model().rowCount()):
            self.app.click_cell(
                table.objectName(), self.chance.randrange(table.model().rowCount()), 0
            )
            return

    def act_move(self):
        self.app.wheel(self.chance.randint(-9, 30))
        QTest.keyClick(
            self.app.view, self.chance.choice(KEYS), self.chance.choice([NONE, SHIFT, CTRL])
        )

    def act_search(self):
        self.app.type_into("find", self.chance.choice(["the", "e", "zzz", "[11, 290]"]), enter=True)

    def act_type(self):
        self.app.type_text("".join(self.chance.choices(AWKWARD, k=self.chance.choice([0, 3, 60]))))

    def act_resize(self):
        self.app.state.zoom_by(self.chance.randint(-2, 2))
        self.app.window.resize(self.chance.randint(1000, 1600), self.chance.randint(600, 1000))

    def act_export(self):
        app, out = self.app, self.folder / f"{self.chance.random()}.pt"
        app.settle()
        if app.state.plan.training.row_count * app.state.spec.max_length > 2_000_000:
            return
        app.export(out)
        if out.exists() and app.state.side is app.state.plan.training:
            app.wait(lambda: app.state.batch_index is not None)
            batch_index = app.state.batch_index
            expected = as_lists([load_batches(out)[batch_index]])[0]
            assert app.batch() == tuple(rows[:200] for rows in expected)
        app.window.dialogs.export().reject()

    def act_wait(self):
        self.app.settle()

    def check(self):
        app, state = self.app, self.app.state
        app.window.grab()
        ids = state.corpus.ids(state.visible.start, state.visible.stop)
        laid_out = [each for row in app.view.rows for cell in row.cells for each in cell.ids]
        assert laid_out[: len(ids)] == ids
        for name in ("max_length", "stride", "batch_size"):
            assert app[name].value() == getattr(state.spec, name)
        assert app["tokenizer"].currentData() == state.corpus.tokenizer.source
        assert app["summary"].text().startswith(f"{state.plan.training.count:,} window")
        stream = state.plan.stream
        for position in stream.positions_of(state.selection[0]) if state.selection else ():
            assert (
                stream.read(range(position, position + 1))
                == state.corpus.tokens[state.selection[0]]
            )
        model, length = app["batch_inputs"].model(), state.plan.spec.max_length
        if model.rowCount():
            start = state.side.start(model.window_index(0))
            first_rows = [
                app.cells(name, Qt.ItemDataRole.UserRole, 1)[0]
                for name in ("batch_inputs", "batch_targets")
            ]
            spans = state.side.spans_of(np.array([model.window_index(0)]))
            rows = rows_of(state.corpus, state.plan, spans)
            width = model.columnCount() if state.plan.spec.trim else length
            assert first_rows == [rows.inputs[0, :width].tolist(), rows.targets[0, :width].tolist()]
            if state.plan.spec.by_document or state.plan.spec.loss != "all":
                return
            assert [tuple(first_rows)] == plain_windows(
                state.plan.stream.read(range(start, start + length + 1)).tolist(), length, 1
            )


class RecordsMonkey(Monkey):
    """Stays with records that have fields, so that plain loops can tell what must be shown."""

    def __init__(self, app, chance, write, folder):
        self.app, self.chance, self.folder = app, chance, folder
        self.weights = {"act_method": 5, "act_recipe": 8, "act_turn": 3, "act_go_to_batch": 2}
        self.weights |= {"act_tab": 2, "act_switch_tokenizer": 0, "act_type": 0}
        self.corpora = {}
        # Past 300 documents, the app plans in a job.
        for name, count in [("notes", 12), ("many", 170), ("questions", 20)]:
            files = [
                write(self._records(count, name == "questions"), f"{name}/{part}.jsonl")
                for part in "ab"
            ]
            self.corpora[name] = [each for file in files for each in plain.documents_in(file)]
        self.test_set = write(QUIZ, "quiz.txt")
        self.act_open()

    def _records(self, count, are_questions):
        pick, lines = self.chance.choice, []
        for _ in range(count):
            words = " ".join(self.chance.choices(WORDS, k=pick([1, 3, 8, 30])))
            text = pick([words] * 6 + ["Accept cookies", QUIZ, "中文 🙂"])
            record = {"q": pick(WORDS), "a": text} if are_questions else {"text": text}
            record |= {"score": self.chance.randrange(10), "lang": pick("eed")}
            lines.append(json.dumps(record) + "\n")
        return "".join(lines)

    def act_open(self):
        name = self.chance.choice(list(self.corpora))
        reading = {"template": "Q: {q}\\nA: {a}"} if name == "questions" else {}
        path = self.folder / f"{name}.llmx"
        document = {"format": "llmexplorer-workspace", "format_version": 2, "sources": [name]}
        sampling = {"max_length": self.chance.choice([4, 16]), "stride": 4}
        path.write_text(json.dumps(document | {"reading": reading, "sampling": sampling}))
        self.app.open(path if reading or self.chance.random() < 0.5 else self.folder / name)
        self.documents = self.corpora[name]

    def _press_any(self, *names):
        """Clicks one of these buttons, if any can be reached, and returns it."""
        buttons = self.app.window.findChildren(QAbstractButton)
        usable = [b for b in buttons if b.objectName() in names and b.isVisible() and b.isEnabled()]
        if button := usable and self.chance.choice(usable):
            button.click()
        return button

    def act_page(self):
        self._press_any("page_sampling", "page_words", "page_corpus")

    def act_fill(self):
        self.app.window.bench.toggle_fill()

    def act_preset(self):
        preset, state = self.chance.choice(PRESETS), self.app.state
        expected, before = preset.spec, state.spec
        # A share that the user chose is kept, but not the one that came with chapter 5.
        if expected.by_document and state.recipe.split_by != "characters":
            own = {"validation": before.validation, "split_at_document": before.split_at_document}
            expected = replace(expected, **own)
        self.app[preset.key].click()
        assert state.spec == expected
        self.app["max_length"].setValue(self.chance.choice([5, 16, 64]))

    def act_recipe(self):
        app, pick = self.app, self.chance.choice
        app.window.bench.show_tab(pick(["Documents", "Files", "Duplicates", "Statistics", "Hits"]))
        app.state.change_view(filled="")
        before = app.state.recipe
        pick(
            [
                self._add_rule,
                self._add_rule,
                self._add_other,
                self._alter,
                self._alter,
                self._weigh,
                self._drop,
            ]
        )()
        if app.state.recipe != before and self.chance.random() < 0.25:
            pick([app.settle, str])()
            app["undo"].click()
            assert app.state.recipe == before

    def act_undo(self):
        self._press_any("undo")

    def _add_rule(self):
        self.app.menu(self.chance.choice(["Drop if…", "Keep if…", "Weight…"]))
        write_rule(self.app, *self.chance.choice(RULES).split())

    def _add_other(self):
        copies = ["Drop exact copies", "Drop exact and near copies"]
        with patch.object(QFileDialog, "getOpenFileName", return_value=(str(self.test_set), "")):
            self.app.menu(self.chance.choice([*copies, "Drop overlap with a test set…"]))

    def _alter(self):
        ways = ["split_by_hash", "split_by_tokens", "shuffle_documents"]
        self._press_any(*ways, "step_is_on", "remove_step", "step_count")

    def _weigh(self):
        boxes = self.app.window.findChildren(QDoubleSpinBox, "weight")
        if boxes := [box for box in boxes if box.isVisible()]:
            self.chance.choice(boxes).setValue(self.chance.choice([0, 0.5, 2.5]))

    def _drop(self):
        self.app.settle()
        self.act_table()
        self._press_any("drop_file", "drop_text", "keep_one_copy", "drop_hits", "drop_dip")

    def act_go_to_batch(self):
        app, views = self.app, self._views()
        side = self.chance.choice(app.state.plan.sides)
        batches = views.batches(side) if views else []
        if not batches:
            return
        index = self.chance.randrange(len(batches))
        app.shortcut(Qt.Key.Key_G)
        app["go_to_kind"].setCurrentText("Batch")
        self._press_any(
            f"go_to_side_{'training' if side is app.state.plan.training else 'validation'}"
        )
        app.settle()
        app["go_to_value"].setText(str(index))
        model = app["go_to_rows"].model()
        listed = [
            [model.cell(at, column) for column in (1, 2, 3)] for at in range(model.rowCount())
        ]
        assert [line[0] for line in listed if line[0] != ""] == [at for at, _ in batches[index]]
        origins = [origin for _, row in batches[index] for origin in row.origins]
        assert [(file, int(re.search(r"\d+", place)[0])) for _, file, place in listed] == origins
        QTest.keyClick(app["go_to_value"], Qt.Key.Key_Return)
        assert (app.state.side, app.state.batch_index) == (side, index)
        app.window.bench.show_tab("Batches")

    def _views(self):
        """Waits for the app. Returns None if it refuses the recipe, as it must if none is left."""
        self.app.settle(), self.app.settle()
        state = self.app.state
        recipe, is_refused = state.recipe.in_effect(), bool(state.recipe_runner.problem)
        if recipe.split_by == "characters" and state.spec.validation:
            assert is_refused
            return None
        views = PlainViews(self.app, self.documents)
        if is_refused or not views.kept:
            assert is_refused
            assert not views.sides[0]
            return None
        return views

    def check(self):
        super().check()
        if self.chance.random() < 0.6 and (views := self._views()):  # else the next act overtakes
            views.check()


@pytest.mark.parametrize("seed", range(int(os.environ.get("RANDOM_SESSIONS", "2"))))
@pytest.mark.parametrize(("kind", "steps"), [(Monkey, 120), (RecordsMonkey, 60)])
def test_random_actions(launch, write, tmp_path, kind, steps, seed):
    chance, app = random.Random(seed), launch()
    monkey = kind(app, chance, write, tmp_path)
    names = [name for name in dir(monkey) if name.startswith("act_")]
    for name in chance.choices(names, [monkey.weights.get(name, 1) for name in names], k=steps):
        print(name)  # shown if the test fails
        getattr(monkey, name)()
        app.qtbot.wait(chance.choice([1, 1, 30]))
        monkey.check()
    monkey.act_open()
    app.close()
    assert not list(tmp_path.glob(".*"))
    children = [file.read_text() for file in Path(f"/proc/{os.getpid()}").glob("task/*/children")]
    assert not any(
        b"llmexplorer.core.base.parallel." in Path(f"/proc/{child}/cmdline").read_bytes()
        for child in " ".join(children).split()
    )
