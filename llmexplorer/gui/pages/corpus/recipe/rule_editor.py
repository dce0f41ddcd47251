"""Write a rule from the corpus's names, and hear what is wrong with it before it is taken."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QComboBox, QFrame, QLineEdit, QSizePolicy

from llmexplorer.core.base.arrays import Flags
from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.units import counted
from llmexplorer.core.columns import registry
from llmexplorer.core.columns.rule_syntax import Joined, Rule, comparisons_of, parse_rule
from llmexplorer.core.columns.rules import check, holds
from llmexplorer.gui.pages.corpus.values.column_box import ColumnBox
from llmexplorer.gui.pages.corpus.values.progress import SlowProgress
from llmexplorer.gui.state.model.loss_column import column_cache, columns_in
from llmexplorer.gui.state.requests import Notice
from llmexplorer.gui.state.running.jobs import Job
from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets.controls import (
    button,
    column,
    label,
    named,
    row,
    with_role,
    with_width,
    yielding_label,
)
from llmexplorer.gui.widgets.messages import Banner

_OPERATORS = {
    "<": "is less than",
    "<=": "is at most",
    ">": "is more than",
    ">=": "is at least",
    "=": "is",
    "!=": "is not",
    "~": "contains a match of this regular expression",
}
_USUAL_OPERATORS = {"text": "~", "string": "=", "number": "<"}  # for each kind of column


class RuleEditor(QFrame):
    closed = Signal()

    def __init__(self, state: State) -> None:
        super().__init__()
        self._state, self._origin = state, state.origin
        self._take: Callable[[str], object] = str
        self._title = label(role="heading")
        self._name = ColumnBox("rule_name", "Name", editable=True)
        self._meaning = named(label(role="muted", wrap=True), "rule_meaning", "")
        self._operator = with_width(named(QComboBox(), "rule_operator", "Operator"), 58)
        for place, (operator, meaning) in enumerate(_OPERATORS.items()):
            self._operator.addItem(operator)
            self._operator.setItemData(place, meaning, Qt.ItemDataRole.ToolTipRole)
        self._value = named(QLineEdit(placeholderText="value"), "rule_value", "Value")
        for field in (self._name, self._value):
            field.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self._problem = named(Banner(), "rule_problem", "What is wrong with the rule")
        self._count = named(yielding_label(), "rule_count", "")
        cancel = named(button("Cancel", self.dismiss, "small"), "cancel_rule", "Cancel the rule")
        apply = named(button("Apply", self._apply, "small"), "apply_rule", "Apply the rule")
        fields = row(self._name, self._operator, self._value, spacing=4)
        ending = row(self._count, cancel, apply)
        self._job = Job(self)
        progress = SlowProgress(self._job)
        self.setLayout(
            column(self._title, fields, self._meaning, self._problem, progress, ending, margin=8)
        )
        with_role(self, "tools").hide()

        self._job.failed.connect(self._show_error)
        self._pause = QTimer(self, singleShot=True, interval=300)
        self._pause.timeout.connect(self._preview)
        self._name.currentTextChanged.connect(self._note_an_edit)
        self._name.currentTextChanged.connect(self._suggest_an_operator)
        self._name.currentTextChanged.connect(self._explain)
        self._operator.currentTextChanged.connect(self._note_an_edit)
        self._value.textChanged.connect(self._note_an_edit)
        state.corpus_replaced.connect(self._follow_corpus)

    def edit(self, title: str, text: str, take: Callable[[str], object]) -> None:
        """Opens on a rule, or on a blank one, and calls `take` with the rule once it is sound."""
        whole = parse_rule(text) if text else Rule("tokens", "<", "")
        rule = comparisons_of(whole)[0]  # the others follow its value
        self._take, self._origin = take, self._state.origin
        self._title.setText(title)
        self._name.show_columns(columns_in(self._state))
        self._name.setCurrentIndex(self._name.findText(rule.name))
        self._name.setCurrentText(rule.name)
        self._explain(rule.name)
        self._operator.setCurrentText(rule.operator)
        self._value.setText(
            str(whole).removeprefix(_head(rule.name, rule.operator)) if text else ""
        )
        self.show()
        field = self._value if text else self._name.lineEdit()
        assert field
        field.setFocus()
        field.selectAll()  # so that typing replaces it

    def dismiss(self) -> None:
        self._pause.stop()
        self._job.cancel()
        if not self.isHidden():
            self.closed.emit()
            self.hide()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._apply()
        elif event.key() == Qt.Key.Key_Escape:
            self.dismiss()
        else:
            super().keyPressEvent(event)

    def _follow_corpus(self) -> None:
        """An edit replaces the corpus some time after it was added, perhaps in mid-word."""
        if self._state.origin == self._origin:
            self._count.clear()
        else:
            self.dismiss()

    def _note_an_edit(self) -> None:
        self._job.cancel()
        self._problem.show_notice(None)
        self._count.clear()
        self._pause.start()

    def _explain(self, name: str) -> None:
        self._meaning.setText(self._name.meaning_of(name))
        self._meaning.setVisible(bool(self._meaning.text()))

    def _suggest_an_operator(self, name: str) -> None:
        chosen = columns_in(self._state).get(name)
        if chosen and chosen.kind in _USUAL_OPERATORS and not self._value.text():
            self._operator.setCurrentText(_USUAL_OPERATORS[chosen.kind])

    def _written(self) -> str:
        """Returns the rule, which may also have been typed or pasted whole into the first field."""
        name, value = self._name.currentText(), self._value.text()
        if not value and any(operator in name for operator in _OPERATORS):
            return name
        if name in self._state.corpus.facts.field_names:  # which may need quotes
            return _head(name, self._operator.currentText()) + value
        return f"{name} {self._operator.currentText()} {value}".strip()

    def _preview(self) -> None:
        if self._value.text().strip():
            self._check(then_take=False)

    def _apply(self) -> None:
        self._pause.stop()
        self._check(then_take=True)

    def _check(self, then_take: bool) -> None:
        try:
            rule = parse_rule(self._written())
            for each in comparisons_of(rule):
                check(self._state.corpus, each)
        except ExplorerError as error:
            self._show_error(error)
            return
        if all(map(self._is_quick, comparisons_of(rule))):
            work = holds(column_cache(self._state), str(rule))
            self._job.start(work, partial(self._finish, rule) if then_take else self._show_count)
        elif then_take:  # this may take long, so it is left to the recipe, which can be cancelled
            self._finish(rule)

    def _is_quick(self, rule: Rule) -> bool:
        named = registry.column(self._state.corpus, rule.name)
        needs_scoring = named == registry.LOSS and column_cache(self._state).scorer is not None
        return not (rule.name == "text" or rule.operator == "~" or needs_scoring)

    def _show_count(self, flags: Flags) -> None:
        self._count.setText(f"Holds for {counted(int(flags.sum()), 'document')}")

    def _show_error(self, error: ExplorerError) -> None:
        self._problem.show_notice(Notice(error.problem.message))

    def _finish(self, rule: Rule | Joined, flags: Flags | None = None) -> None:
        self.dismiss()
        self._take(str(rule))


def _head(name: str, operator: str) -> str:
    """Returns what a rule's text has before its value."""
    return str(Rule(name, operator, "0")).removesuffix("0")
