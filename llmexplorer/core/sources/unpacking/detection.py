"""Tell text from binary, and find a text's encoding.

A byte-order mark decides. UTF-8 stays UTF-8 while its errors are rare. chardet guesses the rest.
"""

import codecs
import re
import unicodedata

ENOUGH_EVIDENCE = 20_000  # bytes
ISO_2022_SHIFT = b"\x1b$"  # ISO-2022-JP is all ASCII bytes: this starts its Japanese

_MARKS = [
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF32_LE, "utf-32"),  # it starts with the mark of UTF-16
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
]
_WIDE = ("utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")
# By chardet's names. Left to choose among all that it knows, it takes some ASCII for UTF-7.
_CANDIDATES = (
    *("utf-8", *_WIDE, "cp874", *(f"cp{page}" for page in range(1250, 1259))),
    *(f"iso8859-{part}" for part in (1, 2, 5, 6, 7, 8, 9, 13)),
    *("koi8-r", "koi8-u", "cp866", "cp932", "euc_jis_2004", "iso2022_jp_2"),
    *("gb18030", "big5hkscs", "cp949"),
)
# chardet names a rare extension for each of these families; files are saved in the usual one.
_USUAL = {"euc_jis_2004": "euc_jp", "iso2022_jp_2": "iso2022_jp", "big5hkscs": "big5"}
_CONTROLS = bytes(set(range(32)) - set(b"\a\b\t\n\v\f\r\x1a\x1b"))
_ASCII = bytes(range(128))
_HARDLY_LETTERS = b"\x81\x8d\x8f\x90\x9d\xfe\xff"  # in Windows-1252
_NUL_RUN = re.compile(rb"\0{8,}")
_SAMPLE_BYTES = 4096
_MOST_CONTROLS = 0.02  # the share that text can have


def _guess(sample: bytes) -> str | None:
    import chardet  # it takes 0.1 s, and UTF-8 does without

    name = chardet.detect(
        sample, prefer_superset=True, compat_names=False, include_encodings=_CANDIDATES
    )["encoding"]
    return name and _USUAL.get(name, name)


def encoding_by_head(head: bytes) -> tuple[str, bool] | None:
    """Returns the encoding and whether it is a guess, for a mark and for UTF-16 or UTF-32."""
    for mark, encoding in _MARKS:
        if head.startswith(mark):
            return encoding, False
    sample = head[:_SAMPLE_BYTES]
    guess = _guess(sample) if b"\0" in sample else None
    return (guess, True) if guess and guess in _WIDE and _is_text_in(guess, sample) else None


def encoding_by_evidence(evidence: bytes) -> str:
    """Returns the encoding of the text around the first non-ASCII bytes, ended by a line end."""
    if not evidence.isascii() and _is_damaged_utf8(evidence):
        return "utf-8"
    # With control bytes, or with a start like some format's, chardet would call it binary. It
    # forgives half a character only at the very end, so nothing may follow one.
    sample = evidence[:-1][:ENOUGH_EVIDENCE].translate(None, _CONTROLS)
    guess = _guess(b"\n" + sample)
    return "utf-8" if guess is None or (guess == "cp1252" and evidence.isascii()) else guess


def _is_damaged_utf8(evidence: bytes) -> bool:
    """Tells whether it is UTF-8 with at most a few bad bytes, which chardet would rule out."""
    sound, errors = utf8_errors(evidence)
    high = evidence.translate(None, _ASCII)
    is_cut_off = re.fullmatch(rb"[\0-\x7f]*[\xe0-\xf4][\x80-\xbf]{1,2}\n", evidence)
    is_noise = len(high) <= 16 and not high.translate(None, _HARDLY_LETTERS)
    return sound >= (errors if errors <= 3 else 2 * errors) or bool(is_cut_off) or is_noise


def utf8_errors(data: bytes) -> tuple[int, int]:
    """Counts the sound non-ASCII characters and the errors. An unfinished last one is neither."""
    if data.isascii():
        return 0, 0
    text = codecs.getincrementaldecoder("utf-8")("replace").decode(data)
    errors = text.count("\ufffd") - data.count("\ufffd".encode())
    return len(text) - len(text.encode("ascii", "ignore")) - errors, errors


def is_binary(head: bytes) -> bool:
    controls = _control_count(head)
    if controls <= len(head) * _MOST_CONTROLS or encoding_by_head(head):
        return False
    if b"\0" in head:
        return not _is_text_with_holes(head)
    return controls > len(head) * 0.3 or utf8_errors(head)[1] > 0


def _is_text_with_holes(head: bytes) -> bool:
    """Tells whether it is words apart from runs of NUL, such as a crash leaves in a file."""
    rest, holes = _NUL_RUN.subn(b"", head)
    has_words = len(rest.split(maxsplit=3)) > 3
    return has_words and _control_count(rest) + holes <= len(rest) * _MOST_CONTROLS


def _is_text_in(encoding: str, sample: bytes) -> bool:
    """Tells text from an array of 16-bit or 32-bit numbers, such as token IDs or sound."""
    text = codecs.getincrementaldecoder(encoding)("replace").decode(sample)
    odd = sum(
        character == "\ufffd" or unicodedata.category(character).startswith("C")
        for character in text
        if character not in "\t\n\r\f\u200c\u200d"
    )
    has_words = len(text) < 200 or " " in text or "\n" in text
    return has_words and odd <= len(text) * _MOST_CONTROLS


def _control_count(data: bytes) -> int:
    return len(data) - len(data.translate(None, _CONTROLS))
