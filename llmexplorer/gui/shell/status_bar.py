"""The corpus in one line, the progress of opening and searching, the recipe and the selection."""

from PySide6.QtWidgets import QStatusBar

from llmexplorer.core.base.visible import visible
from llmexplorer.gui.state.descriptions import corpus_line, selection_line
from llmexplorer.gui.state.running.jobs import Job
from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets.controls import button, label, named, with_role, yielding_label
from llmexplorer.gui.widgets.messages import JobProgress
from llmexplorer.gui.widgets.zoom import follow_zoom, px


class StatusBar(QStatusBar):
    def __init__(self, state: State, *jobs: Job) -> None:
        super().__init__(sizeGripEnabled=False)
        self._state = state
        self._success = ""
        self._corpus = named(yielding_label(), "corpus_facts", "")
        self._selection = named(label(role="muted"), "selection_facts", "")
        follow_zoom(self, self._take_zoom)
        self.addPermanentWidget(self._corpus, 1)
        for job in jobs:
            progress = JobProgress(job)
            self.addPermanentWidget(progress)
            progress.hide()
        self.addPermanentWidget(self._selection)
        self._recipe = button("", lambda: state.change_view(page="Corpus", filled=""), "link")
        self.addPermanentWidget(named(self._recipe, "recipe_status", "", "Show the recipe"))
        self._recipe.hide()
        job = state.recipe_runner.job
        for event in (state.recipe_changed, state.view_changed, job.started, job.ended):
            event.connect(self._refresh_recipe)
        state.selection_changed.connect(self._refresh)  # sent for every change of corpus too

    def has_room_for(self, text: str) -> bool:
        width = self._corpus.fontMetrics().horizontalAdvance(text)
        return "\n" not in text and 1.2 * width < self._corpus.width()  # it will be bold

    def show_success(self, text: str) -> None:
        """Shows the text in place of the corpus's line, which an empty one brings back."""
        self._success = visible(text, " ")
        with_role(self._corpus, "heading" if text else "muted")
        self._refresh()

    def _take_zoom(self) -> None:
        self.setContentsMargins(px(12), 0, px(12), 1)
        self.setFixedHeight(px(16) + 12)  # so that a progress bar does not move everything above it

    def _refresh(self) -> None:
        self._corpus.setText(self._success or corpus_line(self._state.corpus))
        self._selection.setText(selection_line(self._state))

    def _refresh_recipe(self) -> None:
        state, view = self._state, self._state.view
        is_card_shown = view.page == "Corpus" and view.filled in ("", "recipe")
        self._recipe.setText(_recipe_line(state))
        self._recipe.setVisible(state.recipe_runner.matters(state.recipe) and not is_card_shown)


def _recipe_line(state: State) -> str:
    runner, outcome, count = state.recipe_runner, state.outcome, state.corpus.document_count
    if runner.problem:
        return "The recipe is not followed: see why"
    if runner.is_behind:
        return "Following the recipe…"
    if outcome and outcome.kept_count < count:
        return f"Recipe: {outcome.kept_count:,} of {count:,} documents kept"
    return "A recipe is in effect"
