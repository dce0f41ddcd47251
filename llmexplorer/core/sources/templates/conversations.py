"""A record's conversation as plain messages, and ChatML, the usual way to write those down."""

from collections.abc import Sequence
from typing import Any

from llmexplorer.core.sources.templates.template import Record, Rendered, Template

FIELDS = ("messages", "conversations")
NEEDS = "'messages' or 'conversations', each with a role and a text"
ASSISTANT = "assistant"

_SPELLINGS = (("role", "content"), ("from", "value"))
_ROLES = {"human": "user", "gpt": ASSISTANT}
_CALLS = ("tool_calls", "function_call")

Message = dict[str, Any]  # "role" and "content" are strings; other keys are as the record has them


class ChatML(Template):
    name = "chatml"
    needs = NEEDS

    def __init__(self, fields: tuple[str, ...] = FIELDS) -> None:
        self.uses = fields

    def render(self, record: Record) -> Rendered | None:
        messages = messages_of(record)
        if messages is None:
            return None
        turns, answers, length = [], [], 0
        for message in messages:
            header = f"<|im_start|>{message['role']}\n"
            body = f"{message['content']}<|im_end|>"
            if message["role"] == ASSISTANT:
                start = length + len(header)
                answers.append(range(start, start + len(body)))
            turns.append(f"{header}{body}\n")
            length += len(turns[-1])
        return Rendered("".join(turns), answers)


def conversation_fields(sample: Sequence[Record]) -> tuple[str, ...]:
    """Returns the fields in which some of these records have a conversation, sound or not."""
    return tuple(
        name for name in FIELDS if any(_is_conversation(record.get(name)) for record in sample)
    )


def messages_of(record: Record) -> list[Message] | None:
    """Returns the record's messages, or None if it has none or one of them is no text."""
    for name in FIELDS:
        if _is_conversation(record.get(name)):
            messages = [message for message in map(_as_message, record[name]) if message]
            return messages if len(messages) == len(record[name]) else None
    return None


def _is_conversation(value: object) -> bool:
    return isinstance(value, list) and any(
        isinstance(item, dict) and role_key in item and content_key in item
        for item in value
        for role_key, content_key in _SPELLINGS
    )


def _as_message(item: object) -> Message | None:
    if not isinstance(item, dict):
        return None
    for role_key, content_key in _SPELLINGS:
        role, content = item.get(role_key), _text_of(item.get(content_key))
        if item.get(content_key) is None and any(map(item.get, _CALLS)):
            content = ""
        if isinstance(role, str) and content is not None:
            message = item | {"role": _ROLES.get(role, role), "content": content}
            # In a table, every message has every key, and null where the source had none.
            return {key: value for key, value in message.items() if value is not None}
    return None


def _text_of(content: object) -> str | None:
    """Returns a string, or a list of text parts joined. Anything else, as an image, is None."""
    if not isinstance(content, list):
        return content if isinstance(content, str) else None
    parts = [part.get("text") if isinstance(part, dict) else part for part in content]
    texts = [part for part in parts if isinstance(part, str)]
    return "".join(texts) if len(texts) == len(parts) else None
