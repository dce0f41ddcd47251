"""The corpus in one line, the progress of opening and searching, and the selection."""

from PySide6.QtWidgets import QStatusBar

from llmexplorer.gui.state.descriptions import corpus_line, selection_line
from llmexplorer.gui.state.jobs import Job
from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets.controls import label, named, yielding_label
from llmexplorer.gui.widgets.messages import JobProgress
from llmexplorer.gui.widgets.zoom import follow_zoom, px


class StatusBar(QStatusBar):
    def __init__(self, state: State, *jobs: Job) -> None:
        super().__init__(sizeGripEnabled=False)
        self._state = state
        self._corpus = named(yielding_label(), "corpus_facts", "")
        self._selection = named(label(role="muted"), "selection_facts", "")
        follow_zoom(self, self._take_zoom)
        self.addPermanentWidget(self._corpus, 1)
        for job in jobs:
            progress = JobProgress(job)
            self.addPermanentWidget(progress)
            progress.hide()
        self.addPermanentWidget(self._selection)
        state.selection_changed.connect(self._refresh)  # sent for every change of corpus too

    def _take_zoom(self) -> None:
        self.setContentsMargins(px(12), 0, px(12), 1)
        self.setFixedHeight(px(20) + 8)  # so that a progress bar does not move everything above it

    def _refresh(self) -> None:
        self._corpus.setText(corpus_line(self._state.corpus))
        self._selection.setText(selection_line(self._state))
