"""Divide the kept documents between training and validation."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from llmexplorer.core.base.arrays import Flags, Indices
from llmexplorer.core.cache.results import ResultCache
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.corpus.documents import document_lengths, document_starts, text_indices
from llmexplorer.core.sampling.spec import SamplingSpec


class Fragment(NamedTuple):
    """What a cut by tokens leaves a side of one document."""

    document: int
    tokens: range


@dataclass(frozen=True, eq=False)
class Side:
    """The documents of one side, in order. Where they lie is looked up only when it is needed."""

    cache: ResultCache
    documents: Indices
    gets_end: Flags  # an end-of-text token that it lacks is put after it
    fragment: Fragment | None = None

    def __len__(self) -> int:
        return len(self.documents)

    def take(self, chosen: Indices | slice) -> "Side":
        return replace(self, documents=self.documents[chosen], gets_end=self.gets_end[chosen])

    def tokens(self, place: int) -> range:
        document = int(self.documents[place])
        if self.fragment and document == self.fragment.document:
            return self.fragment.tokens
        return self.cache.corpus.document(document)

    def starts(self, places: Indices) -> Indices:
        documents = self.documents.take(places)
        starts: Indices = self.cache.remember(document_starts).take(documents)
        if self.fragment:
            starts[documents == self.fragment.document] = self.fragment.tokens.start
        return starts

    def lengths(self) -> Indices:
        lengths: Indices = self.cache.remember(document_lengths).take(self.documents)
        if self.fragment:
            lengths[self.documents == self.fragment.document] = len(self.fragment.tokens)
        lengths[np.flatnonzero(self.gets_end)] += 1
        return lengths


def share_cut(document_ends: Indices, total: int, share: float, at_document: bool) -> int:
    """Returns where the last `share` of `total` tokens starts, or else the nearest document.

    >>> ends = np.array([40, 85, 100])
    >>> share_cut(ends, 100, 0.25, at_document=False), share_cut(ends, 100, 0.25, at_document=True)
    (75, 85)
    """
    cut = int(total * (1 - share))
    if not at_document:
        return cut
    holding = int(document_ends.searchsorted(min(cut, total - 1), "right"))
    around: list[int] = document_ends[max(0, holding - 1) : holding + 1].tolist()
    return min((end for end in around if end < total), key=lambda end: abs(end - cut), default=cut)


def cut_by_tokens(kept: Side, share: float, at_document: bool) -> tuple[Side, Side]:
    ends = np.cumsum(kept.lengths())
    cut = share_cut(ends, int(ends[-1]), share, at_document)
    middle = min(int(ends.searchsorted(cut, "right")), len(kept) - 1)  # holds the cut
    return _cut_in(kept, middle, cut - int(ends[middle - 1]) if middle else cut)


def stored_cut(corpus: Corpus, spec: SamplingSpec) -> int | None:
    """Returns where a reopened export's validation starts, unless another cut is asked for."""
    cut, made_with = corpus.facts.stored_cut, corpus.facts.made_with
    if cut is None or made_with is None or spec.validation != made_with["validation"]:
        return None
    is_inside = corpus.document_count > 1 and corpus.document(corpus.document_of(cut)).start < cut
    return None if is_inside and spec.cuts_at_document > made_with["split_at_document"] else cut


def cut_at_token(kept: Side, token_index: int) -> tuple[Side, Side]:
    """Holds out what is kept from this token on."""
    middle = int(kept.documents.searchsorted(kept.cache.corpus.document_of(token_index)))
    if middle == len(kept) or token_index == len(kept.cache.corpus):
        return kept, kept.take(slice(0))
    return _cut_in(kept, middle, max(0, token_index - kept.tokens(middle).start))


def _cut_in(kept: Side, middle: int, before: int) -> tuple[Side, Side]:
    """Cuts after `before` tokens of the piece `middle`."""
    tokens = kept.tokens(middle)
    if before in (0, len(tokens) + int(kept.gets_end[middle])):
        first_held = middle + 1 if before else middle
        return kept.take(slice(first_held)), kept.take(slice(first_held, None))
    return cut_inside(kept, middle, tokens.start + before)


def cut_inside(kept: Side, middle: int, token_index: int) -> tuple[Side, Side]:
    """Gives each side its part of the piece at `middle`."""
    first, second = kept.take(slice(middle + 1)), kept.take(slice(middle, None))
    document, tokens = int(kept.documents[middle]), kept.tokens(middle)
    head, tail = range(tokens.start, token_index), range(token_index, tokens.stop)
    first = replace(first, gets_end=np.append(first.gets_end[:-1], False))
    return replace(first, fragment=Fragment(document, head)), replace(
        second, fragment=Fragment(document, tail)
    )


class FileCounts(NamedTuple):
    """From how many files the documents come. A file may be on both sides."""

    kept: int
    training: int
    validation: int


def count_files(cache: ResultCache, training: Side, validation: Side) -> FileCounts:
    """Counts for sides that are not empty, and still in the corpus's order."""
    starts = cache.remember(_first_documents_of_files)
    is_trained_on, is_held = (
        np.diff(side.documents.searchsorted(starts), append=len(side)) > 0
        for side in (training, validation)
    )
    counts = (is_trained_on | is_held, is_trained_on, is_held)
    return FileCounts(*(int(each.sum()) for each in counts))


def _first_documents_of_files(corpus: Corpus) -> Indices:
    files = corpus.tables.texts["name_start"][text_indices(corpus)]
    return np.flatnonzero(np.diff(files, prepend=-1))
