"""The chips of Train BPE, and words spelled in them. A token has one colour everywhere."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QFontMetricsF, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from llmexplorer.core.base.visible import visible_bytes
from llmexplorer.core.bpe.history import Example, History
from llmexplorer.core.bpe.plain_trainer import BYTE_VALUES
from llmexplorer.core.tokenizers.vocabulary import Vocabulary
from llmexplorer.gui.widgets import theme
from llmexplorer.gui.widgets.controls import named
from llmexplorer.gui.widgets.painting.picture import Key
from llmexplorer.gui.widgets.table_model import RIGHT
from llmexplorer.gui.widgets.zoom import content_px

TokenOrSign = int | str  # a token, or a sign between tokens
_GOLDEN_TURN = 0.381966  # of the colour wheel: tokens learned close together lie far apart on it
_MOST_CHARACTERS = 24
_font = lru_cache(32)(theme.text_font)
_SIZES = (32, 28, 24, 20, 17, 15, 13)  # of the chips' font, at 100 %


def colour_of(token_id: int, colours: theme.Theme) -> str:
    if token_id < BYTE_VALUES:
        return colours.border
    hue = (0.6 - (token_id - BYTE_VALUES) * _GOLDEN_TURN) % 1
    saturation, lightness = (0.45, 0.3) if colours is theme.DARK else (0.72, 0.81)
    return QColor.fromHslF(hue, saturation, lightness).name()


LEGEND = (
    Key("a single byte", lambda colours: colour_of(0, colours)),
    Key("a merged token, each in its own colour", lambda colours: colour_of(BYTE_VALUES, colours)),
    Key("the new token", lambda colours: colours.accent, "outline"),
)


@lru_cache(1024)
def _spelling(piece: bytes) -> str:
    text = visible_bytes(piece)
    return text if len(text) <= _MOST_CHARACTERS else text[: _MOST_CHARACTERS - 1] + "…"


@lru_cache(8192)
def _advance(text: str, pixels: int) -> float:
    return QFontMetricsF(_font(pixels)).horizontalAdvance(text)


class ChipPainter:
    """Measures and paints chips of one size. The newest token gets a frame."""

    def __init__(
        self, vocabulary: Vocabulary, pixels: int, newest: int | None = None, ids: bool = False
    ) -> None:
        self._vocabulary, self._pixels, self._newest, self._ids = vocabulary, pixels, newest, ids
        self._id_pixels = round(max(pixels * 0.42, min(pixels * 0.72, 15)))
        self.gap = max(2.0, pixels * 0.14)
        self.chip_height = round(pixels * 1.5)
        self.height = self.chip_height + (round(self._id_pixels * 1.3) + 3 if ids else 0)

    def _text(self, part: TokenOrSign) -> str:
        return part if isinstance(part, str) else _spelling(self._vocabulary.pieces[part])

    def width(self, part: TokenOrSign) -> float:
        """Returns a part's width, with the gap after it."""
        padding = self._pixels * (0.2 if isinstance(part, str) else 0.55)
        width = _advance(self._text(part), self._pixels) + padding
        if self._ids:
            width = max(width, _advance(str(part), self._id_pixels) + 3)
        return width + self.gap

    def width_of(self, parts: Sequence[TokenOrSign]) -> float:
        return sum(map(self.width, parts))

    def paint(self, painter: QPainter, part: TokenOrSign, x: float, y: float) -> None:
        colours, centred = theme.current(), Qt.AlignmentFlag.AlignCenter
        box = QRectF(x, y, self.width(part) - self.gap, self.chip_height)
        is_new = part == self._newest
        if isinstance(part, int):
            frame = QPen(QColor(colours.accent), max(2, self._pixels / 12))
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(frame if is_new else QPen(Qt.PenStyle.NoPen))
            painter.setBrush(QColor(colour_of(part, colours)))
            painter.drawRoundedRect(box, self._pixels / 5, self._pixels / 5)
        painter.setFont(_font(self._pixels))
        painter.setPen(QColor(colours.text))
        painter.drawText(box, centred, self._text(part))
        if self._ids:
            painter.setFont(_font(self._id_pixels))
            painter.setPen(QColor(colours.link if is_new else colours.muted))
            under = QRectF(x, box.bottom() + 2, box.width(), self.height - self.chip_height)
            painter.drawText(under, centred, str(part))

    def paint_line(self, painter: QPainter, parts: Sequence[TokenOrSign], box: QRectF) -> None:
        """Paints the parts from the left of `box`, smaller if they would not fit into it."""
        scale = min(1, max(box.width(), 1) / max(self.width_of(parts), 1))
        painter.save()
        painter.translate(box.left(), box.center().y())
        painter.scale(scale, scale)
        x = 0.0
        for part in parts:
            self.paint(painter, part, x, -self.height / 2)
            x += self.width(part)
        painter.restore()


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
            chips = ChipPainter(history.vocabulary, content_px(size), newest, ids=True)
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
            painter.setFont(theme.label_font(content_px(14)))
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
    count_width = QFontMetricsF(theme.label_font(content_px(14))).horizontalAdvance(f" {most:,} ×")
    gutter = count_width + content_px(6) if most else content_px(2)
    pitch = chips.height + chips.chip_height // 5
    most_width = width * 5 // 8  # a longer word wraps, and leaves room for a column beside it
    rows, edges = _columns(
        [min(gutter + each + content_px(2), most_width) for each in widths],
        width,
        (height - content_px(2)) // pitch,
    )
    places, counts, bottom, y = [], [], 0, 0
    for position, (ids, times) in enumerate(examples):
        if position % rows == 0:
            y = content_px(2)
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
