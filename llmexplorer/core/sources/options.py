"""The choices that decide which text comes out of a file."""

import codecs
import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from llmexplorer.core.base.errors import SettingError
from llmexplorer.core.base.stored_settings import Schema
from llmexplorer.core.sources.templates import template_named

DTYPES = ("uint16", "uint32")
CHOICES = {
    "dtype": DTYPES,
    "document_per": ("line", "paragraph"),
    "read_as": ("text", "jsonl", "csv"),
}
# Typed text, exports and token files have no use for these.
ONLY_FOR_TEXT_FILES = ("template", "document_per", "read_as", "include", "exclude")
# Python has these as text codecs, but no file is saved in them.
_NOT_FOR_FILES = ("idna", "punycode", "raw-unicode-escape", "undefined", "unicode-escape", "utf-7")


@dataclass(frozen=True)
class ReadingOptions:
    encoding: str | None = None  # None: detect it
    field: str | tuple[str, ...] | None = None  # of records; of several, the last that a file has
    keep_newlines: bool = False
    special_as_text: bool = False
    strict: bool = False  # refuse bad bytes and broken records instead of warning
    dtype: str | None = None  # of a token file that does not say
    include: tuple[str, ...] = ()  # globs, for what is found in a folder or an archive
    exclude: tuple[str, ...] = ()
    template: str | None = None  # a built-in one's name, or its text
    document_per: str | None = None  # of plain text
    read_as: str | None = None  # in place of a file's ending

    def __post_init__(self) -> None:
        for name, choices in CHOICES.items():
            if getattr(self, name) not in (None, *choices):
                listed = " or ".join(choices)
                raise SettingError(f"{name} must be {listed}, not {getattr(self, name)!r}.")
        if self.encoding is not None:
            object.__setattr__(self, "encoding", _python_name(self.encoding))
        for name in ("include", "exclude"):
            object.__setattr__(self, name, as_strings(name, getattr(self, name)))
        names = as_strings("field", self.field)
        object.__setattr__(self, "field", names[0] if len(names) == 1 else names or None)
        self._refuse_contradictions()
        if self.template is not None:
            template_named(self.template)  # raises if it is malformed

    @property
    def field_names(self) -> tuple[str, ...]:
        return as_strings("field", self.field)

    def without_globs(self) -> "ReadingOptions":
        return replace(self, include=(), exclude=())

    def _refuse_contradictions(self) -> None:
        if self.template is not None and self.field:
            raise SettingError("A template and a field both make a record's text. Give only one.")
        if self.read_as == "text" and (self.template is not None or self.field):
            raise SettingError("Plain text has no fields, so it takes no field and no template.")
        if self.read_as in ("jsonl", "csv") and self.document_per:
            raise SettingError(
                f"Only plain text is cut at each {self.document_per}; in {self.read_as}, each "
                f"record is a document. Leave one of the two out."
            )


def displaced_by(changes: Mapping[str, Any]) -> set[str]:
    """Returns the options that must give way to these, since they would contradict them."""
    displaced = set()
    if changes.get("template") or changes.get("read_as") == "text":
        displaced.add("field")
    if changes.get("field") or changes.get("read_as") == "text":
        displaced.add("template")
    if changes.get("read_as") in ("jsonl", "csv"):
        displaced.add("document_per")
    return displaced


def as_strings(setting: str, value: object) -> tuple[str, ...]:
    """Returns a setting that may repeat as a tuple, whether it was given once or as a list."""
    values = [] if value is None else [value] if isinstance(value, str | os.PathLike) else value
    if not isinstance(values, list | tuple) or not all(
        isinstance(each, str | os.PathLike) for each in values
    ):
        raise SettingError(f"{setting} must be a string or a list of strings, not {value!r}.")
    return tuple(map(os.fspath, values))


STORED_READING = Schema(
    ReadingOptions,
    {
        "encoding": None,
        "field": None,
        "keep_newlines": False,
        "special_as_text": False,
        "strict": False,
        "dtype": None,
        "include": (),
        "exclude": (),
        "template": None,
        "document_per": None,
        "read_as": None,
    },
)


def _python_name(encoding: str) -> str:
    try:
        name = codecs.lookup(encoding).name
        b"a".decode(name, "replace")  # raises for codecs that are not for text, such as base64
    except (LookupError, ValueError):
        name = _NOT_FOR_FILES[0]
    if name in _NOT_FOR_FILES:
        raise SettingError(
            f"{encoding!r} is no character encoding. Try utf-8, utf-16, cp1252 or shift_jis."
        )
    return "utf-8" if name == "utf-8-sig" else name
