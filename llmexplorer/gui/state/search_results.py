"""What the current search has found so far. The finder fills it, and the views read it."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Literal

from PySide6.QtCore import QObject, Signal

if TYPE_CHECKING:
    from llmexplorer.core.analysis.search import Hits

SearchStage = Literal["running", "cut short", "done"]


class SearchResults(QObject):
    hits_changed = Signal()  # the hits, or which of them is current

    def __init__(self, parent: QObject, select: Callable[[range], object]) -> None:
        super().__init__(parent)
        self._select = select
        self.hits: Hits | None = None
        self.stage: SearchStage = "done"
        self.hit_index: int | None = None

    def set_hits(self, hits: "Hits | None", stage: SearchStage = "done") -> None:
        self.hits, self.stage = hits, stage
        if not hits or not hits.count:
            self.hit_index = None
        self.hits_changed.emit()

    def go_to_hit(self, hit_index: int) -> None:
        if self.hits:
            self.hit_index = hit_index
            self._select(self.hits.tokens(hit_index - self.hits.skipped))
            self.hits_changed.emit()
