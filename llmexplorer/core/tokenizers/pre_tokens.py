"""Split text by a tokenizer's pattern, just as its engine does."""

import re
import unicodedata
from functools import cache, cached_property
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # most commands never need them, and they are slow to import
    import regex
    import tiktoken

# These are tiktoken's patterns to the letter, and part of each tokenizer's fingerprint.
GPT2_PATTERN = (
    r"""'(?:[sdmt]|ll|ve|re)| ?\p{L}++| ?\p{N}++| ?[^\s\p{L}\p{N}]++|\s++$|\s+(?!\S)|\s"""
)
CL100K_PATTERN = (
    r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}++|\p{N}{1,3}+"
    r"| ?[^\s\p{L}\p{N}]++[\r\n]*+|\s++$|\s*[\r\n]|\s+(?!\S)|\s"
)
_LEAD = r"[^\r\n\p{L}\p{N}]?"  # a space or a mark before a word
_UPPER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]"
_LOWER = r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_CONTRACTION = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)?"
O200K_PATTERN = (
    f"{_LEAD}{_UPPER}*{_LOWER}+{_CONTRACTION}|{_LEAD}{_UPPER}+{_LOWER}*{_CONTRACTION}"
    r"|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
_FEW_WORDS = 1000  # characters
_BEYOND_LATIN = re.compile(r"[^\0-\u0377]")


class PreTokenizer:
    def __init__(self, pattern: str) -> None:
        self._source = pattern

    @cached_property
    def _pattern(self) -> "regex.Pattern[str]":
        import regex

        # In the engines "$" is the very end; in Python it also matches before a last line end.
        return regex.compile(self._source.replace("++$", r"++\Z"))

    def isolate(self, text: str) -> list[str]:
        """Return the pattern's matches and what lies between them, in order."""
        if self._source == GPT2_PATTERN:
            return self.split(text)
        edges = [0, *(edge for match in self._pattern.finditer(text) for edge in match.span())]
        return [text[start:end] for start, end in pairwise([*edges, len(text)]) if start < end]

    def split(self, text: str) -> list[str]:
        """Return the pre-tokens of `text`, for a pattern that matches all of any text.

        >>> PreTokenizer(GPT2_PATTERN).split("It's 42 words.")
        ['It', "'s", ' 42', ' words', '.']
        """
        rare = () if text.isascii() else set(_BEYOND_LATIN.findall(text))
        too_new = list(filter(_newer_than_the_engine, rare))
        if not too_new:
            # Letting other threads run takes longer than matching a few words.
            return self._pattern.findall(text, concurrent=len(text) > _FEW_WORDS)
        # To the engine those are symbols, so a symbol stands in for them while we split.
        masked = self._pattern.findall(text.translate(dict.fromkeys(map(ord, too_new), "¤")))
        ends = accumulate(map(len, masked))
        return [text[end - len(word) : end] for word, end in zip(masked, ends, strict=True)]


@cache
def _newer_than_the_engine(character: str) -> bool:
    """Return whether `regex` knows a letter, digit or mark that is still unassigned to tiktoken."""
    import regex

    if unicodedata.category(character) != "Cn" or not regex.match(r"[\pL\pN\pM]", character):
        return False
    return not _letters_only().encode_ordinary(character)


@cache
def _letters_only() -> "tiktoken.Encoding":
    """Return an encoding that drops all but what tiktoken takes for letters, digits and marks."""
    import tiktoken

    single_bytes = {bytes([byte]): byte for byte in range(256)}
    return tiktoken.Encoding(
        "probe", pat_str=r"[\p{L}\p{N}\p{M}]", mergeable_ranks=single_bytes, special_tokens={}
    )
