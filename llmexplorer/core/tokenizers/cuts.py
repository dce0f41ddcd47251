"""Where a text can be cut so that its parts give the same IDs as the whole.

Cuts at line ends or at fixed sizes change IDs: "a\\n\\n\\nb" holds the token "\\n\\n". A cut is
safe only where no pre-token can span it, whatever comes before or after.
"""

import re
import unicodedata

# Python counts a few more characters as whitespace than the engines do, which is the safe side.
_SPACE_AFTER_TEXT = re.compile(r"(?s:.*)\S(?= )")
_BLANK_AFTER_TEXT = re.compile(r"(?s:.*)\S(?=[ \n])")
_END_OF_LETTERS = re.compile(r"(?<=[^\W_])[^\w'|]")  # ' starts "'s"; | and _ are in "<|fim_x|>"
_NEAR_THE_END = 4096


def last_cut_for_tiktoken(text: str) -> int:
    """Return a late safe cut for the patterns of tiktoken's encodings, or 0 if there is none."""
    near_the_end = max(0, len(text) - _NEAR_THE_END)
    match = _SPACE_AFTER_TEXT.match(text, near_the_end)
    if match:
        return match.end()
    for start in (near_the_end, 0):
        for mark in reversed(list(_END_OF_LETTERS.finditer(text, start))):
            if _ends_a_word(mark.group()):
                return mark.start()
    return last_space_after_text(text)


def _ends_a_word(character: str) -> bool:
    """Return whether this is a line end, a tab, punctuation, a symbol or a separator."""
    return character in "\r\n\t" or unicodedata.category(character).startswith(("P", "S", "Z"))


def last_space_after_text(text: str) -> int:
    """Return the last place where a space follows something other than whitespace, or 0.

    >>> last_space_after_text("to be  or")
    5
    """
    match = _SPACE_AFTER_TEXT.match(text)
    return match.end() if match else 0


def last_cut_between_words(text: str) -> int:
    """Return the last place where a space or a line end follows something else, or 0."""
    match = _BLANK_AFTER_TEXT.match(text)
    return match.end() if match else 0
