"""Text passes from readers to tokenizers as a stream of blocks."""

import re
from collections.abc import Iterator, Sequence
from itertools import compress, repeat
from operator import contains

BLOCK_CHARACTERS = 1 << 18
_SURROGATE = re.compile("[\ud800-\udfff]")


def without_surrogates(text: str) -> str:
    """Returns the text with lone surrogates replaced, as tiktoken replaces them."""
    if text.isascii() or not _SURROGATE.search(text):
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def blocks_of(text: str) -> Iterator[str]:
    """Cuts a string into blocks, without surrogates."""
    text = without_surrogates(text)
    for start in range(0, len(text), BLOCK_CHARACTERS):
        yield text[start : start + BLOCK_CHARACTERS]


def any_holds(texts: Sequence[str], sought: str, rarest: str) -> bool:
    """Tells whether a text holds `sought`. Its `rarest` character is much quicker to look for."""
    candidates = compress(texts, map(contains, texts, repeat(rarest)))
    return any(map(contains, candidates, repeat(sought)))
