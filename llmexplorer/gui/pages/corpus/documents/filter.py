"""The controls that choose which documents are listed: by a rule, a fate, a step or a leak."""

from functools import partial

import numpy as np
from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QLayout, QLineEdit, QWidget

from llmexplorer.core.base.arrays import Flags
from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.work import Work
from llmexplorer.core.cache.results import ResultCache
from llmexplorer.core.columns import registry
from llmexplorer.core.columns.column import Column, Values
from llmexplorer.core.columns.rule_syntax import comparisons_of, parse_rule
from llmexplorer.core.columns.rules import holds
from llmexplorer.core.recipe.explaining.fates import LEAKED, Group, members_of
from llmexplorer.core.recipe.explaining.overlap_items import OverlapItem, documents_of
from llmexplorer.core.recipe.outcome import Fate
from llmexplorer.core.recipe.settings import IMPLIED, Step
from llmexplorer.core.recipe.steps.quality import PRESETS
from llmexplorer.gui.pages.corpus.drop_buttons import add_step, step_text
from llmexplorer.gui.pages.corpus.recipe.presets import row_key
from llmexplorer.gui.state.model.loss_column import column_cache, columns_in
from llmexplorer.gui.state.requests import Notice
from llmexplorer.gui.state.running.jobs import Job
from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets.controls import (
    Segments,
    button,
    column,
    holder,
    named,
    plain_tooltip,
    row,
)
from llmexplorer.gui.widgets.messages import Banner, JobProgress
from llmexplorer.gui.widgets.zoom import follow_zoom, px

_FATES = {"all": "All", "train": "Train", "validation": "Validation", "dropped": "Dropped"}
_PAUSE = 250  # milliseconds without a key, after which a rule is tried
_LONGEST_GROUP = 48


def _evaluate(cache: ResultCache, rule: str) -> Work[tuple[Flags, dict[Column, Values]]]:
    """Returns where the rule holds, and the values of the signals that it names."""
    holding = yield from holds(cache, rule)
    signals = {}
    for each in comparisons_of(parse_rule(rule)):
        if (named := registry.column(cache.corpus, each.name)) in registry.measured():
            signals[named] = yield from named.values(cache)
    return holding, signals


class DocumentFilter(QWidget):
    changed = Signal()  # by the user; a change of the recipe is not reported

    def __init__(self, state: State, summary: QLayout, *progresses: QWidget) -> None:
        super().__init__()
        self._state = state
        self._holding: Flags | None = None  # for the rule that was last tried with success
        self._rule = ""
        self.signals: dict[Column, Values] = {}  # that the rule names, and the table shows
        self._group: Group | OverlapItem | None = None
        self._job = Job(self)
        self._job.failed.connect(self._refuse)
        self._pause = QTimer(self, singleShot=True, interval=_PAUSE)
        self._pause.timeout.connect(self._try_rule)
        self._field = named(QLineEdit(clearButtonEnabled=True), "documents_filter", "Filter")
        self._field.setPlaceholderText("Filter, such as tokens < 20")
        self._field.textChanged.connect(self._take_typing)
        self._field.returnPressed.connect(self._try_rule)
        follow_zoom(self, lambda: self._field.setMaximumWidth(px(330)))
        self._fates = Segments("fate", "Documents to list", _FATES)
        self._fates.chosen.connect(self._take_choice)
        self._cause = named(Banner(), "documents_filter_cause", "What is wrong with the filter")
        self._group_button = named(
            button("", self._leave_group, "small"), "documents_group", "Remove this filter"
        )
        self._group_button.setCheckable(True)
        self._step_buttons = [
            named(button(text, partial(self._make_step, setting), "small"), name, text)
            for setting, name, text in [
                ("drop_if", "drop_filtered", "Drop these"),
                ("keep_if", "keep_filtered", "Keep only these"),
            ]
        ]
        first = row(self._field, self._fates, summary, spacing=8)
        first.setStretch(0, 1)
        first.setStretch(2, 1)
        self._actions = holder(row(self._group_button, *self._step_buttons, None))
        progress = JobProgress(self._job, self._field.clear)
        self.setLayout(column(first, self._actions, self._cause, progress, *progresses, margin=4))

    def chosen(self) -> Flags | None:
        """Tells for each document whether it is listed. None stands for all."""
        outcome = self._state.outcome
        parts = [] if self._holding is None else [self._holding]
        if outcome and self._fates.value != "all":
            parts.append(members_of(outcome, Fate[self._fates.value.upper()]))
        if self._group is not None:
            if not outcome:
                parts.append(np.zeros(self._state.corpus.document_count, np.bool_))
            elif isinstance(self._group, OverlapItem):
                parts.append(documents_of(outcome.filtered, self._group))
            elif isinstance(self._group, Step) and self._group.value in PRESETS:
                steps = [each.step for each in outcome.filtered.removals]
                places = [
                    at for at, step in enumerate(steps) if self._group in (step, row_key(step))
                ]
                parts.append(np.isin(outcome.filtered.dropped_by, places))
            else:
                parts.append(members_of(outcome, self._group))
        return np.logical_and.reduce(parts) if parts else None

    @property
    def lists_only_dropped(self) -> bool:
        return self._fates.value == "dropped" or isinstance(self._group, Step | OverlapItem)

    def description(self) -> list[str]:
        fate = "" if self._fates.value == "all" else self._fates.value
        return [part for part in (self._rule, fate, self._group_name()) if part]

    def show_only(self, wanted: Group | OverlapItem | str) -> None:
        is_rule = isinstance(wanted, str) and wanted != LEAKED
        self._group = (
            wanted
            if isinstance(wanted, Step | OverlapItem)
            else LEAKED
            if wanted == LEAKED
            else None
        )
        self._fates.show_value(wanted.name.lower() if isinstance(wanted, Fate) else "all")
        self._holding, self._rule, self.signals = None, "", {}
        self._field.setText(str(wanted) if is_rule else "")
        self._try_rule()
        self.follow_recipe()
        self.changed.emit()

    def follow_corpus(self) -> None:
        self._holding, self._rule, self.signals = None, "", {}
        self._job.cancel()
        names = ", ".join(columns_in(self._state))
        tip = "NAME OP VALUE. OP is = != < <= > >= or ~ for a pattern.\n"
        tip += f"Join several by and, or. The names are: {names}."
        self._field.setToolTip(plain_tooltip(tip, wrap=True))
        self._start_rule()
        self.follow_recipe()

    def follow_scorer(self) -> None:
        if registry.LOSS in self.signals or self._job.running:
            self.follow_corpus()

    def follow_recipe(self) -> None:
        """Lets go of what the recipe no longer has."""
        state = self._state
        removals = state.outcome.filtered.removals if state.outcome else []
        implied = [each.step for each in removals if each.step.setting == IMPLIED]
        steps = [*state.recipe.in_effect().steps(), *implied]
        steps += list(map(row_key, steps))
        step = self._group.step if isinstance(self._group, OverlapItem) else self._group
        if isinstance(step, Step) and step not in steps:
            self._group = None
        if state.outcome is None and not state.recipe_runner.is_behind:
            self._group = None
            self._fates.show_value("all")
        self._fates.setVisible(state.outcome is not None)
        self._show_actions()

    def _group_name(self) -> str:
        if isinstance(self._group, OverlapItem):
            return f"overlap with {self._group.label}"
        if isinstance(self._group, Step):
            return step_text(self._group)
        return "in validation and in training" if self._group else ""

    def _show_actions(self) -> None:
        name = self._group_name()
        short = name[:_LONGEST_GROUP] + "…" * (len(name) > _LONGEST_GROUP)
        self._group_button.setText(f"Only: {short.replace('&', '&&')}  ✕")
        self._group_button.setToolTip(plain_tooltip(f"Remove the filter: {name}", wrap=True))
        self._group_button.setChecked(True)
        self._group_button.setVisible(bool(name))
        is_current = self._rule == self._field.text().strip()
        # A step takes the rule alone, and so more than these if another filter is on too.
        these = "these" if len(self.description()) == 1 else "all that the rule holds for"
        for each, verb in zip(self._step_buttons, ["Drop", "Keep only"], strict=True):
            each.setText(f"{verb} {these}")
            each.setVisible(bool(self._rule))
            each.setEnabled(is_current)
            each.setToolTip(plain_tooltip(f"Adds a step for all documents with {self._rule}"))
        self._actions.setVisible(bool(name or self._rule))

    def _leave_group(self) -> None:
        self._group = None
        self._field.setFocus()
        self._take_choice()

    def _take_choice(self) -> None:
        self._show_actions()
        self.changed.emit()

    def _take_typing(self, text: str) -> None:
        self._job.cancel()
        self._show_actions()
        if text.strip():
            self._pause.start()
        else:
            self._try_rule()

    def _try_rule(self) -> None:
        if not self._start_rule() and self._holding is not None:
            self._take_rule("", None, {})

    def _start_rule(self) -> bool:
        """Returns whether there is a rule that can be tried."""
        self._pause.stop()
        self._cause.show_notice(None)
        text = self._field.text().strip()
        if not text:
            return False
        try:
            rule = str(parse_rule(text))
        except ExplorerError as error:
            self._cause.show_notice(Notice(error.problem.message, "warning"))
            return False
        if not self._state.corpus.complete:
            self._cause.show_notice(Notice("It filters when the whole corpus is read.", "note"))
            return False
        work = _evaluate(column_cache(self._state), rule)
        self._job.start(work, lambda found: self._take_rule(text, *found))
        return True

    def _refuse(self, error: ExplorerError) -> None:
        self._cause.show_notice(Notice(error.problem.message, "warning"))
        self._take_rule("", None, {})

    def _take_rule(self, text: str, holding: Flags | None, signals: dict[Column, Values]) -> None:
        self._rule, self._holding, self.signals = text, holding, signals
        self._take_choice()

    def _make_step(self, setting: str) -> None:
        self._field.setFocus()
        add_step(self._state, Step(setting, str(parse_rule(self._rule))))
        self._field.clear()
