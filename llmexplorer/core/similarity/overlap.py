"""Find the documents that share a run of words with a test set.

A run counts where two 64-bit hashes agree: that of its first eight words, and that of all of it.
"""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np

from llmexplorer.core.base.arrays import Indices, Records
from llmexplorer.core.base.bulk.span_hashes import Hashes
from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.problems import Kind, Problem
from llmexplorer.core.base.units import counted
from llmexplorer.core.base.work import Progress, Work
from llmexplorer.core.cache.results import ResultCache
from llmexplorer.core.cache.spreading import for_each_document
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.edits.registry import Edit, settings_for
from llmexplorer.core.similarity.plain_words import SHORTEST_STRING
from llmexplorer.core.similarity.sought_runs import NO_RUNS, FileRuns
from llmexplorer.core.similarity.word_hashes import (
    DocumentWords,
    WordBlock,
    blocks_of_texts,
)
from llmexplorer.core.sources import texts
from llmexplorer.core.sources.finding.listing import Listing, list_sources
from llmexplorer.core.sources.options import ReadingOptions
from llmexplorer.core.sources.strings import StringStream

_MOST_WORDS = 20_000_000  # of one test set, whose runs are all in memory
_OPENING = 60  # characters
_READING, _LOOKING = "Reading the test set", "Looking for overlap"


class Overlaps(NamedTuple):
    """What one test set has in common with a corpus. Its strings are numbered from 0."""

    strings: Indices  # for each document, the string of its first shared run, or -1
    labels: dict[int, str]  # of those strings: "quiz.jsonl : 12"
    openings: dict[int, str]  # their first words
    warnings: list[Problem]
    stamp: str  # of the test set as it was read


def overlaps_with(cache: ResultCache, path: str) -> Work[Overlaps]:
    listing = _listing_of(path)
    found = yield from cache.find(_find_overlaps, os.fspath(listing.paths[0]), listing.stamp)
    notes = json.loads(found["notes"].tobytes())
    name = listing.paths[0].name
    warnings = [Problem(Kind.TEST_SET, f"Test set {name}: {each}") for each in notes["remarks"]]
    if count := notes["short"]:
        message = (
            f"Ignored {counted(count, 'string')} of {name} with fewer than {SHORTEST_STRING} "
            f"words, or {2 * SHORTEST_STRING} characters of a script without spaces: "
            f"too short to tell overlap from chance."
        )
        warnings.append(Problem(Kind.SHORT_TEST_STRINGS, message, facts={"count": count}))
    labels, openings = dict(notes["labels"]), dict(notes["openings"])
    return Overlaps(found["strings"][0], labels, openings, warnings, listing.stamp)


def has_changed(path: str, stamp: str) -> bool:
    """Tells whether a test set is no longer as it was read."""
    try:
        return _listing_of(path).stamp != stamp
    except ExplorerError:
        return True


def string_of(path: str, stamp: str, number: int, edits: Sequence[Edit] = ()) -> Work[str]:
    """Reads one string of a test set again, with the edits of the corpus."""
    listing = _listing_of(path)
    if listing.stamp == stamp:
        for batch in _batches(_reader_of(listing, edits)):
            if number < len(batch.texts):
                return batch.texts[number]
            number -= len(batch.texts)
            yield Progress(_READING)
    raise ExplorerError(f"The test set {path} has changed. Switch its step off and on again.")


@contextmanager
def _blaming_the_test_set() -> Iterator[None]:
    """The readers' fixes are left out: they are settings of the corpus."""
    try:
        yield
    except ExplorerError as error:
        raise ExplorerError(f"The test set cannot be used. {error.problem.message}") from error


def _listing_of(path: str) -> Listing:
    if not path:
        raise ExplorerError("Name the file or folder of the test set.")
    with _blaming_the_test_set():
        return list_sources([Path(os.path.expanduser(path))], ReadingOptions())


def _reader_of(listing: Listing, edits: Sequence[Edit]) -> StringStream:
    return StringStream(listing.files, replace(listing.options, **settings_for(edits)))


def _batches(reader: StringStream) -> Iterator[texts.Records]:
    with _blaming_the_test_set(), closing(reader.texts()) as batches:
        yield from (each for each in batches if isinstance(each, texts.Records))


@dataclass(frozen=True)
class _TestSet:
    runs: Records
    sources: list[str]  # for each string
    numbers: list[int]  # of its record
    openings: list[str]
    short_count: int
    remarks: list[str]

    def label(self, string: int) -> str:
        source, number = self.sources[string], self.numbers[string]
        return f"{source} : {number:,}" if number else source


def _read(path: str, edits: Sequence[Edit]) -> Work[_TestSet]:
    listing = _listing_of(path)
    reader = _reader_of(listing, edits)
    for name, reason in listing.skipped:
        reader.report.skip(name, reason)
    runs, short_count, word_count = [NO_RUNS], 0, 0
    sources: list[str] = []
    numbers: list[int] = []
    openings: list[str] = []
    for source, batches in groupby(_batches(reader), lambda batch: batch.source):
        of_file, first = FileRuns(), len(numbers)
        for batch in batches:
            for block in blocks_of_texts(batch.texts):
                word_count += len(block.hashes)
                if word_count > _MOST_WORDS:
                    raise ExplorerError(
                        f"The test set {path} has over {_MOST_WORDS:,} words, too many to look "
                        f"for at once. Name its files or parts as test sets of their own."
                    )
                of_file.add(block, first_string=len(numbers))
                yield Progress(_READING, reader.bytes_read, listing.size)
            sources += [source] * len(batch.texts)
            numbers += batch.numbers
            openings += map(_opening, batch.texts)
        runs.append(of_file.without_boilerplate(np.array(numbers[first:]), first))
        short_count += of_file.short_count
    remarks = [each.message for each in reader.report.warnings()]
    if not numbers:
        cause = " ".join(remarks) or "Name a file or folder with its questions."
        raise ExplorerError(f"The test set {path} is empty: it holds no text. {cause}")
    return _TestSet(np.concatenate(runs), sources, numbers, openings, short_count, remarks)


def _opening(string: str) -> str:
    return string[:_OPENING] + "…" * (len(string) > _OPENING)


class _Index:
    """Runs of words to look for. A table of their openings rules out most places at once."""

    def __init__(self, runs: Records) -> None:
        order = np.argsort(runs["hash"], kind="stable")  # of equal runs, the first string's
        self._hashes, self._openings, self._strings = (
            runs[name][order] for name in ("hash", "opening", "string")
        )
        self._lengths = np.flatnonzero(np.bincount(runs["length"]))[::-1].tolist()
        self._bits = min(27, len(runs).bit_length() + 6)
        self._may_open = np.zeros(1 << self._bits, np.bool_)
        self._may_open[self._slots(self._openings)] = True

    def _slots(self, openings: Hashes) -> Indices:
        return (openings >> np.uint64(64 - self._bits)).view(np.int64)

    def first_hits(self, block: WordBlock) -> tuple[Indices, Indices]:
        """Returns the texts that hold a run, and the string of the first run in each."""
        starts, _ = block.runs(SHORTEST_STRING)
        openings = block.spans.between(starts, starts + SHORTEST_STRING)
        may_open = self._may_open.take(self._slots(openings))
        starts, openings = starts[may_open], openings[may_open]
        rows = block.edges.searchsorted(starts, "right") - 1
        strings = np.full(len(starts), -1)
        for length in self._lengths:
            tried = np.flatnonzero((starts + length <= block.edges[rows + 1]) & (strings < 0))
            hashes = block.spans.between(starts[tried], starts[tried] + length)
            at = self._hashes.searchsorted(hashes).clip(max=len(self._hashes) - 1)
            is_hit = (self._hashes[at] == hashes) & (self._openings[at] == openings[tried])
            strings[tried[is_hit]] = self._strings[at[is_hit]]
        rows, firsts = np.unique(rows[strings >= 0], return_index=True)
        return block.owners[rows], strings[strings >= 0][firsts]


def _first_strings(corpus: Corpus, index: _Index) -> Work[Indices]:
    """Returns for each document the string of its first shared run, or -1."""
    strings = np.full(corpus.document_count, -1, np.int64)
    for block in DocumentWords(corpus).blocks(np.arange(len(strings))):
        documents, hits = index.first_hits(block)
        strings[documents] = np.where(strings[documents] < 0, hits, strings[documents])
        yield Progress(_LOOKING, int(block.owners[-1]), len(strings))
    return strings


def _find_overlaps(corpus: Corpus, path: str, _stamp: str) -> Work[Records]:
    """Returns one row, since the cache keeps one array: `strings`, and `notes` as JSON.

    The stamp only tells one state of the test set from another.
    """
    test_set = yield from _read(path, corpus.reading.edits)
    strings = np.full(corpus.document_count, -1, np.int64)
    if len(test_set.runs):
        strings = yield from for_each_document(
            corpus, _LOOKING, _first_strings, _Index(test_set.runs)
        )
    labels = [(each, test_set.label(each)) for each in np.unique(strings[strings >= 0]).tolist()]
    openings = [(each, test_set.openings[each]) for each, _ in labels]
    plain = {
        "labels": labels,
        "openings": openings,
        "short": test_set.short_count,
        "remarks": test_set.remarks,
    }
    notes = np.frombuffer(json.dumps(plain).encode(), np.uint8)
    found = np.empty(1, [("strings", np.int64, strings.shape), ("notes", np.uint8, notes.shape)])
    found["strings"], found["notes"] = strings, notes
    return found
