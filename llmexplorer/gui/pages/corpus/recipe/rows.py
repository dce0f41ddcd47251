"""The rows of the Recipe card: a step with what it removes, and a weight with its number."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QRectF, QSignalBlocker, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QCheckBox,
    QDoubleSpinBox,
    QSizePolicy,
    QToolButton,
    QWidget,
)

from llmexplorer.core.base.units import counted, format_share
from llmexplorer.core.base.visible import visible
from llmexplorer.core.recipe.explaining.overlap_items import OverlapItem, overlap_items
from llmexplorer.core.recipe.filtering import Removal
from llmexplorer.core.recipe.settings import HEAVIEST_WEIGHT, Step
from llmexplorer.gui.pages.corpus.recipe import changes
from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets import theme
from llmexplorer.gui.widgets.controls import (
    Button,
    button,
    column,
    holder,
    icon_button,
    label,
    named,
    plain_tooltip,
    row,
    set_margins,
    with_role,
    with_width,
)
from llmexplorer.gui.widgets.zoom import follow_zoom, px

SHARE_WIDTH = 58
_ITEMS_AT_ONCE = 3


class Title(Button):
    """Text that is cut where it has no room, and that is clicked to edit what it names."""

    def __init__(self, text: str, is_rule: bool, on_click: Callable[[], object]) -> None:
        super().__init__()
        self._is_rule, self.is_off = is_rule, False
        self.cut = Qt.TextElideMode.ElideMiddle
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
            text = painter.fontMetrics().elidedText(self._text, self.cut, self.width())
            painter.drawText(self.rect(), Qt.AlignmentFlag.AlignVCenter, text)


class Bar(QWidget):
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


def remover(name: str, what: str, remove: Callable[[], object]) -> QToolButton:
    result = named(icon_button("close", "Remove", remove), name, f"Remove {what}", "Remove")
    follow_zoom(result, lambda: result.setFixedSize(px(20), px(20)))
    return result


class _OverlapList(QWidget):
    """The items of a test set by how many documents each drops, a few at a time."""

    def __init__(self, state: State) -> None:
        super().__init__()
        self._state, self._first = state, 0
        self._items: list[OverlapItem] = []
        self._lines = []
        for place in range(_ITEMS_AT_ONCE):
            show = partial(self._show_documents, place)
            title, count = Title("", False, show), button("", show, "link")
            title.cut = Qt.TextElideMode.ElideRight
            self._lines.append((holder(row(title, count, spacing=2)), title, count))
        self._back = named(button("Back", partial(self._turn, -1), "link"), "earlier_items", "")
        self._more = named(button("", partial(self._turn, 1), "link"), "more_items", "")
        lines = [line for line, _, _ in self._lines]
        layout = column(*lines, row(self._more, self._back, None), spacing=0)
        set_margins(layout, 22, 0, SHARE_WIDTH + 24, 0)  # under the step's title and count
        self.setLayout(layout)
        self.hide()

    def show_items(self, items: list[OverlapItem]) -> None:
        if items != self._items:
            self._items, self._first = items, 0
            self._turn(0)
        self.setVisible(bool(items))

    def _turn(self, pages: int) -> None:
        self._first += pages * _ITEMS_AT_ONCE
        rest = self._items[self._first :]
        for place, (line, title, count) in enumerate(self._lines):
            line.setVisible(place < len(rest))
            if place < len(rest):
                item = rest[place]
                text = " ".join(item.opening.split())
                title.show_text(text)
                count.setText(f"\N{MINUS SIGN}{item.documents:,}")
                meaning = f"Show the {counted(item.documents, 'document')} dropped by {item.label}"
                named(count, "overlap_item", meaning).setToolTip(plain_tooltip(meaning, wrap=True))
        self._more.setText(counted(max(0, len(rest) - _ITEMS_AT_ONCE), "more item"))
        self._more.setVisible(len(rest) > _ITEMS_AT_ONCE)
        self._back.setVisible(self._first > 0)

    def _show_documents(self, place: int) -> None:
        self._state.requests.show_documents.emit(self._items[self._first + place])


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
        self._bar = Bar()
        remove = remover(
            "remove_step", text, lambda: state.set_recipe(state.recipe.without_step(step))
        )
        line = row(self._tick, self._title, self._count, self._share, remove, spacing=2)
        self._state, self._items = state, _OverlapList(state)
        self._listed_for: Removal | None = None
        self.setLayout(column(line, self._bar, self._items, spacing=2))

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
        if removal is not self._listed_for:
            self._listed_for, outcome = removal, self._state.outcome
            items = overlap_items(outcome.filtered, removal.step) if outcome and removal else []
            self._items.show_items(items)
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
        remove = remover(
            "remove_weight",
            f"the weight of {rule}",
            lambda: state.set_recipe(changes.without_weight(state.recipe, rule)),
        )
        self.setLayout(row(Title(rule, True, edit), self._box, remove, spacing=2))

    def show_weight(self, weight: float) -> None:
        if weight != self._box.value():
            with QSignalBlocker(self._box):
                self._box.setValue(weight)
