"""What PyTorch users call."""

import inspect
import operator
import os
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.utils.data import DataLoader, Dataset

from llmexplorer.core.base.arrays import Ids
from llmexplorer.core.base.errors import ExplorerError, SettingError
from llmexplorer.core.base.work import finish
from llmexplorer.core.corpus.building import corpus_of_text
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.exports.stored_export import open_side
from llmexplorer.core.plan.checks import find_problems
from llmexplorer.core.plan.plan import Plan
from llmexplorer.core.sampling.sliding import SlidingWindows
from llmexplorer.core.sampling.spec import SamplingSpec
from llmexplorer.core.sampling.stream import Stream
from llmexplorer.core.sampling.windows import Windows
from llmexplorer.core.tokenizers.base import Tokenizer
from llmexplorer.core.tokenizers.byte_level import END_OF_TEXT
from llmexplorer.core.tokenizers.registry import get_tokenizer

Pair = tuple[torch.Tensor, torch.Tensor]


class _Spans(Sequence[torch.Tensor]):
    """Looks like the book's list of tensors, but makes each one when it is asked for."""

    def __init__(self, source: Corpus | Ids, windows: Windows, shift: int) -> None:
        self._source, self._windows, self._shift = source, windows, shift

    def __len__(self) -> int:
        return self._windows.count

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[each] for each in range(len(self))[index]]
        (span,) = self._windows.spans(range(len(self))[operator.index(index)])
        tokens = self._source.tokens if isinstance(self._source, Corpus) else self._source
        shifted = tokens[span.start + self._shift : span.inputs.stop + self._shift]
        return torch.from_numpy(np.array(shifted, np.int64))


class GPTDatasetV1(Dataset[Pair]):
    """The book's dataset of (input, target) windows, holding each token only once.

    `txt` is a string, or a corpus from `open_corpus`, which brings its own tokens.
    `tokenizer` is ours, a `tiktoken.Encoding`, or anything with `encode()`.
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
    """The book's loader, over GPT-2 tokens: `inputs, targets = next(iter(loader))`."""
    spec = SamplingSpec(max_length, stride, batch_size, drop_last=bool(drop_last))
    dataset = GPTDatasetV1(txt, get_tokenizer(), max_length, stride)
    plan = Plan.of(spec, Stream.whole(dataset._tokens()), None)
    if not plan.training.batch_count:
        problem = find_problems(plan)[0]
        if shuffle and not len(dataset):  # the DataLoader would refuse too, but obscurely
            raise SettingError(problem)
        warnings.warn(problem.for_python(), stacklevel=2)
    return DataLoader(
        dataset, spec.batch_size, shuffle=shuffle, drop_last=spec.drop_last, num_workers=num_workers
    )


class ExportDataset(Dataset[Pair]):
    """The rows of a `batches` or `tokens` export, or of its shards, in the order written.

    The files are memory-mapped, and each `DataLoader` worker maps them for itself.
    """

    def __init__(self, path: str | os.PathLike[str], split: str = "train") -> None:
        self._path, self._split = Path(path).absolute(), split
        self._rows = open_side(self._path, split)
        self.meta: dict[str, Any] = self._rows.meta

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, index: int) -> Pair:
        row = range(len(self))[index]
        inputs, targets = self._pairs(range(row, row + 1))
        return inputs[0], targets[0]

    def _pairs(self, rows: range) -> Pair:
        inputs, targets = self._rows.pairs(np.arange(rows.start, rows.stop))
        return torch.from_numpy(inputs), torch.from_numpy(targets)

    def __getstate__(self) -> dict[str, Any]:
        return {
            name: value for name, value in vars(self).items() if name not in ("_rows", "meta")
        } | {"export_id": self.meta["export_id"]}

    def __setstate__(self, state: dict[str, Any]) -> None:
        export_id = state.pop("export_id")
        vars(self).update(state)
        ExportDataset.__init__(self, self._path, self._split)
        if self.meta["export_id"] != export_id:
            raise ExplorerError(f"{self._path} was replaced while in use. Open it again.")


class _ExportedBatches(Sequence[Pair]):
    def __init__(self, dataset: ExportDataset) -> None:
        self._dataset = dataset
        self._firsts = range(0, len(dataset), dataset.meta["batch_size"])

    def __len__(self) -> int:
        return len(self._firsts)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[each] for each in range(len(self))[index]]
        first = self._firsts[index]
        return self._dataset._pairs(range(len(self._dataset))[first : first + self._firsts.step])


def load_batches(path: str | os.PathLike[str], split: str = "train") -> Sequence[Pair]:
    """`for inputs, targets in load_batches("out.pt")`: int64, read from disk as they are used.

    The result has a length, takes an index, and can be iterated once for each epoch.
    """
    return _ExportedBatches(ExportDataset(path, split))
