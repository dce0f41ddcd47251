"""From HTML to its text. Nothing that a page links to is fetched, and no script is run."""

import re
from collections.abc import Iterable

from resiliparse.extract.html2text import extract_plain_text
from resiliparse.parse.html import HTMLTree

_SELF_CLOSED = re.compile(r"<(title|script|style|textarea|iframe|noscript|a)(\s[^<>]*)?/>")
# Near the top of a page, resiliparse takes every list for a menu. Wrapped in four plain blocks, a
# list is judged by its links alone. Pages hardly use this tag, so none of theirs pairs with ours.
_LIST_START, _LIST_END = re.compile(r"<[uU][lL](?=[\s>])"), re.compile(r"</[uU][lL]\s*>")
_OPENED, _CLOSED = "<hgroup>" * 4 + "<ul", "</ul>" + "</hgroup>" * 4


def html_to_text(html: str, main_only: bool = True) -> str:
    """Returns a page's main text, or all its text where no part of it counts as that.

    >>> html_to_text("<nav>Home</nav><p>The caf&eacute; was shut.</p>")
    'The café was shut.'
    >>> html_to_text("<footer>Back at noon.</footer>")
    'Back at noon.'
    """
    if html.startswith("<?xml") or "/1999/xhtml" in html[:1000]:
        html = _SELF_CLOSED.sub(r"<\1\2></\1>", html)  # as HTML, it would swallow what follows
    if not main_only:
        return extract_plain_text(html, alt_texts=False).strip()
    tree = HTMLTree.parse(_LIST_END.sub(_CLOSED, _LIST_START.sub(_OPENED, html)))
    text = extract_plain_text(tree, main_content=True, alt_texts=False).strip()
    return text or extract_plain_text(tree, alt_texts=False).strip() or (tree.title or "").strip()


def texts_of_pages(pages: Iterable[str]) -> list[str]:
    return list(map(html_to_text, pages))
