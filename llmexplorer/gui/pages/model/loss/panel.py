"""The Loss tab: what the model expected at the selected token, and the loss by place."""

import numpy as np
from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QFrame, QWidget

from llmexplorer.core.base.units import counted
from llmexplorer.gui.pages.model.loss.expected import Expected
from llmexplorer.gui.pages.model.loss.legend import Legend
from llmexplorer.gui.pages.model.loss.side import LossSide
from llmexplorer.gui.state.descriptions import why_no_window, window_settings
from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets.controls import button, column, holder, label, named, row, with_role
from llmexplorer.gui.widgets.painting.picture import Picture
from llmexplorer.gui.widgets.painting.plot import Plot

NO_MODEL = (
    "To colour the text by loss, get a model: download GPT-2 in the Model card, "
    "or train a tiny one in the Trial tab, which works offline."
)
_MOST_POINTS = 128  # of the plot; beyond that, neighbouring places are averaged


class LossPanel(QWidget):
    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self.side, self.text_footer = LossSide(state), Legend(state)
        self._expected = Expected(state)
        caption = "Early targets have little before them, so they tend to cost more."
        self._plot = Plot("loss_by_place", "Loss by place in the window", caption)
        self._plot.describe = self._describe
        self._places: list[range] = []
        self._means = np.empty(0)
        divider = with_role(QFrame(), "divider")
        self._charts = holder(row(self._expected, divider, self._plot, margin=14, spacing=20))
        self._hint = named(label(role="muted", wrap=True), "loss_hint", "Why there is no loss")
        self._hint.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._again = button("Try again", self._try_again)
        self._instead = holder(
            column(None, self._hint, row(None, self._again, None), None, margin=24)
        )
        self.setLayout(column(self._charts, self._instead))
        self._soon = QTimer(self, singleShot=True, interval=0)  # one change sends several events
        self._soon.timeout.connect(self._refresh)
        for event in (state.losses_changed, state.window_changed, state.selection_changed):
            event.connect(self._soon.start)
        self._refresh()

    def picture(self) -> Picture:
        facts = self._state.model_facts
        settings = [facts.name] if facts else []
        subject = self._instead if self._charts.isHidden() else self._charts
        return Picture(subject, " · ".join([*settings, window_settings(self._state)]))

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()

    def _try_again(self) -> None:
        if losses := self._state.losses:
            losses.try_again()

    def _why_empty(self) -> str:
        state = self._state
        if not state.losses:
            return "The model is loading…" if state.model.is_loading else NO_MODEL
        return state.losses.problem or (why_no_window(state) if state.window_index is None else "")

    def _refresh(self) -> None:
        if self.window() is not self and not (self.isVisible() or self.side.isVisible()):
            return
        hint, losses = self._why_empty(), self._state.losses
        self._hint.setText(hint)
        self._again.setVisible(bool(losses and losses.has_failed))
        self._instead.setVisible(bool(hint))
        self._charts.setVisible(not hint)
        self.side.refresh()
        if not hint and losses and losses.board:
            self._expected.refresh()
            self._show_places(losses.board.totals.loss_by_position)

    def _show_places(self, by_position: list[float | None]) -> None:
        losses = np.array(by_position, np.float64)
        known = np.flatnonzero(np.isfinite(losses))
        groups = np.array_split(known, min(len(known), _MOST_POINTS)) if len(known) else []
        self._places = [range(group[0], group[-1] + 1) for group in groups]
        self._means = np.array([losses[group].mean() for group in groups])
        self._plot.show_curve(np.array([places.start for places in self._places]), self._means)

    def _describe(self, point: int) -> str:
        first, last = self._places[point][0], self._places[point][-1]
        if first < last:
            return f"places {first:,}–{last:,}: mean loss {self._means[point]:.2f}"
        given = counted(first + 1, "token")
        return f"place {first:,}, with {given} in view: mean loss {self._means[point]:.2f}"
