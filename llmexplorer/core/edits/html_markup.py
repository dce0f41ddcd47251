"""A field's HTML to its text."""

import html
import re

from llmexplorer.core.edits.html_text import html_to_text

# Neither `a < b`, `List<int>` nor `<ann@example.org>` makes a text HTML.
_MARKUP = re.compile(
    r"(?i)</[a-z][a-z0-9-]*>|<!--|<!doctype html"
    r"|<(?:a|body|br|div|hr|html|img|li|meta|p|span|table)(?:\s[^<>]*)?/?>"
)
_PAGE = re.compile(r"(?i)<(?:!doctype|html|body|main|nav|article)[\s>]")
_ENTITY = re.compile(r"&#?\w{1,32};")


def edit(text: str) -> str:
    r"""Returns a page's main text, and all the text of a fragment. Plain text keeps its lines.

    >>> edit("<p>Tea &amp; <b>toast</b></p>"), edit("a < b\nb &gt; a")
    ('Tea & toast', 'a < b\nb > a')
    """
    if _MARKUP.search(text):
        return html_to_text(text, main_only=bool(_PAGE.search(text)))
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)
