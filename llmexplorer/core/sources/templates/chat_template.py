"""Conversations as a tokenizer's own chat template writes them, and where the answers are."""

import re
from bisect import bisect_left
from collections.abc import Mapping, Sequence

from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.problems import Fix, Kind, Problem
from llmexplorer.core.sources.templates.conversations import ASSISTANT, NEEDS, Message, messages_of
from llmexplorer.core.sources.templates.template import Record, Rendered, Template

_USE_CHATML = Fix("Use ChatML", {"template": "chatml"})
_STAND_IN = "\ue000\ue001"  # private-use characters, for a content whose place is sought
_CLOSING_TOKEN = re.compile(r"\s*(<[^<>\s]+>|\[[^\[\]\s]+\])")


class _RefusalError(Exception):
    """The template raised an error for these messages."""


class ChatTemplate(Template):
    name = "of the tokenizer"
    needs = f"{NEEDS}, in an order that the chat template accepts"
    separated = False

    def __init__(self, settings: Mapping[str, str], fields: tuple[str, ...]) -> None:
        """`settings` has the `chat_template`, and special tokens by name, such as `eos_token`."""
        from llmexplorer.core.sources.templates.chat_sandbox import compiled

        self.uses = fields
        self._special_tokens = dict(settings)
        try:
            self._template = compiled(self._special_tokens.pop("chat_template"))
        except Exception as error:  # not only Jinja's: it compiles to Python
            raise _unusable("is not valid", error) from error

    def require_any_of(self, sample: Sequence[Record]) -> None:
        """Raises an error with the template's own reason if it refuses all these conversations."""
        first_refusal = None
        for messages in filter(None, map(messages_of, sample)):
            try:
                self._write(messages)
                return
            except _RefusalError as refusal:
                first_refusal = first_refusal or refusal
        if first_refusal:
            raise _unusable("refuses these conversations", first_refusal)

    def render(self, record: Record) -> Rendered | None:
        messages = messages_of(record)
        if messages is None:
            return None
        try:
            text = self._write(messages)
            answers = [
                self._answer(messages, index, text)
                for index, message in enumerate(messages)
                if message["role"] == ASSISTANT
            ]
        except _RefusalError:
            return None
        return Rendered(text, answers)

    def _answer(self, messages: list[Message], index: int, text: str) -> range:
        """Returns the characters from the generation prompt's end to the end of this turn."""
        start = self._length_in(text, messages[:index], as_prompt=True)
        is_last = index == len(messages) - 1
        stop = len(text.rstrip()) if is_last else self._length_in(text, messages[: index + 1])
        if start is None or stop is None:
            found = self._content_and_closing(messages, index, text)
            start = found.start if start is None else start
            stop = found.stop if stop is None else stop
        return range(start, max(start, stop))

    def _length_in(self, text: str, first: list[Message], as_prompt: bool = False) -> int | None:
        """Returns how much of `text` its first messages are; None if alone they read otherwise."""
        try:
            beginning = self._write(first, as_prompt)
        except _RefusalError:
            return None
        if not as_prompt:
            beginning = beginning.rstrip()
        return len(beginning) if text.startswith(beginning) else None

    def _content_and_closing(self, messages: list[Message], index: int, text: str) -> range:
        """Returns the place of a message's content, with the special token that follows it.

        This is for templates that write a turn otherwise when it is the last: some keep the
        reasoning only there, and some move the system message there.
        """
        changed = list(messages)
        changed[index] = messages[index] | {"content": _STAND_IN}
        other = self._write(changed)
        if other == text:  # the template leaves this message out
            return range(0)
        start = _shared_length(text, other)
        stop = len(text) - _shared_length(text[start:][::-1], other[start:][::-1])
        closing = _CLOSING_TOKEN.match(text, stop)
        return range(start, closing.end() if closing else len(text[:stop].rstrip()))

    def _write(self, messages: list[Message], as_prompt: bool = False) -> str:
        try:
            return self._template.render(
                self._special_tokens,
                messages=messages,
                add_generation_prompt=as_prompt,
                tools=None,
                documents=None,
            )
        except Exception as error:  # a template is a program, and can fail in any way
            raise _RefusalError(str(error) or type(error).__name__) from error


def _shared_length(one: str, other: str) -> int:
    """Returns with how many characters both texts start."""
    return bisect_left(range(len(one)), True, key=lambda last: one[: last + 1] != other[: last + 1])


def _unusable(verdict: str, cause: Exception) -> ExplorerError:
    message = f"The tokenizer's chat template {verdict}: {str(cause).rstrip('.')}."
    return ExplorerError(Problem(Kind.BAD_INPUT, message, _USE_CHATML))
