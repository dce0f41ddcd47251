"""Fill an entry of the cache with a cluster: its workers make the parts, and copy their tokens.

The caller joins only the small tables, which have a row for each document.
"""

import os
from bisect import bisect_left, bisect_right
from itertools import accumulate
from pathlib import Path

from llmexplorer.core.base.arrays import pieces_of
from llmexplorer.core.base.disk.leases import Lease
from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.work import Progress, Work, relabel
from llmexplorer.core.building.joining import join_on_threads, usual_jobs
from llmexplorer.core.building.parts import Part, tokenize_part
from llmexplorer.core.cache import entries as cache
from llmexplorer.core.cache.spreading import spread
from llmexplorer.core.cluster.fitness import require_visible
from llmexplorer.core.cluster.tasks import Tasks, ranges_for
from llmexplorer.core.corpus.corpus import Facts
from llmexplorer.core.corpus.tables import Sizes
from llmexplorer.core.tokenizers.base import Tokenizer

_FILES_CHECKED_FIRST = 64  # by every worker; each task then checks its own
_COPY_BYTES = 1 << 24


def join_on_cluster(
    cluster: str, parts: list[Part], tokenizer: Tokenizer, jobs: int | None, lease: Lease
) -> Work[tuple[Sizes, Facts]]:
    yield from _make_missing(cluster, parts, tokenizer, jobs, lease.folder.parent)
    joining = join_on_threads(parts, tokenizer, usual_jobs(), lease, with_tokens=False)
    sizes, facts = yield from relabel(joining, lambda _: Progress("Joining the files"))
    sources = [Path(folder, "tokens") for folder in facts.part_folders]
    sources = [path for path in sources if path.exists()]  # an empty file has none
    edges = [0, *accumulate(path.stat().st_size for path in sources)]
    if edges[-1] != facts.totals.tokens * tokenizer.vocabulary.dtype.itemsize:
        raise ExplorerError("Some files left the cache while they were joined. Open them again.")
    if sources:
        target = lease.folder / "tokens"
        with target.open("wb") as file:
            file.truncate(edges[-1])
        shared, pieces = (sources, edges, target), ranges_for(cluster, edges[-1])
        yield from spread(cluster, Tasks("Joining the files", _copy, shared, pieces))
        sizes = {"tokens": edges[-1], **sizes}
    return sizes, facts


def tokenize_on_cluster(
    cluster: str, part: Part, tokenizer: Tokenizer, lease: Lease
) -> Work[tuple[Sizes, Facts]]:
    """For a part that is the whole corpus. Its tables move from the worker's entry to ours."""
    yield from _make_missing(cluster, [part], tokenizer, None, lease.folder.parent)
    made = cache.find(part.key(tokenizer))
    if made is None:  # evicted meanwhile
        return (yield from tokenize_part(part, tokenizer, lease))
    for name in made.sizes:
        os.replace(made.lease.folder / name, lease.folder / name)
    made.lease.remove()
    return made.sizes, made.facts


def _make_missing(
    cluster: str, parts: list[Part], tokenizer: Tokenizer, jobs: int | None, home: Path
) -> Work[None]:
    entries = cache.entries_by_key()
    keyed = ((part.key(tokenizer), part) for part in parts)
    missing = [(key, part) for key, part in keyed if not cache.find_among(entries.get(key, []))]
    if missing:
        sample = missing[:: -(-len(missing) // _FILES_CHECKED_FIRST)]
        paths = [part.files[0].path for _, part in sample]
        shared = tokenizer, home, sum(part.size for _, part in missing)
        yield from spread(cluster, Tasks("Tokenizing", _make_part, shared, missing, paths, jobs))


def _make_part(
    tokenizer: Tokenizer, home: Path, bytes_in_all: int, keyed: tuple[str, Part]
) -> Work[None]:
    """Each try has an entry of its own, since a worker that seems lost may still be writing."""
    key, part = keyed
    require_visible(file.path for file in part.files)
    lease = Lease.create(home, f"{key}-")
    try:
        sizes, facts = yield from tokenize_part(part, tokenizer, lease, bytes_in_all, usual_jobs())
        cache.commit(lease, sizes, facts)
    except BaseException:
        lease.remove()
        raise
    lease.release()


def _copy(sources: list[Path], edges: list[int], target: Path, wanted: range) -> Work[None]:
    """Copies some bytes of the sources, as they lie end to end, to the same place in `target`."""
    with target.open("r+b") as out:
        out.seek(wanted.start)
        for index in range(bisect_right(edges, wanted.start) - 1, bisect_left(edges, wanted.stop)):
            shared = range(max(wanted.start, edges[index]), min(wanted.stop, edges[index + 1]))
            with sources[index].open("rb") as source:
                source.seek(shared.start - edges[index])
                for block in pieces_of(shared, _COPY_BYTES):
                    out.write(source.read(len(block)))
                    yield Progress("Joining the files")
