"""Split text by a tokenizer's pattern, just as its engine does."""

import re
import unicodedata
from functools import cache, cached_property
from itertools import accumulate, pairwise

import regex
import tiktoken

GPT2_PATTERN = (
    r"""'(?:[sdmt]|ll|ve|re)| ?\p{L}++| ?\p{N}++| ?[^\s\p{L}\p{N}]++|\s++$|\s+(?!\S)|\s"""
)
_BEYOND_LATIN = re.compile(r"[^\0-\u0377]")


class PreTokenizer:
    def __init__(self, pattern: str) -> None:
        self._source = pattern

    @cached_property
    def _pattern(self) -> regex.Pattern[str]:
        # In the engines "$" is the very end; in Python it also matches before a last line end.
        return regex.compile(self._source.replace("++$", r"++\Z"))

    def isolate(self, text: str) -> list[str]:
        """For patterns that need not match everything: the matches, and what lies between."""
        if self._source == GPT2_PATTERN:
            return self.split(text)
        edges = [0, *(edge for match in self._pattern.finditer(text) for edge in match.span())]
        return [text[start:end] for start, end in pairwise([*edges, len(text)]) if start < end]

    def split(self, text: str) -> list[str]:
        rare = () if text.isascii() else set(_BEYOND_LATIN.findall(text))
        too_new = list(filter(_newer_than_the_engine, rare))
        if not too_new:
            return self._pattern.findall(text)
        masked = self._pattern.findall(text.translate(dict.fromkeys(map(ord, too_new), "¤")))
        ends = accumulate(map(len, masked))
        return [text[end - len(word) : end] for word, end in zip(masked, ends, strict=True)]


@cache
def _newer_than_the_engine(character: str) -> bool:
    """Whether `regex` knows a letter, digit or mark that is still unassigned to tiktoken."""
    if unicodedata.category(character) != "Cn" or not regex.match(r"[\pL\pN\pM]", character):
        return False
    return not _letters_only().encode_ordinary(character)


@cache
def _letters_only() -> tiktoken.Encoding:
    single_bytes = {bytes([byte]): byte for byte in range(256)}
    return tiktoken.Encoding(
        "probe", pat_str=r"[\p{L}\p{N}\p{M}]", mergeable_ranks=single_bytes, special_tokens={}
    )
