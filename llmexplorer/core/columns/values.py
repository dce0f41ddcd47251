"""A column's values, as arrays. pyarrow compares, ranks and groups the strings where they lie."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from llmexplorer.core.base.arrays import Flags, Indices
from llmexplorer.core.corpus.fields import Type, cell_value
from llmexplorer.core.corpus.tables import Bytes
from llmexplorer.core.sources.texts import Scalar

Numbers = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Strings:
    """Byte strings end to end: string `i` is `data[offsets[i] : offsets[i + 1]]`."""

    data: Bytes
    offsets: Indices

    @classmethod
    def of(cls, strings: list[bytes]) -> "Strings":
        offsets = np.cumsum([0, *map(len, strings)], dtype=np.int64)
        return cls(np.frombuffer(b"".join(strings), np.uint8), offsets)

    def compare(self, function: str, value: bytes) -> Flags:
        """Compares each with `value` by code point. `function` is pyarrow's, such as "less".

        >>> Strings.of([b"web", b"Web", b"we"]).compare("less", b"web").tolist()
        [False, True, True]
        """
        flags = _call(function, self._arrow(), Strings.of([value])._arrow()[0])
        return np.from_dlpack(flags.cast("uint8")).view(np.bool_)

    def ranks(self) -> Indices:
        """Returns for each string how many come before it. A to Z count as a to z.

        >>> Strings.of([b"b", b"a", b"B", b"c"]).ranks().tolist()
        [1, 0, 1, 3]
        """
        from pyarrow import compute

        ranks = compute.rank(compute.ascii_lower(self._arrow()), tiebreaker="min")
        return np.from_dlpack(ranks).astype(np.int64) - 1

    def codes(self) -> Indices:
        """Numbers the distinct strings.

        >>> Strings.of([b"en", b"de", b"en"]).codes().tolist()
        [0, 1, 0]
        """
        return np.from_dlpack(_call("dictionary_encode", self._arrow()).indices).astype(np.int64)

    def _arrow(self) -> Any:
        import pyarrow

        # Buffers go in and DLPack comes out: pyarrow's other conversions would import pandas.
        buffers = [None, pyarrow.py_buffer(self.offsets), pyarrow.py_buffer(self.data)]
        return pyarrow.Array.from_buffers(pyarrow.large_string(), len(self.offsets) - 1, buffers)


def _call(function: str, *arguments: object) -> Any:
    from pyarrow import compute  # takes a tenth of a second, which the launch must not pay

    return compute.call_function(function, arguments)


@dataclass(frozen=True, eq=False)
class Values:
    """Cells, each with a `Type`, a number and a string. Documents may share a cell."""

    types: Bytes
    numbers: Numbers
    strings: Strings
    # Each document's cell, or one past the last if it has none. None: document i has cell i.
    cells: Indices | None = None

    @classmethod
    def of_numbers(cls, numbers: NDArray[Any]) -> "Values":
        """Takes a number for each document, and NaN where it has none."""
        kind = Type.FRACTION if numbers.dtype.kind == "f" else Type.WHOLE
        types = ~np.isnan(numbers) * np.uint8(kind)
        blanks = Strings(np.empty(0, np.uint8), np.zeros(len(numbers) + 1, np.int64))
        return cls(types, numbers.astype(np.float64, copy=False), blanks)

    @classmethod
    def of_strings(cls, strings: Strings, cells: Indices | None = None) -> "Values":
        count = len(strings.offsets) - 1
        return cls(np.full(count, Type.TEXT, np.uint8), np.zeros(count), strings, cells)

    @property
    def is_number(self) -> Flags:
        return (self.types >= Type.WHOLE.value) & (self.types <= Type.LONG_WHOLE.value)

    def by_document(self, of_cells: NDArray[Any], lacking: object) -> NDArray[Any]:
        """Turns an entry for each cell into one for each document, or `lacking` if it has none."""
        if self.cells is None:
            return of_cells
        return np.append(of_cells, np.array(lacking, of_cells.dtype)).take(self.cells, mode="clip")

    def of_document(self, document: int) -> Scalar:
        return self.of_cell(document if self.cells is None else int(self.cells[document]))

    def of_cell(self, cell: int) -> Scalar:
        if cell >= len(self.types):
            return None
        start, end = self.strings.offsets[cell : cell + 2]
        return cell_value(self.types[cell], self.numbers[cell], self.strings.data[start:end])
