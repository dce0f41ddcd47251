"""The passage in view under two tokenizers, and what the whole corpus costs under each."""

from PySide6.QtCore import QTimer
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from llmexplorer.core.analysis.comparison import Spelling, count_tokens_under, spell
from llmexplorer.core.base.units import counted
from llmexplorer.core.base.visible import visible
from llmexplorer.core.base.work import Work, one_step
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.corpus.words import word_at
from llmexplorer.core.tokenizers.base import Tokenizer
from llmexplorer.core.tokenizers.registry import load_tokenizer
from llmexplorer.gui.pages.analysis import Analysis
from llmexplorer.gui.pages.words.aligned import AlignedView
from llmexplorer.gui.state.jobs import Job
from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets.controls import STRETCH, column, label, named, row, scrolling
from llmexplorer.gui.widgets.messages import JobProgress
from llmexplorer.gui.widgets.tokenizer_box import TokenizerBox

_PASSAGE_TOKENS = 300


class ComparePanel(QWidget):
    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self._other: Tokenizer | None = None
        self._loading, self._spelling = Job(self), Job(self)
        self._loading.failed.connect(state.report)
        self._spelling.failed.connect(state.report)
        self._analysis = Analysis(self, state, self._measure)
        self._analysis.changed.connect(self._show_totals)
        self._box = TokenizerBox("compare_with", "Tokenizer to compare with")
        self._box.requested.connect(
            lambda name: self._loading.start(load_tokenizer(name), self._take)
        )
        self._totals = named(label(role="muted", wrap=True), "compare_totals", "")
        self._view = AlignedView("comparison", "The passage under both tokenizers")
        progress = [JobProgress(self._loading), self._analysis.progress]
        controls = row(label("Compare with"), self._box, STRETCH, *progress, spacing=10)
        self.setLayout(column(controls, self._totals, scrolling(self._view), margin=10))
        self._rest = QTimer(self, singleShot=True, interval=60)  # until the scrolling pauses
        self._rest.timeout.connect(self._respell)
        for signal in (state.visible_changed, state.display_changed):
            signal.connect(self._rest.start)
        self._show_totals()

    def showEvent(self, event: QShowEvent) -> None:
        self._respell()

    def _take(self, tokenizer: Tokenizer) -> None:
        self._other = tokenizer
        self._box.show_tokenizer(tokenizer)
        self._analysis.restart()
        self._respell()

    def _measure(self, corpus: Corpus) -> Work[int | None]:
        if self._other is None:
            return None
        return (yield from count_tokens_under(corpus, self._other))

    def _show_totals(self) -> None:
        corpus, count = self._state.corpus, self._analysis.result
        if self._other is None:
            self._totals.setText("Choose a tokenizer, to see the text above under both.")
            return

        def cost(tokenizer: Tokenizer, tokens: int | None) -> str:
            if tokens is None:
                return f"{tokenizer.name}: …"
            each = corpus.facts.text_bytes / max(1, tokens)
            return f"{tokenizer.name}: {counted(tokens, 'token')}, {each:.2f} bytes/token"

        current, other = cost(corpus.tokenizer, len(corpus)), cost(self._other, count)
        self._totals.setText(visible(f"Whole corpus · {current} · {other}", " "))

    def _respell(self) -> None:
        state, corpus = self._state, self._state.corpus
        if self._other is None or not self.isVisible():
            return
        tokens = state.visible[:_PASSAGE_TOKENS]
        passage = ""
        if tokens:
            passage = corpus.text(
                word_at(corpus, tokens[0]).start, word_at(corpus, tokens[-1]).stop
            )
        both = corpus.tokenizer, self._other

        def show(spellings: tuple[Spelling, ...]) -> None:
            self._view.show_pair(tuple(each.name for each in both), spellings, state.display.zoom)

        work = one_step("Comparing", lambda: tuple(spell(passage, each) for each in both))
        self._spelling.start(work, show)
