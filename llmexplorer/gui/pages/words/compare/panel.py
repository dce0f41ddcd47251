"""Up to four tokenizers: what the corpus costs under each, what each line does, and one spelled."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent, QShowEvent
from PySide6.QtWidgets import QWidget

from llmexplorer.core.analysis.comparison import (
    Cost,
    Spelling,
    Totals,
    cheapest,
    spell,
    totals_under,
    with_exact_text,
)
from llmexplorer.core.base.units import format_size
from llmexplorer.core.base.visible import visible
from llmexplorer.core.base.work import Work, one_step
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.corpus.places import bookmark, token_at_bookmark
from llmexplorer.core.tokenizers.base import Tokenizer
from llmexplorer.core.words.nearby import Line
from llmexplorer.gui.pages.analysis import Analysis
from llmexplorer.gui.pages.words.aligned import AlignedView
from llmexplorer.gui.pages.words.compare.cards import TokenizerCard, series_colour
from llmexplorer.gui.pages.words.compare.lines import LineCounts, Series
from llmexplorer.gui.state.running.jobs import Job
from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets.cards import splitter
from llmexplorer.gui.widgets.controls import (
    column,
    named,
    row,
    scrolling,
    set_margins,
    yielding_label,
)
from llmexplorer.gui.widgets.painting.picture import Key, Picture
from llmexplorer.gui.widgets.tokenizer_box import TokenizerBox
from llmexplorer.gui.widgets.zoom import follow_zoom, px

_MOST_TOKENIZERS = 4
_MOST_SPELLED = 1000  # characters of a line
_ROOMY_HEIGHT = 400  # below this the cards are flat, and the spelled line is folded away
_SHARES = [7300, 2700]  # of the table and of the spelled line


class ComparePanel(QWidget):
    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self._cards = [TokenizerCard(position) for position in range(_MOST_TOKENIZERS)]
        for card in self._cards:
            card.loaded.connect(self._take_tokenizers)
            card.removed.connect(self._remove)
        self._spelling = Job(self)
        self._spelling.failed.connect(state.report)
        self._reading = Analysis(self, state, with_exact_text)
        self._reading.changed.connect(self._take_text)
        self._counting = Analysis(self, state, self._count)
        self._counting.changed.connect(self._show_totals)
        self._box = TokenizerBox("compare_with", "Tokenizer to compare with", "Add a tokenizer")
        self._box.requested.connect(self._add)
        self._summary = named(yielding_label(), "compare_totals", "")
        self._lines = LineCounts()
        self._lines.chosen.connect(lambda line: state.select(self._tokens_of(line)))
        self._view = AlignedView("comparison", "The marked line under each tokenizer")
        self._rows = rows = splitter(Qt.Orientation.Vertical, self._lines, scrolling(self._view))
        rows.setCollapsible(1, True)
        rows.setSizes(_SHARES)
        self._is_short = False
        progress = self._reading.progress, self._counting.progress
        controls = row(self._box, self._summary, *progress, spacing=10)
        layout = column(controls, row(*self._cards))
        set_margins(layout, 10, 6, 10, 2)
        layout.addWidget(rows, 1)
        self.setLayout(layout)
        state.view_changed.connect(self._follow_view)
        state.corpus_replaced.connect(self._follow_view)
        state.selection_changed.connect(self._follow_selection)
        state.display_changed.connect(self._respell)
        follow_zoom(self, self._fit)
        self._follow_view()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit()

    def _fit(self) -> None:
        is_short = self.height() < px(_ROOMY_HEIGHT)
        if is_short != self._is_short:  # otherwise the divider stays where it was dragged
            self._is_short = is_short
            self._rows.setSizes([sum(_SHARES), 0] if is_short else _SHARES)
        is_flat = is_short and not any(card.warning for card in self._cards)
        for card in self._cards:
            card.fit(is_flat)

    def showEvent(self, event: QShowEvent) -> None:
        self._follow_selection()

    def picture(self) -> Picture:
        legend = [
            Key(card.description, partial(series_colour, card.position), "bar")
            for card in self._ready
        ]
        return Picture(self._lines, "tokens line by line, and in the whole corpus", legend)

    @property
    def _ready(self) -> list[TokenizerCard]:
        return [card for card in self._cards if card.tokenizer]

    @property
    def _tokenizers(self) -> list[Tokenizer]:
        return [card.tokenizer for card in self._cards if card.tokenizer]

    def _add(self, source: str) -> None:
        for card in self._cards:
            if card.source == source:
                if card.tokenizer is None:  # try again
                    card.hold(source)
                    self._show_totals()
                return
        self._state.change_view(compared=(*self._state.view.compared, source))

    def _remove(self, source: str) -> None:
        kept = tuple(each for each in self._state.view.compared if each != source)
        self._state.change_view(compared=kept)

    def _follow_view(self) -> None:
        in_use = self._state.corpus.tokenizer
        sources = list(dict.fromkeys([in_use.source, *self._state.view.compared]))
        sources = (sources + [""] * _MOST_TOKENIZERS)[:_MOST_TOKENIZERS]
        held = [card.source for card in self._cards]
        if sources == held and self._cards[0].tokenizer is in_use:
            return
        loaded = {card.source: card.tokenizer for card in self._cards} | {in_use.source: in_use}
        for card, source in zip(self._cards, sources, strict=True):
            if source != card.source or not card.position:
                card.hold(source, loaded.get(source))
        self._box.setEnabled(not sources[-1])
        self._take_tokenizers()

    def _take_tokenizers(self) -> None:
        series = [Series(card.name, card.position) for card in self._ready]
        self._lines.show_tokenizers(self._tokenizers, series)
        self._counting.restart()
        self._respell()

    def _count(self, corpus: Corpus) -> Work[Totals]:
        return totals_under(corpus, self._tokenizers)

    def _show_totals(self) -> None:
        totals: Totals = self._counting.result or {}
        text_bytes = self._state.corpus.facts.text_bytes
        first = totals.get(self._state.corpus.tokenizer)
        for card in self._cards:
            total = totals.get(card.tokenizer) if card.tokenizer else None
            card.show_total(total, first if isinstance(first, Cost) else None, text_bytes)
        self._fit()
        summary = f"Whole corpus: {format_size(text_bytes)}."
        best = cheapest(totals) if len(totals) == len(self._ready) > 1 else None
        if not self._cards[1].source:
            summary += " Add up to three tokenizers to compare."
        elif best:
            summary += f" {visible(best.name, ' ')} needs the fewest tokens, none unknown."
        self._summary.setText(summary)

    def _take_text(self) -> None:
        self._lines.hint = self._reading.hint("There is no text to count.")
        self._lines.show_corpus(self._reading.result)
        self._follow_selection()

    def _follow_selection(self) -> None:
        if not self.isVisible():
            return
        text: Corpus | None = self._reading.result
        selection, current = self._state.selection, self._lines.current
        if text and not (current and selection == self._tokens_of(current)):
            start = selection.start if selection else 0
            self._lines.make_current(_same_place(self._state.corpus, start, text))
        self._respell()

    def _tokens_of(self, line: Line) -> range:
        first, last = (
            _same_place(self._reading.result, each, self._state.corpus)
            for each in (line.tokens[0], line.tokens[-1])
        )
        return range(first, last + 1)

    def _respell(self) -> None:
        if not self.isVisible():
            return
        line, tokenizers = self._lines.current, self._tokenizers
        text = line.text[:_MOST_SPELLED] if line else ""

        def show(spellings: tuple[Spelling, ...]) -> None:
            names = tuple(each.name for each in tokenizers)
            self._view.show_pair(names, spellings, self._state.display.zoom)

        work = one_step("Comparing", lambda: tuple(spell(text, each) for each in tokenizers))
        self._spelling.start(work, show)


def _same_place(corpus: Corpus, token_index: int, other: Corpus) -> int:
    """Returns the token of `other`, the same text under any tokenizer, that stands at this one."""
    if other is corpus or not len(corpus):
        return token_index
    return token_at_bookmark(other, bookmark(corpus, token_index))
