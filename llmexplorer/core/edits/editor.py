"""Run the chosen edits, on a whole text or on a stream of any length."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from importlib import import_module

from llmexplorer.core.base.errors import ExplorerError, SettingError
from llmexplorer.core.base.patterns import OutOfTime, stopped
from llmexplorer.core.base.text_blocks import without_surrogates
from llmexplorer.core.edits.lines import LineEdit
from llmexplorer.core.edits.registry import MASK_EMAILS, PATTERN_EDITS, Edit

MOST_AT_ONCE = 64_000_000  # characters
_LAST_SPACE = re.compile(r"[^ \t\r\n] ")  # in a reversed text: a space, and then a word


class Editor:
    r"""A function of text. A pattern that runs away raises `OutOfTime`.

    >>> Editor([Edit("edit", "tidy-spaces"), Edit("drop_lines", "^a b$")])("a   b\nc")
    'c'
    """

    def __init__(self, edits: Sequence[Edit]) -> None:
        self._edits = edits
        self._functions = list(map(_function_of, edits))
        self.masks = Edit("edit", MASK_EMAILS) in edits

    def __call__(self, text: str) -> str:
        text = without_surrogates(text)
        for function in self._functions:
            text = function(text)
        return text

    def named(self, text: str, document: str) -> str:
        """Edits a text, and names its `document` if a pattern runs away."""
        try:
            return self(text)
        except OutOfTime as error:
            raise ran_away(error, document) from None

    def streamed(self, blocks: Iterable[str], name: str, line: int = 1) -> Iterator[str]:
        """Yields in pieces what editing the whole text would give. It starts on that `line`."""
        for piece in self._pieces(blocks, name):
            if edited := self.named(piece, f"{name}, from line {line:,}"):
                yield edited
            line += piece.count("\n")

    def _pieces(self, blocks: Iterable[str], name: str) -> Iterator[str]:
        whole = next((each for each in self._edits if each.kind.needs_whole_text), None)
        has_patterns = any(each.setting in PATTERN_EDITS for each in self._edits)
        held: list[str] = []
        size = 0
        for block in blocks:
            cut = 0 if whole else _after_last_filled_line(block)
            if not (cut or whole or has_patterns) and size > MOST_AT_ONCE // 8:
                cut = _before_last_word(block)
            if cut:
                yield "".join([*held, block[:cut]])
                held, size = [], 0
            held.append(block[cut:])
            size += len(block) - cut
            if size > MOST_AT_ONCE:
                what = f"'{whole.label}' takes a text" if whole else "edits take a line"
                raise ExplorerError(
                    f"Cannot edit {name}: {what} of up to {MOST_AT_ONCE:,} characters. Split it, "
                    f"or leave the edit out."
                )
        yield "".join(held)


def ran_away(error: OutOfTime, document: str) -> SettingError:
    return stopped(error.source, error.seconds, f"the document at {document}")


def _function_of(edit: Edit) -> Callable[[str], str]:
    if edit.setting in PATTERN_EDITS:
        return LineEdit(*edit.arguments)
    function: Callable[[str], str] = import_module(f"{__package__}.{edit.kind.module}").edit
    return function


def _after_last_filled_line(block: str) -> int:
    """Returns a cut that parts neither a line nor a run of blank lines, or 0."""
    filled = len(block[: block.rfind("\n") + 1].rstrip(" \t\r\n"))
    return block.find("\n", filled) + 1 if filled else 0


def _before_last_word(block: str) -> int:
    found = _LAST_SPACE.search(block[::-1])
    return len(block[: len(block) - found.end()].rstrip(" \t")) if found else 0
