"""Which two characters a regular expression can read one after the other.

If it cannot read "e" and then " ", no match spans that pair in any text, and no match on one side
depends on what lies further along the other. No sample of a text shows that: `"[^"]*"` can span any
sample. So the pattern is parsed, and each of its atoms learns which atoms may follow it.
"""

from dataclasses import dataclass
from itertools import product

import regex

_ESCAPE = r"\\(?:[pPx]\{[^}]*\}|x\p{AHex}{2}|u\p{AHex}{4}|[dDsSwWfnrt]|[^a-zA-Z0-9])"
_IN_A_SET = r"(?!--|~~|\|\|)[^\\\[\]]"  # the engines disagree on those three
# What is not listed here, such as a backreference or a look behind, may reach any distance.
_PART = regex.compile(
    rf"(?P<atom>(?P<set>\[\^?(?:{_ESCAPE}|(?&set)|{_IN_A_SET})+\])|{_ESCAPE}|[^\\\[()|?*+{{^$])"
    r"|(?P<anchor>[$^]|\\[bBAzZ]|\(\?i\))"
    r"|(?P<lookahead>\(\?[=!])"
    r"|(?P<group>\((?:\?i?:|\?>|(?![?*])))"
    r"|(?P<repeat>[?*+]|\{\d*,?\d*\})"
    r"|(?P<end>[|)]|\Z)"
)


@dataclass(frozen=True)
class _Ends:
    """The atoms with which a part of a pattern can start and end."""

    first: frozenset[str] = frozenset()
    last: frozenset[str] = frozenset()
    can_be_empty: bool = True


class PatternPairs:
    """It errs towards yes: it disregards counts, anchors and which alternative wins."""

    def __init__(self, pattern: str) -> None:
        """Raises a ValueError for syntax whose reach is not known."""
        self._pattern, self._position = pattern, 0
        self._flags = [regex.V1, regex.V1 | regex.IGNORECASE] if "(?i" in pattern else [regex.V1]
        self._atoms: dict[str, list[regex.Pattern[str]]] = {}
        self._pairs: set[tuple[str, str]] = set()
        try:
            self.can_be_empty = self._alternatives().can_be_empty
        except regex.error as error:
            raise ValueError(str(error)) from None

    def reads(self, character: str) -> bool:
        return bool(self._atoms_of(character))

    def joins(self, left: str, right: str) -> bool:
        return not self._pairs.isdisjoint(product(self._atoms_of(left), self._atoms_of(right)))

    def _atoms_of(self, character: str) -> list[str]:
        return [
            atom
            for atom, compiled in self._atoms.items()
            if any(each.match(character) for each in compiled)
        ]

    def _alternatives(self) -> _Ends:
        """Parse to the end of the group."""
        branches, end = [], "|"
        while end == "|":
            branch = _Ends()
            while (part := self._next_part()).lastgroup != "end":
                branch = self._followed(branch, self._repeated(self._item(part)))
            branches.append(branch)
            end = part.group()
        return _Ends(
            frozenset().union(*(branch.first for branch in branches)),
            frozenset().union(*(branch.last for branch in branches)),
            any(branch.can_be_empty for branch in branches),
        )

    def _next_part(self) -> regex.Match[str]:
        part = _PART.match(self._pattern, self._position)
        if not part:
            raise ValueError(f"unknown syntax at {self._pattern[self._position :]!r}")
        self._position = part.end()
        return part

    def _item(self, part: regex.Match[str]) -> _Ends:
        if part.lastgroup == "atom":
            atom = part.group()
            self._atoms[atom] = [regex.compile(atom, flags) for flags in self._flags]
            return _Ends(frozenset([atom]), frozenset([atom]), can_be_empty=False)
        if part.lastgroup == "group":
            return self._alternatives()
        if part.lastgroup == "lookahead":  # it reads on, and the match resumes where it was
            return _Ends(first=self._alternatives().first)
        if part.lastgroup == "anchor":
            return _Ends()
        raise ValueError(f"nothing for {part.group()} to repeat")

    def _repeated(self, item: _Ends) -> _Ends:
        while (part := _PART.match(self._pattern, self._position)) and part.lastgroup == "repeat":
            self._position, repeat = part.end(), part.group()
            if repeat != "?":
                self._pairs.update(product(item.last, item.first))
            if repeat.startswith(("?", "*", "{0", "{,")):
                item = _Ends(item.first, item.last)
        return item

    def _followed(self, one: _Ends, other: _Ends) -> _Ends:
        self._pairs.update(product(one.last, other.first))
        return _Ends(
            one.first | other.first if one.can_be_empty else one.first,
            one.last | other.last if other.can_be_empty else other.last,
            one.can_be_empty and other.can_be_empty,
        )
