"""What readers hand on: a long text as a stream, or many records at once."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, compress
from typing import NamedTuple

LARGEST_RECORD = 64_000_000  # characters
BATCH_CHARACTERS = 500_000  # a batch of records ends once it has about this many
ROLES = ("system", "user", "assistant", "tool")

Scalar = str | int | float | bool | None  # None: the record lacks the field


class Turn(NamedTuple):
    """Characters of a record's text. The turn lasts until the next one starts."""

    start: int
    said_start: int  # what is said, without the template's wording
    said_stop: int
    role: int  # an index into ROLES


@dataclass(frozen=True)
class Pages:
    """One text whose places name a page. A blank line follows each page but the last.

    >>> pages = Pages(["a\\nb", "", "c"])
    >>> "".join(pages), pages.first_lines
    ('a\\nb\\n\\nc', [1, 4, 4])
    """

    texts: Sequence[str]

    def __iter__(self) -> Iterator[str]:
        for index, text in enumerate(filter(None, self.texts)):
            yield f"\n\n{text}" if index else text

    @property
    def first_lines(self) -> list[int]:
        heights = (text.count("\n") + 2 if text else 0 for text in self.texts[:-1])
        return list(accumulate(heights, initial=1))


class Text(NamedTuple):
    """A whole file of plain text. Read it to its end before asking for what follows."""

    source: str
    blocks: Iterable[str]
    separated: bool = True  # whether an end-of-text token follows it
    page_lines: Sequence[int] = ()  # the line on which each page of its file starts


@dataclass(frozen=True)
class Records:
    """Consecutive texts of one file. Every list has an entry for each; a text may be empty."""

    source: str
    texts: Sequence[str]
    numbers: Sequence[int]  # from 1 in their file; 0 for the lines or paragraphs of a plain text
    lines: Sequence[int]  # on which they start, from 1
    fields: Mapping[str, Sequence[Scalar]] = field(default_factory=dict)  # by column
    # Only from a template: the characters of each text that are its answers.
    answers: Sequence[Sequence[range]] | None = None
    separated: bool = True
    masked: Sequence[Sequence[range]] = ()  # as `answers`, for turns with a weight of 0
    turns: Sequence[Sequence[Turn]] = ()
    page_lines: Sequence[int] = ()  # as in `Text`
    size: int = 0  # roughly, in characters, with the fields

    def chosen(self, flags: Sequence[object]) -> "Records":
        """Returns the records whose flag is true."""
        return replace(
            self,
            texts=list(compress(self.texts, flags)),
            numbers=list(compress(self.numbers, flags)),
            lines=list(compress(self.lines, flags)),
            fields={name: list(compress(values, flags)) for name, values in self.fields.items()},
            answers=None if self.answers is None else list(compress(self.answers, flags)),
            masked=list(compress(self.masked, flags)),
            turns=list(compress(self.turns, flags)),
        )
