"""Which row of a CSV file or a sheet names its columns, and what they are called if none does."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.problems import Fix, Kind, Problem
from llmexplorer.core.sources.records.choice import Chooser, RecordFile
from llmexplorer.core.sources.records.parsed import ParsedRecord, folded, gathered
from llmexplorer.core.sources.report import FILES

HEADER_ROWS = 30  # the header is sought among these
_SHORTEST_SENTENCE = 8  # words
_WORD = re.compile(r"[A-Za-z0-9]+|[^\x00-\x7f]")  # it errs towards more words
_NO_NAME = re.compile(r"[-+]?[\d.,]+|(\S+\s+){4}.*|.*[.!?。]", re.S)  # a number, or a sentence
_FIRST_ROW_LEFT_OUT = Problem(
    Kind.CHOSEN_TEXT,
    f"The first row of {FILES} is taken for the names of its columns, and is no document. "
    f"If it is one, write a header above it.",
    Fix("Choose the column by its name", asks=("field",)),
)

Cells = Sequence[str]


@dataclass(frozen=True)
class Header:
    names: list[str]
    last_line: int  # the records start after it
    is_named: bool = True  # else its names are the columns' numbers, from 1
    warning: Problem | None = None

    @property
    def width(self) -> int:
        return sum(map(bool, self.names))

    def fits(self, chooser: Chooser) -> bool:
        return chooser.fits_columns([*filter(None, self.names)])

    def is_repeated_in(self, cells: Cells) -> bool:
        """Tells whether a row is the header again, as where files were joined."""
        if cells[1:] != self.names[1:] or self.width < 2 or not self.is_named:
            return False
        return folded(cells[0].strip('\ufeff"')) == folded(self.names[0])

    def keys(self) -> list[str]:
        """Returns the names, with a repeated one numbered by its column."""
        seen: set[str] = set()
        distinct = []
        for column, name in enumerate(self.names, 1):
            distinct.append(f"{name}_{column}" if name and name in seen else name)
            seen.add(name)
        return distinct


def numbered_columns(count: int) -> Header:
    return Header([str(number) for number in range(1, count + 1)], 0, is_named=False)


def header_of(rows: Sequence[tuple[int, Cells]], chooser: Chooser) -> Header | None:
    """Returns the header under which there is a text, or else the likeliest.

    Args:
        rows: The first rows, each after the number of its last line.
        chooser: It may ask for columns by their numbers.
    """
    headers = list(_possible_headers(rows))
    if not headers:
        return None
    likeliest = max(headers, key=lambda header: header.width)
    below = [cells for line, cells in rows if line > likeliest.last_line]
    numbered = numbered_columns(len(likeliest.names))
    is_named = _are_names(likeliest.names, below)
    asks_by_number = chooser.is_told and numbered.fits(chooser)
    fitting = [header for header in headers if header.fits(chooser)]
    if fitting and (is_named or not asks_by_number):
        return min(fitting, key=lambda each: (each.width == 1, each.last_line))
    if not is_named:  # a narrower row above is then no title, but a record
        return numbered
    if asks_by_number:
        pairs = zip(numbered.names, likeliest.names, strict=True)
        names = [number if chooser.uses(number) else name for number, name in pairs]
        return Header(names, likeliest.last_line, warning=_FIRST_ROW_LEFT_OUT)
    return likeliest


def _possible_headers(rows: Iterable[tuple[int, Cells]]) -> Iterator[Header]:
    """Yields the first row, and each that could follow a title: a wider one, or one after a gap."""
    widest, follows_gap = 0, False
    for line, cells in rows:
        header = Header([cell.strip() for cell in cells], line)
        if header.width > widest or (header.width and follows_gap):
            yield header
        widest, follows_gap = max(widest, header.width), not header.width


def _are_names(cells: Cells, below: Sequence[Cells]) -> bool:
    """Tells whether a row may be a header: it has no number, no sentence and no value of below.

    >>> _are_names(["label", "body"], [["ham", "Hi"]]), _are_names(["ham", "Yo"], [["ham", "Hi"]])
    (True, False)
    """
    if list(cells) == list(map(str, range(len(cells)))):  # as pandas names them
        return True
    others = [row for row in below if row != cells]
    recurs = any(name and name == cell for row in others for name, cell in zip(cells, row))  # noqa: B905
    return not recurs and not any(map(_NO_NAME.fullmatch, cells))


def has_sentence(cells: Iterable[str | None]) -> bool:
    return any(len(_WORD.findall(cell or "")) >= _SHORTEST_SENTENCE for cell in cells)


def open_cells(
    rows: Iterable[ParsedRecord], headers: Sequence[Header], chooser: Chooser
) -> RecordFile:
    """Chooses the text of the rows that stand under these headers."""
    opened = chooser.open(gathered(rows), takes_only_string=False)
    for name in opened.choice.used_fields if opened.choice else ():
        if any(header.names.count(name) > 1 for header in headers):
            raise ExplorerError(f"{chooser.name} has several columns {name!r}. Rename all but one.")
    return replace(opened, syntax="CSV", is_numbered=not headers[0].is_named)
