"""Scroll through the lines of a corpus of any size. Only those in view are found and counted."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from PySide6.QtCore import QRectF, QSignalBlocker, QSize, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QTextOption,
    QWheelEvent,
)
from PySide6.QtWidgets import QAbstractScrollArea, QAbstractSlider, QFrame

from llmexplorer.core.analysis.comparison import Cost, cost_of
from llmexplorer.core.analysis.statistics import unknown_share
from llmexplorer.core.base.visible import visible
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.corpus.places import place_of
from llmexplorer.core.tokenizers.base import Tokenizer
from llmexplorer.core.words.nearby import Line, lines_from
from llmexplorer.gui.pages.words.compare.cards import series_colour, times
from llmexplorer.gui.widgets import theme
from llmexplorer.gui.widgets.controls import named
from llmexplorer.gui.widgets.painting import bidi
from llmexplorer.gui.widgets.zoom import content_px, follow_zoom, px

_MOST_STEPS = 1 << 30  # of a scroll bar
_NOTCH_PER_LINE = 40
_Action = QAbstractSlider.SliderAction
ROW, HEADER, _LEADING = 28, 40, 12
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
                box = QRectF(0, _top(position), width, _row_height())
                painter.fillRect(box, QColor(colours.accent_soft))
        painter.fillRect(QRectF(0, content_px(HEADER) - 1, width, 1), QColor(colours.border))
        digits = max(len(f"{row.number:,}") for row in [self.first, *self.rows])
        left = content_px(max(_NUMBER, 8 * digits + _GAP))
        columns, gaps = 3 * len(self.series) - 1, content_px(_GAP) * len(self.series)
        spare = width - left - content_px(_LEAST_TEXT) - gaps
        has_sizes = spare - content_px(2 * _SIZE) >= columns * content_px(_NARROWEST_FIGURE + 10)
        sizes = content_px(2 * _SIZE) if has_sizes else 0
        figure = max(
            content_px(_NARROWEST_FIGURE),
            min(content_px(_WIDEST_FIGURE), (spare - sizes) // columns),
        )
        x = width - columns * figure - gaps - content_px(4)
        self._paint_column(
            painter, "line", [row.number for row in self.rows], 0, left - content_px(_GAP)
        )
        self._paint_texts(painter, left, x - sizes - left)
        if has_sizes:
            texts, size = [row.line.text for row in self.rows], content_px(_SIZE)
            self._paint_column(painter, "characters", list(map(len, texts)), x - sizes, size)
            lengths = [len(text.encode()) for text in texts]
            self._paint_column(painter, "bytes", lengths, x - size, size)
        for side in range(len(self.series)):
            self._paint_series(painter, side, x + content_px(_GAP), figure)
            x += content_px(_GAP) + figure * len(self.headings(side))

    def _paint_column(
        self, painter: QPainter, heading: str, numbers: list[int], x: int, width: int
    ) -> None:
        painter.setPen(QColor(theme.current().muted))
        _write_heading(painter, heading, x, width)
        painter.setFont(theme.label_font(content_px(13)))
        for position, number in enumerate(numbers):
            _write(
                painter,
                f"{number:,}",
                QRectF(x, _top(position), width, _row_height() - content_px(4)),
            )

    def _paint_texts(self, painter: QPainter, x: int, width: int) -> None:
        _write_heading(painter, "text", x, width, _LEFT)
        painter.setFont(theme.label_font(content_px(13)))
        painter.setPen(QColor(theme.current().text))
        for position, row in enumerate(self.rows):
            text = row.line.text[:_MOST_CHARACTERS]
            is_reversed = bidi.base_direction(text) == bidi.RIGHT
            shown = ("(part) " if row.line.is_part else "") + visible(text, " ")
            box = QRectF(x, _top(position), width - content_px(8), _row_height() - content_px(4))
            _write(painter, shown, box, _LEFT, is_reversed)

    def _paint_series(self, painter: QPainter, side: int, x: int, figure: int) -> None:
        colours, headings = theme.current(), self.headings(side)
        colour = QColor(series_colour(self.series[side].position, colours))
        width = figure * len(headings)
        painter.setFont(theme.label_font(content_px(12), bold=True))
        painter.setPen(colour)
        _write(painter, self.series[side].name, QRectF(x, 0, width, content_px(HEADER / 2)))
        painter.setPen(QColor(colours.muted))
        for place, heading in enumerate(headings):
            _write_heading(painter, heading, x + place * figure, figure)
        most = max((cost.tokens for row in self.rows for cost in row.costs), default=0)
        for position, row in enumerate(self.rows):
            cost, top = row.costs[side], _top(position)
            count, *ratios = self.figures(row, side)
            painter.setPen(QColor(colours.unknown if cost.unknown else colours.text))
            painter.setFont(theme.label_font(content_px(13), bold=not cost.unknown))
            _write(painter, count, QRectF(x, top, figure, _row_height() - content_px(4)))
            painter.setPen(QColor(colours.unknown if cost.unknown else colours.muted))
            painter.setFont(theme.label_font(content_px(12)))
            each = (width - figure) / len(ratios)
            for place, ratio in enumerate(ratios):
                _write(
                    painter,
                    ratio,
                    QRectF(x + figure + place * each, top, each, _row_height() - content_px(4)),
                )
            bar = QRectF(x, top + _row_height() - content_px(6), width, content_px(3))
            if not cost.unknown:  # a short bar would praise it for what it lost
                painter.fillRect(bar, theme.translucent(colours.faint, 0.15))
                bar.setWidth(width * cost.tokens / max(1, most))
                painter.fillRect(bar, colour)


def _row_height() -> int:
    """The room between the lines grows only as the controls do."""
    return content_px(ROW - _LEADING) + px(_LEADING)


def _top(position: int) -> int:
    return content_px(HEADER) + position * _row_height()


def _write_heading(
    painter: QPainter, text: str, x: int, width: int, side: Qt.AlignmentFlag = _RIGHT
) -> None:
    painter.setFont(theme.label_font(content_px(11)))
    _write(
        painter, text, QRectF(x, content_px(HEADER / 2 - 2), width, content_px(HEADER / 2)), side
    )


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


class LineCounts(QAbstractScrollArea):
    chosen = Signal(object)  # a Line

    def __init__(self) -> None:
        super().__init__()
        named(self, "compare_lines", "Tokens line by line")
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.viewport().setAutoFillBackground(False)
        self.hint = ""  # for when there is no line
        self.current: Line | None = None
        self._corpus: Corpus | None = None
        self._tokenizers: Sequence[Tokenizer] = ()
        self._series: Sequence[Series] = ()
        self._counted = lru_cache(512)(self._count)
        self._number_of = lru_cache(512)(self._find_number)  # it outlasts a change of tokenizers
        self._lines: list[Line] = []
        self._top = self._last_top = self._wheel = 0
        bar = self.verticalScrollBar()
        bar.valueChanged.connect(lambda value: self._show_from(value * self._tokens_per_step))
        bar.actionTriggered.connect(self._step_bar)
        follow_zoom(self, self._fit)

    def show_corpus(self, corpus: Corpus | None) -> None:
        self._corpus, self.current, self._top = corpus, None, 0
        self._counted.cache_clear()
        self._number_of.cache_clear()
        self._fit()

    def show_tokenizers(self, tokenizers: Sequence[Tokenizer], series: Sequence[Series]) -> None:
        self._tokenizers, self._series = tokenizers, series
        self._counted.cache_clear()
        self.viewport().update()

    def make_current(self, token_index: int) -> None:
        """Marks the line that holds a token, or the next one, and scrolls to it if need be."""
        for line in self._read(token_index, 1):
            self.current = line
            if line not in self._lines[: self._page]:
                is_below = line.tokens.start > self._top
                above = self._read(line.tokens.start, self._page if is_below else 1, True)
                self._scroll_to(above[-1].tokens.start)
        self.viewport().update()

    def sheet(self, whole_rows: bool = False) -> Sheet | None:
        if not self._lines:
            return None
        lines = self._lines[: self._page] if whole_rows else self._lines
        first = self._counted(self._read(0, 1)[0])
        return Sheet(self._series, first, list(map(self._counted, lines)), self.current)

    def _count(self, line: Line) -> CountedLine:
        costs = [cost_of(line.text, tokenizer) for tokenizer in self._tokenizers]
        return CountedLine(line, self._number_of(line), costs)

    def _find_number(self, line: Line) -> int:
        assert self._corpus is not None
        return place_of(self._corpus, line.tokens.start).line

    def _read(self, token_index: int, count: int, backwards: bool = False) -> list[Line]:
        if self._corpus is None:
            return []
        return list(islice(lines_from(self._corpus, token_index, backwards), count))

    @property
    def _page(self) -> int:
        return max(1, (self.viewport().height() - content_px(HEADER)) // _row_height())

    @property
    def _tokens_per_step(self) -> int:
        return self._last_top // _MOST_STEPS + 1

    def _fit(self) -> None:
        self.setMinimumHeight(content_px(HEADER + 2 * ROW))
        length = len(self._corpus or ())
        last = self._read(length - 1, self._page + 1, backwards=True)
        self._last_top = last[-2].tokens.start if len(last) > self._page else 0
        bar = self.verticalScrollBar()
        bar.setPageStep(max(1, (length - self._last_top) // self._tokens_per_step))
        bar.setMaximum(-(-self._last_top // self._tokens_per_step))
        self._scroll_to(self._top)

    def _scroll_to(self, token_index: int) -> None:
        self._show_from(token_index)
        with QSignalBlocker(self.verticalScrollBar()):
            self.verticalScrollBar().setValue(self._top // self._tokens_per_step)

    def _show_from(self, token_index: int) -> None:
        self._top = min(token_index, self._last_top)
        self._lines = self._read(self._top, self._page + 1)
        self.viewport().update()

    def _step_bar(self, action: int) -> None:
        """Makes the bar step by lines, though it measures tokens."""
        lines = {
            _Action.SliderSingleStepAdd: 1,
            _Action.SliderSingleStepSub: -1,
            _Action.SliderPageStepAdd: self._page,
            _Action.SliderPageStepSub: -self._page,
        }.get(_Action(action))
        if lines and self._lines:
            start = self._line_beyond(self._lines[0], lines).tokens.start
            self.verticalScrollBar().setSliderPosition(-(-start // self._tokens_per_step))

    def _line_beyond(self, line: Line, count: int) -> Line:
        return [line, *self._read(line.tokens.start, abs(count) + 1, count < 0)][-1]

    def _choose(self, line: Line) -> None:
        self.make_current(line.tokens.start)
        self.chosen.emit(line)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit()

    def wheelEvent(self, event: QWheelEvent) -> None:
        if event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            event.ignore()
            return
        count, self._wheel = divmod(self._wheel - event.angleDelta().y(), _NOTCH_PER_LINE)
        if count and self._lines:
            self._scroll_to(self._line_beyond(self._lines[0], count).tokens.start)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        position = int(event.position().y() - content_px(HEADER)) // _row_height()
        if 0 <= position < len(self._lines):
            self._choose(self._lines[position])

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = Qt.Key
        steps: dict[int, int] = {key.Key_Down: 1, key.Key_Up: -1}
        steps |= {key.Key_PageDown: self._page, key.Key_PageUp: -self._page}
        if self._corpus is None or not self._lines:
            event.ignore()
        elif event.key() in steps:
            self._choose(self._line_beyond(self.current or self._lines[0], steps[event.key()]))
        elif event.key() == key.Key_Home:
            self._choose(self._read(0, 1)[0])
        elif event.key() == key.Key_End:
            self._choose(self._read(len(self._corpus) - 1, 1, backwards=True)[0])
        else:
            event.ignore()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self.viewport()) as painter:
            if sheet := self.sheet():
                sheet.paint(painter, self.viewport().width())
            else:
                painter.setPen(QColor(theme.current().muted))
                painter.drawText(self.viewport().rect(), Qt.AlignmentFlag.AlignCenter, self.hint)

    def picture_size(self) -> QSize:
        return QSize(
            self.viewport().width(),
            content_px(HEADER) + len(self._lines[: self._page]) * _row_height(),
        )

    def draw(self, painter: QPainter) -> None:
        if sheet := self.sheet(whole_rows=True):
            sheet.paint(painter, self.viewport().width())
