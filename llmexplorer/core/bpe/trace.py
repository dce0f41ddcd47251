"""Why a word splits as it does: BPE's merges, replayed one at a time.

The text is first cut into pre-tokens, and each of those starts as single bytes. Then, over and
over, the adjacent pair that was learned earliest becomes one token. When no adjacent pair was
ever learned, what is left are the word's fragments. A common word ends as one; a word that the
tokenizer never saw ends as several, but it never ends as "unknown".

Not handled: tokenizers that do not merge bytes, such as WordPiece. Their traces have no merges.
"""

import re
from dataclasses import dataclass
from itertools import pairwise

from llmexplorer.core.base.errors import SettingError
from llmexplorer.core.tokenizers.base import Specials, Tokenizer

LONGEST_TRACED = 4000  # bytes in a pre-token: the plain loop below is quadratic


@dataclass(frozen=True)
class Merge:
    left: bytes
    right: bytes
    rank: int  # the ID of the token that they become
    position: int  # of `left`, among the parts as they were before this merge


@dataclass(frozen=True)
class Trace:
    """One pre-token, from the parts that it starts as to its IDs."""

    start: list[bytes]
    merges: list[Merge]
    ids: list[int]


def merge_bytes(word: bytes, tokenizer: Tokenizer) -> tuple[list[Merge], list[bytes]]:
    """The merges in the order applied, and the parts that are left."""
    parts = [bytes([byte]) for byte in word]
    merges: list[Merge] = []
    while True:
        candidates = [
            (merge, position)
            for position, (left, right) in enumerate(pairwise(parts))
            if (merge := tokenizer.merge_of(left, right))
        ]
        if not candidates:
            return merges, parts
        (_, rank), position = min(candidates)  # the earliest learned; among equals, the leftmost
        left, right = parts[position : position + 2]
        merges.append(Merge(left, right, rank, position))
        parts[position : position + 2] = [left + right]


def trace_text(text: str, tokenizer: Tokenizer, specials: Specials | None = None) -> list[Trace]:
    """A trace for each pre-token and each special token."""
    specials = tokenizer.all_specials if specials is None else specials
    ids = tokenizer.encode_array(text, specials).tolist()
    present = sorted((each for each in specials if each in text), key=len, reverse=True)
    parts = re.split(f"({'|'.join(map(re.escape, present))})", text) if present else [text]
    traces = []
    for part in parts if tokenizer.lossless else []:
        if part in specials:
            traces.append(_unmerged([tokenizer.vocabulary.specials[part]], tokenizer))
        else:
            traces += [_trace_word(word, tokenizer) for word in tokenizer.pre_tokens(part)]
    # An explanation that does not end in the real IDs is worse than none.
    if [token_id for trace in traces for token_id in trace.ids] != ids:
        return [_unmerged(ids, tokenizer)] if ids else []
    return traces


def _trace_word(word: str, tokenizer: Tokenizer) -> Trace:
    data = word.encode("utf-8", "replace")
    if len(data) > LONGEST_TRACED:
        raise SettingError(f"Words of over {LONGEST_TRACED:,} bytes are not traced. Use tokenize.")
    ids = tokenizer.encode_array(word, frozenset()).tolist()
    merges, parts = merge_bytes(data, tokenizer)
    if parts != [tokenizer.vocabulary.pieces[token_id] for token_id in ids]:
        return _unmerged(ids, tokenizer)  # some tokenizers look a whole word up first
    return Trace([bytes([byte]) for byte in data], merges, ids)


def _unmerged(ids: list[int], tokenizer: Tokenizer) -> Trace:
    return Trace([tokenizer.vocabulary.pieces[token_id] for token_id in ids], [], ids)


def parents_of(token_id: int, tokenizer: Tokenizer) -> tuple[bytes, bytes] | None:
    """The two tokens that were merged into this one; None for a byte or a special token."""
    if token_id in tokenizer.vocabulary.special_ids:
        return None
    merges, parts = merge_bytes(tokenizer.vocabulary.pieces[token_id], tokenizer)
    return (merges[-1].left, merges[-1].right) if merges and len(parts) == 1 else None


def variants_of(word: str) -> list[str]:
    """The same word as it stands elsewhere in a text. To a tokenizer, each is another word."""
    bare = word.strip()
    forms = dict.fromkeys([bare, bare.lower(), bare.capitalize(), bare.upper()]) if bare else {}
    return [variant for form in forms for variant in (form, f" {form}")]
