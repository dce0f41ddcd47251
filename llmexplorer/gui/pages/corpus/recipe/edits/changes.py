"""Documents before and after one edit, side by side. They take the text's place while shown."""

from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QWidget

from llmexplorer.core.analysis.differences import Marks, differences
from llmexplorer.core.base.visible import visible
from llmexplorer.gui.pages.corpus.recipe.edits.wording import title_of
from llmexplorer.gui.pages.corpus.side_by_side import MarkedText, side_by_side
from llmexplorer.gui.state.running.jobs import Job
from llmexplorer.gui.state.state import State
from llmexplorer.gui.text.text_panel import FillButton
from llmexplorer.gui.widgets import theme
from llmexplorer.gui.widgets.controls import (
    button,
    column,
    holder,
    icon_button,
    label,
    named,
    row,
    rule,
    set_margins,
    yielding_label,
)

if TYPE_CHECKING:
    from llmexplorer.core.building.edit_effects import EditEffect


class ChangesPanel(QWidget):
    def __init__(self, state: State, usual: QWidget) -> None:
        super().__init__()
        self._state, self._usual = state, usual
        self._effect: EditEffect | None = None
        self._index = 0
        self._marks: tuple[Marks, Marks] = [], []
        self._job = Job(self)
        self._title = named(yielding_label("heading"), "change_title", "")
        self._place = named(label(role="muted"), "change_place", "")
        back = button("Previous", partial(self._step, -1), "link")
        self._next = button("Next", partial(self._step, 1), "link")
        self._in_corpus = button("In the corpus", self._go_to_document, "link")
        line = row(
            self._title,
            self._place,
            named(back, "previous_change", "The previous changed document"),
            named(self._next, "next_change", "The next changed document"),
            named(self._in_corpus, "change_in_corpus", "Show this document in the corpus"),
            FillButton(state, "text"),
            named(icon_button("close", "Close", self._close), "close_changes", "Close"),
            spacing=4,
        )
        set_margins(line, 10, 3, 4, 3)
        self._before = MarkedText("text_before", "The document before the edit")
        self._after = MarkedText("text_after", "The document after the edit")
        pair = side_by_side(self._before, self._after)
        self._pane = holder(column(line, rule(), pair, spacing=0))
        self.setLayout(column(self._pane, usual, spacing=0))
        self._pane.hide()
        state.requests.show_edit.connect(self._open)
        state.selection_changed.connect(self._close)  # sent for every change of corpus too
        state.display_changed.connect(self._show_texts)

    def _open(self, effect: "EditEffect") -> None:
        self._state.change_view(filled="")
        self._effect, self._index = effect, 0
        self._usual.hide()
        self._pane.show()
        self._next.setFocus()
        self._step(0)

    def _close(self) -> None:
        if self._effect:
            self._effect = None
            self._job.cancel()
            self._pane.hide()
            self._usual.show()

    def _step(self, steps: int) -> None:
        assert self._effect
        examples, documents = self._effect.examples, self._effect.documents
        self._index = (self._index + steps) % len(examples)
        place = f"{self._index + 1:,} of {len(examples):,}"
        self._place.setText(
            place if len(examples) == documents else f"{place} picked from {documents:,}"
        )
        self._title.setText(visible(title_of(self._effect.edit), " "))
        change = examples[self._index]
        self._in_corpus.setEnabled(change.document is not None)
        self._take_marks(([], []))
        self._job.start(differences(change.before, change.after), self._take_marks)

    def _take_marks(self, marks: tuple[Marks, Marks]) -> None:
        self._marks = marks
        self._show_texts()

    def _show_texts(self) -> None:
        if not self._effect:
            return
        change, colours = self._effect.examples[self._index], theme.current()
        removed, added = self._marks
        red, green = (
            theme.translucent(each, 0.25) for each in (colours.unknown, colours.validation)
        )
        heading = f"Before · {change.place.brief}"
        self._before.show_text(heading, change.before, removed, red)
        heading = "After" if change.after else "After · nothing is left"
        near = removed[0].start if removed else None  # up to there, the two are the same
        self._after.show_text(heading, change.after, added, green, near)

    def _go_to_document(self) -> None:
        document = self._effect.examples[self._index].document if self._effect else None
        if document is not None:
            self._close()
            self._state.select(self._state.corpus.document(document))
