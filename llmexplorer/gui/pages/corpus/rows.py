"""What the tables of this page share: quiet columns, places that stay readable, and shares."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from PySide6.QtCore import QRectF, Qt, QTimer
from PySide6.QtGui import QColor, QFont, QFontMetrics, QPainter, QShowEvent
from PySide6.QtWidgets import QStyledItemDelegate, QStyleOptionViewItem

from llmexplorer.core.base.arrays import Indices
from llmexplorer.core.base.visible import visible
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.corpus.places import place_of
from llmexplorer.gui.widgets import theme
from llmexplorer.gui.widgets.controls import plain_tooltip
from llmexplorer.gui.widgets.table_model import DISPLAY_ROLE, Index, RowsModel
from llmexplorer.gui.widgets.tables import Sorting, Table
from llmexplorer.gui.widgets.zoom import follow_zoom, px

_COLOUR_ROLE = int(Qt.ItemDataRole.ForegroundRole)
_FONT_ROLE = int(Qt.ItemDataRole.FontRole)
_TOOLTIP_ROLE = int(Qt.ItemDataRole.ToolTipRole)
PLACE_HEADING = "File : record"
_WIDEST_PLACE = 420
_PLACES_MEASURED = 12


class CorpusRows(RowsModel):
    muted: tuple[int, ...] = ()
    with_tooltip: tuple[int, ...] = ()  # the columns that may be cut

    def bar(self, row: int) -> float:
        """Returns how long the row's bar is, from 0 to 1, where a `BarDelegate` draws one."""
        raise NotImplementedError

    def is_struck_out(self, row: int, column: int) -> bool:
        return False

    def data(self, index: Index, role: int = DISPLAY_ROLE) -> Any:
        if role in (_FONT_ROLE, _COLOUR_ROLE) and self.is_struck_out(index.row(), index.column()):
            font = QFont()
            font.setStrikeOut(True)
            return font if role == _FONT_ROLE else QColor(theme.current().muted)
        if role == _COLOUR_ROLE and index.column() in self.muted:
            return QColor(theme.current().muted)
        if role == _TOOLTIP_ROLE and index.column() in self.with_tooltip:
            return plain_tooltip(str(self.cell(index.row(), index.column())))
        return super().data(index, role)


class RoomyTable(Table):
    """A table with air between a number that is set flush right and the text after it."""

    def __init__(self, model: RowsModel, name: str, accessible_name: str) -> None:
        super().__init__(model, name, accessible_name)
        follow_zoom(self, self._pad)

    def _pad(self) -> None:
        sides = "padding-left: {0}px; padding-right: {0}px"
        self.setStyleSheet(
            f"QTableView::item {{ {sides.format(px(6))} }} "
            f"QHeaderView::section {{ {sides.format(px(6) + 2)} }}"
        )

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        QTimer.singleShot(0, self, self._reveal_current)  # by then the table has its size

    def _reveal_current(self) -> None:
        if self.selectionModel().hasSelection():
            self.scrollTo(self.currentIndex())


class BarDelegate(QStyledItemDelegate):
    """Draws a bar at the left of a number that is set flush right."""

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        super().paint(painter, option, index)
        model = index.model()
        assert isinstance(model, CorpusRows)
        bar = QRectF(option.rect.adjusted(px(16), 0, -px(78), 0))
        if bar.width() <= 0 or not index.data():
            return
        bar.setTop(bar.center().y() - px(4))
        bar.setHeight(px(8))
        bar.setWidth(max(px(2), bar.width() * model.bar(index.row())))
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(theme.current().accent))
        painter.setOpacity(0.6)
        painter.drawRoundedRect(bar, px(2), px(2))
        painter.restore()


def place_text(corpus: Corpus, token_index: int, bytes_in: int = 0) -> str:
    return visible(place_of(corpus, token_index, bytes_in).brief, " ")


def text_width(texts: Iterable[str]) -> int:
    """Returns the width, at a zoom of 100 %, of a column that shows these whole."""
    measure = QFontMetrics(theme.label_font(13)).horizontalAdvance
    return max(measure(text[:100]) for text in texts) + 28


def place_width(corpus: Corpus) -> int:
    """Returns a width for places from all over the corpus. A longer one loses its start."""
    count = min(_PLACES_MEASURED, len(corpus))
    tokens = np.linspace(0, len(corpus) - 1, count).astype(np.int64).tolist()
    places = [place_text(corpus, token) + "00" for token in tokens]
    return min(_WIDEST_PLACE, text_width([PLACE_HEADING, *places]))


def sorted_by(keys: Indices, descending: bool) -> Indices:
    return np.argsort(-keys if descending else keys, kind="stable")


def sorting_caption(model: RowsModel, sorting: Sorting) -> str:
    direction = "descending" if sorting.descending else "ascending"
    return f"sorted by {model.headings[sorting.column]}, {direction}"


def follow(table: Table, order: Indices | range, item: int) -> None:
    """Makes the row of `item` the current one, without scrolling sideways."""
    if isinstance(order, range):
        rows = [order.index(item)] if item in order else []
    else:
        rows = np.flatnonzero(order[: table.model().rowCount()] == item).tolist()
    if not rows or rows[0] >= table.model().rowCount():
        table.clearSelection()
        return
    sideways = table.horizontalScrollBar().value()
    table.setCurrentIndex(table.model().index(rows[0], max(0, table.currentIndex().column())))
    table.horizontalScrollBar().setValue(sideways)
