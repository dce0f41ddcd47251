"""Import the Corpus page after the first screen, as importing and building it at once stalls."""

from importlib import import_module

from PySide6.QtCore import QObject, QTimer

from llmexplorer.gui.pages.contents import PAGES

_FIRST_PAUSE_MS = 1500  # the first screen comes before it, also on a slow machine
_PAUSE_MS = 100


def preload_corpus_page(parent: QObject) -> None:
    """Takes one module at a time, so that input is served between them."""
    modules = [tab.panel.split(":")[0] for tab in PAGES["Corpus"]] + ["corpus.page"]

    def import_next() -> None:
        import_module(f"llmexplorer.gui.pages.{modules.pop(0)}")
        if modules:
            QTimer.singleShot(_PAUSE_MS, parent, import_next)

    QTimer.singleShot(_FIRST_PAUSE_MS, parent, import_next)
