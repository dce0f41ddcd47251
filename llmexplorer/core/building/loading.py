"""Load a corpus: from the cache if it is there, else by filling a new entry."""

import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from llmexplorer.core.base.disk.folders import cache_folder
from llmexplorer.core.base.disk.leases import Lease
from llmexplorer.core.base.errors import ExplorerError, explained
from llmexplorer.core.base.problems import Kind, Problem
from llmexplorer.core.base.units import counted
from llmexplorer.core.base.work import Progress, Runner, Work, here, relabel
from llmexplorer.core.building.parts import (
    Part,
    as_read_before,
    first_screen,
    parts_of,
    tokenize_part,
)
from llmexplorer.core.cache import entries as cache
from llmexplorer.core.cache import lending
from llmexplorer.core.corpus.corpus import Corpus, Facts, LoadRequest, title_of
from llmexplorer.core.corpus.tables import Sizes, map_tables
from llmexplorer.core.sampling.spec import STORED_SAMPLING
from llmexplorer.core.sources.finding.listing import Listing, NamedSplits, list_sources
from llmexplorer.core.sources.finding.selection import is_named_as_archive, steps_to
from llmexplorer.core.sources.finding.splits import Side
from llmexplorer.core.sources.report import Report, Skip
from llmexplorer.core.tokenizers.base import Tokenizer
from llmexplorer.core.tokenizers.registry import get_tokenizer, load_tokenizer

Filler = Callable[[Lease], Work[tuple[Sizes, Facts]]]
_SMALL_BYTES = 300_000  # tokenized sooner than a process starts


def load_texts(
    request: LoadRequest, run: Runner = here, with_snapshots: bool = False
) -> Work[Corpus]:
    """Reads and tokenizes the files of `request`, unless the cache has them.

    `run` runs the tokenizing, if there is much of it. With `with_snapshots`, each report carries
    the corpus so far.
    """
    tokenizer = yield from load_tokenizer(request.tokenizer or "gpt2")
    splits = NamedSplits.FOLLOWED if request.named_validation else NamedSplits.ONLY_TRAINING
    listing = list_sources(request.paths, request.reading, request.validation_paths, splits)
    corpus = yield from _load_listed(request, listing, tokenizer, run, with_snapshots)
    if archives := _archives_with_validation(listing, corpus.facts.report):
        listing = listing.holding_out_in(archives)
        corpus = yield from _load_listed(request, listing, tokenizer, run, with_snapshots=False)
    return corpus


def _archives_with_validation(listing: Listing, report: Report) -> tuple[str, ...]:
    """Only reading an archive tells: a compressed tar has no index."""
    members = report.skipped.get(Skip.VALIDATION)
    if not members or listing.named_splits is not NamedSplits.FOLLOWED:
        return ()
    archives = [file.name for file in listing.files if file.side is not Side.ALL]
    if members.count > len(members.first):
        return tuple(archives)
    holders = {step for name in members.first for step in steps_to(name)}
    return tuple(name for name in archives if name in holders)


def _load_listed(
    request: LoadRequest, listing: Listing, tokenizer: Tokenizer, run: Runner, with_snapshots: bool
) -> Work[Corpus]:
    key = cache.key_of(listing.stamp, request.reading, tokenizer)
    cached = CachedCorpus(request, listing, key, tokenizer, with_snapshots)
    if corpus := cached.find():  # before the parts are formed, which takes a step for each file
        return corpus
    parts = parts_of(listing)
    if listing.held_out_count:
        parts[0] = as_read_before(parts[0], tokenizer)
    if _is_lone(parts) and parts[0].key(tokenizer) != key:
        cached = CachedCorpus(request, listing, parts[0].key(tokenizer), tokenizer, with_snapshots)
        if corpus := cached.find():
            return corpus
    fill = _filler_of(parts, tokenizer, request)
    if request.reading.drop_lines or request.reading.replace:
        fill = partial(run, fill)  # only a process can be stopped inside a pattern
    elif listing.size > _SMALL_BYTES:
        fill = partial(run, fill)
        if with_snapshots and tokenizer.can_be_cut and not _is_slow_to_start(listing.files[0].name):
            start = replace(first_screen(listing, tokenizer), request=request)
            yield Progress("Tokenizing", 0, listing.size, start)
    return (yield from cached.fill(fill))


def _is_lone(parts: list[Part]) -> bool:
    """Tells whether one part is the whole corpus, so that nothing need be copied."""
    return len(parts) == 1 and not parts[0].is_held_out


def _filler_of(parts: list[Part], tokenizer: Tokenizer, request: LoadRequest) -> Filler:
    if request.cluster:
        from llmexplorer.core.building.cluster_filling import join_on_cluster, tokenize_on_cluster

        if _is_lone(parts):
            return partial(tokenize_on_cluster, request.cluster, parts[0], tokenizer)
        return partial(join_on_cluster, request.cluster, parts, tokenizer, request.jobs)
    if _is_lone(parts):
        return partial(tokenize_part, parts[0], tokenizer)
    from llmexplorer.core.building.joining import join_on_threads, usual_jobs

    return partial(join_on_threads, parts, tokenizer, request.jobs or usual_jobs())


def _is_slow_to_start(name: str) -> bool:
    """Tells whether this is a tar, which must be unpacked to its end before it can be sorted."""
    return is_named_as_archive(name) and not name.lower().endswith(".zip")


def _has_idle_globs(listing: Listing) -> bool:
    return bool(listing.options.include or listing.options.exclude) and all(
        file.is_named and not is_named_as_archive(file.name) for file in listing.files
    )


class CachedCorpus:
    """The cache's entry for some files as they are now, read in one way."""

    def __init__(
        self,
        request: LoadRequest,
        listing: Listing,
        key: str,
        tokenizer: Tokenizer | None,  # None until a token file has named its own
        with_snapshots: bool,
    ) -> None:
        self._request, self._listing, self._key = request, listing, key
        self._tokenizer, self._with_snapshots = tokenizer, with_snapshots

    def find(self) -> Corpus | None:
        found = cache.find(self._key)
        if found is None:
            return None
        lease, sizes, facts = found
        if "tokens" not in sizes:  # an empty part, which filling anew explains
            return None
        if self._tokenizer is None:
            try:
                named = get_tokenizer(facts.tokenizer)
            except ExplorerError:
                return None
            if not named.with_fingerprint(facts.vocab_hash):
                return None
            self._tokenizer = named
        return self._corpus(lease, sizes, facts)

    def fill(self, fill: Filler) -> Work[Corpus]:
        cache.trim()
        lease = cache.begin(self._key)
        action = "write to the cache (LLMEXPLORER_CACHE_DIR moves it) in"
        try:
            with explained(action, lease.folder.parent):
                sizes, facts = yield from relabel(fill(lease), partial(self._with_snapshot, lease))
                self._require_sound(sizes, facts)
                cache.commit(lease, sizes, facts)
            lending.drop_copies(lease, self._origin())
            return self._corpus(lease, sizes, facts)
        except BaseException:
            lease.remove()
            raise
        finally:
            cache.trim()

    def _origin(self) -> str:
        """Names what was asked for, whichever files that turned out to be."""
        request = self._request
        sides = request.paths, request.validation_paths
        paths = [[os.path.abspath(path) for path in side] for side in sides]
        asked = ascii([paths, request.named_validation, self._listing.held_out_archives])
        return cache.key_of(asked, request.reading, self._tokenizer)

    def _with_snapshot(self, lease: Lease, progress: Progress) -> Progress:
        if not (self._with_snapshots and progress.partial):
            return replace(progress, partial=None)
        so_far = replace(self._corpus(lease, *progress.partial), complete=False)
        return replace(progress, partial=so_far)

    def _require_sound(self, sizes: Sizes, facts: Facts) -> None:
        title = self._request.title
        if "tokens" not in sizes:
            raise ExplorerError(self._why_empty(facts))
        if facts.held_out_token == 0:
            raise ExplorerError(f"{title} holds no text for training, only for validation.")
        if facts.held_out_token == facts.totals.tokens:
            last = self._listing.files[-1].path
            held_out = title_of(self._request.validation_paths or (last,))
            raise ExplorerError(f"{held_out} holds no text to use for validation.")
        if self._listing.again().stamp != self._listing.stamp:
            raise ExplorerError(f"{title} changed while it was being read. Open it again.")

    def _why_empty(self, facts: Facts) -> Problem:
        report = self._whole_report(facts)
        reasons = [each for each in report.warnings() if each.kind is not Kind.EMPTY_TEXTS]
        why = [each.message for each in reasons]
        if excluded := report.skipped.get(Skip.EXCLUDED):
            why.insert(0, f"The patterns leave out {counted(excluded.count, 'file')}: {excluded}.")
        fault = "has no usable record" if report.skipped_records else "is empty: it holds no text"
        message = f"{self._request.title} {fault}. "
        message += " ".join(why) or "Choose another."
        return Problem(
            Kind.BAD_INPUT, message, next((each.fix for each in reasons if each.fix), None)
        )

    def _whole_report(self, facts: Facts) -> Report:
        """Returns the entry's report with what no file knows: what the listing skipped."""
        report = Report()
        for name, reason in self._listing.skipped:
            report.skip(name, reason)
        report.merge(facts.report)
        if self._listing.held_out_archives:
            report.skipped.pop(Skip.VALIDATION, None)
        return report

    def _corpus(self, lease: Lease, sizes: Sizes, facts: Facts) -> Corpus:
        self._tokenizer = self._tokenizer or get_tokenizer(facts.tokenizer)
        if facts.vocab_hash:  # token files keep the end-of-text with which they were made
            self._tokenizer = self._tokenizer.with_fingerprint(facts.vocab_hash) or self._tokenizer
        tables = map_tables(lease, sizes, self._tokenizer.vocabulary.dtype)
        if self._listing.held_out_archives:  # each was read twice
            sources = {(each["name"], each["sha256"]): each for each in facts.sources}
            facts = replace(facts, sources=list(sources.values()))
        report = self._whole_report(facts)
        if self._request.reading.document_per and tables.texts["record"].all():
            message = "There is no plain text to cut into documents: each record is one already."
            report.note(Problem(Kind.UNUSED_OPTION, message))
        if _has_idle_globs(self._listing):
            message = "Name patterns choose in a folder or archive. A named file is always read."
            report.note(Problem(Kind.UNUSED_OPTION, message))
        if cache.is_stand_in(lease):
            message = (
                f"Cannot write to the cache in {cache_folder()}, so a temporary folder stands in. "
                f"Set LLMEXPLORER_CACHE_DIR to choose another."
            )
            report.note(Problem(Kind.CACHE_MOVED, message))
        return Corpus(
            self._tokenizer,
            tables,
            replace(facts, report=report),
            self._request,
            self._listing,
            reading=self._request.reading,
            brought_sampling=STORED_SAMPLING.read(facts.made_with) if facts.made_with else None,
        )
