"""Why a text splits as it does: a real tokenizer's merges, replayed one at a time.

The text is cut into pre-tokens, words mostly, and each of those is merged by itself.

Not handled: tokenizers that do not merge bytes, such as WordPiece. Their traces have no merges.
"""

import re
from typing import NamedTuple

from llmexplorer.core.base.errors import SettingError
from llmexplorer.core.bpe.merging import Merge, merge_bytes, single_bytes
from llmexplorer.core.tokenizers.base import Specials, Tokenizer

LONGEST_TRACED = 4000  # bytes in a pre-token: merging takes quadratic time


class Trace(NamedTuple):
    """One pre-token, from the parts that it starts as to its IDs."""

    start: list[bytes]
    merges: list[Merge]
    ids: list[int]


def trace_text(text: str, tokenizer: Tokenizer, specials: Specials | None = None) -> list[Trace]:
    """Returns a trace for each pre-token and each special token.

    `specials` are the markers that count as one token; by default, all of the tokenizer's.

    >>> from llmexplorer.core.tokenizers.registry import get_tokenizer
    >>> [trace] = trace_text("Akwirw", get_tokenizer("gpt2"))
    >>> [merge.left + merge.right for merge in trace.merges]
    [b'ir', b'Ak']
    """
    specials = tokenizer.all_specials if specials is None else specials
    ids = tokenizer.encode_array(text, specials).tolist()
    traces = []
    if tokenizer.lossless:
        for part in _cut_at(specials, text):
            if part in specials:
                traces.append(_unmerged([tokenizer.vocabulary.specials[part]], tokenizer))
            else:
                traces += [_trace_word(word, tokenizer) for word in tokenizer.pre_tokens(part)]
    # An explanation that does not end in the real IDs is worse than none.
    if [token_id for trace in traces for token_id in trace.ids] != ids:
        return [_unmerged(ids, tokenizer)] if ids else []
    return traces


def _cut_at(specials: Specials, text: str) -> list[str]:
    """Returns the special tokens in `text` and the stretches between them, in order."""
    longest_first = sorted((each for each in specials if each in text), key=len, reverse=True)
    if not longest_first:
        return [text]
    return re.split(f"({'|'.join(map(re.escape, longest_first))})", text)


def _trace_word(word: str, tokenizer: Tokenizer) -> Trace:
    data = word.encode("utf-8", "replace")
    if len(data) > LONGEST_TRACED:
        raise SettingError(f"Words of over {LONGEST_TRACED:,} bytes are not traced. Use tokenize.")
    ids = tokenizer.encode_array(word, frozenset()).tolist()
    merges, parts = merge_bytes(data, tokenizer.merge_of)
    if parts != [tokenizer.vocabulary.pieces[token_id] for token_id in ids]:
        return _unmerged(ids, tokenizer)  # some tokenizers look a whole word up first
    return Trace(single_bytes(data), merges, ids)


def _unmerged(ids: list[int], tokenizer: Tokenizer) -> Trace:
    return Trace([tokenizer.vocabulary.pieces[token_id] for token_id in ids], [], ids)


def parents_of(token_id: int, tokenizer: Tokenizer) -> tuple[bytes, bytes] | None:
    """Returns the two tokens that were merged into this one; None for a byte or a special token."""
    if token_id in tokenizer.vocabulary.special_ids:
        return None
    merges, parts = merge_bytes(tokenizer.vocabulary.pieces[token_id], tokenizer.merge_of)
    return (merges[-1].left, merges[-1].right) if merges and len(parts) == 1 else None


def variants_of(word: str) -> list[str]:
    """Returns the word as it may stand elsewhere in a text. To a tokenizer, each is another."""
    bare = word.strip()
    if not bare:
        return []
    forms = dict.fromkeys([bare, bare.lower(), bare.capitalize(), bare.upper()])
    return [variant for form in forms for variant in (form, f" {form}")]
