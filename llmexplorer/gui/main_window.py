"""The app's main window: it makes the parts, wires them together, and remembers them."""

import os
from collections.abc import Iterable
from dataclasses import asdict
from functools import partial
from pathlib import Path

from PySide6.QtCore import QMimeData, Qt, QTimer
from PySide6.QtGui import (
    QCloseEvent,
    QDragEnterEvent,
    QDropEvent,
    QKeyEvent,
    QPaintEvent,
    QResizeEvent,
)
from PySide6.QtWidgets import QApplication, QDialog, QMainWindow

from llmexplorer.core.base.visible import visible
from llmexplorer.core.base.work import finish
from llmexplorer.core.building.builder import corpus_of_text
from llmexplorer.core.corpus.corpus import TYPED_NAME
from llmexplorer.core.plan.presets import suits
from llmexplorer.core.tokenizers.registry import get_tokenizer, is_a_name
from llmexplorer.gui.shell.actions.file_actions import FileActions, SourceWatch
from llmexplorer.gui.shell.actions.lessons import LessonBar
from llmexplorer.gui.shell.actions.pictures import PictureActions
from llmexplorer.gui.shell.actions.saving import Saving
from llmexplorer.gui.shell.appearance import Appearance
from llmexplorer.gui.shell.dialogs.on_demand import Dialogs
from llmexplorer.gui.shell.notices import Notices
from llmexplorer.gui.shell.session import Session
from llmexplorer.gui.shell.status_bar import StatusBar
from llmexplorer.gui.shell.toolbar import Toolbar
from llmexplorer.gui.shell.workbench import Workbench
from llmexplorer.gui.state.finder import Finder
from llmexplorer.gui.state.opener import Opener
from llmexplorer.gui.state.preferences import Preferences
from llmexplorer.gui.state.requests import Notice
from llmexplorer.gui.state.running.jobs import Job
from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets import theme
from llmexplorer.gui.widgets.cards import STARTING, Lazy
from llmexplorer.gui.widgets.controls import column, holder, named, scrolling
from llmexplorer.gui.widgets.tab_order import move_focus
from llmexplorer.gui.widgets.zoom import control_zoom, follow_zoom, set_zoom

_MENUS = ("&File", "&Edit", "&View", "&Go", "&Help")


class MainWindow(QMainWindow):
    """`MainWindow()` and `open_paths` are public."""

    def __init__(self, *, with_sample: bool = True, for_programs: bool = True) -> None:
        super().__init__()
        # The app's own start has chosen the style, since asking for it loads much of Qt.
        if for_programs and QApplication.style().name() != "fusion":
            QApplication.setStyle("Fusion")
        self.preferences = Preferences.load()
        self.state = state = State(self, finish(corpus_of_text("", get_tokenizer(), name="")))
        state.change_display(**asdict(self.preferences.display))
        state.display_changed.connect(self._fit_zoom)  # before any view
        set_zoom(state.display.zoom, self.screen().availableSize())
        follow_zoom(self, lambda: theme.apply(self, self.preferences.theme))
        self.bench = Workbench(state)
        if for_programs:  # they find its tables by name, shown or not
            self.bench.sampling.panel("Batches")
        self.dialogs = Dialogs(self, state)
        self.appearance = Appearance(self, state, self.preferences, self.bench)
        self.saving = Saving(self, state, self.bench.editor)
        self.opener = Opener(self, state, self._may_replace_typed_text)
        self._session: Session = Session(self, state, self.opener)
        self._is_shut_down = False
        self.finder = Finder(self, state)
        SourceWatch(self, state, self.opener.reopen)
        self.files = FileActions(self, state, self.opener)
        self.pictures = PictureActions(state, self.bench, self.saving)
        self.lessons = LessonBar(state, self.opener, self.saving, self.bench)
        self.toolbar = Toolbar(
            self,
            state,
            self.finder,
            self.files.choose_files,
            self.toggle_typing,
            self.bench.show_page,
            self.dialogs.show_export,
        )
        self._arrange()
        # Events may be handled before the first frame, and must not find the parts unstyled:
        # a layout would keep those sizes.
        self.ensurePolished()
        self._connect()
        self._restore(with_sample)
        self.setProperty(STARTING, True)
        if for_programs:
            self._finish()

    def open_paths(self, paths: Iterable[str | os.PathLike[str]]) -> None:
        """Opens files, folders, an export or a workspace. It returns at once; loading goes on."""
        self.files.open_paths([paths] if isinstance(paths, str | os.PathLike) else paths)

    def open_model(self, source: str, heads: int | None, with_its_tokenizer: bool) -> None:
        """Takes the model that the command named, once the corpus is open: it may bring another."""
        model = self.state.model

        def take_tokenizer() -> None:
            if model.facts and (model.is_usable or model.problem):
                model.changed.disconnect(take_tokenizer)
                fix = model.problem.fix if model.problem else None
                if fix and "tokenizer" in fix.changes and model.source == chosen:
                    self.state.change_settings(fix.changes)

        if self.opener.job.running:
            again = partial(self.open_model, source, heads, with_its_tokenizer)
            self.opener.job.ended.connect(again, Qt.ConnectionType.SingleShotConnection)
            return
        model.choose(source, heads)
        chosen = model.source
        if with_its_tokenizer:
            model.changed.connect(take_tokenizer)
        if self.state.view.page != "Model":
            self.bench.show_tab("Loss")

    def _arrange(self) -> None:
        self.notices = Notices(self)
        self.state.requests.notice.connect(self.notices.show)
        # A page that is zoomed beyond its room scrolls, so that the app never outgrows the screen.
        pages = named(scrolling(self.bench), "pages", "")
        layout = column(self.toolbar, self.lessons, pages)
        layout.setContentsMargins(10, 2, 10, 0)
        layout.setStretchFactor(pages, 1)
        self.setMinimumSize(640, 400)
        self.setCentralWidget(holder(layout))
        self.setStatusBar(
            StatusBar(self.state, self.opener.job, self.finder.job, self.saving.reporting.job)
        )
        self._menus = [self.menuBar().addMenu(title) for title in _MENUS]
        self.setAcceptDrops(True)
        self.bench.text.view.setFocus()

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.property(STARTING):
            QTimer.singleShot(0, self, self._finish)

    def _finish(self) -> None:
        """Fills the cards and the menus. The first frame has only the text, to be there sooner."""
        from llmexplorer.gui.shell.menus import Menus

        if not self.property(STARTING):
            return
        self.setProperty(STARTING, False)
        self.bench.sampling.fill_cards()
        for waiting in filter(Lazy.isVisible, self.findChildren(Lazy)):
            waiting.widget()
        Menus(self, self.state, self, self._menus)
        self.setWindowIcon(theme.icon("llmexplorer"))

    def _connect(self) -> None:
        self.state.corpus_replaced.connect(self._follow_corpus)
        self.files.opened.connect(self.preferences.remember)
        self.opener.edited.connect(self.preferences.remember)
        self.files.typed_text_restored.connect(self.bench.editor.load)
        self.files.typed_text_resumed.connect(self._resume_typing)
        self._session.due.connect(self._save_session)
        self.bench.editor.textChanged.connect(self._session.note_change)
        self.saving.workspace_saved.connect(self._session.note_change)
        self.saving.workspace_saved.connect(self.preferences.remember)
        self.lessons.typing_wanted.connect(self.toggle_typing)
        self.bench.editor.edited.connect(self._show_typed_text)
        self.toolbar.find_bar.submitted.connect(self.bench.show_search)
        self.toolbar.opening.folder_wanted.connect(self.files.choose_folder)
        self.notices.follow_pages(self.state)

    def _restore(self, with_sample: bool) -> None:
        self.appearance.restore_layout()
        text, is_unsaved = self._session.typed
        self.bench.editor.load(text)
        self.bench.editor.document().setModified(is_unsaved)
        if with_sample:
            self.files.open_sample()
        wanted = self.preferences.tokenizer
        if not (with_sample and self._session.resume(self.files)):
            if with_sample and suits(self.preferences.sampling, self.state.corpus):
                self.state.set_spec(self.preferences.sampling)
                self.state.forget_history()
            is_there = is_a_name(wanted) or os.path.exists(wanted)
            if is_there and wanted != self.state.corpus.tokenizer.source:
                self.opener.switch_tokenizer(wanted)
        if self.opener.job.running:
            once = Qt.ConnectionType.SingleShotConnection
            self.state.corpus_replaced.connect(self._remark_on_tokenizer, once)

    def _may_replace_typed_text(self) -> bool:
        return (
            self.opener.request.paths == (self._session.path,)
            or self.saving.may_discard_typed_text()
        )

    def _resume_typing(self, text: str) -> None:
        """The editor may be a moment ahead of the text that was shown."""
        if not self.bench.editor.text():
            self.bench.editor.load(text)
        elif self.bench.editor.text() != text:
            self._show_typed_text()

    def _remark_on_tokenizer(self) -> None:
        """Says so if the start has brought back a tokenizer file, which may be a toy."""
        tokenizer = self.state.corpus.tokenizer
        if tokenizer.source == self.preferences.tokenizer and not is_a_name(tokenizer.source):
            text = f"The tokenizer is still {Path(tokenizer.source).name}, from last time."
            back = partial(self.opener.switch_tokenizer, "gpt2")
            self.state.requests.notice.emit(Notice(text, "warning", "Use gpt2", back))

    def show_sample_if_blank(self) -> None:
        """Shows the sample if what was named at the start could not be opened."""
        if not self.state.corpus.name and not self.opener.job.running:
            notice = self.notices.lasting.notice
            self.files.open_sample()
            self.notices.show(notice)

    def _follow_corpus(self) -> None:
        corpus = self.state.corpus
        name = visible(corpus.name, " ").replace("[*]", "[*][*]")  # Qt's mark for "modified"
        self.setWindowTitle(f"{name} – llmexplorer")
        self._show_editor(corpus.is_typed)

    def _show_editor(self, shown: bool) -> None:
        self.bench.show_editor(shown)
        self.toolbar.typing.setChecked(shown)

    def toggle_typing(self) -> None:
        """Shows or hides the editor. Its text stays in it while other things are open."""
        self._show_editor(not self.bench.is_typing)
        if self.bench.is_typing:
            self.bench.editor.setFocus()
            self._show_typed_text()

    def _show_typed_text(self) -> None:
        if self.bench.is_typing:
            self.opener.show_text(self.bench.editor.text(), TYPED_NAME)

    def resizeEvent(self, event: QResizeEvent) -> None:
        before = control_zoom()
        self._fit_zoom()
        if control_zoom() != before:
            self.state.redisplay()

    def _fit_zoom(self) -> None:
        set_zoom(self.state.display.zoom, self.size())

    def focusNextPrevChild(self, is_forwards: bool) -> bool:
        return move_focus(self, is_forwards)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Takes an Escape that nothing else had a use for."""
        if event.key() != Qt.Key.Key_Escape:
            super().keyPressEvent(event)
        elif self.state.view.filled:
            self.state.change_view(filled="")
        else:
            self.notices.show(None)

    def paste(self) -> None:
        """Takes a paste that no text box had a use for."""
        if content := QApplication.clipboard().mimeData():
            self._open_content(content)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        content, is_from_outside = event.mimeData(), event.source() is None
        event.setAccepted(bool(_files_in(content) or (is_from_outside and _text_in(content))))

    def dropEvent(self, event: QDropEvent) -> None:
        paths = _files_in(event.mimeData())
        if paths and event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            from llmexplorer.gui.shell.actions.adding import add_paths

            add_paths(self.state, self.files, paths)
        else:
            event.setDropAction(Qt.DropAction.CopyAction)  # or its source may delete it
            self._open_content(event.mimeData())

    def _open_content(self, content: QMimeData) -> None:
        if paths := _files_in(content):
            self.open_paths(paths)
        elif (text := _text_in(content)) and self.saving.may_discard_typed_text():
            self.bench.editor.load(text)
            self.opener.show_text(self.bench.editor.text(), TYPED_NAME, is_new=True)

    def closeEvent(self, event: QCloseEvent) -> None:
        event.setAccepted(self._save_session() or self.saving.may_discard_typed_text())
        if event.isAccepted():
            self.shut_down()

    def _save_session(self) -> bool:
        """Returns whether the typed text will come back."""
        if self._is_shut_down:  # stopping the jobs has taken back what was on its way
            return True
        self.appearance.remember_layout()
        preferences, state, editor = self.preferences, self.state, self.bench.editor
        preferences.display = state.lasting_display
        preferences.tokenizer = state.corpus.tokenizer.source
        preferences.save()
        return self._session.save(editor.text(), editor.document().isModified())

    def shut_down(self) -> None:
        """Save the session, and stop every job, so that none leaves a file behind."""
        self._session.is_ending = True
        self._save_session()
        self._is_shut_down = True
        for dialog in self.findChildren(QDialog):
            dialog.close()
        for timer in self.findChildren(QTimer):
            timer.stop()
        for job in self.findChildren(Job):
            job.shut_down()


def _files_in(content: QMimeData) -> list[str]:
    return [url.toLocalFile() for url in content.urls() if url.isLocalFile()]


def _text_in(content: QMimeData) -> str:
    text = content.text()
    return text if text.strip() else ""
