"""What each line costs under each tokenizer, painted as a table with bars."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QTextOption

from llmexplorer.core.analysis.comparison import Cost
from llmexplorer.core.base.visible import visible
from llmexplorer.core.corpus.unknown import unknown_share
from llmexplorer.core.words.lines import Line
from llmexplorer.gui.pages.words.compare.cards import series_colour, times
from llmexplorer.gui.widgets import theme
from llmexplorer.gui.widgets.painting import bidi
from llmexplorer.gui.widgets.zoom import px

ROW, HEADER = 28, 40
_NUMBER, _SIZE, _LEAST_TEXT, _GAP = 44, 62, 170, 12
_NARROWEST_FIGURE, _WIDEST_FIGURE = 48, 76
_MOST_CHARACTERS = 250  # of a line: more than any screen shows
_LEFT, _RIGHT = Qt.AlignmentFlag.AlignLeft, Qt.AlignmentFlag.AlignRight


class CountedLine(NamedTuple):
    line: Line
    number: int  # in its file
    costs: list[Cost]  # under each tokenizer


class Series(NamedTuple):
    name: str
    position: int  # of its card, which has its colour


@dataclass(frozen=True)
class Sheet:
    series: Sequence[Series]
    first: CountedLine  # of the corpus
    rows: Sequence[CountedLine]
    current: Line | None

    def headings(self, side: int) -> list[str]:
        headings = ["tokens", f"vs line {self.first.number:,}"]
        return [*headings, f"vs {self.series[0].name}"] if side else headings

    def figures(self, row: CountedLine, side: int) -> list[str]:
        cost = row.costs[side]
        if cost.unknown:
            return [f"{cost.tokens:,}", f"{unknown_share(cost.unknown, cost.tokens)} unknown"]
        others = [self.first.costs[side], row.costs[0]] if side else [self.first.costs[side]]
        return [f"{cost.tokens:,}", *(times(cost.relative_to(other)) for other in others)]

    def paint(self, painter: QPainter, width: int) -> None:
        colours = theme.current()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for position, row in enumerate(self.rows):
            if row.line == self.current:
                box = QRectF(0, _top(position), width, px(ROW))
                painter.fillRect(box, QColor(colours.accent_soft))
        painter.fillRect(QRectF(0, px(HEADER) - 1, width, 1), QColor(colours.border))
        digits = max(len(f"{row.number:,}") for row in [self.first, *self.rows])
        left = px(max(_NUMBER, 8 * digits + _GAP))
        columns, gaps = 3 * len(self.series) - 1, px(_GAP) * len(self.series)
        spare = width - left - px(_LEAST_TEXT) - gaps
        has_sizes = spare - px(2 * _SIZE) >= columns * px(_NARROWEST_FIGURE + 10)
        sizes = px(2 * _SIZE) if has_sizes else 0
        figure = max(px(_NARROWEST_FIGURE), min(px(_WIDEST_FIGURE), (spare - sizes) // columns))
        x = width - columns * figure - gaps - px(4)
        self._paint_column(painter, "line", [row.number for row in self.rows], 0, left - px(_GAP))
        self._paint_texts(painter, left, x - sizes - left)
        if has_sizes:
            texts, size = [row.line.text for row in self.rows], px(_SIZE)
            self._paint_column(painter, "characters", list(map(len, texts)), x - sizes, size)
            lengths = [len(text.encode()) for text in texts]
            self._paint_column(painter, "bytes", lengths, x - size, size)
        for side in range(len(self.series)):
            self._paint_series(painter, side, x + px(_GAP), figure)
            x += px(_GAP) + figure * len(self.headings(side))

    def _paint_column(
        self, painter: QPainter, heading: str, numbers: list[int], x: int, width: int
    ) -> None:
        painter.setPen(QColor(theme.current().muted))
        _write_heading(painter, heading, x, width)
        painter.setFont(theme.label_font(px(13)))
        for position, number in enumerate(numbers):
            _write(painter, f"{number:,}", QRectF(x, _top(position), width, px(ROW - 4)))

    def _paint_texts(self, painter: QPainter, x: int, width: int) -> None:
        _write_heading(painter, "text", x, width, _LEFT)
        painter.setFont(theme.label_font(px(13)))
        painter.setPen(QColor(theme.current().text))
        for position, row in enumerate(self.rows):
            text = row.line.text[:_MOST_CHARACTERS]
            is_reversed = bidi.base_direction(text) == bidi.RIGHT
            shown = ("(part) " if row.line.is_part else "") + visible(text, " ")
            box = QRectF(x, _top(position), width - px(8), px(ROW - 4))
            _write(painter, shown, box, _LEFT, is_reversed)

    def _paint_series(self, painter: QPainter, side: int, x: int, figure: int) -> None:
        colours, headings = theme.current(), self.headings(side)
        colour = QColor(series_colour(self.series[side].position, colours))
        width = figure * len(headings)
        painter.setFont(theme.label_font(px(12), bold=True))
        painter.setPen(colour)
        _write(painter, self.series[side].name, QRectF(x, 0, width, px(HEADER / 2)))
        painter.setPen(QColor(colours.muted))
        for place, heading in enumerate(headings):
            _write_heading(painter, heading, x + place * figure, figure)
        most = max((cost.tokens for row in self.rows for cost in row.costs), default=0)
        for position, row in enumerate(self.rows):
            cost, top = row.costs[side], _top(position)
            count, *ratios = self.figures(row, side)
            painter.setPen(QColor(colours.unknown if cost.unknown else colours.text))
            painter.setFont(theme.label_font(px(13), bold=not cost.unknown))
            _write(painter, count, QRectF(x, top, figure, px(ROW - 4)))
            painter.setPen(QColor(colours.unknown if cost.unknown else colours.muted))
            painter.setFont(theme.label_font(px(12)))
            each = (width - figure) / len(ratios)
            for place, ratio in enumerate(ratios):
                _write(painter, ratio, QRectF(x + figure + place * each, top, each, px(ROW - 4)))
            bar = QRectF(x, top + px(ROW - 6), width, px(3))
            if not cost.unknown:  # a short bar would praise it for what it lost
                painter.fillRect(bar, theme.translucent(colours.faint, 0.15))
                bar.setWidth(width * cost.tokens / max(1, most))
                painter.fillRect(bar, colour)


def _top(position: int) -> int:
    return px(HEADER) + position * px(ROW)


def _write_heading(
    painter: QPainter, text: str, x: int, width: int, side: Qt.AlignmentFlag = _RIGHT
) -> None:
    painter.setFont(theme.label_font(px(11)))
    _write(painter, text, QRectF(x, px(HEADER / 2 - 2), width, px(HEADER / 2)), side)


def _write(
    painter: QPainter,
    text: str,
    box: QRectF,
    side: Qt.AlignmentFlag = _RIGHT,
    is_reversed: bool = False,
) -> None:
    option = QTextOption(side | Qt.AlignmentFlag.AlignVCenter)
    option.setWrapMode(QTextOption.WrapMode.NoWrap)
    direction = Qt.LayoutDirection.RightToLeft if is_reversed else Qt.LayoutDirection.LeftToRight
    option.setTextDirection(direction)
    short = painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, int(box.width()))
    painter.drawText(box, short, option)
