"""Step, jump or play through the windows; and the key to the marks on the text."""

from collections.abc import Callable

from PySide6.QtCore import QRectF, QSize, QTimer
from PySide6.QtGui import QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QWidget

from llmexplorer.gui.pages.sampling.row_cells import RowCells
from llmexplorer.gui.state.descriptions import side_prefix, window_place, windows_pending
from llmexplorer.gui.state.state import State
from llmexplorer.gui.text.marks.window_marks import paint_input_bar, paint_target_bar
from llmexplorer.gui.widgets import theme
from llmexplorer.gui.widgets.controls import (
    IndexBox,
    button,
    holder,
    icon_button,
    label,
    named,
    row,
    set_margins,
    with_width,
)
from llmexplorer.gui.widgets.labels import FittingLabel, SteadyLabel
from llmexplorer.gui.widgets.messages import listed
from llmexplorer.gui.widgets.zoom import follow_zoom, px

_PLAY_INTERVAL_MS = 650
_ROOM_FOR_KEY, _ROOM_FOR_DOCUMENTS, _ROOM_FOR_CAPTION = 520, 200, 290
_MOST_LISTED = 5  # documents


class _Swatch(QWidget):
    def __init__(self, paint_bar: Callable[[QPainter, QRectF, theme.Theme], None]) -> None:
        super().__init__()
        self._paint_bar = paint_bar
        follow_zoom(self, lambda: self.setFixedSize(px(24), px(12)))

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            self._paint_bar(painter, QRectF(0, px(5), self.width() - 1, px(3)), theme.current())


class Navigator(QWidget):
    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self._caption = label("window")
        self._number = named(IndexBox(state.go_to_window), "window_number", "Current window")
        self._place = named(FittingLabel(), "window_place", "")
        self._play = named(button("Play", self.toggle_play, "small"), "play", "Play the windows")
        with_width(self._play, 54)
        self._timer = QTimer(self, interval=_PLAY_INTERVAL_MS)
        self._timer.timeout.connect(self._advance)
        key = row(
            _Swatch(paint_input_bar),
            label("input ", "muted"),
            _Swatch(paint_target_bar),
            label("target", "muted"),
        )
        self._key = holder(key)
        layout = row(
            self._play,
            icon_button("left", "Previous window", lambda: state.step_window(-1)),
            self._caption,
            self._number,
            icon_button("right", "Next window", lambda: state.step_window(1)),
            SteadyLabel(self._place),
            self._key,
            spacing=4,
        )
        set_margins(layout, 10, 3, 4, 4)
        self.setLayout(layout)
        state.window_changed.connect(self._refresh)
        state.corpus_replaced.connect(self._stop)
        self._refresh()

    def minimumSizeHint(self) -> QSize:
        """Returns the least size without the parts that give way."""
        optional = [part for part in (self._key, self._caption) if not part.isHidden()]
        spare = sum(part.minimumSizeHint().width() for part in optional)
        return super().minimumSizeHint() - QSize(spare, 0)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit_key()
        self._caption.setVisible(self.width() >= px(_ROOM_FOR_CAPTION))

    def _fit_key(self) -> None:
        room = _ROOM_FOR_KEY + (_ROOM_FOR_DOCUMENTS if self._state.plan.spec.by_document else 0)
        self._key.setVisible(self.width() >= px(room))

    def toggle_play(self) -> None:
        if self._timer.isActive():
            self._stop()
            return
        if self._state.window_index == self._state.side.count - 1:
            self._state.go_to_window(0)
        self._timer.start()
        self._play.setText("Pause")

    def _stop(self) -> None:
        self._timer.stop()
        self._play.setText("Play")

    def _advance(self) -> None:
        self._state.step_window(1)
        if self._state.window_index in (None, self._state.side.count - 1):
            self._stop()

    def _refresh(self) -> None:
        state, side, window_index = self._state, self._state.side, self._state.window_index
        self._caption.setText(f"{side_prefix(state)}window")
        self._number.show_index(window_index, side.count)
        self._play.setEnabled(side.count > 1)
        self._fit_key()
        if window_index is None:
            self._place.show_facts(windows_pending(state).lower() or "no window fits")
            return
        cells = RowCells(state.corpus, state.plan, side.spans(window_index))
        facts = [f"of 0–{side.count - 1:,}", window_place(state.batches_of(side), window_index)]
        origin = [f"from token {cells.openings[0]:,}"] if len(cells.spans) == 1 else []
        if state.corpus.document_count > 1 and (side.spec.by_document or len(cells.openings) > 1):
            origin.insert(0 if side.spec.by_document else 1, self._documents(cells.openings))
        self._place.show_facts(*facts, *origin)

    def _documents(self, openings: list[int]) -> str:
        numbers = [f"{self._state.corpus.document_of(each):,}" for each in openings[:_MOST_LISTED]]
        more = ["more"] if len(openings) > _MOST_LISTED else []
        return f"document{'s' * (len(numbers) > 1)} {listed(numbers + more)}"
