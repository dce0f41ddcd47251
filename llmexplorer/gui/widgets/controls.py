"""Small building blocks. Text that passes through them is never read as HTML."""

import html
from collections.abc import Callable, Mapping
from functools import partial
from typing import TypeVar

from PySide6.QtCore import QEvent, QSignalBlocker, Qt, Signal
from PySide6.QtGui import QFontInfo, QGuiApplication, QHelpEvent, QKeyEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QAbstractScrollArea,
    QBoxLayout,
    QDoubleSpinBox,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QToolButton,
    QToolTip,
    QVBoxLayout,
    QWidget,
)

from llmexplorer.gui.widgets import theme
from llmexplorer.gui.widgets.zoom import control_zoom, follow_zoom, px, zoom

W = TypeVar("W", bound=QWidget)
L = TypeVar("L", bound=QBoxLayout)
FIELD_WIDTH = 104  # of the spin boxes in a form, so that they line up
STRETCH = None  # among the items of a row or a column


def named(widget: W, object_name: str, accessible_name: str, tooltip: str = "") -> W:
    widget.setObjectName(object_name)
    widget.setAccessibleName(accessible_name)
    if tooltip:
        widget.setToolTip(plain_tooltip(tooltip, wrap=True))
    return widget


def with_role(widget: W, role: str) -> W:
    """Gives the widget the look that the style sheet has for `role`, and returns it."""
    if widget.property("role") != role:
        widget.setProperty("role", role)
        if widget.testAttribute(Qt.WidgetAttribute.WA_WState_Polished):
            widget.style().unpolish(widget)
            widget.style().polish(widget)
    return widget


def plain_tooltip(text: str, wrap: bool = False) -> str:
    return f"<p style='white-space:{'pre-wrap' if wrap else 'pre'}'>{html.escape(text)}</p>"


def label(text: str = "", role: str = "", wrap: bool = False) -> QLabel:
    result = QLabel(text, textFormat=Qt.TextFormat.PlainText, wordWrap=wrap)
    return with_role(result, role)


def set_content_font(text: QLabel) -> None:
    """Gives a label the whole zoom. A style sheet does it, since the app's outranks a font."""
    pixels = round(QFontInfo(QGuiApplication.font()).pixelSize() * zoom() / control_zoom())
    text.setStyleSheet(f"QLabel {{ font-size: {pixels}px }}" if zoom() > control_zoom() else "")


class _ElidingLabel(QLabel):
    """Ends in an ellipsis where its text does not fit, and then gives it whole as a tooltip."""

    def _shown(self) -> str:
        return self.fontMetrics().elidedText(self.text(), Qt.TextElideMode.ElideRight, self.width())

    def paintEvent(self, event: QPaintEvent) -> None:
        if "\n" in self.text() or self._shown() == self.text():
            super().paintEvent(event)
            return
        with QPainter(self) as painter:
            painter.drawText(self.rect(), self.alignment(), self._shown())

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and self._shown() != self.text():
            QToolTip.showText(event.globalPos(), plain_tooltip(self.text(), wrap=True), self)
            return True
        return super().event(event)


def yielding_label(role: str = "muted") -> QLabel:
    """Returns a label that takes the room that is left, and never widens the app."""
    result = with_role(_ElidingLabel(textFormat=Qt.TextFormat.PlainText), role)
    result.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
    return result


class Button(QPushButton):
    """Enter presses it while it has the focus, but it never becomes a dialog's default."""

    def __init__(self, text: str = "") -> None:
        super().__init__(text, autoDefault=False)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.click()
        else:
            super().keyPressEvent(event)


def button(text: str, on_click: Callable[[], object], role: str = "") -> QPushButton:
    result = Button(text)
    result.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    result.clicked.connect(lambda: on_click())
    return with_role(result, role)


def icon_button(icon: str, name: str, on_click: Callable[[], object]) -> QToolButton:
    result = QToolButton()
    result.setAutoRepeat(icon != "close")
    result.setIcon(theme.icon(icon))
    result.clicked.connect(lambda: on_click())
    return named(result, name.lower().replace(" ", "_"), name, name)


def set_margins(layout: QLayout, left: int, top: int, right: int, bottom: int) -> None:
    """Gives margins that follow the zoom. Like every length here, they are those at 100 %."""
    follow_zoom(layout, lambda: layout.setContentsMargins(px(left), px(top), px(right), px(bottom)))


def with_width(widget: W, width: int) -> W:
    """Gives the widget a fixed width that follows the zoom, and returns it."""
    follow_zoom(widget, lambda: widget.setFixedWidth(px(width)))
    return widget


def row(*items: QWidget | QLayout | None, margin: int = 0, spacing: int = 6) -> QHBoxLayout:
    return _filled(QHBoxLayout(), items, margin, spacing)


def column(*items: QWidget | QLayout | None, margin: int = 0, spacing: int = 6) -> QVBoxLayout:
    return _filled(QVBoxLayout(), items, margin, spacing)


def _filled(layout: L, items: tuple[QWidget | QLayout | None, ...], margin: int, gap: int) -> L:
    layout.setContentsMargins(0, 0, 0, 0)
    if margin:
        set_margins(layout, margin, margin, margin, margin)
    follow_zoom(layout, lambda: layout.setSpacing(px(gap)))
    for item in items:
        if item is STRETCH:
            layout.addStretch()
        elif isinstance(item, QLayout):
            layout.addLayout(item)
        else:
            takes_the_rest = item.sizePolicy().horizontalPolicy() == QSizePolicy.Policy.Ignored
            layout.addWidget(item, 1 if takes_the_rest and isinstance(layout, QHBoxLayout) else 0)
    return layout


def holder(layout: QLayout, role: str = "") -> QFrame:
    frame = with_role(QFrame(), role)
    frame.setLayout(layout)
    return frame


def rule() -> QFrame:
    return with_role(QFrame(), "rule")


def give_clear_viewport(area: QAbstractScrollArea) -> None:
    """Gives it one of ours: to tell the class of Qt's own, PySide would load every widget class."""
    area.setViewport(QWidget())


def scrolling(content: QWidget) -> QScrollArea:
    area = QScrollArea(widgetResizable=True)
    give_clear_viewport(area)
    area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    area.setWidget(with_role(content, "page"))
    content.setAutoFillBackground(False)
    return area


def scroll_to(widget: QWidget) -> None:
    """Has each area around the widget bring it into view, the innermost first."""
    for area in reversed(widget.window().findChildren(QScrollArea)):
        if area.isAncestorOf(widget):
            area.ensureWidgetVisible(widget, 0, 0)


class WideSpinBox(QDoubleSpinBox):
    """Whole numbers beyond the 32 bits of a `QSpinBox`."""

    def __init__(self) -> None:
        super().__init__(decimals=0, maximum=2.0**53)
        self.setAccelerated(True)

    def number(self) -> int:
        return int(self.value())

    def show_number(self, number: int, highest: int | None = None) -> None:
        """Follow the state, without reporting back to it."""
        with QSignalBlocker(self):
            if highest is not None and highest != self.maximum():
                self.setMaximum(highest)
            if number != self.number():
                self.setValue(number)


class ShareSpinBox(QDoubleSpinBox):
    """A share from 0 to below 1, shown in percent."""

    share_changed = Signal(float)

    def __init__(self) -> None:
        super().__init__(decimals=3, maximum=99.999, suffix=" %")
        with_width(self, FIELD_WIDTH)
        self.valueChanged.connect(lambda percent: self.share_changed.emit(round(percent / 100, 5)))

    def textFromValue(self, value: float) -> str:
        return f"{value:g}".replace(".", self.locale().decimalPoint())

    def show_share(self, share: float) -> None:
        if abs(share * 100 - self.value()) > 1e-4:
            with QSignalBlocker(self):
                self.setValue(share * 100)


class IndexBox(WideSpinBox):
    """Which one of many is current. It has no arrows of its own, and reports on Enter."""

    def __init__(self, on_change: Callable[[int], object]) -> None:
        super().__init__()
        self.setButtonSymbols(QDoubleSpinBox.ButtonSymbols.NoButtons)
        self.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.setKeyboardTracking(False)
        self.valueChanged.connect(lambda number: on_change(int(number)))
        self._digits = 1
        follow_zoom(self, self._fit)

    def _fit(self) -> None:
        self.setFixedWidth(px(max(64, 30 + 9 * self._digits)))

    def show_index(self, index: int | None, count: int) -> None:
        self.setEnabled(index is not None)
        self._digits = len(str(count))
        self._fit()
        self.show_number(index or 0, max(0, count - 1))


class Segments(QFrame):
    """A row of joined buttons, of which one is chosen. A value's button is named `NAME_value`."""

    chosen = Signal(str)  # by the user, never by the program

    def __init__(self, name: str, accessible_name: str, labels: Mapping[str, str]) -> None:
        super().__init__()
        named(with_role(self, "segments"), name, accessible_name)
        self.value = ""
        self.buttons = {
            value: button(text, partial(self._choose, value), "segment")
            for value, text in labels.items()
        }
        for value, each in self.buttons.items():
            named(each, f"{name}_{value.lower()}", f"{accessible_name}: {labels[value]}")
            each.setCheckable(True)
        self.setLayout(row(*self.buttons.values(), margin=1, spacing=0))
        self.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
        self.show_value(next(iter(labels)))

    def show_value(self, value: str) -> None:
        self.value = value
        for each, segment in self.buttons.items():
            segment.setChecked(each == value)

    def _choose(self, value: str) -> None:
        self.show_value(value)
        self.chosen.emit(value)
