"""Regular expressions over documents, as Find, rules and edits all read them."""

import re
from typing import Any

from llmexplorer.core.base.errors import SettingError

MOST_SECONDS = 10.0  # for a pattern on one document, and one more for each million characters
_HUGE_REPEAT = r"\{[1-9]\d{6,}[,}]"  # compiling writes each repeat out, and would fill the memory


class OutOfTime(Exception):
    """A pattern ran out of time. Its catcher knows on which document."""

    def __init__(self, source: str, seconds: float) -> None:
        self.source, self.seconds = source, seconds


def stopped(source: str, seconds: float, document: str) -> SettingError:
    return SettingError(
        f"The pattern {source!r} was stopped after {seconds:.0f} seconds on {document}. Simplify "
        f"it: a repeat whose parts can match the same text, as in (a|aa)+, tries too many ways."
    )


def seconds_for(characters: int) -> float:
    return MOST_SECONDS + characters // 1_000_000


def bare_syntax(source: str) -> str:
    """Returns a pattern without escaped backslashes and brackets, and the spaces of (?x)."""
    return re.sub(r"\\[^GK]|\s", "", source)


def compile_pattern(source: str, ignore_case: bool = False) -> Any:
    """Returns the pattern, in which ^ and $ match at each line, or raises with the cause.

    >>> compile_pattern("^b.").findall("ab\\nbc")
    ['bc']
    """
    if re.search(_HUGE_REPEAT, bare_syntax(source)):
        raise SettingError(
            "That pattern demands a million repeats or more. Use + or a lower count."
        )
    import regex  # slow to import, and most commands have no pattern

    flags = regex.MULTILINE | regex.IGNORECASE if ignore_case else regex.MULTILINE
    try:
        pattern = regex.compile(source, flags)
    except Exception as error:  # besides its own error, `regex` lets many others out
        cause = error if isinstance(error, regex.error | ValueError) else "it cannot be compiled"
        raise SettingError(f"That is no regular expression: {cause}.") from None
    if pattern.flags & regex.REVERSE:
        raise SettingError("A search reads forward, so it cannot follow (?r). Leave that flag out.")
    return pattern
