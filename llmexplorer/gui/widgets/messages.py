"""Widgets that tell the user something: a message with its fix, and a job's progress."""

import time
from collections.abc import Callable, Sequence
from itertools import count
from weakref import WeakSet

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QProgressBar, QSizePolicy, QWidget
from shiboken6 import isValid

from llmexplorer.core.base.units import format_duration
from llmexplorer.core.base.visible import visible
from llmexplorer.core.base.work import Progress
from llmexplorer.gui.state.requests import Notice
from llmexplorer.gui.state.running.jobs import Job
from llmexplorer.gui.widgets.controls import (
    STRETCH,
    button,
    column,
    icon_button,
    label,
    named,
    row,
    set_margins,
    with_role,
)
from llmexplorer.gui.widgets.labels import SteadyLabel
from llmexplorer.gui.widgets.zoom import follow_zoom, px

_GRAVITY = {"note": 0, "warning": 1, "error": 2}
_ARRIVALS = count(1)


class Banner(QFrame):
    """A message in place, with its fix as a button. It never blocks anything."""

    def __init__(
        self, closable: bool = False, stacked: bool = False, padding: int = 6, steady: bool = False
    ) -> None:
        """A `steady` banner asks for no width, and its text can change at little cost."""
        super().__init__()
        self.notice: Notice | None = None
        self.text = label(wrap=True)
        self.text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.action = button("", self._act, "link")
        self._details = button("", self._show_details, "link")
        layout = column(spacing=2) if stacked else row(spacing=2)
        set_margins(layout, 10, padding, 6, padding)
        layout.addWidget(SteadyLabel(self.text) if steady else self.text, 1)
        buttons = self.action, self._details
        layout.addLayout(row(STRETCH, *buttons) if stacked else row(*buttons))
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
            self._details.setText(notice.details_label)
            self._details.setVisible(notice.details is not None)
        self._show_or_hide()

    def _show_or_hide(self) -> None:
        self.setVisible(self.notice is not None)

    def _show_details(self) -> None:
        if self.notice and self.notice.details:
            self.notice.details()

    def _act(self) -> None:
        if self.notice and self.notice.action:
            self.notice.action()


class SoleBanner(Banner):
    """Of all these in a window, one shows: the gravest, and of equals the latest. The rest wait.

    One that can be closed is news, and counts as grave as any that it finds there.
    One that `is_passing` answers what the user just did, and goes first for its few seconds.
    """

    def __init__(
        self,
        closable: bool = False,
        stacked: bool = False,
        padding: int = 6,
        steady: bool = False,
        is_passing: bool = False,
    ) -> None:
        super().__init__(closable, stacked, padding, steady)
        self._is_closable, self._is_passing = closable, is_passing
        self._rank = False, 0, 0
        _BANNERS.add(self)

    def show_notice(self, notice: Notice | None) -> None:
        if notice is None and self.notice is None:
            return
        if notice and (self.notice is None or self.notice.text != notice.text):
            notices = [notice]
            if self._is_closable and notice.kind != "note":
                others = _banners_in(self.window())
                notices += [each.notice for each in others if each.notice and each is not self]
            gravity = max(_GRAVITY[each.kind] for each in notices)
            self._rank = self._is_passing, gravity, next(_ARRIVALS)
        super().show_notice(notice)

    def _show_or_hide(self) -> None:
        show_gravest_banner(self.window())


_BANNERS: WeakSet[SoleBanner] = WeakSet()


def _banners_in(window: QWidget) -> list[SoleBanner]:
    return [each for each in _BANNERS if isValid(each) and each.window() is window]


def show_gravest_banner(window: QWidget) -> None:
    """Chooses among the `SoleBanner`s whose place is in sight."""
    banners = _banners_in(window)
    waiting = [
        banner
        for banner in banners
        if banner.notice and (place := banner.parentWidget()) and place.isVisibleTo(window)
    ]
    gravest = max(waiting, key=lambda banner: banner._rank, default=None)
    for banner in banners:
        banner.setVisible(banner is gravest)


class JobProgress(QWidget):
    """A job's stage, a bar, the time left and Cancel; shown while the job runs."""

    def __init__(self, job: Job, cancel: Callable[[], object] | None = None) -> None:
        super().__init__()
        self._stage = ""
        self._first_time = self._first_fraction = 0.0  # of the stage's first real report
        self.text = label(role="muted")
        self._bar = named(QProgressBar(maximum=1000, textVisible=False), "progress", "Progress")
        follow_zoom(self, lambda: self._bar.setMinimumWidth(px(90)))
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
        if progress.stage != self._stage or not self._first_fraction:
            self._stage, self._first_time, self._first_fraction = progress.stage, now, fraction
        elapsed, gained = now - self._first_time, fraction - self._first_fraction
        text = (
            f"{progress.stage}: {fraction * 100:.0f} %" if progress.total else f"{progress.stage}…"
        )
        if elapsed > 0.5 and gained > 0:
            text += f", {format_duration(elapsed / gained * (1 - fraction))} left"
        self.text.setText(visible(text, " "))
        self._bar.setValue(round(fraction * 1000))


def listed(words: Sequence[str]) -> str:
    """Returns "a", "a and b", or "a, b and c"."""
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))
