"""What is in a corpus, in numbers: its tokens, its identical documents, and its files.

Each figure keeps a place in the text that shows it.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from llmexplorer.core.base.arrays import Flags, Ids, Indices, Records, records
from llmexplorer.core.base.problems import Kind, Problem
from llmexplorer.core.base.units import counted
from llmexplorer.core.base.work import Progress, Work
from llmexplorer.core.columns.registry import file_names
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.corpus.documents import document_lengths, document_starts, text_lengths
from llmexplorer.core.similarity.exact_copies import first_copies

_BLOCK_TOKENS = 1 << 20
_CURVE_POINTS = 500
MOST_GROUPS = 100_000  # that are listed; all are counted
_BLOCK = 1 << 15
_SAMPLED_BLOCKS = 128
_STEP = 1 << 23


@dataclass(frozen=True, eq=False)
class Statistics:
    counts: Indices  # of each ID
    # Each length that documents have, how many are no longer, their tokens, and one that has it.
    lengths: Indices
    documents_up_to: Indices
    tokens_up_to: Indices
    example_documents: Indices
    # Along the corpus: where the lowest stretch of each part starts, and its bytes per token.
    stretch_starts: Indices
    bytes_per_token: NDArray[np.float64]
    duplicate_documents: int
    duplicate_tokens: int
    tokens: int  # with the end-of-text tokens
    documents: int
    text_bytes: int

    @property
    def mean_bytes_per_token(self) -> float:
        return self.text_bytes / self.tokens if self.tokens else 0.0

    @cached_property
    def ranking(self) -> Indices:
        """The IDs that occur: the most frequent first, and among equals the lowest."""
        return np.argsort(-self.counts, kind="stable")[: np.count_nonzero(self.counts)]

    def shares_that_fit(self, length: int) -> tuple[float, float]:
        """Returns the share of documents with up to `length` tokens, and of the tokens in them."""
        known = int(self.lengths.searchsorted(length, "right"))
        if not known:
            return 0.0, 0.0
        documents, tokens = self.documents_up_to, self.tokens_up_to
        return float(documents[known - 1] / documents[-1]), float(tokens[known - 1] / tokens[-1])


def _kept_blocks(corpus: Corpus, is_kept: Flags | None) -> Iterator[tuple[int, Ids, Flags | None]]:
    """Yields where each block starts, its tokens of kept documents, and which those are."""
    edges = None if is_kept is None else np.append(document_starts(corpus), len(corpus))
    for start in range(0, len(corpus), _BLOCK_TOKENS):
        tokens = corpus.tokens[start : start + _BLOCK_TOKENS]
        if is_kept is None or edges is None:
            yield start, tokens, None
            continue
        stop = start + len(tokens)
        first, last = edges.searchsorted(start, "right") - 1, edges.searchsorted(stop)
        flags = np.repeat(is_kept[first:last], np.diff(edges[first : last + 1].clip(start, stop)))
        yield start, tokens[flags], flags


def count_tokens(corpus: Corpus, is_kept: Flags | None = None) -> Work[Indices]:
    """Returns how often each ID occurs."""
    counts = np.zeros(corpus.tokenizer.n_vocab, np.int64)
    for start, tokens, _ in _kept_blocks(corpus, is_kept):
        counts += np.bincount(tokens, minlength=len(counts))
        yield Progress("Counting tokens", start, len(corpus))
    return counts


def compute_statistics(corpus: Corpus, is_kept: Flags | None = None) -> Work[Statistics]:
    """Describes the documents that `is_kept` flags, each once, or else all.

    Places and examples count through the whole corpus either way.
    """
    if is_kept is not None and is_kept.all():
        is_kept = None
    counts = yield from count_tokens(corpus, is_kept)
    starts, ratios = yield from _bytes_per_token(corpus, is_kept)
    duplicates = yield from find_duplicates(corpus, is_kept)
    of_each, text_bytes = document_lengths(corpus), corpus.facts.text_bytes
    if is_kept is not None:
        sizes = corpus.tokenizer.vocabulary.lengths
        ends = corpus.tables.document_ends
        is_marked = is_kept & (of_each > text_lengths(corpus))
        marks = corpus.tokens[ends[is_marked[: len(ends)]] - 1]
        of_each, text_bytes = of_each[is_kept], int(counts @ sizes - sizes[marks].sum())
    lengths, examples, documents = np.unique(of_each, return_index=True, return_counts=True)
    return Statistics(
        counts=counts,
        lengths=lengths,
        documents_up_to=np.cumsum(documents),
        tokens_up_to=np.cumsum(documents * lengths),
        example_documents=examples if is_kept is None else np.flatnonzero(is_kept)[examples],
        stretch_starts=starts,
        bytes_per_token=ratios,
        duplicate_documents=duplicates.extra_copies,
        duplicate_tokens=duplicates.extra_tokens,
        tokens=int(counts.sum()),
        documents=len(of_each),
        text_bytes=text_bytes,
    )


def stretch_length(corpus: Corpus) -> int:
    """Returns over how many tokens a point of the curve of bytes per token is measured."""
    return 1 << max(5, min(11, (len(corpus) // _CURVE_POINTS).bit_length()))


def _bytes_per_token(
    corpus: Corpus, is_kept: Flags | None
) -> Work[tuple[Indices, NDArray[np.float64]]]:
    """Returns the curve's points. Each is the lowest of its stretches, so that dips stay."""
    size = stretch_length(corpus)
    vocabulary = corpus.tokenizer.vocabulary
    lengths = np.where(vocabulary.is_special, 0, vocabulary.lengths)
    parts, places = [np.empty(0)], [np.empty(0, np.int64)]
    for start, tokens, flags in _kept_blocks(corpus, is_kept):
        if not len(tokens):
            continue
        block = lengths.take(tokens)
        firsts = np.arange(0, max(1, len(block) - size // 2), size)  # a short tail joins in
        parts.append(np.add.reduceat(block, firsts) / np.diff(firsts, append=len(block)))
        places.append(start + (firsts if flags is None else np.flatnonzero(flags)[firsts]))
        yield Progress("Measuring", start, len(corpus))
    ratios = np.concatenate(parts)
    if not len(ratios):
        return np.empty(0, np.int64), ratios
    groups = np.array_split(np.arange(len(ratios)), min(len(ratios), _CURVE_POINTS))
    lowest = np.array([group[ratios[group].argmin()] for group in groups], np.int64)
    return np.concatenate(places)[lowest], ratios[lowest]


@dataclass(frozen=True, eq=False)
class Duplicates:
    """A group's first document is free. The others are extra, and their tokens are its cost."""

    group_count: int
    extra_copies: int
    extra_tokens: int
    # The costliest first: its `first` document, `copies`, `length`, `cost`, and where its
    # documents `start` in `members`. Lengths and costs leave the end-of-text tokens out.
    groups: Records
    members: Indices

    def documents_of(self, group: np.void) -> Indices:
        return self.members[group["start"] :][: group["copies"]]


def find_duplicates(corpus: Corpus, is_kept: Flags | None = None) -> Work[Duplicates]:
    """Groups the documents with the same tokens. Empty ones are left out."""
    firsts = yield from first_copies(corpus)
    if is_kept is not None:
        firsts = _among_kept(firsts, is_kept)
    lengths, counts = text_lengths(corpus), np.bincount(firsts, minlength=len(firsts))
    originals = np.flatnonzero((counts > 1) & (lengths > 0))
    extra = counts[originals] - 1
    costs = extra * lengths[originals]
    chosen = np.argsort(-costs, kind="stable")[:MOST_GROUPS]
    listed = originals[chosen]
    members = np.flatnonzero(np.isin(firsts, listed))
    members = members[np.argsort(firsts[members], kind="stable")]
    groups = records(
        first=listed,
        copies=counts[listed],
        length=lengths[listed],
        cost=costs[chosen],
        start=firsts[members].searchsorted(listed),
    )
    return Duplicates(len(originals), int(extra.sum()), int(costs.sum()), groups, members)


def _among_kept(firsts: Indices, is_kept: Flags) -> Indices:
    """Gives each group its first kept document, and lets every dropped one stand alone."""
    kept = np.flatnonzero(is_kept)
    earliest = np.full(len(firsts), len(firsts))
    np.minimum.at(earliest, firsts[kept], kept)
    return np.where(is_kept, earliest[firsts], np.arange(len(firsts)))


@dataclass(frozen=True, eq=False)
class Files:
    # In the order of the corpus: the first `token`, the number of `tokens`, the `documents` that
    # start in the file, and its `name_rank`. A file that gave no text has no row.
    rows: Records
    # The first `token` of each run of one file's texts, its `documents`, and the `file`'s row.
    # Only an export, whose documents may be shuffled, has several runs of one file.
    runs: Records

    def position_of(self, token_index: int) -> int:
        run = int(self.runs["token"].searchsorted(token_index, "right")) - 1
        return int(self.runs["file"][run]) if run >= 0 else -1


def kept_of(corpus: Corpus, files: Files, is_kept: Flags) -> Records:
    """Returns for each file the kept `documents` that start in it, and their `tokens`."""
    edges = np.append(0, np.cumsum(files.runs["documents"]))
    documents, tokens = (
        _sums(files.runs["file"], np.diff(np.append(0, np.cumsum(amounts))[edges]))
        for amounts in (is_kept, document_lengths(corpus) * is_kept)
    )
    return records(documents=documents, tokens=tokens)


def count_files(corpus: Corpus) -> Work[Files]:
    yield Progress("Counting")
    texts = corpus.tables.texts
    openers = np.flatnonzero(np.diff(texts["name_start"], prepend=-1))
    openers = openers[np.diff(texts["token"][openers], append=len(corpus)) > 0]
    bounds = np.append(texts["token"][openers], len(corpus))
    _, firsts, by_name = np.unique(
        texts["name_start"][openers], return_index=True, return_inverse=True
    )
    owners, named = firsts.argsort().argsort()[by_name], texts[openers[np.sort(firsts)]]
    documents = np.diff(document_starts(corpus).searchsorted(bounds))
    rows = records(
        token=named["token"],
        tokens=_sums(owners, np.diff(bounds)),
        documents=_sums(owners, documents),
        name_rank=file_names(corpus, named).ranks(),
    )
    return Files(rows, records(token=bounds[:-1], documents=documents, file=owners))


def _sums(owners: Indices, amounts: Indices) -> Indices:
    return np.bincount(owners, amounts).astype(np.int64)


def unknown_share(unknown: int, tokens: int) -> str:
    """Returns a share in percent that never reads as none where there are some."""
    percent = 100 * unknown / max(1, tokens)
    return "<1 %" if 0 < percent < 1 else f"{percent:.0f} %"


def count_unknown(corpus: Corpus) -> Work[int]:
    count = 0
    if corpus.tokenizer.vocabulary.unknown_id is not None:
        for start in range(0, len(corpus), _STEP):
            count += _unknown_in(corpus, start, _STEP)
            yield Progress("Counting unknown tokens", start, len(corpus))
    return count


def unknown_problems(corpus: Corpus) -> list[Problem]:
    """Warns of unknown tokens at once: a large corpus is judged by blocks from all over it."""
    if corpus.tokenizer.vocabulary.unknown_id is None:
        return []
    step = max(_BLOCK, len(corpus) // _SAMPLED_BLOCKS)
    starts = range(0, len(corpus), step)
    unknown = sum(_unknown_in(corpus, start, _BLOCK) for start in starts)
    if not unknown:
        return []
    examined = sum(min(_BLOCK, len(corpus) - start) for start in starts)
    among = counted(examined, "token" if examined == len(corpus) else "sampled token")
    message = (
        f"{corpus.tokenizer.name} has only its unknown token for {unknown:,} of {among} "
        f"({unknown_share(unknown, examined)}), so that text is lost. "
        f"A byte-level tokenizer, such as gpt2, loses nothing."
    )
    return [Problem(Kind.UNKNOWN_TOKENS, message, facts={"unknown": unknown, "examined": examined})]


def _unknown_in(corpus: Corpus, start: int, length: int) -> int:
    unknown_id = corpus.tokenizer.vocabulary.unknown_id
    return int(np.count_nonzero(corpus.tokens[start : start + length] == unknown_id))
