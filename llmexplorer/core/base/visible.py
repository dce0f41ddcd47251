"""Make any text safe and legible: on screen, in a terminal, in a spreadsheet."""

import re
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # most commands never need it, and it is slow to import
    import regex

_CONTROL_PICTURES = {"\n": "↵", "\t": "→", "\x7f": "␡"} | {
    chr(code): chr(0x2400 + code) for code in range(32) if chr(code) not in "\n\t"
}
_PICTURES_BY_CODE = str.maketrans(_CONTROL_PICTURES)
_NAMES = {
    "\xa0": "NBSP",
    "\xad": "SHY",
    "\u200b": "ZWSP",
    "\u200c": "ZWNJ",
    "\u200d": "ZWJ",
    "\u200e": "LRM",
    "\u200f": "RLM",
    "\u202e": "RLO",
    "\ufeff": "BOM",
}
# Joiners, variation selectors and tags shape the character before them, so after one that they
# can shape they are left alone. Anything else that draws as nothing, or as a blank, gets a name.
_UNSEEN = (
    r"(?<=[^\x00-\x7f\s\p{Cc}\p{DI}]\p{DI}{0,7})[\u200c\u200d\p{VS}\U000e0020-\U000e007f]"
    r"(*SKIP)(*FAIL)|\ufe0f\u20e3(*SKIP)(*FAIL)|[\p{Cc}\p{Cs}\p{DI}]|[^\P{Z} ]"
)
# Controls, surrogates, the marks of direction, and the separators of lines and paragraphs.
_UNSAFE_IN_TERMINALS = re.compile(
    r"[\0-\x1f\x7f-\x9f\ud800-\udfff\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]"
)
_ESCAPES = {"\n": r"\n", "\t": r"\t", "\r": r"\r"}


def visible(text: str, space: str = "·") -> str:
    """Returns one line that shows every character: `visible("a b\\n")` is "a·b↵".

    Bytes that were decoded with "surrogateescape" come out as `\\xNN`.
    """
    if not text.isascii():
        text = _unseen().sub(_picture, text)
    elif not text.isprintable():
        text = text.translate(_PICTURES_BY_CODE)
    return text.replace(" ", space)


def visible_bytes(data: bytes, space: str = "·") -> str:
    return visible(data.decode("utf-8", "surrogateescape"), space)


def escaped_bytes(data: bytes) -> str:
    """Spells every byte as `visible` spells one that is no character: `\\xNN`."""
    return "".join(f"\\x{byte:02x}" for byte in data)


@cache
def _unseen() -> "regex.Pattern[str]":
    import regex

    return regex.compile(_UNSEEN)


def _picture(match: "regex.Match[str]") -> str:
    character = match[0]
    if character in _CONTROL_PICTURES:
        return _CONTROL_PICTURES[character]
    if "\udc80" <= character <= "\udcff":
        return f"\\x{ord(character) - 0xDC00:02x}"
    return f"‹{_NAMES.get(character, f'U+{ord(character):04X}')}›"


def terminal_safe(text: str) -> str:
    """Returns one line that cannot move the cursor, send escape codes or reorder what follows."""
    return _UNSAFE_IN_TERMINALS.sub(_escape, text)


def _escape(match: re.Match[str]) -> str:
    code = ord(match[0])
    return _ESCAPES.get(match[0], f"\\x{code:02x}" if code < 128 else f"\\u{code:04x}")


def spreadsheet_safe(cell: str) -> str:
    """Returns the cell, marked as text if a spreadsheet would run it, even after trimming it."""
    risky = cell.lstrip().startswith(tuple("=+-@＝＋－＠")) or cell.startswith(("\t", "\r", "\n"))
    return f"'{cell}" if risky else cell
