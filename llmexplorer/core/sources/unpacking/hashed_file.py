"""A file that is hashed while it is read, so that a large one is read only once."""

import hashlib
import io
import os
from pathlib import Path
from typing import Any


class HashedFile(io.RawIOBase):
    def __init__(self, path: Path) -> None:
        self._file = io.BytesIO()  # `close` runs even if opening fails
        self._file = io.FileIO(path)  # type: ignore[assignment]
        self._digest = hashlib.sha256()
        self._hashed = 0
        self._size = os.fstat(self._file.fileno()).st_size
        self.bytes_read = 0  # for progress: never above the size, though an archive is read twice

    def readinto(self, buffer: Any) -> int:
        position = self._file.tell()
        count = self._file.readinto(buffer)
        self.bytes_read = min(self._size, self.bytes_read + count)
        if position <= self._hashed < position + count:
            self._digest.update(memoryview(buffer)[self._hashed - position : count])
            self._hashed = position + count
        return count

    def sha256(self) -> str:
        """Reads whatever the reader skipped."""
        self._file.seek(self._hashed)
        while self.read(1 << 20):
            pass
        return self._digest.hexdigest()

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return self._file.seek(offset, whence)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def close(self) -> None:
        self._file.close()
        super().close()
