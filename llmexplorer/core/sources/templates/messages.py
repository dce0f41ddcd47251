"""Turns as datasets spell them (OpenAI's way, ShareGPT's and others), made into messages."""

import json
from collections.abc import Mapping
from typing import Any

from llmexplorer.core.sources.templates.conversation import (
    ASSISTANT,
    KNOWN_ROLES,
    TOOL,
    USER,
    Message,
    UnfitRecordError,
)

REASONING_KEYS = ("reasoning_content", "thinking", "reasoning")

_CALL_ROLES = ("function_call", "tool_call")  # such a turn's text is a call, as JSON
_ROLES = {
    **{role: role for role in KNOWN_ROLES},
    "human": USER,
    **dict.fromkeys(["gpt", "chatgpt", "model", "bot", *_CALL_ROLES], ASSISTANT),
    **dict.fromkeys(["observation", "function", "ipython", "tool_response"], TOOL),
}
_TEXT_PARTS = (None, "text", "input_text", "output_text")


def by_folded_keys(record: Mapping[str, Any]) -> dict[str, Any]:
    """Returns what is not null, under keys in lower case. In a table, every row has every key."""
    return {key.strip().lower(): value for key, value in record.items() if value is not None}


def from_json(value: Any) -> Any:
    """Returns the list or object that a string spells, and anything else as it is."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        try:
            return json.loads(value)
        except (ValueError, RecursionError):
            pass
    return value


def is_turn(value: object) -> bool:
    return isinstance(value, dict) and not by_folded_keys(value).keys().isdisjoint(("role", "from"))


def is_call(turn_or_part: Mapping[str, Any]) -> bool:
    """Tells whether its text is a tool call, as JSON."""
    keys = by_folded_keys(turn_or_part)
    kind = keys.get("role") or keys.get("from") or keys.get("type")
    return isinstance(kind, str) and kind.strip().lower() in _CALL_ROLES


def are_turns(value: object) -> bool:
    return isinstance(value, list) and any(map(is_turn, value))


def message_of(turn: object) -> Message:
    """Returns a turn as transformers has it. Keys that mean nothing here stay, for templates.

    >>> message_of({"From": "GPT", "value": [{"type": "text", "text": "Hi."}]})
    {'role': 'assistant', 'content': 'Hi.'}
    """
    message = by_folded_keys(turn) if isinstance(turn, dict) else {}
    role = message.get("role") or message.pop("from", None)
    if not isinstance(role, str):
        raise UnfitRecordError("a turn has no role")
    spelled = role.strip().lower()
    content = message["content"] if "content" in message else message.pop("value", None)
    message["role"], message["content"] = _ROLES.get(spelled, role), content
    if len(message) == 2 and isinstance(content, str) and spelled not in _CALL_ROLES:
        return message  # as nearly always
    calls = _listed(message.pop("tool_calls", None)) + _listed(message.pop("function_call", None))
    if spelled in _CALL_ROLES and content:
        calls, content = calls + _listed(content), ""
    if message["role"] == TOOL and content is not None and not _is_text(content):
        content = json.dumps(content, ensure_ascii=False)
    if content is None and not calls:
        raise UnfitRecordError("a turn has no text")
    message["content"] = _joined_parts(content or "", message, calls)
    if calls:
        message["tool_calls"] = list(map(_call_of, calls))
    _alias_reasoning(message)
    return message


def is_marked_wrong(message: Message) -> bool:
    return message.get("weight") in (0, "0") or message.get("loss_weight") in (0, "0")


def _listed(calls: object) -> list[Any]:
    calls = from_json(calls)
    return calls if isinstance(calls, list) else [calls] if calls else []


def _is_text(content: object) -> bool:
    """Tells a string or a list of parts from a tool's result that is data."""
    if isinstance(content, list):
        return bool(content) and all(isinstance(part, dict) and "type" in part for part in content)
    return isinstance(content, str)


def _joined_parts(content: object, message: Message, calls: list[Any]) -> str:
    """Returns a content's text. Parts that are reasoning go to `message`, and calls to `calls`."""
    texts = []
    for part in content if isinstance(content, list) else [content]:
        kind, value = None, part
        if isinstance(part, dict):
            part = by_folded_keys(part)
            kind = part.get("type")
            value = part.get("text", part.get("value", part.get("thinking")))
        if kind in _CALL_ROLES and value:
            calls += _listed(value)
        elif kind in REASONING_KEYS and isinstance(value, str):
            message["reasoning_content"] = f"{message.get('reasoning_content', '')}{value}"
        elif kind in _TEXT_PARTS and isinstance(value, str):
            texts.append(value)
        else:
            raise UnfitRecordError("a turn holds something other than text, such as an image")
    return "".join(texts)


def _call_of(given: object) -> dict[str, Any]:
    call = by_folded_keys(given) if isinstance(given, dict) else {}
    if "function" not in call:
        outer = {"id": call.pop("id")} if "id" in call else {}
        call = outer | {"type": call.pop("type", "function"), "function": call}
    function = by_folded_keys(call["function"]) if isinstance(call["function"], dict) else {}
    if not isinstance(function.get("name"), str) or not function["name"].strip():
        raise UnfitRecordError("a tool call is not JSON with a name and arguments")
    if "arguments" not in function:
        function["arguments"] = function.pop("parameters", None) or function.pop("args", {})
    call["function"] = function
    call.setdefault("type", "function")
    return call


def _alias_reasoning(message: Message) -> None:
    """Templates read reasoning under either of two names, so transformers fills in both."""
    reasoning = next((message[key] for key in REASONING_KEYS if key in message), None)
    if reasoning is None:
        return
    if not isinstance(reasoning, str):
        raise UnfitRecordError("a turn's reasoning is not text")
    message["reasoning_content"] = reasoning
    message.setdefault("thinking", reasoning)
