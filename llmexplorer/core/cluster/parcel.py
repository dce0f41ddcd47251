"""What the tasks of one run share, left in a folder for the workers to pick up.

An array that is mapped from a file is stored as its place in that file. Any other long array gets
a file of its own, which a worker maps, so it reads only what its task touches.
"""

import mmap
import pickle
from functools import lru_cache
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from llmexplorer.core.tokenizers.base import Tokenizer

_MOST_INLINE_BYTES = 1 << 12


def pack(content: object, path: Path) -> None:
    with path.open("wb") as file:
        _Packer(file, path.parent).dump(content)


def unpack(path: Path) -> Any:
    with path.open("rb") as file:
        return pickle.load(file)


class _Packer(pickle.Pickler):
    def __init__(self, file: IO[bytes], folder: Path) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self._folder, self._array_count = folder, 0

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, Tokenizer):
            return _tokenizer, (pickle.dumps(value),)
        if not isinstance(value, np.ndarray) or value.nbytes <= _MOST_INLINE_BYTES:
            return NotImplemented
        if place := _place_in_a_file(value):
            return _mapped, (*place, value.dtype, value.shape)
        self._array_count += 1
        path = self._folder / f"array-{self._array_count}"
        np.ascontiguousarray(value).tofile(path)
        return _mapped, (path, 0, value.dtype, value.shape)


def _place_in_a_file(array: NDArray[Any]) -> tuple[Path, int] | None:
    whole: Any = array
    while isinstance(whole.base, np.ndarray):
        whole = whole.base
    is_mapped = isinstance(whole, np.memmap) and isinstance(whole.base, mmap.mmap)
    if not (is_mapped and whole.filename and array.flags.c_contiguous):
        return None
    return Path(whole.filename), whole.offset + array.ctypes.data - whole.ctypes.data


def _mapped(path: Path, offset: int, dtype: np.dtype[Any], shape: tuple[int, ...]) -> NDArray[Any]:
    return np.asarray(np.memmap(path, dtype, "r", offset, shape))


@lru_cache(2)
def _tokenizer(pickled: bytes) -> Tokenizer:
    """A worker keeps it from task to task, since its engine is slow to load."""
    tokenizer: Tokenizer = pickle.loads(pickled)
    return tokenizer
