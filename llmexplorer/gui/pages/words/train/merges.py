"""The merge of this step, the merges before it, and the pairs that may come next."""

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QStyledItemDelegate, QStyleOptionViewItem, QWidget

from llmexplorer.core.base.visible import visible_bytes
from llmexplorer.core.bpe.history import History
from llmexplorer.core.bpe.plain_trainer import BYTE_VALUES
from llmexplorer.gui.pages.words.train.chips import ChipPainter, TokenOrSign
from llmexplorer.gui.widgets import theme
from llmexplorer.gui.widgets.controls import named
from llmexplorer.gui.widgets.table_model import LEFT, RIGHT, Chips, Index, RowsModel
from llmexplorer.gui.widgets.tables import Table
from llmexplorer.gui.widgets.zoom import px


def _equation(history: History, step: int) -> list[TokenOrSign]:
    left, right, _ = history.merged[step - 1].tolist()
    return [left, "+", right, "→", BYTE_VALUES + step - 1]


def _spelled(history: History, parts: list[TokenOrSign]) -> str:
    pieces = history.vocabulary.pieces
    return " ".join(
        each if isinstance(each, str) else visible_bytes(pieces[each]) for each in parts
    )


class Equation(QWidget):
    """One merge in large chips."""

    def __init__(self) -> None:
        super().__init__()
        named(self, "train_merge", "This merge")
        self._chips: ChipPainter | None = None
        self._parts: list[TokenOrSign] = []

    def show_step(self, history: History, step: int, pixels: int, most_width: int) -> None:
        self.setVisible(step > 0)
        self._parts = _equation(history, step) if step else []
        self._chips = ChipPainter(history.vocabulary, pixels, BYTE_VALUES + step - 1)
        self.setAccessibleDescription(_spelled(history, self._parts))
        self.setFixedWidth(min(most_width, round(self._chips.width_of(self._parts)) + px(6)))
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._chips:
            with QPainter(self) as painter:
                box = QRectF(self.rect()).adjusted(px(2), 0, -px(2), 0)
                self._chips.paint_line(painter, self._parts, box)


class _MergesModel(RowsModel):
    headings = ("Merge",)
    history: History
    step = 0

    def cell(self, row: int, column: int) -> str:
        merge = _spelled(self.history, _equation(self.history, row + 1))
        return f"{BYTE_VALUES + row}: {merge}, {self.history.merged[row]['times']:,} ×"


class _PairsModel(RowsModel):
    headings = ("Next to merge", "Count")
    history: History
    step = 0

    def cell(self, row: int, column: int) -> int | Chips:
        left, right, times = self.history.leaders_after(self.step)[row]
        return times if column else Chips([left, right], self.history.vocabulary)


class _Delegate(QStyledItemDelegate):
    def __init__(self, table: "_PaintedTable") -> None:
        super().__init__(table)
        self._table = table

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        painter.save()
        self._table.paint_cell(painter, QRectF(option.rect), index.row(), index.column())
        painter.restore()


class _PaintedTable(Table):
    """A table without headings, whose text is for screen readers and whose cells are painted."""

    def __init__(self, model: RowsModel, name: str, accessible_name: str) -> None:
        super().__init__(model, name, accessible_name)
        self.setItemDelegate(_Delegate(self))
        self.horizontalHeader().hide()
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)

    def set_row_height(self, height: int) -> None:
        self.verticalHeader().setMinimumSectionSize(1)
        self.verticalHeader().setDefaultSectionSize(height)

    def paint_cell(self, painter: QPainter, box: QRectF, row: int, column: int) -> None:
        raise NotImplementedError


class MergeList(_PaintedTable):
    def __init__(self) -> None:
        self._model = _MergesModel()
        super().__init__(self._model, "train_merges", "Merges so far")
        self.set_widths([0])
        self.empty_hint = lambda: "None yet. Step forward, or press Play."

    def show_step(self, history: History, step: int, keep_later: bool) -> None:
        """With `keep_later` the rows stay, so that a click or an arrow key can be taken back."""
        self._model.step = step
        if not keep_later:
            with self._model.resetting(step):
                self._model.history = history
            self.setCurrentIndex(self._model.index(step - 1, 0))
            self.scrollToBottom()
        self.viewport().update()

    def paint_cell(self, painter: QPainter, box: QRectF, row: int, column: int) -> None:
        history, step, colours = self._model.history, self._model.step, theme.current()
        if row == step - 1:
            painter.fillRect(box, QColor(colours.accent_soft))
        painter.setOpacity(1 if row < step else 0.4)
        box = box.adjusted(px(6), 0, -px(6), 0)
        token_id, times = str(BYTE_VALUES + row), f"{history.merged[row]['times']:,} ×"
        painter.setFont(theme.label_font(px(13)))
        painter.setPen(QColor(colours.muted))
        painter.drawText(box, LEFT, token_id)
        painter.setPen(QColor(colours.text))
        painter.drawText(box, RIGHT, times)
        measure = painter.fontMetrics().horizontalAdvance
        box.adjust(measure("0" * len(token_id)) + px(8), 0, -measure(times) - px(6), 0)
        chips = ChipPainter(history.vocabulary, min(px(15), round(box.height() * 0.58)))
        chips.paint_line(painter, _equation(history, row + 1), box)


class NextPairs(_PaintedTable):
    def __init__(self) -> None:
        self._model = _PairsModel()
        super().__init__(self._model, "leading_pairs", "Most frequent pairs")
        self.set_widths([0, 0])

    def show_step(self, history: History, step: int) -> None:
        with self._model.resetting(len(history.leaders_after(step))):
            self._model.history, self._model.step = history, step

    def paint_cell(self, painter: QPainter, box: QRectF, row: int, column: int) -> None:
        history, colours = self._model.history, theme.current()
        pairs = history.leaders_after(self._model.step)
        left, right, times = pairs[row]
        if not column:
            chips = ChipPainter(history.vocabulary, min(px(15), round(box.height() * 0.58)))
            chips.paint_line(painter, [left, right], box)
            return
        painter.setFont(theme.label_font(px(13)))
        painter.setPen(QColor(colours.text))
        painter.drawText(box, RIGHT, f"{times:,}")
        room = box.width() - painter.fontMetrics().horizontalAdvance(f"{pairs[0].times:,}") - px(8)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        for share, opacity in [(1, 0.08), (times / pairs[0].times, 0.35 if row else 1)]:
            painter.setBrush(theme.translucent(colours.accent, opacity))
            bar = QRectF(box.left(), box.center().y() - px(4), max(0, room) * share, px(8))
            painter.drawRoundedRect(bar, px(4), px(4))
