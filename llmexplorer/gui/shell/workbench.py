"""The pages, of which the state's view chooses one, and how their sizes are saved."""

from contextlib import suppress
from importlib import import_module
from typing import Any

from PySide6.QtCore import QEvent, QObject, Qt, QTimer
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QStackedWidget, QWidget

from llmexplorer.gui.pages.contents import PAGE_OF_TAB, PAGES
from llmexplorer.gui.pages.page import Page
from llmexplorer.gui.pages.sampling.navigator import Navigator
from llmexplorer.gui.pages.sampling.page import SamplingPage
from llmexplorer.gui.state.running.jobs import Job
from llmexplorer.gui.state.state import State
from llmexplorer.gui.text.text_panel import Editor, TextPanel
from llmexplorer.gui.widgets.cards import CardStack, set_asks_for_room
from llmexplorer.gui.widgets.controls import scroll_to

_HIDDEN_SIZE = 110  # for a part that was saved while hidden, and so as 0
_FIRST_PAUSE_MS = 1500  # the first screen comes before it, also on a slow machine
_PAUSE_MS = 100


def preload_pages(parent: QWidget) -> None:
    """Imports a module at a time, with input served between: all at once would stall the app."""
    modules = [tab.module for tab in PAGES["Corpus"]] + ["llmexplorer.gui.pages.corpus.page"]
    modules += [f"llmexplorer.gui.state.model.{part}" for part in ("chosen", "losses", "trials")]
    modules += ["llmexplorer.gui.pages.model.page", *(tab.module for tab in PAGES["Model"])]

    def import_next() -> None:
        # Beside a job, an import would wait for the interpreter lock after every file it reads.
        if not any(job.running for job in parent.window().findChildren(Job)):
            import_module(modules.pop(0))
        if modules:
            QTimer.singleShot(_PAUSE_MS, parent, import_next)

    QTimer.singleShot(_FIRST_PAUSE_MS, parent, import_next)


class Workbench(QStackedWidget):
    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self._saved: dict[str, str] = {}
        self._pages: dict[str, Page] = {}
        self.is_typing = False
        self.editor = Editor()
        self.text = TextPanel(state)
        self.text.view.installEventFilter(self)
        self.sampling = SamplingPage(state)
        self.page: Page = self.sampling
        self._add(self.sampling)
        state.view_changed.connect(self._follow_view)
        state.requests.show_tab.connect(self.show_tab)
        state.requests.show_documents.connect(self._show_documents)
        self._follow_view()
        preload_pages(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """Passes Escape on from the text to the app when there is no selection to clear."""
        is_escape = isinstance(event, QKeyEvent) and event.key() == Qt.Key.Key_Escape
        if is_escape and not self._state.selection:
            event.ignore()
            return True
        return False

    def show_page(self, title: str) -> None:
        if title != self.page.title:
            self.show_tab(self._page_named(title).tab.title)

    def show_tab(self, title: str) -> None:
        view, page = self._state.view, PAGE_OF_TAB[title]
        stays_filled = view.filled == "tabs" and view.page == page
        self._state.change_view(page=page, tab=title, filled="tabs" if stays_filled else "")

    def _show_documents(self, wanted: object) -> None:
        self.show_tab("Documents")
        panel: Any = self.page.panel("Documents")  # its class is imported only now
        panel.show_only(wanted)

    def toggle_fill(self) -> None:
        """Has the card with the focus fill the app, or shows the others again."""
        card = self.page.card_with(self.window().focusWidget())
        self._state.change_view(filled="" if self._state.view.filled else card.name)

    def show_search(self) -> None:
        """Brings a new search's first hit into view, and leaves the page only if it has no text."""
        if self.page.title == "Corpus" or not self.page.tab.with_text:
            self.show_tab("Hits")
        elif not self.text.isVisible():
            self._state.change_view(filled="")

    def focus(self, name: str, page: str = "Sampling") -> None:
        """Gives the focus to the widget of that name, and uncovers it if need be."""
        if not self._visible(name):
            self._state.change_view(filled="")
        if not self._visible(name):
            self.show_page(page)
        if not self._visible(name):  # its card has left for want of room
            for card in self.page.cards():
                if card.findChild(QWidget, name):
                    self._state.change_view(filled=card.name)
        if widget := self._visible(name):
            widget.setFocus(Qt.FocusReason.ShortcutFocusReason)
            scroll_to(widget)

    def _visible(self, name: str) -> QWidget | None:
        return next(filter(QWidget.isVisible, self.window().findChildren(QWidget, name)), None)

    def toggle_play(self) -> None:
        if self.page.tab.title == "Train BPE":
            merges: Any = self.page.panel("Train BPE")  # its class is imported only when shown
            merges.toggle_play()
            return
        if not self.text.isVisible():
            self.show_page("Sampling")
        footer = self.page.text_footer
        (footer if isinstance(footer, Navigator) else self.sampling.navigator).toggle_play()

    def show_editor(self, shown: bool) -> None:
        self.is_typing = shown
        self._follow_view()

    def _page_named(self, title: str) -> Page:
        if title not in self._pages:
            module = import_module(f"llmexplorer.gui.pages.{title.lower()}.page")
            self._add(getattr(module, f"{title}Page")(self._state))
        return self._pages[title]

    def _add(self, page: Page) -> None:
        self._pages[page.title] = page
        self.addWidget(page)
        self._size(page)
        self._bring_back_tab(page)
        page.tabs.currentChanged.connect(lambda: self._take_tab(page))

    def _bring_back_tab(self, page: Page) -> None:
        title = self._saved.get(f"{page.title.lower()}_tab", "")
        if PAGE_OF_TAB.get(title) == page.title:
            page.show_tab(title)

    def _take_tab(self, page: Page) -> None:
        if self._state.view.page == page.title:
            self._state.change_view(tab=page.tab.title)

    def _follow_view(self) -> None:
        view, focus = self._state.view, self.window().focusWidget()
        self._note_sizes()
        page = self.page = self._page_named(view.page if view.page in PAGES else "Sampling")
        if PAGE_OF_TAB.get(view.tab) == page.title:
            page.show_tab(view.tab)
        page.follow_tab()
        filled = view.filled if view.filled in [card.name for card in page.cards()] else ""
        page.take(self.editor, self.text)
        self.text.show_footer(page.text_footer)
        page.arrange(filled, self.is_typing)
        for each in self._pages.values():  # a page that is not shown asks for no room
            set_asks_for_room(each, each is page)
        self.setCurrentWidget(page)
        if focus and self.isVisible() and self.isAncestorOf(focus):
            usual = self.text.view if self.text.isVisible() else page.first_control()
            (focus if focus.isVisible() else usual).setFocus()
        # A workspace may name what is not there.
        self._state.change_view(page=page.title, tab=page.tab.title, filled=filled)

    def _note_sizes(self) -> None:
        """Keeps the sizes of the splitters that show all their cards, for the next start."""
        for name, splitter in self.page.splitters.items():
            sizes, editor = splitter.sizes(), splitter.indexOf(self.page.editor_place)
            if splitter.isVisible() and all(size or at == editor for at, size in enumerate(sizes)):
                if isinstance(splitter, CardStack):
                    sizes = splitter.chosen_sizes()
                self._saved[name] = " ".join(map(str, sizes))

    def _size(self, page: Page) -> None:
        for name, splitter in page.splitters.items():
            splitter.setSizes(page.usual_sizes[name])
            with suppress(KeyError, ValueError):
                sizes = [int(size) or _HIDDEN_SIZE for size in self._saved[name].split()]
                if len(sizes) == splitter.count() and all(0 < size < 20_000 for size in sizes):
                    splitter.setSizes(sizes)

    def restore_layout(self, saved: dict[str, str]) -> None:
        self._saved = dict(saved)
        for page in self._pages.values():
            self._size(page)
            self._bring_back_tab(page)
        self.show_tab(saved["tab"] if saved.get("tab") in PAGE_OF_TAB else "Windows")

    def reset_layout(self) -> None:
        self._state.change_view(filled="")
        self.restore_layout({})

    def saved_layout(self) -> dict[str, str]:
        self._note_sizes()
        tabs = {f"{title.lower()}_tab": page.tab.title for title, page in self._pages.items()}
        return self._saved | tabs | {"tab": self.page.tab.title}
