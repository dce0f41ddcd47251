"""Copy the IDs of token files into a corpus's tables."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from llmexplorer.core.base.arrays import Ids, token_blocks
from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.leases import Lease
from llmexplorer.core.base.work import Progress, Work
from llmexplorer.core.corpus.corpus import Facts, Request
from llmexplorer.core.corpus.indexing import Indexer
from llmexplorer.core.corpus.tables import Sizes, TableWriter
from llmexplorer.core.exports import manifest, verifying
from llmexplorer.core.exports.flat_formats import FlatFile, llmc_dtype
from llmexplorer.core.exports.layout import TRAIN, VALIDATION
from llmexplorer.core.exports.meta import Meta, spec_of
from llmexplorer.core.exports.pt_file import read_pt
from llmexplorer.core.exports.reading import ExportedRows, mixed_up, read_file
from llmexplorer.core.exports.restoring import Restored, restore
from llmexplorer.core.exports.settings import FLAT_FORMATS
from llmexplorer.core.exports.token_files import holds_tensors
from llmexplorer.core.sampling.spec import SamplingSpec
from llmexplorer.core.tokenizers.base import Tokenizer
from llmexplorer.core.tokenizers.registry import is_a_name, load_tokenizer


@dataclass
class _Found:
    streams: list[tuple[Path, Iterable[Ids], int]] = field(default_factory=list)  # with its count
    meta: Meta | None = None  # where the files say how they were made
    spec: SamplingSpec | None = None
    sources: list[dict[str, Any]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def import_tokens(paths: list[Path], request: Request, lease: Lease) -> Work[tuple[Sizes, Facts]]:
    """The counterpart of `tokenize_sources`."""
    found = _Found()
    if paths[0].is_dir():
        yield from _add_folder(found, manifest.read(paths[0]))
    else:
        yield from _add_files(found, paths, request)
    tokenizer = yield from _tokenizer_for(found, paths[0], request)
    known = Facts(
        encoding="tokens",
        sources=found.sources,
        warnings=found.warnings,
        made_with=asdict(found.spec) if found.spec else None,
        tokenizer=tokenizer.source,
        vocab_hash=tokenizer.fingerprint,
    )
    total = sum(count for _, _, count in found.streams)
    with TableWriter(lease) as writer:
        indexer = Indexer(tokenizer, writer)
        for path, stream, count in found.streams:
            indexer.add_texts([(indexer.token_count, path.name, 0, 1)] * bool(count))
            for block in stream:
                if (at := verifying.first_outside(block, tokenizer.n_vocab)) is not None:
                    raise ExplorerError(
                        f"{path} holds the ID {block[at]}, outside the vocabulary of "
                        f"{tokenizer.name}. Name its tokenizer (--tokenizer) and type (--dtype); "
                        f"or it is some other binary file."
                    )
                indexer.add_tokens(block)
                known = replace(known, text_bytes=indexer.byte_count, tokens_crc=indexer.tokens_crc)
                so_far = dict(writer.sizes), replace(known, sources=[])
                yield Progress("Reading tokens", indexer.token_count, total, so_far)
    return writer.sizes, known


def _require_none(problems: list[str]) -> None:
    if problems:
        raise ExplorerError(problems[0])


def _add_folder(found: _Found, listed: manifest.Manifest) -> Work[None]:
    _require_none((yield from verifying.verify_folder(listed)))
    found.meta, found.sources = listed.meta, listed.meta["sources"]
    if listed.meta["format"] in FLAT_FORMATS:
        found.spec = spec_of(listed.meta)
        for entry in listed.files:
            file = FlatFile.open(listed.folder / entry["name"], "uint16")
            found.streams.append((file.path, file.blocks(), file.count))
        return
    sides = listed.meta["splits"]
    restored = [restore(ExportedRows.open(listed.folder, split), sides[split]) for split in sides]
    _add_sides(found, listed.meta, [listed.folder] * len(restored), restored)


def _add_sides(found: _Found, meta: Meta, paths: list[Path], sides: list[Restored]) -> None:
    """Training and validation join into the corpus that they were, if both are whole."""
    if len(sides) == 2 and not any(side.warning for side in sides):
        found.spec = spec_of(meta)
    else:
        found.spec, sides = sides[0].spec, sides[:1]
        found.warnings += filter(None, [sides[0].warning])
        if meta["validation"] and meta.get("split") != VALIDATION:
            found.warnings.append("Only the training side is shown.")
    for path, side in zip(paths, sides, strict=False):
        found.streams.append((path, side.stream, side.token_count))


def _add_files(found: _Found, paths: list[Path], request: Request) -> Work[None]:
    contents = {path: read_pt(path) for path in paths if holds_tensors(path)}
    if any(isinstance(content, dict) for content in contents.values()):
        yield from _add_export(found, contents, paths)
        return
    for path in paths:
        if path in contents:
            ids = _plain_ids(path, contents[path])
            found.streams.append((path, token_blocks(ids, range(len(ids))), len(ids)))
        else:
            yield from _add_flat_file(found, path, request)
        sha256 = yield from manifest.hash_file(path)
        found.sources.append({"name": path.name, "bytes": path.stat().st_size, "sha256": sha256})


def _add_export(found: _Found, contents: dict[Path, Any], paths: list[Path]) -> Work[None]:
    files = [read_file(path, contents.get(path)) for path in paths]
    if [file.meta.get("split") for file in files[1:]] not in ([], [VALIDATION]):
        raise ExplorerError("Open one export at a time; for shards, open their folder.")
    meta = files[0].meta
    if files[1:] and (
        meta.get("split") != TRAIN or files[1].meta["export_id"] != meta["export_id"]
    ):
        raise ExplorerError(mixed_up(*paths))
    for file in files:
        _require_none((yield from verifying.faults_in(file)))
    found.meta, found.sources = meta, meta["sources"]
    _add_sides(found, meta, paths, [restore(ExportedRows([file]), file.meta) for file in files])


def _plain_ids(path: Path, content: Any) -> Ids:
    try:
        ids: Ids = content.numpy()
    except (AttributeError, TypeError, RuntimeError):
        kind = getattr(content, "dtype", type(content).__name__)
        raise ExplorerError(f"{path} holds {kind}, not an export or a 1-D tensor of IDs.") from None
    if ids.ndim != 1 or ids.dtype.kind not in "iu":
        raise ExplorerError(
            f"{path} holds a tensor of {ids.dtype} with shape {ids.shape}. "
            f"Token IDs must be a 1-D tensor of integers."
        )
    return ids


def _add_flat_file(found: _Found, path: Path, request: Request) -> Work[None]:
    dtype = request.reading.dtype
    if manifest.is_export_folder(path.parent):
        listed = manifest.read(path.parent)
        if any(entry["name"] == path.name for entry in listed.files):
            _require_none((yield from verifying.verify_folder(listed, only=path.name)))
            found.meta, dtype = listed.meta, "uint16"
            found.spec = replace(spec_of(listed.meta), validation=0, split_at_document=False)
    if dtype is None and not llmc_dtype(path):
        found.warnings.append(f"{path.name} does not give its type. Assumed uint16 (--dtype).")
    file = FlatFile.open(path, dtype or "uint16")
    found.streams.append((path, file.blocks(), file.count))


def _tokenizer_for(found: _Found, path: Path, request: Request) -> Work[Tokenizer]:
    if found.meta is None:
        if request.tokenizer is None:
            found.warnings.append(
                f"{path.name} does not name its tokenizer. Assumed gpt2 (--tokenizer)."
            )
        return (yield from load_tokenizer(request.tokenizer or "gpt2"))
    name = found.meta["tokenizer"]
    beside = (folder / Path(name).name for folder in (path, *path.absolute().parents[:2]))
    choice = request.tokenizer or (
        name if is_a_name(name) else next(filter(Path.exists, beside), None)
    )
    tokenizer = choice and (yield from load_tokenizer(choice))
    if not tokenizer or tokenizer.fingerprint != found.meta["vocab_hash"]:
        other = f", and {tokenizer.name} is not the same one" if tokenizer else ""
        raise ExplorerError(
            f"{path} was made with the tokenizer {name}{other}. Give it with --tokenizer."
        )
    return tokenizer
