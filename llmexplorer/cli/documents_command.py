"""The command that tells each document's fate."""

from argparse import Namespace
from collections.abc import Sequence
from itertools import chain

from llmexplorer.cli.opening import open_with_spec
from llmexplorer.cli.terminal import run, show, show_json_list, show_table, warn
from llmexplorer.core.base.units import counted
from llmexplorer.core.plan.plan import plan_with
from llmexplorer.core.recipe.explaining.fates import DocumentRow, document_rows

_LISTED_IN_TEXT = 30
_WIDEST_VALUE = 40


def documents(arguments: Namespace) -> None:
    opened = open_with_spec(arguments)
    corpus, count = opened.corpus, opened.corpus.document_count
    outcome = run(plan_with(corpus, opened.recipe, opened.spec)).outcome
    if outcome:
        warn(warning.for_commands() for warning in outcome.filtered.warnings)
    usual = count if arguments.json else _LISTED_IN_TEXT
    limit = usual if arguments.limit is None else arguments.limit
    blocks = document_rows(corpus, outcome, limit)
    if arguments.json:
        show_json_list("documents", blocks)
        return
    headings = "index", "source", "record", "tokens", "fate", "reason", "fields"
    show_table([headings, *map(_cells, chain.from_iterable(blocks))])
    summary = counted(count, "document")
    if outcome and outcome.kept_count < count:
        summary += f", {count - outcome.kept_count:,} dropped"
    show(summary + ("; --limit lists more" if limit < count else ""))


def _cells(row: DocumentRow) -> Sequence[object]:
    fields = ", ".join(f"{name}={_shortened(str(value))}" for name, value in row["fields"].items())
    place = row["index"], row["source"], row["record"]
    return *place, row["tokens"], row["fate"], row["reason"] or "", fields


def _shortened(value: str) -> str:
    return value if len(value) <= _WIDEST_VALUE else f"{value[: _WIDEST_VALUE - 1]}…"
