"""Seeded random use. pytest-qt fails on any exception, and the `launch` fixture on any leak."""

import os
import random
from pathlib import Path

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton

from llmexplorer import export_corpus, load_batches
from llmexplorer.core.plan.presets import PRESETS
from llmexplorer.core.plan.rows import rows_of
from llmexplorer.core.recipe.settings import Recipe, Step
from llmexplorer.gui.pages.contents import PAGE_OF_TAB
from tests.gui.driver import CTRL, NONE, SHIFT
from tests.support import AWKWARD, ROOT, SAMPLE_TEXT, as_lists, plain_windows

KEYS = [
    getattr(Qt.Key, f"Key_{name}") for name in ("Left", "Right", "Up", "Down", "End", "PageDown")
]


class Monkey:
    def __init__(self, app, chance, write, folder):
        self.app, self.chance, self.folder = app, chance, folder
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
            ROOT / "resources/lessons/6-what-a-mask-hides.llmx",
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
        names = ["method_sliding", "method_document", "method_pack", "truncate", "bos"]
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
                state.undo_recipe,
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
            assert first_rows == [rows.inputs[0].tolist(), rows.targets[0].tolist()]
            if state.plan.spec.by_document or state.plan.spec.loss != "all":
                return
            assert [tuple(first_rows)] == plain_windows(
                state.plan.stream.read(range(start, start + length + 1)).tolist(), length, 1
            )


@pytest.mark.parametrize("seed", range(int(os.environ.get("RANDOM_SESSIONS", "3"))))
def test_random_actions(launch, write, tmp_path, seed):
    chance, app = random.Random(seed), launch()
    monkey = Monkey(app, chance, write, tmp_path)
    actions = [getattr(monkey, name) for name in dir(monkey) if name.startswith("act_")]
    for _ in range(120):
        chance.choice(
            [
                *actions,
                monkey.act_method,
                monkey.act_recipe,
                monkey.act_turn,
                monkey.act_press,
                monkey.act_tab,
            ]
        )()
        app.qtbot.wait(chance.choice([1, 1, 30]))
        monkey.check()
    monkey.act_open()
    app.close()
    assert not list(tmp_path.glob(".*"))
    children = [file.read_text() for file in Path(f"/proc/{os.getpid()}").glob("task/*/children")]
    assert not any(
        b"llmexplorer.core.base.processes" in Path(f"/proc/{child}/cmdline").read_bytes()
        for child in " ".join(children).split()
    )
