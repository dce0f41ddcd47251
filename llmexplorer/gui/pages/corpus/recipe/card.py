"""The Recipe card: the steps that choose documents, and how the kept ones are split and mixed."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

from PySide6.QtCore import QPoint, QTimer
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import (
    QCheckBox,
    QFileDialog,
    QMenu,
    QScrollArea,
    QVBoxLayout,
    QWidget,
)

from llmexplorer.core.base.units import counted
from llmexplorer.core.recipe.mixing.amounts import rest_of
from llmexplorer.core.recipe.settings import KINDS, LEAKS, Step
from llmexplorer.core.recipe.steps.kind import StepKind
from llmexplorer.gui.pages.corpus.recipe import changes
from llmexplorer.gui.pages.corpus.recipe.edits.stage import EditStage
from llmexplorer.gui.pages.corpus.recipe.mix import MixPanel, ShareRow
from llmexplorer.gui.pages.corpus.recipe.preset_row import PresetRow
from llmexplorer.gui.pages.corpus.recipe.presets import row_key
from llmexplorer.gui.pages.corpus.recipe.rows import StepRow, Title, WeightRow
from llmexplorer.gui.pages.corpus.recipe.rule_editor import RuleEditor
from llmexplorer.gui.pages.corpus.recipe.verdict import Verdict, token_count
from llmexplorer.gui.state.state import State
from llmexplorer.gui.text.text_panel import FillButton
from llmexplorer.gui.widgets.cards import PageWithFooter
from llmexplorer.gui.widgets.controls import (
    STRETCH,
    Segments,
    ShareSpinBox,
    button,
    column,
    holder,
    label,
    named,
    row,
    rule,
    set_margins,
    with_width,
    yielding_label,
)
from llmexplorer.gui.widgets.painting.picture import Key, Picture
from llmexplorer.gui.widgets.wrapping_row import WrappingRow

K = TypeVar("K")
W = TypeVar("W", bound=QWidget)
_PURPOSE = "A recipe drops, splits and mixes documents for the export. Your files never change."
_FIRST_WEIGHT = 2.0
_LABELS = {"hash": "scattered", "tokens": "the end", "characters": "characters", "files": "files"}
_MEANINGS = {
    "hash": "Hold out whole documents from all over the corpus; copies stay together",
    "tokens": "Hold out the last tokens of the corpus",
    "characters": "Cut the text by characters and tokenize each side alone, as in chapter 5",
    "files": "Hold out whole files of your choice",
}
_MANY_DOCUMENTS = 10_000  # of which 1 % is enough to hold out


class ValidationRow(QWidget):
    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self._ways = Segments("split_by", "Validation", _LABELS)
        for way, meaning in _MEANINGS.items():
            self._ways.buttons[way].setToolTip(meaning)
        self._ways.chosen.connect(self._choose)
        self._share = named(ShareSpinBox(), "recipe_validation", "The share that is held out")
        with_width(self._share, 78).setKeyboardTracking(False)
        self._share.share_changed.connect(lambda share: state.change_spec(validation=share))
        self._files = Title("", False, lambda: self._choose("files"))
        meaning = "Train also on documents that are exact copies of validation documents"
        self._keep_leaks = named(QCheckBox("Keep leaks"), "keep_leaks", "", meaning)
        self._keep_leaks.clicked.connect(lambda on: state.change_recipe(keep_leaks=on))
        self._leaks = button("", lambda: state.requests.show_documents.emit(LEAKS), "link")
        meaning = "Show the dropped copies of validation documents"
        named(self._leaks, "dropped_leaks", meaning, meaning)
        line = WrappingRow(label("validation"), STRETCH, row(self._ways, self._share), spacing=4)
        self._leak_line = holder(row(self._keep_leaks, STRETCH, self._leaks))
        self._meaning = named(label(role="muted", wrap=True), "split_meaning", "")
        self.setLayout(column(line, self._meaning, self._files, self._leak_line, spacing=2))

    def refresh(self) -> None:
        recipe, corpus = self._state.recipe, self._state.corpus
        paths = recipe.validation_from
        has_files = bool(paths) or corpus.has_named_validation
        self._ways.show_value("files" if has_files else recipe.split_by)
        is_lone_text = corpus.document_count <= 1
        for way, applies in [("characters", is_lone_text), ("hash", not is_lone_text)]:
            self._ways.buttons[way].setVisible(applies or recipe.split_by == way)
        self._ways.buttons["files"].setEnabled(corpus.request is not None)
        self._share.show_share(self._state.spec.validation)
        self._share.setVisible(not has_files)
        names = ", ".join(map(os.path.basename, paths)) or "the files named for it"
        self._files.show_text(f"from {names}")
        self._files.setVisible(has_files)
        outcome, is_behind = self._state.outcome, self._state.recipe_runner.is_behind
        has_sides = bool(self._state.spec.validation) or corpus.facts.held_out_token is not None
        self._meaning.setText(f"{_MEANINGS[recipe.split_by]}.")
        self._meaning.setVisible(has_sides and not has_files)
        self._leak_line.setVisible(has_sides and not is_lone_text)
        self._keep_leaks.setChecked(recipe.keep_leaks)
        dropped = outcome.filtered.count_of(LEAKS) if outcome and not is_behind else 0
        self._leaks.setText(f"{dropped:,} {'copy' if dropped == 1 else 'copies'} dropped")
        self._leaks.setVisible(dropped > 0)

    def _choose(self, way: str) -> None:
        state = self._state
        if way != "files":
            usual = 0.01 if state.corpus.document_count >= _MANY_DOCUMENTS else 0.1
            share = state.spec.validation or usual
            state.change_settings({"split_by": way, "validation_from": (), "validation": share})
        elif paths := QFileDialog.getOpenFileNames(self, "Validate on", state.folder)[0]:
            state.change_settings(
                {"split_by": "tokens", "validation_from": tuple(paths), "validation": 0.0}
            )
        self.refresh()


class RecipePanel(PageWithFooter):
    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self._undo = button("Undo", state.undo, "link")
        named(self._undo, "undo", "Undo", "Undo the last change (Ctrl+Z)")
        self._add = named(button("Add a step ▾", self._offer_steps, "link"), "add_step", "")
        self._edits = EditStage(state)
        self._edits.editor_opened.connect(self._reveal)
        self._edits.focus_freed.connect(self._add.setFocus)
        self._menu = self._menu_of_steps()
        self._size = named(yielding_label(), "recipe_size", "")
        self._units = label("tokens", "muted")
        self._purpose = label(_PURPOSE, "muted", wrap=True)
        self._steps: dict[Step, StepRow | PresetRow] = {}
        self._weights: dict[str, WeightRow] = {}
        self._step_list, self._weight_list = holder(column()), holder(column(spacing=4))
        self._step_list.hide()
        self._weight_list.hide()
        self._shares: dict[str, ShareRow] = {}
        self._share_list = holder(column(spacing=4))
        self._share_list.hide()
        self._mix = MixPanel(state, self._share_list)
        self._editor = RuleEditor(state)
        self._editor.closed.connect(self._add.setFocus)
        self._validation = ValidationRow(state)
        meaning = "Order the training documents by the seed"
        self._shuffle = named(QCheckBox("Shuffle documents"), "shuffle_documents", "", meaning)
        self._shuffle.clicked.connect(lambda on: state.change_recipe(shuffle_documents=on))
        self._verdict = Verdict(state, lambda: self._reveal(self._verdict))
        self.footer = self._verdict.total

        sizes = row(self._size, self._units)
        set_margins(sizes, 0, 0, 22, 0)  # the heading stands over the shares
        self._body = holder(
            column(
                self._edits,
                sizes,
                self._purpose,
                self._step_list,
                self._editor,
                rule(),
                self._validation,
                self._weight_list,
                self._mix,
                self._shuffle,
                rule(),
                self._verdict,
                spacing=7,
            )
        )
        title, fill = label("Recipe", "heading"), FillButton(state, "recipe")
        heading = row(title, STRETCH, self._undo, self._add, fill, spacing=2)
        layout = column(heading, self._body, STRETCH, spacing=2)
        set_margins(layout, 12, 4, 10, 6)
        self.setLayout(layout)
        self._shown_for = state.plan, state.spec
        state.sampling_changed.connect(self._follow_sampling)
        state.history_changed.connect(self._follow_history)
        state.recipe_changed.connect(self._refresh)

    def _follow_history(self) -> None:
        self._undo.setEnabled(self._state.can_undo)

    def picture(self) -> Picture:
        legend = [Key("tokens that a step removes", lambda colours: colours.target)]
        return Picture(self._body, legend=legend if self._steps else ())

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()

    def _menu_of_steps(self) -> QMenu:
        menu = named(QMenu(self), "steps_menu", "Steps")
        menu.addMenu(self._edits.menu)
        menu.addSeparator()
        for kind in sorted(KINDS, key=lambda kind: not kind.leads_the_menu):
            for text, choice in kind.offers:
                act = (
                    partial(self._take, kind, None, choice) if choice else partial(self._ask, kind)
                )
                menu.addAction(text).triggered.connect(lambda checked=False, act=act: act())
        self._share_item, self._budget_item = menu.addAction("&Mix…"), menu.addAction("&Budget…")
        self._weight_item = menu.addAction("&Weight…")
        self._share_item.triggered.connect(lambda: self._edit_share())
        self._budget_item.triggered.connect(lambda: self._ask_for_budget())
        self._weight_item.triggered.connect(lambda: self._edit_weight())
        return menu

    def _offer_steps(self) -> None:
        corner = QPoint(self._add.width() - self._menu.sizeHint().width(), self._add.height())
        self._menu.popup(self._add.mapToGlobal(corner))

    def _take(self, kind: StepKind, old: Step | None, value: str) -> None:
        step = Step(kind.setting, value)
        self._state.set_recipe(changes.with_step(self._state.recipe, step, old))

    def _ask(self, kind: StepKind, old: Step | None = None) -> None:
        """Asks for the value of a new step, or of one in place of `old`."""
        take = partial(self._take, kind, old)
        if kind.takes == "rule":
            self._open_editor(kind.question, old.value if old else "", take)
        elif kind.takes == "path":
            start = old.value if old else self._state.folder
            if path := QFileDialog.getOpenFileName(self, kind.question, start)[0]:
                take(path)
        elif old:
            self._offer_choices(old, take)

    def _offer_choices(self, step: Step, take: Callable[[str], None]) -> None:
        menu, place = QMenu(self), self._steps[step]
        for choice in step.kind.choices:
            item = menu.addAction(step.kind.label(choice).capitalize())
            item.setCheckable(True)
            item.setChecked(choice == step.value)
            item.triggered.connect(lambda checked=False, choice=choice: take(choice))
        menu.aboutToHide.connect(menu.deleteLater)
        menu.popup(place.mapToGlobal(place.rect().bottomLeft()))

    def _edit_weight(self, old: str = "") -> None:
        def take(text: str) -> None:
            recipe = self._state.recipe
            weight = dict(recipe.weight).get(old, _FIRST_WEIGHT)
            self._state.set_recipe(changes.with_weight(recipe, text, weight, old))

        self._open_editor("Use a document more or less often if", old, take)

    def _edit_share(self, old: str = "") -> None:
        def take(text: str) -> None:
            recipe = self._state.recipe
            shares, half_the_rest = dict(recipe.mix), max(0.0, float(rest_of(recipe.mix)) / 2)
            share = shares.get(old or text, round(half_the_rest, 5))
            self._state.set_recipe(changes.with_share(recipe, text, share, old))
            self._reveal(self._mix)

        self._open_editor("Give a share of the training tokens to", old, take)

    def _ask_for_budget(self) -> None:
        self._mix.ask_for_budget()
        self._reveal(self._mix)

    def _open_editor(self, title: str, text: str, take: Callable[[str], object]) -> None:
        self._editor.edit(title, text, take)
        self._reveal(self._editor)

    def _reveal(self, part: QWidget) -> None:
        QTimer.singleShot(0, self, partial(self._scroll_to, part))  # once it has its place

    def _scroll_to(self, part: QWidget) -> None:
        for area in self.window().findChildren(QScrollArea):
            if area.widget() is self:
                area.ensureWidgetVisible(part, 0, 0)

    def _follow_sampling(self) -> None:
        plan, spec = self._shown_for
        if plan is not self._state.plan or spec != self._state.spec:
            self._refresh()

    def _refresh(self) -> None:
        if not self.isVisible():
            return
        state, corpus, recipe = self._state, self._state.corpus, self._state.recipe
        self._shown_for = state.plan, state.spec
        documents = counted(corpus.document_count, "document")
        self._size.setText(f"{documents}, {token_count(len(corpus))}")
        self._undo.setEnabled(state.can_undo)
        self._edits.refresh()
        self._list_rows()
        self._show_removals()
        for text, weight in reversed(recipe.weight):  # of two alike, the first counts
            self._weights[text].show_weight(weight)
        self._mix.refresh(self._shares)
        self._weight_item.setEnabled(not recipe.has_mix)
        self._share_item.setEnabled(not recipe.weight)
        self._budget_item.setEnabled(not recipe.weight)
        self._units.setVisible(bool(self._steps))
        self._purpose.setVisible(not state.edits and not recipe.has_mix and not self._steps)
        self._shuffle.setChecked(recipe.shuffle_documents)
        self._validation.refresh()
        self._verdict.refresh()

    def _list_rows(self) -> None:
        state = self._state
        steps = list(dict.fromkeys(map(row_key, state.recipe.steps())))
        rules, groups = list(dict(state.recipe.weight)), list(dict(state.recipe.mix))
        if (steps, rules, groups) == (list(self._steps), list(self._weights), list(self._shares)):
            return
        self._steps = self._relisted(self._step_list, self._steps, steps, self._row_of)
        self._weights = self._relisted(
            self._weight_list,
            self._weights,
            rules,
            lambda text: WeightRow(state, text, partial(self._edit_weight, text)),
        )
        self._shares = self._relisted(
            self._share_list,
            self._shares,
            groups,
            lambda text: ShareRow(state, text, partial(self._edit_share, text)),
        )

    def _row_of(self, step: Step) -> StepRow | PresetRow:
        if step.kind.takes == "preset":
            return PresetRow(self._state, step)
        return StepRow(self._state, step, partial(self._ask, step.kind, step))

    def _relisted(
        self, place: QWidget, rows: dict[K, W], keys: Sequence[K], make: Callable[[K], W]
    ) -> dict[K, W]:
        """Returns a row for each key, laid out in that order. Rows that stay keep the focus."""
        layout = place.layout()
        assert isinstance(layout, QVBoxLayout)
        for key, each in rows.items():
            layout.removeWidget(each)
            if key not in keys:
                if each.isAncestorOf(self.window().focusWidget()):
                    self._add.setFocus()
                each.hide()
                each.deleteLater()
        listed = {key: rows.get(key) or make(key) for key in keys}
        for each in listed.values():
            layout.addWidget(each)
            each.show()
        place.setVisible(bool(listed))
        return listed

    def _show_removals(self) -> None:
        state, runner, total = self._state, self._state.recipe_runner, len(self._state.corpus)
        removals = state.outcome.filtered.removals if state.outcome else []
        if runner.is_behind:  # only the counts before the first change still hold
            pairs = zip(removals, state.recipe.in_effect().steps(), strict=False)
            same = [removal.step == step for removal, step in pairs]
            removals = removals[: [*same, False].index(False)]
        by_step, left = {removal.step: removal for removal in reversed(removals)}, total
        for step, each in self._steps.items():
            if isinstance(each, PresetRow):
                left -= each.show_removals(by_step, left, total)
                continue
            removal = by_step.get(step)
            each.show_removal(step not in state.recipe.switched_off, removal, left, total)
            left -= removal.tokens if removal else 0
