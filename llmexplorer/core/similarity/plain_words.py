"""The words by which texts are compared, written plainly. `word_hashes` is the fast version."""

import unicodedata
from collections.abc import Iterator, Sequence
from enum import IntEnum
from functools import cache
from typing import NamedTuple

SHINGLE_WORDS = 5  # near copies are compared by their sets of runs of this many words

# Blocks rather than Unicode's scripts, so that no new version of Unicode moves a character.
_WITHOUT_SPACES = (
    (0x0E00, 0x109F),  # Thai, Lao, Tibetan, Myanmar
    (0x1780, 0x17FF),  # Khmer
    (0x1950, 0x19DF),  # Tai Le, New Tai Lue
    (0x1A20, 0x1AAF),  # Tai Tham
    (0x1B00, 0x1B7F),  # Balinese
    (0x3000, 0x312F),  # ideographic marks, Hiragana, Katakana, Bopomofo
    (0x31A0, 0x31FF),  # more Bopomofo and Katakana
    (0x3400, 0xA4CF),  # Han, Yi
    (0xA980, 0xA9FF),  # Javanese, more Myanmar
    (0xAA60, 0xAADF),  # more Myanmar, Tai Viet
    (0xF900, 0xFAFF),  # more Han
    (0xFF66, 0xFF9F),  # half-width Katakana
    (0x1AFF0, 0x1B16F),  # old kana
    (0x20000, 0x3FFFF),  # rare Han
)


class Role(IntEnum):
    """What a character is to words."""

    GAP = 1
    PART = 2
    WHOLE = 3


class Word(NamedTuple):
    folded: str
    start: int  # in characters of the text as it was
    stop: int


@cache
def role_of(character: str) -> Role:
    if unicodedata.category(character)[0] not in "LMN":
        return Role.GAP
    is_alone = any(first <= ord(character) <= last for first, last in _WITHOUT_SPACES)
    return Role.WHOLE if is_alone else Role.PART


def words_of(text: str) -> Iterator[Word]:
    """Yields each run of letters, marks and digits; in scripts without spaces, each character.

    >>> [word.folded for word in words_of("It's 5, 世界")]
    ['it', 's', '5', '世', '界']
    """
    start = 0
    for at, role in enumerate(map(role_of, text + " ")):
        if role is Role.PART:
            continue
        if start < at:
            yield Word(text[start:at].casefold(), start, at)
        if role is Role.WHOLE:
            yield Word(text[at], at, at + 1)
        start = at + 1


def runs_of(words: Sequence[str], length: int) -> Iterator[tuple[str, ...]]:
    return (tuple(words[at : at + length]) for at in range(len(words) - length + 1))
