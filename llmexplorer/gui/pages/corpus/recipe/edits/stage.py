"""The recipe's first stage: each edit, with the documents and the tokens that it changes."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QMenu, QSizePolicy, QWidget

from llmexplorer.core.base.parallel.processes import in_process
from llmexplorer.core.base.units import counted, format_share
from llmexplorer.core.building.edit_effects import EditEffect, effects_of
from llmexplorer.core.edits.registry import NAMED_EDITS, PATTERN_EDITS, Edit
from llmexplorer.gui.pages.analysis import Analysis
from llmexplorer.gui.pages.corpus.recipe.edits.editor import PatternEditor
from llmexplorer.gui.pages.corpus.recipe.edits.wording import title_of
from llmexplorer.gui.pages.corpus.recipe.rows import Title, remover
from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets.controls import (
    button,
    column,
    holder,
    named,
    plain_tooltip,
    row,
    rule,
    yielding_label,
)


class EditRow(QWidget):
    def __init__(self, state: State, edit: Edit, rewrite: Callable[[], object]) -> None:
        super().__init__()
        self._state = state
        self._effect: EditEffect | None = None
        has_pattern = edit.setting in PATTERN_EDITS
        title = Title(title_of(edit), False, rewrite if has_pattern else self._show_changes)
        if not has_pattern:
            named(title, "named_edit", edit.label, edit.kind.meaning)
        meaning = "Show changed documents, before and after"
        self._count = named(button("", self._show_changes, "link"), "edit_count", meaning, meaning)
        self._tokens = named(yielding_label(), "edit_tokens", "")
        remove = remover("remove_edit", edit.label, partial(state.remove_edit, edit))
        line = row(title, self._count, remove, spacing=2)
        self.setLayout(column(line, self._tokens, spacing=0))

    def show_effect(self, effect: EditEffect | None, total: int) -> None:
        """Takes the effect, if that is known, and the tokens before any edit."""
        self._effect = effect
        self._count.setEnabled(bool(effect and effect.examples))
        self._count.setText(f"{effect.documents:,} changed" if effect else "…")
        self._tokens.setText(_in_words(effect, total) if effect else " ")

    def _show_changes(self) -> None:
        if self._effect and self._effect.examples:
            self._state.requests.show_edit.emit(self._effect)


def _in_words(effect: EditEffect, total: int) -> str:
    if not effect.tokens:
        return "as many tokens as before" if effect.documents else "finds nothing to change"
    tokens, way = abs(effect.tokens), "fewer" if effect.tokens > 0 else "more"
    text = f"{counted(tokens, 'token')} {way}, {format_share(tokens / max(1, total))}"
    return f"{text} · empties {counted(effect.emptied, 'document')}" if effect.emptied else text


class EditStage(QWidget):
    editor_opened = Signal(object)  # the widget to bring into view
    focus_freed = Signal()  # what had the focus is gone

    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self._rows: dict[Edit, EditRow] = {}
        self._row_layout = column(spacing=4)
        self._list = holder(listed := column(self._row_layout, spacing=4))
        self._effects = Analysis(self._list, state, partial(effects_of, run=in_process))
        progress = self._effects.progress
        progress.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        listed.addWidget(progress)
        listed.addWidget(rule())
        self._editor = PatternEditor(state)
        self._editor.closed.connect(self.focus_freed)
        self._editor.closed.connect(self.refresh)
        self.setLayout(column(self._list, self._editor))
        self.menu = self._menu_of_edits()
        self._effects.changed.connect(self.refresh)

    def _menu_of_edits(self) -> QMenu:
        menu = named(QMenu("&Edit the text", self, toolTipsVisible=True), "edits_menu", "Edits")
        offers = [
            (kind, kind.label, partial(self._state.add_edit, Edit("edit", name)))
            for name, kind in NAMED_EDITS.items()
        ]
        offers += [
            (kind, f"{kind.label}…", partial(self._ask, setting))
            for setting, kind in PATTERN_EDITS.items()
        ]
        for kind, text, act in offers:
            item = menu.addAction(text)
            item.setToolTip(plain_tooltip(kind.meaning, wrap=True))
            item.triggered.connect(lambda checked=False, act=act: act())
        return menu

    def _ask(self, setting: str, old: Edit | None = None) -> None:
        self.show()
        self._editor.ask(setting, old)
        self.editor_opened.emit(self._editor)

    def refresh(self) -> None:
        state, edits = self._state, self._state.edits
        self.menu.setEnabled(state.can_edit)
        for name, item in zip(NAMED_EDITS, self.menu.actions(), strict=False):
            item.setEnabled(Edit("edit", name) not in edits)
        if edits != tuple(self._rows):
            self._list_rows()
        known: list[EditEffect] = self._effects.result or []
        effects = {} if state.is_editing else {effect.edit: effect for effect in known}
        total = len(state.corpus) + sum(effect.tokens for effect in known)
        for edit, each in self._rows.items():
            each.show_effect(effects.get(edit), total)
        self._list.setVisible(bool(edits))
        self.setVisible(bool(edits) or not self._editor.isHidden())

    def _list_rows(self) -> None:
        state = self._state
        for edit, each in self._rows.items():
            self._row_layout.removeWidget(each)
            if edit not in state.edits:
                if each.isAncestorOf(self.window().focusWidget() or self):
                    self.focus_freed.emit()
                each.hide()
                each.deleteLater()
        self._rows = {
            edit: self._rows.get(edit)
            or EditRow(state, edit, partial(self._ask, edit.setting, edit))
            for edit in state.edits
        }
        for each in self._rows.values():
            self._row_layout.addWidget(each)
            each.show()
