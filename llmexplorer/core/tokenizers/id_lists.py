"""Token IDs as people paste them."""

import re

from llmexplorer.core.base.errors import SettingError

_BRACKETED = re.compile(r"\s*(?:tensor\(|array\()?\[[\d\s,\[\]]*\d[\d\s,\[\]]*\](?:,[^)]*)?\)?\s*")


def is_bracketed_list(text: str) -> bool:
    return bool(_BRACKETED.fullmatch(text))


def parse_ids(text: str) -> list[int]:
    """Return the IDs in "15496 11", "[15496, 11]" or "tensor([[15496, 11]])".

    >>> parse_ids("tensor([[15496, 11]])")
    [15496, 11]
    """
    if is_bracketed_list(text):
        text = text[text.index("[") : text.rindex("]")]
    words = re.sub(r"[,;\[\]]", " ", text).split()
    if not words:
        words = [text]  # to be refused by name
    for word in words:
        if not re.fullmatch(r"[0-9]{1,18}", word):
            raise SettingError(f"{word!r} is no token ID. Write IDs as in: 15496, 11")
    return list(map(int, words))
