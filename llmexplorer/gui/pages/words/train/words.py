"""Words as they are split at one step of training, in chips as large as there is room for."""

from itertools import accumulate
from typing import NamedTuple

from PySide6.QtCore import QRectF
from PySide6.QtGui import QColor, QFontMetricsF, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from llmexplorer.core.bpe.history import Example, History
from llmexplorer.core.bpe.plain_trainer import BYTE_VALUES
from llmexplorer.gui.pages.words.train.chips import ChipPainter
from llmexplorer.gui.widgets import theme
from llmexplorer.gui.widgets.controls import named
from llmexplorer.gui.widgets.table_model import RIGHT
from llmexplorer.gui.widgets.zoom import px

_SIZES = (32, 28, 24, 20, 17, 15, 13)  # of the chips' font, at 100 %


class _Layout(NamedTuple):
    chips: ChipPainter
    places: list[tuple[int, float, float]]  # a token, its x and its y
    counts: list[tuple[str, QRectF]]
    height: int


class WordsView(QWidget):
    """Words with their counts, in columns. An example whose count is 0 is a running text."""

    def __init__(self, name: str, accessible_name: str) -> None:
        super().__init__()
        named(self, name, accessible_name)
        self.examples: list[Example] = []
        self._laid_out: _Layout | None = None

    @property
    def ids(self) -> list[int]:
        return [token_id for example in self.examples for token_id in example.ids]

    def show_words(
        self, history: History, step: int, examples: list[Example], width: int, height: int
    ) -> None:
        """Shows the words in the largest size that fits, or else in the smallest."""
        self.examples = examples
        # A small text is measured in bytes, so that its words stay in place from step to step.
        is_whole = history.is_small and any(example.times for example in examples)
        widest = history.examples(0) if is_whole else examples
        newest = BYTE_VALUES + step - 1 if step else None
        for size in _SIZES:
            chips = ChipPainter(history.vocabulary, px(size), newest, ids=True)
            widths = [chips.width_of(each.ids) for each in widest]
            if _lay_out(chips, widest, widths, width, height).height <= height:
                break
        self._laid_out = _lay_out(chips, examples, widths, width, height)
        self.setFixedHeight(self._laid_out.height)
        self.setAccessibleDescription(", ".join(map(history.vocabulary.spelling, self.ids[:50])))
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._laid_out is None:
            return
        chips, places, counts, _ = self._laid_out
        with QPainter(self) as painter:
            painter.setFont(theme.label_font(px(14)))
            painter.setPen(QColor(theme.current().muted))
            for text, box in counts:
                painter.drawText(box, RIGHT, text)
            for token_id, x, y in places:
                if event.rect().top() - chips.height <= y <= event.rect().bottom():
                    chips.paint(painter, token_id, x, y)


def _columns(widths: list[float], room: int, rows_that_fit: int) -> tuple[int, list[float]]:
    """Returns the rows in a column, which outgrow the height only if they must, and the edges."""
    for rows in range(max(1, rows_that_fit), len(widths)):
        needed = [max(widths[first : first + rows]) for first in range(0, len(widths), rows)]
        if sum(needed) <= room:
            spare = (room - sum(needed)) / len(needed)
            return rows, [0, *accumulate(each + spare for each in needed)]
    return max(1, len(widths)), [0, room]


def _lay_out(
    chips: ChipPainter, examples: list[Example], widths: list[float], width: int, height: int
) -> _Layout:
    """Fills the fewest columns that the height allows, each from top to bottom."""
    most = max((example.times for example in examples), default=0)
    count_width = QFontMetricsF(theme.label_font(px(14))).horizontalAdvance(f" {most:,} ×")
    gutter = count_width + px(6) if most else px(2)
    pitch = chips.height + chips.chip_height // 5
    most_width = width // 2  # a longer word wraps, and leaves room for a column beside it
    rows, edges = _columns(
        [min(gutter + each + px(2), most_width) for each in widths],
        width,
        (height - px(2)) // pitch,
    )
    places, counts, bottom, y = [], [], 0, 0
    for position, (ids, times) in enumerate(examples):
        if position % rows == 0:
            y = px(2)
        left, right = edges[position // rows : position // rows + 2]
        if times:
            counts.append((f"{times:,} ×", QRectF(left, y, count_width, chips.chip_height)))
        x = start = left + gutter
        for token_id in ids:
            chip_width = chips.width(token_id)
            if x > start and x + chip_width > right:
                x, y = start, y + pitch
            places.append((token_id, x, float(y)))
            x += chip_width
        y += pitch
        bottom = max(bottom, y)
    return _Layout(chips, places, counts, bottom)
