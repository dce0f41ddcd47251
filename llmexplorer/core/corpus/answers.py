"""From the characters that a template marks as answers to the tokens that overlap them."""

from collections.abc import Sequence

import numpy as np

from llmexplorer.core.base.arrays import Ids
from llmexplorer.core.tokenizers.base import Specials, Tokenizer


def answer_tokens(
    text: str, answers: Sequence[range], ids: Ids, tokenizer: Tokenizer, specials: Specials
) -> list[range]:
    """Returns the positions in `ids`, which are the text's, of each answer that is not empty."""
    answers = [answer for answer in answers if answer]
    if not tokenizer.lossless:
        return [_by_prefixes(text, answer, ids, tokenizer, specials) for answer in answers]
    token_ends = np.cumsum(tokenizer.vocabulary.lengths.take(ids))
    found = []
    for answer in answers:
        start, stop = answer.start, answer.stop
        if not text.isascii():
            start, stop = len(text[:start].encode()), len(text[:stop].encode())
        first, last = token_ends.searchsorted([start + 1, stop]).tolist()
        found.append(range(first, last + 1))
    return found


def _by_prefixes(
    text: str, answer: range, ids: Ids, tokenizer: Tokenizer, specials: Specials
) -> range:
    """Tokenizes the text up to each edge, since a lossy tokenizer's pieces do not add up to it."""
    before = tokenizer.encode_array(text[: answer.start], specials)
    through = tokenizer.encode_array(text[: answer.stop], specials)
    shared = _shared_length(through, ids)
    runs_on = shared < len(through)  # the answer's last token goes on past its end
    return range(_shared_length(before, ids), min(len(ids), shared + 1 if runs_on else shared))


def _shared_length(one: Ids, other: Ids) -> int:
    length = min(len(one), len(other))
    differences = np.flatnonzero(one[:length] != other[:length])
    return int(differences[0]) if len(differences) else length
