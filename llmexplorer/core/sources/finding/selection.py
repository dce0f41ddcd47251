"""Which of the files in a folder or an archive are read: globs, side files, splits and exports."""

import re
from collections.abc import Callable, Sequence
from fnmatch import translate
from functools import lru_cache
from glob import escape
from os.path import splitext
from posixpath import basename

from llmexplorer.core.base.disk.export_marks import MANIFEST, NAME_IN_FOLDER
from llmexplorer.core.sources.finding.splits import (
    CARD,
    Naming,
    Read,
    Side,
    Split,
    front_matter,
    naming_of,
    splits_by_card,
    stands_in,
    unlisted_by_state,
)
from llmexplorer.core.sources.options import ReadingOptions
from llmexplorer.core.sources.registry import READERS
from llmexplorer.core.sources.report import Skip

_PACKED = r"(\.(gz|gzip|bz2|xz|zst|zstd))*$"
_DATASET_ENDINGS = [ending for reader in READERS if reader.is_dataset for ending in reader.endings]
_DATASET_ENDING = re.compile(rf"\.({'|'.join(ending[1:] for ending in _DATASET_ENDINGS)})", re.I)
_DATASET_FILE = re.compile(_DATASET_ENDING.pattern + _PACKED, re.I)
_ARCHIVE = re.compile(rf"\.(zip|tar|tgz|tbz2?|txz|tzst){_PACKED}", re.I)
_OTHER_RECORDS = r"\.(json|jl|csv|tsv|arrows|xlsx)"  # which lie in all kinds of folders
_RECORD_ENDING = re.compile(f"{_DATASET_ENDING.pattern}|{_OTHER_RECORDS}", re.I)
_RECORD_FILE = re.compile(f"({_RECORD_ENDING.pattern}){_PACKED}", re.I)
_TEXT_FILE = re.compile(rf"\.(txt|raw){_PACKED}", re.I)
_REQUIREMENTS = re.compile(r"(^|/|[-_])requirements[^/]*\.txt$")
_CODE = re.compile(r"\.(py|[jt]sx?|java|cs?|cpp|go|rs|rb|php|kt|swift)$")
_PICTURE = re.compile(r"\.(png|jpe?g|gif|svg|webp)$", re.I)
_BOOKKEEPING = re.compile(
    r"(dataset_info.*|dataset_dict|dataset-metadata|state|config)\.json|dummy_data\.zip", re.I
)
_SIDE_FILE = re.compile(rf"readme.*|licen[sc]e.*|citation\.cff|_[^.]*|{_BOOKKEEPING.pattern}", re.I)
_LOCK_FILE = re.compile(r"(^|/)~\$[^/]*\.(docx|xlsx)$", re.I)  # of a document that Office has open
_IMPORTS_DATASETS = re.compile(rb"^(import|from) datasets\b", re.M)
# Without one of these in a path, no file is a side file or is held out.
_HINTS = (
    "val",
    "dev",
    "test",
    "readme",
    "licen",
    "citation",
    "dataset",
    "dummy_data",
    "state",
    "config",
    "/_",
    ".py",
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


def may_skip_any(paths: str, options: ReadingOptions) -> bool:
    """Tells whether `reasons_to_skip` could find one among these paths, joined by slashes."""
    if options.include or options.exclude:
        return True
    text = f"/{paths.lower()}"
    if "_files/" in text or "/~$" in text:
        return True
    may_be_dataset = "train" in text or options.read_as or _RECORD_ENDING.search(text)
    return bool(may_be_dataset) and any(hint in text for hint in _HINTS)


def reasons_to_skip(
    paths: Sequence[str],
    options: ReadingOptions,
    container: str = "",
    side: Side = Side.ALL,
    read: Read = lambda path: b"",
) -> list[Skip | None]:
    """Returns for each relative path why it is not read for this side, or None where it is.

    For an archive, `container` is its own path in the folder where it was found, if any: a glob may
    then name a member with or without that, but an anchored glob only with it.
    """
    choice = _Choice(paths, options, container, read)
    reasons = {path: choice.reason_by_globs(path) for path in paths}
    held_back = choice.unlisted() if side is Side.ALL else choice.unlisted() | choice.held_back()
    chosen = [path for path in paths if not reasons[path]]
    if side in (Side.ALL, Side.TRAINING):
        held_back = _leaving_some(chosen, held_back)
    reasons |= {path: held_back.get(path) for path in chosen}
    if side is Side.VALIDATION:
        return [None if reasons[path] is Skip.VALIDATION else Skip.EXCLUDED for path in paths]
    return [reasons[path] for path in paths]


def _leaving_some(chosen: list[str], held_back: dict[str, Skip]) -> dict[str, Skip]:
    """Gives up on the splits where they leave nothing to train on."""
    if any(path not in held_back and not _PICTURE.search(path) for path in chosen):
        return held_back
    return {path: reason for path, reason in held_back.items() if reason is Skip.UNLISTED}


class _Choice:
    """What the files of one folder or archive say of each other."""

    def __init__(
        self, paths: Sequence[str], options: ReadingOptions, container: str, read: Read
    ) -> None:
        self._options, self._container, self._read = options, container, read
        self._paths = paths
        self._side_files = _side_files(paths, read) | set(filter(_LOCK_FILE.search, paths))
        if not options.keep_markup:
            self._side_files |= _parts_of_saved_pages(paths)

    def _is_matched(self, path: str, globs: tuple[str, ...]) -> bool:
        spellings = [path, f"{self._container}/{path}"] if self._container else [path]
        return bool(globs) and matches(spellings, globs)

    def reason_by_globs(self, path: str) -> Skip | None:
        include = self._options.include
        if self._is_matched(path, self._options.exclude):
            return Skip.EXCLUDED
        if not include:
            return Skip.SIDE_FILE if path in self._side_files else None
        if not self._is_matched(path, include):  # the matches may be inside an archive
            return None if is_named_as_archive(path) else Skip.EXCLUDED
        name = basename(path)
        if path not in self._side_files or not _BOOKKEEPING.fullmatch(name):
            return None
        # "*train*" asks for a split, not for the state.json in its folder.
        last_steps = tuple(basename(glob.rstrip("/")) for glob in include)
        return None if matches([name], last_steps) else Skip.SIDE_FILE

    def _singling_out(self, usual: list[str]) -> tuple[str, ...]:
        """Returns the includes that match none of the usual files, and so ask for others."""
        return tuple(
            glob
            for glob in self._options.include
            if not any(self._is_matched(path, (glob,)) for path in usual)
        )

    def unlisted(self) -> dict[str, Skip]:
        unlisted = unlisted_by_state(self._paths, self._read)
        if not unlisted:
            return {}
        asking = self._singling_out([path for path in self._paths if path not in unlisted])
        return {path: Skip.UNLISTED for path in unlisted if not self._is_matched(path, asking)}

    def _namings(self, candidates: list[str], is_all_data: bool) -> dict[str, Naming | None]:
        """Returns the naming of each file whose name counts."""
        namings = {path: naming_of(path) for path in candidates if not _REQUIREMENTS.search(path)}
        has_training = any(each and each.split is Split.TRAIN for each in namings.values())
        if has_training or self._options.read_as not in (None, "text"):
            return namings
        # Among source code, a file such as tsconfig.test.json holds settings, not records.
        records = [
            path
            for path in namings
            if _RECORD_FILE.search(path) and (is_all_data or not path.endswith(".json"))
        ]
        archives = filter(is_named_as_archive, namings) if records else ()
        return {path: namings[path] for path in (*records, *archives)}

    def held_back(self) -> dict[str, Skip]:
        """Returns the files that are not for training."""
        data = [path for path in self._paths if path not in self._side_files]
        candidates = [
            path
            for path in data
            if _RECORD_FILE.search(path) or _TEXT_FILE.search(path) or is_named_as_archive(path)
        ]
        namings = self._namings(candidates, is_all_data=not any(map(_CODE.search, data)))
        cards = [
            path
            for path in self._paths
            if basename(path) == CARD and not self._is_matched(path, self._options.exclude)
        ]
        by_card = splits_by_card([*cards, *candidates], self._read) if cards else {}
        by_card = {path: naming for path, naming in by_card.items() if path not in cards}
        asking = self._singling_out(
            [path for path, naming in by_card.items() if naming and naming.split is Split.TRAIN]
        )
        reasons = {}
        for path, naming in (namings | by_card).items():
            if naming is None and path in by_card:
                if not self._is_matched(path, asking):
                    reasons[path] = Skip.OTHER_CONFIG
                    continue
                naming = namings.get(path)  # another config that is asked for has splits too
            elif path in by_card and not namings.get(path) and self._is_matched(path, asking):
                continue  # it has no word of its own to be asked for by
            if naming and naming.split is not Split.TRAIN:
                words = {naming.word, (namings.get(path) or naming).word}
                with_word = tuple(
                    glob
                    for glob in self._options.include
                    if any(stands_in(word, glob) for word in words)
                )
                if not self._is_matched(path, with_word):
                    reasons[path] = Skip.TEST if naming.split is Split.TEST else Skip.VALIDATION
        return reasons


def _side_files(paths: Sequence[str], read: Read) -> set[str]:
    """Returns the files that only describe or load a dataset, if these files are one."""
    described = {
        path
        for path in paths
        if _SIDE_FILE.fullmatch(basename(path)) and not _DATASET_FILE.search(path)
    }
    scripts = [path for path in paths if path.endswith(".py")]
    if not described and not scripts:
        return set()
    rest = [
        path
        for path in paths
        if path not in described and not path.endswith(".py") and not _PICTURE.search(path)
    ]
    is_all_data = bool(rest) and all(map(_is_data, rest))
    if is_all_data and len(scripts) == 1 and _IMPORTS_DATASETS.search(read(scripts[0])):
        return {*described, *scripts}
    if (is_all_data and not scripts and _has_splits_or_records(rest)) or any(
        map(_DATASET_FILE.search, rest)
    ):
        return described
    has_card = (
        CARD in described and any(map(_RECORD_FILE.search, rest)) and front_matter(read(CARD))
    )
    return described if has_card else set()


def _parts_of_saved_pages(paths: Sequence[str]) -> set[str]:
    """Returns the scripts and styles that a browser saves in X_files, beside X.html."""
    folders = {f"{splitext(path)[0]}_files" for path in paths if path.endswith((".html", ".htm"))}
    if not folders:
        return set()
    return {path for path in paths if not folders.isdisjoint(steps_to(path)[:-1])}


def _is_data(path: str) -> bool:
    if _RECORD_FILE.search(path):
        return True
    return bool((_TEXT_FILE.search(path) or is_named_as_archive(path)) and naming_of(path))


def _has_splits_or_records(paths: list[str]) -> bool:
    namings = filter(None, map(naming_of, paths))
    return any(map(_RECORD_FILE.search, paths)) or any(n.split is Split.TRAIN for n in namings)


def matches(spellings: list[str], globs: tuple[str, ...]) -> bool:
    """Tells whether a glob matches a path, its name, or one of the folders that it lies in."""
    anywhere, from_the_top = _patterns_of(globs)
    if from_the_top and any(map(from_the_top.match, steps_to(spellings[-1]))):
        return True
    candidates = (each for path in spellings for each in path.split("/") + steps_to(path)[1:])
    return anywhere is not None and any(map(anywhere.match, candidates))


@lru_cache(512)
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
