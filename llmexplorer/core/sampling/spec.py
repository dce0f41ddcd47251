"""The settings of sampling, and the values that each may take."""

import operator
from dataclasses import dataclass

import numpy as np

from llmexplorer.core.base.errors import SettingError
from llmexplorer.core.base.stored_settings import Schema

LARGEST_SETTING = 2**31 - 1
METHODS = ("sliding", "document", "pack")
LOSSES = ("all", "answers")


@dataclass(frozen=True)
class SamplingSpec:
    """How to cut a corpus into batches. The defaults are the book's."""

    max_length: int = 256
    stride: int = 128
    batch_size: int = 4
    shuffle: bool = True
    seed: int = 123
    drop_last: bool = True
    validation: float = 0.0  # the share of the tokens that is held out, at the end
    split_at_document: bool = False
    method: str = "sliding"
    truncate: bool = False  # only a document's first span; sliding windows have no use for it
    bos: bool | None = None  # a token before every document; None: where the tokenizer puts one
    loss: str = "all"  # with "answers", the other targets are left out of the loss
    trim: bool = False  # each batch is only as wide as its longest row; it needs "document"

    def __post_init__(self) -> None:
        for name in ("max_length", "stride", "batch_size"):
            self._require_whole_number(name, 1, LARGEST_SETTING)
        self._require_whole_number("seed", -(2**63), 2**64 - 1)  # what torch accepts
        for name in ("shuffle", "drop_last", "split_at_document", "truncate", "bos", "trim"):
            value = getattr(self, name)
            if not isinstance(value, bool) and not (name == "bos" and value is None):
                raise SettingError(f"{name} must be true or false, not {value!r}.")
        for name, choices in [("method", METHODS), ("loss", LOSSES)]:
            if getattr(self, name) not in choices:
                listed = " or ".join(choices)
                raise SettingError(f"{name} must be {listed}, not {getattr(self, name)!r}.")
        if not isinstance(self.validation, int | float) or not 0 <= self.validation < 1:
            raise SettingError(
                f"validation must be a share from 0 to below 1, such as 0.1, "
                f"not {self.validation!r}."
            )
        object.__setattr__(self, "validation", float(self.validation))

    def _require_whole_number(self, name: str, lowest: int, highest: int) -> None:
        value = getattr(self, name)
        whole = isinstance(value, int | np.integer) and not isinstance(value, bool)
        if not whole or not lowest <= value <= highest:
            raise SettingError(
                f"{name} must be a whole number from {lowest:,} to {highest:,}, not {value!r}."
            )
        object.__setattr__(self, name, operator.index(value))  # NumPy's would overflow

    @property
    def by_document(self) -> bool:
        """Whether no span reaches from one document into the next."""
        return self.method != "sliding"

    @property
    def cuts_at_document(self) -> bool:
        """Whether a validation cut by tokens moves to the nearest boundary between documents."""
        return self.split_at_document or self.by_document

    @property
    def uses_stride(self) -> bool:
        return self.method == "sliding" or (self.method == "document" and not self.truncate)

    @property
    def overlap(self) -> float:
        """The share of a window's input that the next window repeats."""
        if not self.uses_stride:
            return 0.0
        return max(0, self.max_length - self.stride) / self.max_length


STORED_SAMPLING = Schema(
    SamplingSpec,
    {
        "max_length": 256,
        "stride": 128,
        "batch_size": 4,
        "shuffle": True,
        "seed": 123,
        "drop_last": True,
        "validation": 0.0,
        "split_at_document": False,
        "method": "sliding",
        "truncate": False,
        "bos": False,  # what lacks the key was made without, whatever its tokenizer
        "loss": "all",
        "trim": False,
    },
    nullable=("bos",),
)
