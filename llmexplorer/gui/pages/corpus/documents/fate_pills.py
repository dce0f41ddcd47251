"""A document's fate as a small coloured label in a table."""

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import QStyledItemDelegate, QStyleOptionViewItem

from llmexplorer.core.base.visible import visible
from llmexplorer.core.recipe.explaining.reasons import reason_of
from llmexplorer.core.recipe.outcome import Fate, Outcome
from llmexplorer.gui.widgets import theme
from llmexplorer.gui.widgets.table_model import USER_ROLE, Index
from llmexplorer.gui.widgets.zoom import px

FATE_ROLE = USER_ROLE + 2
_LONGEST_REASON = 300


def fate_text(outcome: Outcome, document: int) -> str:
    fate, reason = Fate(outcome.fates[document]), reason_of(outcome, document)
    if reason is None:
        return fate.name.lower()
    reason = visible(reason[:_LONGEST_REASON], " ") + "…" * (len(reason) > _LONGEST_REASON)
    return reason if fate == Fate.DROPPED else f"{fate.name.lower()} · {reason}"


class PillDelegate(QStyledItemDelegate):
    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        # Only the row's ground. Qt's own painting would ask the model for eight roles.
        style, data = option.widget.style(), index.model().data
        style.drawControl(style.ControlElement.CE_ItemViewItem, option, painter, option.widget)
        colours = theme.current()
        colour = [colours.link, colours.validation, colours.muted][data(index, FATE_ROLE)]
        painter.save()
        painter.setFont(theme.label_font(px(12)))
        measure, room = painter.fontMetrics(), option.rect.width() - px(28)
        text = measure.elidedText(data(index), Qt.TextElideMode.ElideRight, room)
        pill = QRectF(0, 0, measure.horizontalAdvance(text) + px(16), px(18))
        pill.moveCenter(QRectF(option.rect).center())
        pill.moveLeft(option.rect.left() + px(6))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(theme.translucent(colour, 0.14))
        painter.drawRoundedRect(pill, px(9), px(9))
        painter.setPen(QColor(colour))
        painter.drawText(pill, Qt.AlignmentFlag.AlignCenter, text)
        painter.restore()
