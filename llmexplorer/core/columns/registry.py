"""Every column, by name. Listing them, or looking one up, computes nothing."""

from llmexplorer.core.base.errors import SettingError
from llmexplorer.core.columns.built_in import BYTES_PER_TOKEN, FILE, TEXT, TOKENS, field_column
from llmexplorer.core.columns.column import Column
from llmexplorer.core.corpus.corpus import Corpus

# These keep their names. A field that is called the same is `record.NAME`.
BUILT_IN = {each.name: each for each in (TEXT, TOKENS, BYTES_PER_TOKEN, FILE)}
# A new computed column goes here. It leaves its name to a field, and is always `signal.NAME` too.
SIGNALS: list[Column] = []


def columns_of(corpus: Corpus) -> dict[str, Column]:
    """Returns the columns of this corpus, each under the shortest name that means it."""
    columns = dict(BUILT_IN)
    for each in field_columns(corpus):
        columns.setdefault(each.name, each)
    for each in SIGNALS:
        columns[f"signal.{each.name}" if each.name in columns else each.name] = each
    return columns


def field_columns(corpus: Corpus) -> list[Column]:
    fields = corpus.facts.field_names
    return [field_column(f"record.{each}" if each in BUILT_IN else each, each) for each in fields]


def column(corpus: Corpus, name: str) -> Column:
    """Returns the column of `corpus` that `name` means, or raises with the names that there are."""
    ours = BUILT_IN | {f"signal.{each.name}": each for each in SIGNALS}
    if name in ours:
        return ours[name]
    path = name.removeprefix("record.")
    for field in (name, path):
        if field in corpus.facts.field_names:
            return field_column(name, field)
    if f"signal.{name}" in ours:
        return ours[f"signal.{name}"]
    cause = f"No document has {name!r}"
    for key in corpus.facts.report.unkept_keys:
        if path == key or path.startswith(f"{key}."):
            cause = f"{key!r} holds lists or binary data, and those are not fields"
    raise SettingError(f"{cause}. The names are: {', '.join(columns_of(corpus))}.")
