"""For which documents a rule holds."""

import math
import operator
from functools import partial
from typing import Any

import numpy as np

from llmexplorer.core.base.arrays import Flags
from llmexplorer.core.base.errors import SettingError
from llmexplorer.core.base.work import Progress, Work
from llmexplorer.core.cache.results import ResultCache
from llmexplorer.core.columns.column import Values, of_each_text
from llmexplorer.core.columns.registry import column
from llmexplorer.core.columns.rule_syntax import Rule, parse_rule
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.corpus.fields import Type
from llmexplorer.core.corpus.patterns import compile_pattern

_COMPARISONS: dict[str, tuple[Any, str]] = {  # Python's function, and the name of pyarrow's
    "=": (operator.eq, "equal"),
    "!=": (operator.ne, "not_equal"),
    "<": (operator.lt, "less"),
    "<=": (operator.le, "less_equal"),
    ">": (operator.gt, "greater"),
    ">=": (operator.ge, "greater_equal"),
}
_TRUTHS = {"true": 1, "false": 0}
_STRINGS_AT_ONCE = 20_000


def holds(cache: ResultCache, text: str) -> Work[Flags]:
    """Tells for each document of the cache's corpus whether the rule `text` holds."""
    rule = parse_rule(text)
    is_pattern = rule.operator == "~"
    if is_pattern:
        try:
            compile_pattern(rule.value)  # fails before the long wait
        except SettingError as error:
            raise SettingError(f"The rule {text!r}: {error}") from None
    named = column(cache.corpus, rule.name)
    if named.kind == "number" and (is_pattern or _as_number(rule.value) is None):
        raise _wrong_type(rule, "a number")
    if named.kind == "text":
        return (yield from cache.find(_try_on_texts, rule, may_run_away=is_pattern))
    values = yield from named.values(cache)
    if named.kind == "field":
        _check_types(values, rule)
    if is_pattern:
        return (yield from cache.find(_search_strings, rule, may_run_away=True))
    return cache.remember(lambda _, rule: compare(values, rule), rule)


def compare(values: Values, rule: Rule) -> Flags:
    """Compares each of `values` as its own type. One that `rule` does not fit never holds.

    >>> scores = Values.of_numbers(np.array([1.5, 4, np.nan]))
    >>> compare(scores, parse_rule("score != 4")).tolist()
    [True, False, False]
    """
    function, arrow_function = _COMPARISONS[rule.operator]
    result = np.zeros(len(values.types), np.bool_)
    if (number := _as_number(rule.value)) is not None:
        result |= values.is_number & function(values.numbers, number)
        if abs(number) >= 2**53 and rule.value.lstrip("+-").isdecimal():  # floats blur these
            for cell in np.flatnonzero(values.is_number & (values.numbers == number)):
                result[cell] = function(values.of_cell(int(cell)), int(rule.value))
    if (truth := _TRUTHS.get(rule.value.lower())) is not None:
        result |= (values.types == Type.TRUTH.value) & function(values.numbers, truth)
    if (is_text := values.types == Type.TEXT.value).any():
        result |= is_text & values.strings.compare(arrow_function, _encoded(rule.value))
    return values.by_document(result, False)


def _check_types(values: Values, rule: Rule) -> None:
    """Raises if the rule's value fits no cell of a field."""
    has_numbers = values.is_number.any()
    fits = (values.types == Type.TEXT.value).any()
    if rule.operator != "~":
        fits |= has_numbers and _as_number(rule.value) is not None
        fits |= rule.value.lower() in _TRUTHS and (values.types == Type.TRUTH.value).any()
    if not fits:
        raise _wrong_type(rule, "a number" if has_numbers else "true or false")


def _wrong_type(rule: Rule, kind: str) -> SettingError:
    other = "a pattern" if rule.operator == "~" else f"the text {rule.value!r}"
    return SettingError(f"In the rule {str(rule)!r}, {rule.name} is {kind}, and {other} is not.")


def _as_number(value: str) -> float | None:
    try:
        number = float(value)
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def _encoded(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


def _has_match(pattern: Any, data: bytes | memoryview) -> bool:
    return bool(pattern.search(str(data, "utf-8", "surrogateescape"), concurrent=True))


def _compare_text(function: Any, value: bytes, text: bytes) -> bool:
    return bool(function(text, value))


def _try_on_texts(corpus: Corpus, rule: Rule) -> Work[Flags]:
    if is_pattern := rule.operator == "~":
        test = partial(_has_match, compile_pattern(rule.value))
    else:
        test = partial(_compare_text, _COMPARISONS[rule.operator][0], _encoded(rule.value))
    return of_each_text(corpus, f"Trying {rule}", test, bool, may_run_away=is_pattern)


def _search_strings(corpus: Corpus, rule: Rule) -> Work[Flags]:
    """Tries a pattern on each string. pyarrow's patterns lack much of the `regex` package's."""
    values = yield from column(corpus, rule.name).values(ResultCache(corpus))
    pattern, offsets = compile_pattern(rule.value), values.strings.offsets
    data, cells = values.strings.data.data, np.flatnonzero(values.types == Type.TEXT.value)
    result = np.zeros(len(values.types), np.bool_)
    for first in range(0, len(cells), _STRINGS_AT_ONCE):
        yield Progress(f"Trying {rule}", first, len(cells))
        some = cells[first : first + _STRINGS_AT_ONCE]
        spans = zip(offsets[some].tolist(), offsets[some + 1].tolist(), strict=True)
        result[some] = [_has_match(pattern, data[start:end]) for start, end in spans]
    return values.by_document(result, False)
