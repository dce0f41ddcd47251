"""All that the commands print, never as raw text. Only results use standard output."""

import json
import sys
from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

from llmexplorer.core.base.visible import terminal_safe
from llmexplorer.core.base.work import Progress, Work, finish
from llmexplorer.core.scoring import cost
from llmexplorer.core.tokenizers import downloads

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


def show_json_list(key: str, blocks: Iterable[str]) -> None:
    """Prints an object with one list, some encoded items at a time: it may not fit in memory."""
    sys.stdout.write(f"{{{json.dumps(key)}: [")
    for position, items in enumerate(filter(None, blocks)):
        sys.stdout.write(f"{', ' if position else ''}{items}")
    print("]}")


def show_table(rows: Iterable[Sequence[object]]) -> None:
    """Prints aligned columns: numbers to the right, text to the left."""
    columns = [_aligned(column) for column in zip(*rows, strict=True)]
    for row in zip(*columns, strict=True):
        print("  ".join(row).rstrip())


def _aligned(column: Sequence[object]) -> list[str]:
    cells = [f"{cell:,}" if isinstance(cell, int) else terminal_safe(str(cell)) for cell in column]
    is_numeric = all(isinstance(cell, int) for cell in column[1:])  # below the heading
    width = min(40, max(map(len, cells)))
    return [cell.rjust(width) if is_numeric else cell.ljust(width) for cell in cells]


def quoted(piece: str) -> str:
    """Returns the piece in quotes, which show where its spaces are."""
    return f"'{piece}'"


def run(work: Work[T]) -> T:
    """Returns the result of `work`, run under a progress bar if someone is watching."""
    bar: Any = None
    stage = ""

    def report(progress: Progress) -> None:
        nonlocal bar, stage
        if progress.stage != stage:
            stage = progress.stage
            if bar is not None:
                bar.close()
            bar = _bar(stage) if progress.total and sys.stderr.isatty() else None
            if stage.startswith((downloads.STAGE, cost.ANNOUNCED)):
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
