"""What Undo and Redo move through: all the settings of one corpus, as they were at each step."""

import time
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
    def __init__(self, present: Settings) -> None:
        self.present = present
        self.past: list[Settings] = []
        self.future: list[Settings] = []
        self._last_step = 0.0

    def step_to(self, settings: Settings) -> None:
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

    def withdraw_edits(self, present: Settings) -> None:
        """Forgets the steps since the edits were last those of `present`."""
        self.present = present
        self.future.clear()
        if any(each.edits == present.edits for each in self.past):
            while self.past[-1].edits != present.edits:
                self.past.pop()
            if self.past[-1] == present:
                self.past.pop()
