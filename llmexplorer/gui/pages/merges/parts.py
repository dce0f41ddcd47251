"""The widgets that take one word apart, kept in step. Sampling lays them out as a card."""

from typing import TYPE_CHECKING

from PySide6.QtCore import QMargins, QObject, Qt
from PySide6.QtWidgets import QCheckBox, QLineEdit, QSizePolicy, QTabWidget, QWidget

from llmexplorer.core.analysis.query import Query
from llmexplorer.core.base.errors import SettingError
from llmexplorer.core.base.units import counted
from llmexplorer.core.base.visible import visible, visible_bytes
from llmexplorer.core.bpe.merging import Merge
from llmexplorer.core.bpe.trace import trace_text
from llmexplorer.core.tokenizers.id_lists import is_bracketed_list, parse_ids
from llmexplorer.gui.pages.merges.merge_tree import MergeTree
from llmexplorer.gui.pages.merges.token_strip import StripArea, TokenStrip
from llmexplorer.gui.state.presentation import EXAMPLE_WORD
from llmexplorer.gui.state.state import State
from llmexplorer.gui.text.text_panel import FillButton
from llmexplorer.gui.widgets.cards import Lazy
from llmexplorer.gui.widgets.controls import (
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
from llmexplorer.gui.widgets.painting.picture import Key, Picture
from llmexplorer.gui.widgets.zoom import follow_zoom, px

if TYPE_CHECKING:  # the first screen has no table
    from llmexplorer.gui.pages.merges.details import BytesTable, VariantsTable

_MOST_TRACED_BYTES = 400  # a tree over more would be neither quick nor readable
_MOST_CAPTION_CHARACTERS = 60
_INVITATION = "A word, or IDs such as [15496, 11]"
_MARGINS = QMargins(14, 6, 14, 4)


class MergeWidgets(QObject):
    def __init__(self, owner: QWidget, state: State, prefix: str, strip_pixels: int) -> None:
        """`prefix` goes before each object name."""
        super().__init__(owner)
        self._state, self._prefix = state, prefix
        self._text = self._counts = ""
        self._ids: list[int] = []
        self._merges: list[Merge] = []
        self._ids_were_asked_for = False  # by a tick, and not by the look of the text
        self._edit = named(QLineEdit(maxLength=2000), f"{prefix}word", "Word to inspect")
        self._edit.textEdited.connect(self._take_typing)
        self._as_ids = QCheckBox("as IDs")
        named(self._as_ids, f"{prefix}word_as_ids", "as IDs", "Turn token IDs back into text.")
        self._as_ids.clicked.connect(self._take_tick)
        self.entry = row(self._edit, self._as_ids)
        self.summary = named(yielding_label(), f"{prefix}word_summary", "")
        self.remark = named(label(role="muted", wrap=True), f"{prefix}word_remark", "")
        self._strip = TokenStrip(strip_pixels)
        named(self._strip, f"{prefix}word_fragments", "Tokens of the word")
        self.tokens = StripArea(self._strip)
        self.find = button("Find in text", self._find_places, "link")
        self._build_merges(prefix)
        self.bytes, self.variants = Lazy(self._bytes_table), Lazy(self._variants_table)
        state.word_changed.connect(self.take_word)
        state.corpus_replaced.connect(self._refresh)
        state.display_changed.connect(self._refresh)

    def _build_merges(self, prefix: str) -> None:
        self.tree = MergeTree(f"{prefix}merge_tree")
        self._step = named(yielding_label(), f"{prefix}merge_step", "")
        back = icon_button("left", "Previous merge", lambda: self._show_step(self.tree.step - 1))
        on = icon_button("right", "Next merge", lambda: self._show_step(self.tree.step + 1))
        for each in (back, on):
            each.setObjectName(prefix + each.objectName())
        stepper = row(back, on, self._step, spacing=2)
        self.merges = holder(column(scrolling(self.tree), stepper, spacing=0))

    def _bytes_table(self) -> "BytesTable":
        from llmexplorer.gui.pages.merges.details import BytesTable

        table = BytesTable(f"{self._prefix}word_bytes")
        table.tokens.show(self._ids, self._state.corpus.tokenizer.vocabulary)
        return table

    def _variants_table(self) -> "VariantsTable":
        from llmexplorer.gui.pages.merges.details import VariantsTable

        table = VariantsTable(f"{self._prefix}word_variants", self._state.set_word)
        table.variants.show(self._text, self._state.corpus.tokenizer)
        return table

    def picture(self) -> Picture:
        word = visible(self._state.word, " ")
        if len(word) > _MOST_CAPTION_CHARACTERS:
            word = f"{word[:_MOST_CAPTION_CHARACTERS]}…"
        settings = f"“{word}” · {self._counts}"
        if not self._merges:
            return Picture(self._strip, settings)
        legend = [
            Key("a token at this step", lambda colours: colours.tints[0]),
            Key("the latest merge", lambda colours: colours.accent, "outline"),
        ]
        if self.tree.forest.borders:
            legend.append(Key("dashed: no merge crosses it", lambda colours: colours.faint, "bar"))
        return Picture(self.tree, f"{settings} · {self._step.text()}", legend)

    def _take_typing(self, text: str) -> None:
        if any(map(str.isalpha, text)):
            self._ids_were_asked_for = False
        is_being_edited = (
            self._as_ids.isChecked() and "[" in text and not text.strip("[]0123456789, ")
        )
        self._as_ids.setChecked(
            is_bracketed_list(text) or is_being_edited or self._ids_were_asked_for
        )
        self._state.set_word(text)

    def _take_tick(self) -> None:
        self._ids_were_asked_for = self._as_ids.isChecked()
        self._refresh()

    def take_word(self) -> None:
        """Shows the state's word. Before the widgets are in a layout, each would be a window."""
        word = self._state.word
        self._edit.setPlaceholderText(visible(word) or _INVITATION)
        if self._edit.text() != word:  # it was chosen somewhere else
            # Whitespace would look like an empty field, and join whatever is typed next.
            self._edit.setText("" if word.isspace() else word)
            self._ids_were_asked_for = False
            self._as_ids.setChecked(is_bracketed_list(word))
        self._refresh()

    def _refresh(self) -> None:
        tokenizer, zoom = self._state.corpus.tokenizer, self._state.display.zoom
        text, ids, remark = self._text_and_ids()
        size = len(text.encode("utf-8", "replace"))
        traces = trace_text(text, tokenizer) if size <= _MOST_TRACED_BYTES else []
        self._merges = [merge for trace in traces for merge in trace.merges]
        self._strip.show_tokens(ids, tokenizer.vocabulary, zoom)
        self.tokens.fit()
        self._text, self._ids = text, ids
        if self.bytes.built:
            self.bytes.built.tokens.show(ids, tokenizer.vocabulary)
        if self.variants.built:
            self.variants.built.variants.show(text, tokenizer)
        self.tree.show_traces(traces, zoom)
        self._counts = f"{counted(len(ids), 'token')} · {counted(size, 'byte')}"
        # A short card has no room for the tokens, and their text is what pasted IDs ask for.
        decoded = f"“{visible(text, ' ')}” · " if ids and self._as_ids.isChecked() else ""
        self.summary.setText(decoded + self._counts)
        self.remark.setText(remark)
        self.remark.setVisible(bool(remark))
        self.find.setEnabled(bool(ids))
        self._as_ids.setVisible(self._as_ids.isChecked() or any(map(str.isdigit, self._state.word)))
        self._show_step(len(self._merges))
        if size > _MOST_TRACED_BYTES:
            self._step.setText(f"Merges are drawn for up to {_MOST_TRACED_BYTES} bytes.")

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
        self.tree.step = step
        self.tree.update()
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


class MergesCard(QWidget):
    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self._parts = parts = MergeWidgets(self, state, "", 15)
        tabs = named(QTabWidget(), "word_tabs", "Details of the word")
        tabs.addTab(parts.merges, "Merges")
        tabs.addTab(parts.bytes, "Bytes")
        tabs.addTab(parts.variants, "Variants")
        tabs.setCornerWidget(parts.find)
        tabs.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Ignored)
        follow_zoom(self, lambda: tabs.setMinimumHeight(px(130)))
        parts.summary.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self._fill = FillButton(state, "word")
        heading = row(label("Word", "heading"), parts.summary, self._fill)
        self._top = column(heading, parts.entry, spacing=5)
        self._tokens = holder(column(parts.tokens, parts.remark, spacing=5))
        self._tabs = tabs
        layout = column(self._top, self._tokens, spacing=5)
        layout.addWidget(tabs, 1)
        layout.addStretch()  # takes the room of the tabs when they are left out
        layout.setContentsMargins(_MARGINS)
        self.setLayout(layout)
        state.view_changed.connect(self._follow_view)
        state.word_changed.connect(self._follow_view)
        self._follow_view()
        parts.take_word()

    def fold_to(self, height: int) -> None:
        """Leaves out the tabs, then the IDs, then the tokens, as far as this height requires."""
        margins, tokens = _MARGINS, self._tokens
        width = self.width() - margins.left() - margins.right()
        needed = margins.top() + self._top.minimumSize().height() + margins.bottom()
        self._parts.tokens.keep_within(height - needed - px(5))
        needed += px(5) + max(tokens.minimumSizeHint().height(), tokens.heightForWidth(width))
        tokens.setVisible(needed <= height)
        self._tabs.setVisible(needed + px(5) + self._tabs.minimumHeight() <= height)

    def _follow_view(self) -> None:
        self._parts.tree.largest_scale = 2.2 if self._state.view.filled == "word" else 1.25
        # The example word needs no tools, which keeps the first screen plain.
        is_in_use = self._state.word != EXAMPLE_WORD or self._state.view.filled == "word"
        for tool in (self._fill, self._parts.find):
            tool.setVisible(is_in_use)

    def picture(self) -> Picture:
        return self._parts.picture()
