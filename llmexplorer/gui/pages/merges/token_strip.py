"""A short run of tokens as wrapping chips, with their IDs beneath."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

from PySide6.QtCore import QEvent, QSize, Qt
from PySide6.QtGui import QHelpEvent, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QScrollArea, QSizePolicy, QToolTip, QWidget

from llmexplorer.core.tokenizers.vocabulary import Vocabulary
from llmexplorer.gui.state.descriptions import token_lines
from llmexplorer.gui.widgets import theme
from llmexplorer.gui.widgets.controls import give_clear_viewport, plain_tooltip, with_role
from llmexplorer.gui.widgets.painting.chips import paint_row
from llmexplorer.gui.widgets.painting.flow import Cell, Row, cells_of, metrics_for, wrap

_GAP = 5
_MOST_ROWS = 2.5  # in view; the half row shows that there are more


class TokenStrip(QWidget):
    def __init__(self, pixels: int) -> None:
        super().__init__()
        self._pixels = pixels
        self._zoom, self._shows_ids = 1.0, True
        self._metrics = metrics_for(pixels)
        self._vocabulary = Vocabulary([], {})
        self._rows = lru_cache(5)(self._wrap)
        self.ids: list[int] = []
        policy = QSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Minimum)
        policy.setHeightForWidth(True)
        self.setSizePolicy(policy)

    def show_tokens(self, ids: Sequence[int], vocabulary: Vocabulary, zoom: float) -> None:
        self.ids, self._vocabulary, self._zoom = list(ids), vocabulary, zoom
        self.setAccessibleDescription(", ".join(map(vocabulary.spelling, self.ids[:50])))
        self._measure()

    def keep_row_within(self, height: int) -> None:
        """Leaves out the IDs if a row with them would be higher."""
        shows_ids = metrics_for(round(self._pixels * self._zoom)).height < height
        if shows_ids != self._shows_ids:
            self._shows_ids = shows_ids
            self._measure()

    def _measure(self) -> None:
        self._metrics = metrics_for(round(self._pixels * self._zoom), self._shows_ids)
        self._rows.cache_clear()
        self.updateGeometry()
        self.update()

    @property
    def _gutter(self) -> int:
        return round(3.5 * self._metrics.digit_width) if self._shows_ids else 0

    @property
    def row_height(self) -> int:
        return self._metrics.height + _GAP

    def _wrap(self, width: int) -> list[Row]:
        room = max(40, width - self._gutter)
        return wrap(list(self._cells(room)), room)

    def _cells(self, room: int) -> Iterator[Cell]:
        """Yields the clusters. One that is too wide comes token by token, to keep its IDs."""
        for cell in cells_of(self.ids, self._vocabulary, self._metrics):
            if cell.width <= room:
                yield cell
                continue
            for position, token_id in enumerate(cell.ids, cell.first):
                yield from cells_of([token_id], self._vocabulary, self._metrics, position)

    def heightForWidth(self, width: int) -> int:
        return max(1, len(self._rows(width))) * self.row_height - _GAP + 1

    def sizeHint(self) -> QSize:
        return QSize(80, self._metrics.height)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            step, colours = self.row_height, theme.current()
            painter.translate(self._gutter, 0)
            for position, row in enumerate(self._rows(self.width())):
                if event.rect().top() - step < position * step <= event.rect().bottom():
                    paint_row(painter, row, self._vocabulary, self._metrics, colours)
                    if self._shows_ids:  # the font and the pen are still theirs
                        painter.drawText(-self._gutter, self._metrics.id_baseline, "ID")
                painter.translate(0, step)

    def event(self, event: QEvent) -> bool:
        if not isinstance(event, QHelpEvent):
            return super().event(event)
        rows, text = self._rows(self.width()), ""
        position = event.pos().y() // self.row_height
        if 0 <= position < len(rows):
            index = rows[position].token_at(event.pos().x() - self._gutter, self._metrics)
            if index is not None:
                text = plain_tooltip(token_lines(self._vocabulary, self.ids[index]))
        QToolTip.showText(event.globalPos(), text, self)
        return True


class StripArea(QScrollArea):
    """A strip at its own height, up to a few rows. A longer one scrolls."""

    def __init__(self, strip: TokenStrip) -> None:
        super().__init__(widgetResizable=True)
        self._strip = strip
        self._room: int | None = None
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        give_clear_viewport(self)
        self.setWidget(with_role(strip, "page"))
        strip.setAutoFillBackground(False)

    def keep_within(self, height: int) -> None:
        """Shows fewer rows where there is no more room, but always one."""
        self._room = height
        self._strip.keep_row_within(height)
        self.fit()

    def fit(self) -> None:
        most = round(_MOST_ROWS * self._strip.row_height)
        if self._room is not None:
            most = max(self._strip.row_height - _GAP + 1, min(most, self._room))
        self.setFixedHeight(min(self._strip.heightForWidth(self.width()), most))

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self.fit()
