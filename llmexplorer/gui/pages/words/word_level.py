"""A word-level vocabulary of this corpus, listed, and tried on any text beside BPE."""

from functools import partial

from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QLineEdit, QWidget

from llmexplorer.core.analysis.comparison import spell, spelling_of
from llmexplorer.core.base.units import counted
from llmexplorer.core.bpe.word_level import WordLevel, build_word_level
from llmexplorer.gui.pages.analysis import Analysis
from llmexplorer.gui.pages.words.aligned import AlignedView
from llmexplorer.gui.pages.words.picture_subject import SubjectWithFields
from llmexplorer.gui.pages.words.word_level_list import WordList
from llmexplorer.gui.state.running.jobs import in_process_if_large
from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets.controls import STRETCH, column, holder, label, named, row, scrolling
from llmexplorer.gui.widgets.painting.picture import Key, Picture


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
