"""Which window and which batch are current, as the plan changes under them."""

from dataclasses import replace

from PySide6.QtCore import QObject, QTimer, Signal

from llmexplorer.core.base.work import finish
from llmexplorer.core.plan.plan import Plan
from llmexplorer.core.sampling.batches import Batches
from llmexplorer.core.sampling.shuffle import MOST_SHUFFLED_WINDOWS, order_batches
from llmexplorer.core.sampling.windows import Windows
from llmexplorer.gui.state.running.jobs import Job

_SHUFFLED_AT_ONCE = 3000  # windows: about two milliseconds
_SHUFFLE_DELAY_MS = 150  # more wait until the spin box rests


class TrainingOrder(QObject):
    """A long shuffle runs as a job, once the settings rest."""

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


class WindowCursor(QObject):
    """It counts in positions of the plan's stream. Only `State` uses it."""

    moved = Signal()
    went_to = Signal(object)  # the range of tokens with which the window starts

    def __init__(self, parent: QObject, plan: Plan) -> None:
        super().__init__(parent)
        self._plan = plan
        self.order = TrainingOrder(self, plan.training)
        self.anchor = 0  # the current window is the one nearest to this position
        self.picked: int | None = None  # the position by which the selection was made, if by one
        self._on_first_batch = True  # until the user moves, whatever the order
        self._is_ahead = False  # the anchor counts through a stream that has yet to come

    @property
    def side(self) -> Windows:
        return self._plan.side_of(self.anchor)

    @property
    def window_index(self) -> int | None:
        return self.side.nearest(self.anchor) if self.side.count else None

    def batches_of(self, side: Windows) -> Batches | None:
        return self.order.batches if side is self._plan.training else Batches(side)

    @property
    def batch_index(self) -> int | None:
        batches, window_index = self.batches_of(self.side), self.window_index
        if batches is None or window_index is None or not self.side.batch_count:
            return None
        if self._on_first_batch:
            return 0
        place = batches.place_of(window_index)
        return place[0] if place else self.side.batch_count - 1

    def start_over(self) -> None:
        self.anchor, self.picked, self._on_first_batch, self._is_ahead = 0, None, True, False

    def follow(self, plan: Plan, is_complete: bool, is_behind: bool) -> None:
        """Takes another plan, and stays with the same text wherever that now stands."""
        before, self._plan = self._plan.stream, plan
        if before is not plan.stream and not (before.is_whole and plan.stream.is_whole):
            self.picked = None
            if self.anchor and len(before) and not self._is_ahead:
                token_index = before.token_index(min(self.anchor, len(before) - 1))
                self.anchor = plan.stream.position_near(token_index)
        self._is_ahead = self._is_ahead and is_behind
        self.order.follow(plan.training, are_final=is_complete)

    def move(self, anchor: int, is_ahead: bool = False) -> None:
        self.anchor, self._on_first_batch, self._is_ahead = anchor, False, is_ahead
        self.moved.emit()

    def move_to_hold(self, positions: list[int]) -> None:
        """Makes a window with one of these positions current, unless the current one has one."""
        current, side = self.window_index, self.side
        if current is not None and any(current in side.holding(each) for each in positions):
            self.move(side.start(current))
        elif positions:
            self.move(positions[0])

    def go_to_window(self, window_index: int, side: Windows) -> None:
        if side.count:
            span = side.spans(max(0, min(window_index, side.count - 1)))[0]
            self.move(span.start)
            stream = self._plan.stream
            stretches = stream.token_ranges(range(span.start, span.targets.stop))
            first = stream.token_index(span.start)
            self.went_to.emit(stretches[0] if stretches else range(first, first + 1))

    def go_to_batch(self, batch_index: int, side: Windows) -> None:
        batches = self.batches_of(side)
        if batches is not None and side.batch_count:
            batch_index = max(0, min(batch_index, side.batch_count - 1))
            self.go_to_window(batches.window_at(batch_index * side.spec.batch_size), side)
