"""What a column is, its values, and the pieces from which a computed one is made.

Values are arrays. pyarrow compares, ranks and groups the strings where they lie.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from llmexplorer.core.base.arrays import Flags, Indices, Records
from llmexplorer.core.base.work import Progress, Work
from llmexplorer.core.cache.results import ResultCache
from llmexplorer.core.cache.spreading import for_each_document
from llmexplorer.core.columns.rule_syntax import NUMBER, TRUTHS
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.corpus.documents import texts_in_blocks
from llmexplorer.core.corpus.fields import Type, cell_value
from llmexplorer.core.corpus.tables import Bytes
from llmexplorer.core.sources.texts import Scalar

Numbers = NDArray[np.float64]
# "text" is too large to hold, so rules read it block by block. A "field" may mix all types.
Kind = Literal["number", "string", "text", "field"]
Compute = Callable[[Corpus], Work[NDArray[Any]]]
Measure = Callable[[bytes], object]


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
        flags = _call(function, self.as_arrow(), Strings.of([value]).as_arrow()[0])
        return _flags(flags)

    def count_matches(self, pattern: str) -> Indices:
        """Takes linear time, whatever the strings are.

        >>> Strings.of([b"a1 b22", b""]).count_matches("[0-9]+").tolist()
        [2, 0]
        """
        from pyarrow import compute

        counts = compute.count_substring_regex(self.as_arrow(), pattern)
        return np.from_dlpack(counts).astype(np.int64)

    def decoded(self) -> list[str]:
        return list(self.as_arrow().to_pylist())

    def spelled(self) -> Records:
        """Returns the `type` and `number` that each spells. The type is 0 for mere text.

        >>> Strings.of([b"+3", b"n/a", b"True", b"1e999"]).spelled().tolist()
        [(2, 3.0), (0, 0.0), (4, 1.0), (0, 0.0)]
        """
        from pyarrow import compute

        strings = self.as_arrow()
        found = np.zeros(len(strings), [("type", "u1"), ("number", "<f8")])
        is_number = compute.match_substring_regex(strings, f"^ *{NUMBER} *$")
        if len(digits := compute.ascii_trim(strings.filter(is_number), " +")):
            numbers, cells = (
                np.from_dlpack(digits.cast("float64")),
                np.flatnonzero(_flags(is_number)),
            )
            is_finite = np.isfinite(numbers)
            found["type"][cells[is_finite]] = Type.FRACTION
            found["number"][cells[is_finite]] = numbers[is_finite]
        for word, truth in TRUTHS.items():
            is_word = compute.match_substring_regex(strings, f"(?i)^ *{word} *$")
            found[_flags(is_word)] = (Type.TRUTH, truth)
        return found

    def ranks(self) -> Indices:
        """Returns for each string how many come before it. A to Z count as a to z.

        >>> Strings.of([b"b", b"a", b"B", b"c"]).ranks().tolist()
        [1, 0, 1, 3]
        """
        from pyarrow import compute

        ranks = compute.rank(compute.ascii_lower(self.as_arrow()), tiebreaker="min")
        return np.from_dlpack(ranks).astype(np.int64) - 1

    def codes(self) -> Indices:
        """Numbers the distinct strings.

        >>> Strings.of([b"en", b"de", b"en"]).codes().tolist()
        [0, 1, 0]
        """
        return np.from_dlpack(_call("dictionary_encode", self.as_arrow()).indices).astype(np.int64)

    def as_arrow(self) -> Any:
        import pyarrow

        # Buffers go in and DLPack comes out: pyarrow's other conversions would import pandas.
        buffers = [None, pyarrow.py_buffer(self.offsets), pyarrow.py_buffer(self.data)]
        return pyarrow.Array.from_buffers(pyarrow.large_string(), len(self.offsets) - 1, buffers)


def _flags(booleans: Any) -> Flags:
    return np.from_dlpack(booleans.cast("uint8")).view(np.bool_)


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

    @property
    def has_words(self) -> bool:
        """Tells whether some cell is text. An empty one is a gap, and no word."""
        return bool(((self.types == Type.TEXT.value) & (np.diff(self.strings.offsets) > 0)).any())

    @property
    def has_string(self) -> Flags:
        """Tells which cells are text, or a number or truth value with its own spelling."""
        offsets = self.strings.offsets
        flags: Flags = (self.types == Type.TEXT.value) | (offsets[1:] > offsets[:-1])
        return flags

    def written(self, cell: int) -> str:
        start, end = self.strings.offsets.item(cell), self.strings.offsets.item(cell + 1)
        if start == end:
            return str(self.of_cell(cell)).lower()
        return str(self.strings.data.data[start:end], "utf-8", "surrogateescape")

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


@dataclass(frozen=True)
class Column:
    """Its `name` in a rule, its `meaning` in one line, and the work that gives its `values`."""

    name: str
    meaning: str = field(compare=False)  # a view may add to it
    kind: Kind
    values: Callable[[ResultCache], Work[Values]]


def computed(name: str, meaning: str, kind: Kind, compute: Compute) -> Column:
    """Returns a column that is computed when it is first asked for, and then cached.

    `compute(corpus)` gives a number or a string for each document, as `kind` says. Its module and
    name are the cache's key, so rename it when its results change.
    """
    return Column(name, meaning, kind, partial(_cached_values, kind, compute))


def _cached_values(kind: Kind, compute: Compute, cache: ResultCache) -> Work[Values]:
    found = yield from cache.find(compute)
    if kind == "number":
        return Values.of_numbers(found)
    distinct, cells = np.unique(found, return_inverse=True)
    return Values.of_strings(Strings.of([each.encode() for each in distinct.tolist()]), cells)


def of_each_text(corpus: Corpus, stage: str, measure: Measure, dtype: type) -> Work[NDArray[Any]]:
    """Returns `measure(text)` of each document's UTF-8 as a `dtype`, on the cluster if any.

    `stage` labels the progress.
    """
    return for_each_document(corpus, stage, _measure, stage, measure, dtype)


def _measure(corpus: Corpus, stage: str, measure: Measure, dtype: type) -> Work[NDArray[Any]]:
    results: list[NDArray[Any]] = [np.empty(0, dtype)]
    yield Progress(stage)
    for documents, texts in texts_in_blocks(corpus):
        results.append(np.array(list(map(measure, texts)), dtype))
        yield Progress(stage, documents.stop, corpus.document_count)
    return np.concatenate(results)
