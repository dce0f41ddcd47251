"""The main window: it wires the state, the panels and the menus together."""

import os
from collections.abc import Iterable

from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QKeySequence
from PySide6.QtWidgets import QCheckBox, QMainWindow

from llmexplorer.core.corpus import cache
from llmexplorer.core.corpus.building import TYPED_NAME, corpus_of_text
from llmexplorer.core.resources import SAMPLE_NAME
from llmexplorer.core.tokenizers.registry import get_tokenizer
from llmexplorer.core.work import finish
from llmexplorer.gui import theme
from llmexplorer.gui.descriptions import corpus_line, corpus_title, selection_line
from llmexplorer.gui.file_actions import FileActions
from llmexplorer.gui.finder import Finder
from llmexplorer.gui.jobs import Job
from llmexplorer.gui.messages import Banner, JobProgress
from llmexplorer.gui.opener import Opener, sample_text
from llmexplorer.gui.panels.export import ExportDialog
from llmexplorer.gui.panels.find_bar import FindBar
from llmexplorer.gui.panels.go_to import GoToDialog
from llmexplorer.gui.state import State
from llmexplorer.gui.tokenizer_box import TokenizerBox
from llmexplorer.gui.views.token_input import copy_selection
from llmexplorer.gui.widgets import button, column, holder, label, named, row, yielding_label
from llmexplorer.gui.workbench import Workbench


class MainWindow(QMainWindow):
    def __init__(self) -> None:
        super().__init__()
        theme.apply(self, "system")
        self.state = state = State(self, finish(corpus_of_text("", get_tokenizer())))
        self.opener = Opener(self, state)
        self.files = FileActions(self, state, self.opener)
        self.bench = Workbench(state)
        self.banner = Banner(closable=True)
        self._export: ExportDialog | None = None
        switches = [QCheckBox(text) for text in ("IDs", "Whitespace")]
        for switch in switches:
            switch.setChecked(True)
        switches[0].toggled.connect(lambda on: state.change_display(ids=on))
        switches[1].toggled.connect(lambda on: state.change_display(whitespace=on))
        self.finder = Finder(self, state)
        self.find_bar = FindBar(state, self.finder)
        tokenizers = TokenizerBox("tokenizer", "Tokenizer")
        tokenizers.requested.connect(state.tokenizer_requested)
        state.corpus_replaced.connect(lambda: tokenizers.show_tokenizer(state.corpus.tokenizer))
        tools = row(
            button("Open…", self.files.choose_files),
            button("Type text", self._type),
            tokenizers,
            *switches,
            self.find_bar,
            button("Export…", self._show_export, "primary"),
        )
        layout = column(tools, self.banner, self.bench, spacing=8)
        layout.setContentsMargins(10, 2, 10, 0)
        layout.setStretch(2, 1)
        self.setCentralWidget(holder(layout))
        self._facts, self._selection = yielding_label(), label(role="muted")
        self.statusBar().addWidget(self._facts, 1)
        self.statusBar().addPermanentWidget(named(JobProgress(self.opener.job), "loading", ""))
        self.statusBar().addPermanentWidget(JobProgress(self.finder.job))
        self.statusBar().addPermanentWidget(self._selection)
        self.find_bar.submitted.connect(lambda: self.bench.show_tab("Hits"))
        menu = self.menuBar().addMenu("&File")
        for text, keys, action in [
            ("&Open…", "Ctrl+O", self.files.choose_files),
            ("Open &folder…", "Ctrl+Shift+O", self.files.choose_folder),
            ("Reopen with e&ncoding…", "", self.files.reopen_with_encoding),
            ("&Find", "Ctrl+F", self.find_bar.focus),
            ("&Export…", "Ctrl+E", self._show_export),
            ("&Go to…", "Ctrl+G", lambda: GoToDialog(self, state).open()),
            ("Copy as &IDs", "Ctrl+Shift+C", lambda: copy_selection(state, as_ids=True)),
            ("Clear the &cache", "", cache.clear),
            ("&Quit", "Ctrl+Q", self.close),
        ]:
            menu.addAction(text, QKeySequence(keys), action)
        state.noticed.connect(self.banner.show_notice)
        state.selection_changed.connect(self._describe)
        self.opener.scroll_requested.connect(self.bench.token_view.scroll_to)
        self.bench.editor.edited.connect(
            lambda: self.opener.show_text(self.bench.editor.text(), TYPED_NAME)
        )
        self.setAcceptDrops(True)
        self.resize(1440, 860)
        self.opener.show_text(sample_text(), SAMPLE_NAME)

    def open_paths(self, paths: Iterable[str | os.PathLike[str]]) -> None:
        self.bench.editor.hide()
        self.files.open_paths(paths)

    def _type(self) -> None:
        self.bench.editor.show()
        self.bench.editor.setFocus()
        self.bench.editor.edited.emit()

    def _show_export(self) -> None:
        self._export = self._export or ExportDialog(self, self.state)
        self._export.show()

    def _describe(self) -> None:
        self.setWindowTitle(f"{corpus_title(self.state.corpus)} – llmexplorer")
        self._facts.setText(corpus_line(self.state.corpus))
        self._selection.setText(selection_line(self.state))

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(any(url.isLocalFile() for url in event.mimeData().urls()))

    def dropEvent(self, event: QDropEvent) -> None:
        self.open_paths(url.toLocalFile() for url in event.mimeData().urls())

    def closeEvent(self, event: QCloseEvent) -> None:
        for job in self.findChildren(Job):
            job.shut_down()
