"""Get the text back from an export's rows, with the settings that give those rows again."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from llmexplorer.core.base.arrays import Ids, Indices, blocks, token_blocks
from llmexplorer.core.base.problems import Kind, Problem
from llmexplorer.core.base.units import counted
from llmexplorer.core.exports.formats.rows.side_record import MOST_UNUSED_IDS
from llmexplorer.core.exports.formats.rows.stored_rows import StoredSide
from llmexplorer.core.exports.layout import boundaries
from llmexplorer.core.exports.layout.added_bos import without_tokens
from llmexplorer.core.exports.layout.boundaries import edges_of_flags, edges_within
from llmexplorer.core.exports.layout.format import Contents, TokenStream
from llmexplorer.core.exports.layout.manifest import VALIDATION
from llmexplorer.core.exports.layout.meta import (
    CUT,
    HAS_MASKED_TURNS,
    Meta,
    has_masks,
    has_validation,
    spec_of,
)
from llmexplorer.core.sampling.batches import IGNORED, cell_positions
from llmexplorer.core.sampling.spec import SamplingSpec
from llmexplorer.core.sampling.streams.runs import counting


def join_sides(meta: Meta, sides: list[Contents]) -> Contents:
    """Joins training and validation into the corpus that they were, if both have all rows."""
    warnings = [warning for side in sides for warning in side.warnings]
    if len(sides) == 2 and not any("rows" in warning.facts for warning in warnings):
        training, validation = sides
        count, lost = training.streams[0].count, sum(each.facts["tokens"] for each in warnings)

        def joined(first: Indices | None, second: Indices | None) -> Indices | None:
            return None if first is None or second is None else np.append(first, second + count)

        return Contents(
            training.streams + validation.streams,
            spec_of(meta),
            [_truncated(lost)] if lost else [],
            joined(training.document_ends, validation.document_ends),
            count if CUT in meta else None,
            joined(training.answer_edges, validation.answer_edges),
            joined(training.masked_edges, validation.masked_edges),
        )
    if has_validation(meta) and meta.get("split") != VALIDATION:
        sides[0].warnings.append(Problem(Kind.PARTIAL_EXPORT, "Only the training side is shown."))
    return sides[0]


def _truncated(token_count: int) -> Problem:
    message = (
        f"This export holds only the start of each long document: truncation left out "
        f"{counted(token_count, 'token')}. Its batches are the same."
    )
    return Problem(Kind.PARTIAL_EXPORT, message, facts={"tokens": token_count})


def text_of_side(path: Path, rows: StoredSide, side: Meta) -> Contents:
    """Returns one side's text. `side` is what `side_record` stored."""
    spec = replace(spec_of(rows.meta), validation=0, split_at_document=False)
    if rows.files[0].whole_side is not None or side.get("unused_ids") is not None:
        return _whole_side(path, rows, side, spec)
    cause = _why_partial(rows, side)
    spec, length, spans = replace(spec, bos=False), spec.max_length + 1, _StoredSpans(rows)
    if spec.by_document or has_masks(rows.meta) or spec.shuffle or spec.stride > length:
        return _scattered(path, spans, side, spec, cause)
    span = range(int(spans.starts[0]), int(spans.starts[-1]) + length)
    stream = TokenStream(path, spans.in_text_order(spans.starts, span, []), len(span))
    warning = (
        f"This export holds only the tokens {span[0]:,} to {span[-1]:,} of its corpus. {cause}"
    )
    partial = Problem(Kind.PARTIAL_EXPORT, warning, facts={"rows": len(rows)})
    answers = _listed_within(side, boundaries.ANSWERS, spans.starts[:1], np.array([len(span)]))
    return Contents([stream], spec, [partial], answer_edges=answers)


def _listed_within(side: Meta, key: str, starts: Indices, lengths: Indices) -> Indices | None:
    """Returns a stored list of edges, for a text that is these stretches end to end."""
    edges = boundaries.unpacked(side, key)
    return None if edges is None else edges_within(edges, starts - side["first_token"], lengths)


def _whole_side(path: Path, rows: StoredSide, side: Meta, spec: SamplingSpec) -> Contents:
    new_index = _index_map(boundaries.unpacked(side, boundaries.CUT_OFF))
    span = range(int(new_index(np.array([side["token_count"]]))[0]))
    if (tokens := rows.files[0].whole_side) is not None:
        stream = token_blocks(tokens, span)
    else:
        spans = _StoredSpans(rows)
        starts = new_index(spans.starts - side["first_token"])
        stream = spans.in_text_order(starts, span, side["unused_ids"])
    ends, answers, masked, bos = (
        None if (stored := boundaries.unpacked(side, key)) is None else new_index(stored)
        for key in (boundaries.KEY, *boundaries.MARKS, boundaries.BOS)
    )
    lost = side["token_count"] - len(span)
    warnings = [_truncated(lost)] if lost else []
    streams = [TokenStream(path, stream, len(span))]
    contents = Contents(streams, spec, warnings, ends, None, answers, masked)
    return contents if bos is None else without_tokens(contents, bos)


def index_in_text(side: Meta) -> Callable[[Indices], Indices]:
    """Maps positions in the exported stream to token indices in the reopened text of a side."""
    new_index = _index_map(boundaries.unpacked(side, boundaries.CUT_OFF))
    stored = boundaries.unpacked(side, boundaries.BOS)
    bos = np.empty(0, np.int64) if stored is None else new_index(stored)

    def index(positions: Indices) -> Indices:
        places = new_index(positions - side["first_token"])
        return places - bos.searchsorted(places)

    return index


def _index_map(cut_off: Indices | None) -> Callable[[Indices], Indices]:
    """Maps indices in a text to those in the same text without the `cut_off` stretches.

    >>> _index_map(np.array([2, 5]))(np.array([1, 5, 7])).tolist()  # without tokens 2, 3 and 4
    [1, 2, 4]
    """
    if cut_off is None:
        return lambda positions: positions
    starts, stops = np.append([0, 0], cut_off).reshape(-1, 2).T
    gone = np.cumsum(stops - starts)

    def new_index(positions: Indices) -> Indices:
        last = starts.searchsorted(positions, "right") - 1
        moved: Indices = np.maximum(positions, stops[last]) - gone[last]
        return moved

    return new_index


def _scattered(
    path: Path, spans: "_StoredSpans", side: Meta, spec: SamplingSpec, cause: str
) -> Contents:
    """Returns a text that is just the spans, with settings that make the same rows of it."""
    length, order = spec.max_length + 1, np.arange(len(spans.starts))
    if spec.method == "pack":  # best fit fills some of its windows as it filled them among all
        order = np.argsort(spans.starts)
    if spec.by_document:
        warning = "This export holds only some windows, so each of their spans is a document here."
        if spec.method == "pack" and spec.shuffle:
            warning += " The rows are the same, but in the order of packing."
        spec = replace(spec, stride=spec.max_length, shuffle=False)
    else:
        chance = f"seed {spec.seed}" if spec.shuffle else "unshuffled"
        warning = (
            f"This export holds only scattered windows (stride {spec.stride:,}, {chance}), "
            f"so its rows stand one after another here, at stride {length:,}."
        )
        spec = replace(spec, stride=length, shuffle=False)
    partial = Problem(Kind.PARTIAL_EXPORT, f"{warning} {cause}", facts={"rows": len(spans.rows)})
    stream = TokenStream(path, spans.end_to_end(order), int(spans.sizes.sum()))
    contents = Contents([stream], spec, [partial], span_order=order)
    if spec.by_document or spec.loss != "all":
        contents.document_ends = np.cumsum(spans.sizes[order])
    contents.answer_edges, contents.masked_edges = (
        _listed_within(side, key, spans.starts[order], spans.sizes[order])
        for key in boundaries.MARKS
    )
    if spec.loss != "all" and contents.answer_edges is None:
        contents.answer_edges = spans.edges_in_loss(order)
    if spans.rows.meta.get(HAS_MASKED_TURNS) and contents.masked_edges is None:
        # A lone shard does not say why a target is out of the loss, so each such one stays out.
        contents.masked_edges = np.concatenate([[0], spans.edges_in_loss(order), [stream.count]])
    return contents


def _why_partial(rows: StoredSide, side: Meta) -> str:
    """Says why the rows lack some of the text. It is never truncation, which is recorded."""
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


class _StoredSpans:
    """All the spans of a side, numbered as they are stored, each with the token after it."""

    def __init__(self, rows: StoredSide) -> None:
        self.rows, self._most_tokens = rows, rows.meta["max_length"] + 1
        each = [file.spans(np.arange(len(file))) for file in rows.files]
        self.starts = np.concatenate([spans.starts for spans in each])
        self.sizes = np.concatenate([spans.lengths for spans in each]) + 1
        self._firsts = np.cumsum([0, *(file.span_count for file in rows.files)])

    def _ids(self, numbers: Indices) -> Indices:
        sizes, file_numbers = self.sizes[numbers], self._firsts.searchsorted(numbers, "right") - 1
        ids, places = np.empty(sizes.sum(), np.int64), np.cumsum(sizes) - sizes
        for file_number in np.unique(file_numbers):
            own = file_numbers == file_number
            found = self.rows.files[file_number].span_ids(numbers[own] - self._firsts[file_number])
            ids[counting(places[own], sizes[own])] = found
        return ids

    def _in_blocks(self, order: Indices) -> Iterator[Indices]:
        return (
            order[each.start : each.stop] for each in blocks(range(len(order)), self._most_tokens)
        )

    def end_to_end(self, order: Indices) -> Iterator[Ids]:
        return map(self._ids, self._in_blocks(order))

    def edges_in_loss(self, order: Indices) -> Indices:
        """Returns the edges of what the targets do not mask, with the spans in this order."""
        edges, before = [], 0
        for rows in self._in_blocks(np.arange(len(self.rows))):
            spans, (_, targets) = self.rows.spans(rows), self.rows.pairs(rows)
            counts = targets[cell_positions(spans, targets.shape[1]) >= 0] != IGNORED
            flags = np.insert(counts, np.cumsum(spans.lengths) - spans.lengths, False)
            edges.append(before + edges_of_flags(flags))
            before += len(flags)
        places = np.cumsum(self.sizes) - self.sizes
        return edges_within(np.concatenate(edges), places[order], self.sizes[order])

    def in_text_order(self, starts: Indices, span: range, unused: list[int]) -> Iterator[Ids]:
        """Lays the spans at `starts`, and fills what they leave open from `unused`."""
        done, used = span.start, 0
        for numbers in self._in_blocks(np.argsort(starts)):
            first, last = min(done, int(starts[numbers[0]])), numbers[-1]
            stretch = np.full(starts[last] + self.sizes[last] - first, -1, np.int64)
            stretch[counting(starts[numbers] - first, self.sizes[numbers])] = self._ids(numbers)
            stretch = stretch[done - first :]
            gaps = np.flatnonzero(stretch < 0)
            stretch[gaps] = unused[used : used + len(gaps)]
            done, used = done + len(stretch), used + len(gaps)
            yield stretch
        yield np.array(unused[used:], np.int64)
