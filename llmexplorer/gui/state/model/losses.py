"""Has the windows in view scored, a few at a time, and all the others only on request."""

import math
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np
from PySide6.QtCore import QObject, QTimer, Signal

from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.plan.plan import Plan
from llmexplorer.core.plan.rows import Rows
from llmexplorer.core.plan.scored.scoreboard import LossRows, Scoreboard, WholeScore
from llmexplorer.core.plan.scored.targets import Target, Window, targets_among
from llmexplorer.core.sampling.batches import Batches
from llmexplorer.core.scoring.cost import seconds_for
from llmexplorer.core.scoring.inspecting import Guesses, guesses_for, timed_losses
from llmexplorer.gui.state.model.subject import Subject

_KEY = "losses"
_SECONDS_A_CALL = 0.4  # so that what scrolls into view need not wait long
_MOST_WINDOWS_A_CALL, _MOST_TOKENS_A_CALL = 512, 16_384  # preparing more would stall the app
_GUESSES_KEPT = 32


class Losses(QObject):
    """Views say which windows they show. One call is under way at a time, and theirs go first."""

    changed = Signal()

    def __init__(self, state: Subject) -> None:
        assert isinstance(state, QObject)
        super().__init__(state)
        self._state: Subject = state
        self._board: Scoreboard | None = None
        self._followed: tuple[Corpus, Plan, int] | None = None
        self._failure = ""
        self._wanted: dict[str, tuple[list[Window], Callable[[], bool]]] = {}
        self._wanted_guesses: dict[str, tuple[Window, Callable[[], bool]]] = {}
        self._guesses: dict[Window, Guesses] = {}
        self._whole: WholeScore | None = None
        self._is_scoring_all = False
        self._windows_timed, self._seconds_timed = 0, 0.0
        self._shown: tuple[range, Window | None, dict[int, Target]] = range(0), None, {}
        self._soon = QTimer(self, singleShot=True, interval=0)
        self._soon.timeout.connect(self._ask_for_more)
        state.sampling_changed.connect(self._take_change)
        state.model.changed.connect(self._take_change)

    @property
    def problem(self) -> str:
        """Returns why nothing can be scored, or ""."""
        self._follow()
        problem = self._state.model.problem
        return problem.message if problem else self._failure

    @property
    def board(self) -> Scoreboard | None:
        self._follow()
        return self._board

    @property
    def current(self) -> Window | None:
        state = self._state
        if state.window_index is None:
            return None
        return Window(state.plan.sides.index(state.side), state.window_index)

    def windows_beside(self, numbers: Iterable[int]) -> list[Window]:
        """Returns the windows with these numbers on the side of the current one."""
        current = self.current
        return [Window(current.side, number) for number in numbers] if current else []

    def targets_among(self, tokens: range) -> dict[int, Target]:
        """Returns for each token the target whose colour it takes, if it has one."""
        self._follow()
        (known, current, targets), state = self._shown, self._state
        if current != self.current or tokens.start < known.start or tokens.stop > known.stop:
            targets = targets_among(state.corpus, state.plan, tokens, self.current)
            self._shown = tokens, self.current, targets
        return {at: targets[at] for at in tokens if at in targets}

    def target_of(self, token_index: int) -> Target | None:
        return self.targets_among(range(token_index, token_index + 1)).get(token_index)

    def loss_at(self, window: Window, column: int) -> float | None:
        """Returns None for a mask, for padding, and until the window is scored."""
        board = self.board
        losses = board.losses.get(window) if board else None
        if losses is None or column >= len(losses) or math.isnan(losses[column]):
            return None
        return float(losses[column])

    def mean_loss(self, window: Window) -> float | None:
        losses = self.board.losses.get(window) if self.board else None
        return None if losses is None or np.isnan(losses).all() else float(np.nanmean(losses))

    def go_to(self, window: Window, position: int) -> None:
        if self._state.side is not self._state.plan.sides[window.side]:
            self._state.select_position(position)  # windows are numbered on the current side
        self._state.select_position(position, window.number)

    def want(self, view: str, windows: Iterable[Window], is_shown: Callable[[], bool]) -> None:
        """Has these scored while the view is shown, in place of what it wanted before."""
        self._follow()
        self._wanted[view] = list(dict.fromkeys(windows)), is_shown
        self._soon.start()

    def guesses(self, view: str, window: Window, is_shown: Callable[[], bool]) -> Guesses | None:
        """Returns what the model expects all through a window, or None and asks for it."""
        self._follow()
        self._wanted_guesses[view] = window, is_shown
        if window not in self._guesses:
            self._soon.start()
        return self._guesses.get(window)

    @property
    def whole(self) -> WholeScore | None:
        """Returns the pass through all batches, be it running, stopped or complete."""
        self._follow()
        return self._whole

    @property
    def is_scoring_all(self) -> bool:
        self._follow()
        return self._is_scoring_all

    def score_all(self) -> None:
        """Starts the pass through all batches, or goes on with one that was stopped."""
        if board := self.board:
            self._whole = self._whole or WholeScore(board, self._state.plan)
            self._is_scoring_all = not self._whole.is_complete
            self._announce()

    def stop(self) -> None:
        self._is_scoring_all = False
        self._announce()

    def try_again(self) -> None:
        self._failure = ""
        self._announce()

    @property
    def has_failed(self) -> bool:
        return bool(self._failure)

    def seconds_for(self, window_count: int) -> float:
        """Estimates from the model's size at first, and then from the pace so far."""
        facts, length = self._state.model.facts, self._state.plan.spec.max_length
        if self._seconds_timed >= _SECONDS_A_CALL and self._board:
            return window_count * self._seconds_timed / self._windows_timed
        return seconds_for(facts, window_count * length, length) if facts else 0

    def _follow(self) -> None:
        """Forgets what no longer holds. Views may ask before the event of a change gets here."""
        state, before = self._state, self._followed
        corpus, plan, model = state.corpus, state.plan, state.model
        if before and before[0] is corpus and before[1] is plan and before[2] == model.version:
            return
        self._followed, self._shown = (corpus, plan, model.version), (range(0), None, {})
        if (
            before
            and before[2] == model.version
            and self._board
            and self._board.suits(corpus, plan)
        ):
            if self._whole and self._whole.spec != plan.spec:
                self._whole, self._is_scoring_all = None, False
            return
        model.cancel(_KEY)
        self._wanted, self._wanted_guesses, self._guesses = {}, {}, {}
        self._whole, self._is_scoring_all, self._failure = None, False, ""
        self._windows_timed, self._seconds_timed = 0, 0.0
        fits = model.facts and plan.spec.max_length <= model.facts.context
        self._board = Scoreboard(corpus, plan) if fits else None

    def _take_change(self) -> None:
        self._follow()
        self._announce()

    def _announce(self) -> None:
        self._soon.start()
        self.changed.emit()

    def _ask_for_more(self) -> None:
        board, model = self.board, self._state.model
        if not board or self.problem or not model.is_usable or model.is_running(_KEY):
            return
        for window, is_shown in self._wanted_guesses.values():
            if window not in self._guesses and is_shown():
                self._call(
                    guesses_for, board.rows_of([window]), partial(self._take_guesses, window)
                )
                return
        shown = [at for windows, is_shown in self._wanted.values() if is_shown() for at in windows]
        if missing := [window for window in dict.fromkeys(shown) if window not in board.losses]:
            current = self.current
            missing.sort(key=lambda window: window != current)
            same_side = [window for window in missing if window.side == missing[0].side]
            self._score(board, same_side[: self._windows_a_call()])
        elif self._whole and self._is_scoring_all:
            self._go_on_with(self._whole, board)

    def _windows_a_call(self) -> int:
        in_time = _SECONDS_A_CALL / max(self.seconds_for(1), 1e-6)
        in_size = _MOST_TOKENS_A_CALL / self._state.plan.spec.max_length
        return max(1, int(min(in_time, in_size, _MOST_WINDOWS_A_CALL)))

    def _go_on_with(self, whole: WholeScore, board: Scoreboard) -> None:
        state, sides = self._state, self._state.plan.sides
        ordered = list(map(state.batches_of, sides))
        if None in ordered and state.can_shuffle:  # the order decides what drop_last discards
            return
        batches = [each or Batches(side) for each, side in zip(ordered, sides, strict=True)]
        windows = whole.next_windows(batches, self._windows_a_call())
        if missing := [window for window in windows if window not in board.losses]:
            if known := windows[: windows.index(missing[0])]:
                whole.count_in(known)
            self._score(board, missing, partial(self._count_in, whole, windows[len(known) :]))
        else:
            self._count_in(whole, windows)
            self._announce()

    def _count_in(self, whole: WholeScore, windows: list[Window]) -> None:
        if self._board and all(window in self._board.losses for window in windows):
            whole.count_in(windows)
        if whole is self._whole and whole.is_complete:
            self._is_scoring_all = False

    def _score(
        self, board: Scoreboard, windows: list[Window], then: Callable[[], object] = str
    ) -> None:
        rows = board.rows_of(windows)

        def take(result: tuple[LossRows, float]) -> None:
            losses, seconds = result
            self._windows_timed += len(windows)
            self._seconds_timed += seconds
            board.add(windows, rows, losses)
            then()
            self._announce()

        self._call(timed_losses, rows, take)

    def _call(self, function: Callable[..., Any], rows: Rows, take: Callable[[Any], None]) -> None:
        arrays = rows.inputs, rows.targets, rows.position_ids
        model = self._state.model
        model.call(function, *arrays, key=_KEY, on_done=take, on_error=self._fail, urgent=True)

    def _take_guesses(self, window: Window, guesses: Guesses) -> None:
        if len(self._guesses) >= _GUESSES_KEPT:
            del self._guesses[next(iter(self._guesses))]
        self._guesses[window] = guesses
        self._announce()

    def _fail(self, error: ExplorerError) -> None:
        self._failure, self._is_scoring_all = error.problem.message, False
        self.changed.emit()
