"""The controls of the Sampling card."""

from collections.abc import Callable

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QCheckBox, QHBoxLayout, QLayout, QPushButton, QSpinBox, QWidget

from llmexplorer.core.base.settings import settings_of
from llmexplorer.core.sampling.spec import LARGEST_SETTING, METHODS, SamplingSpec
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

METHOD_MEANINGS = {
    "sliding": "The book's windows. They slide over the whole text, across documents.",
    "document": "Each window stays inside one document, and padding fills what is left.",
    "pack": "Short documents share a window, so that little of it is padding.",
}
_SETTINGS = settings_of(SamplingSpec)
_NUMBERS = ("max_length", "stride", "batch_size")
_SWITCHES = ("shuffle", "drop_last", "split_at_document")
_PLACED = ("method", "seed", "validation", *_NUMBERS, *_SWITCHES)
# Every other switch or choice gets a control under "More", these two first.
_OTHERS = {
    name: _SETTINGS[name] for name in ("truncate", "trim", *_SETTINGS) if name not in _PLACED
}
_PLAIN_WORDS = {
    "truncate": "truncate documents",
    "trim": "trim padding",
    "bos": "start token",
}
_STRIDES: dict[str, tuple[Callable[[int], int], str]] = {
    "1": (lambda length: 1, "Every possible window: the most examples, and the most repetition."),
    "half": (lambda length: max(1, length // 2), "Most tokens are seen twice, in two contexts."),
    "no overlap": (lambda length: length, "Each token is seen once: the fewest windows, no gaps."),
}


def _tooltip(name: str) -> str:
    return _SETTINGS[name].tooltip or _SETTINGS[name].help


def uses_folded_settings(spec: SamplingSpec) -> bool:
    """Whether a setting is on that the folded card would hide."""
    return any(
        (getattr(spec, name) or None) != (_SETTINGS[name].default or None)  # None is off too
        for name in ("method", "split_at_document", *_OTHERS)
    )


class SamplingForm(QWidget):
    """The book's five settings and validation. The card gives `more` a place, and unfolds it."""

    def __init__(self, state: State, is_short: bool = False) -> None:
        """A short form folds shuffle and drop_last away too."""
        super().__init__()
        self._state = state
        self._method = Segments("method", "method", {name: name for name in METHODS})
        self._method.chosen.connect(state.choose_method)
        for name, segment in self._method.buttons.items():
            segment.setToolTip(plain_tooltip(METHOD_MEANINGS[name], wrap=True))
        self._spins = {name: self._spin(name) for name in _NUMBERS}
        self._checks = {name: self._check(name) for name in _SWITCHES}
        self._strides = {text: self._stride_button(text) for text in _STRIDES}
        self._seed = named(WideSpinBox(), "seed", "seed", _tooltip("seed"))
        self._seed.setPrefix("seed ")
        self._seed.setMinimum(-self._seed.maximum())
        with_width(self._seed, FIELD_WIDTH)
        self._seed.valueChanged.connect(lambda seed: state.change_spec(seed=int(seed)))
        self._validation = named(ShareSpinBox(), "validation", "validation", _tooltip("validation"))
        self._validation.share_changed.connect(lambda share: state.change_spec(validation=share))
        self._no_stride = named(label(role="muted"), "stride_unused", "")
        self._choices = {name: self._choice(name) for name in _OTHERS if _OTHERS[name].choices}
        self._checks |= {name: self._check(name) for name in _OTHERS if _OTHERS[name].is_switch}
        self._captions: dict[str, QWidget] = {}
        self._is_tight = False
        self._arrange(is_short)
        state.sampling_changed.connect(self._show_spec)
        state.recipe_changed.connect(self._enable_for_recipe)
        self._show_spec()

    def _arrange(self, is_short: bool) -> None:
        checks = self._checks
        shown = [self._line(name, spin) for name, spin in self._spins.items()]
        order = row(checks["drop_last"], checks["shuffle"], STRETCH, self._seed)
        held_out = self._line("validation", self._validation)
        held_out.insertWidget(2, checks["split_at_document"])
        self._shortcuts = holder(row(label("stride"), STRETCH, *self._strides.values(), spacing=3))
        # It goes first, where it is in sight however far the card has to scroll.
        self._method_line = holder(row(label("method"), STRETCH, self._method))
        folded: list[QWidget | QLayout] = []
        (folded if is_short else shown).append(order)
        first, second, *rest = (checks[name] for name in _OTHERS if name in checks)
        choices = [part for name, each in self._choices.items() for part in (label(name), each)]
        folded += [self._shortcuts, row(first, STRETCH, second), row(*rest, STRETCH, *choices)]
        self.setLayout(column(self._method_line, *shown, held_out, spacing=3))
        self.more = holder(column(*folded, spacing=2))

    def _line(self, name: str, field: QWidget) -> QHBoxLayout:
        caption = label(name)
        caption.setBuddy(field)
        caption.setToolTip(field.toolTip())
        remark = [self._no_stride] if name == "stride" else []
        self._captions[name] = caption
        return row(caption, *remark, STRETCH, field, spacing=3)

    def unfold(self, is_open: bool) -> None:
        for part in (self.more, self._method_line, self._seed, self._checks["split_at_document"]):
            part.setVisible(is_open)

    def set_tight(self, is_tight: bool) -> None:
        """A tight form has no line for a stride that is not used."""
        if is_tight != self._is_tight:
            self._is_tight = is_tight
            self._show_stride()

    def _show_stride(self) -> None:
        is_used = self._state.spec_in_effect.uses_stride
        for part in (self._captions["stride"], self._spins["stride"]):
            part.setHidden(self._is_tight and not is_used)
        self._no_stride.setVisible(not (is_used or self._is_tight))

    def _spin(self, name: str) -> QSpinBox:
        spin = QSpinBox(minimum=1, maximum=LARGEST_SETTING)
        spin.setAccelerated(True)
        with_width(spin, FIELD_WIDTH)
        spin.valueChanged.connect(lambda value: self._state.change_spec(**{name: value}))
        return named(spin, name, name, _tooltip(name))

    def _check(self, name: str) -> QCheckBox:
        text = _PLAIN_WORDS.get(name) or _SETTINGS[name].label or name
        check = QCheckBox(text)
        check.toggled.connect(lambda checked: self._state.change_spec(**{name: checked}))
        return named(check, name, text, _tooltip(name))

    def _choice(self, name: str) -> Segments:
        segments = Segments(name, name, {each: each for each in _SETTINGS[name].choices})
        segments.setToolTip(plain_tooltip(_tooltip(name), wrap=True))
        segments.chosen.connect(lambda value: self._state.change_spec(**{name: value}))
        return segments

    def _stride_button(self, text: str) -> QPushButton:
        stride_for, tooltip = _STRIDES[text]

        def choose() -> None:
            self._state.change_spec(stride=stride_for(self._state.spec.max_length))
            self._show_spec()  # a click unchecks a button that was checked

        shortcut = button(text, choose, "small")
        shortcut.setCheckable(True)
        return named(shortcut, f"stride_{text.replace(' ', '_')}", f"stride {text}", tooltip)

    def _show_switches(self) -> None:
        spec = self._state.spec
        for name, segments in self._choices.items():
            segments.show_value(getattr(spec, name))
        self._checks["truncate"].setEnabled(spec.by_document or spec.truncate)
        self._checks["trim"].setEnabled(spec.method == "document" or spec.trim)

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
        self._show_stride()
        self._show_switches()
        self._shortcuts.setVisible(has_stride)
        for text, shortcut in self._strides.items():
            stride_for, _ = _STRIDES[text]
            shortcut.setChecked(spec.stride == stride_for(spec.max_length))
        self._seed.show_number(spec.seed)
        self._validation.show_share(spec.validation)
        self._enable_for_recipe()

    def _enable_for_recipe(self) -> None:
        spec, recipe = self._state.spec, self._state.recipe
        self._seed.setEnabled(spec.shuffle or recipe.moves_documents)
        show_document_cut(self._checks["split_at_document"], spec, recipe.split_by)


def show_document_cut(
    box: QCheckBox, spec: SamplingSpec, split_by: str, is_forced: bool = False
) -> None:
    """Where other settings already decide the cut, the box shows it and cannot be changed."""
    is_decided = is_forced or spec.by_document or split_by == "hash"
    with QSignalBlocker(box):
        box.setChecked(spec.split_at_document or is_decided)
    box.setEnabled(bool(spec.validation) and split_by == "tokens" and not is_decided)
