"""Progress for work that is mostly over at once, in a narrow card."""

from collections.abc import Callable

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QSizePolicy, QWidget

from llmexplorer.gui.state.running.jobs import Job
from llmexplorer.gui.widgets.controls import column
from llmexplorer.gui.widgets.messages import JobProgress

_PATIENCE = 200  # milliseconds


class SlowProgress(QWidget):
    """Appears only once the job has run for a while, so that quick ones move nothing."""

    def __init__(self, job: Job, cancel: Callable[[], object] | None = None) -> None:
        super().__init__()
        progress = JobProgress(job, cancel)
        progress.text.setWordWrap(True)
        self.setLayout(column(progress))
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Maximum)
        timer = QTimer(self, singleShot=True, interval=_PATIENCE)
        timer.timeout.connect(self.show)
        job.started.connect(timer.start)
        job.ended.connect(timer.stop)
        job.ended.connect(self.hide)
        self.hide()
