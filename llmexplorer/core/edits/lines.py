"""Dropping lines and replacing within them. A pattern sees one line, without its line end."""

import re
import time
from collections.abc import Callable, Iterator
from typing import Any

from llmexplorer.core.base.errors import SettingError
from llmexplorer.core.base.patterns import OutOfTime, compile_pattern, seconds_for

# Such a pattern can neither match a line end nor look past one, so it may search a whole text.
_STAYS_IN_A_LINE = re.compile(
    r"(?:\\[dwbS\W]|\(\?i\)|\(\?i?:|\((?![?*])|\[(?![\^:])|\{[0-9,]+\}|[^\\(\[{])*+"
)
_WITHOUT_LINE_END = {r"\s": r"[^\S\n]", r"\W": r"[^\w\n]", r"\D": r"[^\d\n]"}
_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_BRIEF_SECONDS = 0.05
_ESCAPE = re.compile(r"\\(?:([1-9][0-9]?)|g<(\w+)>|([nt\\]))")
_ESCAPED = {"n": "\n", "t": "\t", "\\": "\\"}


class LineEdit:
    r"""Replaces each match with `text`. Without one, it drops the lines that match.

    >>> LineEdit("^Share")("One\nShare this\nTwo")
    'One\nTwo'
    >>> LineEdit(r"(\d+)\s*%", r"\1 per cent")("5 %\n6\n%")
    '5 per cent\n6\n%'
    """

    def __init__(self, source: str, text: str | None = None) -> None:
        self._text = text
        if not source:
            raise SettingError("The pattern is empty, so it would match everywhere. Give one.")
        self._pattern = compile_pattern(source)
        self._finder = _finder_for(source)
        self._groups = {str(number): number for number in range(self._pattern.groups + 1)}
        self._groups |= self._pattern.groupindex
        for escape in _ESCAPE.finditer(self._text or ""):
            if not escape[3] and (escape[1] or escape[2]) not in self._groups:
                raise SettingError(
                    f"The pattern has no group for {escape[0]}. Write a backslash itself as \\\\."
                )

    def __call__(self, text: str) -> str:
        seconds = seconds_for(len(text))
        deadline = time.monotonic() + seconds
        pieces, done = [], 0
        try:
            for start, stop in self._likely_lines(text, deadline):
                line = text[start:stop]
                if (edited := self._edited(line, deadline)) != line:
                    pieces += [text[done:start], edited]
                    done = stop
        except TimeoutError:
            raise OutOfTime(self._pattern.pattern, seconds) from None
        return "".join([*pieces, text[done:]]) if pieces else text

    def _likely_lines(self, text: str, deadline: float) -> Iterator[tuple[int, int]]:
        if self._finder is None or "\r" in text:
            yield from map(re.Match.span, _LINE.finditer(text))
            return
        stop = 0
        while stop < len(text) and (found := _in_time(self._finder.search, text, stop, deadline)):
            start = text.rfind("\n", 0, found.start()) + 1
            stop = text.find("\n", start) + 1 or len(text)
            if start < stop:
                yield start, stop

    def _edited(self, line: str, deadline: float) -> str:
        bare = line[:-1].removesuffix("\r") if line[-1] == "\n" else line
        if self._text is None:
            return "" if _in_time(self._pattern.search, bare, 0, deadline) else line
        text = self._filled_in if "\\" in self._text else self._text
        replaced: str = _in_time(self._pattern.sub, text, bare, deadline)
        return replaced + line[len(bare) :]

    def _filled_in(self, match: Any) -> str:
        def value_of(escape: re.Match[str]) -> str:
            if escape[3]:
                return _ESCAPED[escape[3]]
            return match[self._groups[escape[1] or escape[2]]] or ""

        return _ESCAPE.sub(value_of, self._text or "")


def _finder_for(source: str) -> Any:
    """Returns a pattern that finds the same lines in a whole text, and so faster, or None."""
    pieces = re.findall(r"(?s)\\.|.", source)
    # Outside brackets, a class that holds the line end can be written without it.
    without_line_end = {} if "[" in pieces else _WITHOUT_LINE_END
    rest = "".join("x" if each in without_line_end else each for each in pieces)
    if not (source.isprintable() and _STAYS_IN_A_LINE.fullmatch(rest)):
        return None
    return compile_pattern("".join(without_line_end.get(each, each) for each in pieces))


def _in_time(method: Callable[..., Any], first: object, second: object, deadline: float) -> Any:
    """Only a slow call lets other threads run: waiting for them takes longer than a usual line."""
    seconds = deadline - time.monotonic()
    if seconds <= 0:
        raise TimeoutError
    try:
        return method(first, second, concurrent=False, timeout=_BRIEF_SECONDS)
    except TimeoutError:
        return method(first, second, concurrent=True, timeout=seconds)
