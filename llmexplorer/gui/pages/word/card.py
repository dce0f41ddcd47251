"""One word, clicked or typed: its fragments, the merges that made them, and its variants."""

from PySide6.QtWidgets import QCheckBox, QLineEdit, QSizePolicy, QTabWidget, QWidget

from llmexplorer.core.analysis.search import Query
from llmexplorer.core.base.errors import SettingError
from llmexplorer.core.base.units import counted
from llmexplorer.core.base.visible import visible, visible_bytes
from llmexplorer.core.bpe.merging import Merge
from llmexplorer.core.bpe.trace import Trace, trace_text, variants_of
from llmexplorer.core.tokenizers.base import Tokenizer
from llmexplorer.core.tokenizers.id_lists import is_bracketed_list, parse_ids
from llmexplorer.core.tokenizers.vocabulary import Vocabulary
from llmexplorer.gui.pages.word.merge_tree import MergeTree
from llmexplorer.gui.pages.word.token_strip import TokenStrip
from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets.controls import (
    STRETCH,
    button,
    column,
    holder,
    icon_button,
    label,
    named,
    row,
    scrolling,
    yielding_label,
)
from llmexplorer.gui.widgets.flow import metrics_for
from llmexplorer.gui.widgets.table_model import Chips, RowsModel
from llmexplorer.gui.widgets.tables import Table

_MOST_TRACED_BYTES = 400  # a tree over more would be neither quick nor readable


class FragmentsModel(RowsModel):
    headings = ("Fragment", "ID", "Bytes")

    def show(self, ids: list[int], vocabulary: Vocabulary) -> None:
        with self.resetting(len(ids)):
            self._ids, self._vocabulary = ids, vocabulary

    def cell(self, row: int, column: int) -> str | Chips:
        token_id = self._ids[row]
        if column == 0:
            return Chips([token_id], self._vocabulary, row)
        return str(token_id) if column == 1 else self._vocabulary.pieces[token_id].hex(" ")


class VariantsModel(RowsModel):
    """Each form in a row: as it is, and beside it with the space that it has inside a sentence."""

    headings = ("At the start", "After a space")

    def show(self, word: str, tokenizer: Tokenizer) -> None:
        variants = variants_of(word)
        with self.resetting(len(variants) // 2):
            self._variants, self._tokenizer = variants, tokenizer

    def variant(self, row: int, column: int) -> str:
        return self._variants[2 * row + column]

    def cell(self, row: int, column: int) -> Chips:
        ids = self._tokenizer.encode_array(self.variant(row, column)).tolist()
        return Chips(ids, self._tokenizer.vocabulary)


class WordPanel(QWidget):
    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self._merges: list[Merge] = []
        self._edit = named(QLineEdit(maxLength=2000), "word", "Word to inspect")
        self._edit.setPlaceholderText("A word, or IDs such as [15496, 11]")
        self._edit.textEdited.connect(self._take_typing)
        self._as_ids = named(QCheckBox("as IDs"), "word_as_ids", "as IDs", "Decode token IDs.")
        self._as_ids.clicked.connect(self._refresh)
        self._summary = label(role="muted")
        self._remark = named(label(role="muted", wrap=True), "word_remark", "")
        self._strip = named(TokenStrip("", 15), "word_fragments", "Fragments of the word")
        self._find = button("Find in text", self._find_places, "link")
        tabs = self._build_tabs()
        heading = row(label("Word", "heading"), STRETCH, self._summary)
        layout = column(
            heading, row(self._edit, self._as_ids), self._strip, self._remark, spacing=5
        )
        layout.addWidget(tabs, 1)
        layout.setContentsMargins(14, 9, 14, 4)
        self.setLayout(layout)
        state.word_changed.connect(self._take_word)
        state.corpus_replaced.connect(self._refresh)
        state.display_changed.connect(self._refresh)
        self._take_word()

    def _build_tabs(self) -> QTabWidget:
        self.tree = MergeTree()
        self._step = named(yielding_label(), "merge_step", "")
        stepper = row(
            icon_button("left", "Previous merge", lambda: self._show_step(self.tree.step - 1)),
            icon_button("right", "Next merge", lambda: self._show_step(self.tree.step + 1)),
            self._step,
            spacing=2,
        )
        self._fragments, self._variants = FragmentsModel(), VariantsModel()
        fragments = Table(self._fragments, "word_bytes", "IDs and bytes of the fragments")
        fragments.set_widths([110, 60, 0])
        variants = Table(self._variants, "word_variants", "Variants of the word")
        variants.set_metrics(metrics_for(12))
        variants.set_widths([0, 0])
        variants.setSelectionBehavior(Table.SelectionBehavior.SelectItems)
        variants.activated.connect(
            lambda index: self._state.set_word(self._variants.variant(index.row(), index.column()))
        )
        tabs = named(QTabWidget(), "word_tabs", "Details of the word")
        tabs.addTab(holder(column(scrolling(self.tree), stepper, spacing=0)), "Merges")
        tabs.addTab(fragments, "Bytes")
        tabs.addTab(variants, "Variants")
        tabs.setCornerWidget(self._find)
        tabs.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Ignored)
        tabs.setMinimumHeight(130)
        return tabs

    def _take_typing(self, text: str) -> None:
        if is_bracketed_list(text):
            self._as_ids.setChecked(True)
        self._state.set_word(text)

    def _take_word(self) -> None:
        if self._edit.text() != self._state.word:  # it was clicked in the text
            self._edit.setText(self._state.word)
            self._as_ids.setChecked(False)
        self._refresh()

    def _refresh(self) -> None:
        tokenizer, zoom = self._state.corpus.tokenizer, self._state.display.zoom
        text, ids, remark = self._text_and_ids()
        size = len(text.encode("utf-8", "replace"))
        traces: list[Trace] = trace_text(text, tokenizer) if size <= _MOST_TRACED_BYTES else []
        self._merges = [merge for trace in traces for merge in trace.merges]
        self._strip.show_tokens(ids, tokenizer.vocabulary, min(zoom, 1.6))
        self._fragments.show(ids, tokenizer.vocabulary)
        self._variants.show(text, tokenizer)
        self.tree.show_traces(traces, zoom)
        self._summary.setText(f"{counted(len(ids), 'fragment')} · {counted(size, 'byte')}")
        self._remark.setText(remark)
        self._remark.setVisible(bool(remark))
        self._find.setEnabled(bool(ids))
        self._show_step(len(self._merges))
        if size > _MOST_TRACED_BYTES:
            self._step.setText("Too long to draw.")

    def _text_and_ids(self) -> tuple[str, list[int], str]:
        word, tokenizer = self._state.word, self._state.corpus.tokenizer
        if not (self._as_ids.isChecked() and word.strip()):
            return word, tokenizer.encode_array(word).tolist(), ""
        try:
            ids = parse_ids(word)
            text = tokenizer.decode(ids)
        except SettingError as error:
            return "", [], visible(str(error), " ")
        is_usual = tokenizer.encode_array(text).tolist() == ids
        return text, ids, "" if is_usual else "This text is normally spelled with other IDs:"

    def _show_step(self, step: int) -> None:
        step = max(0, min(step, len(self._merges)))
        self.tree.show_step(step)
        if step:
            merge = self._merges[step - 1]
            pair = f"{visible_bytes(merge.left)} + {visible_bytes(merge.right)}"
            self._step.setText(f"merge {step} of {len(self._merges)}: {pair}, rank {merge.rank}")
        elif self._merges:
            self._step.setText(f"single bytes, before {counted(len(self._merges), 'merge')}")
        elif self._state.corpus.tokenizer.lossless:
            self._step.setText("Nothing merges here.")
        else:
            self._step.setText("This tokenizer does not merge bytes.")

    def _find_places(self) -> None:
        self._state.requests.search.emit(Query(str(self._strip.ids), "ids"))
