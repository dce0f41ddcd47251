"""Paint a row of tokens: a tinted chip for each piece, with its ID beneath."""

from functools import cache

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPixmap

from llmexplorer.core.tokenizers.vocabulary import Vocabulary
from llmexplorer.gui.widgets.painting.flow import Cell, Metrics, Row
from llmexplorer.gui.widgets.painting.picture import Key
from llmexplorer.gui.widgets.theme import Theme

_RIGHT_TO_LEFT_MARK = "\u200f"
Fills = tuple[str, ...]  # in place of the tints: a colour, or "", for each token of a row
TOKEN_KEY = Key("one token (tints alternate)", lambda theme: theme.tints[0])


@cache  # around a function: wrapping the class itself makes PySide work out its signatures
def colour(name: str) -> QColor:
    return QColor(name)


def tint(theme: Theme, token_index: int) -> str:
    return theme.tints[token_index % len(theme.tints)]


def paint_row(
    painter: QPainter,
    row: Row,
    vocabulary: Vocabulary,
    metrics: Metrics,
    theme: Theme,
    fills: Fills = (),
) -> None:
    """Paints chips, labels and IDs, with the row's top left corner at the painter's origin."""
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    if fills:
        _paint_fills(painter, row, metrics, fills)
        theme = _without_special_chips(theme)
    if metrics.plain:
        _paint_plain(painter, row, vocabulary, metrics, theme)
        return
    painter.setPen(Qt.PenStyle.NoPen)
    for cell in () if fills else row.cells:
        _paint_chip(painter, cell, vocabulary, metrics, theme)
    painter.setFont(metrics.font)
    for cell in row.cells:
        _paint_label(painter, cell, vocabulary, metrics, theme)
    if not metrics.ids:
        return
    painter.setFont(metrics.id_font)
    painter.setPen(colour(theme.muted))
    for cell in row.cells:
        for token_id, (_, x, width) in zip(cell.ids, cell.slots(metrics), strict=True):
            digits = str(token_id)
            spare = width - len(digits) * metrics.digit_width
            if spare > -2:  # else the cell was squeezed into a narrow view
                painter.drawText(QPointF(x + spare / 2, metrics.id_baseline), digits)


def _paint_fills(painter: QPainter, row: Row, metrics: Metrics, fills: Fills) -> None:
    radius, gap = (2 * metrics.scale, 0.0) if metrics.plain else (3.5 * metrics.scale, 0.5)
    painter.setPen(Qt.PenStyle.NoPen)
    for cell in row.cells:
        for token_index, x, width in cell.slots(metrics):
            if fill := fills[token_index - row.first]:
                painter.setBrush(colour(fill))
                chip = QRectF(x + gap, 0, width - 2 * gap, metrics.chip_height)
                painter.drawRoundedRect(chip, radius, radius)


@cache
def _without_special_chips(theme: Theme) -> Theme:
    return theme._replace(on_special=theme.text, faint=theme.muted)


def _paint_plain(
    painter: QPainter, row: Row, vocabulary: Vocabulary, metrics: Metrics, theme: Theme
) -> None:
    painter.setFont(metrics.font)
    for cell in row.cells:
        label, ink = cell.label, theme.text
        if cell.ids[0] == vocabulary.unknown_id:
            ink = theme.unknown
        elif cell.ids[0] in vocabulary.special_ids:
            ink = theme.faint
        if cell.label_width > cell.width:
            label = metrics.font_metrics.elidedText(label, Qt.TextElideMode.ElideRight, cell.width)
        if cell.right_to_left:
            label = f"{_RIGHT_TO_LEFT_MARK}{label}{_RIGHT_TO_LEFT_MARK}"
        painter.setPen(colour(ink))
        painter.drawText(QPointF(cell.x, metrics.baseline), label)


def _paint_chip(
    painter: QPainter, cell: Cell, vocabulary: Vocabulary, metrics: Metrics, theme: Theme
) -> None:
    radius = 3.5 * metrics.scale
    chip = QRectF(cell.x + 0.5, 0, cell.width - 1, metrics.chip_height)
    if len(cell.ids) == 1:
        fill = theme.special if cell.ids[0] in vocabulary.special_ids else tint(theme, cell.first)
        painter.setBrush(colour(theme.unknown if cell.ids[0] == vocabulary.unknown_id else fill))
        painter.drawRoundedRect(chip, radius, radius)
        return
    for token_index, x, width in cell.slots(metrics):  # one chip, in the tints of all its tokens
        painter.setBrush(colour(tint(theme, token_index)))
        slot = QRectF(x, 0, width, metrics.chip_height).intersected(chip)
        painter.drawRoundedRect(slot, radius, radius)
        painter.drawRect(slot.intersected(chip.adjusted(radius, 0, -radius, 0)))


def _paint_label(
    painter: QPainter, cell: Cell, vocabulary: Vocabulary, metrics: Metrics, theme: Theme
) -> None:
    label, width = cell.label, cell.label_width
    if width > cell.width:
        width = cell.width - 2 * metrics.padding
        label = metrics.font_metrics.elidedText(label, Qt.TextElideMode.ElideRight, width)
    x, ink = cell.x + (cell.width - width) / 2, theme.text
    if cell.ids[0] in vocabulary.special_ids:
        ink = theme.on_special
    elif cell.text.isspace():
        ink = theme.faint
    elif cell.text[:1] == " ":
        mark_x = x + width - metrics.character_width if cell.right_to_left else x
        painter.setPen(colour(theme.faint))
        painter.drawText(QPointF(mark_x, metrics.baseline), label[0])
        label = label[1:]
        x += 0 if cell.right_to_left else metrics.character_width
    if cell.right_to_left:  # so that brackets and punctuation turn round too
        label = f"{_RIGHT_TO_LEFT_MARK}{label}{_RIGHT_TO_LEFT_MARK}"
    painter.setPen(colour(ink))
    painter.drawText(QPointF(x, metrics.baseline), label)


def blank_picture(width: float, height: float, ratio: float, ink: str = "transparent") -> QPixmap:
    picture = QPixmap(round(width * ratio), round(height * ratio))
    picture.setDevicePixelRatio(ratio)
    picture.fill(colour(ink))
    return picture
