"""Save the report, as a job."""

from pathlib import Path

from PySide6.QtCore import QObject, QUrl
from PySide6.QtGui import QDesktopServices

from llmexplorer.core.base.disk.safe_writing import write_whole
from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.gui.state.requests import Notice
from llmexplorer.gui.state.running.jobs import Job, in_process_if_large
from llmexplorer.gui.state.state import State


class Reporting(QObject):
    def __init__(self, parent: QObject, state: State) -> None:
        super().__init__(parent)
        self._state = state
        self.job = Job(self)
        self.job.failed.connect(state.report)

    def start(self, path: Path) -> None:
        from llmexplorer.core.report.saving import report_bytes

        state = self._state
        work = in_process_if_large(report_bytes, state.corpus, state.recipe, state.spec_in_effect)
        self.job.start(work, lambda page: self._write(path, page))

    def _write(self, path: Path, page: bytes) -> None:
        try:
            write_whole(path, page)
        except ExplorerError as error:
            self._state.report(error)
            return
        url = QUrl.fromLocalFile(str(path.absolute()))
        notice = Notice(f"Saved {path}", "note", "Open it", lambda: QDesktopServices.openUrl(url))
        self._state.requests.notice.emit(notice)
