"""A word-level vocabulary of this corpus, listed, and tried on any text beside BPE."""

from functools import partial

import numpy as np
from PySide6.QtCore import QModelIndex
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QLineEdit, QWidget

from llmexplorer.core.analysis.comparison import spell, spelling_of
from llmexplorer.core.analysis.query import Query
from llmexplorer.core.base.arrays import Indices
from llmexplorer.core.base.units import counted
from llmexplorer.core.base.work import one_step
from llmexplorer.core.bpe.word_level import WordLevel, build_word_level, pattern_of
from llmexplorer.gui.pages.analysis import Analysis
from llmexplorer.gui.pages.words.aligned import AlignedView
from llmexplorer.gui.state.running.jobs import Job, in_process_if_large
from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets.controls import STRETCH, column, holder, label, named, row, scrolling
from llmexplorer.gui.widgets.painting.picture import Key, Picture, SubjectWithFields
from llmexplorer.gui.widgets.table_model import Chips, RowsModel
from llmexplorer.gui.widgets.tables import Table


class WordListModel(RowsModel):
    headings = ("ID", "Word", "Count")
    right_aligned = (0, 2)
    words: WordLevel | None = None
    ids: Indices = np.empty(0, np.int64)

    def show(self, words: WordLevel | None, ids: Indices) -> None:
        with self.resetting(len(ids)):
            self.words, self.ids = words, ids

    def cell(self, row: int, column: int) -> str | int | Chips:
        assert self.words is not None
        words, word_id = self.words, int(self.ids[row])
        match column:
            case 0:
                return str(word_id)
            case 1:
                return Chips([word_id], words.vocabulary, word_id)
        return int(words.counts[word_id]) if word_id < words.distinct_words else "(special)"


class WordList(QWidget):
    def __init__(self, state: State, analysis: Analysis) -> None:
        super().__init__()
        self._state, self._analysis = state, analysis
        self._sorting = Job(self)
        self._filter = named(QLineEdit(), "word_level_filter", "Filter the word-level vocabulary")
        self._filter.setPlaceholderText("Filter by text or ID")
        self._count = label(role="muted")
        self._model = WordListModel()
        self._table = Table(self._model, "word_level_list", "The word-level vocabulary")
        self._table.set_widths([72, 0, 110])
        self._table.sort_on_request(0, self._arrange, ascending_first=[0, 1])
        self._table.empty_hint = lambda: analysis.hint("No word matches.")
        self._table.chosen.connect(self._lead_to_places)
        controls = row(label("Its vocabulary"), self._filter, self._count, spacing=10)
        self.setLayout(column(controls, self._table, spacing=2))
        self._filter.textChanged.connect(self._arrange)
        analysis.changed.connect(self._arrange)

    def _arrange(self) -> None:
        words: WordLevel | None = self._analysis.result
        if words is None:
            self._sorting.cancel()
            self._model.show(None, np.empty(0, np.int64))
            self._count.clear()
            return
        query, (position, descending) = self._filter.text(), self._table.sorting

        def show(ids: Indices) -> None:
            self._model.show(words, ids)
            self._count.setText(f"{len(ids):,} of {len(words.entries):,} entries")

        work = one_step("Sorting", lambda: words.look_up(query, position == 2, descending))
        self._sorting.start(work, show)

    def _lead_to_places(self, index: QModelIndex) -> None:
        words, word_id = self._model.words, int(self._model.ids[index.row()])
        assert words is not None
        end_of_text = self._state.corpus.tokenizer.end_of_text
        if word_id < words.distinct_words:
            pattern = pattern_of(words.entries[word_id].decode())
            self._state.requests.search.emit(Query(pattern, "regex"))
        elif word_id == words.distinct_words and end_of_text is not None:
            self._state.requests.search.emit(Query(str(end_of_text), "ids"))


class WordLevelPanel(QWidget):
    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self._analysis = Analysis(self, state, partial(in_process_if_large, build_word_level))
        self._edit = named(QLineEdit(maxLength=1000), "word_level_text", "Text to try")
        self._edit.setText("Good morning! The printer had never heard of Akwirw.")
        self._summary = named(label(role="muted", wrap=True), "word_level_summary", "")
        self._view = AlignedView("word_level", "Word-level tokens over BPE tokens")
        controls = row(label("Try a text"), self._edit, self._analysis.progress, spacing=10)
        self._list = WordList(state, self._analysis)
        self._trial = scrolling(holder(column(self._view, self._summary, STRETCH)))
        self._subject = SubjectWithFields()
        self._subject.setLayout(column(self._trial, self._list))
        self.setLayout(column(controls, self._subject, margin=8))
        self._edit.textChanged.connect(self._refresh)
        self._analysis.changed.connect(self._refresh)
        state.display_changed.connect(self._refresh)

    def picture(self) -> Picture:
        legend = [
            Key("a word that the vocabulary lacks", lambda colours: colours.unknown),
            Key("the two spell it differently", lambda colours: colours.target, "outline"),
        ]
        words: WordLevel | None = self._analysis.result
        settings = f"word-level vocabulary of {len(words.entries):,} entries" if words else ""
        return Picture(self._subject, settings, legend)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._share_height()

    def _share_height(self) -> None:
        """Gives the tried text the height that it needs, up to a share, and the list the rest."""
        content = self._trial.widget()
        assert content is not None
        needed = content.heightForWidth(self._trial.width()) + 4
        self._trial.setFixedHeight(max(0, min(needed, self.height() * 2 // 5)))

    def _refresh(self) -> None:
        words: WordLevel | None = self._analysis.result
        tokenizer, zoom = self._state.corpus.tokenizer, self._state.display.zoom
        if words is None:
            self._summary.setText(self._analysis.hint(""))
            self._view.show_pair((), (), zoom)
            return
        ids, ends = words.encode(self._edit.text())
        upper, lower = spelling_of(ids, ends, words.vocabulary), spell(self._edit.text(), tokenizer)
        self._view.show_pair(("word-level", tokenizer.name), (upper, lower), zoom)
        lost = upper.ids.count(words.distinct_words + 1)
        self._summary.setText(
            f"Word by word, this corpus has {counted(words.word_tokens, 'token')}, "
            f"{words.distinct_words:,} distinct: {len(words.entries):,} entries with <|endoftext|> "
            f"and <|unk|>. {words.note}\nOf your text it loses {counted(lost, 'word')} to <|unk|>."
        )
        self._share_height()
