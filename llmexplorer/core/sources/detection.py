"""Tell text from binary, and find a text's encoding.

The order matters: a byte-order mark; UTF-16 or UTF-32 without one, which can be valid UTF-8;
UTF-8, kept while errors are rare; and only then a guess among the legacy encodings.
"""

import codecs
import re
import unicodedata

from llmexplorer.core.sources.legacy import guess_legacy

_MARKS = [
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF32_LE, "utf-32"),  # it starts with the mark of UTF-16
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
]
_WIDE = ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be")
_CONTROLS = bytes(set(range(32)) - set(b"\a\b\t\n\v\f\r\x1a\x1b"))
_HIGH = bytes(range(128, 256))
_HARDLY_LETTERS = b"\x81\x8d\x8f\x90\x9d\xfe\xff"  # in Windows-1252
_ISO_2022_JP = re.compile(rb"\x1b\$[B@][!-~]{2,}\x1b\([BJ]")
_PLAIN = re.compile(r"[\t\n\r -~]")


def encoding_by_head(head: bytes) -> tuple[str, bool] | None:
    """The encoding and whether it is a guess, where the first bytes tell."""
    for mark, encoding in _MARKS:
        if head.startswith(mark):
            return encoding, False
    if _ISO_2022_JP.search(head) and head.isascii():
        return "iso2022_jp", True
    sample = head[:4096]
    if _control_count(sample) or utf8_errors(sample)[1] > 1:
        scores = {encoding: _text_likeness(sample, encoding) for encoding in _WIDE}
        if (best := max(scores.values())) > 0:
            return next(name for name in _WIDE if scores[name] == best), True
    return None


def _text_likeness(sample: bytes, encoding: str) -> float:
    """0 unless it reads as text in this encoding; the more of it is ASCII, the likelier."""
    try:
        text = codecs.getincrementaldecoder(encoding)().decode(sample, final=len(sample) < 4096)
    except UnicodeError:
        return 0
    odd = sum(unicodedata.category(c)[0] == "C" and c not in "\t\n\r\f\u200c\u200d" for c in text)
    if not text or odd > len(text) * 0.02:
        return 0
    plain = len(_PLAIN.findall(text)) / len(text)
    if plain < 0.5 and sample.isascii() and _control_count(sample) < 0.3 * len(sample):
        return 0  # ASCII with a stray control character, read in pairs
    # Chinese and Japanese may have no ASCII at all; other bytes read so give rare characters.
    everyday = max(
        len(text.encode(name, "ignore").decode(name)) for name in ("gb2312", "shift_jis", "big5")
    )
    if plain >= 0.04 or (everyday >= 0.97 * len(text) and len(text) >= 12):
        return plain + everyday / len(text)
    return 0


def is_binary(head: bytes) -> bool:
    if encoding_by_head(head):
        return False
    is_clean_utf8 = b"\0" not in head and not utf8_errors(head)[1]
    return _control_count(head) > len(head) * (0.3 if is_clean_utf8 else 0.02)


def _control_count(data: bytes) -> int:
    return len(data) - len(data.translate(None, _CONTROLS))


def utf8_errors(data: bytes) -> tuple[int, int]:
    """The sound non-ASCII characters and the errors. An unfinished last character is neither."""
    if data.isascii():
        return 0, 0
    text = codecs.getincrementaldecoder("utf-8")("replace").decode(data)
    errors = text.count("\ufffd") - data.count("\ufffd".encode())
    return len(text) - len(text.encode("ascii", "ignore")) - errors, errors


def encoding_by_evidence(evidence: bytes) -> str:
    """`evidence` is the text around the first non-ASCII bytes, and ends in a line end."""
    sound, errors = utf8_errors(evidence)
    if sound >= (errors if errors <= 3 else 2 * errors):
        return "utf-8"
    high = bytes(byte for byte in evidence if byte in _HIGH)
    is_cut_off = re.fullmatch(rb"[\0-\x7f]*[\xe0-\xf4][\x80-\xbf]{1,2}\n", evidence)
    is_noise = len(high) <= 16 and not high.translate(None, _HARDLY_LETTERS)
    return "utf-8" if is_cut_off or is_noise else guess_legacy(evidence)
