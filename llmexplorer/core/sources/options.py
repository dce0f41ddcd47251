"""The choices that decide which text comes out of a file."""

import codecs
from dataclasses import dataclass

from llmexplorer.core.base.errors import SettingError
from llmexplorer.core.base.stored_settings import Schema

DTYPES = ("uint16", "uint32")
# Python has these as text codecs, but no file is saved in them.
_NOT_FOR_FILES = ("idna", "punycode", "raw-unicode-escape", "undefined", "unicode-escape", "utf-7")


@dataclass(frozen=True)
class ReadingOptions:
    encoding: str | None = None  # None: detect it
    field: str | None = None  # of records; None: "text", or else the only string
    keep_newlines: bool = False
    special_as_text: bool = False
    strict: bool = False  # refuse bad bytes and broken records instead of warning
    dtype: str | None = None  # of a token file that does not say

    def __post_init__(self) -> None:
        if self.dtype not in (None, *DTYPES):
            raise SettingError(f"dtype must be {' or '.join(DTYPES)}, not {self.dtype!r}.")
        if self.encoding is not None:
            object.__setattr__(self, "encoding", _python_name(self.encoding))


STORED_READING = Schema(
    ReadingOptions,
    {
        "encoding": None,
        "field": None,
        "keep_newlines": False,
        "special_as_text": False,
        "strict": False,
        "dtype": None,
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
