"""The sides of a folder of other people's token files, such as nanoGPT's train.bin and val.bin."""

from dataclasses import dataclass
from pathlib import Path

from llmexplorer.core.corpus.corpus import LoadRequest
from llmexplorer.core.exports.formats import reader_of
from llmexplorer.core.sources.finding.splits import Split, naming_of
from llmexplorer.core.sources.finding.walking import Skipped
from llmexplorer.core.sources.report import Skip


@dataclass(frozen=True)
class TokenSides:
    paths: list[Path]  # training, then validation, then the indexes of both
    first_held_out: Path | None = None
    skipped: tuple[Skipped, ...] = ()


def sides_of(paths: list[Path], request: LoadRequest) -> TokenSides:
    """Sorts what `token_paths` returned. Exports and files that the user named stay as they are."""
    if paths[0].is_dir() or not request.paths[0].is_dir():
        return TokenSides(paths)
    companions = {path: reader.companions(path) for path in paths if (reader := reader_of(path))}
    indexes = {index for some in companions.values() for index in some}
    namings = {path: naming_of(path.name) for path in paths if path not in indexes}
    splits = {path: naming and naming.split for path, naming in namings.items()}
    if Split.TRAIN not in splits.values():
        return TokenSides(paths)
    training = [path for path, split in splits.items() if split in (None, Split.TRAIN)]
    held_out = [path for path, split in splits.items() if split is Split.VALIDATION]
    skipped = [Skipped(path.name, Skip.TEST) for path in splits if splits[path] is Split.TEST]
    if not request.named_validation:
        skipped += [Skipped(path.name, Skip.VALIDATION) for path in held_out]
        held_out = []
    read = training + held_out
    read += dict.fromkeys(index for path in read for index in companions.get(path, ()))
    return TokenSides(read, next(iter(held_out), None), tuple(skipped))
