"""The mix in the Recipe card: each group's share with its tokens before and after, and a budget."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QLineEdit, QWidget

from llmexplorer.core.base.errors import SettingError
from llmexplorer.core.base.units import counted, format_share
from llmexplorer.core.recipe.mixing.amounts import as_budget, budget_text, percent, rest_of
from llmexplorer.core.recipe.mixing.shares import MixGroup
from llmexplorer.gui.pages.corpus.recipe import changes
from llmexplorer.gui.pages.corpus.recipe.rows import Title, remover
from llmexplorer.gui.state.requests import Notice
from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets import theme
from llmexplorer.gui.widgets.controls import (
    STRETCH,
    ShareSpinBox,
    column,
    label,
    named,
    row,
    set_margins,
    with_width,
    yielding_label,
)
from llmexplorer.gui.widgets.controls import rule as divider
from llmexplorer.gui.widgets.messages import Banner
from llmexplorer.gui.widgets.zoom import follow_zoom, px

_BOX_WIDTH = 84


class _Bars(QWidget):
    """A group's tokens before the mix, and below them those after it, cut at each pass."""

    def __init__(self) -> None:
        super().__init__()
        self.before = self.after = 0.0  # as parts of the width
        follow_zoom(self, lambda: self.setFixedHeight(px(11)))

    def paintEvent(self, event: QPaintEvent) -> None:
        colours, unit = theme.current(), self.height() / 11
        before, after = (
            max(2.0, each * self.width()) if each else 0 for each in (self.before, self.after)
        )
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(theme.translucent(colours.faint, 0.6))
            painter.drawRoundedRect(QRectF(0, 0, before, 3 * unit), 1.5, 1.5)
            painter.setBrush(QColor(colours.accent))
            painter.drawRoundedRect(QRectF(0, 5 * unit, min(before, after), 6 * unit), 2, 2)
            painter.setBrush(theme.translucent(colours.accent, 0.5))
            start, step = before, before if before > 5 else after  # narrow passes would blur
            while start + 1 < after:
                piece = QRectF(start + 1, 5 * unit, min(step, after - start) - 1, 6 * unit)
                painter.drawRoundedRect(piece, 2, 2)
                start += step


class _Amounts(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._bars = _Bars()
        self._tokens = named(yielding_label(), "mix_tokens", "")
        self._repeats = named(label(role="muted"), "mix_repeats", "")
        self.setLayout(column(self._bars, row(self._tokens, self._repeats), spacing=1))

    def show_group(self, group: MixGroup | None, most: int) -> None:
        """Takes the tokens that fill the width. Without a group it keeps its room, and is blank."""
        self._bars.before = group.tokens_before / most if group else 0
        self._bars.after = group.tokens_after / most if group else 0
        self._bars.update()
        self._tokens.setText(f"{group.tokens_before:,} → {group.tokens_after:,}" if group else "…")
        self._repeats.setText(_how_often(group) if group else "")
        self.setToolTip(_in_words(group) if group else "")


def _how_often(group: MixGroup) -> str:
    if group.tokens_after > group.tokens_before:
        return f"used {max(1.01, group.repeats):,.2f}\N{MULTIPLICATION SIGN}"
    if group.tokens_after == group.tokens_before:
        return "used once"
    return f"{format_share(group.repeats)} used" if group.tokens_after else "left out"


def _in_words(group: MixGroup) -> str:
    return (
        f"Grey, before the mix: {counted(group.tokens_before, 'token')} in "
        f"{counted(group.documents_before, 'document')}\n"
        f"In colour, after it: {counted(group.tokens_after, 'token')} from "
        f"{counted(group.documents_after, 'document')}"
    )


class ShareRow(QWidget):
    def __init__(self, state: State, rule: str, edit: Callable[[], object]) -> None:
        super().__init__()
        self.box, self.amounts = ShareSpinBox(), _Amounts()
        meaning = "These documents' share of the training tokens. The first rule that holds counts."
        named(with_width(self.box, _BOX_WIDTH), "mix_share", f"Share of {rule}", meaning)
        self.box.setMaximum(100)
        self.box.setSingleStep(5)
        self.box.setKeyboardTracking(False)
        self.box.share_changed.connect(
            lambda share: state.set_recipe(changes.with_share(state.recipe, rule, share))
        )
        remove = remover(
            "remove_share",
            f"the share of {rule}",
            lambda: state.set_recipe(changes.without_share(state.recipe, rule)),
        )
        line = row(Title(rule, True, edit), self.box, remove, spacing=2)
        self.setLayout(column(line, self.amounts, spacing=2))


class MixPanel(QWidget):
    """What follows the shares' rows: the rest, and the budget."""

    def __init__(self, state: State, share_list: QWidget) -> None:
        super().__init__()
        self._state, self._is_asking = state, False
        self._rest_share, self._rest = named(label(), "mix_rest", ""), _Amounts()
        rest_line = row(label("the rest"), STRETCH, self._rest_share)
        set_margins(rest_line, 0, 0, 28, 0)
        self._rest_line = QWidget()
        self._rest_line.setLayout(rest_line)
        meaning = "The training tokens to reach, such as 5M. Without it, nothing is repeated."
        self._budget = named(QLineEdit(placeholderText="no repeats"), "budget", "Budget", meaning)
        with_width(self._budget, _BOX_WIDTH + 16).editingFinished.connect(self._take_budget)
        self._remove = remover("remove_budget", "the budget", partial(self._set_budget, None))
        self._problem = named(Banner(stacked=True), "budget_problem", "What is wrong")
        self._problem.show_notice(None)
        budget = row(label("budget in tokens"), STRETCH, self._budget, self._remove, spacing=2)
        heading = label("mix of the training tokens", "muted")
        parts = divider(), heading, share_list, self._rest_line, self._rest, budget, self._problem
        self.setLayout(column(*parts, spacing=6))
        self.hide()

    def ask_for_budget(self) -> None:
        self._is_asking = True
        self.show()
        self._remove.setEnabled(True)
        self._budget.setFocus()
        self._budget.selectAll()

    def refresh(self, rows: dict[str, ShareRow]) -> None:
        state, recipe = self._state, self._state.recipe
        self.setVisible(recipe.has_mix or self._is_asking)
        is_known = state.outcome is not None and not state.recipe_runner.is_behind
        groups = state.outcome.mix if state.outcome and is_known else ()
        by_rule = {group.rule: group for group in reversed(groups)}
        most = max((max(1, each.tokens_before, each.tokens_after) for each in groups), default=1)
        for rule, share in reversed(recipe.mix):  # of two alike, the first counts
            rows[rule].box.show_share(share)
            rows[rule].amounts.show_group(by_rule.get(rule), most)
        rest = float(rest_of(recipe.mix))
        has_rest = recipe.has_mix and (rest > 0 or None in by_rule)
        self._rest_line.setVisible(has_rest and bool(recipe.mix))
        self._rest_share.setText(percent(rest))
        self._rest.setVisible(has_rest)
        self._rest.show_group(by_rule.get(None), most)
        self._remove.setEnabled(recipe.budget is not None or self._is_asking)
        if not (self._budget.isModified() and self._budget.hasFocus()):
            self._show_budget()

    def _show_budget(self) -> None:
        budget = self._state.recipe.budget
        self._budget.setText(budget_text(budget) if budget else "")
        self._budget.setPlaceholderText("no repeats" if self._state.recipe.mix else "such as 5M")
        self._problem.show_notice(None)

    def _take_budget(self) -> None:
        if not self._budget.isModified():
            return
        text = self._budget.text().strip()
        try:
            budget = as_budget("The budget", text) if text else None
        except SettingError as error:
            self._problem.show_notice(Notice(str(error), "error"))
        else:
            self._set_budget(budget)

    def _set_budget(self, budget: int | None) -> None:
        self._is_asking = False
        self._budget.setModified(False)
        self._state.change_recipe(budget=budget)
        self._show_budget()
        self.setVisible(self._state.recipe.has_mix)
