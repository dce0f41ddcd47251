"""Our own ways to write a conversation: ChatML, the book's Alpaca prompt, and plain joining."""

import json
from typing import Any

from llmexplorer.core.base.problems import Fix
from llmexplorer.core.sources.templates.conversation import (
    ASSISTANT,
    SYSTEM,
    USER,
    Conversation,
    Message,
    Rendered,
    TurnWriter,
    UnfitRecordError,
)
from llmexplorer.core.sources.templates.messages import from_json

USE_CHATML = Fix("Use ChatML", {"template": "chatml"})

_ALPACA_OPENING = (
    "Below is an instruction that describes a task. "
    "Write a response that appropriately completes the request.\n\n"
)
_ALPACA_HEADERS = {SYSTEM: "", USER: "### Instruction:\n", ASSISTANT: "### Response:\n"}


def chatml(conversation: Conversation) -> Rendered:
    r"""Writes all that a conversation can hold.

    >>> said = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello."}]
    >>> chatml(Conversation(said, answers=frozenset([1]))).text
    '<|im_start|>user\nHi<|im_end|>\n<|im_start|>assistant\nHello.<|im_end|>\n'
    """
    writer, answers, masked = TurnWriter(), [], []
    tools = _as_json(conversation.tools) if conversation.tools else ""
    if tools and conversation.messages[0]["role"] != SYSTEM:
        writer.turn(SYSTEM, "<|im_start|>system\n", tools, "<|im_end|>")
        writer.write("\n")
        tools = ""
    for index, message in enumerate(conversation.messages):
        said, role = _whole_text(message), message["role"]
        if tools and index == 0:
            said = f"{said}\n\n{tools}" if said else tools
        written = writer.turn(role, f"<|im_start|>{role}\n", said, "<|im_end|>")
        writer.write("\n")
        if index in conversation.answers:
            answers.append(written)
        elif index in conversation.masked:
            masked.append(written)
    return writer.finish(answers, masked)


def _whole_text(message: Message) -> str:
    text: str = message["content"]
    for call in message.get("tool_calls", ()):
        function = call["function"]
        written = _as_json(
            {"name": function["name"], "arguments": from_json(function["arguments"])}
        )
        text += ("\n" if text else "") + f"<tool_call>\n{written}\n</tool_call>"
    if reasoning := message.get("reasoning_content"):
        text = f"<think>\n{reasoning}\n</think>\n\n{text}"
    return text


def _as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)


def alpaca(conversation: Conversation) -> Rendered:
    """Writes the prompt of the book's chapter 7. Nothing could stop an earlier answer in this
    format, so earlier turns stand before it as context."""
    writer, question, answer = _before_the_last_exchange(conversation, "alpaca")
    given = conversation.input
    instruction = question.removesuffix(f"\n\n{given}") if given else question
    writer.turn(USER, _ALPACA_OPENING + _ALPACA_HEADERS[USER], instruction, "\n\n")
    if given:
        writer.turn(USER, "### Input:\n", given, "\n\n")
    return writer.finish([writer.turn(ASSISTANT, _ALPACA_HEADERS[ASSISTANT], answer)])


def joined(conversation: Conversation) -> Rendered:
    """Writes a prompt and its completion with nothing between them."""
    writer, prompt, completion = _before_the_last_exchange(conversation, "joining")
    writer.turn(USER, "", prompt)
    return writer.finish([writer.turn(ASSISTANT, "", completion)])


def _before_the_last_exchange(conversation: Conversation, name: str) -> tuple[TurnWriter, str, str]:
    """Writes the system prompt and the history. Returns the last question and its answer too."""
    messages = conversation.messages
    is_text_only = (
        not conversation.tools
        and not conversation.masked
        and all(
            each["role"] in _ALPACA_HEADERS and _whole_text(each) == each["content"]
            for each in messages
        )
    )
    if not is_text_only or [each["role"] for each in messages[-2:]] != [USER, ASSISTANT]:
        cause = f"{name} has no place for tools, reasoning, weights or an unanswered turn"
        raise UnfitRecordError(cause, USE_CHATML)
    writer = TurnWriter()
    for message in messages[:-2]:
        writer.turn(message["role"], _ALPACA_HEADERS[message["role"]], message["content"], "\n\n")
    return writer, messages[-2]["content"], messages[-1]["content"]
