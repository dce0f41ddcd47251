import json
from itertools import product

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

from llmexplorer import load_batches
from llmexplorer.core.base.visible import visible_bytes
from llmexplorer.core.plan.rows import rows_of
from llmexplorer.core.sampling.batches import tensor_literal
from tests.support import gpt2_ids

END = 50256
VALUES = Qt.ItemDataRole.UserRole


def records(write, texts):
    return write("".join(json.dumps({"text": text}) + "\n" for text in texts), "short.jsonl")


def open_instructions(app, write, count=6):
    rows = [
        {"instruction": f"Count to {n}.", "input": "", "output": " ".join(map(str, range(n + 1)))}
        for n in range(count)
    ]
    write("".join(json.dumps(row) + "\n" for row in rows), "tasks.jsonl")
    saved = {
        "format": "llmexplorer-workspace",
        "format_version": 2,
        "sources": ["tasks.jsonl"],
        "reading": {"template": "alpaca"},
    }
    app.open(write(json.dumps(saved), "tasks.llmx"))


def current_rows(state):
    rows = state.side.rows_of(range(state.batch_index, state.batch_index + 1))
    return rows_of(state.corpus, state.plan, state.batches_of(state.side).spans(rows))


def test_a_packed_row_shows_its_padding_positions_and_sources(app, write):
    app.open(records(write, ["red fox", "one two three"]))
    app.state.change_spec(method="pack", max_length=7, drop_last=False, shuffle=False)
    app.tab("Batches")
    fox, numbers = gpt2_ids("red fox"), gpt2_ids("one two three")
    assert app.batch() == (
        [[*numbers, *fox, END, END]],
        [[*numbers[1:], END, fox[1], END, -100, -100]],
    )
    assert app.cells("batch_targets")[0][-1] == "pad\n-100"
    app["batch_cells"].setCurrentText("Pieces and positions")
    assert [cell[-1] for cell in app.cells("batch_inputs")[0]] == list("0120101")
    tip = app["batch_inputs"].model().headerData(0, Qt.Orientation.Vertical, Qt.ToolTipRole)
    assert 0 < tip.index("short.jsonl, record 2") < tip.index("short.jsonl, record 1")
    assert app["window_place"].text().endswith("documents 1 and 0")
    app.click("copy_batch")
    assert (
        QApplication.clipboard().text().endswith("position_ids = tensor([[0, 1, 2, 0, 1, 0, 1]])")
    )
    app.tab("Predictions")
    assert [row[1] for row in app.cells("predictions")][2:] == ["one two three", "red", "red fox"]
    app.state.change_spec(max_length=2**31 - 1)  # nearly all padding, which must cost nothing
    app.tab("Batches")
    assert app.cells("batch_text") == [["one two three ┃ red fox"]]


def test_the_tables_hold_the_rows_of_every_method(app, write):
    open_instructions(app, write)
    state = app.state
    app.tab("Predictions")
    for method, bos in product(["sliding", "document", "pack"], [False, True]):
        state.change_spec(method=method, bos=bos, loss="answers", max_length=26, stride=20)
        state.change_spec(validation=0.3, shuffle=True, batch_size=3)
        app.settle()
        for side in state.plan.sides:
            state.go_to_batch(side.batch_count - 1, side)
            rows = current_rows(state)
            assert app.batch() == (rows.inputs.tolist(), rows.targets.tolist())
            tasks = app.cells("predictions")
            targets = [row[3] for row in app.cells("predictions", VALUES)]
            assert targets == rows.targets[0][rows.positions[0] >= 0].tolist()
            assert [row[3].startswith("masked") for row in tasks] == [t == -100 for t in targets]
    state.go_to_batch(0, state.plan.training)
    rows = current_rows(state)
    piece = state.corpus.tokenizer.vocabulary.pieces[rows.inputs[0, 1]]
    assert app.cells("batch_targets")[0][0] == f"{visible_bytes(piece)}\n-100"
    app["batch_targets"].copy_all()
    assert QApplication.clipboard().text() == tensor_literal(rows.targets)


def test_the_older_windows_stay_whole_while_planning(app, write):
    app.open(records(write, ["word " * (n % 9 + 1) for n in range(400)]))
    state = app.state
    state.change_spec(method="pack", max_length=16, shuffle=True)
    app.tab("Batches")
    state.go_to_window(40)
    anchor, before = state.side.start(40), app.batch()
    state.change_spec(max_length=64)
    assert state.is_planning
    assert (state.window_index, app.batch()) == (40, before)
    assert app["batch_inputs"].isVisible()
    app.settle()
    assert state.window_index in state.side.holding(anchor)
    assert app.batch()[1] == current_rows(state).targets.tolist()


def test_trimmed_batches_are_shown_counted_copied_and_loaded_alike(app, write, tmp_path):
    app.open(records(write, ["word" + " word" * (n * n % 11) for n in range(12)]))
    assert not app["trim"].isEnabled()
    app.state.change_spec(method="document", max_length=16, batch_size=3, shuffle=True)
    app.click("trim")
    app.tab("Batches")
    for size in (3, 2):
        app.set(batch_size=size)
        app.settle()
        app.export(out := tmp_path / f"{size}.pt")
        exec(app["export_code"].toPlainText(), found := {})
        app["export_start"].window().reject()
        batches = load_batches(out)
        assert found["targets"].equal(batches[-1][1])
        for number, (inputs, targets) in enumerate(batches):
            app.state.go_to_batch(number)
            assert app.batch() == (inputs.tolist(), targets.tolist())
            assert inputs.shape[1] < 16
        app["batch_targets"].copy_all()
        assert QApplication.clipboard().text() == tensor_literal(targets.numpy())
        padding = sum(int((targets == -100).sum()) for _, targets in batches)
        assert app.cells("methods", VALUES)[1][2] == padding
    app.click("method_pack")
    assert not app["trim"].isChecked()
