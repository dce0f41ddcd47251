"""Where a text and its edited self differ: first by lines, then by words within those."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import accumulate

from llmexplorer.core.base.work import Progress, Work

Marks = list[range]
_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_PIECE = re.compile(r"\w+(?:[.@-]\w+)*|\W")  # an address is one word
_FEW_PIECES = 300  # of more, the commonest anchor no match: difflib's time grows with their square
_MOST_PIECES = 20_000


def differences(before: str, after: str) -> Work[tuple[Marks, Marks]]:
    """Returns the characters that each lacks of the other. What is not marked is the same."""
    removed: Marks = []
    added: Marks = []
    for old_lines, new_lines in _unequal(_LINE.findall(before), _LINE.findall(after), 0, 0):
        old, new = (
            _PIECE.findall(text, lines.start, lines.stop)
            for text, lines in [(before, old_lines), (after, new_lines)]
        )
        for ours, theirs in _unequal(old, new, old_lines.start, new_lines.start):
            removed.append(ours)
            added.append(theirs)
        yield Progress("Comparing the two", old_lines.stop, len(before))
    return list(filter(None, removed)), list(filter(None, added))


def _unequal(
    old: Sequence[str], new: Sequence[str], old_start: int, new_start: int
) -> Iterator[tuple[range, range]]:
    """Yields the characters of each run of pieces, beside those of what took its place."""
    old_at = list(accumulate(map(len, old), initial=old_start))
    new_at = list(accumulate(map(len, new), initial=new_start))
    most = max(len(old), len(new))
    if most > _MOST_PIECES:
        yield range(old_start, old_at[-1]), range(new_start, new_at[-1])
        return
    matcher = SequenceMatcher(None, old, new, autojunk=most > _FEW_PIECES)
    for kind, start, stop, other_start, other_stop in matcher.get_opcodes():
        if kind != "equal":
            yield range(old_at[start], old_at[stop]), range(new_at[other_start], new_at[other_stop])
