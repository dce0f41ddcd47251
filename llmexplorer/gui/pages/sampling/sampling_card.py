"""The sampling controls, what they come to on this corpus, and what is wrong with them."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise, zip_longest

from PySide6.QtCore import QSignalBlocker
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QCheckBox, QGridLayout, QPushButton, QSpinBox, QWidget

from llmexplorer.core.base.problems import Problem
from llmexplorer.core.base.units import counted, format_size
from llmexplorer.core.base.work import finish
from llmexplorer.core.plan.checks import dropped_windows_note, find_problems
from llmexplorer.core.plan.plan import count_crossing_windows
from llmexplorer.core.plan.summary import overlap_line
from llmexplorer.core.recipe.settings import Recipe
from llmexplorer.core.sampling.batches import row_bytes
from llmexplorer.core.sampling.spec import LARGEST_SETTING
from llmexplorer.gui.pages.sampling.presets_button import presets_button
from llmexplorer.gui.state.jobs import Job
from llmexplorer.gui.state.requests import Notice
from llmexplorer.gui.state.state import State
from llmexplorer.gui.text.fill_button import FillButton
from llmexplorer.gui.widgets.controls import (
    FIELD_WIDTH,
    STRETCH,
    ShareSpinBox,
    WideSpinBox,
    button,
    column,
    label,
    named,
    row,
    rule,
    set_margins,
    with_width,
)
from llmexplorer.gui.widgets.messages import Banner

_TRADE_OFFS = {
    "max_length": "Tokens in a window: more give the model more context, and cost memory and time.",
    "stride": "Tokens between window starts: a small one gives more windows, but repeats text, "
    "which invites overfitting.",
    "batch_size": "Windows in a batch: more give steadier updates, and need more memory.",
    "shuffle": "A random order keeps neighbouring windows out of one batch, but is harder to read.",
    "seed": "The same seed gives the same shuffled order, here and in PyTorch.",
    "drop_last": "Discarding a short last batch keeps all batches alike, and loses its windows.",
    "validation": "Tokens held out at the end show overfitting, but are lost to training.",
    "split_at_document": "Cutting between documents keeps each on one side, but shifts the share.",
}
_STRIDES: dict[str, tuple[Callable[[int], int], str]] = {
    "1": (lambda length: 1, "Every possible window: the most examples, and the most repetition."),
    "half": (lambda length: max(1, length // 2), "Most tokens are seen twice, in two contexts."),
    "no overlap": (lambda length: length, "Each token is seen once: the fewest windows, no gaps."),
}
_COUNTED_AT_ONCE = 50_000  # documents: under a millisecond


class SamplingPanel(QWidget):
    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self._counting = Job(self)
        self._spins = {name: self._spin(name) for name in ("max_length", "stride", "batch_size")}
        self._checks = {name: self._check(name, name) for name in ("shuffle", "drop_last")}
        self._strides = {text: self._stride_button(text) for text in _STRIDES}
        self._seed = named(WideSpinBox(), "seed", "seed", _TRADE_OFFS["seed"])
        self._seed.setPrefix("seed ")
        self._seed.setMinimum(-self._seed.maximum())
        with_width(self._seed, FIELD_WIDTH)
        self._seed.valueChanged.connect(lambda seed: state.change_spec(seed=int(seed)))
        self._checks["split_at_document"] = self._check("split_at_document", "at document")
        self._validation = named(
            ShareSpinBox(), "validation", "validation", _TRADE_OFFS["validation"]
        )
        self._validation.share_changed.connect(lambda share: state.change_spec(validation=share))
        self._held_out = named(
            button("", self._go_to_validation, "link"), "held_out", "Go to the validation side"
        )
        self._kept = button("", lambda: state.requests.show_tab.emit("Documents"), "link")
        named(self._kept, "recipe_keeps", "Go to the recipe", "See the recipe on the Corpus page.")
        self._headline = named(label(role="heading", wrap=True), "summary", "")
        self._details = named(label(role="muted", wrap=True), "summary_details", "")
        self._banners = [Banner(stacked=True) for _ in range(8)]
        self._note = Banner()
        layout = column(
            row(
                label("Sampling", "heading"),
                STRETCH,
                presets_button(state),
                FillButton(state, "sampling"),
            ),
            self._grid(),
            rule(),
            self._headline,
            *self._banners,
            self._details,
            row(self._kept, STRETCH),
            row(self._held_out, STRETCH),
            self._note,
            STRETCH,
            spacing=5,
        )
        set_margins(layout, 12, 6, 10, 8)
        self.setLayout(layout)
        for earlier, later in pairwise([*self._spins.values(), *self._strides.values()]):
            self.setTabOrder(earlier, later)  # so that the three numbers can be typed in one go
        state.sampling_changed.connect(self._follow)
        self._refresh()

    def _grid(self) -> QGridLayout:
        grid = QGridLayout()
        grid.setSpacing(4)
        grid.setColumnStretch(0, 1)
        for line, (name, spin) in enumerate(self._spins.items()):
            caption = label(name)
            caption.setBuddy(spin)
            caption.setToolTip(spin.toolTip())
            shortcuts = self._strides.values() if name == "stride" else ()
            grid.addLayout(row(caption, STRETCH, *shortcuts, spacing=3), line, 0)
            grid.addWidget(spin, line, 1)
        switches = row(self._checks["drop_last"], STRETCH, self._checks["shuffle"])
        line = len(self._spins)
        grid.addLayout(switches, line, 0)
        grid.addWidget(self._seed, line, 1)
        held_out = row(label("validation"), STRETCH, self._checks["split_at_document"])
        grid.addLayout(held_out, line + 1, 0)
        grid.addWidget(self._validation, line + 1, 1)
        return grid

    def _spin(self, name: str) -> QSpinBox:
        spin = QSpinBox(minimum=1, maximum=LARGEST_SETTING)
        spin.setAccelerated(True)
        with_width(spin, FIELD_WIDTH)
        spin.valueChanged.connect(lambda value: self._state.change_spec(**{name: value}))
        return named(spin, name, name, _TRADE_OFFS[name])

    def _check(self, name: str, text: str) -> QCheckBox:
        check = QCheckBox(text)
        check.toggled.connect(lambda checked: self._state.change_spec(**{name: checked}))
        return named(check, name, text, _TRADE_OFFS[name])

    def _stride_button(self, text: str) -> QPushButton:
        stride_for, tooltip = _STRIDES[text]

        def choose() -> None:
            self._state.change_spec(stride=stride_for(self._state.spec.max_length))
            self._show_spec()  # a click unchecks a button that was checked

        shortcut = button(text, choose, "small")
        shortcut.setCheckable(True)
        return named(shortcut, f"stride_{text.replace(' ', '_')}", f"stride {text}", tooltip)

    def _go_to_validation(self) -> None:
        side = self._state.plan.validation
        if side and side.token_count:
            self._state.select_position(side.first_token)

    def showEvent(self, event: QShowEvent) -> None:
        if self._is_stale:
            self._refresh()

    def _follow(self) -> None:
        if self.isVisible():
            self._refresh()
        else:  # counting for a card that nobody sees would slow the page in sight
            self._is_stale = True
            self._counting.cancel()
            self._show_spec()

    def _refresh(self) -> None:
        self._is_stale = False
        self._show_spec()
        self._show_summary()
        self._show_recipe()
        self._show_problems()

    def _show_spec(self) -> None:
        spec = self._state.spec
        for name, spin in self._spins.items():
            if spin.value() != getattr(spec, name):
                with QSignalBlocker(spin):
                    spin.setValue(getattr(spec, name))
        for name, check in self._checks.items():
            with QSignalBlocker(check):
                check.setChecked(getattr(spec, name))
        for text, shortcut in self._strides.items():
            stride_for, _ = _STRIDES[text]
            shortcut.setChecked(spec.stride == stride_for(spec.max_length))
        self._seed.show_number(spec.seed)
        recipe = self._state.recipe
        self._seed.setEnabled(spec.shuffle or recipe.shuffle_documents or bool(recipe.weight))
        self._validation.show_share(spec.validation)
        self._checks["split_at_document"].setEnabled(
            bool(spec.validation) and recipe.split_by == "tokens"
        )

    def _show_summary(self) -> None:
        state, spec, training = self._state, self._state.spec, self._state.plan.training
        so_far = "" if state.corpus.complete else " so\xa0far"
        self._headline.setText(
            f"{counted(training.count, 'window')} → {counted(training.batch_count, 'batch')} "
            f"of ({spec.batch_size},\xa0{spec.max_length}){so_far}"
        )
        side = state.plan.validation
        self._held_out.setVisible(side is not None)
        if side:
            tokens, windows = counted(side.token_count, "token"), counted(side.count, "window")
            self._held_out.setText(f"Held out: {tokens}, {windows}")
        batches = state.batches_of(training)
        unused = counted(batches.never_input, "token") if batches else "… tokens"
        rows = sum(side.row_count for side in state.plan.sides)
        size = format_size(rows * row_bytes(spec.max_length))

        def show(crossing: int | None) -> None:
            lines = [overlap_line(training), f"{unused} never used as input"]
            if state.corpus.document_count > 1:
                count = "… windows" if crossing is None else counted(crossing, "window")
                lines.append(f"{count} across documents")
            lines.append(f"Export: {size} of tensors")
            self._details.setText("\n".join(lines))

        counting = count_crossing_windows(state.plan.stream, training)
        self._counting.cancel()
        if len(state.plan.stream.document_ends) <= _COUNTED_AT_ONCE:
            show(finish(counting))
        else:
            show(None)
            self._counting.start(counting, show)

    def _show_recipe(self) -> None:
        state, runner, outcome = self._state, self._state.recipe_runner, self._state.outcome
        has_recipe = not state.recipe.is_empty
        is_stale = has_recipe and runner.is_behind
        for counts in (self._headline, self._details, self._held_out):
            counts.setEnabled(not is_stale)
        self._kept.setVisible(has_recipe)
        if is_stale or outcome is None:
            self._kept.setText("The recipe is not applied" if runner.problem else "Recipe: …")
        elif outcome.kept_count < len(outcome.fates):
            documents = counted(len(outcome.fates), "document")
            self._kept.setText(f"Recipe: {outcome.kept_count:,} of {documents}")
        elif outcome.recipe == Recipe(split_by=outcome.recipe.split_by):
            self._kept.setText(f"Recipe: split by {outcome.recipe.split_by}")
        else:
            self._kept.setText("Recipe: every document is kept")

    def _show_problems(self) -> None:
        state = self._state
        problems = find_problems(state.plan, state.corpus)
        if not state.corpus.complete or not len(state.corpus):  # more is on its way
            problems = [problem for problem in problems if not problem.blocks_export]
        failure = state.recipe_runner.problem
        if failure:
            problems = [failure, *problems]
        for banner, problem in zip_longest(self._banners, problems[: len(self._banners)]):
            kind = (
                "error" if problem and (problem.blocks_export or problem is failure) else "warning"
            )
            banner.show_notice(self._notice(problem, kind))
        is_quiet = state.corpus.complete and not problems
        note = dropped_windows_note(state.plan.training) if is_quiet else None
        self._note.show_notice(self._notice(note, "note"))

    def _notice(self, problem: Problem | None, kind: str) -> Notice | None:
        if problem is None:
            return None
        if problem.fix is None:
            return Notice(problem.message, kind)
        mend = partial(self._state.apply_fix, problem.fix)
        return Notice(problem.message, kind, problem.fix.label, mend)
