"""The user's own template: fixed wording around some of a record's fields."""

import re
from collections.abc import Sequence
from typing import Any

from llmexplorer.core.base.errors import SettingError
from llmexplorer.core.sources.templates.conversation import (
    ASSISTANT,
    SYSTEM,
    USER,
    Record,
    Rendered,
    Template,
    TurnWriter,
    UnfitRecordError,
    as_text,
)

_MARKUP = re.compile(r"(\{\{|\}\}|\\n|\{[^{}]+\}|[{}])")
_ESCAPES = {"{{": "{", "}}": "}", "\\n": "\n"}
_ROLES_OF_FIELDS = dict.fromkeys(["system", "system_prompt", "tools"], SYSTEM)
_LIST_INDEX = re.compile(r"[0-9]{1,9}")


class TextTemplate(Template):
    r"""Wording such as `Q: {question}\nA: {answer}`, whose last field is the answer."""

    def __init__(self, text: str) -> None:
        self._fields: list[str] = []
        self._wording = [""]  # what stands before each field, and after the last
        for piece in _MARKUP.split(text):
            if piece in ("{", "}"):
                raise SettingError(
                    f"The template {text!r} has a {piece} that belongs to no field. Write a field "
                    f"as {{name}}, and a brace itself as {piece}{piece}."
                )
            if piece.startswith("{") and piece not in _ESCAPES:
                self._fields.append(piece[1:-1])
                self._wording.append("")
            else:
                self._wording[-1] += _ESCAPES.get(piece, piece)
        if not self._fields:
            raise SettingError(
                f"There is no template named {text!r}. Give alpaca, chatml, or a text with fields "
                f"in braces, such as 'Q: {{question}}\\nA: {{answer}}'."
            )
        self.names = {text: None}
        self.uses = tuple(dict.fromkeys(self._fields))
        noun = "field" if len(self.uses) == 1 else "fields"
        self.needs = f"the {noun} {' and '.join(map(repr, self.uses))}"

    def fits(self, sample: Sequence[Record]) -> bool:
        return any(None not in self._values(record) for record in sample)

    def render(self, record: Record) -> Rendered:
        writer, answer = TurnWriter(), range(0)
        for at, value in enumerate(self._values(record)):
            if value is None:
                raise UnfitRecordError(f"the template needs a text in {self._fields[at]!r}")
            is_answer = at == len(self._fields) - 1
            role = ASSISTANT if is_answer else _ROLES_OF_FIELDS.get(self._fields[at].lower(), USER)
            answer = writer.turn(role, self._wording[at], value)
        writer.write(self._wording[-1])
        return writer.finish([answer])

    def _values(self, record: Record) -> list[str | None]:
        return [as_text(_value_at(record, name)) for name in self._fields]


def ready_template(fields: Sequence[str]) -> str:
    r"""Returns a template that writes these fields under their names, the last as the answer.

    >>> print(ready_template(["question", "answer"]))
    Question: {question}\nAnswer: {answer}
    """
    return "\\n".join(f"{name[:1].upper()}{name[1:]}: {{{name}}}" for name in fields)


def _value_at(value: Any, name: str) -> Any:
    """Returns what a name such as `answers.text.0` reaches, or None. A key may hold dots itself."""
    steps = name.split(".")
    while steps:
        if isinstance(value, dict):
            taken = len(steps)
            while taken > 1 and ".".join(steps[:taken]) not in value:
                taken -= 1
            value, steps = value.get(".".join(steps[:taken])), steps[taken:]
        elif isinstance(value, list) and _LIST_INDEX.fullmatch(steps[0]):
            index = int(steps.pop(0))
            value = value[index] if index < len(value) else None
        else:
            return None
    return value
