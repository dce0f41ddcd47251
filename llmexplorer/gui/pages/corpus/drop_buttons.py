"""Buttons, and a context menu, that turn what is chosen in a view into a step of the recipe."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QAbstractScrollArea, QMenu, QWidget

from llmexplorer.core.base.visible import visible
from llmexplorer.core.recipe.explaining.drop_rules import NoRule
from llmexplorer.core.recipe.settings import Step
from llmexplorer.gui.pages.corpus.recipe import changes
from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets.controls import button, named, plain_tooltip, row, yielding_label

_LONGEST_SHOWN = 200


class Offer(NamedTuple):
    name: str  # of its button
    label: str
    step: Callable[[], Step]  # raises NoRule
    in_words: str = ""  # said in place of a step that is not fit to be read


def add_step(state: State, step: Step) -> None:
    """Puts a step into effect, also one that is listed but switched off."""
    state.set_recipe(changes.with_step(state.recipe, step))


def step_text(step: Step) -> str:
    text = str(step)
    return visible(text[:_LONGEST_SHOWN], " ") + "…" * (len(text) > _LONGEST_SHOWN)


class DropButtons(QWidget):
    """Stands under `view`. Beside the first button it tells its step, or why it has none."""

    def __init__(self, state: State, view: QWidget, offers: Sequence[Offer]) -> None:
        super().__init__()
        self._state, self._view, self._offers = state, view, offers
        self._steps: dict[str, Step] = {}
        self._refusals: dict[str, str] = {}
        self._is_offered = False
        self._buttons = [
            named(button(label, partial(self._take, name), "small"), name, label)
            for name, label, *_ in offers
        ]
        self._note = named(yielding_label(), f"{offers[0].name}_note", "")
        first, *others = self._buttons
        self.setLayout(row(first, self._note, *others, margin=4, spacing=8))
        view.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        view.customContextMenuRequested.connect(self._show_menu)
        state.recipe_changed.connect(self._follow_recipe)
        self.hide()

    def offer(self, is_offered: bool) -> None:
        """Asks for the steps anew. One document is all or nothing, so it gets no offer."""
        self._is_offered = is_offered and self._state.corpus.document_count > 1
        self.setVisible(self._is_offered)
        self._steps, self._refusals = {}, {}
        for offer in self._offers if self._is_offered else ():
            try:
                self._steps[offer.name] = offer.step()
            except NoRule as error:
                self._refusals[offer.name] = error.problem.message
        self._follow_recipe()

    def _follow_recipe(self) -> None:
        if not self._is_offered:
            return
        in_effect, notes = list(self._state.recipe.in_effect().steps()), []
        for offer, each in zip(self._offers, self._buttons, strict=True):
            step = self._steps.get(offer.name)
            is_taken = step is not None and any(other.covers(step) for other in in_effect)
            if step is None:
                notes.append(self._refusals[offer.name])
            elif is_taken:
                notes.append(f"In the recipe: {offer.in_words or step_text(step)}")
            else:
                notes.append(f"Adds the step: {offer.in_words or step_text(step)}")
            each.setEnabled(step is not None and not is_taken)
            each.setToolTip(plain_tooltip(notes[-1], wrap=True))
        self._note.setText(notes[0])
        self._note.setToolTip(self._buttons[0].toolTip())

    def _take(self, name: str) -> None:
        self._view.setFocus()  # the button is about to be disabled
        add_step(self._state, self._steps[name])

    def _show_menu(self, point: QPoint) -> None:
        if not self._is_offered:
            return
        menu = QMenu(self._view, toolTipsVisible=True)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        for each in self._buttons:
            action = menu.addAction(each.text(), each.click)
            action.setEnabled(each.isEnabled())
            action.setToolTip(each.toolTip())
        view = self._view
        surface = view.viewport() if isinstance(view, QAbstractScrollArea) else view
        menu.popup(surface.mapToGlobal(point))
