"""The split that a file is for, by its name or its dataset's card, as `datasets` tells it."""

import json
import re
from collections.abc import Callable, Sequence
from enum import Enum, StrEnum
from posixpath import basename, dirname, join, normpath
from typing import Any, NamedTuple

from llmexplorer.core.base.errors import ExplorerError

MOST_CARD_BYTES = 1 << 22
CARD = "README.md"
_BY_NAME = "*"  # in place of a split, where a config lists no files

Read = Callable[[str], bytes]  # the start of a file, by its relative path


class Split(StrEnum):
    TRAIN = "train"
    VALIDATION = "validation"
    TEST = "test"


class Side(Enum):
    """Which files of a folder or an archive are wanted."""

    ALL = 0  # names mean nothing, as in a test set
    TRAINING = 1  # or all, if that would be none
    ONLY_TRAINING = 2  # even if that is none: there are other files to train on
    VALIDATION = 3


_SPLITS = {
    **dict.fromkeys(["train", "training"], Split.TRAIN),
    **dict.fromkeys(["validation", "valid", "dev", "val"], Split.VALIDATION),
    **dict.fromkeys(["test", "testing", "eval", "evaluation"], Split.TEST),
}
_WORD = re.compile(rf"(?<![^-._ 0-9/])({'|'.join(_SPLITS)})(?![^-._ 0-9/])")
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\r?\n(.*?)\n---", re.S)
_GLOB_PIECE = re.compile(r"\*\*/|\*\*|\*|\?|\[[^]]+\]|.", re.S)
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


class Naming(NamedTuple):
    split: Split
    word: str


def naming_of(path: str) -> Naming | None:
    """Returns the split word that is nearest to the file.

    >>> naming_of("training_data/test-01.jsonl").word, naming_of("latest/contest.jsonl")
    ('test', None)
    """
    words = _WORD.findall(path.lower())
    return Naming(_SPLITS[words[-1]], words[-1]) if words else None


def stands_in(word: str, glob: str) -> bool:
    return word in re.findall("[a-z]+", glob.lower())


def front_matter(card: bytes) -> str:
    found = _FRONT_MATTER.match(card.decode("utf-8-sig", "replace"))
    return found[1] if found else ""


def splits_by_card(paths: Sequence[str], read: Read) -> dict[str, Naming | None]:
    """Returns the split of each file below a card, or None if its default config omits the file."""
    decided: dict[str, Naming | None] = {}
    for card in sorted((path for path in paths if basename(path) == CARD), key=len):
        patterns = _default_config(card, read)
        if not patterns:
            continue
        top = card.removesuffix(CARD)
        below = {
            path: next((name for name, glob in patterns if glob.fullmatch(path[len(top) :])), None)
            for path in paths
            if path.startswith(top)
        }
        if any(below.values()):  # else the card describes files that are not here
            for path, name in below.items():
                if name is None:
                    decided[path] = None
                elif name != _BY_NAME:
                    decided[path] = naming_of(name) or Naming(Split.TRAIN, name)
    return decided


def _default_config(card: str, read: Read) -> list[tuple[str, re.Pattern[str]]]:
    """Returns each glob with its split's name. Where the card names none, the file's name tells."""
    header = front_matter(read(card))
    if not re.search("^configs:", header, re.M):
        return []
    import yaml

    try:
        configs = yaml.safe_load(header)["configs"] or []
        for config in configs:
            if len(configs) == 1 or config.get("config_name") == "default" or config.get("default"):
                folder = config.get("data_dir") or ""
                return [
                    (name, _pattern_of(normpath(join(folder, glob))))
                    for name, glob in _globs_of(config.get("data_files"))
                ]
    except (yaml.YAMLError, re.error, AttributeError, KeyError, TypeError, RecursionError):
        raise ExplorerError(
            f"The configs in {card} are malformed, so the dataset's splits are unknown. Mend them, "
            f"or leave that file out."
        ) from None
    return []


def _globs_of(data_files: Any) -> list[tuple[str, str]]:
    if not data_files:
        return [(_BY_NAME, "**")]
    if isinstance(data_files, dict):
        data_files = [{"split": name, "path": path} for name, path in data_files.items()]
    globs = []
    for entry in _as_list(data_files):
        name, paths = (
            (entry["split"], entry["path"]) if isinstance(entry, dict) else ("train", entry)
        )
        globs += [(str(name), path) for path in _as_list(paths)]
    return globs


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _pattern_of(glob: str) -> re.Pattern[str]:
    """Unlike in our own globs, a card's `*` stops at a slash."""

    def translated(piece: str) -> str:
        if piece.startswith("[") and len(piece) > 1:
            return piece.replace("[!", "[^", 1)
        return _WILDCARDS.get(piece) or re.escape(piece)

    return re.compile("".join(map(translated, _GLOB_PIECE.findall(glob))))


def unlisted_by_state(paths: Sequence[str], read: Read) -> set[str]:
    """Returns the Arrow files beside a saved dataset that are no part of it, such as caches."""
    listed: dict[str, set[str]] = {}
    for state in (path for path in paths if basename(path) == "state.json"):
        try:
            names = {each["filename"] for each in json.loads(read(state))["_data_files"]}
        except (ValueError, KeyError, TypeError, RecursionError):
            continue  # some other program's state
        listed[dirname(state)] = names
    return {
        path
        for path in paths
        if path.endswith(".arrow")
        and dirname(path) in listed
        and basename(path) not in listed[dirname(path)]
    }
