import threading

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

from llmexplorer import get_tokenizer, load_batches
from llmexplorer.core.base.arrays import records
from llmexplorer.core.base.work import Progress
from llmexplorer.core.corpus.corpus import Corpus, Facts
from llmexplorer.core.corpus.tables import TEXT, Tables
from llmexplorer.gui.state import opener
from llmexplorer.gui.text import corpus_flow
from tests.gui.driver import LEFT, NONE
from tests.support import SAMPLE_TEXT, contents, gpt2_ids, loader_batches

LONG_TEXT = "Start. " + SAMPLE_TEXT * 250


@pytest.fixture
def gate(monkeypatch):
    """Holds loading back after the first screen, until it is set."""
    event = threading.Event()

    def held_back(function, *arguments):
        while not event.wait(0.01):
            yield Progress("Tokenizing", 1, 2)
        return (yield from function(*arguments))

    monkeypatch.setattr(opener, "_POLICY", opener._POLICY._replace(run=held_back))
    return event


def start_loading(app, write):
    app.window.open_paths([write(LONG_TEXT)])
    app.wait(lambda: not app.state.corpus.complete)


def test_the_window_works_while_loading_and_export_waits(app, write, gate, tmp_path):
    start_loading(app, write)
    app.set(max_length=16, stride=16)
    app.wheel(2)
    top = app.state.visible.start
    assert app.painted_ids() == gpt2_ids(LONG_TEXT)[top : app.state.visible.stop]
    assert "tokens so far" in app.labels()
    assert app["summary"].text().endswith("so\xa0far")
    app.shortcut(Qt.Key.Key_E)
    app.type_into("export_path", tmp_path / "x.pt")
    app.click("export_start")
    assert "will start when" in app.labels()
    gate.set()
    app.settle()
    assert app.state.visible.start == top > 0
    assert "so far" not in app.labels().replace("\xa0", " ")
    assert len(load_batches(tmp_path / "x.pt")) == (len(gpt2_ids(LONG_TEXT)) - 1) // 16 // 4


def test_cancel_brings_back_what_was_open(app, write, gate):
    before = app.state.corpus
    start_loading(app, write)
    app.click("Cancel")
    assert app.state.corpus is before


def test_cancel_does_not_export_the_corpus_that_comes_back(app, write, gate, tmp_path):
    start_loading(app, write)
    app.shortcut(Qt.Key.Key_E)
    app.type_into("export_path", tmp_path / "x.pt")
    app.click("export_start")
    app.window.opener.job.cancel()
    app.settle()
    assert not (tmp_path / "x.pt").exists()


def test_a_large_shuffle_arrives_later_and_is_the_dataloaders(app, write):
    app.open(write(LONG_TEXT))
    app.set(max_length=8, stride=32)
    assert app["shuffle"].isChecked()
    app.wait(lambda: app.batch()[0])
    assert app.batch() == loader_batches(gpt2_ids(LONG_TEXT), 8, 32, 4)[0]


@pytest.mark.parametrize("how", ["cancel", "close"])
def test_a_stopped_export_leaves_nothing(app, write, tmp_path, how):
    app.open(write(LONG_TEXT))
    app.set(max_length=1024, stride=1)
    before = contents(tmp_path)
    app.shortcut(Qt.Key.Key_E)
    app.type_into("export_path", tmp_path / "x.pt")
    app.click("export_start")
    app.wait(lambda: len(list(tmp_path.iterdir())) > 1)
    if how == "cancel":
        app.click("Cancel")
        app.settle()
    else:
        app.close()
    assert contents(tmp_path) == before


def test_one_line_of_five_billion_tokens(app, monkeypatch):
    count, pattern = 5_000_000_000, gpt2_ids(" word")
    tokens = np.broadcast_to(np.array(pattern, "<u2"), count)
    starts = np.arange(0, count, 1 << 16)
    marks = records(token=starts, bytes=starts * 5, newlines=starts * 0)
    texts, name = np.array([(0, 0, 1, 0, 1)], TEXT), np.frombuffer(b"x", np.uint8)
    tables = Tables(tokens, marks, np.empty(0, np.int64), texts, name)
    laid_out, cells_of = [], corpus_flow.cells_of
    monkeypatch.setattr(
        corpus_flow,
        "cells_of",
        lambda ids, *rest: laid_out.append(len(ids)) or cells_of(ids, *rest),
    )
    app.state.set_corpus(Corpus(get_tokenizer(), tables, Facts(count * 5, sources=[{"name": "x"}])))
    app.set(stride=1)
    assert "4,999,999,992 windows" in app.labels()
    for kind, number, token_index in [
        ("Token", "4,500,000,001", 4_500_000_001),
        ("Window", 2**32 + 5, 2**32 + 5),
        ("Batch", 1_200_000_000, 4_800_000_000),
    ]:
        app.go_to(kind, number)
        assert token_index in app.state.visible
        assert app["window_number"].value() == token_index
        assert app.batch()[0] == [pattern * 8] * 4
        assert f"token {token_index:,}" in app.hover(token_index)
        assert not app.window.grab().isNull()
    strip = app["overview"]
    QTest.mouseClick(strip, LEFT, NONE, QPoint(8, strip.height() // 2))
    assert app.state.visible.start == pytest.approx(count / 2, rel=0.1)
    app.click("shuffle")
    assert "too many to shuffle" in app.labels()
    assert max(laid_out) < 2200
