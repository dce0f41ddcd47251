"""Set tokenizations of one passage side by side, and measure a corpus under other tokenizers."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from typing import NamedTuple

from llmexplorer.core.analysis.statistics import count_unknown
from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.parallel.processes import in_process
from llmexplorer.core.base.work import Progress, Work, relabel
from llmexplorer.core.building.builder import corpus_of_text
from llmexplorer.core.building.loading import load_texts
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.corpus.documents import passages
from llmexplorer.core.tokenizers.base import Tokenizer
from llmexplorer.core.tokenizers.clusters import clusters_of
from llmexplorer.core.tokenizers.registry import load_tokenizer
from llmexplorer.core.tokenizers.vocabulary import Vocabulary


@dataclass(frozen=True)
class Spelling:
    """A passage under one tokenizer."""

    ids: list[int]
    vocabulary: Vocabulary
    borders: dict[int, int]  # bytes into the passage, and the number of tokens up to there


def spell(passage: str, tokenizer: Tokenizer) -> Spelling:
    ids, vocabulary = tokenizer.encode_array(passage).tolist(), tokenizer.vocabulary
    if tokenizer.lossless:
        ends = accumulate(len(vocabulary.pieces[token_id]) for token_id in ids)
        return spelling_of(ids, ends, vocabulary)
    # The tokens do not tell where they came from, so try the passage up to the end of each word.
    borders = {}
    for word in re.finditer(r"\w+|\S", passage):
        start = tokenizer.encode_array(passage[: word.end()]).tolist()
        if start == ids[: len(start)]:
            borders[len(passage[: word.end()].encode("utf-8", "replace"))] = len(start)
    return Spelling(ids, vocabulary, borders)


def spelling_of(ids: list[int], ends: Iterable[int], vocabulary: Vocabulary) -> Spelling:
    """Returns the spelling whose tokens end at these bytes of the passage."""
    return Spelling(ids, vocabulary, {end: count for count, end in enumerate(ends, 1)})


def align(*spellings: Spelling) -> list[tuple[range, ...]]:
    """Returns the tokens of each, in the smallest groups that cover the same, legible, text."""
    shared = sorted(set.intersection(*map(_legible_borders, spellings)))
    stops = [[each.borders[end] for each in spellings] for end in shared]
    stops = [[0] * len(spellings), *stops, [len(each.ids) for each in spellings]]
    groups = (tuple(map(range, starts, ends)) for starts, ends in pairwise(stops))
    return [group for group in groups if any(group)]


def _legible_borders(spelling: Spelling) -> set[int]:
    """Returns the borders that cut neither a character nor a word whose letters join."""
    stops = {each.first + len(each.ids) for each in clusters_of(spelling.ids, spelling.vocabulary)}
    return {end for end, count in spelling.borders.items() if count in stops}


class Cost(NamedTuple):
    tokens: int
    unknown: int  # of those. Each stands for text that is lost, so the count is no bargain

    def relative_to(self, other: "Cost") -> float | None:
        """Returns how many times as many tokens this is, or None if either lost text."""
        if self.unknown or other.unknown or not other.tokens:
            return None
        return self.tokens / other.tokens


Totals = dict[Tokenizer, Cost | ExplorerError]


def cost_of(text: str, tokenizer: Tokenizer) -> Cost:
    ids = tokenizer.encode_array(text, frozenset())
    return Cost(len(ids), int((ids == tokenizer.vocabulary.unknown_id).sum()))


def totals_under(corpus: Corpus, tokenizers: Sequence[Tokenizer]) -> Work[Totals]:
    """Returns the corpus's cost under each, or why it has none. Switching is then instant."""
    totals: Totals = {}
    for tokenizer in tokenizers:
        try:
            totals[tokenizer] = yield from _total_under(corpus, tokenizer)
        except ExplorerError as error:
            totals[tokenizer] = error
        yield Progress("Counting", partial=dict(totals))
    return totals


def cheapest(totals: Totals) -> Tokenizer | None:
    """Returns the one that needs the fewest tokens and has no unknown ones, unless two tie."""
    counts = {
        tokenizer: cost.tokens
        for tokenizer, cost in totals.items()
        if isinstance(cost, Cost) and not cost.unknown
    }
    best = [tokenizer for tokenizer, count in counts.items() if count == min(counts.values())]
    return best[0] if len(best) == 1 else None


def with_exact_text(corpus: Corpus) -> Work[Corpus]:
    """Returns the corpus in tokens that spell its source, line ends and all, if it has a source."""
    if corpus.tokenizer.lossless or corpus.is_from_token_files:
        return corpus
    return (yield from _retokenized(corpus, (yield from load_tokenizer("gpt2"))))


def _total_under(corpus: Corpus, tokenizer: Tokenizer) -> Work[Cost]:
    if tokenizer is not corpus.tokenizer:
        if corpus.is_from_token_files:  # there is no source to go back to
            return (yield from in_process(_cost_of_decoded, corpus, tokenizer))
        corpus = yield from _retokenized(corpus, tokenizer)
    return Cost(len(corpus), (yield from count_unknown(corpus)))


def _retokenized(corpus: Corpus, tokenizer: Tokenizer) -> Work[Corpus]:
    if corpus.request is None:
        return (
            yield from corpus_of_text(corpus.source_text, tokenizer, edits=corpus.reading.edits)
        )
    work = load_texts(replace(corpus.request, tokenizer=tokenizer), in_process, with_snapshots=True)
    return (yield from relabel(work, lambda progress: replace(progress, partial=None)))


def _cost_of_decoded(corpus: Corpus, tokenizer: Tokenizer) -> Work[Cost]:
    tokens, unknown = len(corpus.tables.document_ends), 0
    for done, texts in passages(corpus):
        costs = [cost_of(text, tokenizer) for text in texts]
        tokens += sum(cost.tokens for cost in costs)
        unknown += sum(cost.unknown for cost in costs)
        yield Progress("Tokenizing", done, len(corpus))
    return Cost(tokens, unknown)
