"""What PyTorch users call."""

import inspect
import operator
import os
import warnings
from collections.abc import Iterable, Sequence
from functools import cached_property
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.utils.data import DataLoader, Dataset

from llmexplorer.collating import BatchRows
from llmexplorer.core.base.arrays import Ids, Indices
from llmexplorer.core.base.errors import ExplorerError, SettingError
from llmexplorer.core.base.work import finish
from llmexplorer.core.building.builder import corpus_of_text
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.exports.reading.stored_export import open_side
from llmexplorer.core.plan.checks import find_problems
from llmexplorer.core.plan.plan import Plan
from llmexplorer.core.sampling.methods.sliding import SlidingWindows
from llmexplorer.core.sampling.shuffle import epoch_order
from llmexplorer.core.sampling.spec import SamplingSpec
from llmexplorer.core.sampling.streams.stretches import Stretches
from llmexplorer.core.sampling.trimming import is_trimmed
from llmexplorer.core.sampling.windows import Windows
from llmexplorer.core.tokenizers.base import Tokenizer
from llmexplorer.core.tokenizers.byte_level import END_OF_TEXT
from llmexplorer.core.tokenizers.registry import get_tokenizer

Pair = tuple[torch.Tensor, torch.Tensor]
Tensors = tuple[torch.Tensor, ...]  # inputs, targets and, if asked for, position_ids
_ORDERED_AT_ONCE = 4096  # rows; finding these costs little more than finding one


class _Spans(Sequence[torch.Tensor]):
    """Looks like the book's list of tensors, but makes each one when it is asked for."""

    def __init__(self, source: Corpus | Ids, windows: Windows, shift: int) -> None:
        self._source, self._windows, self._shift = source, windows, shift

    def __len__(self) -> int:
        return self._windows.count

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[each] for each in range(len(self))[index]]
        return torch.from_numpy(self.rows(range(len(self))[operator.index(index)]))

    def rows(self, numbers: int | Indices) -> Indices:
        """Returns a fresh copy of one window, or of many."""
        return np.array(self._every_window[numbers], np.int64)

    @cached_property
    def _every_window(self) -> Ids:
        tokens = self._source.tokens if isinstance(self._source, Corpus) else self._source
        spec = self._windows.spec
        at_every_token = np.lib.stride_tricks.sliding_window_view(tokens, spec.max_length)
        return at_every_token[self._shift :: spec.stride]

    def __getstate__(self) -> dict[str, Any]:
        # A view would be pickled as a copy of every window.
        return {name: value for name, value in vars(self).items() if name != "_every_window"}


def row_numbers(indices: Iterable[int], count: int) -> Indices:
    """Returns the indices as a list would read them: from the end if negative, and checked."""
    rows = range(count)
    return np.array([rows[index] for index in indices], np.int64)


class GPTDatasetV1(Dataset[Pair]):
    """The book's dataset of (input, target) windows, holding each token only once.

    `txt` is a string, or a corpus from `open_corpus`, which brings its own tokens.
    `tokenizer` is ours, a `tiktoken.Encoding`, or anything with `encode()`. A window has
    `max_length` tokens, and starts `stride` tokens after the last. The targets are shifted
    already, so `model(inputs, labels=targets)` in transformers would shift them twice.
    """

    def __init__(self, txt: str | Corpus, tokenizer: Any, max_length: int, stride: int) -> None:
        spec = SamplingSpec(max_length, stride)
        source = txt if isinstance(txt, Corpus) else _encode(txt, tokenizer)
        self._source, self._windows = source, SlidingWindows(spec, 0, len(source))
        self.input_ids: Sequence[torch.Tensor] = _Spans(source, self._windows, shift=0)
        self.target_ids: Sequence[torch.Tensor] = _Spans(source, self._windows, shift=1)

    def _tokens(self) -> Ids:
        return self._source.tokens if isinstance(self._source, Corpus) else self._source

    def __len__(self) -> int:
        return len(self.input_ids)

    def __getitem__(self, index: int) -> Pair:
        return self.input_ids[index], self.target_ids[index]

    def __getitems__(self, indices: Sequence[int]) -> list[Pair]:
        """Returns `[self[index] for index in indices]`. A `DataLoader` gets its batches so."""
        if type(self).__getitem__ is GPTDatasetV1.__getitem__ and len(indices):
            inputs, targets = self.input_ids, self.target_ids
            if type(inputs) is _Spans and type(targets) is _Spans:
                rows = row_numbers(indices, len(inputs))
                return BatchRows([inputs.rows(rows), targets.rows(rows)])
        return [self[index] for index in indices]  # as a subclass or other lists have them


def _encode(text: str, tokenizer: Any) -> Ids:
    if not isinstance(text, str):
        raise TypeError(
            f"txt must be a string or a corpus, not {type(text).__name__}. "
            f"For a file, pass open_corpus(path)."
        )
    if isinstance(tokenizer, Tokenizer):
        return finish(corpus_of_text(text, tokenizer)).tokens
    try:
        takes_specials = "allowed_special" in inspect.signature(tokenizer.encode).parameters
    except ValueError:  # native code need not have a signature
        takes_specials = False
    if takes_specials:
        specials = getattr(tokenizer, "special_tokens_set", {END_OF_TEXT})
        encoded = tokenizer.encode(text, allowed_special=specials)
    else:
        encoded = tokenizer.encode(text)
    return np.asarray(getattr(encoded, "ids", encoded), np.int64)


def create_dataloader_v1(
    txt: str | Corpus,
    batch_size: int = 4,
    max_length: int = 256,
    stride: int = 128,
    shuffle: bool = True,
    drop_last: bool = True,
    num_workers: int = 0,
) -> DataLoader[Pair]:
    """The book's loader, over GPT-2 tokens: `inputs, targets = next(iter(loader))`.

    `txt`, `max_length` and `stride` are those of `GPTDatasetV1`, and the rest the `DataLoader`'s.
    """
    spec = SamplingSpec(max_length, stride, batch_size, drop_last=bool(drop_last))
    dataset = GPTDatasetV1(txt, get_tokenizer(), max_length, stride)
    plan = Plan.of(spec, Stretches.whole(dataset._tokens()), None)
    if not plan.training.batch_count:
        problem = find_problems(plan)[0]
        if shuffle and not len(dataset):  # the DataLoader would refuse too, but obscurely
            raise SettingError(problem)
        warnings.warn(problem.for_python(), stacklevel=2)
    return DataLoader(
        dataset, spec.batch_size, shuffle=shuffle, drop_last=spec.drop_last, num_workers=num_workers
    )


class ExportDataset(Dataset[Tensors]):
    """The rows of a `batches` or `tokens` export, or of its shards, in the order written.

    The targets are shifted already: for a model of transformers, use `transformers_dataset`.
    `path`, `split` and `with_positions` are those of `load_batches`.
    The files are memory-mapped, and each `DataLoader` worker maps them for itself.
    """

    def __init__(
        self, path: str | os.PathLike[str], split: str = "train", *, with_positions: bool = False
    ) -> None:
        self._with_positions = with_positions
        self._path, self._split = Path(path).absolute(), split
        self._rows = open_side(self._path, split)
        self.meta: dict[str, Any] = self._rows.meta

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, index: int) -> Tensors:
        chosen = range(len(self))[index]
        if isinstance(index, slice):
            return self._tensors(np.array(chosen))
        return tuple(torch.from_numpy(column[0]) for column in self._columns(np.array([chosen])))

    def __getitems__(self, indices: Sequence[int]) -> list[Tensors]:
        """Returns `[self[index] for index in indices]`. A `DataLoader` gets its batches so."""
        if type(self).__getitem__ is ExportDataset.__getitem__ and len(indices):
            return BatchRows(self._columns(row_numbers(indices, len(self))))
        return [self[index] for index in indices]  # as a subclass has them

    def _columns(self, rows: Indices) -> list[Indices]:
        positions = [self._rows.position_ids(rows)] if self._with_positions else []
        return [*self._rows.pairs(rows), *positions]

    def _tensors(self, rows: Indices) -> Tensors:
        return tuple(map(torch.from_numpy, self._columns(rows)))

    def _batch(self, rows: Indices) -> Tensors:
        if not is_trimmed(self._rows.files[0].spec):
            return self._tensors(rows)
        width = self._rows.spans(rows).lengths.max()
        return tuple(torch.from_numpy(column[:, :width].copy()) for column in self._columns(rows))

    def __getstate__(self) -> dict[str, Any]:
        return {
            name: value for name, value in vars(self).items() if name not in ("_rows", "meta")
        } | {"export_id": self.meta["export_id"]}

    def __setstate__(self, state: dict[str, Any]) -> None:
        export_id = state.pop("export_id")
        vars(self).update(state)
        ExportDataset.__init__(self, self._path, self._split, with_positions=self._with_positions)
        if self.meta["export_id"] != export_id:
            raise ExplorerError(f"{self._path} was replaced while in use. Open it again.")


class _ExportedBatches(Sequence[Tensors]):
    def __init__(self, dataset: ExportDataset, epoch: int, firsts: range) -> None:
        self._dataset, self._epoch, self._firsts = dataset, epoch, firsts
        self._known = range(0), np.empty(0, np.int64)  # some places of the epoch, and their rows

    def __len__(self) -> int:
        return len(self._firsts)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return _ExportedBatches(self._dataset, self._epoch, self._firsts[index])
        first, meta, count = self._firsts[index], self._dataset.meta, len(self._dataset)
        size, (places, rows) = meta["batch_size"], self._known
        if first not in places:
            at_once = size * max(1, _ORDERED_AT_ONCE // size)
            places = range(count)[first - first % at_once :][:at_once]
            rows = epoch_order(count, meta["seed"], self._epoch, places)
            self._known = places, rows
        return self._dataset._batch(rows[first - places.start :][:size])


def load_batches(
    path: str | os.PathLike[str],
    split: str = "train",
    *,
    epoch: int = 0,
    with_positions: bool = False,
) -> Sequence[Tensors]:
    """`for inputs, targets in load_batches("out.pt")`: int64, read from disk as they are used.

    `path` is an export's file or folder, and `split` is "train" or "validation".
    The result has a length and takes an index, or a slice, which reads nothing either. Epoch 0 is
    the stored order, and each later one has the same rows in an order of its own.
    `with_positions` adds a third tensor, which counts from 0 in each document of a packed row.
    If the export was made with `trim`, each batch is as wide as its longest row.

    The targets are shifted already, so `model(inputs, labels=targets)` in transformers would shift
    them twice. Use `transformers_dataset` there.
    """
    if isinstance(epoch, bool) or not isinstance(epoch, Integral) or epoch < 0:
        raise SettingError(f"epoch must be a whole number from 0, not {epoch!r}.")
    dataset = ExportDataset(path, split, with_positions=with_positions)
    return _ExportedBatches(dataset, int(epoch), range(0, len(dataset), dataset.meta["batch_size"]))
