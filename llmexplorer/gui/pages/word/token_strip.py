"""A short run of tokens as wrapping chips, for words and sample passages."""

from collections.abc import Sequence

from PySide6.QtCore import QEvent, QSize
from PySide6.QtGui import QHelpEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QToolTip, QWidget

from llmexplorer.core.tokenizers.vocabulary import Vocabulary
from llmexplorer.gui.state.descriptions import token_lines
from llmexplorer.gui.widgets import theme
from llmexplorer.gui.widgets.chips import paint_row
from llmexplorer.gui.widgets.controls import plain_tooltip
from llmexplorer.gui.widgets.flow import Row, cells_of, metrics_for, wrap

_GAP = 5


class TokenStrip(QWidget):
    def __init__(self, accessible_name: str, pixels: int = 14, show_ids: bool = True) -> None:
        super().__init__()
        self.setAccessibleName(accessible_name)
        self._pixels = pixels
        self._metrics = metrics_for(pixels, show_ids)
        self._vocabulary = Vocabulary([], {})
        self._rows_by_width: dict[int, list[Row]] = {}
        self.ids: list[int] = []
        policy = QSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Minimum)
        policy.setHeightForWidth(True)
        self.setSizePolicy(policy)

    def show_tokens(self, ids: Sequence[int], vocabulary: Vocabulary, zoom: float = 1) -> None:
        self.ids, self._vocabulary = list(ids), vocabulary
        self._metrics = metrics_for(round(self._pixels * zoom), self._metrics.ids)
        self._rows_by_width.clear()
        self.setAccessibleDescription(", ".join(map(vocabulary.spelling, self.ids[:50])))
        self.updateGeometry()
        self.update()

    def _rows(self, width: int) -> list[Row]:
        if width not in self._rows_by_width:
            if len(self._rows_by_width) > 4:
                self._rows_by_width.clear()
            cells = cells_of(self.ids, self._vocabulary, self._metrics)
            self._rows_by_width[width] = wrap(cells, max(40, width))
        return self._rows_by_width[width]

    def heightForWidth(self, width: int) -> int:
        return max(1, len(self._rows(width))) * (self._metrics.height + _GAP) - _GAP + 1

    def sizeHint(self) -> QSize:
        return QSize(80, self._metrics.height)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            step, colours = self._metrics.height + _GAP, theme.current()
            for position, row in enumerate(self._rows(self.width())):
                if event.rect().top() - step < position * step <= event.rect().bottom():
                    paint_row(painter, row, self._vocabulary, self._metrics, colours)
                painter.translate(0, step)

    def event(self, event: QEvent) -> bool:
        if not isinstance(event, QHelpEvent):
            return super().event(event)
        rows, text = self._rows(self.width()), ""
        position = event.pos().y() // (self._metrics.height + _GAP)
        if 0 <= position < len(rows):
            index = rows[position].token_at(event.pos().x(), self._metrics)
            if index is not None:
                text = plain_tooltip(token_lines(self._vocabulary, self.ids[index]))
        QToolTip.showText(event.globalPos(), text, self)
        return True
