"""The registry. No module outside this package knows a format by name."""

from pathlib import Path

from llmexplorer.core.base.disk.export_marks import NAME_IN_FOLDER
from llmexplorer.core.base.errors import ExplorerError, SettingError
from llmexplorer.core.exports.formats.documents.jsonl import JSONL
from llmexplorer.core.exports.formats.documents.parquet import PARQUET
from llmexplorer.core.exports.formats.flat.datatrove import DATATROVE
from llmexplorer.core.exports.formats.flat.llmc import LLMC
from llmexplorer.core.exports.formats.flat.megatron import MEGATRON
from llmexplorer.core.exports.formats.flat.nanogpt import NANOGPT
from llmexplorer.core.exports.formats.flat.npy import NPY
from llmexplorer.core.exports.formats.flat.plain_tensor import PLAIN_TENSOR
from llmexplorer.core.exports.formats.rows.batches import BATCHES
from llmexplorer.core.exports.formats.rows.tokens import TOKENS
from llmexplorer.core.exports.layout.format import Format, TokenFileReader
from llmexplorer.core.exports.layout.meta import Meta

FORMATS: dict[str, Format] = {
    each.name: each for each in (BATCHES, TOKENS, NANOGPT, LLMC, NPY, MEGATRON, JSONL, PARQUET)
}
DEFAULT_FORMAT: Format = BATCHES
WITH_WINDOWS: tuple[Format, ...] = (TOKENS, BATCHES)  # the smallest first
# For other people's files. The first that claims a file reads it.
READERS: tuple[TokenFileReader, ...] = (PLAIN_TENSOR, LLMC, MEGATRON, DATATROVE, NPY, NANOGPT)


def format_named(name: str) -> Format:
    if name not in FORMATS:
        raise SettingError(f"There is no format {name!r}. Use {', '.join(FORMATS)}.")
    return FORMATS[name]


def format_of(meta: Meta, path: Path) -> Format:
    """Returns the format of a stored export."""
    if meta["format"] not in FORMATS:
        raise ExplorerError(
            f"{path} has the unknown format {meta['format']!r}. A newer llmexplorer may read it."
        )
    return FORMATS[meta["format"]]


def reader_of(path: Path) -> TokenFileReader | None:
    if not path.is_file():
        return None
    return next((reader for reader in READERS if reader.claims(path)), None)


def token_file_of(path: Path) -> Path:
    """Returns the token file that `path` is the index of, or else `path` itself."""
    if not path.is_file():
        return path
    tokens = next(filter(None, (reader.described_by(path) for reader in READERS)), path)
    if not tokens.is_file():
        raise ExplorerError(f"{tokens}, which holds the tokens of {path.name}, is missing.")
    return tokens


def is_named_as_ours(name: str) -> bool:
    """Tells whether some format would give this name to a file in its folder."""
    endings = tuple(end for each in FORMATS.values() for end in (each.ending, *each.other_endings))
    return bool(NAME_IN_FOLDER.fullmatch(name)) and name.endswith(endings)
