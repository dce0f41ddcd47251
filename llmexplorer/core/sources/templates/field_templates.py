"""Templates that put a record's fields into fixed wording: Alpaca's, or the user's own."""

import math
import re
from typing import Any

from llmexplorer.core.base.errors import SettingError
from llmexplorer.core.sources.templates.template import Record, Rendered, Template

_ALPACA_OPENING = (
    "Below is an instruction that describes a task. "
    "Write a response that appropriately completes the request."
)
_MARKUP = re.compile(r"(\{\{|\}\}|\\n|\{[^{}]+\}|[{}])")
_ESCAPES = {"{{": "{", "}}": "}", "\\n": "\n"}
_LIST_INDEX = re.compile(r"[0-9]{1,9}")


class Alpaca(Template):
    """The prompt format of the book's chapter 7."""

    name = "alpaca"
    needs = "the fields 'instruction' and 'output'"
    uses = ("instruction", "input", "output")

    def render(self, record: Record) -> Rendered | None:
        instruction, given, output = (_as_text(record.get(name)) for name in self.uses)
        if instruction is None or output is None:
            return None
        if isinstance(record.get("input"), list | dict) and record["input"]:
            return None  # without its input, the instruction would be another task
        prompt = f"{_ALPACA_OPENING}\n\n### Instruction:\n{instruction}"
        if given:
            prompt += f"\n\n### Input:\n{given}"
        prompt += "\n\n### Response:\n"
        return Rendered(prompt + output, [range(len(prompt), len(prompt) + len(output))])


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
        self.name = text
        self.uses = tuple(dict.fromkeys(self._fields))
        noun = "field" if len(self.uses) == 1 else "fields"
        self.needs = f"the {noun} {' and '.join(map(repr, self.uses))}"

    def render(self, record: Record) -> Rendered | None:
        text, answer = self._wording[0], range(0)
        for name, following in zip(self._fields, self._wording[1:], strict=True):
            value = _as_text(_value_at(record, name))
            if value is None:
                return None
            answer = range(len(text), len(text) + len(value))
            text += value + following
        return Rendered(text, [answer])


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


def _as_text(value: object) -> str | None:
    """Returns a single value as text, and None for a null, a list, an object or raw bytes."""
    if value is None or isinstance(value, list | dict | bytes):
        return None
    if isinstance(value, float) and math.isnan(value):  # how pandas writes an empty cell
        return None
    if isinstance(value, bool):
        return "true" if value else "false"
    return str(value)
