"""What the pages share: a card of tabs, a place for the text, and filling the app."""

from functools import partial
from importlib import import_module

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSplitter, QTabWidget, QWidget

from llmexplorer.gui.pages.contents import PAGES, Tab
from llmexplorer.gui.state.state import State
from llmexplorer.gui.text.text_panel import FillButton
from llmexplorer.gui.widgets.cards import Card, Lazy
from llmexplorer.gui.widgets.controls import column, holder, named


def _make_panel(state: State, tab: Tab) -> QWidget:
    panel: QWidget = getattr(import_module(tab.module), tab.panel.partition(":")[2])(state)
    return panel


class Page(QWidget):
    """There is one editor and one text for all pages. They move to the page that is shown."""

    def __init__(self, state: State, title: str, tabs_name: str) -> None:
        super().__init__()
        self.title = title
        self._contents = PAGES[title]
        self._lazy_tabs = [Lazy(partial(_make_panel, state, tab)) for tab in self._contents]
        self.tabs = named(
            QTabWidget(usesScrollButtons=False), tabs_name, f"Tabs of the {title} page"
        )
        for tab, lazy in zip(self._contents, self._lazy_tabs, strict=True):
            self.tabs.addTab(lazy, tab.title)
        self.tabs.setCornerWidget(FillButton(state, "tabs"))
        self.tabs_card = Card("tabs", self.tabs)
        self.editor_place, self.text_place = holder(column()), holder(column())
        self.text_card = Card("text", self.around_text(state))
        self.text_footer: QWidget | None = None  # this page's controls under the text
        self.side_panels: dict[str, QWidget] = {}  # those beside the tabs, by title
        # Each page fills these in: its splitters by the names that they are saved under,
        # the outermost first, and their usual proportions.
        self.splitters: dict[str, QSplitter] = {}
        self.usual_sizes: dict[str, list[int]] = {}

    def around_text(self, state: State) -> QWidget:
        """Returns what the text's card holds. A page may wrap `text_place` in more."""
        return self.text_place

    def follow_tab(self) -> None:
        """Is called while the page is in front, for one whose other parts go with its tab."""

    @property
    def tab(self) -> Tab:
        return self._contents[self.tabs.currentIndex()]

    def panel(self, title: str) -> QWidget:
        """Returns a tab's panel, and builds it if need be."""
        return self._lazy_tabs[self._position_of(title)].widget()

    def show_tab(self, title: str) -> None:
        self.tabs.setCurrentIndex(self._position_of(title))

    def _position_of(self, title: str) -> int:
        return [tab.title for tab in self._contents].index(title)

    def take(self, editor: QWidget, text: QWidget) -> None:
        for place, part in [(self.editor_place, editor), (self.text_place, text)]:
            layout = place.layout()
            assert layout is not None
            if layout.indexOf(part) < 0:
                layout.addWidget(part)

    def cards(self) -> list[Card]:
        """Returns the cards that go with the tab."""
        cards = self._all_cards()
        return [card for card in cards if card is not self.text_card or self.tab.with_text]

    def _all_cards(self) -> list[Card]:
        parts = (each.widget(at) for each in self.splitters.values() for at in range(each.count()))
        return [part for part in parts if isinstance(part, Card)]

    def card_with(self, widget: QWidget | None) -> Card:
        """Returns the card that holds the widget, or else the one with the tabs."""
        holding = (card for card in self.cards() if widget and card.isAncestorOf(widget))
        return next(holding, self.tabs_card)

    def first_control(self) -> QWidget:
        """Returns where the focus goes when what had it is hidden."""
        for card in self.cards():
            for widget in card.findChildren(QWidget):
                if widget.isVisible() and widget.focusPolicy() & Qt.FocusPolicy.TabFocus:
                    return widget
        return self

    def arrange(self, filled: str, is_typing: bool) -> None:
        """Shows the cards that go with the tab, or only the one that fills the app."""
        shown = [card for card in self.cards() if filled in ("", card.name)]
        for card in self._all_cards():
            card.set_wanted(card in shown)
            if card.name == filled:
                card.set_has_room(True)
        self.editor_place.setVisible(is_typing)
        for splitter in reversed(self.splitters.values()):
            parts = map(splitter.widget, range(splitter.count()))
            splitter.setVisible(any(part and not part.isHidden() for part in parts))
