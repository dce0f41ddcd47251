"""The first steps of docs/tour.md, key by key."""

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from tests.support import ROOT, gpt2_ids


def type_sampling(app, *numbers):
    app.shortcut(Qt.Key.Key_M)
    for number in numbers:
        QTest.keyClicks(app.window.focusWidget(), str(number))
        QTest.keyClick(app.window.focusWidget(), Qt.Key.Key_Tab)
    app.settle()


def test_the_tour_reaches_the_books_examples(app, verdict):
    tour, ids = (ROOT / "docs/tour.md").read_text("utf-8"), gpt2_ids(verdict.read_text("utf-8"))
    app.state.change_spec(method="pack", validation=0.01, shuffle=True)  # from earlier work
    app.open(verdict)
    app["book_defaults"].click()
    app.click("shuffle")
    assert f"{len(app.state.corpus):,} tokens" in tour
    type_sampling(app, 4, 1, 1)
    app.go_to("Token", 50)
    app.tab("Batches")
    assert app.batch() == ([[290, 4920, 2241, 287]], [ids[51:55]])
    assert all(f"`{rows[0]}`" in tour for rows in app.batch())
    app.tab("Predictions")
    type_sampling(app, 4, 4, 8)
    app.go_to("Batch", 0)
    app.tab("Batches")
    inputs, _ = app.batch()
    assert inputs == [ids[start : start + 4] for start in range(0, 32, 4)]
    assert f"`{inputs[0]}`" in tour
