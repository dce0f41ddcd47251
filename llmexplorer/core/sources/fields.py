"""Which field of a record holds its text."""

from collections.abc import Sequence

from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.problems import Fix, Kind, Problem
from llmexplorer.core.sources import texts

LARGEST_RECORD = texts.LARGEST_RECORD


def field_needed(message: str, choices: Sequence[str]) -> ExplorerError:
    fix = Fix("Choose one", asks=("field",))
    return ExplorerError(Problem(Kind.FIELD_NEEDED, message, fix, {"choices": list(choices)}))


def choose_field(
    name: str, fields: Sequence[str], strings: Sequence[str], wanted: str | None
) -> str:
    """`strings` are the fields that hold strings. Nested ones are written "outer.inner"."""
    sought = "text" if wanted is None else wanted
    matching = sorted(
        (field for field in fields if field.strip().lower() == sought.strip().lower()),
        key=lambda field: field != sought,
    )
    if matching:
        return matching[0]
    if wanted is None and len(strings) == 1:
        return strings[0]
    problem = "has no field named 'text'" if wanted is None else f"has no field {wanted!r}"
    if not strings:
        found = ", ".join(fields[:20]) or "none"
        raise ExplorerError(f"{name} {problem}, and none that holds a string. Its fields: {found}.")
    listed = ", ".join(strings[:20])
    raise field_needed(f"{name} {problem}. These hold text: {listed}.", strings)


def too_large(name: str, where: str) -> ExplorerError:
    return ExplorerError(
        f"{name}, {where}: a record is over the limit of {LARGEST_RECORD:,} characters. "
        f"Split it, or save it as a text file of its own."
    )
