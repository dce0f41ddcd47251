"""Where tokens go when they flow as text: cells, wrapped into rows. Nothing is painted here."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

from PySide6.QtGui import QFont, QFontMetricsF

from llmexplorer.core.base.visible import visible
from llmexplorer.core.tokenizers.clusters import RIGHT_TO_LEFT, clusters_of
from llmexplorer.core.tokenizers.vocabulary import Vocabulary
from llmexplorer.gui.state.display import Display
from llmexplorer.gui.widgets import theme
from llmexplorer.gui.widgets.painting import bidi

TEXT_PIXELS = 15
_FIRST_IDEOGRAPH = "\u2e80"  # from here on, a row may break between any two characters
# What a reader does not see in plain text. Other unseen characters keep their names.
_AS_READ = str.maketrans(
    dict.fromkeys("\n\xa0\u2002\u2003\u2009\u202f\u3000", " ")
    | dict.fromkeys("\r\xad\u200b\u200e\u200f\ufeff", "")
    | {"\t": "    "}
)


def reading_font(pixels: int) -> QFont:
    """Returns the font of plain text, in which a word is exactly as wide as its pieces."""
    font = theme.label_font(pixels)
    font.setKerning(False)
    for ligatures in ("calt", "liga"):
        font.setFeature(QFont.Tag(ligatures), 0)
    font.setHintingPreference(QFont.HintingPreference.PreferVerticalHinting)
    return font


class Metrics:
    """Fonts and sizes for one way of showing tokens. Get one from `metrics_for`."""

    def __init__(self, pixels: int, ids: bool, whitespace: bool, plain: bool) -> None:
        self.ids, self.whitespace, self.plain = ids, whitespace, plain
        self.scale = pixels / TEXT_PIXELS
        self.font = reading_font(pixels) if plain else theme.text_font(pixels)
        self.id_font = theme.text_font(max(9, pixels * 0.66))
        self.font_metrics, id_metrics = QFontMetricsF(self.font), QFontMetricsF(self.id_font)
        self.character_width = self.font_metrics.horizontalAdvance("0")
        self.digit_width = id_metrics.horizontalAdvance("0")
        self.space_width = self.font_metrics.horizontalAdvance(" ")
        self.padding = 0 if plain else 3 * self.scale
        self.chip_height = round(pixels * (1.3 if plain else 1.55))
        self.baseline = round((self.chip_height + self.font_metrics.capHeight()) / 2)
        self.id_baseline = self.chip_height + round(id_metrics.capHeight() + 4 * self.scale)
        self.height = self.id_baseline + round(2 * self.scale) if ids else self.chip_height
        self.measure = lru_cache(1 << 14)(self._measure)

    def _measure(self, text: str) -> tuple[str, float, bool]:
        """Returns a cluster's label, its width, and whether it reads from right to left."""
        if self.plain:
            label = visible(text.translate(_AS_READ), " ")
        elif self.whitespace:
            label = visible(text)
        else:
            label = visible(text.replace("\n", " ").replace("\t", "    "), " ")
        if text.isascii() and text.isprintable() and not self.plain:
            return label, len(label) * self.character_width, False
        return label, self.font_metrics.horizontalAdvance(label), bool(RIGHT_TO_LEFT.search(label))

    def id_width(self, token_id: int) -> float:
        return len(str(token_id)) * self.digit_width + 1.6 * self.padding if self.ids else 1


@lru_cache(32)
def metrics_for(
    pixels: int, ids: bool = True, whitespace: bool = True, plain: bool = False
) -> Metrics:
    return Metrics(pixels, ids, whitespace, plain)


def metrics_of(display: Display) -> Metrics:
    pixels = round(TEXT_PIXELS * display.zoom)
    if display.look == "text":
        return metrics_for(pixels, ids=False, whitespace=False, plain=True)
    return metrics_for(pixels, display.ids, display.whitespace)


@dataclass(slots=True)
class Cell:
    """One cluster: its text is drawn once, over a slot for each of its tokens."""

    first: int
    ids: Sequence[int]
    text: str
    label: str
    label_width: float
    width: float
    right_to_left: bool
    x: float = 0
    loose_space: float = 0  # in plain text, the width of the space before a word

    def drop_space(self) -> float:
        """Takes the loose space off the label, and returns how wide it was."""
        space, self.loose_space = self.loose_space, 0
        if space:
            self.label = self.label[1:]
            self.label_width -= space
            self.width -= space
        return space

    @property
    def end(self) -> int:
        return self.first + len(self.ids)

    def slots(self, metrics: Metrics) -> Iterator[tuple[int, float, float]]:
        """Yields each token's index, left edge and width."""
        if len(self.ids) == 1:
            yield self.first, self.x, self.width
            return
        wanted = [metrics.id_width(token_id) for token_id in self.ids]
        stretch, taken = self.width / sum(wanted), 0.0
        for token_index, width in enumerate((each * stretch for each in wanted), self.first):
            offset = self.width - taken - width if self.right_to_left else taken
            yield token_index, self.x + offset, width
            taken += width


@dataclass(eq=False)
class Row:
    cells: list[Cell]  # in reading order

    @property
    def first(self) -> int:
        return self.cells[0].first

    @property
    def end(self) -> int:
        return self.cells[-1].end

    @cached_property
    def _extent(self) -> tuple[float, float]:
        return min(cell.x for cell in self.cells), sum(cell.width for cell in self.cells)

    def spans(self, tokens: range, metrics: Metrics) -> list[tuple[float, float]]:
        """Returns the left edge and width of each stretch that these tokens cover in this row."""
        if tokens.stop <= self.first or tokens.start >= self.end:
            return []
        if tokens.start <= self.first and self.end <= tokens.stop:
            return [self._extent]
        covered = sorted(
            (x, width)
            for cell in self.cells
            if cell.end > tokens.start and cell.first < tokens.stop
            for token_index, x, width in cell.slots(metrics)
            if token_index in tokens
        )
        merged: list[tuple[float, float]] = []
        for x, width in covered:
            if merged:
                last_x, last_width = merged[-1]
                if abs(last_x + last_width - x) < 0.5:
                    merged[-1] = last_x, last_width + width
                    continue
            merged.append((x, width))
        return merged

    def token_at(self, x: float, metrics: Metrics, nearest: bool = False) -> int | None:
        distance, token_index = min(
            (max(left - x, x - left - width), token_index)
            for cell in self.cells
            for token_index, left, width in cell.slots(metrics)
        )
        return token_index if nearest or distance <= 0 else None


def cells_of(
    ids: Sequence[int], vocabulary: Vocabulary, metrics: Metrics, first: int = 0
) -> list[Cell]:
    cells = []
    for start, members, text in clusters_of(ids, vocabulary, first):
        label, label_width, right_to_left = metrics.measure(text)
        width = max(label_width + 2 * metrics.padding, sum(map(metrics.id_width, members)))
        cell = Cell(start, members, text, label, label_width, width, right_to_left)
        if not metrics.plain:
            cell.width = round(width)
        elif label[:1] == " " and not label.isspace():
            cell.loose_space = metrics.space_width
        cells.append(cell)
    return cells


def wrap(cells: list[Cell], width: float) -> list[Row]:
    """Break after line ends, and between words where the row is full."""
    rows: list[Row] = []
    start = 0
    for stop, cell in enumerate(cells, 1):
        if "\n" in cell.text or stop == len(cells):
            paragraph, start = cells[start:stop], stop
            base = _base_direction(paragraph)
            rows += [_placed(line, base, width) for line in _lines(paragraph, width)]
    return rows


def _lines(cells: list[Cell], width: float) -> Iterator[list[Cell]]:
    start, used, word_start = 0, 0.0, 0
    for position, cell in enumerate(cells):
        cell.width = min(cell.width, width)
        if cell.text[:1] == " " or cell.text[:1] >= _FIRST_IDEOGRAPH:
            word_start = position
        while used + cell.width > width and position > start:
            stop = word_start if word_start > start else position
            yield cells[start:stop]
            cells[stop].drop_space()  # so that the rows start flush
            start, used = stop, sum(each.width for each in cells[stop:position])
        used += cell.width
    yield cells[start:]


def one_row(cells: list[Cell]) -> Row:
    return _placed(cells, _base_direction(cells), 0)


def _base_direction(cells: list[Cell]) -> str | None:
    """Returns the way that the cells run, or None where nothing reads from right to left."""
    if not any(cell.right_to_left for cell in cells):
        return None
    return bidi.base_direction([cell.text for cell in cells])


def _placed(cells: list[Cell], base: str | None, width: float) -> Row:
    """Set the cells side by side. A row that reads from right to left ends flush with `width`."""
    x, ordered = 0.0, cells
    if base:
        texts = [cell.text for cell in cells]
        levels = bidi.levels_of(texts, base)
        ordered = [cells[position] for position in bidi.visual_order(texts, levels)]
        for cell, level in zip(cells, levels, strict=True):
            cell.right_to_left = level == 1
        for position in range(1, len(cells)):
            # A space stays between two words where the direction turns, and not at the far end.
            if levels[position] > levels[position - 1] and (space := cells[position].drop_space()):
                before = cells[position - 1]
                before.label += " "
                before.label_width += space
                before.width += space
        if base == bidi.RIGHT:
            x = max(0, width - sum(cell.width for cell in cells))
    for cell in ordered:
        cell.x = x
        x += cell.width
    return Row(cells)
