"""What a page is built from: white cards, splitters, and places that are filled on demand."""

from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

from PySide6.QtCore import QCoreApplication, QEvent, QObject, Qt
from PySide6.QtGui import QResizeEvent, QShowEvent
from PySide6.QtWidgets import QFrame, QScrollArea, QSizePolicy, QSplitter, QWidget

from llmexplorer.gui.widgets.controls import column, scrolling, with_role
from llmexplorer.gui.widgets.zoom import px

W = TypeVar("W", bound=QWidget)
_LEAST_USEFUL_HEIGHT = 230  # a folding card shows too little in less to make the other one scroll
_FOLDED_HEIGHT = 68  # a heading and a field
_LOW_WINDOW = 560
STARTING = "is_starting"


def is_in_low_window(widget: QWidget) -> bool:
    """Whether, at this zoom, the lesser parts of a page have to give way to the others."""
    return widget.window().height() < px(_LOW_WINDOW)


def set_asks_for_room(widget: QWidget, asks: bool) -> None:
    policy = QSizePolicy.Policy.Preferred if asks else QSizePolicy.Policy.Ignored
    widget.setSizePolicy(policy, policy)


class PageWithFooter(QWidget):
    """A page of a `CardStack` whose footer stays in view while the rest scrolls."""

    footer: QWidget


class Card(QFrame):
    def __init__(self, name: str, *content: QWidget) -> None:
        super().__init__()
        self.name = name  # as `View.filled` has it
        self._is_wanted = self._has_room = True
        with_role(self, "card")
        self.setLayout(column(*content, margin=2))

    def set_wanted(self, is_wanted: bool) -> None:
        self._is_wanted = is_wanted
        self.setVisible(self._is_wanted and self._has_room)

    def set_has_room(self, has_room: bool) -> None:
        if has_room != self._has_room:
            self._has_room = has_room
            self.set_wanted(self._is_wanted)


def splitter(orientation: Qt.Orientation, *parts: QWidget) -> QSplitter:
    result = QSplitter(orientation, childrenCollapsible=False, handleWidth=8)
    for part in parts:
        result.addWidget(part)
    return result


class CardStack(QSplitter):
    """Two cards, as wide as their pages need. A page scrolls only if both cannot be whole.

    The border leaves the place that was chosen for it only while a page needs the room.
    """

    def __init__(
        self, pages: dict[str, QWidget], fold_lower: Callable[[int], None] | None = None
    ) -> None:
        """`fold_lower` is told the height left for the lower page, which can then show less."""
        super().__init__(Qt.Orientation.Vertical, childrenCollapsible=False, handleWidth=8)
        self._fold_lower = fold_lower
        self._chosen_sizes = [1, 1]
        self.splitterMoved.connect(self._take_drag)
        self._pages = list(pages.values())
        self._areas = list(map(scrolling, self._pages))
        self._cards: list[Card] = []
        for (name, page), area in zip(pages.items(), self._areas, strict=True):
            footers = [page.footer] if isinstance(page, PageWithFooter) else []
            self._cards.append(Card(name, area, *footers))
            self.addWidget(self._cards[-1])
            page.installEventFilter(self)
            area.installEventFilter(self)

    def setSizes(self, sizes: Sequence[int]) -> None:
        self._chosen_sizes = list(sizes)
        super().setSizes(sizes)
        if self.isVisible():
            self._make_room()

    def chosen_sizes(self) -> list[int]:
        """Returns the proportions that were set or dragged to, whatever the pages need now."""
        return self._chosen_sizes

    def _take_drag(self) -> None:
        self._chosen_sizes = self.sizes()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.Show, QEvent.Type.Hide):  # a card fills the app, or not
            QCoreApplication.postEvent(watched, QEvent(QEvent.Type.LayoutRequest))
        elif event.type() == QEvent.Type.LayoutRequest and self.isVisible():
            self._make_room()
        return False

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._make_room()

    def _make_room(self) -> None:
        for page, area in zip(self._pages, self._areas, strict=True):
            scroll_bar = area.verticalScrollBar().sizeHint().width()
            area.setMinimumWidth(page.minimumSizeHint().width() + scroll_bar)
        if self._fold_lower:
            self._fold_lower(self._room_for_lower())
            self._cards[1].set_has_room(self._has_room_for_lower())
        if not all(area.isVisible() for area in self._areas):
            return
        upper, lower = self.sizes()
        upper_spare, lower_spare = map(_spare_height, self._pages, self._areas)
        down = round((upper + lower) * self._chosen_sizes[0] / sum(self._chosen_sizes)) - upper
        if upper_spare + lower_spare >= 0:  # both can be whole
            down = max(-upper_spare, min(down, lower_spare))
        elif self._fold_lower:
            down = lower_spare  # what cannot be folded stays whole
        else:
            down = max(lower_spare, min(down, -upper_spare))
        if down:
            super().setSizes([upper + down, lower - down])

    def _has_room_for_lower(self) -> bool:
        """In a low window, the lower card leaves while the upper one needs all the height."""
        if not self._cards[0].isVisible() or not is_in_low_window(self):
            return True
        return self._left_by_upper() >= px(_FOLDED_HEIGHT)

    def _left_by_upper(self) -> int:
        """Returns the height that the lower page has under a whole upper one, shown or not."""
        card, area = self._cards[0], self._areas[0]
        frames = 2 * (card.height() - area.height()) + self.handleWidth()
        return self.height() - frames - area.height() + _spare_height(self._pages[0], area)

    def _room_for_lower(self) -> int:
        if not self._cards[0].isVisible():
            return self.height()
        least = self.height() * 36 // 100  # a tall upper card scrolls, and leaves this much
        if least < px(_LEAST_USEFUL_HEIGHT) or is_in_low_window(self):
            least = 0
        return max(self._left_by_upper(), least)


def _spare_height(page: QWidget, area: QScrollArea) -> int:
    """Returns the room that a page leaves in its area: below 0 where it has to scroll."""
    layout = page.layout()
    assert layout is not None
    if layout.hasHeightForWidth():
        # A scroll bar that has once come wraps more lines, and so would keep itself needed.
        bar = area.verticalScrollBar().sizeHint().width() if is_in_low_window(area) else 0
        return area.height() - layout.minimumHeightForWidth(area.width() - bar)
    return area.height() - page.minimumSizeHint().height()


class Lazy(QWidget, Generic[W]):
    """A place for a widget that costs nothing, not even an import, until it is looked at.

    In a window with the property `STARTING`, it waits to be asked.
    """

    def __init__(self, make: Callable[[], W]) -> None:
        super().__init__()
        self._make = make
        self.built: W | None = None
        self._layout = column()
        self.setLayout(self._layout)

    def widget(self) -> W:
        """Returns the widget, and builds it if need be."""
        if self.built is None:
            self.built = self._make()
            self._layout.addWidget(self.built)
            self.built.show()
        return self.built

    def showEvent(self, event: QShowEvent) -> None:
        if not self.window().property(STARTING):
            self.widget()
