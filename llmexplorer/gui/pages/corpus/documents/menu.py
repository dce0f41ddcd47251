"""A document's context menu."""

from collections.abc import Callable

from PySide6.QtCore import QObject, QPoint, Qt
from PySide6.QtWidgets import QMenu, QTableView

from llmexplorer.core.recipe.explaining.one_document import rule_for_document
from llmexplorer.core.recipe.outcome import Fate
from llmexplorer.core.recipe.settings import Step
from llmexplorer.gui.pages.corpus.drop_buttons import add_step
from llmexplorer.gui.state.running.jobs import Job
from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets.controls import named


class DocumentMenu(QObject):
    def __init__(self, state: State, table: QTableView, document_at: Callable[[int], int]) -> None:
        super().__init__(table)
        self._state, self._table, self._document_at = state, table, document_at
        self._job = Job(self)
        self._job.failed.connect(state.report)
        state.corpus_changed.connect(self._job.cancel)
        table.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        table.customContextMenuRequested.connect(self._show)

    def _show(self, point: QPoint) -> None:
        # A right click makes its row the current one, and the Menu key points at no row.
        state, table, index = self._state, self._table, self._table.currentIndex()
        if not index.isValid():
            return
        document = self._document_at(index.row())
        menu = named(QMenu(table), "document_menu", "Document")
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        drop = menu.addAction(f"&Drop document {document:,}", lambda: self._drop(document))
        is_dropped = state.outcome is not None and state.outcome.fates[document] == Fate.DROPPED
        drop.setEnabled(state.corpus.complete and state.corpus.document_count > 1)
        if is_dropped:
            drop.setText(f"Document {document:,} is dropped")
            drop.setEnabled(False)
        state.corpus_changed.connect(menu.close)
        menu.popup(table.viewport().mapToGlobal(point))

    def _drop(self, document: int) -> None:
        work = rule_for_document(self._state.recipe_runner.cache, document)
        self._job.start(work, lambda rule: add_step(self._state, Step("drop_if", rule)))
