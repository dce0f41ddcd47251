"""Opening and exporting for programs: plain calls over the core's long work."""

import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from llmexplorer.core.base.errors import SettingError
from llmexplorer.core.base.problems import Problem
from llmexplorer.core.base.units import parse_size
from llmexplorer.core.base.visible import terminal_safe
from llmexplorer.core.base.work import finish
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.exports.formats import DEFAULT_FORMAT, format_named
from llmexplorer.core.exports.layout.format import ExportSettings
from llmexplorer.core.exports.writing.export import export_of, problems_of, write_export
from llmexplorer.core.opening import Wanted, open_anything, with_overrides
from llmexplorer.core.recipe.overriding import SAMPLING_SETTINGS
from llmexplorer.core.tokenizers.registry import Choice, get_tokenizer

PathLike = str | os.PathLike[str]


def open_corpus(
    paths: PathLike | Iterable[PathLike],
    tokenizer: Choice | None = None,
    *,
    encoding: str | None = None,
    field: str | Sequence[str] | None = None,
    keep_newlines: bool | None = None,
    special_as_text: bool | None = None,
    strict: bool | None = None,
    dtype: str | None = None,
    include: str | Sequence[str] | None = None,
    exclude: str | Sequence[str] | None = None,
    template: str | None = None,
    document_per: str | None = None,
    read_as: str | None = None,
    jobs: int | None = None,
    cluster: str | None = None,
) -> Corpus:
    """`open_corpus("the-verdict.txt").tokens` is a read-only, memory-mapped array of 5,145 IDs.

    The options are the command line's, and win over those of a workspace. The tokenizer is GPT-2,
    unless an export or a workspace names its own. Warnings are logged, and kept in `.warnings`.
    """
    listed = [paths] if isinstance(paths, str | os.PathLike) else paths
    options = {
        "tokenizer": None if tokenizer is None else get_tokenizer(tokenizer),
        "encoding": encoding,
        "field": field,
        "keep_newlines": keep_newlines,
        "special_as_text": special_as_text,
        "strict": strict,
        "dtype": dtype,
        "include": include,
        "exclude": exclude,
        "template": template,
        "document_per": document_per,
        "read_as": read_as,
        "jobs": jobs,
        "cluster": cluster,
    }
    given = {name: value for name, value in options.items() if value is not None}
    corpus = finish(open_anything(Wanted(tuple(map(Path, listed)), given))).corpus
    _log(corpus.facts.warnings)
    return corpus


def export_corpus(
    corpus: Corpus | str,
    out: PathLike,
    *,
    format: str = DEFAULT_FORMAT.name,
    batches: slice | None = None,
    shard_size: int | str | None = None,
    force: bool = False,
    tokenizer: Choice | None = None,
    keep_if: str | Sequence[str] | None = None,
    drop_if: str | Sequence[str] | None = None,
    decontaminate: PathLike | Sequence[PathLike] | None = None,
    dedupe: str | None = None,
    split_by: str | None = None,
    validation_from: PathLike | Sequence[PathLike] | None = None,
    weight: Sequence[tuple[str, float]] | Mapping[str, float] | None = None,
    shuffle_documents: bool | None = None,
    cluster: str | None = None,
    **sampling: Any,
) -> list[Path]:
    """`export_corpus(open_corpus("a.txt"), "a.pt", max_length=4, stride=4)` returns the files.

    `corpus` may be a string of text, and only then takes a `tokenizer`. The sampling keywords are
    max_length, stride, batch_size, shuffle, seed, drop_last, validation, split_at_document,
    method, truncate, trim, bos and loss. They and the recipe's keywords win over what a workspace
    brings. A corpus that was opened with a `cluster` is exported with it too.
    """
    if unknown := sampling.keys() - SAMPLING_SETTINGS:
        raise TypeError(f"export_corpus() got an unexpected keyword argument {min(unknown)!r}")
    steps = {
        "keep_if": keep_if,
        "drop_if": drop_if,
        "decontaminate": decontaminate,
        "dedupe": dedupe,
        "split_by": split_by,
        "validation_from": validation_from,
        "weight": weight,
        "shuffle_documents": shuffle_documents,
    }
    given = {name: value for name, value in steps.items() if value is not None}
    size = parse_size(shard_size) if isinstance(shard_size, str) else shard_size
    settings = ExportSettings(Path(out), format_named(format), batches or slice(None), size, force)
    if isinstance(corpus, str):
        wanted = Wanted(text=corpus, usual_tokenizer=get_tokenizer(tokenizer or "gpt2"))
        corpus = finish(open_anything(wanted)).corpus
    elif tokenizer is not None:
        raise SettingError("A corpus brings its own tokenizer. Pass it to open_corpus.")
    opened = finish(with_overrides(corpus, given | sampling | {"cluster": cluster}))
    _log(each for each in opened.corpus.facts.warnings if each not in corpus.facts.warnings)
    export = finish(export_of(opened.corpus, opened.recipe, opened.spec, settings))
    _log(problem for problem in problems_of(export) if not problem.blocks_export)
    return finish(write_export(export)).files


def _log(warnings: Iterable[Problem]) -> None:
    for warning in warnings:
        logging.getLogger("llmexplorer").warning("%s", terminal_safe(warning.for_python()))
