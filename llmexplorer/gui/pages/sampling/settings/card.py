"""The Sampling card: the controls, what they come to, and what is wrong with them."""

from typing import TYPE_CHECKING

from PySide6.QtCore import QTimer, Signal
from PySide6.QtGui import QResizeEvent, QShowEvent
from PySide6.QtWidgets import QMenu, QPushButton, QWidget, QWidgetAction

from llmexplorer.core.base.units import counted
from llmexplorer.core.base.work import finish
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.plan.checks import dropped_windows_note
from llmexplorer.core.plan.plan import count_crossing_windows
from llmexplorer.core.plan.presets import PRESETS, Preset
from llmexplorer.core.plan.summary import batch_shape, overlap_line
from llmexplorer.core.recipe.settings import Recipe
from llmexplorer.gui.pages.sampling.settings.form import SamplingForm, uses_folded_settings
from llmexplorer.gui.pages.sampling.settings.problems import SamplingProblems
from llmexplorer.gui.state.state import State
from llmexplorer.gui.text.text_panel import FillButton
from llmexplorer.gui.widgets.cards import is_in_low_window
from llmexplorer.gui.widgets.controls import (
    STRETCH,
    button,
    column,
    holder,
    label,
    named,
    row,
    rule,
    scroll_to,
    set_margins,
)
from llmexplorer.gui.widgets.labels import SteadyLabel
from llmexplorer.gui.widgets.zoom import follow_zoom, px

if TYPE_CHECKING:
    from llmexplorer.gui.pages.sampling.settings.method_table import MethodTable

_FEW_DOCUMENTS = 3  # in one text: the book's case, in which there is little to choose
_TITLE_HEIGHT = 28


def _is_lone_text(corpus: Corpus) -> bool:
    return len(corpus.tables.texts) <= 1 and corpus.document_count <= _FEW_DOCUMENTS


def _compares_methods(state: State) -> bool:
    return state.spec.by_document or not _is_lone_text(state.corpus)


class _Fold(QWidget):
    """The link that unfolds a card. The card's `title` shows its buttons only then.

    A short card, which is not on the first screen, always shows Presets.
    """

    toggled = Signal()

    def __init__(self, state: State, form: SamplingForm, is_short: bool = False) -> None:
        super().__init__()
        self._state, self._form, self._is_short = state, form, is_short
        self.is_open = self.was_opened_by_hand = False
        self._link = named(button("", self._toggle, "link"), "more_sampling", "More settings")
        self.line = row(self._link, STRETCH)
        self.setLayout(self.line)
        self._presets, self._fill = _presets_button(state), FillButton(state, "sampling")
        self.title = holder(row(label("Sampling", "heading"), STRETCH, self._presets, self._fill))
        follow_zoom(self, lambda: self.title.setMinimumHeight(px(_TITLE_HEIGHT)))
        state.view_changed.connect(self._show_buttons)

    def _toggle(self) -> None:
        self.was_opened_by_hand = not self.is_open
        self.unfold(not self.is_open)
        self.toggled.emit()

    def unfold(self, is_open: bool) -> None:
        self.is_open = is_open
        more = "method, shuffle, drop_last, masks" if self._is_short else "presets, padding, masks"
        self._link.setText("▾ Less" if is_open else f"▸ More: {more}")
        self._form.unfold(is_open)
        self._show_buttons()

    def _show_buttons(self) -> None:
        self._presets.setVisible(self.is_open or self._is_short)
        self._fill.setVisible(self.is_open or self._state.view.filled == "sampling")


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
        is_wanted = _compares_methods(self._state)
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
        self._state = state
        self._form = form = SamplingForm(state)
        self._fold = fold = _Fold(state, form)
        self._needs_more = self._was_low = self._methods_were_asked_for = False
        self._offer: QPushButton | None = None
        self._problems, self._methods = SamplingProblems(state), MethodComparison(state)
        self._summary = summary = SamplingSummary(state)
        self._more = holder(column(self._methods, summary.details, spacing=3))
        shown = fold.title, form, rule(), summary, self._problems, fold
        layout = column(*shown, form.more, self._more, STRETCH, spacing=3)
        set_margins(layout, 12, 3, 10, 6)
        self.setLayout(layout)
        fold.unfold(False)
        fold.toggled.connect(self._refresh)
        self._runner = state.recipe_runner
        state.sampling_changed.connect(self._follow)
        state.recipe_changed.connect(self._follow_a_wait)
        self._refresh()

    def showEvent(self, event: QShowEvent) -> None:
        if self._is_stale:
            self._refresh()

    def resizeEvent(self, event: QResizeEvent) -> None:
        if is_in_low_window(self) != self._was_low:
            self._follow()

    def _follow_a_wait(self) -> None:
        if self._runner.job.running:  # else the sampling changes too
            self._follow()

    def _follow(self) -> None:
        if self.isVisible():
            self._refresh()
        else:  # counting for a card that nobody sees would slow the page in sight
            self._is_stale = True
            for result in (self._problems, self._methods, self._summary):
                result.pause()

    def _refresh(self) -> None:
        self._is_stale = False
        self._follow_need()
        self._problems.refresh()
        self._summary.refresh(with_details=self._fold.is_open)
        self._more.setVisible(self._fold.is_open)
        self._was_low = is_in_low_window(self)  # there the table waits until it is asked for
        self._form.set_tight(self._was_low)
        is_wanted = self._fold.is_open and _compares_methods(self._state)
        waits = is_wanted and self._was_low and not self._methods_were_asked_for
        self._offer_methods(waits)
        if self._fold.is_open and not waits:
            self._methods.refresh()
        else:
            self._methods.pause()
            self._methods.hide()

    def _offer_methods(self, is_offered: bool) -> None:
        if is_offered and self._offer is None:
            self._offer = button("Compare methods", self._show_methods, "link")
            self._fold.line.addWidget(named(self._offer, "show_methods", "Compare the methods"))
        if self._offer:
            self._offer.setVisible(is_offered)

    def _show_methods(self) -> None:
        self._methods_were_asked_for = True
        self._refresh()
        QTimer.singleShot(0, self, lambda: scroll_to(self._methods))  # once it has its place

    def _follow_need(self) -> None:
        """Unfolds when the corpus or a setting calls for it, and folds when nothing does."""
        corpus, fold, needed = self._state.corpus, self._fold, self._needs_more
        self._needs_more = (
            not _is_lone_text(corpus)
            or len(corpus.tables.answers) > 0
            or uses_folded_settings(self._state.spec)
        )
        if self._needs_more and not needed:
            fold.unfold(True)
        elif needed and not self._needs_more:
            is_in_use = self.underMouse() or self.isAncestorOf(self.window().focusWidget())
            fold.unfold(fold.is_open and (fold.was_opened_by_hand or is_in_use))


class ShortSamplingPanel(QWidget):
    """The card on a page that is about something else: the numbers, the counts and any fault."""

    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self._counts = named(label(role="heading", wrap=True), "short_summary", "")
        self._details = named(label(role="muted", wrap=True), "short_summary_details", "")
        self._problems = SamplingProblems(state)
        results = SteadyLabel(self._counts), SteadyLabel(self._details), self._problems
        form = SamplingForm(state, is_short=True)
        fold = _Fold(state, form, is_short=True)
        layout = column(fold.title, form, fold, form.more, rule(), *results, STRETCH, spacing=3)
        set_margins(layout, 12, 3, 10, 6)
        self.setLayout(layout)
        fold.unfold(False)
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
    """The headline and one line. The card puts `details` with what it folds away."""

    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self._held_out = named(
            button("", self._go_to_validation, "link"), "held_out", "Go to the validation side"
        )
        self._kept = button("", lambda: state.requests.show_tab.emit("Documents"), "link")
        named(self._kept, "recipe_keeps", "Go to the recipe", "See the recipe on the Corpus page.")
        self._counts = named(label(role="heading", wrap=True), "summary", "")
        self._overlap = named(label(role="muted", wrap=True), "summary_overlap", "")
        lines = SteadyLabel(self._counts), SteadyLabel(self._overlap)
        self.setLayout(column(*lines, row(self._held_out, STRETCH), spacing=2))
        self._details = named(label(role="muted", wrap=True), "summary_details", "")
        self._lines = SteadyLabel(self._details)
        self.details = holder(column(self._lines, row(self._kept, STRETCH), spacing=2))

    def refresh(self, with_details: bool) -> None:
        self._show_counts()
        self._show_recipe()
        if with_details:
            self._show_details()

    def pause(self) -> None:
        self._show_counts()  # these cost nothing, and programs read them by name

    def _go_to_validation(self) -> None:
        side = self._state.plan.validation
        if side and side.token_count:
            self._state.select_position(side.first_token)

    def _show_counts(self) -> None:
        self._counts.setText(_counts_line(self._state))
        self._overlap.setText(overlap_line(self._state.plan.training))
        side = self._state.plan.validation
        self._held_out.setVisible(side is not None)
        if side:
            tokens, windows = counted(side.token_count, "token"), counted(side.count, "window")
            self._held_out.setText(f"Held out: {tokens}, {windows}")

    def _show_details(self) -> None:
        state, plan = self._state, self._state.plan
        dropped = dropped_windows_note(plan.training) if state.corpus.complete else None
        lines = [dropped.message] if dropped else []
        if not _compares_methods(state):  # else the table has the counts
            batches = state.batches_of(plan.training)
            unused = counted(batches.never_input, "token") if batches else "… tokens"
            lines.append(f"{unused} never used as input")
            if state.corpus.document_count > 1:
                crossing = finish(count_crossing_windows(plan.stream, plan.training))
                lines.append(f"{counted(crossing, 'window')} across documents")
        self._details.setText("\n".join(lines))
        self._lines.setVisible(bool(lines))

    def _show_recipe(self) -> None:
        state, runner, outcome = self._state, self._state.recipe_runner, self._state.outcome
        has_recipe = runner.matters(state.recipe)
        is_stale = has_recipe and runner.is_behind
        for counts in (self._counts, self._overlap, self._details, self._held_out):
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
