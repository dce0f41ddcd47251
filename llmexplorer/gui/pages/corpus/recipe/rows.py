"""The rows of the Recipe card: a step with what it removes, and a weight with its number."""

from collections.abc import Callable

from PySide6.QtCore import QRectF, QSignalBlocker, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QCheckBox,
    QDoubleSpinBox,
    QPushButton,
    QSizePolicy,
    QToolButton,
    QWidget,
)

from llmexplorer.core.base.units import counted, format_share
from llmexplorer.core.base.visible import visible
from llmexplorer.core.recipe.filtering import Removal
from llmexplorer.core.recipe.settings import HEAVIEST_WEIGHT, Step
from llmexplorer.gui.pages.corpus.recipe import changes
from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets import theme
from llmexplorer.gui.widgets.controls import (
    button,
    column,
    icon_button,
    label,
    named,
    row,
    with_role,
    with_width,
)
from llmexplorer.gui.widgets.zoom import follow_zoom, px

SHARE_WIDTH = 58


class Title(QPushButton):
    """Text that is cut where it has no room, and that is clicked to edit what it names."""

    def __init__(self, text: str, is_rule: bool, on_click: Callable[[], object]) -> None:
        super().__init__(autoDefault=False)
        self._is_rule, self.is_off = is_rule, False
        with_role(self, "link").show_text(text)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.clicked.connect(lambda: on_click())

    def show_text(self, text: str) -> None:
        self._text = visible(text, " ")
        self.setText(self._text.replace("&", "&&"))
        named(self, "edit_step", f"Edit {text}", f"{self._text}\nClick to edit")

    def paintEvent(self, event: QPaintEvent) -> None:
        colours, is_pointed_at = theme.current(), self.hasFocus() or self.underMouse()
        font = theme.text_font(px(12)) if self._is_rule else self.font()
        font.setUnderline(is_pointed_at)
        with QPainter(self) as painter:
            painter.setFont(font)
            usual = colours.faint if self.is_off else colours.text
            painter.setPen(QColor(colours.link if is_pointed_at else usual))
            text = painter.fontMetrics().elidedText(
                self._text, Qt.TextElideMode.ElideMiddle, self.width()
            )
            painter.drawText(self.rect(), Qt.AlignmentFlag.AlignVCenter, text)


class _Bar(QWidget):
    """The corpus's tokens: those that a step leaves, those that it removes, those gone before."""

    def __init__(self) -> None:
        super().__init__()
        self.left = self.removed = 0.0
        follow_zoom(self, lambda: self.setFixedHeight(px(5)))

    def paintEvent(self, event: QPaintEvent) -> None:
        colours, width = theme.current(), self.width()
        removed = max(2.0, self.removed * width) if self.removed else 0
        left = min(self.left * width, width - removed)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            for start, length, colour in [
                (0, width, theme.translucent(colours.border, 0.6)),
                (0, left, theme.translucent(colours.accent, 0.4)),
                (left, removed, QColor(colours.target)),
            ]:
                painter.setBrush(colour)
                painter.drawRoundedRect(QRectF(start, 0, length, self.height()), 2, 2)


def _remover(name: str, what: str, remove: Callable[[], object]) -> QToolButton:
    result = named(icon_button("close", "Remove", remove), name, f"Remove {what}", "Remove")
    follow_zoom(result, lambda: result.setFixedSize(px(20), px(20)))
    return result


class StepRow(QWidget):
    def __init__(self, state: State, step: Step, edit: Callable[[], object]) -> None:
        super().__init__()
        text, is_rule = str(step), step.kind.takes == "rule"
        self._tick = named(QCheckBox(), "step_is_on", text, "Switch this step on or off")
        self._tick.clicked.connect(
            lambda on: state.set_recipe(changes.switched(state.recipe, step, on))
        )
        self._title = Title(text if is_rule else text[0].upper() + text[1:], is_rule, edit)
        self._count = button("", lambda: state.requests.show_documents.emit(step), "link")
        self._share = with_width(named(label(role="muted"), "step_share", ""), SHARE_WIDTH)
        self._share.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self._bar = _Bar()
        remove = _remover(
            "remove_step", text, lambda: state.set_recipe(state.recipe.without_step(step))
        )
        line = row(self._tick, self._title, self._count, self._share, remove, spacing=2)
        self.setLayout(column(line, self._bar, spacing=2))

    def show_removal(self, is_on: bool, removal: Removal | None, before: int, total: int) -> None:
        """Takes what the step removes, if that is known, and the tokens that reach it."""
        self._tick.setChecked(is_on)
        self._title.is_off = not is_on
        documents, tokens = (removal.documents, removal.tokens) if removal else (0, 0)
        self._count.setEnabled(documents > 0)
        if removal:
            self._count.setText(f"\N{MINUS SIGN}{documents:,}" if documents else "0")
            share = format_share(tokens / max(1, total))
            self._share.setText(
                f"\N{MINUS SIGN}{share}" if tokens and share[0].isdigit() else share
            )
        else:
            self._count.setText("…" if is_on else "off")
            self._share.clear()
        meaning = f"Show the {counted(documents, 'document')} that this step drops"
        named(self._count, "step_count", meaning, meaning)
        self._share.setToolTip(counted(tokens, "token"))
        self._bar.left = (before - tokens) / max(1, total) if removal else 0
        self._bar.removed = tokens / max(1, total)
        self.update()


class _WeightBox(QDoubleSpinBox):
    def textFromValue(self, value: float) -> str:
        return f"{value:g}".replace(".", self.locale().decimalPoint())


class WeightRow(QWidget):
    def __init__(self, state: State, rule: str, edit: Callable[[], object]) -> None:
        super().__init__()
        self._box = _WeightBox(
            decimals=3, maximum=HEAVIEST_WEIGHT, singleStep=0.5, prefix="\N{MULTIPLICATION SIGN} "
        )
        meaning = (
            "How often these documents are used in training. The first rule that holds counts."
        )
        named(with_width(self._box, 84), "weight", f"Weight of {rule}", meaning)
        self._box.setKeyboardTracking(False)
        self._box.valueChanged.connect(
            lambda weight: state.set_recipe(changes.with_weight(state.recipe, rule, weight))
        )
        remove = _remover(
            "remove_weight",
            f"the weight of {rule}",
            lambda: state.set_recipe(changes.without_weight(state.recipe, rule)),
        )
        self.setLayout(row(Title(rule, True, edit), self._box, remove, spacing=2))

    def show_weight(self, weight: float) -> None:
        if weight != self._box.value():
            with QSignalBlocker(self._box):
                self._box.setValue(weight)
