"""Windows that are cut by document: the diagram, the text's marks, and that all views agree."""

import json
from itertools import product

import numpy as np
import pytest
import torch
from PySide6.QtCore import QPoint, QRectF, Qt
from PySide6.QtGui import QColor, QHelpEvent, QImage, QPainter
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QToolTip

from llmexplorer.core.base.visible import visible_bytes
from llmexplorer.core.base.work import finish
from llmexplorer.core.opening import OpenRequest
from llmexplorer.gui.widgets.theme import LIGHT
from tests.gui.driver import LEFT, NONE
from tests.gui.geometry import token_rect
from tests.gui.pixels import Pixels
from tests.support import EOT, exporting

# Each word is a token. A record is its question, " =", its answer and end-of-text.
RECORDS = [
    ("one two", "three four five six seven eight nine ten"),
    ("red", "green"),
    ("cat", "dog"),
    ("north south east", "west"),
]


@pytest.fixture
def app(app, write):
    app.menu("Light")
    lines = (json.dumps({"question": question, "answer": answer}) for question, answer in RECORDS)
    path = write("\n".join(lines), "quiz.jsonl")
    app.window.files.open(OpenRequest((path,), {"template": "{question} = {answer}"}))
    app.settle()
    change(app, max_length=8, stride=8, batch_size=50, drop_last=False)
    return app


def change(app, **settings):
    app.state.change_spec(**settings)
    app.settle()


def inked(app, shot, colour, part):
    boxes = ((at, part(app, token_rect(app.view, at))) for at in range(len(app.state.corpus)))
    return [at for at, box in boxes if shot.inside(box).count(colour)]


def gap_below(app, box):
    return QRectF(box.x() + 2, box.bottom(), box.width() - 4, app.view.row_height - box.height())


def is_struck(app, shot, token_index):
    box = token_rect(app.view, token_index).adjusted(1, 0, -1, 0)
    box.setHeight(app.view.flow.metrics.baseline)
    line = shot.inside(box).where(LIGHT.text, 0).all(axis=1)
    return line.sum() == 1


def tooltip_at(widget, point):
    QApplication.sendEvent(widget, QHelpEvent(QHelpEvent.Type.ToolTip, point, point))
    return QToolTip.text()


def label(app, token_id):
    if token_id in (EOT, -100):
        return "<end>" if token_id == EOT else "-100"
    return visible_bytes(app.state.corpus.tokenizer.vocabulary.pieces[token_id])


def test_marks_diagram_tables_and_export_agree(app, tmp_path):
    state, both = app.state, (False, True)
    methods = [("sliding", False), *product(("document", "pack"), both)]
    for number, ((method, truncate), bos, loss) in enumerate(
        product(methods, both, ("all", "answers"))
    ):
        change(app, method=method, truncate=truncate, bos=bos, loss=loss)
        finish(exporting(state.corpus, state.spec, tmp_path / f"{number}.pt"))
        stored = torch.load(tmp_path / f"{number}.pt")
        inputs, targets = stored["inputs"].tolist(), stored["targets"].tolist()
        app.tab("Batches")
        assert app.batch() == (inputs, targets), state.spec
        app.tab("Windows")
        window = 1  # by method, it crosses documents, is padded or has two spans
        state.go_to_window(window)
        shot = Pixels.of(app.view)
        for colour, row in [(LIGHT.accent, inputs[window]), (LIGHT.target, targets[window])]:
            marked = state.corpus.tokens[inked(app, shot, colour, gap_below)].tolist()
            assert sorted(set(marked) - {EOT}) == sorted(set(row) - {EOT, -100}), state.spec
        texts = [text for text, _ in app.painted(app["window_diagram"])]
        if method == "sliding":
            is_masked = Pixels.of(app["window_diagram"]).count(LIGHT.border, 0) > 200
            assert is_masked == any(-100 in row for row in targets), state.spec
            continue
        used = sum(span.length for span in state.side.spans(window))
        expected = [label(app, each) for each in inputs[window][:used]] + ["pad"] * (8 - used)
        expected += [label(app, each) for each in targets[window]]
        expected += map(str, stored["position_ids"][window].tolist())
        assert texts[texts.index("position") + 1 :][:24] == expected, state.spec


def test_cut_off_text_is_struck_and_masked_text_dimmed_in_every_look(app):
    tokens = range(len(app.state.corpus))
    questions = [0, 1, 2, 12, 13, 16, 17, 20, 21, 22, 23]
    for look in ("Text", "Pieces", "Pieces and IDs"):
        app.click(look)
        change(app, method="document", truncate=False, loss="all")
        plain = Pixels.of(app.view)
        change(app, loss="answers")
        shot, boxes = Pixels.of(app.view), [token_rect(app.view, each) for each in tokens]
        boxes = [box.adjusted(1, 0, -1, -2) for box in boxes]
        dimmed = [at for at in tokens if shot.inside(boxes[at]) != plain.inside(boxes[at])]
        assert dimmed == questions
        change(app, truncate=True, loss="all")
        shot = Pixels.of(app.view)
        assert [at for at in tokens if is_struck(app, shot, at)] == [9, 10, 11]
        assert not shot.count(LIGHT.unknown)  # the colour of dropped documents

    strip = Pixels.of(app["overview"]).rows[6:-6, 10]
    held, cut_off = (strip[len(strip) * at // len(tokens)] for at in (14, 10))
    assert cut_off[0] > held[0] + 20
    change(app, loss="answers")
    assert "cut off by truncate" in app.hover(10)
    assert "position 1, in column 1 of window 1\nmasked" in app.hover(13)
    assert "masked" not in app.hover(14)


def test_cells_and_bars_select_and_name_their_documents(app):
    state, diagram = app.state, app["window_diagram"]
    change(app, method="pack", loss="answers")
    cell = diagram.grid().box(1, "input", range(5, 6)).center().toPoint()
    assert "quiz.jsonl, record 1" in tooltip_at(diagram, cell)
    QTest.mouseClick(diagram, LEFT, NONE, cell)
    assert (state.window_index, app.selected_text()) == (1, " eight")
    QTest.keyClick(diagram, Qt.Key.Key_Left)
    assert (state.window_index, app.selected_text()) == (1, " west")
    QTest.keyClick(diagram, Qt.Key.Key_Down)
    assert state.window_index == 2

    change(app, method="document", max_length=2048, stride=2048)
    state.go_to_window(0)
    texts = {text for text, _ in app.painted(diagram)}
    assert {"doc 1", "red", "3 tokens", "2,045 pad", "-100 × 2,037"} <= texts
    grid = diagram.grid()
    bar = QPoint(int(grid.left) + 1, grid.top_of(3) + 5)
    assert "document 3 · quiz.jsonl, record 4" in tooltip_at(diagram, bar)
    assert Pixels.of(diagram).inside(grid.box(0, "target", range(2))).count(LIGHT.border, 0)
    assert "masked target (-100)" in [key.label for key in diagram.picture().legend]


def unlike_plain_shapes(diagram):
    """Returns the share of pixels in which the screen differs from a drawing that keeps nothing."""
    image = QImage(diagram.size(), QImage.Format.Format_RGBX8888)
    image.fill(QColor(LIGHT.surface))
    shot = Pixels.of(diagram).rows
    with QPainter(image) as painter:
        diagram.draw(painter)
    plain = np.frombuffer(image.constBits(), np.uint8).reshape(*shot.shape[:2], 4)[:, :, :3]
    grid = diagram.grid()
    return (np.abs(shot - plain).max(axis=2) > 12)[:, int(grid.left) : int(grid.right)].mean()


def test_thin_bars_and_kept_rows_look_like_plain_shapes_and_wait_for_the_plan(app, write):
    state, diagram = app.state, app["window_diagram"]
    records = (
        {"question": "a" + " b" * (n % 7), "answer": "c" + " d" * (n % 5)} for n in range(900)
    )
    path = write("\n".join(map(json.dumps, records)), "many.jsonl")
    app.window.files.open(OpenRequest((path,), {"template": "{question} = {answer}"}))
    app.settle()
    app.tab("Windows")
    for settings in [
        {"method": "pack", "max_length": 1024},
        {"loss": "answers"},
        {"batch_size": 3, "drop_last": True},
        {"batch_size": 50},
        {"max_length": 2048, "batch_size": 1},
    ]:
        change(app, **settings)
        for window_index in (1, 0):
            state.go_to_window(window_index)
            assert unlike_plain_shapes(diagram) < 0.001, settings

    moves = []
    state.window_changed.connect(lambda: moves.append(state.plan.spec.max_length))
    state.change_spec(max_length=2047)
    assert (moves, app["max_length"].value()) == ([], 2047)
    app.settle()
    assert set(moves) == {2047}
