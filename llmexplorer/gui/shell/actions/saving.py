"""Save what the user made in the app: a workspace, typed text, a picture, a report."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QFileDialog, QMessageBox, QWidget

from llmexplorer.core import workspace
from llmexplorer.core.base.disk.copies import first_few
from llmexplorer.core.base.disk.safe_writing import write_whole
from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.corpus.corpus import TYPED_NAME, LoadRequest, refuse_sources
from llmexplorer.gui.shell.actions.reporting import Reporting
from llmexplorer.gui.state.requests import Notice
from llmexplorer.gui.state.state import State
from llmexplorer.gui.text.text_panel import Editor


def _holds_text(saved: workspace.Workspace) -> bool:
    lesson = saved.view.lesson if saved.view else None
    return bool(saved.text or (lesson and any(step.workspace.text for step in lesson.steps)))


class Saving(QObject):
    workspace_saved = Signal(object)  # the LoadRequest to offer among the recent ones

    def __init__(self, window: QWidget, state: State, editor: Editor) -> None:
        super().__init__(window)
        self._window, self._state, self._editor = window, state, editor
        self.reporting = Reporting(self, state)

    def save_workspace(self) -> None:
        state = self._state
        saved = workspace.Workspace.of(
            state.corpus, state.spec, state.position, state.view, state.recipe
        )
        name = state.corpus.name.split(".")[0]
        if path := self.save_as_workspace("Workspace", name, saved):
            self.workspace_saved.emit(LoadRequest((path,)))
            if saved.text_name == TYPED_NAME and saved.text == self._editor.text():
                self._editor.document().setModified(False)

    def save_as_workspace(self, kind: str, name: str, saved: workspace.Workspace) -> Path | None:
        path = self._choose(f"Save the {kind.lower()}", name, {kind: workspace.ENDING})
        return path if path and self._write_workspace(saved, path) else None

    def _write_workspace(
        self, saved: workspace.Workspace, path: Path, with_copies: bool = True
    ) -> bool:
        """Says what text is inside, since the user may pass the file on."""
        try:
            data = workspace.encode(saved, path, with_copies)
            write_whole(path, data)
        except ExplorerError as error:
            self._state.report(error)
            return False
        copied = workspace.copied_files(data)
        inside = ["the text itself"] if _holds_text(saved) else []
        inside += [f"a whole copy of {first_few(copied)}"] if copied else []
        notice = Notice(f"Saved {path}", "note")
        if inside:
            held = f"It holds {' and '.join(inside)}, for anyone who gets it to read."
            notice = notice._replace(text=f"{notice.text}. {held}")
        if copied:
            again = partial(self._write_workspace, saved, path, with_copies=False)
            notice = notice._replace(action_label="Leave the copy out", action=again)
        self._state.requests.notice.emit(notice)
        return True

    def save_typed_text(self) -> bool:
        data = self._editor.text().encode("utf-8", "replace")
        if not data:
            self._state.requests.notice.emit(Notice("There is no typed text to save.", "note"))
        elif self.save_as("Save the typed text", "typed", {"Text": ".txt"}, lambda _: data):
            self._editor.document().setModified(False)
            return True
        return False

    def may_discard_typed_text(self) -> bool:
        if not self._editor.document().isModified() or not self._editor.text().strip():
            return True
        choices = QMessageBox.StandardButton
        offered = choices.Save | choices.Discard | choices.Cancel
        question = "Save the text that you typed?"
        answer = QMessageBox.question(self._window, "Typed text", question, offered, choices.Save)
        return answer == choices.Discard or (answer == choices.Save and self.save_typed_text())

    def save_picture(self, name: str, content: Callable[[Path], bytes]) -> bool:
        kinds = {"SVG drawing": ".svg", "PNG image": ".png"}
        return self.save_as("Save a picture", name, kinds, content) is not None

    def save_report(self) -> None:
        state = self._state
        if not state.corpus.complete or state.is_editing:
            waiting = "The corpus is still being read. Save the report when that is done."
            state.requests.notice.emit(Notice(waiting, "note"))
            return
        name = f"{state.corpus.name.split('.')[0]}-report"
        if path := self._choose("Save the report", name, {"Web page": ".html"}):
            self.reporting.start(path)

    def save_as(
        self, title: str, name: str, endings: dict[str, str], content: Callable[[Path], bytes]
    ) -> Path | None:
        path = self._choose(title, name, endings)
        if path is None:
            return None
        try:
            write_whole(path, content(path))
        except ExplorerError as error:
            self._state.report(error)
            return None
        self._state.requests.notice.emit(Notice(f"Saved {path}", "note"))
        return path

    def _choose(self, title: str, name: str, endings: dict[str, str]) -> Path | None:
        filters = {f"{kind} (*{ending})": ending for kind, ending in endings.items()}
        usual = next(iter(endings.values()))
        suggested = Path(self._state.folder) / f"{name}{usual}"
        chosen, kind = QFileDialog.getSaveFileName(
            self._window, title, str(suggested), ";;".join(filters)
        )
        if not chosen:
            return None
        try:
            path = Path(chosen)
            if path.suffix.lower() not in endings.values():
                path = Path(chosen + filters.get(kind, usual))
                if path.exists():  # the dialog asked about the name without its ending
                    raise ExplorerError(f"{path} already exists. To replace it, choose it by name.")
            refuse_sources(self._state.corpus, path, test_sets=self._state.recipe.decontaminate)
        except ExplorerError as error:
            self._state.report(error)
            return None
        return path
