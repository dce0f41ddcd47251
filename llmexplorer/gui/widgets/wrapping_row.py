"""A row of controls that continues on another line where it is too narrow."""

from PySide6.QtCore import QRect, QSize, Qt
from PySide6.QtWidgets import QLayout, QLayoutItem, QSizePolicy, QWidget

from llmexplorer.gui.widgets.controls import STRETCH, holder
from llmexplorer.gui.widgets.zoom import px

_LINE_GAP = 4


class WrappingRow(QLayout):
    """Takes what `row` takes. A layout among the items is a group, which stays on one line.

    What is left of a line goes to its `STRETCH`, and to its widgets that expand.
    """

    def __init__(self, *items: QWidget | QLayout | None, spacing: int = 6) -> None:
        super().__init__()
        self._items: list[QLayoutItem] = []
        self._gap = spacing
        self.setContentsMargins(0, 0, 0, 0)
        for item in items:
            if item is STRETCH:
                stretch = QWidget()
                stretch.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
                self.addWidget(stretch)
            else:
                self.addWidget(holder(item) if isinstance(item, QLayout) else item)

    def addItem(self, item: QLayoutItem) -> None:
        self._items.append(item)

    def count(self) -> int:
        return len(self._items)

    def itemAt(self, index: int) -> QLayoutItem | None:
        return self._items[index] if 0 <= index < len(self._items) else None

    def takeAt(self, index: int) -> QLayoutItem | None:
        return self._items.pop(index) if 0 <= index < len(self._items) else None

    def expandingDirections(self) -> Qt.Orientation:
        return Qt.Orientation.Horizontal

    def hasHeightForWidth(self) -> bool:
        return True

    def heightForWidth(self, width: int) -> int:
        around = self._around()
        heights = [_height_of(line) for line in self._lines(width - around.width())]
        return sum(heights) + px(_LINE_GAP) * max(0, len(heights) - 1) + around.height()

    def sizeHint(self) -> QSize:
        shown = self._shown()
        return QSize(self._width_of(shown), _height_of(shown)) + self._around()

    def minimumSize(self) -> QSize:
        shown = self._shown()
        widest = max((item.minimumSize().width() for item in shown), default=0)
        return QSize(widest, _height_of(shown)) + self._around()

    def setGeometry(self, rect: QRect) -> None:
        super().setGeometry(rect)
        room = rect.marginsRemoved(self.contentsMargins())
        top = room.top()
        for line in self._lines(room.width()):
            left, height = room.left(), _height_of(line)
            spare = max(0, room.width() - self._width_of(line))
            for item, extra in zip(line, self.extra_widths(line, spare), strict=True):
                width = min(item.sizeHint().width() + extra, room.width())
                own_height = item.sizeHint().height()
                item.setGeometry(QRect(left, top + (height - own_height) // 2, width, own_height))
                left += width + px(self._gap)
            top += height + px(_LINE_GAP)

    def extra_widths(self, line: list[QLayoutItem], spare: int) -> list[int]:
        """Returns how much of a line's spare width each of its items gets."""
        share = spare // max(1, sum(map(_expands, line)))
        return [share * _expands(item) for item in line]

    def _around(self) -> QSize:
        return QSize(0, 0).grownBy(self.contentsMargins())

    def _shown(self) -> list[QLayoutItem]:
        return [item for item in self._items if not item.isEmpty()]

    def _width_of(self, line: list[QLayoutItem]) -> int:
        return sum(item.sizeHint().width() for item in line) + px(self._gap) * max(0, len(line) - 1)

    def _lines(self, width: int) -> list[list[QLayoutItem]]:
        lines: list[list[QLayoutItem]] = []
        for item in self._shown():
            if lines and self._width_of([*lines[-1], item]) <= width:
                lines[-1].append(item)
            elif not lines or item.sizeHint().height():  # a stretch begins no further line
                lines.append([item])
        return lines


def _height_of(line: list[QLayoutItem]) -> int:
    return max((item.sizeHint().height() for item in line), default=0)


def _expands(item: QLayoutItem) -> bool:
    widget = item.widget()
    policies = QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Expanding
    return widget is not None and widget.sizePolicy().horizontalPolicy() in policies
