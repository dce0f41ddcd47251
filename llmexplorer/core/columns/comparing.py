"""Compare a column's values with a rule's: as numbers, as truth values or as text."""

import operator
from decimal import Decimal
from typing import Any

import numpy as np

from llmexplorer.core.base.arrays import Flags
from llmexplorer.core.columns.column import Values
from llmexplorer.core.columns.rule_syntax import Rule, as_number
from llmexplorer.core.corpus.fields import Type

COMPARISONS: dict[str, tuple[Any, str]] = {  # Python's function, and the name of pyarrow's
    "=": (operator.eq, "equal"),
    "!=": (operator.ne, "not_equal"),
    "<": (operator.lt, "less"),
    "<=": (operator.le, "less_equal"),
    ">": (operator.gt, "greater"),
    ">=": (operator.ge, "greater_equal"),
}


def compare(values: Values, rule: Rule) -> Flags:
    """Tells where `rule` holds. It never does for a value that it does not fit.

    >>> scores = Values.of_numbers(np.array([1.5, 4, np.nan]))
    >>> compare(scores, Rule("score", "!=", "4")).tolist()
    [True, False, False]
    """
    if rule.number is not None:
        result = _as_numbers(values, rule, rule.number)
    elif rule.truth is not None:
        is_truth = values.types == Type.TRUTH.value
        result = is_truth & COMPARISONS[rule.operator][0](values.numbers, rule.truth)
        if rule.operator == "!=":
            result |= values.types == Type.TEXT.value
    else:
        result = _as_text(values, rule.operator, rule.value)
    return values.by_document(result, False)


def encoded(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


def _as_numbers(values: Values, rule: Rule, number: float) -> Flags:
    function = COMPARISONS[rule.operator][0]
    if rule.operator in ("=", "!=") and values.has_words:  # such as versions: 3.10 is not 3.1
        is_same = _as_text(values, "=", rule.value)
        is_same |= values.is_number & _as_text(values, "=", rule.value.replace(".", ","))
        return is_same if rule.operator == "=" else values.is_number & ~is_same
    result: Flags = values.is_number & function(values.numbers, number)
    if abs(number) >= 2**53 and rule.value.lstrip("+-").isdecimal():  # floats blur these
        for cell in np.flatnonzero(values.is_number & (values.numbers == number)).tolist():
            exact = Decimal(values.written(cell).replace(",", "."))
            result[cell] = function(exact, int(rule.value))
    return result


def _as_text(values: Values, sign: str, value: str) -> Flags:
    function, arrow_function = COMPARISONS[sign]
    has_string = values.has_string
    result = has_string & values.strings.compare(arrow_function, encoded(value))
    unspelled = values.is_number & ~has_string
    if sign not in ("=", "!="):
        cells = np.flatnonzero(unspelled).tolist()
        result[cells] = [function(values.written(cell), value) for cell in cells]
        return result
    is_same = np.zeros_like(result)
    if (number := as_number(value)) is not None:
        for kind, spelling in (Type.WHOLE, str(int(number))), (Type.FRACTION, str(number)):
            if spelling == value:
                is_same = (values.types == kind.value) & (values.numbers == number)
    return result | (unspelled & (is_same if sign == "=" else ~is_same))
