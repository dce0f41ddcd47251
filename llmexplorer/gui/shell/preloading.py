"""Import the Corpus page after the first screen, as importing and building it at once stalls."""

from importlib import import_module

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QWidget

from llmexplorer.gui.pages.contents import PAGES
from llmexplorer.gui.state.running.jobs import Job

_FIRST_PAUSE_MS = 1500  # the first screen comes before it, also on a slow machine
_PAUSE_MS = 100


def preload_corpus_page(parent: QWidget) -> None:
    """Takes one module at a time, so that input is served between them."""
    modules = [tab.module for tab in PAGES["Corpus"]] + ["llmexplorer.gui.pages.corpus.page"]

    def import_next() -> None:
        # Beside a job, an import would wait for the interpreter lock after every file it reads.
        if not any(job.running for job in parent.window().findChildren(Job)):
            import_module(modules.pop(0))
        if modules:
            QTimer.singleShot(_PAUSE_MS, parent, import_next)

    QTimer.singleShot(_FIRST_PAUSE_MS, parent, import_next)
