"""Where an answer starts and stops in the wording between two turns, for any chat template.

It starts where the template leaves off when it asks the model for that turn. It stops where the
template leaves off when that turn is the last, with the token that stops the model.

    ...Sky?<|im_end|>\\n<|im_start|>assistant\\n  Blue.<|im_end|>  \\n<|im_start|>user\\n...
           └── the same when it asks ──────────┘ └─ the answer ─┘
"""

import re
from collections.abc import Callable, Sequence

from llmexplorer.core.sources.templates.conversation import ASSISTANT, USER, Message
from llmexplorer.core.sources.templates.marks import TAG, Marker, pieces_of

_TOKEN = rf"{TAG}|\[[^\[\]\s]+\]"  # how special tokens are spelled
_TOKENS = re.compile(_TOKEN)
_NEXT_TOKEN = re.compile(rf"\s*(?:{_TOKEN})")
_OPENING_TOKEN = re.compile(rf"(?![<\[]/)(?:{_TOKEN})")
_UNITS = re.compile(rf"{_TOKEN}|\w+|.", re.DOTALL)

# Writes messages, with or without the generation prompt. None: the template refuses them.
Write = Callable[[Sequence[Message], bool], str | None]


def shared_length(one: str, other: str) -> int:
    """Returns how many characters both texts start with, in whole words and special tokens.

    >>> shared_length("<|end|><|user|>", "<|end|><|uh|>")
    7
    """
    length = 0
    for own, others in zip(_UNITS.findall(one), _UNITS.findall(other), strict=False):
        if own != others:
            break
        length += len(own)
    return length


class Closing:
    """How a template ends a plain answer, as a conversation of three turns shows."""

    def __init__(self, write: Write) -> None:
        marker = Marker("")
        said = [{"role": role, "content": "Hi"} for role in (USER, ASSISTANT, USER)]
        marked = marker.mark(said, pieces_of(said))

        def after(turn: int, count: int, asks: bool = False) -> str:
            return marker.read(write(marked[:count], asks) or "").after(turn) or ""

        between, at_the_end = after(1, 3), after(1, 2)
        in_both = _TOKENS.findall(between[: shared_length(between, at_the_end)])
        self._always_asks = at_the_end == after(0, 1, asks=True)  # for a further answer
        candidates = _TOKENS.findall(between)[:1] if self._always_asks or not in_both else in_both
        self._token: str = candidates[-1] if candidates else ""
        # Some have no such token: the model stops by writing the next turn's header.
        self.is_next_header = bool(self._token) and not _TOKENS.search(at_the_end)

    def stop_in(self, between: str, at_the_end: str | None) -> int:
        """Returns where an answer stops in the wording that stands between it and the next turn.

        `at_the_end` is the wording that follows it when it is the last turn, if it can be that.
        """
        shared = len(between) if at_the_end is None else shared_length(between, at_the_end)
        if self._token and not self.is_next_header:
            if (at := between.rfind(self._token, 0, shared)) >= 0:
                return at + len(self._token)
            if at_the_end and shared >= len(at_the_end.rstrip()):  # a call may have its own token
                return len(at_the_end.rstrip())
        token = _NEXT_TOKEN.match(between, shared)
        return token.end() if token else len(between[:shared].rstrip())

    def last_stop_in(self, at_the_end: str) -> int:
        if self._always_asks:
            return self.stop_in(at_the_end, at_the_end)
        return len(at_the_end.rstrip())

    def header_in(self, between: str) -> int:
        """Returns about where a turn begins after one that is no answer. It is only for the eye."""
        if self._token and not self.is_next_header and self._token in between:
            return past_line_ends(between, between.rindex(self._token) + len(self._token))
        opening = _OPENING_TOKEN.search(between)
        return opening.start() if opening else past_line_ends(between, 0)


def past_line_ends(wording: str, at: int) -> int:
    return len(wording) - len(wording[at:].lstrip("\n"))
