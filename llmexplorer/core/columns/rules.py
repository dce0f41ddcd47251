"""For which documents a rule holds."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from llmexplorer.core.base.arrays import Flags
from llmexplorer.core.base.errors import SettingError
from llmexplorer.core.base.work import Progress, Work
from llmexplorer.core.cache.results import ResultCache
from llmexplorer.core.cache.spreading import for_each_document
from llmexplorer.core.columns.column import Values, of_each_text
from llmexplorer.core.columns.comparing import COMPARISONS, compare, encoded
from llmexplorer.core.columns.registry import FILE, LOSS, column
from llmexplorer.core.columns.rule_syntax import Rule, alternatives_of, comparisons_of, parse_rule
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.corpus.documents import texts_in_blocks
from llmexplorer.core.corpus.fields import Type
from llmexplorer.core.corpus.patterns import Runaway, compile_pattern, seconds_for
from llmexplorer.core.scoring.scorer import Scorer
from llmexplorer.core.sources.finding.selection import anchored, matches

_STRINGS_AT_ONCE = 20_000


def holds(cache: ResultCache, text: str) -> Work[Flags]:
    """Tells for each document of the cache's corpus whether the rule `text` holds."""
    rule = parse_rule(text)
    for each in comparisons_of(rule):  # fails before the long wait
        check(cache.corpus, each)
    if isinstance(rule, Rule):
        return (yield from _comparison_holds(cache, rule))
    result = np.zeros(cache.corpus.document_count, np.bool_)
    for alternative in alternatives_of(rule):
        all_hold = np.ones_like(result)
        for each in alternative:
            all_hold &= yield from _comparison_holds(cache, each)
        result |= all_hold
    return result


def check(corpus: Corpus, rule: Rule) -> None:
    """Raises for what is wrong with a comparison, as far as that shows without any values."""
    is_pattern = rule.operator == "~"
    if is_pattern:
        try:
            compile_pattern(rule.value)
        except SettingError as error:
            raise SettingError(f"The rule {str(rule)!r}: {error}") from None
    if column(corpus, rule.name).kind == "number" and (is_pattern or rule.number is None):
        raise _wrong_type(rule, "a number")


def file_rule(name: str, names: Sequence[str]) -> Rule:
    """Returns the rule for this file alone, among `names`."""
    namesakes = (each for each in names if each != name and name in each)
    is_plain = not set(name) & set("*?[") and not any(_is_file(name, each) for each in namesakes)
    return Rule(FILE.name, "=", name if is_plain else anchored(name))


def _is_file(glob: str, name: str) -> bool:
    return name == glob or matches([name], (glob,))


def _comparison_holds(cache: ResultCache, rule: Rule) -> Work[Flags]:
    named, is_pattern = column(cache.corpus, rule.name), rule.operator == "~"
    if named.kind == "text":
        return (yield from cache.find(_try_on_texts, rule, may_run_away=is_pattern))
    if named.kind == "number":  # remembered without its values: a preset's would not all fit
        scorer = cache.scorer if named == LOSS else None
        return (yield from cache.remember_work(_number_holds, rule, scorer))
    values = yield from named.values(cache)
    if named.kind == "field":
        _check_types(values, rule)
    if is_pattern:
        return (yield from cache.find(_search_cells, rule, may_run_away=True))
    if named == FILE and rule.operator in ("=", "!="):
        return cache.remember(lambda _, rule: _match_files(values, rule), rule)
    compared = rule._replace(is_quoted=True) if named.kind == "string" else rule
    return cache.remember(lambda _, rule: compare(values, rule), compared)


def _number_holds(cache: ResultCache, rule: Rule, _scorer: Scorer | None) -> Work[Flags]:
    """The scorer is here to be part of the key."""
    return compare((yield from column(cache.corpus, rule.name).values(cache)), rule)


def _match_files(values: Values, rule: Rule) -> Flags:
    found = np.array([_is_file(rule.value, name) for name in values.strings.decoded()], np.bool_)
    return values.by_document(found if rule.operator == "=" else ~found, False)


def _check_types(values: Values, rule: Rule) -> None:
    """Raises if the rule's value fits no cell of a field."""
    has_numbers, has_strings = bool(values.is_number.any()), bool(values.has_string.any())
    has_truths = bool((values.types == Type.TRUTH.value).any())
    if rule.operator == "~":
        fits = has_strings
    elif rule.number is not None:
        fits = has_numbers or (values.has_words and rule.operator == "=")
    elif rule.truth is not None:
        fits = has_truths or values.has_words
    else:
        fits = has_strings or (has_numbers and rule.is_quoted)
    if fits:
        return
    if values.has_words:
        raise SettingError(
            f"In the rule {str(rule)!r}, no {rule.name} spells a number. To compare text, put "
            f"the value in quotes."
        )
    raise _wrong_type(rule, "a number" if has_numbers else "true or false")


def _wrong_type(rule: Rule, kind: str) -> SettingError:
    other = "a pattern" if rule.operator == "~" else f"the text {rule.value!r}"
    return SettingError(f"In the rule {str(rule)!r}, {rule.name} is {kind}, and {other} is not.")


def _has_match(pattern: Any, text: str, place: int) -> bool:
    seconds = seconds_for(len(text))
    try:
        return bool(pattern.search(text, concurrent=True, timeout=seconds))
    except TimeoutError:
        raise Runaway(pattern.pattern, seconds, place) from None


def _compare_text(function: Any, value: bytes, text: bytes) -> bool:
    return bool(function(text, value))


def _try_on_texts(corpus: Corpus, rule: Rule) -> Work[Flags]:
    if rule.operator == "~":
        return for_each_document(corpus, f"Trying {rule}", _search_texts, rule, may_run_away=True)
    test = partial(_compare_text, COMPARISONS[rule.operator][0], encoded(rule.value))
    return of_each_text(corpus, f"Trying {rule}", test, bool)


def _search_texts(corpus: Corpus, rule: Rule) -> Work[Flags]:
    pattern, stage = compile_pattern(rule.value), f"Trying {rule}"
    result = np.zeros(corpus.document_count, np.bool_)
    yield Progress(stage)
    for documents, texts in texts_in_blocks(corpus):
        result[documents.start : documents.stop] = [
            _has_match(pattern, text.decode("utf-8", "surrogateescape"), document)
            for document, text in zip(documents, texts, strict=True)
        ]
        yield Progress(stage, documents.stop, corpus.document_count)
    return result


def _search_cells(corpus: Corpus, rule: Rule) -> Work[Flags]:
    """Tries a pattern on what is written. pyarrow's patterns lack much of the `regex` package's."""
    values = yield from column(corpus, rule.name).values(ResultCache(corpus))
    pattern, cells = (
        compile_pattern(rule.value),
        np.flatnonzero(values.has_string | values.is_number),
    )
    result = np.zeros(len(values.types), np.bool_)
    try:
        for first in range(0, len(cells), _STRINGS_AT_ONCE):
            yield Progress(f"Trying {rule}", first, len(cells))
            some = cells[first : first + _STRINGS_AT_ONCE].tolist()
            result[some] = [_has_match(pattern, values.written(cell), cell) for cell in some]
    except Runaway as runaway:
        document = values.by_document(np.arange(len(result)) == runaway.place, False).argmax()
        raise runaway.for_users(corpus, int(document)) from None
    holding: Flags = values.by_document(result, False)
    return holding
