"""Every known kind of fine-tuning record, made into a `Conversation`.

A shape is a function that returns the record's turns, or None if the record is of another kind.
What all kinds may have beside their turns, such as `system` and `tools`, is added afterwards.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from llmexplorer.core.sources.templates.conversation import (
    ASSISTANT,
    SYSTEM,
    USER,
    Conversation,
    Message,
    Record,
    Style,
    UnfitRecordError,
    as_text,
    listed_roles,
    shared_count,
    unknown_roles,
)
from llmexplorer.core.sources.templates.messages import (
    are_turns,
    by_folded_keys,
    from_json,
    is_marked_wrong,
    is_turn,
    message_of,
)

CONVERSATION_KEYS = ("messages", "conversations", "conversation")
NEEDS = "'messages', 'prompt' with 'completion', 'instruction' with 'output', or the like"

_PAIRS = (("chosen", "rejected"), ("chosen_messages", "rejected_messages"))
_MEDIA = ("images", "videos", "audios")
# These go into the text with any shape. `system` does too, but stays a field for rules to name.
_BESIDE_THE_TURNS = ("tools", "functions", "chat_template_kwargs", "history", *_MEDIA)

Fields = dict[str, Any]  # a record's values that are not null, by keys in lower case


class _Turns(NamedTuple):
    messages: list[Message]
    first_answer: int  # the assistant's turns before this one are part of the prompt
    style: Style = Style.CHAT
    input: str = ""


class _Shape(NamedTuple):
    keys: Callable[[Fields], Sequence[str]]  # that it takes from a record; none if it does not fit
    read: Callable[[Fields], _Turns]


def _turns_key(fields: Fields) -> list[str]:
    return [key for key in CONVERSATION_KEYS if are_turns(from_json(fields.get(key)))][:1]


def _read_turns(fields: Fields) -> _Turns:
    return _Turns(list(map(message_of, from_json(fields[_turns_key(fields)[0]]))), 0)


def _instruction_keys(fields: Fields) -> list[str]:
    answers = [key for key in ("output", "response") if key in fields]
    return (
        ["instruction", "input", "context", answers[0]]
        if answers and "instruction" in fields
        else []
    )


def _read_instruction(fields: Fields) -> _Turns:
    question, given = _instruction(fields)
    answer = _said(fields[_instruction_keys(fields)[-1]], ASSISTANT)
    return _Turns([*question, *answer], len(question), Style.ALPACA, given)


def _instruction(fields: Fields) -> tuple[list[Message], str]:
    """Returns the user's turn, and the input with which it ends."""
    inputs = [fields[key] for key in ("input", "context") if fields.get(key) not in (None, [], {})]
    if any(isinstance(each, list | dict) for each in [fields["instruction"], *inputs]):
        raise UnfitRecordError("the instruction or its input is a list or an object, not text")
    given = "\n\n".join(filter(None, map(as_text, inputs)))
    (question,) = _said(fields["instruction"], USER)
    if given:
        question["content"] += f"\n\n{given}"
    return [question], given


def _completion_keys(fields: Fields) -> list[str]:
    return ["prompt", "completion"] if "prompt" in fields and "completion" in fields else []


def _prompted(prompt: Any, completion: Any) -> _Turns:
    before = _said(prompt, USER)
    are_strings = not _has_turns(prompt) and not _has_turns(completion)
    style = Style.JOINED if are_strings else Style.CHAT
    return _Turns(before + _said(completion, ASSISTANT), len(before), style)


def _preference_keys(fields: Fields) -> list[str]:
    for pair in _PAIRS:
        if pair[0] in fields and all(
            isinstance(fields.get(key), str | list | dict) for key in pair
        ):
            # The book's file has an `output` too, which is the answer for chapter 7.
            return [] if _instruction_keys(fields) else [*pair, *_prompt_keys(fields)]
    return []


def _prompt_keys(fields: Fields) -> list[str]:
    """Returns where a pair of answers has its prompt, if that is not inside the answers."""
    if "prompt" in fields:
        return ["prompt"]
    if "instruction" in fields:
        return ["instruction", "input", "context"]
    questions: list[str] = [key for key in ("question", "input") if key in fields]
    return _turns_key(fields) or questions[:1]


def _read_preference(fields: Fields) -> _Turns:
    chosen, rejected = (fields[key] for key in _preference_keys(fields)[:2])
    keys = _prompt_keys(fields)
    answer = _said(chosen, ASSISTANT)
    if keys[:1] == ["instruction"]:
        prompt, given = _instruction(fields)
    else:
        prompt, given = _said(_prompt_at(fields, keys[0]), USER) if keys else [], ""
    if _holds_its_prompt(answer, prompt):
        shared = shared_count(_spoken(answer), _spoken(_said(rejected, ASSISTANT)))
        lacking = [each for each in prompt[:1] if each["role"] == SYSTEM != answer[0]["role"]]
        return _Turns(lacking + answer, len(lacking) + min(shared, len(answer) - 1))
    if not keys and isinstance(chosen, str) and isinstance(rejected, str):
        # Both start with the prompt. The space before the first word that differs is the answer's.
        cut = max(0, *map(chosen[: shared_count(chosen, rejected)].rfind, " \n"))
        return _prompted(chosen[:cut], chosen[cut:])
    if keys == ["prompt"]:
        return _prompted(fields["prompt"], chosen)
    is_alpaca = keys[:1] == ["instruction"] and len(answer) == 1
    return _Turns(prompt + answer, len(prompt), Style.ALPACA if is_alpaca else Style.CHAT, given)


def _prompt_at(fields: Fields, key: str) -> Any:
    return from_json(fields[key]) if key in CONVERSATION_KEYS else fields[key]


def _holds_its_prompt(answer: list[Message], prompt: list[Message]) -> bool:
    """Tells whether `chosen` is the whole conversation, of which `prompt` is at most a copy."""
    if answer[0]["role"] == ASSISTANT:
        return False
    asked = [each for each in prompt if each["role"] != SYSTEM]
    return len(asked) <= 1 or set(_spoken(asked)) <= set(_spoken(answer))


def _spoken(messages: list[Message]) -> list[str]:
    return [f"{each['role']}\n{each['content']}\n{each.get('tool_calls')}" for each in messages]


def _has_turns(value: Any) -> bool:
    return is_turn(value) or are_turns(value)


def _said(value: Any, role: str) -> list[Message]:
    """Returns the turns that a field holds, or its text as one turn of this role."""
    if _has_turns(value):
        return list(map(message_of, value if isinstance(value, list) else [value]))
    text = as_text(value)
    if text is None:
        raise UnfitRecordError("a prompt or an answer is neither text nor a list of turns")
    return [{"role": role, "content": text}]


_PREFERENCE = _Shape(_preference_keys, _read_preference)
_SHAPES = (  # the first that fits counts
    _PREFERENCE,
    _Shape(_turns_key, _read_turns),
    _Shape(_completion_keys, lambda fields: _prompted(fields["prompt"], fields["completion"])),
    _Shape(_instruction_keys, _read_instruction),
)


def has_turns(record: Record) -> bool:
    return bool(_turns_key(by_folded_keys(record)))


def keys_used(records: Sequence[Record]) -> tuple[str, ...]:
    """Returns the keys, as they are spelled, that make the conversations among these records."""
    used: set[str] = set()
    for fields in map(by_folded_keys, records):
        used.update(next(filter(None, (shape.keys(fields) for shape in _SHAPES)), ()))
    if not used:
        return ()
    spelled = {key.strip().lower(): key for record in records for key in record}
    return tuple(spelled.get(key, key) for key in sorted(used.union(_BESIDE_THE_TURNS)))


def conversation_of(record: Record) -> Conversation:
    """Returns all that a record holds for the model, or raises an `UnfitRecordError`.

    >>> conversation = conversation_of({"System": "Be brief.", "prompt": "2+2=", "completion": "4"})
    >>> [message["content"] for message in conversation.messages], set(conversation.answers)
    (['Be brief.', '2+2=', '4'], {2})
    """
    fields = by_folded_keys(record)
    shape = next((shape for shape in _SHAPES if shape.keys(fields)), None)
    if shape is None:
        raise UnfitRecordError("a turn, a prompt or an answer is missing")
    if str(fields.get("label")).lower() == "false":
        raise UnfitRecordError("the label marks the answer as a bad one", is_intended=True)
    if any(isinstance(fields.get(key), list) and fields[key] for key in _MEDIA):
        raise UnfitRecordError("images, videos or sounds cannot be written as text")
    turns, history = shape.read(fields), _history(fields)
    before = _system_turn(fields, turns.messages) + history
    messages = before + turns.messages
    first_answer = len(before) + turns.first_answer
    if shape is not _PREFERENCE and history:
        first_answer = 0
    own = [at for at, message in enumerate(messages) if message["role"] == ASSISTANT]
    masked = frozenset(at for at in own if is_marked_wrong(messages[at]))
    answers = frozenset(at for at in own if at >= first_answer) - masked
    if not answers:
        raise UnfitRecordError(_why_no_answer(messages, masked), is_intended=bool(masked))
    tools, options = _tools(fields), _options(fields)
    style = Style.CHAT if tools else turns.style
    return Conversation(
        messages, answers, masked, tools, options, style, turns.input, shape is _PREFERENCE
    )


def _why_no_answer(messages: list[Message], masked: frozenset[int]) -> str:
    if masked:
        return "every answer has a weight of 0"
    if roles := unknown_roles(messages):
        return f"no turn is the assistant's. Unknown roles: {listed_roles(roles)}"
    return "no turn is the assistant's, so there is no answer"


def _system_turn(fields: Fields, messages: list[Message]) -> list[Message]:
    system = fields.get("system")
    if not (system if isinstance(system, list | dict) else as_text(system)):
        return []
    turns = _said(system, SYSTEM)
    return [] if _spoken(turns) == _spoken(messages[: len(turns)]) else turns


def _history(fields: Fields) -> list[Message]:
    """Returns the turns of `[["When?", "At seven."], ...]`."""
    history = from_json(fields.get("history"))
    if not isinstance(history, list):
        return _said(history, USER) if isinstance(history, str) and history.strip() else []
    if are_turns(history):
        return list(map(message_of, history))
    if not all(isinstance(pair, list) and len(pair) == 2 for pair in history):
        raise UnfitRecordError("the history is not a list of questions and answers")
    return [each for asked, said in history for each in _said(asked, USER) + _said(said, ASSISTANT)]


def _tools(fields: Fields) -> list[dict[str, Any]]:
    tools = from_json(fields.get("tools") or fields.get("functions") or [])
    tools = list(map(from_json, tools if isinstance(tools, list) else [tools]))
    if not all(isinstance(tool, dict) for tool in tools):
        raise UnfitRecordError("the tools are not a list of JSON objects")
    return tools


def _options(fields: Fields) -> dict[str, Any]:
    options = from_json(fields.get("chat_template_kwargs") or {})
    if not isinstance(options, dict):
        raise UnfitRecordError("chat_template_kwargs is not an object")
    return {name: value for name, value in options.items() if value is not None}
