"""A place in a stream of JSON text, which holds only as much of it as one value needs."""

import json
import re
from collections.abc import Iterator
from itertools import chain
from typing import Any

from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.sources import texts
from llmexplorer.core.sources.records.exact import EXACT_DECODER
from llmexplorer.core.sources.records.parsed import BROKEN, ParsedRecord, too_large

DEEPEST_NESTING = 200
UNFINISHED = object()  # stands for a value that is longer than the caller would wait for
# Unlike orjson, it tells where a value ends, and takes raw tabs, NaN and lone surrogates.
_DECODER = json.JSONDecoder(strict=False)
_LONGEST_WORD = 16  # a fault this near the end may only be a word or an escape that is cut in two
# Joined files keep their marks, and a line cut from an array keeps its comma.
GAP = re.compile(r"[\s,\ufeff\x1a]*")
GAP_IN_LINE = re.compile(r"(?:[^\S\n]|[,\ufeff\x1a])*+")
SPACE = re.compile(r"\s*")


class Cursor:
    def __init__(self, blocks: Iterator[str], name: str, is_exact: bool = False) -> None:
        self.name, self._blocks, self.is_exact = name, blocks, is_exact
        self._decoder = EXACT_DECODER if is_exact else _DECODER
        self.text, self.at, self.line = "", 0, 1

    def copy(self) -> "Cursor":
        """Returns a cursor over the text that is at hand, for looking ahead."""
        other = Cursor(iter(()), self.name, self.is_exact)
        other.text, other.at, other.line = self.text, self.at, self.line
        return other

    def read_more(self) -> bool:
        """Doubles what lies ahead, and tells whether there was more."""
        ahead, size = [self.text[self.at :]], 0
        wanted = min(len(ahead[0]), texts.LARGEST_RECORD - len(ahead[0]))
        for block in self._blocks:
            ahead.append(block)
            size += len(block)
            if size > max(wanted, 0):
                break
        if size:
            self.text, self.at = "".join(ahead), 0
        return size > 0

    def move_to(self, at: int) -> None:
        self.line += self.text.count("\n", self.at, at)
        self.at = at

    def skip(self, gap: re.Pattern[str] = GAP) -> str:
        """Moves over a gap, and returns the character after it: "" at the end."""
        while True:
            match = gap.match(self.text, self.at)
            self.move_to(match.end() if match else self.at)
            if self.at < len(self.text) or not self.read_more():
                return self.text[self.at : self.at + 1]

    def step(self) -> None:
        self.move_to(self.at + 1)

    def skip_to(self, mark: str) -> None:
        """Moves to where the mark next stands, or to the end."""
        while (found := self.text.find(mark, self.at)) < 0:
            self.move_to(max(self.at, len(self.text) - len(mark)))
            if not self.read_more():
                found = len(self.text)
                break
        self.move_to(found)

    def take(self, patience: int | None = None) -> ParsedRecord:
        """Returns the value that starts here. It stays put for BROKEN and UNFINISHED."""
        while True:
            value, end, may_go_on = self._parse()
            if end - self.at > texts.LARGEST_RECORD:
                raise too_large(self.name, f"line {self.line}")
            if may_go_on and value is BROKEN and patience and end - self.at > patience:
                return ParsedRecord(UNFINISHED, self.line, 0)
            if not (may_go_on and self.read_more()):
                break
        if value is BROKEN:
            return ParsedRecord(BROKEN, self.line, 0)
        row = ParsedRecord(value, self.line, end - self.at)
        if row.size > 2 * DEEPEST_NESTING and _depth_of(value) > DEEPEST_NESTING:
            raise too_deep(self.name, self.line)
        self.move_to(end)
        return row

    def _parse(self) -> tuple[Any, int, bool]:
        """Returns the value, how far it reaches, and whether more text could change that."""
        near_the_end = len(self.text) - _LONGEST_WORD
        try:
            value, end = self._decoder.raw_decode(self.text, self.at)
        except json.JSONDecodeError as error:
            if error.pos >= near_the_end or self._opens_a_string(error.pos):
                return BROKEN, len(self.text), True
            return BROKEN, self.at, False
        except ValueError:  # a number of thousands of digits
            return BROKEN, self.at, False
        except RecursionError:
            raise too_deep(self.name, self.line) from None
        return value, end, end >= near_the_end and isinstance(value, int | float)

    def _opens_a_string(self, at: int) -> bool:
        """A fault at a quote where a string may start can only be that the string does not end."""
        return self.text[at] == '"' and self.text[self.at : at].rstrip()[-1:] in "{[,:"


def levels_of(values: list[Any]) -> Iterator[tuple[list[Any], set[type]]]:
    """Yields the values with their types, then all that they hold, and so on inwards."""
    level = values
    while True:
        kinds = set(map(type, level))
        yield level, kinds
        if dict not in kinds and list not in kinds:
            return
        if kinds == {dict}:  # as records are: no work for each of them
            level = list(chain.from_iterable(map(dict.values, level)))
            continue
        below: list[Any] = []
        for value in level:
            if type(value) is dict:
                below += value.values()
            elif type(value) is list:
                below += value
        level = below


def _depth_of(value: Any) -> int:
    return sum(1 for _ in levels_of([value])) - 1


def too_deep(name: str, line: int) -> ExplorerError:
    return ExplorerError(
        f"{name}, line {line}: the nesting is deeper than the limit of {DEEPEST_NESTING}. "
        f"Flatten or remove that record."
    )
