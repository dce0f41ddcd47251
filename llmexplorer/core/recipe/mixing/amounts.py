"""The shares of a mix and its budget, as a user gives them."""

import math
import re
from decimal import Decimal
from fractions import Fraction
from numbers import Real
from typing import Any

from llmexplorer.core.base.errors import SettingError

Shares = tuple[tuple[str, float], ...]  # each with its rule
MOST_REPEATS = 20_000_000  # each takes about 40 bytes
LARGEST_BUDGET = 10**15
_UNITS = {"T": 10**12, "B": 10**9, "G": 10**9, "M": 10**6, "K": 10**3, "": 1}
_BUDGET = re.compile(r"(\d{1,3}(?:[,_]\d{3})+|\d*\.?\d+(?:E\+?\d\d?)?) ?([TBGMK]?)")
_ROUNDING = Fraction(1, 10**9)  # three times 1 / 3 is the whole, though no float says so


def as_budget(name: str, value: Any) -> int:
    """Returns the number of tokens.

    >>> as_budget("budget", "1.5M"), as_budget("budget", "20,000"), as_budget("budget", 5e6)
    (1500000, 20000, 5000000)
    """
    if match := _BUDGET.fullmatch(str(value).strip().upper()):
        tokens = Decimal(match[1].replace(",", "")) * _UNITS[match[2]]
        if 1 <= tokens <= LARGEST_BUDGET and tokens == int(tokens):
            return int(tokens)
    raise SettingError(
        f"{name} must be a whole number of tokens from 1 to {budget_text(LARGEST_BUDGET)}, such "
        f"as 5000000 or 5M, not {value!r}."
    )


def budget_text(tokens: int) -> str:
    """Returns a short spelling that `as_budget` reads back.

    >>> budget_text(2_500_000), budget_text(1_234_567)
    ('2.5M', '1,234,567')
    """
    for unit in "TBM":
        if tokens >= _UNITS[unit] and tokens % (_UNITS[unit] // 100) == 0:
            return f"{tokens / _UNITS[unit]:g}{unit}"
    return f"{tokens:,}"


def rules_with_values(name: str, value: Any, kind: str, example: float) -> list[tuple[str, Any]]:
    """Returns a setting's pairs, whether it was given as a dictionary or as a list."""
    try:
        pairs = value.items() if isinstance(value, dict) else value or ()
        return [(str(rule), amount) for rule, amount in pairs]
    except (TypeError, ValueError):
        raise SettingError(
            f"{name} takes rules, each with a {kind}, such as 'source = books' with {example}, "
            f"not {value!r}."
        ) from None


def as_shares(name: str, value: Any) -> Shares:
    given = rules_with_values(name, value, "share", 0.3)
    return tuple((rule, _as_share(rule, share)) for rule, share in given)


def _as_share(rule: str, given: Any) -> float:
    try:
        is_percent = isinstance(given, str) and given.endswith("%")
        share = float(Decimal(given[:-1]) / 100) if is_percent else float(given)
    except (TypeError, ValueError, ArithmeticError):
        share = math.nan
    if not 0 <= share <= 1:
        shown = given if isinstance(given, Real) else repr(given)
        raise SettingError(
            f"The share of {rule!r} must be from 0 to 1, such as 0.3 or 30%, not {shown}."
        )
    return share


def rest_of(mix: Shares) -> Fraction:
    """Returns the share of the documents for which no rule holds. Below 0, the mix is wrong."""
    rest = 1 - sum((Fraction(str(share)) for _, share in mix), Fraction(0))
    return rest if abs(rest) > _ROUNDING else Fraction(0)


def percent(share: float) -> str:
    return f"{share * 100:.6g} %"
