"""Train BPE on this corpus, then step, play or drag through its merges."""

from pathlib import Path

import numpy as np
from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QFileDialog, QLineEdit, QSlider, QSpinBox, QWidget

from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.processes import in_process
from llmexplorer.core.bpe import from_corpus, history
from llmexplorer.core.bpe.history import History
from llmexplorer.gui.pages.word.token_strip import TokenStrip
from llmexplorer.gui.state.jobs import Job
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
)
from llmexplorer.gui.widgets.messages import JobProgress
from llmexplorer.gui.widgets.plot import Plot
from llmexplorer.gui.widgets.table_model import Chips, RowsModel
from llmexplorer.gui.widgets.tables import Table

_CURVE_POINTS = 500
_SAMPLE_TOKENS = 24
_INVITATION = (
    "Learn a vocabulary from this corpus. It starts as the 256 bytes, and each step merges the "
    "most frequent pair of neighbours into a new token."
)


class LeadingPairsModel(RowsModel):
    """The most frequent pairs at one step of training. The first is the next to be merged."""

    headings = ("Next to merge", "Count")
    right_aligned = (1,)

    def show(self, history: History, merges_done: int) -> None:
        pairs = history.leaders_after(merges_done)
        with self.resetting(len(pairs)):
            self._pairs, self._vocabulary = pairs, history.vocabulary

    def cell(self, row: int, column: int) -> int | Chips:
        left, right, count = self._pairs[row]
        return int(count) if column else Chips([left, right], self._vocabulary)


class TrainPanel(QWidget):
    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self._result: history.History | None = None
        self._curve_steps = np.empty(0, np.int64)
        self._job = Job(self)
        self._job.failed.connect(state.report)
        self._timer = QTimer(self, interval=350)
        self._timer.timeout.connect(self._advance)
        self._size = named(QSpinBox(), "vocabulary_size", "Vocabulary size")
        self._size.setRange(from_corpus.SMALLEST_VOCABULARY, from_corpus.LARGEST_VOCABULARY)
        self._size.setValue(512)
        self._train = button("Train", self._start, "small")
        self._save = button("Save and use…", self._save_and_use, "small")
        self._note = named(label(_INVITATION, "muted", wrap=True), "train_note", "")
        self._stepper, self._story = self._build_stepper(), self._build_story()
        controls = row(label("Size"), self._size, self._train, JobProgress(self._job))
        controls.addWidget(self._stepper, 100)
        controls.addStretch(1)
        controls.addWidget(self._save)
        layout = column(controls, self._note, margin=8, spacing=4)
        layout.addWidget(self._story, 100)
        layout.addStretch(1)
        self.setLayout(layout)
        state.corpus_changed.connect(lambda: self._train.setEnabled(state.corpus.complete))
        state.display_changed.connect(self._show_step)
        self._train.setEnabled(state.corpus.complete)
        for widget in (self._stepper, self._story, self._save):
            widget.hide()

    def _build_stepper(self) -> QWidget:
        self._slider = named(QSlider(Qt.Orientation.Horizontal), "train_step", "Merges so far")
        self._slider.valueChanged.connect(self._show_step)
        self._play = named(
            button("Play", self._toggle_play, "small"), "train_play", "Play the merges"
        )
        self._play.setFixedWidth(58)
        self._position = named(label(), "train_position", "")
        self._position.setMinimumWidth(170)
        back = icon_button("left", "Previous step", lambda: self._move(-1))
        forward = icon_button("right", "Next step", lambda: self._move(1))
        return holder(row(self._play, back, self._slider, forward, self._position))

    def _build_story(self) -> QWidget:
        self._pairs = LeadingPairsModel()
        table = Table(self._pairs, "leading_pairs", "Most frequent pairs")
        table.set_widths([0, 84])
        self._sample = named(QLineEdit(maxLength=300), "train_sample", "Sample text")
        self._sample.textChanged.connect(self._show_step)
        self._strip = named(TokenStrip("", 13), "train_tokens", "The sample at this step")
        sample = column(self._sample, scrolling(holder(column(self._strip, STRETCH))))
        self._plot = Plot("train_curve", "Corpus tokens", "against vocabulary size")
        self._plot.picked.connect(lambda at: self._slider.setValue(int(self._curve_steps[at])))
        self._plot.describe = lambda at: self._describe(int(self._curve_steps[at]))
        layout = row(table, sample, self._plot, spacing=14)
        for position, share in enumerate([3, 5, 4]):
            layout.setStretch(position, share)
        return holder(layout)

    def _start(self) -> None:
        corpus = self._state.corpus
        start = self._state.visible.start
        sample = " ".join(corpus.text(start, start + _SAMPLE_TOKENS).split())
        work = in_process(from_corpus.train, corpus, self._size.value())
        self._job.start(work, lambda result: self._take(result, sample))

    def _take(self, result: history.History, sample: str) -> None:
        self._result = result
        self._stop()
        self._note.setText(" ".join(result.notes))
        self._note.setVisible(bool(result.notes))
        steps = np.geomspace(1, result.merge_count + 1, _CURVE_POINTS).round().astype(np.int64)
        self._curve_steps = np.unique(steps) - 1
        sizes = from_corpus.SMALLEST_VOCABULARY + self._curve_steps
        self._plot.show_curve(sizes, result.lengths[self._curve_steps])
        self._slider.setRange(0, result.merge_count)
        self._slider.setValue(0)
        self._sample.setText(sample)
        self._sample.setCursorPosition(0)
        for widget in (self._stepper, self._story, self._save):
            widget.show()
        self._show_step()

    def _describe(self, step: int) -> str:
        assert self._result is not None
        result = self._result
        return f"merge {step:,} of {result.merge_count:,} · {result.lengths[step]:,} tokens"

    def _show_step(self) -> None:
        result = self._result
        if result is None:
            return
        step = min(self._slider.value(), result.merge_count)
        self._position.setText(self._describe(step))
        self._pairs.show(result, step)
        ids = result.split(self._sample.text(), step)
        self._strip.show_tokens(ids, result.vocabulary, self._state.display.zoom)
        self._plot.mark(from_corpus.SMALLEST_VOCABULARY + step)

    def _move(self, steps: int) -> None:
        self._slider.setValue(self._slider.value() + steps)

    def _toggle_play(self) -> None:
        if self._timer.isActive():
            self._stop()
            return
        if self._slider.value() == self._slider.maximum():
            self._slider.setValue(0)
        self._timer.start()
        self._play.setText("Pause")

    def _advance(self) -> None:
        self._move(1)
        if self._slider.value() == self._slider.maximum() or not self.isVisible():
            self._stop()

    def _stop(self) -> None:
        self._timer.stop()
        self._play.setText("Play")

    def _save_and_use(self) -> None:
        name, _ = QFileDialog.getSaveFileName(
            self, "Save the tokenizer", "tokenizer.json", "*.json"
        )
        if not name or self._result is None:
            return
        try:
            history.require_replaceable(Path(name), self._state.corpus, force=True)
            self._result.save(Path(name))
        except ExplorerError as error:
            self._state.report(error)
        else:
            self._state.requests.switch_tokenizer.emit(name)
