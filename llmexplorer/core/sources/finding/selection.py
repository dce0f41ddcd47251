"""Which of the files in a folder or an archive are read: globs, side files and our own exports."""

import re
from collections.abc import Callable, Iterable, Sequence
from fnmatch import translate
from functools import lru_cache
from glob import escape
from os.path import splitext

from llmexplorer.core.base.disk.export_marks import MANIFEST, NAME_IN_FOLDER
from llmexplorer.core.sources.options import ReadingOptions
from llmexplorer.core.sources.registry import READERS
from llmexplorer.core.sources.report import Skip

_PACKED = r"(\.(gz|gzip|bz2|xz|zst|zstd))*$"
_DATASET_ENDINGS = [ending for reader in READERS if reader.is_dataset for ending in reader.endings]
_DATASET_ENDING = re.compile(rf"\.({'|'.join(ending[1:] for ending in _DATASET_ENDINGS)})", re.I)
_DATASET_FILE = re.compile(_DATASET_ENDING.pattern + _PACKED, re.I)
_ARCHIVE = re.compile(rf"\.(zip|tar|tgz|tbz2?|txz|tzst){_PACKED}", re.I)
_SIDE_FILE = re.compile(
    r"readme.*|licen[sc]e.*|dataset_info.*\.json|dataset_dict\.json|state\.json|_[^.]*", re.I
)
_CLUTTER = ("desktop.ini", "thumbs.db", "__macosx")
_EXPORT_ENDINGS = (".pt", ".pth", ".val")  # or none at all
_NAME_WITHOUT_STEM_OR_ENDING = re.compile(r"/[^./]*+/|/\.")


def is_hidden(name: str) -> bool:
    return (name.startswith(".") and name not in (".", "..")) or name.lower() in _CLUTTER


def is_named_as_archive(path: str) -> bool:
    return bool(_ARCHIVE.search(path))


def is_our_export(name: str, is_beside_manifest: bool, split: Callable[[], str | None]) -> bool:
    """`split` reads the file's mark, so it is called only where the name allows an export."""
    if is_beside_manifest and (name == MANIFEST or NAME_IN_FOLDER.fullmatch(name)):
        return True
    return splitext(name)[1].lower() in (*_EXPORT_ENDINGS, "") and split() is not None


def names_to_look_into(names: list[str]) -> list[str]:
    """Returns those of a folder's names that may be hidden, or an export that stands alone."""
    if not _has_telling_name("/".join(names)):
        return []
    return list(filter(_has_telling_name, names))


def _has_telling_name(joined_names: str) -> bool:
    text = f"/{joined_names.lower()}/"
    has_ending = any(f"{ending}/" in text for ending in _CLUTTER + _EXPORT_ENDINGS)
    return has_ending or bool(_NAME_WITHOUT_STEM_OR_ENDING.search(text))


def anchored(path: str) -> str:
    """Returns the glob for this file or folder alone, and for no namesake further down."""
    return f"/{escape(path)}"


def steps_to(path: str) -> list[str]:
    """Returns the path of each folder on the way, and the path itself.

    >>> steps_to("books/old/a.txt")
    ['books', 'books/old', 'books/old/a.txt']
    """
    names = path.split("/")
    return ["/".join(names[:depth]) for depth in range(1, len(names) + 1)]


def may_skip_any(names: Iterable[str], options: ReadingOptions) -> bool:
    """Tells whether `reasons_to_skip` could find one among files of these names."""
    return bool(options.include or options.exclude or _DATASET_ENDING.search("/".join(names)))


def reasons_to_skip(
    paths: Sequence[str], options: ReadingOptions, container: str = ""
) -> list[Skip | None]:
    """Returns for each relative path why it is not read, or None where it is.

    For an archive, `container` is its own path in the folder where it was found, if any: a glob may
    then name a member with or without that, but an anchored glob only with it.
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
    anywhere, from_the_top = _patterns_of(globs)
    if from_the_top and any(map(from_the_top.match, steps_to(spellings[-1]))):
        return True
    candidates = (each for path in spellings for each in path.split("/") + steps_to(path)[1:])
    return anywhere is not None and any(map(anywhere.match, candidates))


@lru_cache(8)
def _patterns_of(globs: tuple[str, ...]) -> tuple[re.Pattern[str] | None, re.Pattern[str] | None]:
    """Returns the pattern of the ordinary globs, and that of the anchored ones."""
    return (
        _pattern_of([glob for glob in globs if not glob.startswith("/")]),
        _pattern_of([glob[1:] for glob in globs if glob.startswith("/")]),
    )


def _pattern_of(globs: list[str]) -> re.Pattern[str] | None:
    if not globs:
        return None
    tidy = [glob.removeprefix("./").rstrip("/") for glob in globs]
    with_no_folder_between = [glob.replace("**/", "") for glob in tidy]
    return re.compile("|".join(map(translate, dict.fromkeys(tidy + with_no_folder_between))))
