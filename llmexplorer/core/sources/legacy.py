"""Guess which legacy encoding some text is in.

charset-normalizer judges long samples well, but a sentence or two is little for it to go by. So
each candidate is first scored by the share of its non-ASCII characters that look right for a
language written in it, and charset-normalizer decides among those that come out level.
"""

import codecs
import re
from collections.abc import Callable
from functools import cache, partial

_WESTERN = "cp1252"
_LEVEL = 0.01
_NON_ASCII = re.compile(r"[^\0-\x7f]")
_WORD = re.compile(r"[^\W\d_ªºµ²³¹½¼¾]+")
_TYPOGRAPHY = frozenset("“”‘’„«»–—…•·°€£¥©®™§±×÷½¼¾²³¿¡№\xa0\xad´ªºµ")
_CYRILLIC_WORD = re.compile(r"(?![ьъы])[А-ЯЁІЇЄҐЎ]?[а-яёіїєґў]+|(?![ЬЪЫ])[А-ЯЁІЇЄҐЎ]+")
_CYRILLIC_VOWEL = re.compile("[аеёиоуыэюяіїє]|^[вксз]$")
_CYRILLIC_BY_FREQUENCY = "оеаиінтсрвлкмдпуяыьгзбчйхжшюцщэфъёїєґў"
_IDEOGRAPHIC_PUNCTUATION = frozenset("，。、！？：；「」『』（）《》【】“”‘’…—・·々〜～\u3000")
_KANA = re.compile(r"[ぁ-ヿ]")


def guess_legacy(sample: bytes) -> str:
    scores = {}
    for encoding, likeness in _CANDIDATES.items():
        text = sample.decode(encoding, "replace")
        scores[encoding] = likeness(text) / max(1, len(_NON_ASCII.findall(text)))
    level = [name for name, score in scores.items() if score >= max(scores.values()) - _LEVEL]
    if _WESTERN in level:
        has_gaps = "\ufffd" in sample.decode(_WESTERN, "replace")
        return "iso8859-1" if has_gaps and not re.search(rb"[\x91-\x97]", sample) else _WESTERN
    if len(level) > 1 and len(sample) > 500:
        from charset_normalizer import from_bytes

        best = from_bytes(sample, cp_isolation=level).best()
        if best and codecs.lookup(best.encoding).name in level:
            return codecs.lookup(best.encoding).name
    return max(level, key=scores.__getitem__)


def _signs(text: str) -> float:
    """Quotes, dashes and the like. The bytes of other encodings read as runs of them."""
    runs = re.findall(r"[^\w\s\0-\x7f]{3}", text)
    return sum(character in _TYPOGRAPHY for character in text) - 2 * len(runs)


def _western(text: str) -> float:
    """Accented letters stand among plain ones, in words of ordinary case."""
    score = _signs(text)
    for word in _WORD.findall(text):
        accented = len(_NON_ASCII.findall(word))
        has_usual_case = word[1:].islower() or word.isupper() or len(word) == 1
        if accented and has_usual_case and not re.search(r"[^\0-\x7f]{4}|[ƒˆ]", word):
            score += accented if accented < len(word) or word.lower() in "àáéèóåíöô" else 0
    return score


def _cyrillic(text: str) -> float:
    """Whole words with vowels, mostly in lower case, made of the frequent letters."""
    score = _signs(text)
    for word in _WORD.findall(text):
        if (
            _CYRILLIC_WORD.fullmatch(word)
            and _CYRILLIC_VOWEL.search(word.lower())
            and len(word) < 25
        ):
            worth = sum(1 - _CYRILLIC_BY_FREQUENCY.index(letter) / 110 for letter in word.lower())
            score += worth * (0.93 if word.isupper() else 1)
    return score


@cache
def _is_everyday(character: str, standard: str, common: tuple[bytes, bytes]) -> bool:
    """Each national standard keeps its common characters in one range."""
    code = character.encode(standard, "ignore")
    return character in _IDEOGRAPHIC_PUNCTUATION or common[0] <= code <= common[1]


def _ideographic(standard: str, common: tuple[bytes, bytes], text: str) -> float:
    """Common characters, and few spaces between them."""
    everyday = sum(_is_everyday(each, standard, common) for each in _NON_ASCII.findall(text))
    misread_accents = re.findall(r"[A-Za-z][^\0-\x7f](?![^\0-\x7f])", text)
    spaces = re.findall(r"[^\W\0-\x7f] (?=[^\W\0-\x7f])", text)
    return 0.97 * (everyday - 0.8 * len(misread_accents) - 0.3 * len(spaces))


def _japanese(text: str) -> float:
    kana, kanji = len(_KANA.findall(text)), _ideographic("euc_jp", (b"\xb0\xa1", b"\xcf\xd3"), text)
    return kana + kanji if kana else 0.9 * kanji


def _korean(text: str) -> float:
    """Chinese read as Korean is mostly Hangul too, but has no spaces between its words."""
    words = re.findall(r"(?<![^\W\0-\x7f])[가-힣]{1,7}(?![^\W\0-\x7f])", text)
    common = sum(len(syllable.encode("euc_kr")) == 2 for word in words for syllable in word)
    return common * (0.99 if re.search(r"[가-힣] [가-힣]", text) else 0.5)


_CANDIDATES: dict[str, Callable[[str], float]] = {
    _WESTERN: _western,
    "cp1251": _cyrillic,
    "koi8-r": _cyrillic,
    "koi8-u": _cyrillic,
    "cp866": _cyrillic,
    "iso8859-5": _cyrillic,
    "cp932": _japanese,
    "euc_jp": _japanese,
    "gb18030": partial(_ideographic, "gb2312", (b"\xb0\xa1", b"\xd7\xf9")),
    "big5": partial(_ideographic, "big5", (b"\xa4\x40", b"\xc6\x7e")),
    "cp949": _korean,
}
