"""Apply the edits to what readers hand on: plain texts, pages, and the values of records."""

import json
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace
from itertools import chain, groupby
from operator import itemgetter
from typing import Any

from llmexplorer.core.base.patterns import OutOfTime
from llmexplorer.core.base.text_blocks import blocks_of
from llmexplorer.core.edits import mask_emails
from llmexplorer.core.edits.editor import Editor, ran_away
from llmexplorer.core.edits.registry import Edit
from llmexplorer.core.sources.records.choice import Choice
from llmexplorer.core.sources.records.exact import Typed
from llmexplorer.core.sources.records.parsed import folded
from llmexplorer.core.sources.report import Report
from llmexplorer.core.sources.templates import ConversationTemplate
from llmexplorer.core.sources.templates.conversation import as_text
from llmexplorer.core.sources.templates.messages import from_json, is_call
from llmexplorer.core.sources.templates.record_shapes import CONVERSATION_KEYS, keys_used
from llmexplorer.core.sources.texts import Pages, Records

# In a conversation, these give it its form, and are not what is said.
_FORM_KEYS = frozenset(
    ["role", "from", "type", "name", "id", "tool_call_id", "weight", "loss_weight", "required"]
)
_DATA_KEYS = ("arguments", "args")  # below these, no key is of the form
_JSON_KEYS = frozenset(  # a string under these may spell a list or an object
    [
        *CONVERSATION_KEYS,
        *_DATA_KEYS,
        "history",
        "tools",
        "functions",
        "tool_calls",
        "function_call",
    ]
)


class Editing:
    """The edits of one reading. It counts in `report` the documents that they leave empty."""

    def __init__(self, edits: Collection[Edit], report: Report) -> None:
        self.editor, self._report = Editor(list(edits)), report

    def plain(self, blocks: Iterable[str], name: str, marker: str = "") -> Iterator[str] | None:
        """Returns a text's blocks as edited, or None if nothing is left.

        Each document is edited alone, so that no edit removes the `marker` between two.
        """
        before = self._report.emptied_texts
        edited = self._documents(blocks, name, marker)
        if first := next(edited, ""):
            return chain([first], edited)
        return None if self._report.emptied_texts > before else iter(())

    def _documents(self, blocks: Iterable[str], name: str, marker: str) -> Iterator[str]:
        line, size, is_closed = 1, 0, False

        def noted(pieces: Iterable[tuple[int, str | None]]) -> Iterator[str]:
            nonlocal line, size, is_closed
            for _, piece in pieces:
                if piece is None:
                    is_closed = True
                else:
                    line, size = line + piece.count("\n"), size + len(piece)
                    yield piece

        for _, pieces in groupby(_numbered_pieces(blocks, marker), itemgetter(0)):
            size, is_closed, is_left = 0, False, False
            for piece in self.editor.streamed(noted(pieces), name, line):
                is_left = True
                yield from blocks_of(piece)
            if size and not is_left:
                self._report.emptied_texts += 1
            elif is_closed:
                yield marker

    def pages(self, pages: Pages, name: str) -> Pages | None:
        """Edits each page alone, so that places still name the right one."""
        texts = [
            text and self.editor.named(f"{text}\n", f"{name}, page {number:,}").removesuffix("\n")
            for number, text in enumerate(pages.texts, 1)
        ]
        if any(pages.texts) and not any(texts):
            self._report.emptied_texts += 1
            return None
        return Pages(texts)

    def records(self, records: Records) -> Iterator[Records]:
        """Yields texts that no template made as edited, less those that are left empty."""
        edited = replace(records, texts=self.texts(records), fields=self.fields(records.fields))
        is_left = [
            bool(new or not old) for old, new in zip(records.texts, edited.texts, strict=True)
        ]
        self._report.emptied_texts += is_left.count(False)
        if any(is_left):
            yield edited if all(is_left) else edited.chosen(is_left)

    def texts(self, records: Records) -> list[str]:
        texts: list[str] = []
        try:
            for text in records.texts:
                texts.append(self.editor(text))
        except OutOfTime as error:
            number, line = records.numbers[len(texts)], records.lines[len(texts)]
            place = f"record {number:,}" if number else f"line {line:,}"
            raise ran_away(error, f"{records.source}, {place}") from None
        return texts

    def fields(self, columns: Any) -> Any:
        return masked(columns) if self.editor.masks else columns

    def record(self, record: Any, choice: Choice, name: str, number: int) -> Any:
        """Returns a record in which what becomes the text is edited, and every address masked."""
        if not isinstance(record, dict):
            return record
        try:
            if isinstance(choice.template, ConversationTemplate):
                used = {*map(folded, keys_used([record])), "system"} - {"chat_template_kwargs"}
                record = {
                    key: self._said(self._as_said(value), folded(key))
                    if folded(key) in used
                    else value
                    for key, value in record.items()
                }
            else:
                record = self._at(record, choice.used_fields)
        except OutOfTime as error:
            raise ran_away(error, f"{name}, record {number:,}") from None
        return self.fields(record)

    def _as_said(self, value: Any) -> Any:
        """A template writes a number as text. It stays a number unless an edit changes that."""
        text = as_text(value) if isinstance(value, int | float) else None
        return text if text and self.editor(text) != text else value

    def _at(self, value: Any, names: Collection[str]) -> Any:
        """Edits what names such as `answers.text.0` reach. Letter case counts only among twins."""
        if "" in names:
            if isinstance(value, Typed):
                return _with_text(value, self.editor)
            value = self._as_said(value)
            return self.editor(value) if isinstance(value, str) else value
        if isinstance(value, list) and names:
            return list(self._at({str(at): each for at, each in enumerate(value)}, names).values())
        if not (isinstance(value, dict) and names):
            return value
        edited = {}
        for key, inner in value.items():
            start = f"{folded(key)}."
            rests = [
                name.strip()[len(start) :]
                for name in names
                if f"{folded(name)}.".startswith(start) and (name == key or name not in value)
            ]
            edited[key] = self._at(inner, rests)
        return edited

    def _said(self, value: Any, key: str, is_data: bool = False) -> Any:
        is_data = is_data or key in _DATA_KEYS
        if isinstance(value, list):
            return [self._said(each, key, is_data) for each in value]
        if isinstance(value, dict):
            holds_a_call, edited = is_call(value), dict(value)
            for name, inner in value.items():
                inner_key = folded(str(name))
                if is_data or inner_key not in _FORM_KEYS or not isinstance(inner, str | list):
                    edited[name] = self._said(
                        inner, "tool_calls" if holds_a_call else inner_key, is_data
                    )
            return edited
        if not isinstance(value, str):
            return value
        if key in _JSON_KEYS and (parsed := from_json(value)) is not value:
            return _respelled(value, parsed, lambda inner: self._said(inner, key, is_data))
        return self.editor(value)


def masked(value: Any) -> Any:
    """Returns a record, or a part of one, with no address left in any string or key."""
    if isinstance(value, str):
        if "\\" not in value or not ("@" in value or "\\u0040" in value):
            return mask_emails.edit(value)
        parsed = from_json(value)  # in JSON, the n of a \n would pass for the start of an address
        return mask_emails.edit(value) if parsed is value else _respelled(value, parsed, masked)
    if isinstance(value, Typed):
        return _with_text(value, masked)
    if isinstance(value, list | tuple):
        return type(value)(map(masked, value))
    if not isinstance(value, dict):
        return value
    result: dict[Any, Any] = {}
    for key, inner in value.items():
        free = masked(key)
        if free != key and (free in result or free in value):  # no value may be lost
            free = f"{free} ({len(result) + 1})"
        result[free] = masked(inner)
    return result


def _with_text(cell: Typed, change: Callable[[str], str]) -> Typed:
    """Changes a table's binary cell, if it holds text."""
    if not (isinstance(cell.raw, bytes) and isinstance(cell.plain, str)):
        return cell
    if cell.plain.encode() != cell.raw:
        return cell
    text = change(cell.plain)
    return Typed(text, text.encode())


def _respelled(spelling: str, parsed: Any, change: Callable[[Any], Any]) -> str:
    changed = change(parsed)
    return spelling if changed == parsed else json.dumps(changed, ensure_ascii=False)


def _numbered_pieces(blocks: Iterable[str], marker: str) -> Iterator[tuple[int, str | None]]:
    """Yields pieces of text with their document's number, and None for the marker that ends one."""
    number, held = 0, ""
    for block in blocks:
        *closed, rest = (held + block).split(marker) if marker else [block]
        for text in closed:
            yield number, text
            yield number, None
            number += 1
        cut = max(0, len(rest) - len(marker))  # the next block may complete a marker
        yield number, rest[:cut]
        held = rest[cut:]
    yield number, held
