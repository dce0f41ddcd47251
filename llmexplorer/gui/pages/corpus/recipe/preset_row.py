"""A quality preset as one row of the recipe, which unfolds into its rules."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import takewhile

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QCheckBox, QDoubleSpinBox, QPushButton, QWidget

from llmexplorer.core.base.problems import Kind, Problem
from llmexplorer.core.base.units import counted, format_share
from llmexplorer.core.columns.registry import columns_of
from llmexplorer.core.recipe.filtering import Filtered, Removal, filter_documents
from llmexplorer.core.recipe.settings import Recipe, Step
from llmexplorer.core.recipe.steps.quality import TITLES, preset_of, rule_of
from llmexplorer.gui.pages.corpus.recipe import changes
from llmexplorer.gui.pages.corpus.recipe.presets import row_key, threshold_of, with_rule
from llmexplorer.gui.pages.corpus.recipe.rows import SHARE_WIDTH, Bar, Title, remover
from llmexplorer.gui.state.model.loss_column import column_cache
from llmexplorer.gui.state.requests import Notice
from llmexplorer.gui.state.running.jobs import Job
from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets.controls import (
    button,
    column,
    holder,
    label,
    named,
    plain_tooltip,
    row,
    set_margins,
    with_width,
)
from llmexplorer.gui.widgets.messages import Banner
from llmexplorer.gui.widgets.zoom import follow_zoom, px

_SIGNS = {">=": "≥", "<=": "≤"}
_MINUS = "\N{MINUS SIGN}"


def _show_count(count: QPushButton, is_on: bool, documents: int | None, subject: str) -> None:
    text = f"{_MINUS}{documents:,}" if documents else "0"
    count.setText("off" if not is_on else "…" if documents is None else text)
    count.setEnabled(bool(documents))
    meaning = f"Show the {counted(documents or 0, 'document')} that {subject} drops"
    named(count, count.objectName(), meaning, meaning)


class _ThresholdBox(QDoubleSpinBox):
    def textFromValue(self, value: float) -> str:
        return f"{value:.12g}".replace(".", self.locale().decimalPoint())

    def wheelEvent(self, event: QWheelEvent) -> None:
        """Scrolling through the rules must not change one."""
        if self.hasFocus():
            super().wheelEvent(event)
        else:
            event.ignore()


class _RuleLine(QWidget):
    """Stays while its threshold changes, so that the box keeps the focus."""

    def __init__(self, state: State, step: Step) -> None:
        super().__init__()
        self._state, self._step = state, step
        self._shown: tuple[object, ...] = ()
        self._tick = named(QCheckBox(), "rule_is_on", "", "Switch this rule on or off")
        self._tick.clicked.connect(
            lambda on: state.set_recipe(changes.switched(state.recipe, self._step, on))
        )
        self._title = Title("", False, self._show_values)
        self._title.cut = Qt.TextElideMode.ElideRight
        self._box = with_width(_ThresholdBox(decimals=6, maximum=1e9), 92)
        self._box.setKeyboardTracking(False)
        self._box.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self._box.valueChanged.connect(self._change)
        self._count = button("", lambda: state.requests.show_documents.emit(self._step), "link")
        self._count.setObjectName("preset_rule_count")
        follow_zoom(self._count, lambda: self._count.setMinimumWidth(px(58)))
        self._count.setStyleSheet("text-align: right")
        self.setLayout(row(self._tick, self._title, self._box, self._count, spacing=2))

    def show_rule(self, step: Step, is_on: bool, removal: Removal | None) -> None:
        documents = removal.documents if removal else None
        if self._shown == (step, is_on, documents):
            return
        self._step, self._shown = step, (step, is_on, documents)
        rule, text = threshold_of(step), rule_of(step.value)
        self._tick.setChecked(is_on)
        self._tick.setAccessibleName(text)
        self._title.is_off = not is_on
        self._box.setVisible(rule is not None)
        _show_count(self._count, is_on, documents, "this rule")
        if rule is None:
            self._title.show_text(text)
            return
        name = rule.name.removeprefix("signal.")
        self._title.show_text(name)
        columns = columns_of(self._state.corpus)
        signal = columns.get(rule.name) or columns.get(name)
        tip = f"{name}: {signal.meaning if signal else ''}\nClick to see its histogram"
        named(self._title, "preset_rule", f"Show the histogram of {name}", tip)
        named(self._box, "preset_threshold", f"Threshold of {text}")
        self._title.update()
        with QSignalBlocker(self._box):
            self._box.setPrefix(f"{_SIGNS.get(rule.operator, rule.operator)} ")
            self._box.setValue(float(rule.value))
        self._box.setSingleStep(1 if self._box.value() > 1 else 0.01)

    def _change(self, number: float) -> None:
        if rule := threshold_of(self._step):
            changed = rule._replace(value=f"{number:.12g}")
            self._state.set_recipe(with_rule(self._state.recipe, self._step, changed))

    def _show_values(self) -> None:
        if rule := threshold_of(self._step):
            self._state.requests.show_values.emit(rule.name)


class PresetRow(QWidget):
    def __init__(self, state: State, key: Step) -> None:
        super().__init__()
        self._state, self._key = state, key
        self._name = f"{TITLES[key.value]} quality"
        self._steps: list[Step] = []
        self._removals: Mapping[Step, Removal] = {}
        self._lines: list[_RuleLine] = []
        self._job = Job(self)
        self._failed: tuple[Problem, Recipe] | None = None
        self._tick = named(QCheckBox(), "preset_is_on", self._name, "Switch all these rules")
        self._tick.clicked.connect(self._switch)
        self._title = Title("", False, self._fold_or_unfold)
        self._count = button("", lambda: state.requests.show_documents.emit(key), "link")
        self._count.setObjectName("preset_count")
        self._share = with_width(named(label(role="muted"), "preset_share", ""), SHARE_WIDTH)
        self._share.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self._bar = Bar()
        self._warning = named(Banner(), "preset_warning", "A warning about these rules")
        self._list = column(label("Keeps a document only if", "muted"), spacing=1)
        set_margins(self._list, 10, 2, 0, 2)
        self._rules = holder(self._list)
        self._rules.hide()
        remove = remover("remove_preset", self._name, self._remove)
        line = row(self._tick, self._title, self._count, self._share, remove, spacing=2)
        self.setLayout(column(line, self._bar, self._warning, self._rules, spacing=2))

    def show_removals(self, removals: Mapping[Step, Removal], before: int, total: int) -> int:
        """Takes what is known of all steps, and returns the tokens that these rules remove."""
        state, runner = self._state, self._state.recipe_runner
        if runner.problem is None or runner.was_cancelled:
            self._failed = None
            self._job.cancel()
        elif self._failed == (runner.problem, state.recipe):
            return 0
        else:  # a recipe that keeps nothing has no outcome, and the counts tell what to loosen
            self._failed = runner.problem, state.recipe
            self._job.start(
                filter_documents(column_cache(state), state.recipe), self._show_filtered
            )
        warnings = state.outcome.filtered.warnings if state.outcome else []
        return self._show(removals, warnings, before, total)

    def _show_filtered(self, filtered: Filtered) -> None:
        earlier = takewhile(lambda each: row_key(each.step) != self._key, filtered.removals)
        total = len(self._state.corpus)
        before = total - sum(each.tokens for each in earlier)
        self._show(
            {each.step: each for each in filtered.removals}, filtered.warnings, before, total
        )

    def _show(
        self, removals: Mapping[Step, Removal], warnings: list[Problem], before: int, total: int
    ) -> int:
        recipe, self._removals = self._state.recipe, removals
        self._steps = [step for step in recipe.steps() if row_key(step) == self._key]
        on = [step for step in self._steps if step not in recipe.switched_off]
        is_known = bool(on) and all(step in removals for step in on)
        known = [removals[step] for step in on if step in removals]
        documents, tokens = (
            sum(each.documents for each in known),
            sum(each.tokens for each in known),
        )
        self._tick.setChecked(bool(on))
        self._title.is_off = not on
        _show_count(self._count, bool(on), documents if is_known else None, "this preset")
        share = format_share(tokens / max(1, total)) if is_known else ""
        self._share.setText(f"{_MINUS}{share}" if tokens and share[:1].isdigit() else share)
        self._share.setToolTip(plain_tooltip(counted(tokens, "token")))
        self._bar.left = (before - tokens) / max(1, total) if is_known else 0
        self._bar.removed = tokens / max(1, total) if is_known else 0
        self._warn(warnings)
        self._show_rules()
        self.update()
        return tokens

    def _warn(self, warnings: list[Problem]) -> None:
        """The first preset in effect says it for all."""
        recipe = self._state.recipe
        presets = (row_key(step) for step in recipe.steps() if step not in recipe.switched_off)
        is_first = next((key for key in presets if key.kind.takes == "preset"), None) == self._key
        found = [each for each in warnings if is_first and each.kind == Kind.NOT_ENGLISH_PROSE]
        failure = self._state.recipe_runner.problem
        if found and failure and found[0].message in failure.message:  # the card says that
            found = []
        self._warning.show_notice(Notice(found[0].message, "warning") if found else None)

    def _show_rules(self) -> None:
        off, is_folded = self._state.recipe.switched_off, self._rules.isHidden()
        on = sum(step not in off for step in self._steps)
        rules = f"{on} of " * (0 < on < len(self._steps)) + counted(len(self._steps), "rule")
        self._title.show_text(f"{'▸' if is_folded else '▾'} {self._name}, {rules}")
        meaning = f"{'Show' if is_folded else 'Hide'} the rules of {self._name}"
        named(self._title, "unfold_preset", meaning, meaning)
        if is_folded:
            return
        for step in self._steps[len(self._lines) :]:
            self._lines.append(_RuleLine(self._state, step))
            self._list.addWidget(self._lines[-1])
        for place, line in enumerate(self._lines):
            line.setVisible(place < len(self._steps))
        for line, step in zip(self._lines, self._steps, strict=False):
            line.show_rule(step, step not in off, self._removals.get(step))

    def _fold_or_unfold(self) -> None:
        self._rules.setVisible(self._rules.isHidden())
        self._show_rules()

    def _switch(self, on: bool) -> None:
        recipe = self._state.recipe
        others = tuple(step for step in recipe.switched_off if step not in self._steps)
        self._state.set_recipe(
            replace(recipe, switched_off=others if on else (*others, *self._steps))
        )

    def _remove(self) -> None:
        recipe, kind = self._state.recipe, self._key.kind
        others = [value for value in recipe.values_of(kind) if preset_of(value) != self._key.value]
        self._state.set_recipe(recipe.with_values(kind, others))
