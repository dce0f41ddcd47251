"""Add files or a folder to those that are open. The recipe and the way of reading stay."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QWidget

from llmexplorer.core.opening import OpenRequest
from llmexplorer.gui.shell.actions.file_actions import FileActions
from llmexplorer.gui.state.requests import Notice
from llmexplorer.gui.state.state import State


def add_paths(state: State, files: FileActions, paths: Iterable[str]) -> None:
    """Nothing can join typed text or tokens, so there the paths open by themselves."""
    if not state.can_add_paths:
        files.open_paths(paths)
        return
    request = OpenRequest.again(state.corpus)
    shown = {path.resolve() for path in request.paths}
    if added := [Path(path) for path in paths if Path(path).resolve() not in shown]:
        files.open(replace(request, paths=(*request.paths, *added)))
    else:
        state.requests.notice.emit(Notice("That is open already.", "note"))


def add_files(window: QWidget, state: State, files: FileActions) -> None:
    if paths := QFileDialog.getOpenFileNames(window, "Add to what is open", state.folder)[0]:
        add_paths(state, files, paths)


def add_folder(window: QWidget, state: State, files: FileActions) -> None:
    if folder := QFileDialog.getExistingDirectory(window, "Add to what is open", state.folder):
        add_paths(state, files, [folder])
