"""Tables about documents, kept for each file, so that one more shard costs only itself.

A stretch is a file, a part of a large one, or several small ones. It is named by its tokens, so it
is found again in any corpus, and never after an edit has changed it.
"""

import hashlib
from contextlib import suppress
from itertools import pairwise

import numpy as np

from llmexplorer.core.base.arrays import Records, token_blocks
from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.work import Progress, Work
from llmexplorer.core.cache import entries
from llmexplorer.core.cache.results import Array
from llmexplorer.core.corpus.corpus import Corpus, Facts
from llmexplorer.core.corpus.documents import document_starts, text_indices, text_lengths

_STRETCH = np.dtype([("documents", "<i8", 2), ("digest", "U64")])  # the first, and the stop
_MOST_TOKENS = 1 << 22
_SMALL_FILE_TOKENS = 20_000
_SMALL_FILES_TOGETHER = 251  # on average
_TABLE = "table.npz"


def stretches_of(corpus: Corpus) -> Work[Records]:
    starts, lengths = document_starts(corpus), text_lengths(corpus)
    names = corpus.tables.texts["name_start"][text_indices(corpus)]
    firsts = np.flatnonzero(np.diff(names, prepend=-1))
    sizes = np.add.reduceat(lengths, firsts)
    is_large = sizes >= _SMALL_FILE_TOKENS
    # Where small files are parted depends on those files alone, so a new one moves no other cut.
    is_cut = is_large | np.append(True, is_large[:-1]) | (sizes % _SMALL_FILES_TOGETHER == 0)
    found = []
    for first, stop in pairwise([*firsts[is_cut].tolist(), len(starts)]):
        parts = (starts[first:stop] - starts[first]) // _MOST_TOKENS
        cuts = first + np.flatnonzero(np.diff(parts, prepend=-1))
        for begin, end in pairwise([*cuts.tolist(), stop]):
            digest = hashlib.sha256(ascii(corpus.tokenizer.fingerprint).encode())
            digest.update(lengths[begin:end].tobytes())
            span = range(starts[begin], starts[end - 1] + lengths[end - 1])
            for ids in token_blocks(corpus.tokens, span):
                digest.update(ids.tobytes())
                yield Progress("Looking for earlier results", span.start, len(corpus))
            found.append(((begin, end), digest.hexdigest()))
    return np.array(found, _STRETCH)


def keys_of(stretches: Records, kind: str) -> list[str]:
    """Returns where the tables of one `kind` are kept."""
    digests = stretches["digest"].tolist()
    return [hashlib.sha256(f"{kind} {each}".encode()).hexdigest()[:32] for each in digests]


def load(keys: list[str], column: str) -> list[Array | None]:
    """Returns one column of each table that is there and sound."""
    folders = entries.entries_by_key()
    found: list[Array | None] = [None] * len(keys)
    for place, key in enumerate(keys):
        if entry := entries.find_among(folders.get(key, [])):
            try:
                # A zip, whose checksum finds damage.
                with (entry.lease.folder / _TABLE).open("rb") as file, np.load(file) as archive:
                    found[place] = archive[column]
            except Exception:  # whatever is wrong with it, it can be found again
                entries.discard(entry.lease.folder)
            entry.lease.release()
    return found


def store(key: str, table: Records) -> None:
    with suppress(OSError, ExplorerError):  # a full cache costs only time
        lease = entries.begin(key)
        path = lease.folder / _TABLE
        np.savez(
            path, allow_pickle=False, **{name: table[name] for name in table.dtype.names or ()}
        )
        entries.commit(lease, {_TABLE: path.stat().st_size}, Facts())
        lease.release()
