"""Recognise files of token IDs, ours and others', and find out what they hold."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from llmexplorer.core.base.disk.export_marks import is_export_folder, split_of
from llmexplorer.core.base.errors import ExplorerError, explained
from llmexplorer.core.base.problems import Fix, Kind, Problem
from llmexplorer.core.base.work import Work
from llmexplorer.core.exports.formats import READERS, format_of, reader_of, token_file_of
from llmexplorer.core.exports.formats.flat.bare_ids import USUAL_DTYPE, with_indexed_documents
from llmexplorer.core.exports.formats.rows.rows_to_text import join_sides, text_of_side
from llmexplorer.core.exports.formats.rows.stored_rows import StoredRows, StoredSide
from llmexplorer.core.exports.layout import boundaries, manifest
from llmexplorer.core.exports.layout.format import Contents, TokenFileReader, TokenFormat
from llmexplorer.core.exports.layout.manifest import TRAIN, VALIDATION, validation_sibling
from llmexplorer.core.exports.layout.meta import Meta, mixed_up, spec_of
from llmexplorer.core.exports.layout.pt_file import is_pt_file, read_pt
from llmexplorer.core.exports.reading.stored_export import read_rows_file, verify_folder
from llmexplorer.core.tokenizers.registry import is_a_name


@dataclass(frozen=True)
class TokenFiles:
    contents: Contents
    sources: list[dict[str, Any]]
    meta: Meta | None  # where the files say how they were made
    origins: list[tuple[Meta, Meta]]  # each side's table and description, where one was stored
    tokenizers: tuple[str, ...] = ()  # that other people's files name


def token_paths(paths: Sequence[Path]) -> list[Path] | None:
    """Returns what to read if these are token files, a sibling included; None for text."""
    if len(paths) == 1 and os.path.isdir(paths[0]):
        if is_export_folder(paths[0]):
            return [paths[0]]
        files = _prepared_files(paths[0])
    else:
        files = _named_files(paths)
    return files and [*files, *_companions(files)]


def _companions(paths: Sequence[Path]) -> list[Path]:
    """Returns the indexes and the like. They are listed too, so that a change is noticed."""
    readers = [(path, reader_of(path)) for path in paths]
    found = (each for path, reader in readers if reader for each in reader.companions(path))
    return list(dict.fromkeys(found))


def _named_files(named: Sequence[Path]) -> list[Path] | None:
    paths, seen = [], set(named)
    for path in named:  # an index stands for its token file, unless that is named too
        tokens = token_file_of(path)
        if tokens == path or tokens not in seen:
            paths.append(tokens)
            seen.add(tokens)
    kinds = {reader_of(path) is not None for path in paths}
    if len(kinds) > 1 or (len(paths) > 1 and any(map(is_export_folder, paths))):
        raise ExplorerError(
            "Token files and exports cannot be opened together with text. Open one kind."
        )
    if kinds != {True}:
        return None
    sibling = validation_sibling(paths[0])
    is_pair = len(paths) == 1 and split_of(paths[0]) == TRAIN and split_of(sibling) == VALIDATION
    return [*paths, sibling] if is_pair else list(paths)


def _prepared_files(folder: Path) -> list[Path] | None:
    with explained("read", folder):
        names = sorted(os.listdir(folder))
    for reader in READERS:
        named = [folder / name for name in names if name.lower().endswith(reader.ending)]
        files = [path for path in named if path.is_file()]
        if reader.is_prepared_folder(files):
            for name in names:
                token_file_of(folder / name)  # an index without its tokens is an error
            return files
    if len(names) == 1:
        token_file_of(folder / names[0])
    return None


def open_questions(path: Path) -> set[str]:
    """Returns the settings that this token file does not give itself."""
    reader = reader_of(path)
    if reader is None or split_of(path) or _listing_manifest(path):
        return set()
    questions = set() if is_a_name(reader.named_tokenizer(path) or "") else {"tokenizer"}
    return questions if reader.names_its_type(path) else questions | {"dtype"}


def _listing_manifest(path: Path) -> manifest.Manifest | None:
    if not is_export_folder(path.parent):
        return None
    listed = manifest.read(path.parent)
    return listed if listed.has(path.name) else None


def read_token_files(paths: list[Path], dtype: str | None) -> Work[TokenFiles]:
    """Opens what `token_paths` returned. An export is verified first."""
    if paths[0].is_dir():
        listed = manifest.read(paths[0])
        _require_none((yield from verify_folder(listed)))
        chosen = format_of(listed.meta, paths[0])
        assert isinstance(chosen, TokenFormat)
        origins = [(table, listed.meta["splits"][split]) for split, table in listed.origins.items()]
        return TokenFiles(chosen.read_folder(listed), listed.meta["sources"], listed.meta, origins)
    if any(is_pt_file(path) and isinstance(read_pt(path), dict) for path in paths):
        return (yield from _read_export(paths))
    return (yield from _read_single_files(paths, dtype))


def _require_none(faults: Sequence[str | None]) -> None:
    for fault in filter(None, faults):
        raise ExplorerError(fault)


def _read_export(paths: list[Path]) -> Work[TokenFiles]:
    files = list(map(read_rows_file, paths))
    if [file.meta.get("split") for file in files[1:]] not in ([], [VALIDATION]):
        raise ExplorerError("Open one export at a time; for shards, open their folder.")
    meta = files[0].meta
    for other in files[1:]:
        if meta.get("split") != TRAIN or other.meta["export_id"] != meta["export_id"]:
            raise ExplorerError(mixed_up(*paths))
    for file in files:
        _require_none([(yield from file.first_fault())])
    sides = [text_of_side(file.path, StoredSide([file]), _with_marks(file)) for file in files]
    origins = [(file.origins, file.meta) for file in files if file.origins]
    return TokenFiles(join_sides(meta, sides), meta["sources"], meta, origins)


def _with_marks(file: StoredRows) -> Meta:
    """Returns its meta. A shard's answers and masked turns come from any manifest beside it."""
    with suppress(ExplorerError):  # a shard is complete without it
        listed = _listing_manifest(file.path) if file.meta.get("is_shard") else None
        if listed and listed.meta["export_id"] == file.meta["export_id"]:
            side = listed.meta["splits"][file.meta["split"]]
            return file.meta | {key: side[key] for key in boundaries.MARKS if key in side}
    return file.meta


def _read_single_files(paths: list[Path], dtype: str | None) -> Work[TokenFiles]:
    contents, sources, meta, tokenizers = Contents(), [], None, []
    companions = set(_companions(paths))
    for path in (each for each in paths if each not in companions):
        reader, listed = reader_of(path), _listing_manifest(path)
        if reader is None:
            raise ExplorerError(f"{path} changed while it was being read. Open it again.")
        if listed:
            for entry in listed.files:
                if Path(entry.name).stem == path.stem:  # the file, and any index
                    _require_none((yield from verify_folder(listed, only=entry.name)))
            meta = listed.meta
            contents.spec = replace(spec_of(meta), validation=0, split_at_document=False, bos=False)
        else:
            notes = _reading_notes(reader, path, dtype)
            contents.warnings += [note for note in notes if note not in contents.warnings]
        contents.streams.append(reader.read_file(path, None if listed else dtype))
        tokenizers.append(reader.named_tokenizer(path))
        sha256 = yield from manifest.hash_file(path)
        sources.append({"name": path.name, "bytes": path.stat().st_size, "sha256": sha256})
    named = tuple(dict.fromkeys(filter(None, tokenizers)))
    return TokenFiles(
        with_indexed_documents(contents), sources, meta, _origins_of_side(paths), named
    )


def _reading_notes(reader: TokenFileReader, path: Path, dtype: str | None) -> list[Problem]:
    if dtype or reader.names_its_type(path):
        return reader.warnings(path)
    message = f"{path.name} does not give its type. Assumed {USUAL_DTYPE}."
    assumed = Problem(Kind.ASSUMED_TOKENS, message, Fix("Name its type", asks=("dtype",)))
    return [*reader.warnings(path), assumed]


def _origins_of_side(paths: list[Path]) -> list[tuple[Meta, Meta]]:
    """Returns the origins of a file that is opened alone, if it is a whole side of an export."""
    listed = _listing_manifest(paths[0])
    if listed is None:
        return []
    return [
        (table, listed.meta["splits"][split])
        for split, table in listed.origins.items()
        if [path for path in listed.paths(split) if path.suffix == paths[0].suffix] == paths
    ]
