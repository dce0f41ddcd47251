"""Write and read `.pt` files: a dictionary of tensors and a `meta`.

`torch.save` needs every tensor to exist first, and dense batches can be far larger than memory.
So we write its container ourselves, streaming: an uncompressed zip with a record for each tensor
and a pickle that describes them. Reading is always left to `torch.load` with `weights_only`.
"""

import hashlib
import math
import os
import pickle
import struct
import warnings
import zipfile
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from llmexplorer.core.base.disk.export_marks import PT_SIGNATURE, ZIP_HEADER_BYTES, split_of
from llmexplorer.core.base.disk.files import open_regular
from llmexplorer.core.base.errors import ExplorerError, explained

_FOLDER = "export/"
_ALIGNMENT = 64  # torch maps tensors at this alignment
_ZIP64_FIELD_BYTES = 20
_STORAGES = {"int64": b"LongStorage", "int32": b"IntStorage", "uint8": b"ByteStorage"}


@dataclass(frozen=True)
class StreamedTensor:
    dtype: str
    shape: tuple[int, ...]
    blocks: Iterable[NDArray[Any]]

    @property
    def size(self) -> int:
        return math.prod(self.shape) * np.dtype(self.dtype).itemsize


def write_pt(
    file: IO[bytes],
    tensors: dict[str, StreamedTensor],
    split: str,
    meta_for_checksum: Callable[[str], dict[str, Any]],
    self_checked: dict[str, StreamedTensor] | None = None,
) -> Generator[int, None, None]:
    """Yields the size of each block written. The checksum is the SHA-256 of the tensors' bytes.

    It leaves out those that are `self_checked`, so a reader that does not know them still agrees.
    """
    digest, checked_count = hashlib.sha256(), len(tensors)
    tensors = tensors | (self_checked or {})
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(_record(PT_SIGNATURE), f"{split}\n")
        for key, tensor in enumerate(tensors.values()):
            record = _aligned(_record(f"{_FOLDER}data/{key}"), file.tell())
            with archive.open(record, "w", force_zip64=True) as storage:
                hashers = [digest.update] if key < checked_count else []
                yield from _pass_on(tensor, [storage.write, *hashers])
        meta = meta_for_checksum(digest.hexdigest())
        archive.writestr(_record(_FOLDER + "data.pkl"), _pickled(tensors, meta))
        archive.writestr(_record(_FOLDER + "byteorder"), b"little")
        archive.writestr(_record(_FOLDER + "version"), b"3\n")


def _pass_on(
    tensor: StreamedTensor, takers: list[Callable[[memoryview], object]]
) -> Generator[int, None, None]:
    """Gives each block to every taker, on threads, while the next block is being made."""
    with ThreadPoolExecutor(len(takers)) as threads:
        running: list[Future[object]] = []
        for block in tensor.blocks:
            data = np.ascontiguousarray(block, tensor.dtype).reshape(-1).view(np.uint8).data
            for each in running:
                each.result()
            running = [threads.submit(take, data) for take in takers]
            yield len(data)
        for each in running:
            each.result()


def _record(name: str) -> zipfile.ZipInfo:
    record = zipfile.ZipInfo(name)  # dated 1980, so that the same input gives the same bytes
    record.create_system = 0
    return record


def _aligned(record: zipfile.ZipInfo, position: int) -> zipfile.ZipInfo:
    header = ZIP_HEADER_BYTES + len(record.filename) + _ZIP64_FIELD_BYTES + 4
    padding = -(position + header) % _ALIGNMENT
    record.extra = b"FB" + struct.pack("<H", padding) + bytes(padding)
    return record


def _pickled(tensors: dict[str, StreamedTensor], meta: dict[str, Any]) -> bytes:
    items = [_plain(name) + _tensor(key, tensors[name]) for key, name in enumerate(tensors)]
    items.append(_plain("meta") + _plain(meta))
    return pickle.PROTO + b"\x02" + _dictionary(items) + pickle.STOP


def _tensor(key: int, tensor: StreamedTensor) -> bytes:
    """Returns the call with which torch rebuilds a contiguous tensor over the record `key`."""
    if tensor.dtype in _STORAGES:
        rebuild, dtype = _name(b"torch._utils", b"_rebuild_tensor_v2"), b""
        storage, count = _name(b"torch", _STORAGES[tensor.dtype]), math.prod(tensor.shape)
    else:  # newer types have no storage class of their own
        rebuild = _name(b"torch._utils", b"_rebuild_tensor_v3")
        dtype = _name(b"torch", tensor.dtype.encode())
        storage, count = _name(b"torch.storage", b"UntypedStorage"), tensor.size
    record = _tuple(_plain("storage"), storage, _plain(str(key)), _plain("cpu"), _plain(count))
    strides = tuple(math.prod(tensor.shape[axis + 1 :]) for axis in range(len(tensor.shape)))
    no_hooks = _name(b"collections", b"OrderedDict") + pickle.EMPTY_TUPLE + pickle.REDUCE
    layout = b"".join(map(_plain, [0, tensor.shape, strides, False]))
    return rebuild + _tuple(record + pickle.BINPERSID, layout, no_hooks, dtype) + pickle.REDUCE


def _plain(value: Any) -> bytes:
    """Pickles a value with no references between equal objects: those vary from run to run."""
    if isinstance(value, dict):
        return _dictionary([_plain(key) + _plain(item) for key, item in value.items()])
    if isinstance(value, list):
        return pickle.EMPTY_LIST + pickle.MARK + b"".join(map(_plain, value)) + pickle.APPENDS
    if isinstance(value, tuple):
        return _tuple(*map(_plain, value))
    return pickle.dumps(value, protocol=2)[2:-1]


def _dictionary(items: list[bytes]) -> bytes:
    return pickle.EMPTY_DICT + pickle.MARK + b"".join(items) + pickle.SETITEMS


def _tuple(*items: bytes) -> bytes:
    return pickle.MARK + b"".join(items) + pickle.TUPLE


def _name(module: bytes, name: bytes) -> bytes:
    return pickle.GLOBAL + module + b"\n" + name + b"\n"


def is_pt_file(path: Path) -> bool:
    return path.suffix.lower() in (".pt", ".pth") or split_of(path) is not None


def read_pt(path: Path) -> Any:
    """Returns the file's content, memory-mapped. No code in it can run."""
    with explained("open", path), open_regular(path) as file:
        is_zip = file.read(2) == b"PK"  # the oldest files are not, and cannot be mapped
        file.seek(0)
        return _load(path, _name_for_torch(path, file), is_zip)


def _name_for_torch(path: Path, file: IO[bytes]) -> str:
    """Returns a name of the open file that is UTF-8, since torch can map no other."""
    try:
        return os.fspath(path).encode().decode()
    except UnicodeError:
        return f"/dev/fd/{file.fileno()}"


def _load(path: Path, name: str, is_zip: bool) -> Any:
    import torch

    try:
        with warnings.catch_warnings(action="ignore"):  # about foreign pickles, which fail anyway
            return torch.load(name, map_location="cpu", weights_only=True, mmap=is_zip)
    except Exception as error:  # torch raises almost anything on a damaged file
        if split_of(path):
            cause = "is damaged or cut off. Copy it again, or export it anew"
        elif is_zip and isinstance(error, pickle.UnpicklingError):
            cause = "holds Python objects, which could run code. Save it with tensors only"
        else:
            cause = "is damaged, or not a PyTorch file"
        raise ExplorerError(f"{path} {cause}.") from error
