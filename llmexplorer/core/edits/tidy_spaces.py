"""Runs of spaces and of blank lines to one, and no space at a line's end."""

import re

_RUN = re.compile(r"[ \t][ \t]+")
_AT_LINE_END = re.compile(r"[ \t](?=\r?\n|\Z)")
_BLANK_LINES = re.compile(r"(\n\r?\n)(?:\r?\n)+")


def edit(text: str) -> str:
    r"""Tabs count as spaces, but a lone one between words stays.

    >>> edit("a   b \n \n\n\nc\td")
    'a b\n\nc\td'
    """
    text = _AT_LINE_END.sub("", _RUN.sub(" ", text))
    return _BLANK_LINES.sub(r"\1", f"\n{text}")[1:]  # so that the first line follows one too
