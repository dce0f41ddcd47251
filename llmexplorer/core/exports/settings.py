"""What to export, and where."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from llmexplorer.core.base.errors import SettingError

FORMATS = {
    "batches": "every input and target, written out",
    "tokens": "each token once, and where the rows start",
    "nanogpt": "train.bin and val.bin, for nanoGPT",
    "llmc": "shards with headers, for llm.c",
}
FLAT_FORMATS = ("nanogpt", "llmc")  # tokens alone: the trainer cuts its own windows


@dataclass(frozen=True)
class ExportSettings:
    out: Path
    format: str = "batches"
    batches: slice = field(default_factory=lambda: slice(None))  # of the training side
    shard_size: int | None = None
    force: bool = False

    def __post_init__(self) -> None:
        if self.format not in FORMATS:
            raise SettingError(f"There is no format {self.format!r}. Use {', '.join(FORMATS)}.")
        if not isinstance(self.batches, slice) or self.batches.step not in (None, 1):
            raise SettingError("batches must be a slice without a step, such as slice(0, 10).")
        if self.shard_size is not None and self.shard_size < 1:
            raise SettingError("The shard size must be at least 1 byte.")
        if self.is_flat and (self.shard_size or self.batches != slice(None)):
            raise SettingError(
                f"{self.format} holds tokens, not batches, so --batches and --shard-size do not "
                f"apply. Leave them out, or use the format batches or tokens."
            )

    @property
    def is_flat(self) -> bool:
        return self.format in FLAT_FORMATS

    @property
    def is_folder(self) -> bool:
        return self.is_flat or self.shard_size is not None


def parse_batch_range(text: str) -> slice:
    match = re.fullmatch(r" *(-?\d+)? *: *(-?\d+)? *", text)
    if not match:
        raise SettingError(f"{text!r} is no range of batches. Write A:B, such as 0:10 or -5:.")
    return slice(*(None if bound is None else int(bound) for bound in match.groups()))
