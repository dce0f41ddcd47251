"""What every template offers: a record's text, and which parts of it are answers."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

Record = Mapping[str, Any]


class Rendered(NamedTuple):
    text: str
    answers: Sequence[range]  # of characters, in order; one may be empty


class Template(ABC):
    name: str  # completes "made with the template ..."
    needs: str  # completes "a record needs ..."
    uses: tuple[str, ...]  # the fields that go into the text, nested ones with dots
    separated = True  # whether an end-of-text token follows each text

    @abstractmethod
    def render(self, record: Record) -> Rendered | None:
        """Returns the record's text, or None if the record lacks what the template needs."""
