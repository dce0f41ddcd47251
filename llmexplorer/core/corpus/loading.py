"""Open a corpus: from the cache if it is there, else by tokenizing into the cache."""

import hashlib
import logging
import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from llmexplorer.core.corpus import cache
from llmexplorer.core.corpus.building import first_screen, tokenize_sources
from llmexplorer.core.corpus.corpus import Corpus, Facts, Request
from llmexplorer.core.corpus.tables import Sizes, map_tables
from llmexplorer.core.errors import ExplorerError, explained
from llmexplorer.core.folders import cache_folder
from llmexplorer.core.leases import Lease
from llmexplorer.core.process import in_process
from llmexplorer.core.sources.listing import Listing, list_sources
from llmexplorer.core.sources.options import ReadingOptions
from llmexplorer.core.tokenizers.registry import Choice, get_tokenizer, load_tokenizer
from llmexplorer.core.visible import terminal_safe
from llmexplorer.core.work import Progress, Work, finish, relabel

# Raise this whenever the same sources would give other tables: old entries then age out.
_CACHE_LAYOUT = 1
_SMALL_BYTES = 300_000  # tokenized sooner than a process starts

PathLike = str | os.PathLike[str]


def open_corpus(
    paths: PathLike | Iterable[PathLike],
    tokenizer: Choice | None = None,
    *,
    encoding: str | None = None,
    field: str | None = None,
    keep_newlines: bool = False,
    special_as_text: bool = False,
    strict: bool = False,
) -> Corpus:
    """`open_corpus("the-verdict.txt").tokens` is a read-only, memory-mapped array of 5,145 IDs."""
    listed = [paths] if isinstance(paths, str | os.PathLike) else paths
    reading = ReadingOptions(encoding, field, keep_newlines, special_as_text, strict)
    chosen = None if tokenizer is None else get_tokenizer(tokenizer)
    corpus = finish(load(Request(tuple(map(Path, listed)), chosen, reading)))
    for warning in corpus.facts.warnings:
        logging.getLogger("llmexplorer").warning("%s", terminal_safe(warning))
    return corpus


def load(request: Request, interactive: bool = False) -> Work[Corpus]:
    """With `interactive`, heavy work goes to a child, and reports carry the corpus so far."""
    yield Progress("Opening")
    listing = list_sources(request.paths)
    tokenizer = yield from load_tokenizer(request.tokenizer or "gpt2")
    identity = [_CACHE_LAYOUT, listing.stamp, request.reading, tokenizer.fingerprint]
    key = hashlib.sha256(ascii(identity).encode()).hexdigest()[:32]

    def snapshot(lease: Lease, sizes: Sizes, facts: Facts, complete: bool = True) -> Corpus:
        if cache.is_stand_in(lease):
            warning = (
                f"Cannot write to the cache in {cache_folder()}, so a temporary folder "
                f"stands in. Set LLMEXPLORER_CACHE_DIR to choose another."
            )
            facts = replace(facts, warnings=[*facts.warnings, warning])
        tables = map_tables(lease, sizes, tokenizer.vocabulary.dtype)
        return Corpus(tokenizer, tables, facts, request, listing, complete)

    def with_snapshot(progress: Progress) -> Progress:
        if not (interactive and progress.partial):
            return replace(progress, partial=None)
        sizes, facts = progress.partial
        return replace(progress, partial=snapshot(lease, sizes, facts, complete=False))

    if found := cache.find(key):
        return snapshot(*found)
    lease = cache.begin(key)
    try:
        arguments = listing, tokenizer, request.reading, lease
        work = tokenize_sources(*arguments)
        if interactive and listing.size > _SMALL_BYTES:
            if tokenizer.can_be_cut:
                start = replace(first_screen(listing, tokenizer, request.reading), request=request)
                yield Progress("Tokenizing", 0, listing.size, start)
            work = in_process(tokenize_sources, *arguments)
        with explained(
            "write to the cache (LLMEXPLORER_CACHE_DIR moves it) in", lease.folder.parent
        ):
            sizes, facts = yield from relabel(work, with_snapshot)
            _require_sound(request, listing, sizes, facts)
            cache.commit(lease, sizes, facts)
        return snapshot(lease, sizes, facts)
    except BaseException:
        lease.remove()
        raise


def _require_sound(request: Request, listing: Listing, sizes: Sizes, facts: Facts) -> None:
    if not sizes["tokens"]:
        why = " ".join(warning for warning in facts.warnings if "empty" not in warning)
        raise ExplorerError(
            f"{request.title} is empty: it holds no text. {why or 'Choose another.'}"
        )
    if list_sources(request.paths).stamp != listing.stamp:
        raise ExplorerError(f"{request.title} changed while it was being read. Open it again.")
