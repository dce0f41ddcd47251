"""The three pages, of which the state's view chooses one, and how their sizes are saved."""

from contextlib import suppress
from importlib import import_module

from PySide6.QtWidgets import QSizePolicy, QStackedWidget

from llmexplorer.gui.pages.contents import PAGE_OF_TAB, PAGES
from llmexplorer.gui.pages.page import Page
from llmexplorer.gui.pages.sampling.page import SamplingPage
from llmexplorer.gui.state.state import State
from llmexplorer.gui.text.editor import Editor
from llmexplorer.gui.text.text_panel import TextPanel

_HIDDEN_SIZE = 110  # for a part that was saved while hidden, and so as 0


class Workbench(QStackedWidget):
    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self._saved: dict[str, str] = {}
        self._pages: dict[str, Page] = {}
        self.is_typing = False
        self.editor = Editor()
        self.text = TextPanel(state)
        self.sampling = SamplingPage(state)
        self.page: Page = self.sampling
        self._add(self.sampling)
        state.view_changed.connect(self._follow_view)
        state.requests.show_tab.connect(self.show_tab)
        self._follow_view()

    def show_page(self, title: str) -> None:
        self.show_tab(self._page_named(title).tab.title)

    def show_tab(self, title: str) -> None:
        view, page = self._state.view, PAGE_OF_TAB[title]
        stays_filled = view.filled == "tabs" and view.page == page
        self._state.change_view(page=page, tab=title, filled="tabs" if stays_filled else "")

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
        page.tabs.currentChanged.connect(lambda: self._take_tab(page))

    def _take_tab(self, page: Page) -> None:
        if self._state.view.page == page.title:
            self._state.change_view(tab=page.tab.title)

    def _follow_view(self) -> None:
        view = self._state.view
        page = self.page = self._page_named(view.page if view.page in PAGES else "Sampling")
        if PAGE_OF_TAB.get(view.tab) == page.title:
            page.show_tab(view.tab)
        page.take(self.editor, self.text)
        self.text.show_footer(page.text_footer)
        page.arrange(view.filled, self.is_typing)
        for each in self._pages.values():  # a page that is not shown asks for no room
            policy = QSizePolicy.Policy.Preferred if each is page else QSizePolicy.Policy.Ignored
            each.setSizePolicy(policy, policy)
        self.setCurrentWidget(page)

    def _size(self, page: Page) -> None:
        for name, splitter in page.splitters.items():
            splitter.setSizes(page.usual_sizes[name])
            with suppress(KeyError, ValueError):
                sizes = [int(size) or _HIDDEN_SIZE for size in self._saved[name].split()]
                if len(sizes) == splitter.count() and all(0 < size < 20_000 for size in sizes):
                    splitter.setSizes(sizes)

    def restore_layout(self, saved: dict[str, str]) -> None:
        self._saved = saved
        for page in self._pages.values():
            self._size(page)
        self.show_tab(saved["tab"] if saved.get("tab") in PAGE_OF_TAB else "Windows")

    def reset_layout(self) -> None:
        self._state.change_view(filled="")
        self.restore_layout({})

    def saved_layout(self) -> dict[str, str]:
        saved = self._saved | {"tab": self.page.tab.title}
        for page in self._pages.values():
            for name, splitter in page.splitters.items():
                saved[name] = " ".join(map(str, splitter.sizes()))
        return saved
