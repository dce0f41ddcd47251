"""The controls of the Sampling card."""

from collections.abc import Callable
from itertools import pairwise

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QCheckBox, QGridLayout, QPushButton, QSpinBox, QWidget

from llmexplorer.core.sampling.spec import LARGEST_SETTING, METHODS
from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets.controls import (
    FIELD_WIDTH,
    STRETCH,
    Segments,
    ShareSpinBox,
    WideSpinBox,
    button,
    column,
    holder,
    label,
    named,
    plain_tooltip,
    row,
    with_width,
)
from llmexplorer.gui.widgets.document_cut import show_document_cut

METHOD_MEANINGS = {
    "sliding": "The book's windows. They slide over the whole text, across documents.",
    "document": "Each window stays inside one document, and padding fills what is left.",
    "pack": "Short documents share a window, so that little of it is padding.",
}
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
    "truncate": "With document or pack, only each document's first max_length tokens are inputs.",
    "trim": "With document, each batch ends with its longest row: less padding, uneven shapes.",
    "bos": "A token before every document makes its first token a target too. "
    "It is the tokenizer's own BOS, or else end-of-text.",
    "loss": "With answers, the model learns only the answers of templated records. "
    "Every other target is -100.",
}
_STRIDES: dict[str, tuple[Callable[[int], int], str]] = {
    "1": (lambda length: 1, "Every possible window: the most examples, and the most repetition."),
    "half": (lambda length: max(1, length // 2), "Most tokens are seen twice, in two contexts."),
    "no overlap": (lambda length: length, "Each token is seen once: the fewest windows, no gaps."),
}


class SamplingForm(QWidget):
    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self._method = Segments("method", "method", {name: name for name in METHODS})
        self._method.chosen.connect(state.choose_method)
        for name, segment in self._method.buttons.items():
            segment.setToolTip(plain_tooltip(METHOD_MEANINGS[name], wrap=True))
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
        self._no_stride = named(label(role="muted"), "stride_unused", "")
        self._loss = Segments("loss", "loss", {"all": "all", "answers": "answers"})
        self._loss.setToolTip(plain_tooltip(_TRADE_OFFS["loss"], wrap=True))
        self._loss.chosen.connect(lambda loss: state.change_spec(loss=loss))
        self._more = named(button("", self._toggle_more, "link"), "more_sampling", "More settings")
        switches = {name: self._check(name, name) for name in ("truncate", "trim", "bos")}
        self._checks |= switches
        loss = row(label("loss"), STRETCH, self._loss)
        self._switches = holder(column(row(*switches.values(), STRETCH), loss, spacing=2))
        self._switches.hide()
        self._switches_on: tuple[bool, ...] = ()
        method = row(label("method"), STRETCH, self._method)
        more = column(row(self._more, STRETCH), self._switches, spacing=2)
        self.setLayout(column(method, self._grid(), more, spacing=2))
        for earlier, later in pairwise([*self._spins.values(), *self._strides.values()]):
            self.setTabOrder(earlier, later)  # so that the three numbers can be typed in one go
        state.sampling_changed.connect(self._show_spec)
        state.recipe_changed.connect(self._enable_for_recipe)
        self._show_spec()

    def _grid(self) -> QGridLayout:
        grid = QGridLayout()
        grid.setHorizontalSpacing(4)
        grid.setVerticalSpacing(3)
        grid.setColumnStretch(0, 1)
        for line, (name, spin) in enumerate(self._spins.items()):
            caption = label(name)
            caption.setBuddy(spin)
            caption.setToolTip(spin.toolTip())
            shortcuts = self._strides.values() if name == "stride" else ()
            remark = [self._no_stride] if name == "stride" else []
            grid.addLayout(row(caption, *remark, STRETCH, *shortcuts, spacing=3), line, 0)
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

    def _toggle_more(self) -> None:
        self._unfold(self._switches.isHidden())

    def _unfold(self, is_open: bool) -> None:
        self._switches.setVisible(is_open)
        self._more.setText(f"{'▾' if is_open else '▸'} More: truncate, trim, bos, loss")

    def _show_switches(self) -> None:
        """Unfolds them when one comes on, and folds them when something else turns all off."""
        spec, before = self._state.spec, self._switches_on
        self._loss.show_value(spec.loss)
        self._checks["truncate"].setEnabled(spec.by_document or spec.truncate)
        self._checks["trim"].setEnabled(spec.method == "document" or spec.trim)
        self._switches_on = spec.truncate, spec.trim, bool(spec.bos), spec.loss != "all"
        if self._switches_on != before:
            self._unfold(any(self._switches_on) or self._is_in_use())

    def _is_in_use(self) -> bool:
        switches = self._switches.findChildren(QWidget)
        return self._switches.underMouse() or any(each.hasFocus() for each in switches)

    def _show_spec(self) -> None:
        spec = self._state.spec_in_effect
        for name, spin in self._spins.items():
            if spin.value() != getattr(spec, name):
                with QSignalBlocker(spin):
                    spin.setValue(getattr(spec, name))
        for name, check in self._checks.items():
            with QSignalBlocker(check):
                check.setChecked(bool(getattr(spec, name)))
        self._method.show_value(spec.method)
        has_stride = spec.uses_stride
        reason = "in packing" if spec.method == "pack" else "with truncate"
        self._no_stride.setText(f"· not used {reason}")
        self._spins["stride"].setEnabled(has_stride)
        self._no_stride.setVisible(not has_stride)
        self._show_switches()
        for text, shortcut in self._strides.items():
            shortcut.setVisible(has_stride)
            stride_for, _ = _STRIDES[text]
            shortcut.setChecked(spec.stride == stride_for(spec.max_length))
        self._seed.show_number(spec.seed)
        self._validation.show_share(spec.validation)
        self._enable_for_recipe()

    def _enable_for_recipe(self) -> None:
        spec, recipe = self._state.spec, self._state.recipe
        self._seed.setEnabled(spec.shuffle or recipe.shuffle_documents or bool(recipe.weight))
        show_document_cut(self._checks["split_at_document"], spec, recipe)
