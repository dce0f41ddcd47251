"""What to export, and where."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from llmexplorer.core.errors import ExplorerError, SettingError
from llmexplorer.core.sampling import Windows
from llmexplorer.core.units import counted

FORMATS = {"batches": "inputs and targets, written out"}


@dataclass(frozen=True)
class ExportSettings:
    out: Path
    format: str = "batches"
    batches: slice = field(default_factory=lambda: slice(None))
    force: bool = False

    def chosen_batches(self, windows: Windows) -> range:
        chosen = range(windows.batch_count)[self.batches]
        if not chosen:
            raise ExplorerError(
                f"The range holds no batch: there are {counted(windows.batch_count, 'batch')}, "
                f"numbered from 0. Choose a range within 0:{windows.batch_count}."
            )
        return chosen


def parse_batch_range(text: str) -> slice:
    match = re.fullmatch(r" *(-?\d+)? *: *(-?\d+)? *", text)
    if not match:
        raise SettingError(f"{text!r} is no range of batches. Write A:B, such as 0:10 or -5:.")
    return slice(*(None if bound is None else int(bound) for bound in match.groups()))
