"""Load a corpus: from the cache if it is there, else by filling a new entry."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from llmexplorer.core.base.errors import ExplorerError, explained
from llmexplorer.core.base.folders import cache_folder
from llmexplorer.core.base.leases import Lease
from llmexplorer.core.base.problems import Kind, Problem
from llmexplorer.core.base.processes import in_process
from llmexplorer.core.base.work import Progress, Work, relabel
from llmexplorer.core.corpus import cache
from llmexplorer.core.corpus.building import first_screen, tokenize_sources
from llmexplorer.core.corpus.corpus import Corpus, Facts, Request
from llmexplorer.core.corpus.tables import Sizes, map_tables
from llmexplorer.core.sampling.spec import STORED_SAMPLING
from llmexplorer.core.sources.listing import list_sources
from llmexplorer.core.tokenizers.base import Tokenizer
from llmexplorer.core.tokenizers.registry import get_tokenizer, load_tokenizer

# Raise this whenever the same sources would give other tables: old entries then age out.
_CACHE_LAYOUT = 2
_SMALL_BYTES = 300_000  # tokenized sooner than a process starts
_REASONS_FOR_NO_TEXT = (Kind.SKIPPED_FILES, Kind.BROKEN_RECORDS)

Filler = Callable[[Lease], Work[tuple[Sizes, Facts]]]


def load_texts(request: Request, interactive: bool = False) -> Work[Corpus]:
    """With `interactive`, heavy work goes to a child, and reports carry the corpus so far."""
    tokenizer = yield from load_tokenizer(request.tokenizer or "gpt2")
    cached = CachedCorpus(request, request.paths, tokenizer, interactive)
    if corpus := cached.find():
        return corpus
    listing = cached.listing
    fill: Filler = partial(tokenize_sources, listing, tokenizer, request.reading)
    if interactive and listing.size > _SMALL_BYTES:
        fill = partial(in_process, fill)
        if tokenizer.can_be_cut:
            start = replace(first_screen(listing, tokenizer, request.reading), request=request)
            yield Progress("Tokenizing", 0, listing.size, start)
    return (yield from cached.fill(fill))


class CachedCorpus:
    """The cache's entry for some files as they are now, read in one way."""

    def __init__(
        self,
        request: Request,
        paths: Sequence[Path],
        tokenizer: Tokenizer | None,  # None until a token file has named its own
        with_snapshots: bool,
    ) -> None:
        self._request, self._tokenizer, self._with_snapshots = request, tokenizer, with_snapshots
        self.listing = list_sources([path.absolute() for path in paths])
        vocabulary = tokenizer and tokenizer.fingerprint
        identity = [_CACHE_LAYOUT, self.listing.stamp, request.reading, vocabulary]
        self._key = hashlib.sha256(ascii(identity).encode()).hexdigest()[:32]

    def find(self) -> Corpus | None:
        found = cache.find(self._key)
        if found is None:
            return None
        lease, sizes, facts = found
        if self._tokenizer is None:
            try:
                named = get_tokenizer(facts.tokenizer)
            except ExplorerError:
                return None
            if named.fingerprint != facts.vocab_hash:
                return None
            self._tokenizer = named
        return self._corpus(lease, sizes, facts)

    def fill(self, fill: Filler) -> Work[Corpus]:
        lease = cache.begin(self._key)
        action = "write to the cache (LLMEXPLORER_CACHE_DIR moves it) in"
        try:
            with explained(action, lease.folder.parent):
                sizes, facts = yield from relabel(fill(lease), partial(self._with_snapshot, lease))
                self._require_sound(sizes, facts)
                cache.commit(lease, sizes, facts)
            return self._corpus(lease, sizes, facts)
        except BaseException:
            lease.remove()
            raise

    def _with_snapshot(self, lease: Lease, progress: Progress) -> Progress:
        if not (self._with_snapshots and progress.partial):
            return replace(progress, partial=None)
        so_far = replace(self._corpus(lease, *progress.partial), complete=False)
        return replace(progress, partial=so_far)

    def _require_sound(self, sizes: Sizes, facts: Facts) -> None:
        title = self._request.title
        if not sizes["tokens"]:
            reasons = [each.message for each in facts.warnings if each.kind in _REASONS_FOR_NO_TEXT]
            why = " ".join(reasons) or "Choose another."
            raise ExplorerError(f"{title} is empty: it holds no text. {why}")
        if list_sources(self.listing.paths).stamp != self.listing.stamp:
            raise ExplorerError(f"{title} changed while it was being read. Open it again.")

    def _corpus(self, lease: Lease, sizes: Sizes, facts: Facts) -> Corpus:
        self._tokenizer = self._tokenizer or get_tokenizer(facts.tokenizer)
        if cache.is_stand_in(lease):
            message = (
                f"Cannot write to the cache in {cache_folder()}, so a temporary folder stands in. "
                f"Set LLMEXPLORER_CACHE_DIR to choose another."
            )
            facts = replace(facts, warnings=[*facts.warnings, Problem(Kind.CACHE_MOVED, message)])
        return Corpus(
            self._tokenizer,
            map_tables(lease, sizes, self._tokenizer.vocabulary.dtype),
            facts,
            self._request,
            self.listing,
            reading=self._request.reading,
            brought_sampling=STORED_SAMPLING.read(facts.made_with) if facts.made_with else None,
        )
