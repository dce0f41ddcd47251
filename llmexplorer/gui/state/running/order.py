"""The order of the training windows. A long shuffle runs as a job, once the settings rest."""

from dataclasses import replace

from PySide6.QtCore import QObject, QTimer, Signal

from llmexplorer.core.base.work import finish
from llmexplorer.core.sampling.batches import Batches
from llmexplorer.core.sampling.shuffle import MOST_SHUFFLED_WINDOWS, order_batches
from llmexplorer.core.sampling.windows import Windows
from llmexplorer.gui.state.running.jobs import Job

_SHUFFLED_AT_ONCE = 3000  # windows: about two milliseconds
_SHUFFLE_DELAY_MS = 150  # more wait until the spin box rests


class TrainingOrder(QObject):
    arrived = Signal()  # a shuffled order that had to be waited for

    def __init__(self, parent: QObject, windows: Windows) -> None:
        super().__init__(parent)
        self._windows = windows
        self.batches: Batches | None = Batches(windows)  # None until a shuffled order is known
        self._job = Job(self)
        self._timer = QTimer(self, singleShot=True, interval=_SHUFFLE_DELAY_MS)
        self._timer.timeout.connect(self._start_shuffle)

    @property
    def can_shuffle(self) -> bool:
        return self._windows.count <= MOST_SHUFFLED_WINDOWS

    def follow(self, windows: Windows, are_final: bool) -> None:
        """Orders these windows at once if that is quick, else in a job once they are final."""
        known, self._windows = self.batches, windows
        self._job.cancel()
        self._timer.stop()
        if not windows.spec.shuffle:
            self.batches = Batches(windows)
        elif known and known.order is not None and _same_order(known.windows, windows):
            self.batches = replace(known, windows=windows)
        elif windows.count <= _SHUFFLED_AT_ONCE:
            self.batches = finish(order_batches(windows, invertible=True))
        else:
            self.batches = None
            if are_final and self.can_shuffle:
                self._timer.start()

    def _start_shuffle(self) -> None:
        self._job.start(order_batches(self._windows, invertible=True), self._take)

    def _take(self, batches: Batches) -> None:
        self.batches = batches
        self.arrived.emit()


def _same_order(before: Windows, after: Windows) -> bool:
    return (before.count, before.spec.seed) == (after.count, after.spec.seed)
