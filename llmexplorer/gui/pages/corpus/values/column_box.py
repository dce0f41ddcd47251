"""The names that a rule can use, in groups, each beside its meaning."""

from collections.abc import Collection

from PySide6.QtCore import QSignalBlocker, QSize, Qt
from PySide6.QtGui import QColor, QPainter, QStandardItem, QStandardItemModel
from PySide6.QtWidgets import QComboBox, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from llmexplorer.core.base.visible import visible
from llmexplorer.core.columns.column import Column
from llmexplorer.core.columns.registry import BUILT_IN, measured
from llmexplorer.gui.widgets import theme
from llmexplorer.gui.widgets.controls import named
from llmexplorer.gui.widgets.table_model import LEFT, USER_ROLE, Index
from llmexplorer.gui.widgets.zoom import px

MEANING_ROLE, _TICK_ROLE = USER_ROLE + 1, USER_ROLE + 2
_GROUPS = ("Of every document", "Fields of the records", "Signals, measured when first asked for")
_NAME_WIDTH, _LIST_WIDTH = 245, 740


def _group_of(column: Column) -> str:
    return _GROUPS[2 if column in measured() else 0 if column in BUILT_IN.values() else 1]


class _NameAndMeaning(QStyledItemDelegate):
    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return QSize(px(_LIST_WIDTH), px(22))

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        colours, box = theme.current(), option.rect
        is_current = bool(option.state & QStyle.StateFlag.State_Selected)
        painter.save()
        painter.fillRect(box, QColor(colours.accent_soft if is_current else colours.surface))
        font = theme.label_font(px(12))
        if index.data(USER_ROLE) is None:
            painter.fillRect(box, QColor(colours.window))
            font.setBold(True)
            parts = [(index.data(), font, colours.muted, px(8), box.width())]
        else:
            tick, middle = "\N{CHECK MARK}" if index.data(_TICK_ROLE) else "", px(_NAME_WIDTH)
            parts = [
                (tick, font, colours.link, px(6), px(24)),
                (index.data(), theme.text_font(px(12)), colours.text, px(20), middle),
                (index.data(MEANING_ROLE), font, colours.muted, middle + px(8), box.width()),
            ]
        for text, lettering, ink, left, right in parts:
            painter.setFont(lettering)
            painter.setPen(QColor(ink))
            fitted = painter.fontMetrics().elidedText(
                text, Qt.TextElideMode.ElideRight, right - left
            )
            painter.drawText(box.adjusted(left, 0, 0, 0), LEFT, fitted)
        painter.restore()


class ColumnBox(QComboBox):
    """An item's data is its name. The headings of the groups have none, and cannot be chosen."""

    def __init__(self, name: str, accessible_name: str, editable: bool = False) -> None:
        super().__init__(editable=editable, maxVisibleItems=24)
        named(self, name, accessible_name)
        self._columns: dict[str, Column] = {}
        self._listed: list[tuple[str, str, str]] = []
        self._items = QStandardItemModel(self)
        self.setModel(self._items)
        self.setItemDelegate(_NameAndMeaning(self))
        self.view().setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAsNeeded)
        self.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
        self.setStyleSheet("QComboBox { combobox-popup: 0 }")  # a list that scrolls, below the box

    def meaning_of(self, name: str) -> str:
        return self._columns[name].meaning if name in self._columns else ""

    def show_columns(self, columns: dict[str, Column]) -> None:
        """Lists these, and keeps the choice if it is among them. Reports no change."""
        self._columns, chosen = columns, self.currentData()
        listed = [(name, _group_of(each), each.meaning) for name, each in columns.items()]
        if listed == self._listed:
            return
        self._listed = listed
        with QSignalBlocker(self):
            self.clear()
            for group in _GROUPS:
                self._add_group(group, [name for name, its, _ in listed if its == group])
            place = self.findData(chosen) if chosen else -1
            self.setCurrentIndex(-1 if self.placeholderText() else max(1, place))

    def _add_group(self, title: str, names: list[str]) -> None:
        if names:
            heading = QStandardItem(title)
            heading.setFlags(Qt.ItemFlag.NoItemFlags)
            self._items.appendRow(heading)
        for name in names:
            item = QStandardItem(name if self.isEditable() else visible(name, " "))
            meaning = "" if title == _GROUPS[1] else self.meaning_of(name)
            item.setData(name, USER_ROLE)
            item.setData(meaning, MEANING_ROLE)
            item.setAccessibleDescription(meaning)
            self._items.appendRow(item)

    def tick(self, names: Collection[str]) -> None:
        for place in range(self.count()):
            self.setItemData(place, self.itemData(place) in names, _TICK_ROLE)

    def showPopup(self) -> None:
        self.view().setMinimumWidth(min(px(_LIST_WIDTH), self.window().width()))
        super().showPopup()
        # The list is wider than the box, and would reach out of the app.
        popup, window = self.view().window(), self.window()
        right = window.mapToGlobal(window.rect().topRight()).x()
        popup.move(min(popup.x(), right - popup.width()), popup.y())
