"""The menus. Everything that the app can do is here or behind a control that Tab reaches."""

import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import Protocol, cast

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QAction, QActionGroup, QKeyEvent, QKeySequence
from PySide6.QtWidgets import QAbstractSpinBox, QApplication, QComboBox, QMainWindow, QMenu, QWidget

from llmexplorer.core.base.visible import visible
from llmexplorer.gui.pages.contents import PAGE_OF_TAB, PAGES
from llmexplorer.gui.shell.actions.adding import add_files, add_folder
from llmexplorer.gui.shell.actions.file_actions import FileActions
from llmexplorer.gui.shell.actions.launcher import add_to_applications
from llmexplorer.gui.shell.actions.lessons import LessonBar
from llmexplorer.gui.shell.actions.pictures import PictureActions
from llmexplorer.gui.shell.actions.saving import Saving
from llmexplorer.gui.shell.appearance import Appearance
from llmexplorer.gui.shell.dialogs.on_demand import Dialogs
from llmexplorer.gui.shell.notices import Notices
from llmexplorer.gui.shell.toolbar import Toolbar
from llmexplorer.gui.shell.workbench import Workbench
from llmexplorer.gui.state.display import THEME_MODES
from llmexplorer.gui.state.finder import Finder
from llmexplorer.gui.state.opener import Opener
from llmexplorer.gui.state.preferences import Preferences
from llmexplorer.gui.state.state import State
from llmexplorer.gui.text.token_input import copy_selection

_TABS_WITH_A_KEY = [  # Ctrl+1 to Ctrl+9
    "Windows",
    "Batches",
    "Predictions",
    "Split words",
    "Word-level",
    "Vocabulary",
    "Train BPE",
    "Compare",
    "Documents",
]
_LOOKS = {"text": ("Te&xt", "F6"), "pieces": ("&Pieces", "F7"), "ids": ("Pieces a&nd IDs", "F8")}


class MenuTargets(Protocol):
    """What the menus act on."""

    preferences: Preferences
    opener: Opener
    finder: Finder
    files: FileActions
    saving: Saving
    dialogs: Dialogs
    appearance: Appearance
    toolbar: Toolbar
    bench: Workbench
    notices: Notices
    pictures: PictureActions
    lessons: LessonBar

    def paste(self) -> None: ...


def _add(menu: QMenu, text: str, action: Callable[[], object], *keys: str) -> QAction:
    item = menu.addAction(text)
    item.setShortcuts([QKeySequence(each) for each in keys])
    item.triggered.connect(lambda: action())
    return item


class Menus(QObject):
    def __init__(
        self, window: QMainWindow, state: State, parts: MenuTargets, menus: Sequence[QMenu]
    ) -> None:
        """Fills `menus`, which are File, Edit, View, Go and Help."""
        super().__init__(window)
        self._window, self._state, self._parts = window, state, parts
        fillers = [self._file, self._edit, self._view, self._go, self._help]
        for menu, fill in zip(menus, fillers, strict=True):
            fill(menu)
        self._guard_shortcuts(None, self._window.focusWidget())
        cast(QApplication, QApplication.instance()).focusChanged.connect(self._guard_shortcuts)
        self._state.corpus_replaced.connect(self._refresh)
        self._state.display_changed.connect(self._refresh)
        self._state.view_changed.connect(self._refresh)
        self._state.history_changed.connect(self._refresh)
        self._refresh()

    def _guard_shortcuts(self, before: QWidget | None, now: QWidget | None) -> None:
        if now and now.window() is self._window:
            now.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """Settles the keys that both a menu and the control with the focus have a use for."""
        if not isinstance(event, QKeyEvent) or event.type() != QEvent.Type.ShortcutOverride:
            return False
        key, held = event.key(), event.modifiers()
        if isinstance(watched, QComboBox) and held == Qt.KeyboardModifier.AltModifier:
            event.setAccepted(key in (Qt.Key.Key_Down, Qt.Key.Key_Up))  # they open the list
            return True
        if isinstance(watched, QAbstractSpinBox) and key in (Qt.Key.Key_Z, Qt.Key.Key_Y):
            return True  # its number is a setting, so Undo is the app's
        # On Linux, text fields would take these two for editing.
        return held == Qt.KeyboardModifier.ControlModifier and key in (Qt.Key.Key_E, Qt.Key.Key_K)

    def _file(self, menu: QMenu) -> None:
        parts, files, saving = self._parts, self._parts.files, self._parts.saving
        _add(menu, "&Open…", files.choose_files, "Ctrl+O")
        _add(menu, "Open &folder…", files.choose_folder, "Ctrl+Shift+O")
        _add(menu, "Open wor&kspace…", files.choose_workspace, "Ctrl+Alt+O")
        self._recent = menu.addMenu("Open &recent")
        self._recent.aboutToShow.connect(self._fill_recent)
        self._adding = menu.addMenu("Add to what &is open")
        _add(self._adding, "&Files…", partial(add_files, self._window, self._state, files))
        _add(self._adding, "F&older…", partial(add_folder, self._window, self._state, files))
        _add(menu, "Open the s&ample", files.open_sample)
        _add(menu, "&Type text", parts.toolbar.typing.click, "Ctrl+T")
        self._need_a_file = [
            _add(menu, "Re&load", parts.opener.reopen, "F5"),
            _add(menu, "&How it was read…", files.show_how_it_was_read),
        ]
        menu.addSeparator()
        _add(menu, "Save &workspace…", saving.save_workspace, "Ctrl+S")
        _add(menu, "Save type&d text…", saving.save_typed_text)
        self._pictures(menu.addMenu("Save &picture"))
        _add(menu, "&Save report…", saving.save_report)
        _add(menu, "&Export…", parts.dialogs.show_export, "Ctrl+E")
        menu.addSeparator()
        _add(menu, "&Clear the cache", files.clear_cache)
        _add(menu, "&Quit", self._window.close, "Ctrl+Q")

    def _pictures(self, menu: QMenu) -> None:
        parts, bench = self._parts, self._parts.bench
        _add(menu, "This &view…", partial(parts.dialogs.show_picture, parts.pictures), "Ctrl+P")
        menu.addSeparator()
        for text, title, panel in [
            ("&Token view…", "Text", bench.text),
            ("&Window diagram…", "Windows", bench.sampling.panel("Windows")),
            ("&Merge tree…", "Word", bench.sampling.word),
        ]:
            _add(menu, text, partial(parts.pictures.save, title, panel))

    def _fill_recent(self) -> None:
        self._recent.clear()
        for request in self._parts.preferences.recent:
            text = f"{request.title}  ({request.paths[0].parent})"
            open_it = partial(self._parts.files.open_recent, request)
            _add(self._recent, visible(text, " ").replace("&", "&&"), open_it)
        self._recent.addSeparator()
        forget = _add(self._recent, "&Clear this list", self._parts.preferences.recent.clear)
        forget.setEnabled(bool(self._parts.preferences.recent))

    def _edit(self, menu: QMenu) -> None:
        parts, state = self._parts, self._state
        self._undo = _add(menu, "Un&do", state.undo, "Ctrl+Z")
        self._redo = _add(menu, "&Redo", state.redo, "Ctrl+Shift+Z", "Ctrl+Y")
        menu.addSeparator()
        _add(menu, "&Copy as text", lambda: copy_selection(state, as_ids=False), "Ctrl+C")
        _add(menu, "Copy as &IDs", lambda: copy_selection(state, as_ids=True), "Ctrl+Shift+C")
        _add(menu, "Copy as pict&ure", parts.pictures.copy_front_view, "Ctrl+Shift+P")
        _add(menu, "Copy as &Python", lambda: parts.dialogs.export().copy_as_python())
        _add(menu, "Copy as co&mmand", lambda: parts.dialogs.export().copy_as_command())
        _add(menu, "P&aste and open", parts.paste, "Ctrl+V")
        menu.addSeparator()
        _add(menu, "&Find…", parts.toolbar.find_bar.focus, "Ctrl+F")
        _add(menu, "Find &next", lambda: parts.finder.step(1), "F3")
        _add(menu, "Find pre&vious", lambda: parts.finder.step(-1), "Shift+F3")

    def _view(self, menu: QMenu) -> None:
        parts, state = self._parts, self._state
        self._pages = {
            title: _add(menu, title, partial(parts.bench.show_page, title), f"Alt+{number}")
            for number, title in enumerate(PAGES, 1)
        }
        menu.addSeparator()
        self._looks = {
            look: _add(menu, text, partial(state.choose_look, look), key)
            for look, (text, key) in _LOOKS.items()
        }
        for choices in (self._pages, self._looks):
            group = QActionGroup(self)
            for item in choices.values():
                group.addAction(item).setCheckable(True)
        menu.addSeparator()
        self._switches = {
            name: _add(menu, text, partial(self._toggle, name))
            for name, text in [
                ("whitespace", "&Whitespace"),
                ("split_words", "Mark &split words"),
            ]
        }
        for switch in self._switches.values():
            switch.setCheckable(True)
        menu.addSeparator()
        _add(menu, "&Zoom in", lambda: state.zoom_by(1), "Ctrl++", "Ctrl+=")
        _add(menu, "Zoom &out", lambda: state.zoom_by(-1), "Ctrl+-")
        _add(menu, "&Actual size", lambda: state.change_display(zoom=1.0), "Ctrl+0")
        self._fill = _add(menu, "Fi&ll the window with this panel", parts.bench.toggle_fill, "F12")
        self._fill.setCheckable(True)
        _add(menu, "&Full screen", parts.appearance.toggle_full_screen, "F11")
        menu.addSeparator()
        tabs = menu.addMenu("Ta&b")
        for title in PAGE_OF_TAB:
            item = _add(tabs, title, partial(parts.bench.show_tab, title))
            if title in _TABS_WITH_A_KEY:
                item.setShortcut(QKeySequence(f"Ctrl+{_TABS_WITH_A_KEY.index(title) + 1}"))
        themes, group = menu.addMenu("&Theme"), QActionGroup(self)
        for mode in THEME_MODES:
            item = _add(
                themes, f"&{mode.capitalize()}", partial(parts.appearance.choose_theme, mode)
            )
            item.setCheckable(True)
            item.setChecked(mode == parts.preferences.theme)
            group.addAction(item)
        _add(menu, "&Reset layout", parts.appearance.reset_layout)

    def _go(self, menu: QMenu) -> None:
        parts, state = self._parts, self._state
        _add(menu, "&Go to…", parts.dialogs.show_go_to, "Ctrl+G")
        menu.addSeparator()
        _add(menu, "&Next window", lambda: state.step_window(1), "Alt+Right")
        _add(menu, "&Previous window", lambda: state.step_window(-1), "Alt+Left")
        _add(menu, "Next &batch", lambda: state.step_batch(1), "Alt+Down")
        _add(menu, "Previous b&atch", lambda: state.step_batch(-1), "Alt+Up")
        _add(menu, "Pla&y or pause", parts.bench.toggle_play, "F9")
        menu.addSeparator()
        for text, name, keys in [
            ("The &text", "token_view", "Ctrl+L"),
            ("&Sampling", "max_length", "Ctrl+M"),
            ("&Word", "word", "Ctrl+I"),
            ("To&kenizer", "tokenizer", "Ctrl+K"),
        ]:
            _add(menu, text, partial(parts.bench.focus, name), keys)
        _add(menu, "The &model", partial(parts.bench.focus, "model", "Model"), "Ctrl+Shift+M")
        _add(menu, "The n&otice", parts.notices.focus, "Ctrl+Shift+N")

    def _help(self, menu: QMenu) -> None:
        dialogs, lessons = self._parts.dialogs, self._parts.lessons
        _add(menu, "&Lessons and keys", partial(dialogs.show_help, lessons.open_lesson), "F1")
        _add(menu, "&Next step of the lesson", lessons.go_on, "Alt+PgDown")
        _add(menu, "&Previous step of the lesson", partial(lessons.step_by, -1), "Alt+PgUp")
        _add(menu, "Add this view as a &step…", lessons.add_step)
        if sys.platform == "linux":
            _add(menu, "Add to the applications &menu", partial(add_to_applications, self._state))
        menu.addSeparator()
        _add(menu, "&About llmexplorer", dialogs.show_about)

    def _toggle(self, name: str) -> None:
        self._state.change_display(**{name: not getattr(self._state.display, name)})

    def _refresh(self) -> None:
        for name, switch in self._switches.items():
            switch.setChecked(getattr(self._state.display, name))
        view = self._state.view
        self._looks[view.look].setChecked(True)
        self._pages[self._parts.bench.page.title].setChecked(True)
        self._adding.setEnabled(self._state.can_add_paths)
        self._undo.setEnabled(self._state.can_undo)
        self._redo.setEnabled(self._state.can_redo)
        self._fill.setChecked(bool(view.filled))
        for item in self._need_a_file:
            item.setEnabled(self._state.corpus.request is not None)
