"""Every file that was found, with its side; and the settings that put a file on another."""

from enum import Enum
from pathlib import Path

from llmexplorer.core.base.errors import SettingError
from llmexplorer.core.base.work import Work
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.opening import NAMED_VALIDATION, OpenRequest
from llmexplorer.core.preview import FoundFile, find_files, with_ticks
from llmexplorer.core.sources.finding.source_file import SourceFile
from llmexplorer.core.sources.report import Skip

_WHY = {
    Skip.EXCLUDED: "by a name pattern",
    Skip.TEST: "for testing",
    Skip.VALIDATION: "validation is set otherwise",
    Skip.OTHER_CONFIG: "not in the default config",
    Skip.UNLISTED: "not in state.json",
    Skip.OUR_EXPORT: "our own export",
}
NO_TEXT = "left out: no text"


class Move(Enum):
    TRAIN = "Train on it"
    VALIDATE = "Validate on it"
    LEAVE_OUT = "Leave it out"


def left_out_files(corpus: Corpus) -> dict[str, str]:
    """Returns the files that were found and not read, by name, each with the reason in words."""
    reasons = dict(corpus.listing.skipped if corpus.listing else ())
    for reason, names in corpus.facts.report.skipped.items():
        reasons |= dict.fromkeys(names.first, Skip(reason))
    return {name: f"left out: {_WHY.get(why, why)}" for name, why in sorted(reasons.items())}


def moved(corpus: Corpus, name: str, move: Move) -> Work[OpenRequest]:
    """Returns what opens the corpus with that file moved, by globs and validation files."""
    listing, request = corpus.listing, OpenRequest.again(corpus)
    if listing is None or corpus.is_from_token_files:
        raise SettingError("To choose among token files, open those that you want.")
    found = yield from find_files(listing.paths)
    chosen = next((each for each in found if each.name == name), None)
    if chosen and chosen.never:
        raise SettingError(f"{name} is never read: {chosen.never}.")
    held_out = list(listing.files[len(listing.files) - listing.held_out_count :])
    others = [file for file in held_out if file.name != name]
    if move is Move.VALIDATE:
        if chosen is None or chosen.file is None or chosen.is_member or listing.held_out_archives:
            raise SettingError("Only whole files can be validation files. Unpack the archive.")
        return request.with_changes({"validation_from": _paths_of([*others, chosen.file])})
    if listing.validation_paths and len(others) < len(held_out):
        request = request.with_changes({"validation_from": _paths_of(others)})
        if not others:  # no other file takes its place unasked
            request = request.with_changes({NAMED_VALIDATION: False})
    elif chosen is None:
        raise SettingError(f"{name} is in a large archive. Choose it with a name pattern.")
    if chosen and chosen.path:
        options = with_ticks(found, corpus.reading, {name: move is Move.TRAIN})
        return request.with_changes({"include": options.include, "exclude": options.exclude})
    return _with_named(request, listing.paths, chosen, held_out, name, move)


def _with_named(
    request: OpenRequest,
    paths: tuple[Path, ...],
    chosen: FoundFile | None,
    held_out: list[SourceFile],
    name: str,
    move: Move,
) -> OpenRequest:
    """No glob chooses a file that the user named, so it joins or leaves the paths."""
    file = chosen.file if chosen else next(each for each in held_out if each.name == name)
    assert file
    kept = [path for path in paths if path != file.path]
    if move is Move.TRAIN:
        kept = list(dict.fromkeys([*paths, file.path]))
    if not kept:
        raise SettingError(f"{name} is the only file to train on.")
    return OpenRequest(tuple(kept), request.overrides)


def _paths_of(files: list[SourceFile]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(str(file.path) for file in files))
