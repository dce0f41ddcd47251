"""Spellings of one passage, one above the other, lined up wherever their borders agree."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QColor, QFontMetricsF, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QSizePolicy, QWidget

from llmexplorer.core.analysis.comparison import Spelling, align
from llmexplorer.core.base.visible import visible
from llmexplorer.gui.widgets import theme
from llmexplorer.gui.widgets.controls import named
from llmexplorer.gui.widgets.painting import bidi
from llmexplorer.gui.widgets.painting.chips import paint_row
from llmexplorer.gui.widgets.painting.flow import Cell, Row, cells_of, metrics_for
from llmexplorer.gui.widgets.zoom import content_px

_GUTTER, _GROUP_GAP, _LINE_GAP, _SIDE_GAP = 104, 6, 16, 3


@dataclass
class Group:
    """The same stretch of text under each tokenizer."""

    sides: list[list[Cell]]
    differs: bool
    x: float = 0

    @property
    def width(self) -> float:
        return max(sum(cell.width for cell in cells) for cells in self.sides)

    @property
    def text(self) -> str:
        """Returns the text as a side that has letters spells it: another may have lost them."""
        texts = ["".join(cell.text for cell in cells) for cells in self.sides]
        return next((text for text in texts if bidi.kind_of(text) == bidi.RIGHT), texts[0])


class AlignedView(QWidget):
    def __init__(self, name: str, accessible_name: str) -> None:
        super().__init__()
        named(self, name, accessible_name, "A frame marks where the text is spelled differently.")
        self.spellings: tuple[Spelling, ...] = ()
        self._names: tuple[str, ...] = ()
        self._groups: list[tuple[range, ...]] = []
        self._metrics = metrics_for(13)
        self.lines = lru_cache(5)(self._lay_out)
        policy = QSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Minimum)
        policy.setHeightForWidth(True)
        self.setSizePolicy(policy)

    def show_pair(
        self, names: tuple[str, ...], spellings: tuple[Spelling, ...], zoom: float
    ) -> None:
        """Shows any number of spellings, each beside its name."""
        self._names, self.spellings, self._metrics = names, spellings, metrics_for(round(13 * zoom))
        self._groups = align(*spellings) if spellings else []
        self.lines.cache_clear()
        self.updateGeometry()
        self.update()

    @property
    def _line_height(self) -> int:
        return (
            len(self.spellings) * (self._metrics.height + _SIDE_GAP)
            + content_px(_LINE_GAP)
            - _SIDE_GAP
        )

    def _lay_out(self, width: int) -> list[list[Group]]:
        room = max(60, width - content_px(_GUTTER) - _GROUP_GAP)
        groups = list(self._groups_within(room))
        lines: list[list[Group]] = []
        used: float = room
        for group in groups:
            if not lines or used + group.width > room:
                lines.append([])
                used = 0
            lines[-1].append(group)
            used += group.width + _GROUP_GAP
        base = bidi.base_direction([group.text for group in groups])
        for line in lines:
            _place(line, base, room)
        return lines

    def _groups_within(self, room: float) -> Iterator[Group]:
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
            texts = {tuple(cell.text.strip() for cell in cells) for cells in sides}
            differs = len(texts) > 1 or len(set(map(len, group))) > 1
            while any(sides):  # a group wider than the view goes on in the next line
                yield Group([_take(cells, room) for cells in sides], differs)

    def heightForWidth(self, width: int) -> int:
        return len(self.lines(width)) * self._line_height

    def sizeHint(self) -> QSize:
        return QSize(200, self._line_height)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.translate(content_px(_GUTTER), 4)
            for position, line in enumerate(self.lines(self.width())):
                top = position * self._line_height
                if event.rect().top() - self._line_height < top <= event.rect().bottom():
                    self._paint_line(painter, line)
                painter.translate(0, self._line_height)

    def _paint_line(self, painter: QPainter, line: list[Group]) -> None:
        colours, metrics, font = theme.current(), self._metrics, theme.label_font(content_px(12))
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QPen(QColor(colours.target), 1))
        height = self._line_height - content_px(_LINE_GAP) + 5
        for group in line:
            if group.differs:
                painter.drawRoundedRect(QRectF(group.x - 1.5, -2.5, group.width + 3, height), 4, 4)
        for side, (name, spelling) in enumerate(zip(self._names, self.spellings, strict=True)):
            painter.setFont(font)
            painter.setPen(QColor(colours.muted))
            short = QFontMetricsF(font).elidedText(
                visible(name.split("/")[-1], " "),
                Qt.TextElideMode.ElideRight,
                content_px(_GUTTER - 10),
            )
            painter.drawText(-content_px(_GUTTER), metrics.baseline, short)
            cells = [cell for group in line for cell in group.sides[side]]
            paint_row(painter, Row(cells), spelling.vocabulary, metrics, colours)
            painter.translate(0, metrics.height + _SIDE_GAP)
        painter.restore()


def _take(waiting: list[Cell], room: float) -> list[Cell]:
    """Removes and returns as many cells as fit, at least one if there is one."""
    taken: list[Cell] = []
    used = 0.0
    while waiting and (not taken or used + waiting[0].width <= room):
        cell = waiting.pop(0)
        cell.width = min(cell.width, room)
        taken.append(cell)
        used += cell.width
    return taken


def _place(line: list[Group], base: str, room: float) -> None:
    """Sets the groups side by side, in the order in which their script runs."""
    texts = [group.text for group in line]
    levels = bidi.levels_of(texts, base)
    x = 0.0
    if base == bidi.RIGHT:
        x = room + _GROUP_GAP - sum(group.width + _GROUP_GAP for group in line)
    for position in bidi.visual_order(texts, levels):
        group, is_reversed = line[position], levels[position] == 1
        group.x, width = x, group.width
        for cells in group.sides:
            used = 0.0
            for cell in cells:
                cell.right_to_left = is_reversed
                cell.x = x + (width - used - cell.width if is_reversed else used)
                used += cell.width
        x += width + _GROUP_GAP
