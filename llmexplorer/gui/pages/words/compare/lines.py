"""Scroll through the lines of a corpus of any size. Only those in view are found and counted."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import islice

from PySide6.QtCore import QSignalBlocker, QSize, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QAbstractScrollArea, QAbstractSlider, QFrame

from llmexplorer.core.analysis.comparison import cost_of
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.corpus.places import place_of
from llmexplorer.core.tokenizers.base import Tokenizer
from llmexplorer.core.words.lines import Line, lines_from
from llmexplorer.gui.pages.words.compare.sheet import HEADER, ROW, CountedLine, Series, Sheet
from llmexplorer.gui.widgets import theme
from llmexplorer.gui.widgets.controls import named
from llmexplorer.gui.widgets.zoom import follow_zoom, px

_MOST_STEPS = 1 << 30  # of a scroll bar
_NOTCH_PER_LINE = 40
_Action = QAbstractSlider.SliderAction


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
        self._lines: list[Line] = []
        self._top = self._last_top = self._wheel = 0
        self.verticalScrollBar().valueChanged.connect(self._follow_bar)
        self.verticalScrollBar().actionTriggered.connect(self._step_bar)
        follow_zoom(self, self._fit)

    def show_corpus(self, corpus: Corpus | None) -> None:
        self._corpus, self.current, self._top = corpus, None, 0
        self._counted.cache_clear()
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
        assert self._corpus is not None
        costs = [cost_of(line.text, tokenizer) for tokenizer in self._tokenizers]
        return CountedLine(line, place_of(self._corpus, line.tokens.start).line, costs)

    def _read(self, token_index: int, count: int, backwards: bool = False) -> list[Line]:
        if self._corpus is None:
            return []
        return list(islice(lines_from(self._corpus, token_index, backwards), count))

    @property
    def _page(self) -> int:
        return max(1, (self.viewport().height() - px(HEADER)) // px(ROW))

    @property
    def _tokens_per_step(self) -> int:
        return self._last_top // _MOST_STEPS + 1

    def _fit(self) -> None:
        self.setMinimumHeight(px(HEADER + 2 * ROW))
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

    def _follow_bar(self, value: int) -> None:
        self._show_from(value * self._tokens_per_step)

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
        position = int(event.position().y() - px(HEADER)) // px(ROW)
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
        return QSize(self.viewport().width(), px(HEADER) + len(self._lines[: self._page]) * px(ROW))

    def draw(self, painter: QPainter) -> None:
        if sheet := self.sheet(whole_rows=True):
            sheet.paint(painter, self.viewport().width())
