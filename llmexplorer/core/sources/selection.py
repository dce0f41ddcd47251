"""Which of the files in a folder or an archive are read: globs, and a dataset's side files."""

import re
from collections.abc import Sequence
from fnmatch import translate
from functools import lru_cache

from llmexplorer.core.sources.options import ReadingOptions
from llmexplorer.core.sources.report import Skip

_PACKED = r"(\.(gz|gzip|bz2|xz|zst|zstd))*$"
_DATASET_FILE = re.compile(rf"\.(jsonl|ndjson|jsonlines|parquet|pq|arrow|feather){_PACKED}", re.I)
_ARCHIVE = re.compile(rf"\.(zip|tar|tgz|tbz2?|txz|tzst){_PACKED}", re.I)
_SIDE_FILE = re.compile(
    r"readme.*|licen[sc]e.*|dataset_info.*\.json|dataset_dict\.json|state\.json|_[^.]*", re.I
)
_CLUTTER = ("desktop.ini", "thumbs.db", "__macosx")


def is_hidden(name: str) -> bool:
    return (name.startswith(".") and name not in (".", "..")) or name.lower() in _CLUTTER


def is_named_as_archive(path: str) -> bool:
    return bool(_ARCHIVE.search(path))


def reasons_to_skip(
    paths: Sequence[str], options: ReadingOptions, container: str = ""
) -> list[Skip | None]:
    """Returns for each relative path why it is not read, or None where it is.

    For an archive, `container` is its own path in the folder where it was found, if any: a glob may
    then name a member with or without that.
    """
    is_dataset = any(map(_DATASET_FILE.search, paths))
    return [_reason_to_skip(path, options, container, is_dataset) for path in paths]


def _reason_to_skip(
    path: str, options: ReadingOptions, container: str, is_dataset: bool
) -> Skip | None:
    spellings = [path, f"{container}/{path}"] if container else [path]
    if options.exclude and _matches(spellings, options.exclude):
        return Skip.EXCLUDED
    if options.include:  # an archive is opened, since the matches may be inside
        is_wanted = _matches(spellings, options.include) or is_named_as_archive(path)
        return None if is_wanted else Skip.EXCLUDED
    name = path.rpartition("/")[2]
    is_side_file = is_dataset and _SIDE_FILE.fullmatch(name) and not _DATASET_FILE.search(name)
    return Skip.SIDE_FILE if is_side_file else None


def _matches(spellings: list[str], globs: tuple[str, ...]) -> bool:
    """Tells whether a glob matches a path, its name, or one of the folders that it lies in."""
    candidates = []
    for path in spellings:
        names = path.split("/")
        candidates += names + ["/".join(names[:depth]) for depth in range(2, len(names) + 1)]
    return any(map(_pattern_of(globs).match, candidates))


@lru_cache(8)
def _pattern_of(globs: tuple[str, ...]) -> re.Pattern[str]:
    tidy = [glob.removeprefix("./").rstrip("/") for glob in globs]
    with_no_folder_between = [glob.replace("**/", "") for glob in tidy]
    return re.compile("|".join(map(translate, dict.fromkeys(tidy + with_no_folder_between))))
