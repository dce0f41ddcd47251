"""The current search: its hits as they stream in, and which of them is selected."""

from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal

from llmexplorer.core.analysis.query import Query
from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.parallel.processes import in_process
from llmexplorer.core.base.work import Progress
from llmexplorer.gui.state.running.jobs import Job, in_process_if_large
from llmexplorer.gui.state.search_results import SearchStage
from llmexplorer.gui.state.state import State

if TYPE_CHECKING:  # the first search imports it
    from llmexplorer.core.analysis.search import Hits


class Finder(QObject):
    query_changed = Signal()

    def __init__(self, parent: QObject, state: State) -> None:
        super().__init__(parent)
        self._state = state
        self._query: Query | None = None
        self._wanted: int | None = None  # the hit to select when it arrives
        self._was_refused = False
        self.job = Job(self)
        self.job.progressed.connect(self._take_partial)
        self.job.ended.connect(self._note_the_end)
        self.job.failed.connect(state.report)
        state.requests.search.connect(self.find)
        state.corpus_replaced.connect(self.clear)
        state.corpus_changed.connect(self._repeat)

    @property
    def query(self) -> Query | None:
        return self._query

    @property
    def is_cut_short(self) -> bool:
        """Returns whether hits may be missing: after Cancel, or while the corpus is growing."""
        return self._state.search.stage != "done"

    def find(self, query: Query) -> None:
        from llmexplorer.core.analysis.search import finder

        try:
            finder(self._state.corpus, query)
        except ExplorerError as error:
            self.clear()  # or the last search's hits would pass for this one's
            self._state.report(error)
            self._was_refused = True
            return
        if self._was_refused:
            self._was_refused = False
            self._state.requests.notice.emit(None)
        self._query = query
        self.query_changed.emit()
        self._start(wanted=0)

    def clear(self) -> None:
        self.job.cancel()
        self._query = None
        self._state.search.set_hits(None)

    def step(self, steps: int) -> None:
        """Selects the next hit (1) or the previous one (-1). The first follows the last."""
        hits, current = self._state.search.hits, self._state.search.hit_index
        if not hits or not hits.count:
            return
        if current is None:
            wanted = 0 if steps > 0 else hits.count - 1
        else:
            wanted = (current + steps) % hits.count
        if 0 <= wanted - hits.skipped < len(hits.listed):
            self._state.search.go_to_hit(wanted)
        elif not self.job.running:  # only one page of a long list is held
            self._start(wanted)

    def _repeat(self) -> None:
        if self._query and self._state.corpus.complete:
            self._start(wanted=None)

    def _start(self, wanted: int | None) -> None:
        """Searches, and lists the page of hits that holds the wanted one."""
        from llmexplorer.core.analysis.search import MOST_LISTED, Hits, search

        assert self._query is not None
        self._wanted, skip = wanted, (wanted or 0) // MOST_LISTED * MOST_LISTED
        # A pattern can run for ever on any text, and only a process can be stopped in the middle.
        runner = in_process if self._query.kind == "regex" else in_process_if_large
        self.job.start(runner(search, self._state.corpus, self._query, skip), self._finish)
        self._state.search.set_hits(Hits(query=self._query), "running")

    def _take_partial(self, progress: Progress) -> None:
        if progress.partial:
            self._take(progress.partial, "running")

    def _finish(self, hits: "Hits") -> None:
        self._take(hits, "done" if self._state.corpus.complete else "cut short")

    def _note_the_end(self) -> None:
        if self._state.search.stage == "running":  # it was cancelled, or it failed
            self._state.search.set_hits(self._state.search.hits, "cut short")

    def _take(self, hits: "Hits", stage: SearchStage) -> None:
        self._state.search.set_hits(hits, stage)
        if self._wanted is not None and self._wanted - hits.skipped < len(hits.listed):
            self._state.search.go_to_hit(self._wanted)
            self._wanted = None
