"""The part of the state that no corpus affects: the page, the look, the zoom and the word."""

from dataclasses import replace
from typing import Any

from PySide6.QtCore import QObject, Signal

from llmexplorer.core.workspace import View
from llmexplorer.gui.state.display import ZOOMS, Display

EXAMPLE_WORD = "Akwirw ier"  # the book's


class Presentation(QObject):
    word_changed = Signal()
    display_changed = Signal()
    view_changed = Signal()  # the page, the tab, or what a tab has been set to

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._display = Display()
        self._view = View()
        self._look_elsewhere = "text"  # the Corpus page has a look of its own, and starts plain
        self._word = EXAMPLE_WORD

    @property
    def display(self) -> Display:
        return self._display

    @property
    def view(self) -> View:
        view, look, zoom = self._view, self._display.look, self._display.zoom
        if (view.look, view.zoom) != (look, zoom):  # kept, since painting asks for it often
            self._view = replace(view, look=look, zoom=zoom)
        return self._view

    @property
    def word(self) -> str:
        """Returns the text that the Word card takes apart."""
        return self._word

    def set_word(self, word: str) -> None:
        if word != self._word:
            self._word = word
            self.word_changed.emit()

    def change_display(self, **changes: Any) -> None:
        self._display = replace(self._display, **changes)
        self.display_changed.emit()

    def choose_look(self, look: str) -> None:
        self._display = self._display.with_look(look)
        self.display_changed.emit()

    def change_view(self, **changes: Any) -> None:
        """Changes the view, except for its look and zoom, which belong to the display."""
        view = replace(self._view, **changes)
        if view != self._view:
            self._enter(view)
            self.view_changed.emit()

    def _enter(self, view: View) -> None:
        changes_look = (view.page == "Corpus") != (self._view.page == "Corpus")
        self._view = view
        if changes_look:
            look, self._look_elsewhere = self._look_elsewhere, self._display.look
            self.choose_look(look)

    @property
    def lasting_display(self) -> Display:
        """Returns the display for the next start, which is never that of the Corpus page."""
        if self._view.page == "Corpus":
            return self._display.with_look(self._look_elsewhere)
        return self._display

    def restore_view(self, view: View) -> None:
        self._enter(view)
        self.choose_look(view.look)
        self.change_display(zoom=max(ZOOMS[0], min(view.zoom, ZOOMS[-1])))
        self.view_changed.emit()

    def redisplay(self) -> None:
        """Has every view lay itself out again, as it must after a change of theme."""
        self.display_changed.emit()

    def zoom_by(self, steps: int) -> None:
        """Goes that many levels up, or down. It stops at either end."""
        nearest = min(ZOOMS, key=lambda zoom: abs(zoom - self._display.zoom))
        level = ZOOMS.index(nearest) + steps
        self.change_display(zoom=ZOOMS[max(0, min(level, len(ZOOMS) - 1))])
