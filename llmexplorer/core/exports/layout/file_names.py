"""The two sides of an export, and the names of their files."""

from pathlib import Path

TRAIN, VALIDATION = "train", "validation"
_PREFIXES = {TRAIN: "train", VALIDATION: "val"}


def validation_sibling(path: Path) -> Path:
    return path.with_name(f"{path.stem}.val{path.suffix}")


def name_in_folder(split: str, ending: str, number: int | None = None) -> str:
    """Returns a name such as "val.bin", or with a number, "train_000002.pt"."""
    return _PREFIXES[split] + ("" if number is None else f"_{number:06d}") + ending
