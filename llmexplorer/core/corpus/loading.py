"""Open a corpus: from the cache if it is there, else by filling a new entry."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from llmexplorer.core.base.errors import ExplorerError, explained
from llmexplorer.core.base.folders import cache_folder
from llmexplorer.core.base.leases import Lease
from llmexplorer.core.base.processes import in_process
from llmexplorer.core.base.work import Progress, Work, relabel
from llmexplorer.core.corpus import cache
from llmexplorer.core.corpus.building import first_screen, tokenize_sources
from llmexplorer.core.corpus.corpus import Corpus, Facts, Request
from llmexplorer.core.corpus.tables import Sizes, map_tables
from llmexplorer.core.exports.token_files import token_paths
from llmexplorer.core.sources.listing import Listing, list_sources
from llmexplorer.core.tokenizers.base import Tokenizer
from llmexplorer.core.tokenizers.registry import get_tokenizer, load_tokenizer

# Raise this whenever the same sources would give other tables: old entries then age out.
_CACHE_LAYOUT = 1
_SMALL_BYTES = 300_000  # tokenized sooner than a process starts

Filler = Callable[[Lease], Work[tuple[Sizes, Facts]]]


def load(request: Request, interactive: bool = False) -> Work[Corpus]:
    """With `interactive`, heavy work goes to a child, and reports carry the corpus so far."""
    yield Progress("Opening")
    of_tokens = token_paths(request.paths)
    listing = list_sources(of_tokens or request.paths)
    tokenizer = None
    if request.tokenizer or not of_tokens:
        tokenizer = yield from load_tokenizer(request.tokenizer or "gpt2")
    opening = _Opening(request, listing, tokenizer, interactive)
    if corpus := opening.from_cache():
        return corpus

    fill: Filler
    is_heavy = bool(of_tokens) or listing.size > _SMALL_BYTES
    if of_tokens or tokenizer is None:
        from llmexplorer.core.exports.importing import import_tokens

        fill = partial(import_tokens, list(listing.paths), request)
    else:
        fill = partial(tokenize_sources, listing, tokenizer, request.reading)
        if interactive and is_heavy and tokenizer.can_be_cut:
            start = replace(first_screen(listing, tokenizer, request.reading), request=request)
            yield Progress("Tokenizing", 0, listing.size, start)
    return (
        yield from opening.by_filling(
            partial(in_process, fill) if interactive and is_heavy else fill
        )
    )


@dataclass
class _Opening:
    request: Request
    listing: Listing
    tokenizer: Tokenizer | None  # None until a token file has named its own
    interactive: bool

    def __post_init__(self) -> None:
        vocabulary = self.tokenizer and self.tokenizer.fingerprint
        identity = [_CACHE_LAYOUT, self.listing.stamp, self.request.reading, vocabulary]
        self._key = hashlib.sha256(ascii(identity).encode()).hexdigest()[:32]

    def from_cache(self) -> Corpus | None:
        if not (found := cache.find(self._key)):
            return None
        if self.tokenizer is None:
            try:
                named = get_tokenizer(found[2].tokenizer)
            except ExplorerError:
                return None
            if named.fingerprint != found[2].vocab_hash:
                return None
            self.tokenizer = named
        return self._corpus(*found)

    def by_filling(self, fill: Filler) -> Work[Corpus]:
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
        if not (self.interactive and progress.partial):
            return replace(progress, partial=None)
        return replace(
            progress, partial=replace(self._corpus(lease, *progress.partial), complete=False)
        )

    def _require_sound(self, sizes: Sizes, facts: Facts) -> None:
        title = self.request.title
        if not sizes["tokens"]:
            why = " ".join(
                warning
                for warning in facts.warnings
                if warning.startswith("Skipped") or "broken" in warning
            )
            raise ExplorerError(f"{title} is empty: it holds no text. {why or 'Choose another.'}")
        if list_sources(self.listing.paths).stamp != self.listing.stamp:
            raise ExplorerError(f"{title} changed while it was being read. Open it again.")

    def _corpus(self, lease: Lease, sizes: Sizes, facts: Facts) -> Corpus:
        self.tokenizer = self.tokenizer or get_tokenizer(facts.tokenizer)
        if cache.is_stand_in(lease):
            warning = (
                f"Cannot write to the cache in {cache_folder()}, so a temporary folder stands in. "
                f"Set LLMEXPLORER_CACHE_DIR to choose another."
            )
            facts = replace(facts, warnings=[*facts.warnings, warning])
        tables = map_tables(lease, sizes, self.tokenizer.vocabulary.dtype)
        return Corpus(self.tokenizer, tables, facts, self.request, self.listing)
