"""Hand a `DataLoader` a batch that was read whole, without cutting it up and stacking it again.

A `collate_fn` gets a list with a tuple of tensors for each row. Making those tensors, and stacking
them, takes several times as long as reading the rows. So the list makes them only when it is used.
torch's default `collate_fn` looks at the first item alone, to choose a function by its type from
`default_collate_fn_map`, and the one that we register there takes the arrays as they are.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch.utils.data._utils.collate import collate, collate_tensor_fn, default_collate_fn_map

from llmexplorer.core.base.arrays import Indices


class _FirstRow(tuple[torch.Tensor, ...]):
    """A tuple whose type leads the default `collate_fn` to `_collate_rows`."""

    def __reduce__(self) -> tuple[Any, ...]:
        return tuple, (tuple(self),)


class BatchRows(list[Any]):
    """The list of each row's (input, target), given the batch's (inputs, targets)."""

    def __init__(self, columns: list[Indices]) -> None:
        first = _FirstRow([torch.from_numpy(column[0]) for column in columns])
        # Native code that bypasses our methods then fails, instead of seeing a shorter batch.
        super().__init__([first] + [None] * (len(columns[0]) - 1))
        self.uncut_columns: list[Indices] | None = columns

    def cut(self) -> None:
        """Makes every row's tensors. From then on this is like any other list."""
        if self.uncut_columns is not None:
            others = (map(torch.from_numpy, column[1:]) for column in self.uncut_columns)
            super().__init__([tuple(self[0]), *zip(*others, strict=True)])
            self.uncut_columns = None

    def __getitem__(self, index: Any) -> Any:
        if type(index) is not int or index != 0:
            self.cut()
        return super().__getitem__(index)

    def __radd__(self, other: object) -> Any:
        self.cut()
        return NotImplemented  # the list on the left then joins the two in its usual way

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)


def _after_cutting(method: Callable[..., Any]) -> Callable[..., Any]:
    def call(*arguments: Any, **keywords: Any) -> Any:
        for argument in arguments:
            if isinstance(argument, BatchRows):
                argument.cut()
        return method(*arguments, **keywords)

    return call


_NEED_NO_ROWS = {"__new__", "__getattribute__", "__class_getitem__", "__len__"}
for _name, _method in vars(list).items():
    if callable(_method) and _name not in _NEED_NO_ROWS and _name not in vars(BatchRows):
        setattr(BatchRows, _name, _after_cutting(_method))


def _collate_rows(batch: Any, *, collate_fn_map: dict[Any, Callable[..., Any]]) -> Any:
    stacks_as_usual = (
        collate_fn_map.get(torch.Tensor) is collate_tensor_fn and tuple not in collate_fn_map
    )
    if isinstance(batch, BatchRows) and batch.uncut_columns is not None and stacks_as_usual:
        # Copies, as stacking makes: the caller may still use the rows, or collate them again.
        return [torch.from_numpy(column).clone() for column in batch.uncut_columns]
    first, *others = batch
    return collate([tuple(first), *others], collate_fn_map=collate_fn_map)


default_collate_fn_map[_FirstRow] = _collate_rows
