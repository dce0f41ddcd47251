"""An export as the dicts that the models and the `Trainer` of transformers take."""

import os
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.utils.data import Dataset

from llmexplorer.core.base.arrays import Indices, blocks
from llmexplorer.core.exports.formats.rows.row_format import PADDING
from llmexplorer.core.exports.formats.rows.stored_rows import StoredSide
from llmexplorer.core.sampling.unshifted import row_widths, unshifted
from llmexplorer.core.sampling.windows import Spans
from llmexplorer.datasets import ExportDataset, row_numbers

Row = dict[str, torch.Tensor]


class _Shape(NamedTuple):
    """What rows must have in common to be stacked."""

    width: int
    is_packed: bool  # some row has several spans, so each needs a square mask

    @classmethod
    def of_spans(cls, spans: Spans) -> "_Shape":
        widths = row_widths(spans)
        return cls(int(widths.max()), len(spans.rows) > len(widths))

    @classmethod
    def of_side(cls, side: StoredSide) -> "_Shape":
        if not side.files[0].spec.by_document:
            return cls(side.meta["max_length"] + 1, False)
        shapes = [
            cls.of_spans(file.spans(np.arange(rows.start, rows.stop)))
            for file in side.files
            for rows in blocks(range(len(file)), 4 * file.span_count // max(1, len(file)) + 1)
        ]
        width = max((shape.width for shape in shapes), default=0)
        return cls(width, any(shape.is_packed for shape in shapes))


class TransformersDataset(Dataset[Row]):
    """Each row has `input_ids`, unshifted `labels`, `position_ids` and `attention_mask`."""

    def __init__(self, export: ExportDataset) -> None:
        self._export = export  # it maps the files anew in each worker
        self._shape = _Shape.of_side(export._rows)
        spec = export._rows.files[0].spec
        # Packed rows gain a column for each span, so one with many would widen all the others.
        self._fits_each_batch = spec.trim or self._shape.is_packed

    @property
    def meta(self) -> dict[str, Any]:
        return self._export.meta

    def __len__(self) -> int:
        return len(self._export)

    def __getitem__(self, index: Any) -> Any:
        """Returns a row that stacks with any other, or for a slice a list of such rows."""
        if isinstance(index, slice):
            return [self[each] for each in range(len(self))[index]]
        return self._read(row_numbers([index], len(self)), self._shape)[0]

    def __getitems__(self, indices: Sequence[int]) -> list[Row]:
        """Returns rows that need only stack with each other. A `DataLoader` gets its batches so."""
        if not len(indices):
            return []
        shape = None if self._fits_each_batch else self._shape
        return self._read(row_numbers(indices, len(self)), shape)

    def _read(self, rows: Indices, shape: _Shape | None) -> list[Row]:
        side = self._export._rows
        spans, (_, targets) = side.spans(rows), side.pairs(rows)
        width, is_packed = shape or _Shape.of_spans(spans)
        arrays = unshifted(spans, side.span_ids(rows), targets, width, self.meta.get(PADDING, 0))
        return [
            {
                "input_ids": ids,
                "labels": labels,
                "position_ids": positions,
                "attention_mask": _within_spans(numbers) if is_packed else (numbers > 0).long(),
            }
            for ids, labels, positions, numbers in zip(*map(torch.from_numpy, arrays), strict=True)
        ]


def _within_spans(span_numbers: torch.Tensor) -> torch.Tensor:
    """Returns a causal mask of shape (1, n, n) that hides the other spans.

    It is additive, since eager attention would add a boolean one to the scores as 0 and 1.
    """
    may_see = (span_numbers[:, None] == span_numbers).tril()
    return torch.where(may_see, 0.0, -torch.inf)[None]


def transformers_dataset(path: str | os.PathLike[str], split: str = "train") -> TransformersDataset:
    """`Trainer(model, train_dataset=transformers_dataset("out.pt")).train()` needs no collator.

    `path` is a `batches` or `tokens` export, or its shards, and `split` is "train" or "validation".
    The loss is that of the export's spans one by one: the labels are unshifted and masked, and
    packed documents do not see each other.
    """
    return TransformersDataset(ExportDataset(path, split))
