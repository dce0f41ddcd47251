"""The choices that decide which text comes out of a file."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ReadingOptions:
    keep_newlines: bool = False
    special_as_text: bool = False
