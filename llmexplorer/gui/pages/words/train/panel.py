"""Train BPE on this corpus, then step, play or drag through its merges."""

from pathlib import Path

from PySide6.QtCore import QSignalBlocker, Qt, QTimer
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QComboBox, QFileDialog, QSizePolicy, QSlider, QSpinBox, QWidget

from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.units import counted
from llmexplorer.core.bpe import from_corpus
from llmexplorer.core.bpe.from_corpus import LARGEST_VOCABULARY, SMALLEST_VOCABULARY
from llmexplorer.core.bpe.history import History, require_replaceable
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.gui.pages.words.train.chips import LEGEND
from llmexplorer.gui.pages.words.train.story import Story
from llmexplorer.gui.state.running.jobs import Job, in_process_if_large
from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets.controls import (
    button,
    column,
    holder,
    icon_button,
    label,
    named,
    row,
    with_width,
)
from llmexplorer.gui.widgets.messages import JobProgress
from llmexplorer.gui.widgets.painting.picture import Picture
from llmexplorer.gui.widgets.wrapping_row import WrappingRow
from llmexplorer.gui.widgets.zoom import follow_zoom, px

_SAMPLE_TOKENS = 16
_SPEEDS = (0.25, 0.5, 1, 2, 5, 20)  # merges a second


def _origin(corpus: Corpus) -> object:
    """Returns where a text came from, which a change of tokenizer leaves as it is."""
    return corpus.request and corpus.request.paths, corpus.source_text


def _contents(corpus: Corpus) -> object:
    """Returns what tells two whole readings of one origin apart."""
    return corpus.reading, corpus.facts.sources, corpus.facts.text_bytes


class TrainPanel(QWidget):
    """The view says which training and which step are wanted, and the panel follows it."""

    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self._history: History | None = None
        self._trained_size = 0  # of the history, or of the job that is making it
        self._trained_on: tuple[object, object] | None = None
        self._job = Job(self)
        self._job.failed.connect(state.report)
        self._job.ended.connect(self._end_training)
        self._timer = QTimer(self)
        self._timer.timeout.connect(self._advance)
        self._size = named(QSpinBox(), "vocabulary_size", "Vocabulary size")
        self._size.setRange(SMALLEST_VOCABULARY, LARGEST_VOCABULARY)
        self._size.setValue(512)
        with_width(self._size, 88)
        self._size.valueChanged.connect(self._invite)
        self._size.lineEdit().returnPressed.connect(self._ask_for_training)
        self._train = button("Train", self._ask_for_training, "small")
        self._save = button("Save and use…", self._save_and_use, "small")
        self._save.setObjectName("train_save")
        self._invitation = named(label(wrap=True), "train_invitation", "")
        self._invitation.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._stepper, self._story = self._build_stepper(), Story()
        self._story.step_chosen.connect(self._slider.setValue)
        size = row(label("Vocabulary size"), self._size, self._train)
        controls = WrappingRow(size, JobProgress(self._job), self._stepper, self._save)
        layout = column(controls, margin=8)
        layout.addWidget(self._invitation, 1)
        layout.addWidget(self._story, 1)
        self.setLayout(layout)
        state.corpus_changed.connect(self._follow_corpus)
        state.view_changed.connect(self._follow_view)
        follow_zoom(self, self._follow_zoom)
        self._forget()
        self._follow_corpus()

    def _build_stepper(self) -> QWidget:
        self._slider = named(QSlider(Qt.Orientation.Horizontal), "train_step", "Merges so far")
        self._slider.valueChanged.connect(self._go_to)
        self._play = named(
            button("Play", self.toggle_play, "small"), "train_play", "Play the merges"
        )
        with_width(self._play, 60)
        self._speed = named(QComboBox(), "train_speed", "Speed", "1× is one merge a second.")
        with_width(self._speed, 72)
        self._speed.addItems([f"{speed:g}×" for speed in _SPEEDS])
        self._speed.currentIndexChanged.connect(
            lambda index: self._timer.setInterval(round(1000 / _SPEEDS[index]))
        )
        self._speed.setCurrentIndex(_SPEEDS.index(1))
        self._position = named(label(role="muted"), "train_position", "")
        back = icon_button("left", "Previous step", lambda: self._move(-1))
        forward = icon_button("right", "Next step", lambda: self._move(1))
        stepper = holder(row(self._play, self._speed, back, self._slider, forward, self._position))
        stepper.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        return stepper

    def picture(self) -> Picture:
        if self._history is None:
            return Picture(self._invitation)
        settings = f"BPE trained for {self._trained_size:,} entries, {self._position.text()}"
        return Picture(self._story, settings, LEGEND)

    def showEvent(self, event: QShowEvent) -> None:
        self._follow_view()

    def _follow_zoom(self) -> None:
        self._invitation.setStyleSheet(f"QLabel {{ font-size: {px(16)}px; }}")
        self._invitation.setContentsMargins(px(40), 0, px(40), 0)
        # As wide as it gets, or the slider would shift under the mouse.
        self._position.setMinimumWidth(px(66 + 16 * len(f"{self._slider.maximum():,}")))

    def _invite(self) -> None:
        merges = counted(self._size.value() - SMALLEST_VOCABULARY, "merge")
        self._invitation.setText(
            f"Train learns a vocabulary from {self._state.corpus.name}.\n\n"
            "It starts with the 256 bytes. Each step merges the most frequent pair of neighbours "
            "into a new token, and you can then go through the steps one by one.\n\n"
            f"{self._size.value():,} entries have room for 256 bytes + {merges} + end-of-text."
        )

    def _follow_corpus(self) -> None:
        corpus = self._state.corpus
        self._train.setEnabled(corpus.complete)
        self._invite()
        if self._trained_on:
            origin, contents = self._trained_on
            if origin != _origin(corpus) or (corpus.complete and contents != _contents(corpus)):
                self._state.change_view(vocabulary_size=0, training_step=0)
        self._follow_view()

    def _ask_for_training(self) -> None:
        self._state.change_view(vocabulary_size=self._size.value(), training_step=0)

    def _follow_view(self) -> None:
        view = self._state.view
        if view.vocabulary_size != self._trained_size:
            self._forget()
            if view.vocabulary_size and self.isVisible() and self._state.corpus.complete:
                self._start(view.vocabulary_size)
        elif self._history and view.training_step != self._slider.value():
            self._go_to(self._state.view.training_step)

    def _forget(self) -> None:
        self._history, self._trained_size, self._trained_on = None, 0, None
        self._job.cancel()
        self._stop()
        self._show_parts()

    def _show_parts(self) -> None:
        self._invitation.setVisible(self._history is None)
        for widget in (self._stepper, self._save, self._story):
            widget.setVisible(self._history is not None)

    def _start(self, size: int) -> None:
        corpus, start = self._state.corpus, self._state.visible.start
        self._trained_size, self._trained_on = size, (_origin(corpus), _contents(corpus))
        self._size.setValue(max(SMALLEST_VOCABULARY, min(size, LARGEST_VOCABULARY)))
        sample = " ".join(corpus.text(start, start + _SAMPLE_TOKENS).split())
        work = in_process_if_large(from_corpus.train, corpus, size)
        self._job.start(work, lambda history: self._take(history, sample))

    def _end_training(self) -> None:
        if self._trained_size and self._history is None:  # it failed, or was cancelled
            self._state.change_view(vocabulary_size=0, training_step=0)

    def _take(self, history: History, sample: str) -> None:
        self._history = history
        with QSignalBlocker(self._slider):
            self._slider.setRange(0, history.merge_count)
        self._follow_zoom()
        self._story.take(history, sample)
        self._show_parts()
        self._go_to(self._state.view.training_step)

    def _go_to(self, step: int) -> None:
        step = max(0, min(step, self._slider.maximum()))
        with QSignalBlocker(self._slider):
            self._slider.setValue(step)
        self._position.setText(f"merge {step:,} of {self._slider.maximum():,}")
        self._story.show_step(step)
        self._state.change_view(training_step=step)

    def _move(self, steps: int) -> None:
        self._slider.setValue(self._slider.value() + steps)

    def toggle_play(self) -> None:
        if not (self._play.isVisible() and self._play.isEnabled()):  # nothing is learned yet
            return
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
        if not name or self._history is None:
            return
        path = Path(name if name.lower().endswith(".json") else f"{name}.json")
        try:
            # The dialog has asked about replacing only the name as it was typed.
            if path != Path(name) and path.exists():
                raise ExplorerError(f"{path} exists. To replace it, choose it by its full name.")
            require_replaceable(path, self._state.corpus, force=True)
            self._history.save(path)
        except ExplorerError as error:
            self._state.report(error)
        else:
            self._state.requests.switch_tokenizer.emit(str(path))
