"""The current batch on the clipboard, as tensors."""

from dataclasses import replace

from PySide6.QtGui import QGuiApplication

from llmexplorer.core.plan.rows import rows_of
from llmexplorer.core.sampling.literal import tensor_literal
from llmexplorer.core.sampling.trimming import batch_width
from llmexplorer.gui.pages.sampling.wording import listed
from llmexplorer.gui.state.requests import Notice
from llmexplorer.gui.state.state import State

MOST_COPIED_IDS = 65_536  # in a tensor; more would stall the app


def copy_whole_batch(state: State) -> None:
    """Copies the tensors that an export has for this method."""
    positions = ["position_ids"] if state.plan.spec.by_document else []
    copy_batch(state, "inputs", "targets", *positions)


def copy_batch(state: State, *names: str) -> None:
    """Copies one tensor of `Rows` as a bare literal, or several as assignments."""
    side, batch_index = state.side, state.batch_index
    batches = state.batches_of(side)
    if batches is None or batch_index is None:
        return
    rows = side.rows_of(range(batch_index, batch_index + 1))
    length = batch_width(side, batches.windows_at(rows))
    if len(rows) * length > MOST_COPIED_IDS:
        text = (
            f"A tensor of at most {MOST_COPIED_IDS:,} IDs can be copied, and this one has "
            f"{len(rows) * length:,}. Export the current batch instead."
        )
        state.requests.notice.emit(Notice(text, "warning"))
        return
    as_wide = replace(state.plan, spec=replace(state.plan.spec, max_length=length))
    tensors = rows_of(state.corpus, as_wide, batches.spans(rows))
    literals = {name: tensor_literal(getattr(tensors, name)) for name in names}
    if len(names) == 1:
        text = literals[names[0]]
    else:
        text = "\n".join(_assignment(name, literals[name]) for name in names)
    QGuiApplication.clipboard().setText(text)
    said = f"Copied the {listed(names)} of batch {batch_index:,}."
    state.requests.notice.emit(Notice(said, "note"))


def _assignment(name: str, literal: str) -> str:
    start = f"{name} = "
    return start + literal.replace("\n", "\n" + " " * len(start))
