"""The command that lists documents, each with its fate."""

import json
from argparse import Namespace
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain

from llmexplorer.cli.opening import open_with_spec
from llmexplorer.cli.terminal import run, show, show_json_list, show_table, warn
from llmexplorer.core.base.units import counted
from llmexplorer.core.cache.results import ResultCache
from llmexplorer.core.columns.registry import column
from llmexplorer.core.plan.plan import plan_with
from llmexplorer.core.recipe.explaining.document_rows import (
    Rows,
    chosen_documents,
    document_rows,
    reader_of,
    sort_column,
)
from llmexplorer.core.recipe.outcome import Fate
from llmexplorer.core.recipe.scoring import with_model

_LISTED_IN_TEXT = 30
_WIDEST_VALUE, _WIDEST_SHOWN = 40, 100


def documents(arguments: Namespace) -> None:
    opened = open_with_spec(arguments)
    corpus, count = opened.corpus, opened.corpus.document_count
    # A wrong name fails before the long wait.
    columns = {name: column(corpus, name) for name in arguments.show or ()}
    if arguments.sort is not None:
        sort_column(corpus, arguments.sort)
    outcome = run(plan_with(corpus, opened.recipe, opened.spec)).outcome
    if outcome:
        warn(warning.for_commands() for warning in outcome.filtered.warnings)
    fates = [Fate[name.upper()] for name in arguments.fate or Fate.__members__]
    cache = with_model(
        outcome.cache if outcome else ResultCache(corpus), opened.recipe, opened.spec
    )
    chosen = run(chosen_documents(cache, outcome, fates, arguments.sort, arguments.descending))
    shown = {name: run(reader_of(cache, each)) for name, each in columns.items()}
    usual = count if arguments.json else _LISTED_IN_TEXT
    limit = usual if arguments.limit is None else arguments.limit
    blocks = document_rows(corpus, outcome, chosen[:limit], shown)
    if arguments.json:
        show_json_list("documents", map(_as_json, blocks))
        return
    headings = "index", "source", "record", "tokens", "fate", "reason", *(shown or ["fields"])
    show_table([headings, *chain.from_iterable(map(_cells, blocks))])
    summary = counted(count, "document")
    if outcome and outcome.kept_count < count:
        summary += f", {count - outcome.kept_count:,} dropped"
    if arguments.fate:
        summary += f"; {len(chosen):,} with the fate {' or '.join(arguments.fate)}"
    show(summary + ("; --limit lists more" if limit < len(chosen) else ""))


def _as_json(rows: Rows) -> str:
    """Returns the rows as objects. Encoding whole columns is several times as fast as each row."""
    columns = {
        "index": _encoded(rows.documents),
        "source": _encoded(rows.sources),
        "record": _encoded(rows.records),
        "tokens": _encoded(rows.tokens),
        "fields": _fields_as_json(rows.fields) if rows.fields else ["{}"] * len(rows.documents),
        "fate": _encoded(rows.fates),
        "reason": _encoded(rows.reasons),
        "duplicate_of": _encoded(rows.originals),
    }
    if rows.shown:
        columns["shown"] = _objects({name: _encoded(each) for name, each in rows.shown.items()})
    return ", ".join(_objects(columns))


def _encoded(values: Sequence[object]) -> list[str]:
    return json.dumps(values, separators=("\n", ":"))[1:-1].split("\n")  # strings escape theirs


def _objects(columns: Mapping[str, list[str]]) -> list[str]:
    layout = ", ".join(f"{json.dumps(name).replace('%', '%%')}: %s" for name in columns)
    return list(map(f"{{{layout}}}".__mod__, zip(*columns.values(), strict=True)))


def _fields_as_json(fields: Mapping[str, Sequence[object]]) -> list[str]:
    """Leaves out of each record the fields that it lacks."""
    columns = {name: _encoded(values) for name, values in fields.items()}
    if not any("null" in values for values in columns.values()):
        return _objects(columns)
    members = (
        ["" if value == "null" else key + value for value in values]
        for key, values in zip(
            [f"{json.dumps(n)}: " for n in columns], columns.values(), strict=True
        )
    )
    return [f"{{{', '.join(filter(None, record))}}}" for record in zip(*members, strict=True)]


def _cells(rows: Rows) -> Iterator[Sequence[object]]:
    for at, document in enumerate(rows.documents):
        fields = ", ".join(
            f"{name}={_shortened(str(values[at]), _WIDEST_VALUE)}"
            for name, values in rows.fields.items()
            if values[at] is not None
        )
        shown = [_cell(values[at]) for values in rows.shown.values()]
        place = document, rows.sources[at], rows.records[at]
        yield *place, rows.tokens[at], rows.fates[at], rows.reasons[at] or "", *(shown or [fields])


def _cell(value: object) -> object:
    if isinstance(value, float):
        return f"{value:.6g}"
    if type(value) is int:
        return value
    return "" if value is None else _shortened(str(value), _WIDEST_SHOWN)


def _shortened(value: str, widest: int) -> str:
    return value if len(value) <= widest else f"{value[: widest - 1]}…"
