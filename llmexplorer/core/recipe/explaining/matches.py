"""What a dropped document matched, with the words to mark when the two stand side by side."""

from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import groupby, islice
from typing import Literal

from llmexplorer.core.base.work import Progress, Work
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.corpus.places import place_of
from llmexplorer.core.recipe.explaining.drop_rules import document_text
from llmexplorer.core.recipe.outcome import Outcome
from llmexplorer.core.recipe.steps.kind import NO_MATCH
from llmexplorer.core.similarity.overlap import string_of
from llmexplorer.core.similarity.plain_words import (
    SHINGLE_WORDS,
    Word,
    runs_of,
    sought_runs,
    words_of,
)
from llmexplorer.core.similarity.said import said_part

_STAGE = "Comparing the two"
_WORDS_AT_ONCE = 20_000
_MOST_ALIGNED = 1000  # words; difflib's time grows faster than their square


@dataclass(frozen=True)
class Match:
    kind: Literal["exact", "near", "overlap"]
    text: str  # the dropped document's
    other_text: str
    other_label: str  # "quiz.jsonl : 12"
    other_document: int | None  # None for a string of a test set
    summary: str  # "94 % alike"
    # In characters, in order: the words that differ, or for overlap the shared runs.
    marks: tuple[range, ...] = ()
    other_marks: tuple[range, ...] = ()


def match_of(corpus: Corpus, outcome: Outcome, document: int) -> Work[Match | None]:
    """Returns None for a document that is kept, or that a rule dropped."""
    other = int(outcome.filtered.matched[document])
    if other == NO_MATCH:
        return None
    text = document_text(corpus, document, "replace")
    step = outcome.filtered.removals[outcome.filtered.dropped_by[document]].step
    if overlaps := outcome.filtered.overlaps.get(step):
        string = yield from string_of(step.value, overlaps.stamp, other, corpus.reading.edits)
        said = said_part(corpus, document, text)
        return (yield from _overlap_match(text, said, string, overlaps.labels[other]))
    other_text = document_text(corpus, other, "replace")
    label = place_of(corpus, corpus.document(other).start).brief
    if text == other_text:
        return Match("exact", text, other_text, label, other, "the same text")
    both = said_part(corpus, document, text), said_part(corpus, other, other_text)
    return (yield from _near_match(text, other_text, both, label, other))


def _words(text: str) -> Work[tuple[list[Word], list[str]]]:
    """Returns the words with their places, and alone."""
    words: list[Word] = []
    rest = words_of(text)
    while some := list(islice(rest, _WORDS_AT_ONCE)):
        words += some
        yield Progress(_STAGE, some[-1].stop, len(text))
    return words, [word.folded for word in words]


def _overlap_match(text: str, said: str, string: str, label: str) -> Work[Match]:
    words, ours = yield from _words(said)
    other_words, theirs = yield from _words(string)
    sought = set(sought_runs(theirs))
    inside: set[int] = set()
    other_inside: set[int] = set()
    for length in set(map(len, sought)):
        shared = sought.intersection(runs_of(ours, length))
        inside |= _inside(ours, shared, length)
        other_inside |= _inside(theirs, shared, length)
        yield Progress(_STAGE)
    summary = f"{len(other_inside):,} words in common"
    marks = _marks(words, inside), _marks(other_words, other_inside)
    return Match("overlap", text, string, label, None, summary, *marks)


def _near_match(
    text: str, other_text: str, said: tuple[str, str], label: str, other: int
) -> Work[Match]:
    words, ours = yield from _words(said[0])
    other_words, theirs = yield from _words(said[1])
    runs, other_runs = (set(runs_of(each, SHINGLE_WORDS)) for each in (ours, theirs))
    shared = runs & other_runs
    either = max(1, len(runs) + len(other_runs) - len(shared))
    yield Progress(_STAGE)
    differing, other_differing = _differences(ours, theirs, shared)
    summary = "the same words" if ours == theirs else f"{100 * len(shared) // either} % alike"
    marks = _marks(words, differing), _marks(other_words, other_differing)
    return Match("near", text, other_text, label, other, summary, *marks)


def _differences(
    ours: list[str], theirs: list[str], shared: set[tuple[str, ...]]
) -> tuple[set[int], set[int]]:
    """Returns the places of the words that each has and the other lacks."""
    differing, other_differing = set(range(len(ours))), set(range(len(theirs)))
    if max(len(ours), len(theirs)) > _MOST_ALIGNED:
        return (
            differing - _inside(ours, shared, SHINGLE_WORDS),
            other_differing - _inside(theirs, shared, SHINGLE_WORDS),
        )
    for at, other_at, size in SequenceMatcher(None, ours, theirs, False).get_matching_blocks():
        differing.difference_update(range(at, at + size))
        other_differing.difference_update(range(other_at, other_at + size))
    return differing, other_differing


def _inside(words: list[str], shared: set[tuple[str, ...]], length: int) -> set[int]:
    """Returns the places of the words that lie in a shared run."""
    places: set[int] = set()
    for at, run in enumerate(runs_of(words, length)):
        if run in shared:
            places.update(range(at, at + length))
    return places


def _marks(words: list[Word], places: set[int]) -> tuple[range, ...]:
    """Returns the characters of these words. Neighbours share a mark."""
    marks = []
    for _, pairs in groupby(enumerate(sorted(places)), lambda pair: pair[1] - pair[0]):
        row = [words[place] for _, place in pairs]
        marks.append(range(row[0].start, row[-1].stop))
    return tuple(marks)
