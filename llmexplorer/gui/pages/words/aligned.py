"""Two spellings of one passage, one above the other, lined up wherever their borders agree."""

from dataclasses import dataclass

from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QColor, QFontMetricsF, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QSizePolicy, QWidget

from llmexplorer.core.analysis.comparison import Spelling, align
from llmexplorer.core.base.visible import visible
from llmexplorer.gui.widgets import theme
from llmexplorer.gui.widgets.chips import paint_row
from llmexplorer.gui.widgets.controls import named
from llmexplorer.gui.widgets.flow import Cell, Row, cells_of, metrics_for

_GUTTER, _GROUP_GAP, _LINE_GAP, _SIDE_GAP = 104, 6, 16, 3


@dataclass
class _Line:
    sides: tuple[list[Cell], list[Cell]]
    differences: list[tuple[float, float]]  # left edge and width


class AlignedView(QWidget):
    def __init__(self, name: str, accessible_name: str) -> None:
        super().__init__()
        named(
            self, name, accessible_name, "A frame marks where the two spell the text differently."
        )
        self.spellings: tuple[Spelling, ...] = ()
        self._names: tuple[str, ...] = ()
        self._groups: list[tuple[range, range]] = []
        self._metrics = metrics_for(13)
        self._lines_by_width: dict[int, list[_Line]] = {}
        policy = QSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Minimum)
        policy.setHeightForWidth(True)
        self.setSizePolicy(policy)

    def show_pair(
        self, names: tuple[str, ...], spellings: tuple[Spelling, ...], zoom: float
    ) -> None:
        """Shows two spellings under their two names, or nothing if both tuples are empty."""
        self._names, self.spellings, self._metrics = names, spellings, metrics_for(round(13 * zoom))
        self._groups = align(*spellings) if spellings else []
        self._lines_by_width.clear()
        self.updateGeometry()
        self.update()

    @property
    def _line_height(self) -> int:
        return 2 * self._metrics.height + _SIDE_GAP + _LINE_GAP

    def _lines(self, width: int) -> list[_Line]:
        if width not in self._lines_by_width:
            if len(self._lines_by_width) > 4:
                self._lines_by_width.clear()
            self._lines_by_width[width] = self._lay_out(max(60, width - _GUTTER - _GROUP_GAP))
        return self._lines_by_width[width]

    def _lay_out(self, room: float) -> list[_Line]:
        lines: list[_Line] = []
        x = room
        for group in self._groups:
            sides = [
                cells_of(
                    each.ids[tokens.start : tokens.stop],
                    each.vocabulary,
                    self._metrics,
                    tokens.start,
                )
                for each, tokens in zip(self.spellings, group, strict=True)
            ]
            upper, lower = ([cell.text.strip() for cell in cells] for cells in sides)
            differs = upper != lower or len(group[0]) != len(group[1])
            while any(sides):  # a group wider than the view goes on in the next line
                if x + max(sum(cell.width for cell in cells) for cells in sides) > room:
                    lines.append(_Line(([], []), []))
                    x = 0
                width = max(
                    _move(*pair, x, room) for pair in zip(sides, lines[-1].sides, strict=True)
                )
                if differs:
                    lines[-1].differences.append((x, width))
                x += width + _GROUP_GAP
        return lines

    def heightForWidth(self, width: int) -> int:
        return len(self._lines(width)) * self._line_height

    def sizeHint(self) -> QSize:
        return QSize(200, self._line_height)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.translate(_GUTTER, 4)
            for position, line in enumerate(self._lines(self.width())):
                top = position * self._line_height
                if event.rect().top() - self._line_height < top <= event.rect().bottom():
                    self._paint_line(painter, line)
                painter.translate(0, self._line_height)

    def _paint_line(self, painter: QPainter, line: _Line) -> None:
        colours, metrics, font = theme.current(), self._metrics, theme.label_font(12)
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QPen(QColor(colours.target), 1))
        for x, width in line.differences:
            painter.drawRoundedRect(QRectF(x - 1.5, -2.5, width + 3, 2 * metrics.height + 8), 4, 4)
        for name, spelling, cells in zip(self._names, self.spellings, line.sides, strict=True):
            painter.setFont(font)
            painter.setPen(QColor(colours.muted))
            short = QFontMetricsF(font).elidedText(
                visible(name.split("/")[-1], " "), Qt.TextElideMode.ElideRight, _GUTTER - 10
            )
            painter.drawText(-_GUTTER, metrics.baseline, short)
            paint_row(painter, Row(cells), spelling.vocabulary, metrics, colours)
            painter.translate(0, metrics.height + _SIDE_GAP)
        painter.restore()


def _move(waiting: list[Cell], line: list[Cell], x: float, room: float) -> float:
    """Move as many cells into the line as fit, at least one. Returns their width."""
    used = 0.0
    while waiting and (not used or x + used + waiting[0].width <= room):
        cell = waiting.pop(0)
        line.append(cell)
        cell.x, cell.width = x + used, min(cell.width, room)
        used += cell.width
    return used
