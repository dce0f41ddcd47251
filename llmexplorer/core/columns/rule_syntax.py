"""A rule is `NAME OP VALUE`, or several joined by `and` and `or`. It is never run as code."""

import math
import re
from typing import NamedTuple

from llmexplorer.core.base.errors import SettingError

OPERATORS = ("!=", "<=", ">=", "=", "<", ">", "~")  # each before those that it starts with
NUMBER = r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
TRUTHS = {"true": 1, "false": 0}
_OPERATOR = "|".join(OPERATORS)
_QUOTED_NAME = r"\"[^\"]+\"|'[^']+'"
_WORD = r"[\w@$#][\w.\-/:@$#]*+"
_WORDS = rf"{_WORD}(?: (?!and\s|or\s){_WORD})*+"
_HEAD = re.compile(rf"\s*+(?:({_QUOTED_NAME})\s*|(.*?))({_OPERATOR})", re.S)
_EXAMPLE = "Write NAME OP VALUE, such as tokens < 20, where OP is one of = != < <= > >= ~."


class Rule(NamedTuple):
    """One comparison."""

    name: str
    operator: str
    value: str
    is_quoted: bool = False  # only where that makes text of a number or a truth value

    @classmethod
    def of_text(cls, name: str, operator: str, value: str) -> "Rule":
        """Returns the rule that takes `value` as text, whatever it spells."""
        spells_more = as_number(value) is not None or value.lower() in TRUTHS
        return cls(name, operator, value, spells_more and operator != "~")

    @property
    def number(self) -> float | None:
        return None if self.is_quoted else as_number(self.value)

    @property
    def truth(self) -> int | None:
        return None if self.is_quoted else TRUTHS.get(self.value.lower())

    def __str__(self) -> str:
        """Returns the text that parses to this rule, or to one that holds for the same."""
        name, value, joiner = self.name, self.value, _joiner(self.operator)
        if re.search(r"""[=<>~]|\A[\s"']|[\s!]\Z""", name):
            name = f"'{name}'" if '"' in name else f'"{name}"'
        is_plain = value and value == value.strip() and value[0] not in "\"'=<>~"
        if is_plain and not self.is_quoted and not re.search(joiner, value):
            return f"{name} {self.operator} {value}"
        for quote in "\"'":
            if not re.search(quote + joiner, value + quote):
                return f"{name} {self.operator} {quote}{value}{quote}"
        # Either quote would end the value early, but a pattern can spell one by its code.
        pattern = value if self.operator == "~" else rf"\A{re.escape(value)}\Z"
        pattern = re.sub(r'\\?"|(\\.)', lambda match: match[1] or r"\x22", pattern)
        return f'{name} ~ "{pattern}"'


class Joined(NamedTuple):
    """Holds where all the comparisons of some alternative do."""

    alternatives: tuple[tuple[Rule, ...], ...]

    def __str__(self) -> str:
        return " or ".join(" and ".join(map(str, each)) for each in self.alternatives)


def alternatives_of(rule: Rule | Joined) -> tuple[tuple[Rule, ...], ...]:
    return rule.alternatives if isinstance(rule, Joined) else ((rule,),)


def comparisons_of(rule: Rule | Joined) -> list[Rule]:
    return [each for alternative in alternatives_of(rule) for each in alternative]


def as_number(value: str) -> float | None:
    try:
        number = float(value)
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def parse_rule(text: str) -> Rule | Joined:
    """Takes a rule's `text` apart, or raises with what is wrong.

    >>> parse_rule("score>=3")
    Rule(name='score', operator='>=', value='3', is_quoted=False)
    """
    alternatives: list[list[Rule]] = []
    word, rest = "or", text
    while word:
        if word.lower() == "or":
            alternatives.append([])
        rule, word, rest = _first_comparison(rest, text)
        alternatives[-1].append(rule)
    return rule if alternatives == [[rule]] else Joined(tuple(map(tuple, alternatives)))


def _joiner(operator: str) -> str:
    """Returns the pattern of an `and` or `or` before NAME OP. Patterns are often prose."""
    name = _WORD if operator == "~" else _WORDS
    return rf"(?i:(?<!\s)\s++(?P<word>and|or)\s++(?=(?:{_QUOTED_NAME}|{name})\s*(?:{_OPERATOR})))"


def _first_comparison(text: str, whole: str) -> tuple[Rule, str, str]:
    """Returns it, the word that joins the next one if any, and the text after that."""
    head = _HEAD.match(text)
    if head is None:
        raise SettingError(f"The rule {whole!r} has no operator. {_EXAMPLE}")
    name, operator, rest = (
        head[1][1:-1] if head[1] else head[2].strip(),
        head[3],
        text[head.end() :],
    )
    if not name:
        raise SettingError(f"The rule {whole!r} has no name before its operator. {_EXAMPLE}")
    if not head[1] and name[0] in "\"'":
        raise SettingError(f"The rule {whole!r} has a stray quote in its name. {_EXAMPLE}")
    runs_on = ("= ",) if operator == "~" else ("=", "<", ">", "~")
    if (not head[1] and name.endswith("!")) or rest.startswith(runs_on):
        raise SettingError(f"The rule {whole!r} has an unknown operator. {_EXAMPLE}")
    ending = rf"(?:{_joiner(operator)}|\Z)"
    rest = rest.rstrip()
    if found := re.match(rf"\s*([\"'])(.*?)\1{ending}", rest, re.S):
        rule = Rule.of_text(name, operator, found[2])
    else:
        found = re.search(ending, rest)
        assert found
        rule = Rule(name, operator, rest[: found.start()].strip())
        if not rule.value:
            raise SettingError(f'The rule {whole!r} has no value. For an empty one, write "".')
    return rule, found["word"] or "", rest[found.end() :]
