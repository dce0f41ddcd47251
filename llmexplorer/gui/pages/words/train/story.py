"""Everything that Train BPE shows of one step, without the controls."""

import numpy as np
from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtGui import QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QBoxLayout, QLabel, QLineEdit, QSizePolicy, QWidget

from llmexplorer.core.base.units import counted
from llmexplorer.core.bpe.from_corpus import SMALLEST_VOCABULARY
from llmexplorer.core.bpe.history import (
    Example,
    History,
    vocabulary_after,
    what_happened,
    why_it_ended,
)
from llmexplorer.core.bpe.plain_trainer import LEADERS
from llmexplorer.gui.pages.words.train.chips import WordsView
from llmexplorer.gui.pages.words.train.merges import Equation, MergeList, NextPairs
from llmexplorer.gui.widgets import theme
from llmexplorer.gui.widgets.controls import (
    STRETCH,
    column,
    holder,
    label,
    named,
    row,
    scrolling,
    set_margins,
)
from llmexplorer.gui.widgets.painting.picture import SubjectWithFields
from llmexplorer.gui.widgets.painting.plot import Plot
from llmexplorer.gui.widgets.zoom import follow_zoom, px

_CURVE_POINTS = 500
_MANY_MERGES = 750
_LEAST_WORDS_HEIGHT = 200
_ROOMY_HEIGHT = 470  # below this the curve stands beside the pairs, and all is set closer


class _Banner(QWidget):
    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(theme.translucent(theme.current().accent, 0.06))
            painter.drawRoundedRect(self.rect(), px(8), px(8))


def _set_font(text: QLabel, pixels: int, bold: bool = False) -> None:
    """Sets a label's font by its style sheet, which outranks the app's."""
    sheet = f"font-size: {px(pixels)}px; font-weight: {600 if bold else 400}"
    if text.styleSheet() != sheet:
        text.setStyleSheet(sheet)


class Story(SubjectWithFields):
    step_chosen = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        named(self, "train_story", "One step of the training")
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self._history: History | None = None
        self._step = 0
        self._is_choosing_a_row = False
        self._curve_steps = np.empty(0, np.int64)
        self._headings = [label() for _ in range(3)]
        self._note = named(label(role="muted", wrap=True), "train_note", "")
        self._equation = Equation()
        self._sentence = named(label(wrap=True), "train_sentence", "")
        merge = row(self._equation, self._sentence, spacing=18)
        set_margins(merge, 18, 0, 12, 0)
        merge.setStretch(1, 1)
        self._banner = _Banner()
        self._banner.setLayout(merge)
        self._merges = MergeList()
        self._merges.chosen.connect(lambda index: self._choose_row(index.row()))
        self._outlook = self._build_outlook()
        self._text_column = self._build_text()
        merges = column(self._headings[0], self._merges)
        merges.setStretch(1, 1)
        parts = [merges, self._text_column, self._outlook]
        holders = [holder(part) for part in parts]
        for each in holders:
            each.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self._columns = row(*holders, spacing=18)
        self._footer = row(self._note, spacing=18)
        self._footer.setStretch(0, 3)
        self._layout = column(self._banner, self._columns, self._footer)
        self._layout.setStretch(1, 1)
        self.setLayout(self._layout)
        follow_zoom(self, self._refresh)

    def _build_text(self) -> QBoxLayout:
        self._words = WordsView("train_words", "The words at this step")
        self._sample = named(QLineEdit(maxLength=300), "train_sample", "Sample text")
        self._sample.setPlaceholderText("Try these merges on any text")
        self._sample.textChanged.connect(self._show_words)
        self._strip = WordsView("train_tokens", "The sample at this step")
        self._no_words = label("No short, frequent word to show.", "muted", wrap=True)
        self._content = column(self._words, self._no_words, self._sample, self._strip, STRETCH)
        self._text = scrolling(holder(self._content))
        self._text.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        return column(self._headings[1], self._text)

    def _build_outlook(self) -> QBoxLayout:
        self._pairs = NextPairs()
        self._plot = Plot("train_curve", "How the text shrinks", "↑ tokens in the text")
        self._plot.picked.connect(lambda at: self.step_chosen.emit(int(self._curve_steps[at])))
        self._plot.describe = self._describe_point
        axis = label("vocabulary size →", "muted")
        axis.setAlignment(Qt.AlignmentFlag.AlignRight)
        pairs, curve = column(self._headings[2], self._pairs), column(self._plot, axis, spacing=0)
        pairs.setStretch(1, 1)
        return column(pairs, curve, spacing=14)

    def take(self, history: History, sample: str) -> None:
        self._history, self._step = history, 0
        steps = np.geomspace(1, history.merge_count + 1, _CURVE_POINTS).round().astype(np.int64)
        self._curve_steps = np.unique(steps) - 1
        sizes = SMALLEST_VOCABULARY + self._curve_steps
        self._plot.show_curve(sizes, history.lengths[self._curve_steps])
        self._pairs.empty_hint = lambda: why_it_ended(history)
        with QSignalBlocker(self._sample):
            self._sample.setText("" if history.is_small else sample)
            self._sample.setCursorPosition(0)

    def show_step(self, step: int) -> None:
        self._step = step
        self._refresh()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._refresh()

    def _choose_row(self, position: int) -> None:
        self._is_choosing_a_row = True
        self.step_chosen.emit(position + 1)
        self._is_choosing_a_row = False

    def _describe_point(self, at: int) -> str:
        assert self._history is not None
        step = int(self._curve_steps[at])
        tokens = counted(int(self._history.lengths[step]), "token")
        return f"merge {step:,} · {SMALLEST_VOCABULARY + step:,} entries · {tokens}"

    def _refresh(self) -> None:
        history, step = self._history, self._step
        if history is None:
            return
        is_roomy = self.height() >= px(_ROOMY_HEIGHT)
        self._equation.show_step(history, step, px(28 if is_roomy else 20), self.width() * 2 // 5)
        self._sentence.setText(what_happened(history, step))
        _set_font(self._sentence, 18 if is_roomy else 14)
        self._note.setText(f"{vocabulary_after(history, step)} {history.sample_note}")
        words = "Frequent words with the new token" if step else "The most frequent words"
        whole = "The text after this merge" if step else "The text in bytes"
        upcoming = "Next: the most frequent pairs" if is_roomy else "Next: frequent pairs"
        texts = ["Merges so far", whole if history.is_small else words, upcoming]
        for heading, text in zip(self._headings, texts, strict=True):
            heading.setText(text)
            _set_font(heading, 13, bold=True)
        self._arrange(is_roomy)
        self._merges.show_step(history, step, self._is_choosing_a_row)
        self._pairs.show_step(history, step)
        self._plot.mark(SMALLEST_VOCABULARY + step)
        self._show_words()

    def _arrange(self, is_roomy: bool) -> None:
        self._banner.setFixedHeight(px(78 if is_roomy else 42))
        self._place_sample(is_roomy)
        ways = QBoxLayout.Direction
        self._outlook.setDirection(ways.TopToBottom if is_roomy else ways.LeftToRight)
        self._outlook.setStretch(0, 0 if is_roomy else 1)
        self._outlook.setStretch(1, 1)
        # Late merges have long tokens and long numbers.
        has_many = self._history is not None and self._history.merge_count > _MANY_MERGES
        close = [31, 34, 35] if has_many else [21, 46, 33]
        for position, share in enumerate([24, 50, 26] if is_roomy else close):
            self._columns.setStretch(position, share)
        row_height = px(34 if is_roomy else 24)
        for table in (self._merges, self._pairs):
            table.set_row_height(row_height)
        self._pairs.setMinimumHeight(LEADERS * row_height + 4 if is_roomy else 0)
        for layout in (self._layout, self._text_column):
            layout.activate()  # the words are fitted to the room that this leaves
        if not is_roomy:
            self._pairs.set_row_height(max(px(16), min(row_height, self._text.height() // LEADERS)))

    def _place_sample(self, is_roomy: bool) -> None:
        """Puts the field over its tokens, or beside the note where the words need the height."""
        if is_roomy and self._content.indexOf(self._sample) < 0:
            self._content.insertWidget(self._content.indexOf(self._strip), self._sample)
        elif not is_roomy and self._footer.indexOf(self._sample) < 0:
            self._footer.addWidget(self._sample, 2)

    def _show_words(self) -> None:
        history, step = self._history, self._step
        if history is None:
            return
        width = max(px(60), self._text.width() - px(14))
        height = self._text.height() - px(16)
        if self._content.indexOf(self._sample) >= 0:
            height -= self._sample.sizeHint().height()
        ids = history.split(self._sample.text(), step)
        self._strip.show_words(history, step, [Example(ids, 0)] if ids else [], width, height // 3)
        self._strip.setVisible(bool(ids))
        height -= self._strip.height()
        if height < px(_LEAST_WORDS_HEIGHT):  # the words come first, and the sample scrolls
            height = self._text.height()
        examples = history.examples(step)
        self._words.show_words(history, step, examples, width, height)
        self._no_words.setVisible(not examples)
