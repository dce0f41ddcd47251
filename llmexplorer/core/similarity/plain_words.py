"""The words by which texts are compared, written plainly. `word_hashes` is the fast version."""

import unicodedata
from collections.abc import Iterator, Sequence
from enum import IntEnum
from functools import cache
from itertools import groupby
from typing import NamedTuple

SHINGLE_WORDS = 5  # near copies are compared by their sets of runs of this many words
SHORTEST_STRING = 8  # words; a test set's shorter strings are ignored
# A word weighs 2, and a character of a script without spaces 1, so there the lengths are doubled.
LEAST_WEIGHT, RUN_WEIGHT = 2 * SHORTEST_STRING, 2 * 13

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


def folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


@cache
def starts_afresh(character: str) -> bool:
    """Tells whether a text that is cut before this character is folded as the whole would be."""
    first = unicodedata.normalize("NFKD", character)[0]
    is_inside_a_syllable = "\u1160" <= first <= "\u11ff"  # Hangul's vowels and finals
    return unicodedata.category(first)[0] != "M" and not is_inside_a_syllable


def _folded_characters(text: str) -> Iterator[tuple[str, int, int]]:
    """Yields each character of the folded text, with the start and stop of what it came from."""
    start = 0
    for stop in range(1, len(text) + 1):
        if stop == len(text) or starts_afresh(text[stop]):
            for character in folded(text[start:stop]):
                yield character, start, stop
            start = stop


def words_of(text: str) -> Iterator[Word]:
    """Yields each run of letters, marks and digits; in scripts without spaces, each character.

    >>> [word.folded for word in words_of("It's 5, 世界")]
    ['it', 's', '5', '世', '界']
    """
    for role, group in groupby(_folded_characters(text), lambda each: role_of(each[0])):
        if role is Role.WHOLE:
            yield from map(Word._make, group)
        elif role is Role.PART:
            characters, starts, stops = zip(*group, strict=True)
            yield Word("".join(characters), starts[0], stops[-1])


def sought_runs(words: Sequence[str]) -> Iterator[tuple[str, ...]]:
    """Yields the runs by which a string of a test set is recognized."""
    weights = [1 if role_of(word[0]) is Role.WHOLE else 2 for word in words]
    if LEAST_WEIGHT <= sum(weights) < RUN_WEIGHT:
        yield tuple(words)
    start = weight = 0
    for stop, last in enumerate(weights, 1):
        weight += last
        while weight >= RUN_WEIGHT:
            yield tuple(words[start:stop])
            weight, start = weight - weights[start], start + 1


def runs_of(words: Sequence[str], length: int) -> Iterator[tuple[str, ...]]:
    return (tuple(words[at : at + length]) for at in range(len(words) - length + 1))
