"""What is sure about a way of splitting text into words, without running it.

A break is a pair of bytes between which a word ends, whatever comes before or after: splitting the
two sides apart gives the same words as splitting the whole. One side of each is ASCII, so none lies
inside a character. A rule need not list all its breaks, nor all its whole words. Whatever it leaves
in doubt goes to the real pattern.
"""

import string
from collections.abc import Callable, Sequence
from typing import NamedTuple

from llmexplorer.core.tokenizers.pre_tokens import CL100K_PATTERN, GPT2_PATTERN, O200K_PATTERN

Split = Callable[[str], list[str]]


class Break(NamedTuple):
    before: bytes  # any one of these
    after: bytes  # then any one of these
    then: bytes | None = None  # and next, if it matters, one of these


class WordRule(NamedTuple):
    split: Split
    breaks: Sequence[Break] = ()  # if there are any, a space after text must be a break too
    one_word: str = ""  # a pattern for ASCII texts that `split` leaves whole
    drops_spaces: bool = False  # then a word is without the space that leads it


def _all_but(excluded: bytes) -> bytes:
    return bytes(byte for byte in range(256) if byte not in excluded)


ANY = bytes(range(256))
BLANKS = b" \t\r\n"
_LETTERS = string.ascii_letters.encode()
_DIGITS = string.digits.encode()
_SYMBOLS = string.punctuation.replace("'", "").encode()  # ' may start a contraction
_SYMBOL = r"[!-&(-/:-@\[-`{-~]"  # the same, in a pattern
# What Python or an engine may take for whitespace: in ASCII, and at the ends of longer characters.
_ASCII_SPACES = BLANKS + b"\v\f\x1c\x1d\x1e\x1f"
_ENDS_TEXT = _all_but(_ASCII_SPACES + bytes(range(0x80, 0x8B)) + b"\x9f\xa0\xa8\xa9\xaf")
_STARTS_TEXT = _all_but(_ASCII_SPACES + b"\xc2\xe1\xe2\xe3")

SPACE_AFTER_TEXT = Break(_ENDS_TEXT, b" ")
_SPACE_BEFORE_TEXT = Break(ANY, b" ", _STARTS_TEXT)
_USUAL_BREAKS = (
    Break(_LETTERS, BLANKS + _DIGITS + _SYMBOLS),
    Break(_DIGITS, BLANKS + _LETTERS + _SYMBOLS + b"'"),
    Break(_SYMBOLS, _DIGITS),
)

_GPT2_BREAKS = (*_USUAL_BREAKS, Break(_ENDS_TEXT, BLANKS), Break(_SYMBOLS, _LETTERS))
_GPT2_WORD = rf" ?[A-Za-z]+| ?{_SYMBOL}+"
# The later patterns join a symbol to the letters after it, and line ends to what is before them.
_CL100K_BREAKS = (*_USUAL_BREAKS, Break(b"\r\n", _LETTERS + _DIGITS))
_CL100K_WORD = rf"(?: |{_SYMBOL})?[A-Za-z]+| ?{_SYMBOL}+\n*"
_O200K_WORD = rf"(?: |{_SYMBOL})?(?:[A-Z]*[a-z]+|[A-Z]+)| ?{_SYMBOL}+\n*"
_LLAMA3_PATTERN = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
_QWEN2_PATTERN = _LLAMA3_PATTERN.replace("{1,3}", "")

# The breaks and whole words of the patterns that a tokenizer applies, one after another.
# A test holds every entry to its patterns.
KNOWN: dict[tuple[str, ...], tuple[Sequence[Break], str]] = {
    (GPT2_PATTERN,): ((*_GPT2_BREAKS, _SPACE_BEFORE_TEXT), f"{_GPT2_WORD}| ?[0-9]+"),
    (r"\p{N}", GPT2_PATTERN): (_GPT2_BREAKS, _GPT2_WORD),
    (r"\p{N}+", GPT2_PATTERN): (_GPT2_BREAKS, _GPT2_WORD),
    (CL100K_PATTERN,): (_CL100K_BREAKS, _CL100K_WORD),
    (O200K_PATTERN,): ((*_CL100K_BREAKS, _SPACE_BEFORE_TEXT), _O200K_WORD),
    (_LLAMA3_PATTERN,): ((*_CL100K_BREAKS, _SPACE_BEFORE_TEXT), _CL100K_WORD),
    (_QWEN2_PATTERN,): ((*_CL100K_BREAKS, _SPACE_BEFORE_TEXT), _CL100K_WORD),
    (r" ?[^ \n]+|[ \n]",): ((Break(ANY, b" \n"), Break(b"\n", ANY)), " ?[!-~]+"),
}


def rule_of(split: Split, patterns: Sequence[str]) -> WordRule:
    """Returns the rule of a `split` by these patterns. Of unknown ones, nothing is sure."""
    return WordRule(split, *KNOWN.get(tuple(patterns), ((), "")))
