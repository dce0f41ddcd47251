"""Divide the kept documents between training and validation."""

import hashlib
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from llmexplorer.core.base.arrays import Flags, Indices
from llmexplorer.core.base.work import Progress, Work
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.corpus.documents import text_indices, texts_in_blocks


@dataclass(frozen=True, eq=False)
class Pieces:
    """The documents of one side, in order. A cut by tokens can leave a part of one."""

    documents: Indices
    starts: Indices  # token indices
    stops: Indices
    gets_end: Flags  # an end-of-text token that it lacks is put after it

    def __len__(self) -> int:
        return len(self.documents)

    def take(self, chosen: Indices | Flags | slice) -> "Pieces":
        columns = self.documents, self.starts, self.stops, self.gets_end
        return Pieces(*(each[chosen] for each in columns))  # type: ignore[arg-type]

    @property
    def lengths(self) -> Indices:
        return self.stops - self.starts + self.gets_end


def cut_by_tokens(kept: Pieces, share: float, at_document: bool) -> tuple[Pieces, Pieces]:
    """Holds out the last `share` of the tokens, or the nearest that whole documents allow."""
    lengths = kept.lengths
    ends = np.cumsum(lengths)
    cut = int(int(ends[-1]) * (1 - share))
    middle = min(int(ends.searchsorted(cut, "right")), len(kept) - 1)  # holds the cut
    before = cut - int(ends[middle] - lengths[middle])  # of its tokens
    if at_document and len(kept) > 1:
        is_nearer_its_end = before > lengths[middle] - before
        first_held = middle + 1 if is_nearer_its_end else middle
        first_held = max(1, min(first_held, len(kept) - 1))
        return kept.take(slice(first_held)), kept.take(slice(first_held, None))
    if before in (0, lengths[middle]):
        first_held = middle + 1 if before else middle
        return kept.take(slice(first_held)), kept.take(slice(first_held, None))
    training, validation = kept.take(np.arange(middle + 1)), kept.take(np.arange(middle, len(kept)))
    training.stops[-1] = validation.starts[0] = kept.starts[middle] + before
    training.gets_end[-1] = False
    return training, validation


class FileCounts(NamedTuple):
    """From how many files the documents come. A file may be on both sides."""

    kept: int
    training: int
    validation: int


def count_files(corpus: Corpus, training: Pieces, validation: Pieces) -> FileCounts:
    """Counts for sides whose documents are still in the corpus's order."""
    files = corpus.tables.texts["name_start"][text_indices(corpus)]
    first, second = files[training.documents], files[validation.documents]
    counts = [
        int(np.count_nonzero(each[1:] != each[:-1])) + bool(len(each)) for each in (first, second)
    ]
    shared = np.array_equal(first[-1:], second[:1])
    return FileCounts(sum(counts) - shared, *counts)


def text_hashes(corpus: Corpus) -> Work[NDArray[np.uint64]]:
    """Returns the first eight bytes of each text's SHA-256, as a big-endian number."""
    hashes = np.zeros(corpus.document_count, np.uint64)
    for documents, texts in texts_in_blocks(corpus):
        digests = b"".join([hashlib.sha256(text).digest() for text in texts])
        hashes[documents.start : documents.stop] = np.frombuffer(digests, ">u8")[::4]
        yield Progress("Hashing the documents", documents.stop, len(hashes))
    return hashes


def is_held_out(hashes: NDArray[np.uint64], share: float) -> Flags:
    return hashes < np.uint64(int(share * 2**64))
