"""The selected document's fate in a line, and the document beside what it matched."""

from PySide6.QtGui import QColor, QShowEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from llmexplorer.core.base.visible import visible
from llmexplorer.core.recipe.explaining.fates import fate_sentence
from llmexplorer.core.recipe.explaining.matches import Match, match_of
from llmexplorer.core.recipe.outcome import Fate, Outcome
from llmexplorer.core.recipe.steps.kind import NO_MATCH
from llmexplorer.gui.pages.corpus.rows import place_text
from llmexplorer.gui.pages.corpus.side_by_side import MarkedText, side_by_side
from llmexplorer.gui.state.running.jobs import Job
from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets import theme
from llmexplorer.gui.widgets.controls import (
    Segments,
    button,
    column,
    holder,
    label,
    named,
    plain_tooltip,
    row,
    rule,
    set_margins,
    yielding_label,
)

_WAYS = {"pair": "Side by side", "corpus": "In the corpus"}
_LONGEST_SENTENCE = 300


class FatePanel(QWidget):
    """Holds the place of the corpus text, which makes way for the pair under Documents."""

    def __init__(self, state: State, text_place: QWidget) -> None:
        super().__init__()
        self._state, self._text_place = state, text_place
        self._shown: tuple[Outcome | None, range] = None, range(0)
        self._match: Match | None = None
        self._other: int | None = None
        self._wants_pair = True
        self._job = Job(self)
        self._job.failed.connect(state.report)
        self._subject = named(label(role="heading"), "fate_subject", "")
        self._sentence = named(label(role="muted"), "fate_sentence", "")
        self._sentence.setMinimumWidth(1)  # a long rule is cut, and never widens the app
        self._link = named(button("", self._go_to_other, "link"), "fate_link", "What it matched")
        self._likeness = named(yielding_label(), "fate_likeness", "")
        self._ways = Segments("fate_view", "How to show the document", _WAYS)
        self._ways.chosen.connect(self._choose_way)
        policy = self._ways.sizePolicy()
        policy.setRetainSizeWhenHidden(True)  # or the text would jump under the pointer
        self._ways.setSizePolicy(policy)
        line = row(self._subject, self._sentence, self._link, self._likeness, self._ways, spacing=4)
        set_margins(line, 10, 3, 4, 3)
        self._line = holder(column(line, rule(), spacing=0))
        self._line.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self._ours = MarkedText("dropped_text", "The dropped document")
        self._theirs = MarkedText("matched_text", "What it matched")
        self._pair = side_by_side(self._ours, self._theirs)
        self.setLayout(column(self._line, self._pair, text_place, spacing=0))
        self._line.hide()
        self._pair.hide()
        state.selection_changed.connect(self._refresh)
        state.recipe_changed.connect(self._refresh)
        state.view_changed.connect(self._arrange)
        state.display_changed.connect(self._show_match)

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()

    def _refresh(self) -> None:
        state, outcome = self._state, self._state.outcome
        documents = self._selected_documents()
        if not self.isVisible() or (outcome, documents) == self._shown:
            return
        self._shown, self._match, self._other = (outcome, documents), None, None
        self._job.cancel()
        self._line.setVisible(outcome is not None)
        self._subject.setVisible(bool(documents))
        self._likeness.clear()
        sentence = "Select a document to see what the recipe does with it."
        if len(documents) > 1:
            self._subject.setText(f"{len(documents):,} documents")
            sentence = "are in the selection. Select one to see what the recipe does with it."
        elif outcome and documents:
            (document,) = documents
            self._subject.setText(f"Document {document:,}")
            sentence, self._other = fate_sentence(outcome, document)
            if outcome.filtered.matched[document] != NO_MATCH:
                work = match_of(state.corpus, outcome, document)
                self._job.start(work, self._take_match)
                self._ours.show_text("Comparing…", "", (), QColor())
                self._theirs.show_text("", "", (), QColor())
        sentence = visible(sentence[:_LONGEST_SENTENCE], " ")
        self._sentence.setText(sentence)
        self._sentence.setToolTip(plain_tooltip(sentence, wrap=True))
        self._link.setVisible(self._other is not None)
        self._link.setText(f"document {self._other or 0:,}")
        self._arrange()

    def _selected_documents(self) -> range:
        corpus, tokens = self._state.corpus, self._state.selection
        if not tokens:
            return range(0)
        return range(corpus.document_of(tokens[0]), corpus.document_of(tokens[-1]) + 1)

    def _take_match(self, match: Match | None) -> None:
        self._match = match
        self._show_match()
        self._arrange()

    def _show_match(self) -> None:
        match, (outcome, documents) = self._match, self._shown
        corpus, colours = self._state.corpus, theme.current()
        if not match or not outcome or not documents or outcome is not self._state.outcome:
            return
        self._likeness.setText(visible(f"· {match.summary}", " "))
        ours = theirs = theme.translucent(colours.hit, 0.4)
        side = "test set"
        if match.other_document is not None:
            ours, theirs = (
                theme.translucent(colours.unknown, 0.25),
                theme.translucent(colours.validation, 0.25),
            )
            side = Fate(outcome.fates[match.other_document]).name.lower()
        place = place_text(corpus, corpus.document(documents[0]).start)
        self._ours.show_text(f"{place} · dropped", match.text, match.marks, ours)
        heading = f"{match.other_label} · {side}"
        self._theirs.show_text(heading, match.other_text, match.other_marks, theirs)

    def _arrange(self) -> None:
        """Leaves the corpus text in place for one who works in it, or looks at a hit or a dip."""
        is_in_the_text = self._text_place.isAncestorOf(self.window().focusWidget() or self)
        is_asked_for = self._state.view.tab == "Documents" and not is_in_the_text
        self._show_pair(self._wants_pair and is_asked_for)

    def _choose_way(self, way: str) -> None:
        self._wants_pair = way == "pair"
        self._show_pair(self._wants_pair)
        if not self._wants_pair:
            self._state.requests.reveal.emit(self._state.selection)

    def _show_pair(self, is_wanted: bool) -> None:
        has_pair = self._match is not None or self._job.running
        is_shown = has_pair and is_wanted
        self._ways.setVisible(has_pair)
        self._ways.show_value("pair" if is_shown else "corpus")
        if not is_shown:  # first, so that the two never ask for room together
            self._pair.hide()
        self._text_place.setVisible(not is_shown)
        self._pair.setVisible(is_shown)

    def _go_to_other(self) -> None:
        if self._other is not None:
            self._state.select_token(self._state.corpus.document(self._other).start)
