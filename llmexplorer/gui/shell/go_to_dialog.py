"""Jump to a token, a line, a window, a batch or a share of the corpus."""

from PySide6.QtWidgets import QComboBox, QLineEdit, QWidget

from llmexplorer.core.base.errors import SettingError
from llmexplorer.core.base.visible import visible
from llmexplorer.core.corpus.places import place_of, token_at_line
from llmexplorer.core.sampling.windows import Windows
from llmexplorer.gui.shell.form_dialog import FormDialog
from llmexplorer.gui.state.descriptions import order_pending
from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets.controls import column, label, named, row
from llmexplorer.gui.widgets.segments import Segments

_KINDS = ("Token", "Line", "Window", "Batch", "Document", "Percent")
_SIDES = {"training": "Training", "validation": "Validation"}


class GoToDialog(FormDialog):
    def __init__(self, parent: QWidget, state: State) -> None:
        super().__init__(parent, "Go to", "Go")
        self._state = state
        self._kind = named(QComboBox(), "go_to_kind", "What to go to")
        self._kind.addItems(_KINDS)
        self._kind.currentIndexChanged.connect(self._explain)
        self._value = named(QLineEdit(), "go_to_value", "Its number")
        self._hint = label(role="muted", wrap=True)
        self._sides = Segments("go_to_side", "Side", _SIDES)
        self._sides.show_value("training" if state.side is state.plan.training else "validation")
        self._sides.chosen.connect(self._explain)
        self.set_body(column(row(self._kind, self._value), self._sides, self._hint))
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
        self._hint.setText(text + ("." if state.corpus.complete else " so far."))
        self.banner.show_notice(None)

    def submit(self) -> None:
        text = self._value.text().strip()
        state, span = self._state, self._span()
        kind = "Percent" if text.endswith("%") else self._kind.currentText()
        try:
            if kind == "Percent":
                number: float = float(text.rstrip("%").replace(",", "."))
                span = range(101 if len(state.corpus) else 0)
            else:
                number = int(text.replace(",", "").replace(" ", ""))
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
            case "Batch" if state.batches_of(self._side) is None:
                raise SettingError(order_pending(state))
            case "Batch":
                state.go_to_batch(int(number), self._side)
            case "Document":
                state.select_token(state.corpus.document(int(number)).start)
            case _:
                state.select_token(int((len(state.corpus) - 1) * number / 100))
