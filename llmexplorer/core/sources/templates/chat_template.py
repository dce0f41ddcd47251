"""Conversations as a tokenizer's own chat template writes them, checked for what it leaves out."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import product
from typing import Any

from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.problems import Kind, Problem
from llmexplorer.core.sources.templates.built_in import USE_CHATML
from llmexplorer.core.sources.templates.conversation import (
    ASSISTANT,
    USER,
    Conversation,
    Message,
    Rendered,
    UnfitRecordError,
)
from llmexplorer.core.sources.templates.layout import Closing, Layout, LayoutFinder
from llmexplorer.core.sources.templates.marks import CALL, REASONING, Marker, Piece, pieces_of
from llmexplorer.core.sources.templates.messages import from_json

_MOST_LAYOUTS = 256
_FIRST_WORD = re.compile(r"[A-Za-z0-9]+")  # no way of escaping changes it
_HELLO = Conversation(
    [{"role": USER, "content": "Hi"}, {"role": ASSISTANT, "content": "Hi"}], frozenset([1])
)


class ChatTemplate:
    def __init__(self, source: str, special_tokens: Mapping[str, str]) -> None:
        """`source` is Jinja. It may name the `special_tokens`, such as `eos_token`."""
        from llmexplorer.core.sources.templates.chat_sandbox import compiled

        self._special_tokens = special_tokens
        self._layouts: dict[object, Layout] = {}  # by the kinds of their pieces
        try:
            self._template = compiled(source)
        except Exception as error:  # not only Jinja's: it compiles to Python
            message = f"The tokenizer's chat template is not valid: {str(error).rstrip('.')}."
            raise ExplorerError(Problem(Kind.BAD_INPUT, message, USE_CHATML)) from error

    def __call__(self, conversation: Conversation) -> Rendered:
        """Returns the text that transformers would give, if it holds the whole conversation."""
        try:
            return self._checked(conversation)
        except UnfitRecordError:
            for other in _other_spellings(conversation):
                try:
                    return self._checked(other)
                except UnfitRecordError:
                    continue
            raise

    def _checked(self, conversation: Conversation) -> Rendered:
        text = self._write(conversation, conversation.messages)
        pieces = pieces_of(conversation.messages)
        roles = tuple(message["role"] for message in conversation.messages)
        key = roles, tuple(piece[:2] for piece in pieces), str(conversation.options)
        layout = self._layouts.get(key)
        rendered = layout and layout.reuse(conversation, pieces, text)
        if not rendered:
            # Without the white space around its turns, the layout serves more conversations.
            layout = self._lay_out(_stripped(conversation))[0]
            if len(self._layouts) == _MOST_LAYOUTS:
                self._layouts.clear()
            self._layouts[key] = layout
            rendered = layout.reuse(conversation, pieces, text)
        if not (layout and rendered):
            layout, rendered = self._lay_out(conversation)
        for at in set(range(len(pieces))).difference(layout.order):
            _require_dispensable(pieces[at], roles)
        if not rendered.answers:
            raise _left_out("the answer")
        _require_arguments(conversation, text)
        if conversation.tools and not self._has_tools(conversation, text):
            raise _left_out("the tools")
        return rendered

    def _lay_out(self, conversation: Conversation) -> tuple[Layout, Rendered]:
        text = self._write(conversation, conversation.messages)
        pieces = pieces_of(conversation.messages)
        marker = Marker(text)
        marked = marker.mark(conversation.messages, pieces)
        reading = marker.read(self._write(conversation, marked))

        def write(messages: Sequence[Message], asks: bool) -> str | None:
            return self._try(conversation, messages, asks)

        layout = LayoutFinder(write, self._closing, marker, marked).layout(reading, pieces)
        rendered = layout.fill(conversation, reading.texts, text)
        if rendered is None:
            cause = "the tokenizer's chat template rewrites a turn, so its answers cannot be found"
            raise UnfitRecordError(cause, USE_CHATML)
        return layout, rendered

    @cached_property
    def _closing(self) -> Closing:
        return Closing(lambda messages, asks: self._try(_HELLO, messages, asks))

    def _has_tools(self, conversation: Conversation, text: str) -> bool:
        """A call writes its tool's name too, so the first turns are written without any."""
        first_answer = [each["role"] for each in conversation.messages].index(ASSISTANT)
        text = self._try(conversation, conversation.messages[:first_answer], True) or text
        bare = self._try(
            replace(conversation, tools=()), conversation.messages[:first_answer], True
        )
        names = (_function_of(tool).get("name") for tool in conversation.tools)
        return text != bare and all(_shows(name, text) for name in names)

    def _try(
        self, conversation: Conversation, messages: Sequence[Message], asks: bool
    ) -> str | None:
        try:
            return self._write(conversation, messages, asks)
        except UnfitRecordError:
            return None

    def _write(
        self, conversation: Conversation, messages: Sequence[Message], asks: bool = False
    ) -> str:
        values = {**self._special_tokens, "documents": None, **conversation.options}
        if conversation.options.get(_NULL_CONTENT):
            messages = [
                each | {"content": None} if "tool_calls" in each and not each["content"] else each
                for each in messages
            ]
        tools = conversation.tools or values.get("tools")
        try:
            return self._template.render(
                values, messages=messages, add_generation_prompt=asks, tools=tools
            )
        except Exception as error:  # a template is a program, and can fail in any way
            reason = (str(error) or type(error).__name__).rstrip(".!")[:200]
            cause = f"the tokenizer's chat template refuses them: {reason}"
            raise UnfitRecordError(cause, USE_CHATML) from error


_NULL_CONTENT = "a call without text has null as its content"  # an option that no template can name


def _stripped(conversation: Conversation) -> Conversation:
    messages = [each | {"content": each["content"].strip()} for each in conversation.messages]
    return replace(conversation, messages=messages)


def _other_spellings(conversation: Conversation) -> Iterator[Conversation]:
    """Yields the same conversation in the other forms of calls and tools that templates ask for."""
    messages, tools = conversation.messages, conversation.tools
    spellings = [messages]
    nulls: list[dict[str, bool]] = [{}]
    if any("tool_calls" in message for message in messages):
        spellings += [_with_arguments(messages, spell) for spell in (from_json, _to_json)]
        nulls.append({_NULL_CONTENT: True})
    wrapped = [{"type": "function", "function": _function_of(tool)} for tool in tools]
    toolsets = [tools] if wrapped == list(tools) else [tools, wrapped]
    tried = [conversation]
    for null, toolset, spelled in product(nulls, toolsets, spellings):
        options = {**conversation.options, **null}
        other = replace(conversation, messages=spelled, tools=toolset, options=options)
        if other not in tried:
            tried.append(other)
            yield other


def _with_arguments(messages: list[Message], spell: Any) -> list[Message]:
    def respelled(call: dict[str, Any]) -> dict[str, Any]:
        function = call["function"]
        return call | {"function": function | {"arguments": spell(function["arguments"])}}

    return [
        each | {"tool_calls": list(map(respelled, each["tool_calls"]))}
        if "tool_calls" in each
        else each
        for each in messages
    ]


def _to_json(arguments: object) -> str:
    return arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)


def _function_of(tool: dict[str, Any]) -> dict[str, Any]:
    return tool["function"] if isinstance(tool.get("function"), dict) else tool


def _require_dispensable(piece: Piece, roles: Sequence[str]) -> None:
    """Raises unless the text may lack this piece: the reasoning of an earlier turn."""
    if not piece.text or (piece.kind == REASONING and piece.message < len(roles) - 1):
        return
    if piece.kind in (REASONING, CALL):
        raise _left_out(f"a turn's {piece.kind}")
    raise _left_out(f"the text of a turn with the role {roles[piece.message][:40]!r}")


def _require_arguments(conversation: Conversation, text: str) -> None:
    """Raises unless each call's arguments follow its name. A string of them must not be escaped."""
    at = 0
    for message in conversation.messages:
        for call in message.get("tool_calls", ()):
            arguments = call["function"]["arguments"]
            at = max(at, text.find(call["function"]["name"], at))
            if isinstance(arguments, str):
                is_there = text.find(arguments.strip(), at) >= 0
            else:
                is_there = all(_shows(value, text, at) for value in _values_in(arguments))
            if not is_there:
                raise _left_out("a tool call's arguments")


def _values_in(value: object) -> Iterator[object]:
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _values_in(inner)
    elif value is not None and not isinstance(value, bool):  # each language spells these its way
        yield value


def _shows(value: object, text: str, start: int = 0) -> bool:
    word = _FIRST_WORD.search("" if value is None else str(value))
    return word is None or text.find(word[0], start) >= 0


def _left_out(what: str) -> UnfitRecordError:
    return UnfitRecordError(f"the tokenizer's chat template leaves out {what}", USE_CHATML)
