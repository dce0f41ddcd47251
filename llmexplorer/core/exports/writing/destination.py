"""Decide what an export may replace: an earlier export, on request, and nothing else."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from llmexplorer.core.base.disk.export_marks import MANIFEST, is_export_folder, split_of
from llmexplorer.core.base.disk.safe_writing import Transaction
from llmexplorer.core.base.errors import ExplorerError, already_exists, explained
from llmexplorer.core.corpus.corpus import refuse_sources
from llmexplorer.core.exports.formats import is_named_as_ours
from llmexplorer.core.exports.layout import manifest
from llmexplorer.core.exports.layout.file_names import VALIDATION, validation_sibling
from llmexplorer.core.exports.layout.format import Export


def earlier_files(export: Export, names: Sequence[str], transaction: Transaction) -> list[str]:
    """Returns the earlier export's files, which a new one of these names replaces or removes."""
    settings, outcome, folder = export.settings, export.plan.outcome, transaction.folder
    with explained("read", settings.out):
        if settings.is_folder:
            earlier = _earlier_in_folder(settings.out, transaction.unfinished_names())
        else:
            earlier = [name for name in names[:1] if split_of(folder / name)]
            sibling = validation_sibling(folder / (names[0] or "x"))
            if split_of(sibling) == VALIDATION:
                earlier.append(sibling.name)
    touched = [folder / name for name in [*names, *earlier]]
    test_sets = outcome.recipe.decontaminate if outcome else ()
    refuse_sources(export.corpus, *touched, test_sets=test_sets)
    for name in set(names).difference(earlier):
        if os.path.lexists(folder / name):
            raise _not_an_export(folder / name)
    if earlier and not settings.force:
        subject = settings.out if os.path.exists(settings.out) else folder / earlier[0]
        raise already_exists(subject)
    return earlier


def _earlier_in_folder(folder: Path, unfinished: set[str]) -> list[str]:
    """Returns only our own files: whatever else the user keeps in the folder stays there."""
    if not folder.exists():
        return []
    if not folder.is_dir():
        raise ExplorerError(
            f"{folder} is a file, and this export is a folder. Choose another name."
        )
    present = {name for name in os.listdir(folder) if not name.startswith(".")}
    ours = set(unfinished)
    if is_export_folder(folder):
        listed = set(filter(is_named_as_ours, present))  # in case the manifest is damaged
        with suppress(ExplorerError):
            listed = {entry.name for entry in manifest.read(folder).files}
        ours |= {MANIFEST, *listed}
    elif present - ours:
        raise _not_an_export(folder)
    return sorted(present & ours)


def _not_an_export(path: Path) -> ExplorerError:
    what = (
        "a folder, not an earlier export of this kind" if path.is_dir() else "not an earlier export"
    )
    return ExplorerError(
        f"{path} exists and is {what}, so it is never replaced. Choose another name."
    )
