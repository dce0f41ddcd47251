"""Files are read as streams of byte blocks."""

from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import IO

BLOCK_BYTES = 1 << 18
HEAD_BYTES = 1 << 16

Blocks = Iterator[bytes]


def blocks_of_file(file: IO[bytes]) -> Blocks:
    return iter(partial(file.read, BLOCK_BYTES), b"")


def peek(blocks: Blocks) -> tuple[bytes, Blocks]:
    """The first bytes, enough to tell what a file is, and the stream as it was."""
    taken = b""
    for block in blocks:
        taken += block
        if len(taken) >= HEAD_BYTES:
            break
    return taken[:HEAD_BYTES], chain([taken], blocks)
