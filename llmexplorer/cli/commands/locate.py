"""The command that leads from a batch back to its files, records and text."""

from argparse import Namespace

from llmexplorer.cli.opening import open_as_asked
from llmexplorer.cli.terminal import run, show, show_json, warn
from llmexplorer.core.base.errors import SettingError
from llmexplorer.core.base.problems import Kind
from llmexplorer.core.base.units import counted
from llmexplorer.core.base.visible import visible
from llmexplorer.core.corpus.places import without_idle_keys
from llmexplorer.core.locating import locate as locate_batch
from llmexplorer.core.locating import stored_export

_SHOWN_AT_EACH_END = 45  # characters


def locate(arguments: Namespace) -> None:
    batch, epoch, split = arguments.batch, arguments.epoch, arguments.split
    if epoch < 0:
        raise SettingError(f"--epoch counts from 0, so there is no epoch {epoch}.")
    opened = open_as_asked(arguments)
    # Stored rows are read as they are, however little of their text can be shown.
    idle = Kind.PARTIAL_EXPORT if stored_export(opened) else None
    warn(each.for_commands() for each in opened.corpus.facts.warnings if each.kind is not idle)
    rows = run(locate_batch(opened, split, batch, epoch))
    if arguments.json:
        listed = [[without_idle_keys(origin._asdict()) for origin in row] for row in rows]
        show_json(batch=batch, epoch=epoch, split=split, rows=listed)
        return
    side = "Training" if split == "train" else "Validation"
    show(f"{side} batch {batch:,} of epoch {epoch:,}: {counted(len(rows), 'row')}")
    for number, row in enumerate(rows):
        show()
        show(f"row {number:,}")
        for origin in row:
            show(f"  {origin.place}")
            show(f"    {visible(_shortened(origin.text), ' ')}")


def _shortened(text: str) -> str:
    if len(text) <= 2 * _SHOWN_AT_EACH_END + 3:
        return text
    return f"{text[:_SHOWN_AT_EACH_END]} … {text[-_SHOWN_AT_EACH_END:]}"
