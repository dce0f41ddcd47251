"""Small building blocks. Text that passes through them is never read as HTML."""

import html
import time
from collections.abc import Callable
from typing import TypeVar

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import (
    QBoxLayout,
    QDoubleSpinBox,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QProgressBar,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from llmexplorer.core.units import format_duration
from llmexplorer.core.visible import visible
from llmexplorer.core.work import Progress
from llmexplorer.gui import theme
from llmexplorer.gui.jobs import Job
from llmexplorer.gui.state import Notice

W = TypeVar("W", bound=QWidget)
L = TypeVar("L", bound=QBoxLayout)
STRETCH = None  # among the items of a row or a column


def named(widget: W, object_name: str, accessible_name: str, tooltip: str = "") -> W:
    widget.setObjectName(object_name)
    widget.setAccessibleName(accessible_name)
    if tooltip:
        widget.setToolTip(plain_tooltip(tooltip, wrap=True))
    return widget


def with_role(widget: W, role: str) -> W:
    """`role` picks the widget's look in the style sheet."""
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


def yielding_label(role: str = "muted") -> QLabel:
    """A label that takes the room that is left, and never widens the window."""
    result = label(role=role)
    result.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
    return result


def button(text: str, on_click: Callable[[], object], role: str = "") -> QPushButton:
    result = QPushButton(text, autoDefault=False)
    result.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    result.clicked.connect(lambda: on_click())
    return with_role(result, role)


def icon_button(icon: str, name: str, on_click: Callable[[], object]) -> QToolButton:
    result = QToolButton()
    result.setAutoRepeat(icon != "close")
    result.setIcon(theme.icon(icon))
    result.clicked.connect(lambda: on_click())
    return named(result, name.lower().replace(" ", "_"), name, name)


def row(*items: QWidget | QLayout | None, margin: int = 0, spacing: int = 6) -> QHBoxLayout:
    return _filled(QHBoxLayout(), items, margin, spacing)


def column(*items: QWidget | QLayout | None, margin: int = 0, spacing: int = 6) -> QVBoxLayout:
    return _filled(QVBoxLayout(), items, margin, spacing)


def _filled(layout: L, items: tuple[QWidget | QLayout | None, ...], margin: int, gap: int) -> L:
    layout.setContentsMargins(margin, margin, margin, margin)
    layout.setSpacing(gap)
    for item in items:
        if item is STRETCH:
            layout.addStretch()
        elif isinstance(item, QLayout):
            layout.addLayout(item)
        else:
            takes_the_rest = item.sizePolicy().horizontalPolicy() == QSizePolicy.Policy.Ignored
            layout.addWidget(item, int(takes_the_rest and isinstance(layout, QHBoxLayout)))
    return layout


def holder(layout: QLayout, role: str = "") -> QFrame:
    frame = with_role(QFrame(), role)
    frame.setLayout(layout)
    return frame


def rule() -> QFrame:
    return with_role(QFrame(), "rule")


def scrolling(content: QWidget) -> QScrollArea:
    area = QScrollArea(widgetResizable=True)
    area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    area.setWidget(with_role(content, "page"))
    content.setAutoFillBackground(False)
    area.viewport().setAutoFillBackground(False)
    return area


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


class Banner(QFrame):
    """A message in place, with its way out as a button. It never blocks anything."""

    def __init__(self, closable: bool = False, stacked: bool = False) -> None:
        super().__init__()
        self.notice: Notice | None = None
        self.text = label(wrap=True)
        self.text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.action = button("", self._act, "link")
        layout = (column if stacked else row)(spacing=2)
        layout.setContentsMargins(10, 6, 6, 6)
        layout.addWidget(self.text, 1)
        layout.addLayout(row(STRETCH, self.action) if stacked else row(self.action))
        if closable:
            layout.addWidget(icon_button("close", "Dismiss", lambda: self.show_notice(None)))
        self.setLayout(layout)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Maximum)
        self.hide()

    def show_notice(self, notice: Notice | None) -> None:
        self.notice = notice
        if notice:
            with_role(self, notice.kind)
            self.text.setText("\n".join(visible(line, " ") for line in notice.text.split("\n")))
            self.action.setText(notice.action_label)
            self.action.setVisible(notice.action is not None)
        self.setVisible(notice is not None)

    def _act(self) -> None:
        if self.notice and self.notice.action:
            self.notice.action()


class JobProgress(QWidget):
    """A job's stage, a bar, the time left and Cancel; shown while the job runs."""

    def __init__(self, job: Job, cancel: Callable[[], object] | None = None) -> None:
        super().__init__()
        self._stage, self._since = "", (0.0, 0.0)
        self.text = label(role="muted")
        self._bar = named(QProgressBar(maximum=1000, textVisible=False), "progress", "Progress")
        self._bar.setMinimumWidth(90)
        self.cancel = button("Cancel", cancel or job.cancel, "link")
        self.setLayout(row(self.text, self._bar, self.cancel))
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        job.started.connect(self._begin)
        job.progressed.connect(self._advance)
        job.ended.connect(self.hide)
        self.hide()

    def _begin(self) -> None:
        self._advance(Progress("Starting"))
        self.show()

    def _advance(self, progress: Progress) -> None:
        now, fraction = time.monotonic(), progress.fraction
        if progress.stage != self._stage or not self._since[1]:
            self._stage, self._since = progress.stage, (now, fraction)
        elapsed, gained = now - self._since[0], fraction - self._since[1]
        text = (
            f"{progress.stage}: {fraction * 100:.0f} %" if progress.total else f"{progress.stage}…"
        )
        if elapsed > 0.5 and gained > 0:
            text += f", {format_duration(elapsed / gained * (1 - fraction))} left"
        self.text.setText(visible(text, " "))
        self._bar.setValue(round(fraction * 1000))
