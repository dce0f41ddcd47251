"""The choices that decide which text comes out of a file."""

import codecs
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Any

from llmexplorer.core.base.errors import SettingError
from llmexplorer.core.base.settings import Schema, Setting, as_strings, check_settings
from llmexplorer.core.edits.registry import (
    MASK_EMAILS,
    NAMED_EDITS,
    Edit,
    checked_names,
    checked_pairs,
    checked_patterns,
    in_order,
)
from llmexplorer.core.sources.registry import READ_AS

DTYPES = ("uint16", "uint32")
# Typed text, exports and token files have no use for these.
ONLY_FOR_TEXT_FILES = ("template", "document_per", "read_as", "include", "exclude")
# Python has these as text codecs, but no file is saved in them.
_NOT_FOR_FILES = ("idna", "punycode", "raw-unicode-escape", "undefined", "unicode-escape", "utf-7")


def _python_name(setting: str, encoding: str) -> str:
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


def _one_or_several(setting: str, value: object) -> str | tuple[str, ...] | None:
    names = as_strings(setting, value)
    return names[0] if len(names) == 1 else names or None


@dataclass(frozen=True)
class ReadingOptions:
    """How files are read.

    >>> ReadingOptions(encoding="Latin-1", include="*.txt").include
    ('*.txt',)
    """

    encoding: Annotated[
        str | None, Setting("(default: detected)", placeholder="NAME", check=_python_name)
    ] = None
    field: Annotated[
        str | tuple[str, ...] | None,  # of several, the last that a file has
        Setting(
            "the field of a record that holds its text",
            placeholder="NAME",
            repeats=True,
            check=_one_or_several,
        ),
    ] = None
    keep_newlines: Annotated[
        bool, Setting("leave CR and CRLF as they are", label="Keep CR and CRLF line ends")
    ] = False
    keep_markup: Annotated[
        bool,
        Setting(
            "read HTML and notebooks as their raw characters",
            label="Keep the markup of HTML and notebooks",
            if_missing=True,
        ),
    ] = False
    special_as_text: Annotated[bool, Setting("read <|endoftext|> as ordinary text")] = False
    strict: Annotated[bool, Setting("refuse bad bytes and broken records")] = False
    dtype: Annotated[str | None, Setting("of a token file that does not say", choices=DTYPES)] = (
        None
    )
    include: Annotated[
        tuple[str, ...],
        Setting("in a folder or archive, read only the matches", placeholder="GLOB", repeats=True),
    ] = ()
    exclude: Annotated[
        tuple[str, ...],
        Setting("in a folder or archive, leave the matches out", placeholder="GLOB", repeats=True),
    ] = ()
    template: Annotated[
        str | None,
        Setting(
            "make a record's text from several fields; in TEXT, {name} is a field",
            placeholder="alpaca|chatml|TEXT",
            takes_any_text=True,
        ),
    ] = None
    document_per: Annotated[
        str | None, Setting("cut plain text into documents", choices=("line", "paragraph"))
    ] = None
    read_as: Annotated[
        str | None, Setting("in place of a file's ending", choices=tuple(READ_AS))
    ] = None
    edit: Annotated[
        tuple[str, ...],
        Setting(
            "change each text before it is tokenized",
            choices=tuple(NAMED_EDITS),
            repeats=True,
            check=checked_names,
        ),
    ] = ()
    drop_lines: Annotated[
        tuple[str, ...],
        Setting(
            "drop each line in which this regular expression matches",
            placeholder="PATTERN",
            repeats=True,
            takes_any_text=True,
            check=checked_patterns,
        ),
    ] = ()
    replace: Annotated[
        tuple[tuple[str, str], ...],
        Setting(
            "replace each match within a line; in TEXT, \\1 is the first group",
            placeholder=("PATTERN", "TEXT"),
            repeats=True,
            takes_any_text=True,
            check=checked_pairs,
        ),
    ] = ()

    def __post_init__(self) -> None:
        check_settings(self)
        self._refuse_contradictions()
        if self.template is not None:
            from llmexplorer.core.sources.templates import template_named

            template_named(self.template)  # raises if it is malformed

    @property
    def field_names(self) -> tuple[str, ...]:
        return as_strings("field", self.field)

    @property
    def edits(self) -> tuple[Edit, ...]:
        """Every edit, in the order in which they run."""
        return in_order(self.edit, self.drop_lines, self.replace)

    def masked(self, name: str) -> str:
        """Returns a file's name as an export may hold it: under `mask-emails`, with no address."""
        if MASK_EMAILS not in self.edit:
            return name
        from llmexplorer.core.edits import mask_emails

        return mask_emails.edit(name)

    def without_globs(self) -> "ReadingOptions":
        return replace(self, include=(), exclude=())

    def _refuse_contradictions(self) -> None:
        if self.template is not None and self.field:
            raise SettingError("A template and a field both make a record's text. Give only one.")
        if self.read_as == "text" and (self.template is not None or self.field):
            raise SettingError("Plain text has no fields, so it takes no field and no template.")
        if self.read_as not in (None, "text") and self.document_per:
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
    if changes.get("read_as") not in (None, "text"):
        displaced.add("document_per")
    return displaced


STORED_READING = Schema(ReadingOptions)
