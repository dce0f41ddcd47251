"""The Trial tab: train a tiny GPT on these batches, and compare the runs."""

from functools import partial

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QCheckBox, QSpinBox, QWidget

from llmexplorer.core.base.units import counted, format_duration
from llmexplorer.core.trial.runs import (
    CAVEAT,
    MOST_SEEDS,
    MOST_STEPS,
    TrialSettings,
    suggested_steps,
)
from llmexplorer.gui.pages.model.trial.curves import Curves, run_colour
from llmexplorer.gui.pages.model.trial.run_table import LESSER, WIDTHS, RunRows
from llmexplorer.gui.state.requests import Notice
from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets.controls import (
    STRETCH,
    Segments,
    button,
    column,
    holder,
    label,
    named,
    row,
    set_margins,
    with_width,
)
from llmexplorer.gui.widgets.messages import Banner
from llmexplorer.gui.widgets.painting.picture import Key, Picture
from llmexplorer.gui.widgets.tables import Table
from llmexplorer.gui.widgets.wrapping_row import WrappingRow
from llmexplorer.gui.widgets.zoom import follow_zoom, px

_TRAIN = "Train on these batches"
_MOST_ROWS_SHOWN = 4
_LONG_SECONDS = 60
_ABOUT = "A trial trains a GPT of one layer from scratch. It needs no download."
_ABOUT_LEAK = (
    "For the trial alone, the first half of the validation side is trained on too. Its loss then "
    "looks better than the model would do on new text. Exports are not changed."
)
_IS_THE_MODEL = (
    "The last trial is now the model. Open Loss to see which words it has learned by heart, and "
    "how it does on text that it never saw."
)


class TrialPanel(QWidget):
    def __init__(self, state: State) -> None:
        super().__init__()
        self._state, self._trials = state, state.trials
        self._train = named(button(_TRAIN, self._start, "primary"), "trial_train", _TRAIN)
        self._stop = named(button("Stop", self._trials.stop), "trial_stop", "Stop the trial")
        self._steps = _count_box("step", TrialSettings.steps, MOST_STEPS, "One batch is one step.")
        self._steps.setSingleStep(100)
        self._suggested = self._steps.value()
        self._seeds = _count_box(
            "seed", 3, MOST_SEEDS, "Each seed starts from other weights. The band is their range."
        )
        self._leak = named(QCheckBox("Leak validation"), "trial_leak", "Leak", _ABOUT_LEAK)
        self._along = Segments("trial_along", "Along", {"steps": "steps", "epochs": "epochs"})
        self._banner, self._curves, self._rows = Banner(), Curves(), RunRows()
        self._table = Table(self._rows, "trial_runs", "Runs")
        self._table.set_widths(WIDTHS, LESSER)
        self._status = named(label(role="muted"), "trial_status", "Progress of the trial")
        self._remove = named(button("", self._remove_runs, "link"), "trial_remove", "Remove runs")
        self._notes = named(label(role="muted", wrap=True), "trial_notes", "About the trial")
        self.side = holder(column(self._notes))
        self._lay_out()

        for signal in (
            self._trials.changed,
            self._along.chosen,
            self._leak.toggled,
            self._steps.valueChanged,
            self._seeds.valueChanged,
            self._table.selectionModel().selectionChanged,
            state.sampling_changed,
            state.recipe_changed,
            state.model.changed,
        ):
            signal.connect(self._show)
        follow_zoom(self, self._show)
        state.sampling_changed.connect(self._suggest_steps)
        self._suggest_steps()

    def _lay_out(self) -> None:
        caveat = label(CAVEAT, "muted", wrap=True)
        controls = WrappingRow(
            row(self._train, self._stop),
            row(with_width(self._steps, 108), with_width(self._seeds, 84)),
            self._leak,
            STRETCH,
            row(label("along", "muted"), self._along),
            spacing=6,
        )
        footer = row(caveat, self._status, self._remove)
        footer.setStretchFactor(caveat, 1)
        layout = column(controls, self._banner, self._curves, self._table, footer)
        layout.setStretchFactor(self._curves, 1)
        set_margins(layout, 16, 6, 16, 4)
        self.setLayout(layout)

    def showEvent(self, event: QShowEvent) -> None:
        self._show()  # a table that is not shown cannot tell its height

    def picture(self) -> Picture:
        names = self._trials.names
        legend = [Key(name, partial(run_colour, place)) for place, name in enumerate(names)]
        return Picture(self._curves, f"a tiny GPT's loss along {self._along.value}", legend)

    @property
    def _settings(self) -> TrialSettings:
        return TrialSettings(self._steps.value(), self._seeds.value(), self._leak.isChecked())

    @property
    def _selected(self) -> int | None:
        rows = self._table.selectionModel().selectedRows()
        return rows[0].row() if rows else None

    def _suggest_steps(self) -> None:
        """The steps stay once the user has set them, or this text has a run to compare with."""
        state, trials = self._state, self._trials
        has_run = any(run.settings["text"] == state.corpus.name for run in trials.runs)
        if self._steps.value() == self._suggested and not (has_run or trials.is_training):
            self._suggested = suggested_steps(state.spec, state.plan.training.batch_count)
            self._steps.setValue(self._suggested)

    def _start(self) -> None:
        """Nobody has to wait for the later seeds: the run that trains keeps what it has."""
        self._table.clearSelection()
        self._trials.start(self._settings)

    def _remove_runs(self) -> None:
        if self._selected is None:
            self._trials.set_runs(())
        else:
            self._trials.remove(self._selected)

    def _show(self) -> None:
        trials, state = self._trials, self._state
        self._rows.show_runs(trials.runs)
        self._curves.show_runs(trials.runs, self._along.value, self._selected)
        self._table.setVisible(bool(trials.runs))
        rows = min(len(trials.runs), _MOST_ROWS_SHOWN) * self._table.rowHeight(0)
        self._table.setFixedHeight(
            self._table.horizontalHeader().sizeHint().height() + rows + px(2)
        )
        self._remove.setVisible(bool(trials.runs))
        self._remove.setText("Clear" if self._selected is None else "Remove this run")
        self._stop.setEnabled(trials.is_training)
        is_ready = state.corpus.complete and not state.is_editing
        self._train.setEnabled(is_ready)
        self._status.setText(self._status_line() if is_ready else "Waiting for the text")
        self._notes.setText("\n\n".join(self._side_notes()))
        self._show_problem()

    def _status_line(self) -> str:
        if progress := self._trials.progress:
            return f"{progress.stage}… {f'{progress.fraction:.0%}' if progress.total else ''}"
        seconds = self._settings.rough_seconds(self._state.spec)
        return f"Will take roughly {format_duration(seconds)}" if seconds > _LONG_SECONDS else ""

    def _side_notes(self) -> list[str]:
        trials, selected = self._trials, self._selected
        run = trials.current if selected is None else trials.runs[selected]
        notes = list(run.notes) if run else [_ABOUT]
        if self._leak.isChecked():
            notes.append(_ABOUT_LEAK)
        elif self._state.model.is_trial and not trials.is_training:
            notes.append(_IS_THE_MODEL)
        texts = {(each.settings["text"], each.settings["tokenizer"]) for each in trials.runs}
        if len(texts) > 1:
            notes.append("Losses on other texts, or in other tokens, cannot be compared.")
        return notes

    def _show_problem(self) -> None:
        problem = self._trials.problem
        if problem is None:
            self._banner.show_notice(None)
        elif problem.fix and problem.fix.changes:
            self._banner.show_notice(Notice(problem.message, "error", problem.fix.label, self._fix))
        else:
            self._banner.show_notice(Notice(problem.message))

    def _fix(self) -> None:
        if (problem := self._trials.problem) and problem.fix:
            self._state.change_settings(problem.fix.changes)
            self._start()


def _count_box(noun: str, value: int, most: int, tooltip: str) -> QSpinBox:
    box = named(QSpinBox(minimum=1, maximum=most), f"trial_{noun}s", f"{noun.title()}s", tooltip)
    box.valueChanged.connect(lambda count: box.setSuffix(f" {counted(count, noun).split()[-1]}"))
    box.setValue(value)
    return box
