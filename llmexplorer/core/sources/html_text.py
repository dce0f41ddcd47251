"""From HTML to its text. Nothing that a page links to is fetched, and no script is run."""

import re
from collections.abc import Iterable

from resiliparse.extract.html2text import extract_plain_text
from resiliparse.parse.html import HTMLTree

_SELF_CLOSED = re.compile(r"<(title|script|style|textarea|iframe|noscript|a)(\s[^<>]*)?/>")
_LIST_DEPTH = 4  # nearer to the top than this, resiliparse takes every list for a menu


def html_to_text(html: str, main_only: bool = True) -> str:
    """Returns a page's main text, or all its text where no part of it counts as that.

    >>> html_to_text("<nav>Home</nav><p>The caf&eacute; was shut.</p>")
    'The café was shut.'
    >>> html_to_text("<footer>Back at noon.</footer>")
    'Back at noon.'
    """
    if html.startswith("<?xml") or "/1999/xhtml" in html[:1000]:
        html = _SELF_CLOSED.sub(r"<\1\2></\1>", html)  # as HTML, it would swallow what follows
    tree = HTMLTree.parse(html)
    if not main_only:
        return extract_plain_text(tree, alt_texts=False).strip()
    _deepen_lists(tree)
    text = extract_plain_text(tree, main_content=True, alt_texts=False).strip()
    return text or extract_plain_text(tree, alt_texts=False).strip() or (tree.title or "").strip()


def texts_of_pages(pages: Iterable[str]) -> list[str]:
    return list(map(html_to_text, pages))


def _deepen_lists(tree: HTMLTree) -> None:
    """Wraps each outer list, so that only its share of links decides whether it is a menu."""
    for node in tree.body.query_selector_all(":not(li) > ul") if tree.body else ():
        parent, place = node.parent, node
        for _ in range(_LIST_DEPTH):
            wrapper = tree.create_element("div")
            if parent is None:
                break
            parent.insert_before(wrapper, place)
            wrapper.append_child(parent.remove_child(place))
            place = wrapper
