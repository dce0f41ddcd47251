"""The settings of sampling, and the values that each may take."""

from dataclasses import dataclass
from typing import Annotated

from llmexplorer.core.base.errors import SettingError
from llmexplorer.core.base.settings import Schema, Setting, check_settings, whole_number

LARGEST_SETTING = 2**31 - 1
METHODS = ("sliding", "document", "pack")
LOSSES = ("all", "answers")


def _count(meaning: str, tooltip: str) -> Setting:
    check = whole_number(1, LARGEST_SETTING)
    return Setting(meaning, tooltip=tooltip, placeholder="N", parse=int, check=check)


def _share(name: str, value: object) -> float:
    if not isinstance(value, int | float) or not 0 <= value < 1:
        raise SettingError(f"{name} must be a share from 0 to below 1, such as 0.1, not {value!r}.")
    return float(value)


@dataclass(frozen=True)
class SamplingSpec:
    """How to cut a corpus into batches. The defaults are the book's.

    >>> SamplingSpec(max_length=4, stride=1).overlap
    0.75
    """

    max_length: Annotated[
        int,
        _count(
            "tokens in a window",
            "Tokens in a window: more give the model more context, and cost memory and time.",
        ),
    ] = 256
    stride: Annotated[
        int,
        _count(
            "tokens from one window's start to the next",
            "Tokens between window starts: a small one gives more windows, but repeats text, "
            "which invites overfitting.",
        ),
    ] = 128
    batch_size: Annotated[
        int,
        _count(
            "windows in a batch",
            "Windows in a batch: more give steadier updates, and need more memory.",
        ),
    ] = 4
    shuffle: Annotated[
        bool,
        Setting(
            off_help="keep the text's order",
            tooltip="A random order keeps neighbouring windows out of one batch, but is harder "
            "to read.",
        ),
    ] = True
    seed: Annotated[
        int,
        Setting(
            "fixes the shuffled order",
            tooltip="The same seed gives the same shuffled order, here and in PyTorch.",
            placeholder="N",
            parse=int,
            check=whole_number(-(2**63), 2**64 - 1),  # what torch accepts
        ),
    ] = 123
    drop_last: Annotated[
        bool,
        Setting(
            off_help="keep a short last batch",
            tooltip="Discarding a short last batch keeps all batches alike, and loses its windows.",
        ),
    ] = True
    validation: Annotated[
        float,
        Setting(
            "the share to hold out at the end, such as 0.1 (default: 0)",
            tooltip="Tokens held out at the end show overfitting, but are lost to training.",
            placeholder="SHARE",
            parse=float,
            check=_share,
        ),
    ] = 0.0
    split_at_document: Annotated[
        bool,
        Setting(
            "move that cut to the nearest document boundary",
            label="at document",
            tooltip="Cutting between documents keeps each on one side, but shifts the share.",
        ),
    ] = False
    method: Annotated[
        str,
        Setting(
            "sliding: across documents (the default); document: inside each, padded, and stride "
            "defaults to max_length; pack: several documents side by side",
            choices=METHODS,
        ),
    ] = "sliding"
    truncate: Annotated[
        bool,
        Setting(
            "with document or pack, keep only each document's first span",
            tooltip="With document or pack, only each document's first max_length tokens are "
            "inputs.",
        ),
    ] = False
    bos: Annotated[
        bool | None,
        Setting(
            "put a BOS before every document: the tokenizer's own, or else end-of-text",
            off_help="put none (the default, unless the tokenizer puts one before a text)",
            tooltip="A token before every document makes its first token a target too. "
            "It is the tokenizer's own start token, or else end-of-text.",
            if_missing=False,  # whatever its tokenizer
        ),
    ] = None  # where the tokenizer puts one
    loss: Annotated[
        str,
        Setting(
            "with answers, the other targets of templated records are -100 (default: all)",
            tooltip="With answers, the model learns only the answers of templated records. "
            "Every other target is -100.",
            choices=LOSSES,
        ),
    ] = "all"
    trim: Annotated[
        bool,
        Setting(
            "with document, cut each batch to its longest row",
            tooltip="With document, each batch ends with its longest row: less padding, "
            "uneven shapes.",
        ),
    ] = False

    def __post_init__(self) -> None:
        check_settings(self)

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


STORED_SAMPLING = Schema(SamplingSpec)
