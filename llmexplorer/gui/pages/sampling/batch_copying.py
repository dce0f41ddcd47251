"""The current batch on the clipboard, as tensors."""

from PySide6.QtGui import QGuiApplication

from llmexplorer.core.sampling.batches import IGNORED, fill_rows
from llmexplorer.core.sampling.literal import tensor_literal
from llmexplorer.core.sampling.placing import gathered
from llmexplorer.gui.state.requests import Notice
from llmexplorer.gui.state.state import State

MOST_COPIED_IDS = 65_536  # in a tensor; more would stall the app


def copy_batch(state: State, *names: str) -> None:
    """Copies "inputs" or "targets" as a bare literal, or both as two assignments."""
    side, batch_index = state.side, state.batch_index
    batches = state.batches_of(side)
    if batches is None or batch_index is None:
        return
    rows, length = side.rows_of(range(batch_index, batch_index + 1)), side.spec.max_length
    if len(rows) * length > MOST_COPIED_IDS:
        text = (
            f"A tensor of at most {MOST_COPIED_IDS:,} IDs can be copied, and this one has "
            f"{len(rows) * length:,}. Export the current batch instead."
        )
        state.requests.notice.emit(Notice(text, "warning"))
        return
    tokens, spans = gathered(state.plan.stream, batches.spans(rows))
    padding = state.corpus.tokenizer.end_of_text or 0
    literals = {
        "inputs": tensor_literal(fill_rows(tokens, spans, length, padding)),
        "targets": tensor_literal(fill_rows(tokens[1:], spans, length, IGNORED)),
    }
    if len(names) == 1:
        text = literals[names[0]]
    else:
        text = "\n".join(_assignment(name, literals[name]) for name in names)
    QGuiApplication.clipboard().setText(text)
    said = f"Copied the {' and '.join(names)} of batch {batch_index:,}."
    state.requests.notice.emit(Notice(said, "note"))


def _assignment(name: str, literal: str) -> str:
    start = f"{name} = "
    return start + literal.replace("\n", "\n" + " " * len(start))
