"""Cut one text at a character, and tokenize each side alone, as the book's chapter 5 does.

The corpus stays as it was read. Only the few tokens around the cut differ from its own, and the
stream holds those in their place.
"""

import codecs
import re
from collections.abc import Iterator
from itertools import chain, islice

import numpy as np

from llmexplorer.core.base.arrays import Ids, Indices, token_blocks
from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.problems import Fix, Kind, Problem
from llmexplorer.core.base.text_blocks import blocks_of
from llmexplorer.core.base.work import Progress, Work
from llmexplorer.core.cache.results import ResultCache
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.corpus.places import token_at_bookmark
from llmexplorer.core.recipe.splits.source_texts import needs_sources, source_texts
from llmexplorer.core.sampling.streams.stretches import Stretches
from llmexplorer.core.tokenizers.cuts import last_space_after_text

_FIRST_SPACE_AFTER_TEXT = re.compile(r"(?<=\S) ")
_STAGE = "Cutting the text"


def split_by_characters(cache: ResultCache, share: float) -> Work[tuple[Stretches, int, int]]:
    """Returns the stream, the position of its cut, and the token index nearest to that."""
    corpus = cache.corpus
    _refuse_all_but_one_plain_text(corpus)
    seam = yield from cache.find(_seam, share)
    start, stop, end, in_training = seam[:4].tolist()
    added = seam[4:].astype(corpus.tokens.dtype)
    starts = np.array([0, len(corpus), stop])
    lengths = np.array([start, len(added), end - stop])
    ends = corpus.tables.document_ends
    document_ends = np.concatenate(
        [
            ends[ends <= start],
            start + 1 + np.flatnonzero(added == corpus.tokenizer.end_of_text),
            ends[(ends > stop) & (ends <= end)] + (start + len(added) - stop),
        ]
    )
    added_at = np.where(np.arange(len(added)) < in_training, start, stop - 1).clip(0, end - 1)
    offsets = np.append(0, np.cumsum(lengths[lengths > 0]))
    stream = Stretches(corpus.tokens, starts[lengths > 0], offsets, document_ends, added, added_at)
    return stream, start + in_training, start


def _refuse_all_but_one_plain_text(corpus: Corpus) -> None:
    texts = corpus.tables.texts
    if corpus.is_from_token_files:
        cause = "token files hold no text"
    elif texts["record"][0] or corpus.facts.ends_are_unmarked:
        cause = "this corpus is made of records"
    elif corpus.reading.document_per:
        cause = f"here each {corpus.reading.document_per} is a text of its own"
    elif len(texts) > 1:
        cause = f"this corpus has {len(texts):,} files"
    else:
        return
    message = f"A split by characters cuts one plain text, and {cause}."
    fix = Fix("Split by tokens", {"split_by": "tokens"})
    raise ExplorerError(Problem(Kind.BAD_INPUT, message, fix))


def _seam(corpus: Corpus, share: float) -> Work[Indices]:
    """Returns four numbers, and then the IDs that replace the tokens which the cut changes.

    They are the start and stop of those tokens, the text's end, and how many IDs are in training.
    """
    tokenizer, count = corpus.tokenizer, 0
    end = len(corpus) - _was_given_an_end(corpus)
    specials = frozenset() if corpus.reading.special_as_text else tokenizer.all_specials
    for block in _blocks(corpus, end):
        count += len(block)
        yield Progress(_STAGE)
    skipped_bytes, before, after, rest = yield from _around(corpus, int(count * (1 - share)), end)
    start, stop = 0, end
    if tokenizer.is_safe_between_words:
        together = tokenizer.encode_array(before + after, specials)
        if tokenizer.lossless:
            start = token_at_bookmark(corpus, (0, skipped_bytes))
        else:  # its tokens do not tell their bytes, so those after the seam are counted
            start = end - len(together)
            for block in _whole_words(rest):
                start -= len(tokenizer.encode_array(block, specials))
                yield Progress(_STAGE)
        stop = start + len(together)
        if not np.array_equal(together, corpus.tokens[start:stop]):
            raise ExplorerError(
                f"{tokenizer.name} gives other tokens for a part of this text than for the whole, "
                f"so it cannot be split by characters. Split by tokens."
            )
    training, validation = (tokenizer.encode_array(each, specials) for each in (before, after))
    same_first = _common_start(training, corpus.tokens[start:stop])
    start += same_first
    same_last = _common_start(validation[::-1], corpus.tokens[start:stop][::-1])
    training, validation = training[same_first:], validation[: len(validation) - same_last]
    header = [start, stop - same_last, end, len(training)]
    return np.concatenate([header, training, validation], dtype=np.int64)


def _was_given_an_end(corpus: Corpus) -> bool:
    """Tells whether end-of-text was put after the text, as after a file found in a folder."""
    if needs_sources(corpus):
        return any(text.is_separated for text in islice(source_texts(corpus), 1))
    return corpus.facts.totals.bytes > corpus.facts.text_bytes


def _blocks(corpus: Corpus, end: int) -> Iterator[str]:
    if needs_sources(corpus):
        return chain.from_iterable(text.blocks for text in source_texts(corpus))
    data = map(corpus.tokenizer.vocabulary.bytes_of, token_blocks(corpus.tokens, range(end)))
    return chain.from_iterable(map(blocks_of, codecs.iterdecode(data, "utf-8")))


def _around(corpus: Corpus, cut: int, end: int) -> Work[tuple[int, str, str, Iterator[str]]]:
    """Returns the text on both sides of a character, as far as its tokens could change.

    First comes how many bytes lie before that, and last the blocks that follow it.
    """
    can_be_cut, blocks = corpus.tokenizer.is_safe_between_words, _blocks(corpus, end)
    before: list[str] = []
    skipped_bytes, left_over = 0, ""
    for block in blocks:
        head, left_over = block[:cut], block[cut:]
        cut -= len(head)
        if can_be_cut and (safe := last_space_after_text(head)):
            skipped_bytes += sum(len(each.encode()) for each in (*before, head[:safe]))
            before, head = [], head[safe:]
        before.append(head)
        yield Progress(_STAGE)
        if not cut:
            break
    after: list[str] = []
    for block in chain([left_over], blocks):
        if can_be_cut and (space := _FIRST_SPACE_AFTER_TEXT.search(block)):
            after.append(block[: space.start()])
            blocks = chain([block[space.start() :]], blocks)
            break
        after.append(block)
    return skipped_bytes, "".join(before), "".join(after), blocks


def _whole_words(blocks: Iterator[str]) -> Iterator[str]:
    pending = ""
    for block in blocks:
        if safe := last_space_after_text(block):
            yield pending + block[:safe]
            pending = ""
        pending += block[safe:]
    yield pending


def _common_start(ids: Ids, others: Ids) -> int:
    shorter = min(len(ids), len(others))
    differs = ids[:shorter] != others[:shorter]
    return int(differs.argmax()) if differs.any() else shorter
