"""The signals that the user has added to the table of documents."""

from PySide6.QtCore import Signal

from llmexplorer.core.base.work import Work
from llmexplorer.core.cache.results import ResultCache
from llmexplorer.core.columns.column import Column, Values
from llmexplorer.core.columns.registry import LOSS, measured
from llmexplorer.gui.pages.corpus.values.column_box import ColumnBox
from llmexplorer.gui.state.model.loss_column import column_cache, columns_in
from llmexplorer.gui.state.running.jobs import Job
from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets.controls import with_width


def _values_of(cache: ResultCache, columns: list[Column]) -> Work[dict[Column, Values]]:
    found = {}
    for each in columns:
        found[each] = yield from each.values(cache)
    return found


class SignalColumns(ColumnBox):
    """Choosing a signal adds its column, and choosing it again takes that away."""

    changed = Signal()

    def __init__(self, state: State) -> None:
        super().__init__("signal_columns", "Show or hide a signal's column")
        self._state = state
        self._wanted: list[Column] = []
        self.shown: dict[Column, Values] = {}
        self.job = Job(self)
        self.job.failed.connect(state.report)
        self.job.failed.connect(self.stop)
        with_width(self, 92).setPlaceholderText("Signals")
        self.activated.connect(self._toggle)

    def follow_corpus(self) -> None:
        self.shown = {}
        self._list_columns()
        self.setVisible(self._state.corpus.document_count > 1)
        self._start()

    def follow_scorer(self) -> None:
        """Another model or max_length gives other losses."""
        shows_loss = LOSS in self._wanted
        self._list_columns()
        if shows_loss:
            self._take({each: kept for each, kept in self.shown.items() if each != LOSS})
            self._start()

    def _list_columns(self) -> None:
        offered = {n: each for n, each in columns_in(self._state).items() if each in measured()}
        self._wanted = [each for each in self._wanted if each in offered.values()]
        self.show_columns(offered)
        self._tick_wanted()

    def stop(self) -> None:
        self.job.cancel()
        self._wanted = list(self.shown)
        self._tick_wanted()

    def _toggle(self, place: int) -> None:
        chosen = columns_in(self._state)[self.itemData(place)]
        self.setCurrentIndex(-1)
        if chosen in self._wanted:
            self._wanted.remove(chosen)
            self._take({each: kept for each, kept in self.shown.items() if each != chosen})
        else:
            self._wanted.append(chosen)
        self._start()

    def _start(self) -> None:
        self._tick_wanted()
        self.job.cancel()
        if self._wanted != list(self.shown) and self._state.corpus.complete:
            cache = column_cache(self._state)
            self.job.start(_values_of(cache, list(self._wanted)), self._take)

    def _tick_wanted(self) -> None:
        columns = columns_in(self._state)
        self.tick([name for name, each in columns.items() if each in self._wanted])

    def _take(self, shown: dict[Column, Values]) -> None:
        self.shown = shown
        self.changed.emit()
