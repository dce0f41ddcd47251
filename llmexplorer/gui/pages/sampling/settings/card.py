"""The Sampling card: the controls, what they come to, and what is wrong with them."""

from typing import TYPE_CHECKING

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QLayout, QMenu, QPushButton, QWidget, QWidgetAction

from llmexplorer.core.base.units import counted, format_size
from llmexplorer.core.base.work import finish
from llmexplorer.core.plan.plan import count_crossing_windows
from llmexplorer.core.plan.presets import PRESETS, Preset
from llmexplorer.core.plan.summary import batch_shape, overlap_line
from llmexplorer.core.recipe.settings import Recipe
from llmexplorer.core.sampling.batches import row_bytes
from llmexplorer.gui.pages.sampling.settings.form import SamplingForm
from llmexplorer.gui.pages.sampling.settings.problems import SamplingProblems
from llmexplorer.gui.state.running.jobs import Job, after_a_rest
from llmexplorer.gui.state.state import State
from llmexplorer.gui.text.text_panel import FillButton
from llmexplorer.gui.widgets.controls import (
    STRETCH,
    button,
    column,
    holder,
    label,
    named,
    row,
    rule,
    set_margins,
)
from llmexplorer.gui.widgets.labels import SteadyLabel

if TYPE_CHECKING:
    from llmexplorer.gui.pages.sampling.settings.method_table import MethodTable

_FEW_DOCUMENTS = 3  # in one text: the book's case, in which there is little to choose
_COUNTED_AT_ONCE = 50_000  # documents: under a millisecond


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
        title = _title(state)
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


class ShortSamplingPanel(QWidget):
    """The card on a page that is about something else: the numbers, the counts and any fault."""

    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self._counts = named(label(role="heading", wrap=True), "short_summary", "")
        self._details = named(label(role="muted", wrap=True), "short_summary_details", "")
        self._problems = SamplingProblems(state, with_note=False)
        results = SteadyLabel(self._counts), SteadyLabel(self._details), self._problems
        form = SamplingForm(state, is_short=True)
        layout = column(_title(state), form, rule(), *results, STRETCH, spacing=4)
        set_margins(layout, 12, 3, 10, 6)
        self.setLayout(layout)
        state.sampling_changed.connect(self._refresh)

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()

    def _refresh(self) -> None:
        if not self.isVisible():
            self._problems.pause()
            return
        plan = self._state.plan
        details = [overlap_line(plan.training).partition(" · ")[0]]
        if plan.validation:
            details.append(counted(plan.validation.count, "validation window"))
        self._counts.setText(_counts_line(self._state))
        self._details.setText(" · ".join(details))
        self._problems.refresh()


def _title(state: State) -> QLayout:
    fill = FillButton(state, "sampling")
    return row(label("Sampling", "heading"), STRETCH, _presets_button(state), fill)


def _counts_line(state: State) -> str:
    training = state.plan.training
    so_far = "" if state.corpus.complete else " so\xa0far"
    shape = batch_shape(state.plan.spec).replace(" ", "\xa0")
    windows, batches = counted(training.count, "window"), counted(training.batch_count, "batch")
    return f"{windows} → {batches} of {shape}{so_far}"


def _presets_button(state: State) -> QPushButton:
    def show_menu() -> None:
        corner = opener.mapToGlobal(opener.rect().bottomRight())
        corner.setX(corner.x() - menu.sizeHint().width())
        menu.popup(corner)

    opener = named(button("Presets ▾", show_menu, "link"), "presets", "Presets")
    menu = named(QMenu(opener), "presets_menu", "Presets")
    for preset in PRESETS:
        menu.addAction(_preset_entry(menu, state, preset))
    return opener


def _preset_entry(menu: QMenu, state: State, preset: Preset) -> QWidgetAction:
    def choose() -> None:
        menu.close()
        state.change_settings(preset.changes(state.recipe))

    action = QWidgetAction(menu)
    action.setText(preset.title)
    action.triggered.connect(choose)
    title = named(button(preset.title, action.trigger, "link"), preset.key, preset.title)
    lines = column(row(title, STRETCH), label(preset.description, "muted"), margin=8, spacing=2)
    entry = holder(lines)
    entry.setFocusPolicy(title.focusPolicy())
    entry.setFocusProxy(title)
    action.setDefaultWidget(entry)
    return action


class SamplingSummary(QWidget):
    """The lines. The card puts `headline` above them, with what is more urgent in between."""

    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self._counting = Job(self)
        self._held_out = named(
            button("", self._go_to_validation, "link"), "held_out", "Go to the validation side"
        )
        self._kept = button("", lambda: state.requests.show_tab.emit("Documents"), "link")
        named(self._kept, "recipe_keeps", "Go to the recipe", "See the recipe on the Corpus page.")
        self._counts = named(label(role="heading", wrap=True), "summary", "")
        self.headline = SteadyLabel(self._counts)
        self._details = named(label(role="muted", wrap=True), "summary_details", "")
        links = row(self._kept, STRETCH), row(self._held_out, STRETCH)
        self.setLayout(column(SteadyLabel(self._details), *links, spacing=4))

    def refresh(self) -> None:
        self._show_counts()
        self._show_details()
        self._show_recipe()

    def pause(self) -> None:
        self._counting.cancel()
        self._show_counts()  # these cost nothing, and programs read them by name

    def _go_to_validation(self) -> None:
        side = self._state.plan.validation
        if side and side.token_count:
            self._state.select_position(side.first_token)

    def _show_counts(self) -> None:
        self._counts.setText(_counts_line(self._state))
        side = self._state.plan.validation
        self._held_out.setVisible(side is not None)
        if side:
            tokens, windows = counted(side.token_count, "token"), counted(side.count, "window")
            self._held_out.setText(f"Held out: {tokens}, {windows}")

    def _show_details(self) -> None:
        state, plan = self._state, self._state.plan
        rows = sum(side.row_count for side in plan.sides)
        positions = 8 * plan.spec.max_length if plan.spec.by_document else 0  # int64
        size = rows * (row_bytes(plan.spec.max_length) + positions)
        short_export = f"Export: {format_size(size)}"
        export = f"{short_export} of tensors"
        self._counting.cancel()
        if plan.spec.by_document:  # no window crosses, and the methods' table has what is lost
            overlap = [overlap_line(plan.training)] if plan.spec.overlap else []
            self._details.setText("\n".join([*overlap, export]))
            return
        batches = state.batches_of(plan.training)
        unused = counted(batches.never_input, "token") if batches else "… tokens"

        def show(crossing: int | None) -> None:
            lines = [overlap_line(plan.training), f"{unused} never used as input"]
            last = export
            if state.corpus.document_count > 1:  # in one line, to leave the Word card its tree
                count = "… windows" if crossing is None else counted(crossing, "window")
                last = f"{count} across documents · {short_export}"
            self._details.setText("\n".join([*lines, last]))

        counting = count_crossing_windows(plan.stream, plan.training)
        if len(plan.stream.document_ends) <= _COUNTED_AT_ONCE:
            show(finish(counting))
        else:
            show(None)
            self._counting.start(after_a_rest(counting), show)

    def _show_recipe(self) -> None:
        state, runner, outcome = self._state, self._state.recipe_runner, self._state.outcome
        has_recipe = runner.matters(state.recipe)
        is_stale = has_recipe and runner.is_behind
        for counts in (self._counts, self._details, self._held_out):
            counts.setEnabled(not is_stale and not state.is_planning)
        self._kept.setVisible(has_recipe)
        if is_stale or outcome is None:
            self._kept.setText("The recipe is not applied" if runner.problem else "Recipe: …")
        elif outcome.kept_count < len(outcome.fates):
            documents = counted(len(outcome.fates), "document")
            self._kept.setText(f"Recipe: {outcome.kept_count:,} of {documents}")
        elif outcome.recipe == Recipe(split_by=outcome.recipe.split_by):
            self._kept.setText(f"Recipe: split by {outcome.recipe.split_by}")
        else:
            self._kept.setText("Recipe: every document is kept")
