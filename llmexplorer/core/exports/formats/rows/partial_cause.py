"""Why an export's rows do not give its whole text back, as far as its meta tells."""

from llmexplorer.core.exports.formats.rows.stored_rows import StoredSide
from llmexplorer.core.exports.layout.meta import Meta, spec_of
from llmexplorer.core.exports.layout.side_record import MOST_UNUSED_IDS
from llmexplorer.core.sampling.spec import SamplingSpec


def why_partial(rows: StoredSide, side: Meta) -> str:
    """Returns a sentence. Truncation is never the cause: what it cuts off is recorded."""
    if side.get("is_shard"):
        return "It is a single shard: open its folder for the rest."
    spec, first = spec_of(rows.meta), rows.meta["first_batch"]
    last = first + (len(rows) - 1) // spec.batch_size
    batches = f"batch {first:,}" if first == last else f"batches {first:,} to {last:,}"
    losses = _large_losses(spec)
    if first or not losses or _lacks_sliding_rows(spec, len(rows), side["token_count"]):
        return f"It was exported as a range: {batches}."
    too_many = f"Over {MOST_UNUSED_IDS:,} tokens are in no row, because of {' or '.join(losses)}"
    # How many windows the documents gave is not stored, so only a short batch proves the end.
    if spec.by_document and not len(rows) % spec.batch_size:
        return f"{too_many}, or it was exported as a range: {batches}."
    return f"{too_many}."


def _large_losses(spec: SamplingSpec) -> list[str]:
    """Returns the settings that can leave out more tokens than an export keeps beside its rows."""
    length, losses = spec.max_length + 1, []
    has_gaps = spec.uses_stride and spec.stride > length
    if has_gaps:
        losses.append("the stride's gaps")
    if spec.drop_last and spec.batch_size > 1 and spec.batch_size * length > MOST_UNUSED_IDS:
        losses.append("drop_last")
    if not spec.by_document and not has_gaps and length > MOST_UNUSED_IDS:
        losses.append("the tail after the last window")
    return losses


def _lacks_sliding_rows(spec: SamplingSpec, row_count: int, token_count: int) -> bool:
    if spec.by_document:
        return False
    windows = len(range(0, token_count - spec.max_length, spec.stride))
    dropped = windows % spec.batch_size if spec.drop_last else 0
    return row_count < windows - dropped
