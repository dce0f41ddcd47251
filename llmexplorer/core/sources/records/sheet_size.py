"""Measure a workbook before it is loaded.

Its library holds a sheet as a full grid, with a copy of the text in each cell. So a few kilobytes
with one cell in the far corner, or one long text in many cells, could take all the memory.
"""

import re
import zipfile
from array import array
from typing import IO
from xml.parsers import expat

from llmexplorer.core.base.errors import ExplorerError

MOST_BYTES = 200_000_000  # of the file or its XML, and characters in its cells
MOST_CELLS = 10_000_000  # in all sheets, each from A1 to its last row and column with a value
_REFERENCE = re.compile(r"([A-Za-z]+)(\d+)")


def require_modest_workbook(file: IO[bytes], name: str) -> None:
    """Raises over a limit. Damage raises whatever `zipfile` or `expat` does."""
    size = _Size(name)
    size.require(file.seek(0, 2), MOST_BYTES, "bytes")
    file.seek(0)
    if file.read(2) != b"PK":  # the older format has at most 65,536 rows of 256 cells
        return
    with zipfile.ZipFile(file) as archive:
        parts = [each for each in archive.infolist() if each.filename.endswith((".xml", ".rels"))]
        size.require(sum(each.file_size for each in parts), MOST_BYTES, "bytes once unpacked")
        # The manifest tells of a password, and cells refer to the shared strings.
        parts.sort(key=lambda each: not re.search("(?i)manifest|sharedstrings", each.filename))
        for part in parts:
            with archive.open(part) as stream:
                size.measure(stream)


def has_password(name: str) -> ExplorerError:
    return ExplorerError(f"{name} is encrypted with a password. Save a copy without one.")


class _Size:
    """Follows the XML of Excel's and of OpenDocument's sheets."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._shared = array("q")  # the length of each shared string
        self._characters = self._earlier_cells = 0
        self._height = self._width = self._row = self._column = 0
        self._row_repeats = self._repeats = self._length = 0
        self._digits, self._is_shared = "", False

    def require(self, amount: int, most: int, unit: str) -> None:
        if amount > most:
            raise ExplorerError(
                f"{self._name} has over {most:,} {unit}, which is the limit for a workbook. "
                f"Save the sheet that you want as CSV."
            )

    def measure(self, stream: IO[bytes]) -> None:
        parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.CharacterDataHandler = self._text
        parser.ParseFile(stream)

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        match tag.rpartition(":")[2]:
            case "c" | "table-cell" | "covered-table-cell":
                repeats = int(attributes.get("table:number-columns-repeated", 1))
                self._column += repeats
                if reference := _REFERENCE.fullmatch(attributes.get("r", "")):
                    self._column, self._row = _column_number(reference[1]), int(reference[2])
                self._repeats, self._is_shared = repeats, attributes.get("t") == "s"
                self._length, self._digits = int("office:value-type" in attributes), ""
            case "row" | "table-row":
                self._row_repeats = int(attributes.get("table:number-rows-repeated", 1))
                self._row, self._column = int(attributes.get("r", self._row + self._row_repeats)), 0
            case "s":  # a run of spaces
                self._length += int(attributes.get("text:c", 1))
            case "si":
                self._length = 0
            case "sheetData" | "table":
                self._earlier_cells += self._height * self._width
                self._height = self._width = self._row = 0
            case "encryption-data":
                raise has_password(self._name)

    def _text(self, text: str) -> None:
        self._length += len(text)
        self._digits = (self._digits + text).strip()[:20]

    def _end(self, tag: str) -> None:
        match tag.rpartition(":")[2]:
            case "si":
                self._shared.append(self._length)
            case "c" | "table-cell" | "covered-table-cell" if self._length:
                length = self._shared[int(self._digits)] if self._is_shared else self._length
                self._characters += length * self._repeats * self._row_repeats
                self._height = max(self._height, self._row)
                self._width = max(self._width, self._column)
                cells = self._earlier_cells + self._height * self._width
                self.require(cells, MOST_CELLS, "cells, with the empty ones between")
                self.require(self._characters, MOST_BYTES, "characters")


def _column_number(letters: str) -> int:
    """
    >>> _column_number("A"), _column_number("AB")
    (1, 28)
    """
    number = 0
    for letter in letters.upper():
        number = number * 26 + ord(letter) - ord("A") + 1
    return number
