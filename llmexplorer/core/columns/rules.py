"""For which documents a rule holds."""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from llmexplorer.core.base.arrays import Flags, Indices
from llmexplorer.core.base.errors import SettingError
from llmexplorer.core.base.work import Progress, Work
from llmexplorer.core.cache.results import ResultCache
from llmexplorer.core.cache.spreading import for_each_document
from llmexplorer.core.columns.rule_syntax import Rule, parse_rule
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.corpus.documents import text_indices, text_lengths, texts_in_blocks
from llmexplorer.core.corpus.fields import Column, Type
from llmexplorer.core.corpus.patterns import compile_pattern

BUILT_IN = ("text", "tokens", "bytes_per_token", "file")
Numbers = NDArray[np.float64]
_COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_TRUTHS = {"true": 1, "false": 0}


def names_of(corpus: Corpus) -> list[str]:
    """Returns every name that a rule may use on this corpus."""
    fields = corpus.facts.field_names
    return [*BUILT_IN, *(f"record.{name}" if name in BUILT_IN else name for name in fields)]


def holds(cache: ResultCache, text: str) -> Work[Flags]:
    """Tells for each document whether the rule holds."""
    corpus, rule = cache.corpus, parse_rule(text)
    is_pattern = rule.operator == "~"
    if is_pattern:
        try:
            compile_pattern(rule.value)  # fails before the long wait
        except SettingError as error:
            raise SettingError(f"The rule {text!r}: {error}") from None
    if rule.name in ("tokens", "bytes_per_token"):
        return (yield from _compare_numbers(cache, rule, _required_number(rule)))
    if rule.name == "text":
        return (yield from cache.find(_on_texts, rule, may_run_away=is_pattern))
    if rule.name == "file" and is_pattern:
        return (yield from cache.find(_pattern_in_files, rule, may_run_away=True))
    if rule.name == "file":
        return cache.remember(_on_files, rule)
    field = field_named(corpus, rule.name)
    if is_pattern:
        return (yield from cache.find(_pattern_in_field, rule, may_run_away=True))
    number = _as_number(rule.value)
    if number is not None and abs(number) < 2**53 and cache.remember(_has_only_numbers, field):
        return (yield from _compare_numbers(cache, rule, number))
    of_texts = cache.remember(_compare_field, field, rule)
    return _for_documents(cache, of_texts, False)


def _compare_numbers(cache: ResultCache, rule: Rule, number: float) -> Work[Flags]:
    numbers = yield from numbers_of(cache, rule.name)
    result: Flags = _COMPARISONS[rule.operator](numbers, number)
    return result & ~np.isnan(numbers) if rule.operator == "!=" else result


def _has_only_numbers(corpus: Corpus, field: str) -> Flags:
    """Tells whether the field has numbers and no other values, so that NaN can stand for none."""
    cells = corpus.column(field).cells
    types = np.ascontiguousarray(cells["type"])
    has_others = (types >= Type.TRUTH.value).any() or np.isnan(cells["number"]).any()
    return np.array(_is_number(types).any() and not has_others)


def field_named(corpus: Corpus, name: str) -> str:
    for field in (name, name.removeprefix("record.")):
        if field in corpus.facts.field_names:
            return field
    cause, path = f"No document has {name!r}", name.removeprefix("record.")
    for key in corpus.facts.report.unkept_keys:
        if path == key or path.startswith(f"{key}."):
            cause = f"{key!r} holds lists or binary data, and those are not fields"
    raise SettingError(f"{cause}. The names are: {', '.join(names_of(corpus))}.")


def numbers_of(cache: ResultCache, name: str) -> Work[Numbers]:
    """Returns each document's value of `name`, and NaN where that is no number."""
    corpus = cache.corpus
    if name == "tokens":
        return cache.remember(_token_counts)
    if name == "bytes_per_token":
        sizes, lengths = (yield from cache.find(_text_sizes)), cache.remember(_token_counts)
        quotients: Numbers = sizes / np.where(lengths, lengths, np.nan)
        return quotients
    of_texts = cache.remember(_numbers_in_field, field_named(corpus, name))
    return _for_documents(cache, of_texts, np.nan)


def _token_counts(corpus: Corpus) -> Numbers:
    return text_lengths(corpus).astype(np.float64)


def _numbers_in_field(corpus: Corpus, field: str) -> Numbers:
    cells = corpus.column(field).cells
    return np.where(_is_number(cells["type"]), cells["number"], np.nan)


def _is_number(types: Any) -> Any:
    return (types >= Type.WHOLE.value) & (types <= Type.LONG_WHOLE.value)


def _for_documents(cache: ResultCache, of_texts: NDArray[Any], lacking: object) -> NDArray[Any]:
    """Turns a value for each row of a field into one for each document."""
    corpus = cache.corpus
    if len(of_texts) == corpus.document_count and cache.remember(_is_one_to_one):
        return of_texts
    padded = np.full(len(corpus.tables.texts), lacking, of_texts.dtype)
    padded[: len(of_texts)] = of_texts[: len(padded)]
    return padded.take(cache.remember(text_indices))


def _is_one_to_one(corpus: Corpus) -> Flags:
    """Tells whether each file or record is exactly one document."""
    return np.array(np.array_equal(text_indices(corpus), np.arange(corpus.document_count)))


def _as_number(value: str) -> float | None:
    try:
        number = float(value)
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def _required_number(rule: Rule) -> float:
    number = _as_number(rule.value)
    if number is None or rule.operator == "~":
        raise _wrong_type(rule, "a number")
    return number


def _wrong_type(rule: Rule, kind: str) -> SettingError:
    other = "a pattern" if rule.operator == "~" else f"the text {rule.value!r}"
    return SettingError(f"In the rule {str(rule)!r}, {rule.name} is {kind}, and {other} is not.")


def _compare_field(corpus: Corpus, field: str, rule: Rule) -> Flags:
    """Compares each cell as its own type. One whose type the value cannot take never holds."""
    column = corpus.column(field)
    cells, compare = column.cells, _COMPARISONS[rule.operator]
    types, number = np.ascontiguousarray(cells["type"]), _as_number(rule.value)
    truth = _TRUTHS.get(rule.value.lower())
    is_number, is_truth, is_text = (
        _is_number(types),
        types == Type.TRUTH.value,
        types == Type.TEXT.value,
    )
    if not is_text.any():
        fits_number = number is not None and is_number.any()
        if not fits_number and not (truth is not None and is_truth.any()):
            raise _wrong_type(rule, "a number" if is_number.any() else "true or false")
    result = np.zeros(len(cells), np.bool_)
    if number is not None and is_number.any():
        result |= is_number & compare(cells["number"], number)
        if abs(number) >= 2**53 and rule.value.lstrip("+-").isdecimal():  # floats blur these
            for row in np.flatnonzero(is_number & (cells["number"] == number)):
                result[row] = compare(column.value(int(row)), int(rule.value))
    if truth is not None:
        result |= is_truth & compare(cells["number"], truth)
    if is_text.any() and rule.operator in ("=", "!="):
        result |= is_text & compare(_equal_strings(column, _encoded(rule.value)), True)
    elif is_text.any():
        result |= is_text & compare(_order_of_strings(column, _encoded(rule.value)), 0)
    return result


def _equal_strings(column: Column, value: bytes) -> Flags:
    edges = np.append(0, column.cells["text_end"])
    is_equal: Flags = np.diff(edges) == len(value)
    rows = np.flatnonzero(is_equal)
    if value and len(rows):
        count = len(column.text) - len(value) + 1
        from_each_byte = np.ndarray(count, f"S{len(value)}", column.text, strides=(1,))
        is_equal[rows] = from_each_byte[edges.take(rows)] == value
    return is_equal


def _order_of_strings(column: Column, value: bytes) -> Indices:
    """Returns for each string a number below, at or above 0, as it stands to `value`."""
    ends = np.ascontiguousarray(column.cells["text_end"])
    lengths = np.diff(ends, prepend=0)
    order = lengths - len(value)  # decides where one is the start of the other
    undecided = np.arange(len(ends))
    for place, byte in enumerate(value):
        undecided = undecided[lengths[undecided] > place]
        difference = column.text[ends[undecided] - lengths[undecided] + place] - np.int16(byte)
        order[undecided[difference != 0]] = difference[difference != 0]
        undecided = undecided[difference == 0]
    return order


def _encoded(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


def _test_of(rule: Rule) -> Callable[[bytes], bool]:
    if rule.operator == "~":
        search = compile_pattern(rule.value).search
        return lambda data: bool(search(data.decode("utf-8", "surrogateescape"), concurrent=True))
    compare, value = _COMPARISONS[rule.operator], _encoded(rule.value)
    return lambda data: bool(compare(data, value))


def _on_texts(corpus: Corpus, rule: Rule) -> Work[Flags]:
    stage, is_pattern = f"Trying {rule}", rule.operator == "~"
    return for_each_document(corpus, stage, _on_each_text, rule, may_run_away=is_pattern)


def _on_each_text(corpus: Corpus, rule: Rule) -> Work[Flags]:
    test, result = _test_of(rule), np.zeros(corpus.document_count, np.bool_)
    yield Progress(f"Trying {rule}")  # a runaway pattern never gets further
    for documents, texts in texts_in_blocks(corpus):
        result[documents.start : documents.stop] = list(map(test, texts))
        yield Progress(f"Trying {rule}", documents.stop, len(result))
    return result


def _on_files(corpus: Corpus, rule: Rule) -> Flags:
    test, texts, names = _test_of(rule), corpus.tables.texts, corpus.tables.names.tobytes()
    firsts = np.flatnonzero(np.diff(texts["name_start"], prepend=-1))
    edges = texts[firsts][["name_start", "name_end"]].tolist()
    of_files = np.array([test(names[start:end]) for start, end in edges], np.bool_)
    return of_files.repeat(np.diff(firsts, append=len(texts)))[text_indices(corpus)]


def _pattern_in_files(corpus: Corpus, rule: Rule) -> Work[Flags]:
    yield Progress(f"Trying {rule}")
    return _on_files(corpus, rule)


def _pattern_in_field(corpus: Corpus, rule: Rule) -> Work[Flags]:
    column, test = corpus.column(field_named(corpus, rule.name)), _test_of(rule)
    rows = np.flatnonzero(column.cells["type"] == Type.TEXT)
    if not len(rows):
        raise _wrong_type(
            rule, "a number" if _is_number(column.cells["type"]).any() else "true or false"
        )
    edges, text = np.append(0, column.cells["text_end"]), column.text.data
    result = np.zeros(len(column.cells), np.bool_)
    for first in range(0, len(rows), 20_000):
        some = rows[first : first + 20_000]
        spans = zip(edges[some].tolist(), edges[some + 1].tolist(), strict=True)
        result[some] = [test(bytes(text[start:end])) for start, end in spans]
        yield Progress(f"Trying {rule}", first, len(rows))
    return _for_documents(ResultCache(corpus), result, False)


def _text_sizes(corpus: Corpus) -> Work[Indices]:
    return for_each_document(corpus, "Counting bytes", _size_of_each_text)


def _size_of_each_text(corpus: Corpus) -> Work[Indices]:
    sizes = np.zeros(corpus.document_count, np.int64)
    for documents, texts in texts_in_blocks(corpus):
        sizes[documents.start : documents.stop] = list(map(len, texts))
        yield Progress("Counting bytes", documents.stop, len(sizes))
    return sizes
