"""The Sampling card: the controls, what they come to, and what is wrong with them."""

from typing import TYPE_CHECKING

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from llmexplorer.gui.pages.sampling.settings.form import SamplingForm
from llmexplorer.gui.pages.sampling.settings.presets_button import presets_button
from llmexplorer.gui.pages.sampling.settings.problems import SamplingProblems
from llmexplorer.gui.pages.sampling.settings.summary import SamplingSummary
from llmexplorer.gui.state.state import State
from llmexplorer.gui.text.text_panel import FillButton
from llmexplorer.gui.widgets.controls import STRETCH, column, label, row, rule, set_margins

if TYPE_CHECKING:
    from llmexplorer.gui.pages.sampling.settings.method_table import MethodTable

_FEW_DOCUMENTS = 3  # in one text: the book's case, in which there is little to choose


class MethodComparison(QWidget):
    """The place of the table of methods, which is built once there is something to compare."""

    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self._table: MethodTable | None = None
        self._layout = column(spacing=3)
        self.setLayout(self._layout)

    def pause(self) -> None:
        if self._table:
            self._table.pause()

    def refresh(self) -> None:
        corpus = self._state.corpus
        is_lone_text = len(corpus.tables.texts) <= 1 and corpus.document_count <= _FEW_DOCUMENTS
        is_wanted = self._state.spec.by_document or not is_lone_text
        if is_wanted:
            self._table = self._table or self._add_table()
            self._table.refresh()
        elif self._table:
            self._table.forget()
        self.setVisible(is_wanted)

    def _add_table(self) -> "MethodTable":
        from llmexplorer.gui.pages.sampling.settings.method_table import MethodTable

        table = MethodTable(self._state)
        for part in (table, table.crossing_note, table.strides):
            self._layout.addWidget(part)
        return table


class SamplingPanel(QWidget):
    def __init__(self, state: State) -> None:
        super().__init__()
        title = row(
            label("Sampling", "heading"),
            STRETCH,
            presets_button(state),
            FillButton(state, "sampling"),
        )
        form = SamplingForm(state)
        problems, methods, summary = self._results = (
            SamplingProblems(state),
            MethodComparison(state),
            SamplingSummary(state),
        )
        results = summary.headline, problems, methods, summary, problems.note
        layout = column(title, form, rule(), *results, STRETCH, spacing=3)
        set_margins(layout, 12, 3, 10, 6)
        self.setLayout(layout)
        self._runner = state.recipe_runner
        state.sampling_changed.connect(self._follow)
        state.recipe_changed.connect(self._follow_a_wait)
        self._refresh()

    def showEvent(self, event: QShowEvent) -> None:
        if self._is_stale:
            self._refresh()

    def _follow_a_wait(self) -> None:
        if self._runner.job.running:  # else the sampling changes too
            self._follow()

    def _follow(self) -> None:
        if self.isVisible():
            self._refresh()
        else:  # counting for a card that nobody sees would slow the page in sight
            self._is_stale = True
            for result in self._results:
                result.pause()

    def _refresh(self) -> None:
        self._is_stale = False
        for result in self._results:
            result.refresh()
