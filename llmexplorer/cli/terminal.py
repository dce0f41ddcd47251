"""Results to standard output; progress and warnings to standard error. Nothing prints raw text."""

import json
import sys
from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

from llmexplorer.core.tokenizers import downloads
from llmexplorer.core.visible import terminal_safe
from llmexplorer.core.work import Progress, Work, finish

T = TypeVar("T")


def show(line: str = "") -> None:
    print(terminal_safe(line))


def say(line: str) -> None:
    print(terminal_safe(line), file=sys.stderr)


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        say(f"warning: {warning}")


def show_json(**result: object) -> None:
    print(json.dumps(result))


def show_table(rows: Iterable[Sequence[object]]) -> None:
    """Aligned columns: numbers to the right, text to the left."""
    listed = list(rows)
    cells = [
        [f"{cell:,}" if isinstance(cell, int) else terminal_safe(str(cell)) for cell in row]
        for row in listed
    ]
    widths = [min(40, max(map(len, column))) for column in zip(*cells, strict=True)]
    numeric = [
        all(isinstance(cell, int) for cell in column[1:]) for column in zip(*listed, strict=True)
    ]
    for row in cells:
        padded = map(lambda c, w, n: c.rjust(w) if n else c.ljust(w), row, widths, numeric)
        print("  ".join(padded).rstrip())


def quoted(piece: str) -> str:
    """Quotes show where a piece's spaces are."""
    return f"'{piece}'"


def run(work: Work[T]) -> T:
    """Finish `work`, under a progress bar if someone is watching."""
    bar: Any = None
    stage = ""

    def report(progress: Progress) -> None:
        nonlocal bar, stage
        if progress.stage != stage:
            stage = progress.stage
            if bar is not None:
                bar.close()
            bar = _bar(stage) if progress.total and sys.stderr.isatty() else None
            if stage.startswith(downloads.STAGE):
                say(f"{stage}…")
        if bar is not None:
            bar.update(progress.fraction - bar.n)

    try:
        return finish(work, report)
    finally:
        if bar is not None:
            bar.close()


def _bar(stage: str) -> Any:
    from tqdm import tqdm

    layout = "{l_bar}{bar}| {remaining} left"
    return tqdm(desc=terminal_safe(stage), total=1, leave=False, delay=0.3, bar_format=layout)
