"""Mojibake mended, then NFC. Quotes, ligatures and widths stay as they are."""

from unicodedata import normalize

from ftfy import fix_encoding


def edit(text: str) -> str:
    """Mends each line alone, since one page may be pieced together from several encodings.

    >>> edit("The cafÃ© was shut.")
    'The café was shut.'
    """
    if text.isascii():
        return text
    lines = (line if line.isascii() else fix_encoding(line) for line in text.split("\n"))
    return normalize("NFC", "\n".join(lines))
