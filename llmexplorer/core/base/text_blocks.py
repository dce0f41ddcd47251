"""Text passes from readers to tokenizers as a stream of blocks."""

import re
from collections.abc import Iterator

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
