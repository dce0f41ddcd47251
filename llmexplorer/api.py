"""Opening and exporting for programs: plain calls over the core's long work."""

import logging
import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from llmexplorer.core.base.errors import SettingError
from llmexplorer.core.base.units import parse_size
from llmexplorer.core.base.visible import terminal_safe
from llmexplorer.core.base.work import finish
from llmexplorer.core.corpus.building import corpus_of_text
from llmexplorer.core.corpus.corpus import Corpus, Request
from llmexplorer.core.corpus.loading import load
from llmexplorer.core.sampling.spec import SamplingSpec
from llmexplorer.core.sources.options import ReadingOptions
from llmexplorer.core.tokenizers.registry import Choice, get_tokenizer

PathLike = str | os.PathLike[str]


def open_corpus(
    paths: PathLike | Iterable[PathLike],
    tokenizer: Choice | None = None,
    *,
    encoding: str | None = None,
    field: str | None = None,
    keep_newlines: bool = False,
    special_as_text: bool = False,
    strict: bool = False,
    dtype: str | None = None,
) -> Corpus:
    """`open_corpus("the-verdict.txt").tokens` is a read-only, memory-mapped array of 5,145 IDs.

    The tokenizer is GPT-2, unless it is given or the paths are an export that names its own.
    The other options are the command line's. Warnings are logged, and kept in `.warnings`.
    """
    listed = [paths] if isinstance(paths, str | os.PathLike) else paths
    reading = ReadingOptions(encoding, field, keep_newlines, special_as_text, strict, dtype)
    chosen = None if tokenizer is None else get_tokenizer(tokenizer)
    corpus = finish(load(Request(tuple(map(Path, listed)), chosen, reading)))
    for warning in corpus.warnings:
        logging.getLogger("llmexplorer").warning("%s", terminal_safe(warning))
    return corpus


def export_corpus(
    corpus: Corpus | str,
    out: PathLike,
    *,
    format: str = "batches",
    batches: slice | None = None,
    shard_size: int | str | None = None,
    force: bool = False,
    tokenizer: Choice | None = None,
    **sampling: Any,
) -> list[Path]:
    """`export_corpus(open_corpus("a.txt"), "a.pt", max_length=4, stride=4)` returns the files.

    `corpus` may be a string of text, and only then takes a `tokenizer`. The sampling keywords are
    max_length, stride, batch_size, shuffle, seed, drop_last, validation and split_at_document.
    """
    from llmexplorer.core.exports.exporting import export
    from llmexplorer.core.exports.settings import ExportSettings

    size = parse_size(shard_size) if isinstance(shard_size, str) else shard_size
    settings = ExportSettings(Path(out), format, batches or slice(None), size, force)
    if isinstance(corpus, str):
        corpus = finish(corpus_of_text(corpus, get_tokenizer(tokenizer or "gpt2")))
    elif tokenizer is not None:
        raise SettingError("A corpus brings its own tokenizer. Pass it to open_corpus.")
    spec = replace(corpus.made_with or SamplingSpec(), **sampling)
    return finish(export(corpus, spec, settings)).files
