"""The pieces of the page. Whatever is not `Html` is text: it is escaped on its way in."""

import html
import re
from collections.abc import Iterable, Iterator, Sequence
from os.path import commonprefix

from llmexplorer.core.analysis.differences import differences
from llmexplorer.core.base.visible import visible
from llmexplorer.core.base.work import finish

_LEAD, _SHOWN, _COMPARED = 80, 420, 1500  # characters around a text's first change
_MOST_LINES = 10


class Html(str):
    """Markup that this module has made."""


def tag(name: str, *content: object, kind: str = "", style: str = "") -> Html:
    """Returns an element. `kind` is its class.

    >>> tag("p", "a < b", tag("b", 1200), kind="note")
    '<p class="note">a &lt; b<b>1,200</b></p>'
    """
    attributes = "".join(
        f' {key}="{html.escape(value)}"'
        for key, value in [("class", kind), ("style", style)]
        if value
    )
    return Html(f"<{name}{attributes}>{''.join(map(_escaped, content))}</{name}>")


def _escaped(content: object) -> str:
    if isinstance(content, Html):
        return content
    text = f"{content:,}" if type(content) is int else str(content)
    return html.escape(text, quote=False).replace("\r", "&#13;")


def legible(text: str) -> str:
    """Keeps the lines and tabs, and names the characters that would hide or reorder others."""
    return re.sub(r"[^\n\t]+", lambda part: visible(part[0], " "), text)


def table(headings: Sequence[str], rows: Iterable[Sequence[object]], numbers: range) -> Html:
    """Returns a table whose columns `numbers` stand to the right."""

    def line(cell: str, values: Sequence[object]) -> Html:
        cells = (tag(cell, each, kind="number" * (at in numbers)) for at, each in enumerate(values))
        return tag("tr", *cells)

    body = tag("tbody", *(line("td", row) for row in rows))
    return tag("table", tag("thead", line("th", headings)), body)


def bar(part: int, whole: int, kind: str = "") -> Html:
    width = f"width:{100 * part / max(1, whole):.2f}%"
    return tag("div", *([tag("i", kind=kind, style=width)] if part else []), kind="bar")


def opening(text: str, most: int = _SHOWN) -> str:
    shown = "\n".join(text[:most].split("\n")[:_MOST_LINES])
    return shown if shown == text else f"{shown.rstrip()} …"


def side_by_side(before: str, after: str) -> Html:
    """Shows both texts from just before their first change."""
    same = commonprefix([before, after])  # noqa: RUF071 (these are texts, not paths)
    lead = "\n".join(same[-_LEAD:].split("\n")[-3:])
    start = len(same) - len(lead)
    old, new = (text[start : start + _COMPARED] for text in (before, after))
    removed, added = finish(differences(old, new))
    halves = (
        tag("div", tag("small", title), tag("pre", "… " * bool(start), *_marked(text, marks, name)))
        for title, name, text, marks in [
            ("Before", "del", old, removed),
            ("After", "ins", new, added),
        ]
    )
    return tag("div", *halves, kind="pair")


def _marked(text: str, marks: list[range], name: str) -> Iterator[str]:
    shown, done = opening(text), 0
    end = len(shown) if shown == text else len(shown) - len(" …")
    for mark in marks:
        if mark.start < end:
            yield legible(shown[done : mark.start])
            done = min(mark.stop, end)
            yield tag(name, legible(shown[mark.start : done]))
    yield legible(shown[done:])
