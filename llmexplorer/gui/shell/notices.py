"""Notices have a row of their own above the status bar, so that they cover nothing."""

from typing import cast

from PySide6.QtCore import QObject, Qt, QTimer
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QAbstractButton, QBoxLayout, QMainWindow, QWidget

from llmexplorer.gui.shell.status_bar import StatusBar
from llmexplorer.gui.state.requests import Notice
from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets.messages import SoleBanner

_SHORTEST_MS, _MS_A_CHARACTER = 3000, 40
_UNDER_THE_TOOLBAR = 1


class _NoticeBanner(SoleBanner):
    def __init__(self, window: QMainWindow, name: str, is_passing: bool = False) -> None:
        super().__init__(closable=True, padding=2, is_passing=is_passing)
        self.setObjectName(name)
        self.setParent(window)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self.show_notice(None)
        else:
            super().keyPressEvent(event)


class Notices(QObject):
    """An error or a warning stays until it is dismissed, or its page is left. A success passes.

    A success that the status bar has room for stands there, and so moves nothing.
    """

    def __init__(self, window: QMainWindow) -> None:
        super().__init__(window)
        self._window = window
        self.lasting = _NoticeBanner(window, "notice")
        self._passing = _NoticeBanner(window, "success", is_passing=True)
        self._reading_time = QTimer(self, singleShot=True)
        self._reading_time.timeout.connect(self._end_reading)
        self._arriving = QTimer(self, singleShot=True, interval=0)
        self._page = ""

    def follow_pages(self, state: State) -> None:
        def follow() -> None:
            before, self._page = self._page, state.view.page
            # What one action both says and turns the page for belongs to the new page.
            if before != self._page and not self._arriving.isActive():
                self.show(None)

        self._page = state.view.page
        state.view_changed.connect(follow)

    def add_on_top(self, banner: SoleBanner) -> None:
        self._rows().insertWidget(_UNDER_THE_TOOLBAR, banner)
        banner.show_notice(banner.notice)

    def show(self, notice: Notice | None) -> None:
        self._withdraw_success()
        self._arriving.start()
        if notice is None:
            self.lasting.show_notice(None)
        elif notice.kind != "note":
            self._show_in(self.lasting, notice)
        else:
            self._reading_time.start(_SHORTEST_MS + _MS_A_CHARACTER * len(notice.text))
            if notice.action or notice.details or not self._status_bar().has_room_for(notice.text):
                self._show_in(self._passing, notice)
            else:
                self._status_bar().show_success(notice.text)

    def focus(self) -> None:
        """Moves the focus to the first button of the message that is shown."""
        for banner in self._window.findChildren(SoleBanner):
            for button in banner.findChildren(QAbstractButton):
                if button.isVisible():
                    button.setFocus(Qt.FocusReason.ShortcutFocusReason)
                    return

    def _rows(self) -> QBoxLayout:
        return cast(QBoxLayout, cast(QWidget, self._window.centralWidget()).layout())

    def _status_bar(self) -> StatusBar:
        return cast(StatusBar, self._window.statusBar())

    def _show_in(self, banner: SoleBanner, notice: Notice) -> None:
        if self._rows().indexOf(banner) < 0:
            self._rows().addWidget(banner)
        banner.show_notice(notice)

    def _withdraw_success(self) -> None:
        self._passing.show_notice(None)
        self._status_bar().show_success("")

    def _end_reading(self) -> None:
        banner = self._passing
        is_in_use = banner.underMouse() or banner.isAncestorOf(self._window.focusWidget())
        if banner.isVisible() and is_in_use:
            self._reading_time.start()
        else:
            self._withdraw_success()
