"""What Undo and Redo move through: all the settings of one corpus, as they were at each step."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from llmexplorer.core.edits.registry import Edit
from llmexplorer.core.recipe.settings import Recipe
from llmexplorer.core.sampling.spec import SamplingSpec
from llmexplorer.core.tokenizers.base import Tokenizer

_BETWEEN_DIGITS = 1.5  # seconds
_TYPED_NUMBERS = ("max_length", "stride", "batch_size", "seed")


@dataclass(frozen=True)
class Settings:
    spec: SamplingSpec
    recipe: Recipe
    edits: tuple[Edit, ...]
    tokenizer_source: str
    tokenizer: Tokenizer = field(compare=False)
    stride_follows: bool = field(compare=False)


class History:
    def __init__(self, settings: Callable[[], Settings], announce: Callable[[], object]) -> None:
        self._settings, self._announce = settings, announce
        self.present = settings()
        self.past: list[Settings] = []
        self.future: list[Settings] = []
        self._last_step = 0.0
        self._is_in_a_step = False

    @contextmanager
    def one_step(self, is_the_users: bool) -> Iterator[None]:
        """Sampling that the app has chosen is no step, but a part of the one that led to it."""
        was_in_a_step, self._is_in_a_step = self._is_in_a_step, True
        try:
            yield
        finally:
            self._is_in_a_step = was_in_a_step
            if not was_in_a_step:
                now = self._settings()
                if not is_the_users and replace(self.present, spec=now.spec) == now:
                    self.present = now
                self._step_to(now)
                self._announce()

    def forget(self) -> None:
        self.present, self.past, self.future = self._settings(), [], []
        self._announce()

    def _step_to(self, settings: Settings) -> None:
        if settings != self.present:
            if not self._adds_a_digit(settings):
                self.past.append(self.present)
            self.future.clear()
            self._last_step = time.monotonic()
        self.present = settings

    def _adds_a_digit(self, settings: Settings) -> bool:
        """Typing 256 passes through 2 and 25, and is one step."""
        if not self.past or self.future or time.monotonic() - self._last_step > _BETWEEN_DIGITS:
            return False
        if replace(settings, spec=self.present.spec) != self.present:
            return False
        specs = self.past[-1].spec, self.present.spec, settings.spec
        numbers = ([getattr(spec, name) for spec in specs] for name in _TYPED_NUMBERS)
        return any(before != now and now == then // 10 != then for before, now, then in numbers)

    def undo(self) -> Settings:
        self.future.append(self.present)
        self.present = self.past.pop()
        return self.present

    def redo(self) -> Settings:
        self.past.append(self.present)
        self.present = self.future.pop()
        return self.present

    def withdraw_edits(self) -> None:
        """Forgets the steps since the edits were last what they are now."""
        self.present = present = self._settings()
        self.future.clear()
        if any(each.edits == present.edits for each in self.past):
            while self.past[-1].edits != present.edits:
                self.past.pop()
            if self.past[-1] == present:
                self.past.pop()
        self._announce()
