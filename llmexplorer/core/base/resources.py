"""The one way to reach the files that ship with the package."""

from pathlib import Path

SAMPLE_NAME = "sample.txt"
_PACKAGE = Path(__file__).parents[2]


def is_shipped(path: Path) -> bool:
    """Tells whether a file is one of ours, beside which nothing should be written."""
    return path.resolve().is_relative_to(resource("").resolve())


def resource(name: str) -> Path:
    # A wheel has them inside the package; a checkout has them beside it.
    installed = _PACKAGE / "resources"
    return (installed if installed.is_dir() else _PACKAGE.parent / "resources") / name
