"""Jump to a token, a line, a window, a batch or a share of the corpus."""

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QDialog, QLineEdit, QSpinBox, QWidget

from llmexplorer.core.base.errors import ExplorerError, SettingError
from llmexplorer.core.base.visible import visible
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.corpus.places import (
    first_question,
    place_of,
    text_before_marker,
    token_at_line,
)
from llmexplorer.core.plan.origins import cut_at, origin_at, windows_of_batch
from llmexplorer.core.plan.plan import Plan
from llmexplorer.core.sampling.windows import Windows
from llmexplorer.gui.state.descriptions import order_pending
from llmexplorer.gui.state.requests import Notice
from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets.controls import STRETCH, Segments, button, column, label, named, row
from llmexplorer.gui.widgets.messages import Banner
from llmexplorer.gui.widgets.table_model import RowsModel
from llmexplorer.gui.widgets.tables import Table
from llmexplorer.gui.widgets.zoom import px

_KINDS = ("Token", "Line", "Window", "Batch", "Document", "Percent")
_SIDES = {"training": "Training", "validation": "Validation"}
_EPOCH_HELP = "Epoch 0 is the order shown here. Later ones are those that load_batches gives."
_MOST_LISTED_ROWS = 1024
MOST_LISTED_TOKENS = 1 << 20  # in the rows of one batch; more could stall the app
_SHOWN_TOKENS = 60


class BatchOrigins(RowsModel):
    """The rows of one batch, with the file, record and text of each document in them."""

    headings = ("Row", "Window", "File", "Place", "Text")

    def clear(self) -> None:
        with self.resetting(0):
            pass

    def show_windows(self, corpus: Corpus, plan: Plan, side: Windows, windows: list[int]) -> None:
        shares = cut_at(side.spans_of(np.array(windows)), plan.stream.document_ends)
        with self.resetting(len(shares.rows)):
            self._corpus, self._plan, self._windows, self._shares = corpus, plan, windows, shares

    def window_at(self, line: int) -> int:
        return self._windows[int(self._shares.rows[line])]

    def position_at(self, line: int) -> int:
        return int(self._shares.starts[line])

    def cell(self, row: int, column: int) -> str | int:
        rows, starts, lengths = self._shares
        if column < 2:  # said once for all the documents of a row
            is_first = row == 0 or rows[row - 1] != rows[row]
            return (int(rows[row]), self.window_at(row))[column] if is_first else ""
        positions = range(int(starts[row]), int(starts[row] + lengths[row]))
        origin = origin_at(self._corpus, self._plan, positions[:_SHOWN_TOKENS])
        text = origin.text + "…" * (len(positions) > _SHOWN_TOKENS)
        if question := self._question_at(positions.start):
            text = text_before_marker(self._corpus, question[:_SHOWN_TOKENS]) + "…"
        return visible((origin.source, origin.inside, text)[column - 2], " ")

    def _question_at(self, position: int) -> range | None:
        """Returns what the user says first, if a conversation starts at this position."""
        corpus, token_index = self._corpus, self._plan.stream.token_index(position)
        document = corpus.document(corpus.document_of(token_index))
        return first_question(corpus, document) if token_index == document.start else None


def _digits(text: str) -> str:
    return text.replace(",", "").replace(" ", "")


class GoToDialog(QDialog):
    """Stays open, with a message, until its input makes sense."""

    def __init__(self, parent: QWidget, state: State) -> None:
        super().__init__(parent)
        self.setWindowTitle("Go to")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setMinimumWidth(px(420))
        self._state = state
        self._kind = named(QComboBox(), "go_to_kind", "What to go to")
        self._kind.addItems(_KINDS)
        self._kind.currentIndexChanged.connect(self._explain)
        self._value = named(QLineEdit(), "go_to_value", "Its number")
        self._hint = label(role="muted", wrap=True)
        self._sides = Segments("go_to_side", "Side", _SIDES)
        self._sides.show_value("training" if state.side is state.plan.training else "validation")
        self._sides.chosen.connect(self._explain)
        self._epoch = named(QSpinBox(), "go_to_epoch", "Epoch", _EPOCH_HELP)
        self._epoch.setRange(0, 999_999)
        self._epoch.setPrefix("Epoch ")
        self._epoch.valueChanged.connect(self._explain)
        self._value.textChanged.connect(self._explain)
        self._origins = BatchOrigins()
        self._rows = Table(self._origins, "go_to_rows", "The batch's rows")
        self._rows.set_widths([48, 84, 160, 120, 0])
        self._rows.cut_at_the_start(2)
        self._rows.setMinimumSize(px(860), px(300))
        self._rows.empty_hint = self._why_no_rows
        self._rows.clicked.connect(self._try)
        numbers = row(self._kind, self._value, self._epoch)
        body = column(numbers, self._sides, self._hint, self._rows)
        self.banner = Banner()
        cancel, go = button("Cancel", self.reject), button("Go", self._try, "primary")
        buttons = row(STRETCH, cancel, go)
        self.setLayout(column(body, self.banner, STRETCH, buttons, margin=16, spacing=10))
        go.setDefault(True)
        state.sampling_changed.connect(self._explain)
        self._value.setFocus()
        self._explain()

    @property
    def _side(self) -> Windows:
        plan = self._state.plan
        if plan.validation and self._sides.value == "validation":
            return plan.validation
        return plan.training

    @property
    def _has_sides(self) -> bool:
        """Returns whether the number could mean either side, since each counts from 0."""
        is_numbered_by_side = self._kind.currentText() in ("Window", "Batch")
        return is_numbered_by_side and self._state.plan.validation is not None

    def _span(self) -> range:
        state = self._state
        top = min(state.visible.start, len(state.corpus) - 1)
        if top < 0:
            return range(0)
        match self._kind.currentText():
            case "Token":
                return range(len(state.corpus))
            case "Line":
                last = token_at_line(state.corpus, 2**62, top)
                return range(1, place_of(state.corpus, last).line + 1)
            case "Window":
                return range(self._side.count)
            case "Batch":
                return range(self._side.batch_count)
            case "Document":
                return range(state.corpus.document_count)
        return range(101)

    def _explain(self) -> None:
        state, span = self._state, self._span()
        text = f"From {span[0]:,} to {span[-1]:,}" if span else "There is none"
        if span and self._kind.currentText() == "Line":
            text += f", in {visible(place_of(state.corpus, state.visible.start).source, ' ')}"
        if self._has_sides:
            text += f" on the {self._sides.value} side"
        self._sides.setVisible(self._has_sides)
        text += "." if state.corpus.complete else " so far."
        self._hint.setText(text + self._list_rows())
        self.banner.show_notice(None)
        is_batch = self._kind.currentText() == "Batch"
        if is_batch == self._rows.isHidden() or not self.isVisible():
            self._epoch.setVisible(is_batch)
            self._rows.setVisible(is_batch)
            self._fit()

    def _fit(self) -> None:
        """Takes the size that the contents need, in the middle of the app."""
        parent, layout = self.parentWidget(), self.layout()
        if parent and layout and self.isVisible():
            layout.activate()
            self.resize(self.sizeHint())
            centre = parent.window().geometry().center()
            self.move(self.pos() + centre - self.geometry().center())

    def _list_rows(self) -> str:
        """Lists the batch that has been typed, if there is one, and returns a word on the list."""
        state, side, digits = self._state, self._side, _digits(self._value.text())
        batches = state.batches_of(side) if self._kind.currentText() == "Batch" else None
        is_number = digits.isdecimal() and len(digits) < 30
        if not (batches and is_number and int(digits) < side.batch_count):
            self._origins.clear()
            return ""
        windows = windows_of_batch(batches, int(digits), self._epoch.value())
        most = max(1, min(_MOST_LISTED_ROWS, MOST_LISTED_TOKENS // side.spec.max_length))
        self._origins.show_windows(state.corpus, state.plan, side, windows[:most])
        cut = f" The first {most:,} rows are listed." if len(windows) > most else ""
        return f"{cut} Click a line to go to its text."

    def _why_no_rows(self) -> str:
        if self._state.batches_of(self._side) is None:
            return order_pending(self._state)
        return "Type a batch's number to see where its rows come from."

    def _go_to_batch(self, batch: int) -> None:
        """Goes to the chosen line's document, or else to the first row."""
        state, chosen, epoch = self._state, self._rows.currentIndex(), self._epoch.value()
        batches = state.batches_of(self._side)
        if batches is None:
            raise SettingError(order_pending(state))
        if chosen.isValid():
            window = self._origins.window_at(chosen.row())
            state.go_to_window(window, self._side)
            state.select_position(self._origins.position_at(chosen.row()), window)
        else:
            window = windows_of_batch(batches, batch, epoch)[0]
            state.go_to_window(window, self._side)
        if epoch:
            text = f"Window {window:,} is in batch {batch:,} of epoch {epoch:,}."
            state.requests.notice.emit(Notice(f"{text} The app numbers epoch 0's batches.", "note"))

    def _try(self) -> None:
        try:
            self._go()
        except ExplorerError as error:
            self.banner.show_notice(Notice(error.problem.message))
        else:
            self.accept()

    def _go(self) -> None:
        text = self._value.text().strip()
        state, span = self._state, self._span()
        kind = "Percent" if text.endswith("%") else self._kind.currentText()
        if not text:
            raise SettingError("Type a number.")
        try:
            if kind == "Percent":
                number: float = float(text.rstrip("%").replace(",", "."))
                span = range(101 if len(state.corpus) else 0)
            else:
                number = int(_digits(text))
        except ValueError:
            raise SettingError(f"{text!r} is not a {kind.lower()} number.") from None
        if not span or not span[0] <= number <= span[-1]:
            side = f"{self._sides.value} " if self._has_sides and kind != "Percent" else ""
            raise SettingError(f"There is no {side}{kind.lower()} {text}.")
        match kind:
            case "Token":
                state.select_token(int(number))
            case "Line":
                state.select_token(token_at_line(state.corpus, int(number), state.visible.start))
            case "Window":
                state.go_to_window(int(number), self._side)
            case "Batch":
                self._go_to_batch(int(number))
            case "Document":
                state.select_token(state.corpus.document(int(number)).start)
            case _:
                state.select_token(int((len(state.corpus) - 1) * number / 100))
