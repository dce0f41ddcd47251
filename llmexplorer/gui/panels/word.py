"""One word, clicked or typed, and the fragments that spell it."""

from PySide6.QtWidgets import QLineEdit, QWidget

from llmexplorer.core.units import counted
from llmexplorer.gui.models.fragments import FragmentsModel
from llmexplorer.gui.state import State
from llmexplorer.gui.views.tables import Table
from llmexplorer.gui.views.token_strip import TokenStrip
from llmexplorer.gui.widgets import STRETCH, column, label, named, row


class WordPanel(QWidget):
    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self._edit = named(QLineEdit(maxLength=200), "word", "Word to inspect")
        self._edit.setPlaceholderText("Type a word, or click one in the text")
        self._edit.textEdited.connect(state.set_word)
        self._summary = label(role="muted")
        self._strip = named(TokenStrip("", 16), "word_fragments", "Fragments of the word")
        self._fragments = FragmentsModel()
        table = Table(self._fragments, "word_bytes", "IDs and bytes of the fragments")
        table.set_widths([110, 60, 0])
        layout = column(
            row(label("Word", "heading"), STRETCH, self._summary), self._edit, self._strip, table
        )
        layout.setContentsMargins(14, 10, 14, 6)
        self.setLayout(layout)
        state.word_changed.connect(self._refresh)
        state.corpus_replaced.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        word, tokenizer = self._state.word, self._state.corpus.tokenizer
        if self._edit.text() != word:
            self._edit.setText(word)
        ids = tokenizer.encode_array(word).tolist()
        self._strip.show_tokens(ids, tokenizer.vocabulary)
        self._fragments.show(ids, tokenizer.vocabulary)
        size = len(tokenizer.vocabulary.bytes_of(ids))
        self._summary.setText(f"{counted(len(ids), 'fragment')} · {counted(size, 'byte')}")
