"""The Model card: which model, its facts, what is wrong with it, and a part of the tab in front."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QComboBox, QFileDialog, QInputDialog, QSizePolicy, QSpinBox, QWidget

from llmexplorer.core.base.parallel.processes import in_process
from llmexplorer.core.base.problems import Problem
from llmexplorer.core.base.units import counted, format_size
from llmexplorer.core.base.visible import visible
from llmexplorer.core.model.holding import GPT2, GPT2_BYTES, is_here
from llmexplorer.gui.state.requests import Notice
from llmexplorer.gui.state.running.jobs import Job
from llmexplorer.gui.state.state import State
from llmexplorer.gui.text.text_panel import FillButton
from llmexplorer.gui.widgets.controls import (
    FIELD_WIDTH,
    STRETCH,
    button,
    column,
    holder,
    label,
    named,
    row,
    rule,
    set_margins,
    with_width,
)
from llmexplorer.gui.widgets.labels import SteadyLabel
from llmexplorer.gui.widgets.messages import Banner, JobProgress

_FROM_FILE, _FROM_FOLDER = "A checkpoint file…", "A folder…"
_FROM_HUB = "From the Hugging Face Hub…"
_GPT2_TITLE = "GPT-2, 124 M"
_DEVICES = {"cpu": "on the CPU", "cuda": "on the GPU", "mps": "on the GPU"}
_HEADS_TIP = (
    "The book's checkpoints do not store their number of heads. "
    "With another number than it was trained with, the losses are wrong."
)


class ModelBox(QComboBox):
    def __init__(self, state: State) -> None:
        super().__init__()
        named(self, "model", "Model")
        self._state, self._model = state, state.model
        self._titles: dict[str, str] = {}
        self._others: list[str] = []  # what was loaded since the start
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.activated.connect(self._choose)

    def refresh(self, title_of_none: str) -> None:
        model = self._model
        titles = {"": title_of_none, GPT2: _GPT2_TITLE}
        if model.trial:
            titles[model.trial.source] = f"Trial: {model.trial.name}"
        if (
            model.facts
            and not model.facts.kept_tokens
            and model.source not in [*titles, *self._others]
        ):
            self._others.append(model.source)
        for source in [*self._others, model.source]:
            titles.setdefault(source, _short_name(source))
        if titles != self._titles:  # else a list that is open would jump
            self._titles = titles
            self._fill(titles)
        self._show_chosen()

    def _fill(self, titles: dict[str, str]) -> None:
        self.clear()
        for source, title in titles.items():
            self.addItem(visible(title, " "), source)
        self.insertSeparator(self.count())
        self.addItems([_FROM_FILE, _FROM_FOLDER, _FROM_HUB])

    def _show_chosen(self) -> None:
        self.setCurrentIndex(self.findData(self._model.source))

    def _choose(self, position: int) -> None:
        source, text = self.itemData(position), self.itemText(position)
        self._show_chosen()
        if source is not None:
            if source != self._model.source or not self._model.facts:
                self._model.choose(source)
        elif text == _FROM_FILE:
            self.choose_file()
        elif text == _FROM_FOLDER:
            title = "Open a model's folder"
            self._take(QFileDialog.getExistingDirectory(self, title, self._state.folder))
        else:
            prompt = "Model, such as distilbert/distilgpt2. Its size is shown before any download."
            self._take(QInputDialog.getText(self, "Model from the Hub", prompt)[0].strip())

    def choose_file(self) -> None:
        kinds = "Checkpoints (*.pth *.pt);;All files (*)"
        title = "Open a checkpoint of the book or of nanoGPT"
        self._take(QFileDialog.getOpenFileName(self, title, self._state.folder, kinds)[0])

    def _take(self, source: str) -> None:
        if source:
            self._model.choose(source)

    def wheelEvent(self, event: object) -> None:
        """Does nothing, since a slip of the wheel would load another model."""


class ModelPanel(QWidget):
    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self._model = model = state.model
        self._tab = ""
        self._has_gpt2 = False
        self._side: QWidget | None = None
        self._box = ModelBox(state)
        self._facts = named(label(role="muted", wrap=True), "model_facts", "")
        self._heads = QSpinBox(minimum=1, maximum=1024)
        self._heads.setKeyboardTracking(False)  # each number loads the file again
        named(with_width(self._heads, FIELD_WIDTH), "heads", "heads", _HEADS_TIP)
        self._heads.valueChanged.connect(lambda heads: model.choose(model.source, heads))
        self._heads_row = holder(row(label("heads"), STRETCH, self._heads))
        self._banner = named(Banner(stacked=True, steady=True), "model_problem", "Model's problem")
        self._download = named(button("", model.download, "primary"), "download_model", "Download")
        self._gpt2 = button("", self._get_gpt2)
        named(self._gpt2, "get_gpt2", "GPT-2", "From the Hugging Face Hub. It is kept for later.")
        own = button("Open your own checkpoint…", self._box.choose_file)
        named(own, "open_checkpoint", "Open your own checkpoint")
        self._offers = holder(column(rule(), self._gpt2, own))
        self._side_place = column()
        self._side_rule = rule()
        layout = column(
            row(label("Model", "heading"), STRETCH, FillButton(state, "model")),
            self._box,
            SteadyLabel(self._facts),
            self._heads_row,
            self._banner,
            self._download,
            self._progress_of(model.fetching, "download_progress"),
            self._progress_of(model.loading, "load_progress"),
            self._side_rule,
            self._side_place,
            self._offers,
            STRETCH,
        )
        set_margins(layout, 12, 3, 10, 6)
        self.setLayout(layout)
        model.changed.connect(self._refresh)
        model.status_changed.connect(self._refresh)
        self._refresh()
        Job(self).start(in_process(is_here, GPT2), self._note_gpt2)

    def _note_gpt2(self, is_here: bool) -> None:
        self._has_gpt2 = is_here
        self._refresh()

    def show_side(self, side: QWidget | None, tab: str) -> None:
        if self._side:  # its owner may show and hide it, so it is the frame that goes
            self._side.hide()
        self._side, self._tab = side and self._frame_of(side), tab
        if self._side:
            self._side.show()
        self._refresh()

    def _get_gpt2(self) -> None:
        if self._has_gpt2:
            self._model.choose(GPT2)
        else:
            self._model.download(GPT2)

    def _progress_of(self, job: Job, name: str) -> JobProgress:
        progress = named(JobProgress(job, self._model.give_up), name, "Progress of the model")
        progress.text.setWordWrap(True)  # the card is narrow
        progress.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Preferred)
        progress.setParent(self)
        if job.running:
            progress.text.setText("Loading…")
            progress.show()
        return progress

    def _frame_of(self, side: QWidget) -> QWidget:
        frame = side.parentWidget()
        if frame is None or not self.isAncestorOf(frame):
            frame = holder(column(side))
            self._side_place.addWidget(frame)
        return frame

    def _refresh(self) -> None:
        model, facts = self._model, self._model.facts
        is_seeded = self._tab == "Embeddings"
        self._box.refresh("Untrained, as in chapter 2" if is_seeded else "No model")
        self._facts.setText(self._facts_line(is_seeded))
        self._heads_row.setVisible(model.asks_for_heads)
        with QSignalBlocker(self._heads):
            self._heads.setValue(facts.heads if facts else model.heads or 1)
        self._banner.show_notice(self._notice(model.problem) if model.problem else None)
        size = model.download_bytes
        self._download.setVisible(model.is_missing and not model.is_loading and not model.problem)
        self._download.setText(f"Download ({format_size(size)})" if size else "Look up its size")
        self._has_gpt2 |= model.source == GPT2 and facts is not None
        offer = f"Download GPT-2 ({format_size(GPT2_BYTES)})"
        self._gpt2.setText("Use GPT-2" if self._has_gpt2 else offer)
        self._offers.setVisible(not model.source)
        self._side_rule.setVisible(facts is not None and self._side is not None)

    def _facts_line(self, is_seeded: bool) -> str:
        model, facts = self._model, self._model.facts
        if not model.source:
            if is_seeded:
                return "Random numbers, as PyTorch draws them"
            return "Train a trial, or load a model"
        if model.is_loading:
            return "From the Hugging Face Hub" if model.fetching.running else "Reading its weights"
        if not facts:
            return "Not on this computer yet" if model.is_missing else "Not loaded"
        parts = [counted(facts.layers, "layer")]
        if facts.kept_tokens:
            parts.append(counted(facts.kept_tokens, "token"))
        elif facts.heads:
            parts.append(counted(facts.heads, "head"))
        if model.source != GPT2:  # whose title has the number
            parts.insert(0, _weights(facts.parameters))
        if facts.context:
            parts.append(f"context {facts.context:,}")
        parts.append(_DEVICES.get(facts.device.partition(":")[0], f"on {facts.device}"))
        return " · ".join(part.replace(" ", "\xa0") for part in parts)

    def _notice(self, problem: Problem) -> Notice:
        model, fix = self._model, problem.fix
        if not model.facts:
            return Notice(problem.message, "error", "Try again", model.try_again)
        if fix and fix.changes:
            mend = partial(self._state.change_settings, fix.changes)
            return Notice(problem.message, "error", fix.label, mend)
        return Notice(problem.message, "error")


def _short_name(source: str) -> str:
    return Path(source).name if Path(source).is_absolute() else source


def _weights(count: int) -> str:
    if count >= 10**9:
        return f"{count / 1e9:.1f} B weights"
    return f"{count / 1e6:.3g} M weights" if count >= 10**6 else counted(count, "weight")
