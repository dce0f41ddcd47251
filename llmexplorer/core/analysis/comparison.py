"""Set two tokenizations of one passage side by side, and measure a corpus under another."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import accumulate

from llmexplorer.core.base.processes import in_process
from llmexplorer.core.base.work import Progress, Work, relabel
from llmexplorer.core.corpus.building import corpus_of_text
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.corpus.loading import load_texts
from llmexplorer.core.corpus.passages import passages
from llmexplorer.core.tokenizers.base import Tokenizer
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


def align(upper: Spelling, lower: Spelling) -> list[tuple[range, range]]:
    """Returns the tokens of each, in the smallest groups that cover the same text."""
    shared = sorted(upper.borders.keys() & lower.borders.keys())
    stops = [(upper.borders[end], lower.borders[end]) for end in shared]
    stops.append((len(upper.ids), len(lower.ids)))
    groups, upper_start, lower_start = [], 0, 0
    for upper_stop, lower_stop in stops:
        if upper_stop > upper_start or lower_stop > lower_start:
            groups.append((range(upper_start, upper_stop), range(lower_start, lower_stop)))
        upper_start, lower_start = upper_stop, lower_stop
    return groups


def count_tokens_under(corpus: Corpus, tokenizer: Tokenizer) -> Work[int]:
    """Returns the corpus's length under another tokenizer. Switching to it is then instant."""
    if corpus.is_from_token_files:  # there is no source to go back to
        return (yield from in_process(_count_decoded, corpus, tokenizer))
    if corpus.request is None:
        return len((yield from corpus_of_text(corpus.source_text, tokenizer)))
    work = load_texts(replace(corpus.request, tokenizer=tokenizer), interactive=True)
    return len((yield from relabel(work, lambda progress: replace(progress, partial=None))))


def _count_decoded(corpus: Corpus, tokenizer: Tokenizer) -> Work[int]:
    count = len(corpus.tables.document_ends)
    for done, texts in passages(corpus):
        count += sum(len(tokenizer.encode_array(text, frozenset())) for text in texts)
        yield Progress("Tokenizing", done, len(corpus))
    return count
