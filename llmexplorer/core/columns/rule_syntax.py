"""A rule is `NAME OP VALUE`. It is taken apart here, and is never run as code."""

import re
from typing import NamedTuple

from llmexplorer.core.base.errors import SettingError

OPERATORS = ("!=", "<=", ">=", "=", "<", ">", "~")  # each before those that it starts with
_FIRST_OPERATOR = re.compile("|".join(OPERATORS))
_EXAMPLE = "Write NAME OP VALUE, such as tokens < 20, where OP is one of = != < <= > >= ~."


class Rule(NamedTuple):
    name: str
    operator: str
    value: str

    def __str__(self) -> str:
        """Returns the text that parses to this rule."""
        value = self.value
        if not value or value != value.strip() or value[0] in "\"'=<>~":
            value = f'"{value}"'
        return f"{self.name} {self.operator} {value}"


def parse_rule(text: str) -> Rule:
    """Takes a rule's `text` apart, or raises with what is wrong.

    >>> parse_rule("score>=3")
    Rule(name='score', operator='>=', value='3')
    """
    operator = _FIRST_OPERATOR.search(text)
    if operator is None:
        raise SettingError(f"The rule {text!r} has no operator. {_EXAMPLE}")
    name, rest = text[: operator.start()].strip(), text[operator.end() :]
    if not name:
        raise SettingError(f"The rule {text!r} has no name before its operator. {_EXAMPLE}")
    runs_on = ("= ",) if operator.group() == "~" else ("=", "<", ">", "~")
    if name.endswith("!") or rest.startswith(runs_on):
        raise SettingError(f"The rule {text!r} has an unknown operator. {_EXAMPLE}")
    value = rest.strip()
    if not value:
        raise SettingError(f'The rule {text!r} has no value. For an empty one, write "".')
    if len(value) > 1 and value[0] == value[-1] and value[0] in "\"'":
        value = value[1:-1]
    return Rule(name, operator.group(), value)
