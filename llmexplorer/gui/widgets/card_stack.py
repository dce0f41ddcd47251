"""Cards one above the other that make room for what they hold."""

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QScrollArea, QSplitter, QWidget

from llmexplorer.gui.widgets.cards import Card
from llmexplorer.gui.widgets.controls import scrolling


class CardStack(QSplitter):
    """Two cards, as wide as their pages need. A page scrolls only if both cannot be whole."""

    def __init__(self, pages: dict[str, QWidget]) -> None:
        super().__init__(Qt.Orientation.Vertical, childrenCollapsible=False, handleWidth=8)
        self._pages = list(pages.values())
        self._areas = list(map(scrolling, self._pages))
        for (name, page), area in zip(pages.items(), self._areas, strict=True):
            self.addWidget(Card(name, area))
            page.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.LayoutRequest and self.isVisible():
            self._make_room()
        return False

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._make_room()

    def _make_room(self) -> None:
        for page, area in zip(self._pages, self._areas, strict=True):
            scroll_bar = area.verticalScrollBar().sizeHint().width()
            area.setMinimumWidth(page.minimumSizeHint().width() + scroll_bar)
        if not all(area.isVisible() for area in self._areas):
            return
        upper_spare, lower_spare = map(_spare_height, self._pages, self._areas)
        if upper_spare < 0 < lower_spare:
            self._move_border(min(-upper_spare, lower_spare))
        elif lower_spare < 0 < upper_spare:
            self._move_border(-min(-lower_spare, upper_spare))

    def _move_border(self, down: int) -> None:
        upper, lower = self.sizes()
        self.setSizes([upper + down, lower - down])


def _spare_height(page: QWidget, area: QScrollArea) -> int:
    """Returns the room that a page leaves in its area: below 0 where it has to scroll."""
    layout = page.layout()
    assert layout is not None
    if layout.hasHeightForWidth():
        return area.height() - layout.minimumHeightForWidth(area.width())
    return area.height() - page.minimumSizeHint().height()
