"""Decide what an export may replace: an earlier export, on request, and nothing else."""

import os
from pathlib import Path

from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.errors import ExplorerError
from llmexplorer.core.exports.pt_file import is_ours


class AlreadyExists(ExplorerError):
    """An earlier result is in the way, and may be replaced if the user says so."""


def refuse_source(path: Path, corpus: Corpus) -> None:
    sources = corpus.listing.files if corpus.listing and os.path.exists(path) else ()
    if any(os.path.exists(file.path) and path.samefile(file.path) for file in sources):
        raise ExplorerError(f"{path} is a source of this corpus. Choose another name.")


def require_replaceable(path: Path, corpus: Corpus, force: bool) -> None:
    if not os.path.exists(path):
        return
    refuse_source(path, corpus)
    if not is_ours(path):
        raise ExplorerError(
            f"{path} exists and is not an earlier export, so it is never replaced. "
            f"Choose another name."
        )
    if not force:
        raise AlreadyExists(f"{path} already exists. Add --force to replace it.")
