"""Export a corpus: check everything that can be checked first, then write all or nothing."""

import os
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from llmexplorer.core.analysis.statistics import unknown_problems
from llmexplorer.core.base.disk.export_marks import MANIFEST, is_export_folder, split_of
from llmexplorer.core.base.disk.files import replacing
from llmexplorer.core.base.disk.safe_writing import Transaction
from llmexplorer.core.base.errors import ExplorerError, SettingError, already_exists, explained
from llmexplorer.core.base.problems import Fix, Kind, Problem
from llmexplorer.core.base.work import Progress, Work, relabel
from llmexplorer.core.cache import entries as cache
from llmexplorer.core.cache.spreading import is_intact, spread
from llmexplorer.core.cluster.fitness import require_visible
from llmexplorer.core.cluster.tasks import Tasks
from llmexplorer.core.corpus.corpus import Corpus, refuse_sources
from llmexplorer.core.exports.formats import WITH_WINDOWS, is_named_as_ours
from llmexplorer.core.exports.formats.rows.side_record import record_size
from llmexplorer.core.exports.layout import manifest, origin_table
from llmexplorer.core.exports.layout.format import (
    TOKENS_PER_LOOKUP,
    Export,
    ExportSettings,
    Format,
    PlannedFile,
    SideWriter,
    lay_out_stream,
)
from llmexplorer.core.exports.layout.manifest import TRAIN, VALIDATION, validation_sibling
from llmexplorer.core.exports.layout.meta import describe
from llmexplorer.core.exports.writing.recipe_record import recipe_record
from llmexplorer.core.plan.audit import audit
from llmexplorer.core.recipe.joining import OWN_BOS, is_bos_usual, own_bos
from llmexplorer.core.recipe.overriding import without_idle_settings
from llmexplorer.core.recipe.settings import Recipe
from llmexplorer.core.recipe.steps.masked import skipped_for_masks
from llmexplorer.core.sampling.spec import SamplingSpec

_MANIFEST_BYTES, _BYTES_PER_ENTRY = 1000, 160
Writers = Mapping[str, SideWriter]  # by split
_STAGE = "Writing"
_BOS = "a token before each document"


@dataclass(frozen=True)
class Exported:
    files: list[Path]
    windows: int  # rows of the training side
    batches: int


def export_of(
    corpus: Corpus, recipe: Recipe, spec: SamplingSpec, settings: ExportSettings
) -> Work[Export]:
    recipe, spec = without_idle_settings(recipe, spec)
    if settings.format.holds_documents and is_bos_usual(corpus):
        spec = replace(spec, bos=False)  # text gets it from whoever tokenizes it
    if refusal := refusal_of(settings.format, spec):
        raise ExplorerError(refusal)
    export = Export(corpus, (yield from settings.format.plan(corpus, recipe, spec)), settings)
    if not settings.format.has_windows:
        return export
    return replace(export, audit_problems=tuple((yield from audit(corpus, export.plan))))


def refuse_before_reading(chosen: Format, given: Mapping[str, Any]) -> None:
    """Refuses flags or keywords that the format cannot hold, since reading may take minutes."""
    asked = {name: given[name] for name in ("method", "bos", "loss") if given.get(name)}
    if refusal := refusal_of(chosen, SamplingSpec(**asked)):
        raise SettingError(refusal)


def problems_of(export: Export) -> list[Problem]:
    chosen = export.settings.format
    problems = [*unknown_problems(export.corpus), *export.audit_problems, *chosen.problems(export)]
    is_bare = not (chosen.has_windows or chosen.holds_documents)
    if is_bare and (skipped := skipped_for_masks(export.corpus)):
        problems.insert(0, skipped)
    return problems


def estimated_size(export: Export) -> int:
    """Returns the bytes on disk, with all overhead. For shuffled excerpts it is a ceiling."""
    files = export.settings.format.lay_out(export)
    size = sum(file.size for file in files) + origin_table.estimated_bytes(export)
    if export.settings.is_folder:
        listed = _BYTES_PER_ENTRY * len(files) + export.corpus.facts.bytes_of_source_list
        size += _MANIFEST_BYTES + listed + sum(record_size(export, each) for each in export.sides)
    return size


def write_export(export: Export) -> Work[Exported]:
    corpus, settings = export.corpus, export.settings
    for problem in problems_of(export):
        if problem.blocks_export:
            raise ExplorerError(problem)
    planned = settings.format.lay_out(export)
    names = [file.name for file in planned]
    if settings.is_folder:
        names.append(MANIFEST)
    transaction = Transaction(settings.out, settings.is_folder)
    with transaction.alone():
        earlier_files(export, names, transaction)
    with transaction:
        way_out = "Free some, or export to another disk."
        if settings.format.has_windows:
            way_out = "Free some, or raise the stride, or use a more compact format."
        stream = export.plan.stream
        is_worth_a_copy = settings.format.scattered_rows(export) * TOKENS_PER_LOOKUP > len(stream)
        needs_copy = is_worth_a_copy and not stream.is_whole
        copy_size = len(stream) * corpus.tokens.itemsize if needs_copy else 0
        transaction.require_space(estimated_size(export) + copy_size, way_out)
        yield from _require_intact(corpus)
        if copy_size:
            with explained("write", settings.out):
                laid_out = yield from lay_out_stream(stream, transaction.scratch, corpus.cluster)
            export = replace(export, laid_out=laid_out)
        if settings.format.holds_documents:
            from llmexplorer.core.exports.writing.gathering import gather  # it brings the readers

            with explained("write", settings.out):
                export = replace(export, records=(yield from gather(corpus, transaction.scratch)))
        yield from _write_files(export, planned, transaction)
        with transaction.alone():  # ask again: something may have taken the place while we wrote
            transaction.commit(earlier_files(export, names, transaction))
    if settings.is_folder:
        files = [settings.out / name for name in names]
    else:
        files = [settings.out, *(settings.out.with_name(name) for name in names[1:])]
    batches = export.batches(TRAIN)
    return Exported(files, len(export.plan.training.rows_of(batches)), len(batches))


def _require_intact(corpus: Corpus) -> Work[None]:
    if corpus.tables.lease and not (yield from is_intact(corpus)):
        for folder in [corpus.tables.lease.folder, *map(Path, corpus.facts.part_folders)]:
            cache.discard(folder)
        raise ExplorerError("The cached tokens were damaged. Open the corpus again.")


def _write_files(export: Export, files: list[PlannedFile], transaction: Transaction) -> Work[None]:
    settings, batches = export.settings, export.batches(TRAIN)
    layout = [batches.start, batches.stop, settings.shard_size]
    added = (yield from recipe_record(export)) | settings.format.own_meta(export)
    if export.plan.spec.bos and own_bos(export.corpus) is not None:
        added[OWN_BOS] = True
    meta = describe(export.corpus, export.plan, settings.format.name, layout, added)
    writers = {}
    for split in export.sides:
        writers[split] = yield from settings.format.prepare(export, split, meta)
    entries = yield from _stage_files(export, writers, files, transaction)
    if settings.is_folder:
        sides = {split: writer.description for split, writer in writers.items()}
        origins = {}
        for split, side in export.sides.items():
            stored = writers[split].origins
            origins[split] = stored or (yield from origin_table.of_documents(export, side))
        with transaction.create(MANIFEST) as file:
            file.write(manifest.encode({**meta, "splits": sides}, entries, origins))


def _stage_files(
    export: Export, writers: Writers, files: list[PlannedFile], transaction: Transaction
) -> Work[list[manifest.ListedFile]]:
    """Writes the files here, or each on a worker. Returns a folder's entries for its manifest."""
    is_folder = export.settings.is_folder
    if export.corpus.cluster is None:
        return (yield from _stage_here(writers, files, transaction, is_folder))
    folder = transaction.expect([file.name for file in files])
    shared = writers, transaction.scratch, folder, is_folder
    tasks = Tasks(_STAGE, _stage_on_worker, shared, files, [folder])
    with explained("write", export.settings.out):
        entries = yield from spread(export.corpus.cluster, tasks)
    return [entry for entry in entries if entry]


def _stage_here(
    writers: Writers, files: list[PlannedFile], transaction: Transaction, is_folder: bool
) -> Work[list[manifest.ListedFile]]:
    done, total = 0, sum(file.size for file in files)
    entries = []
    for planned in files:
        write = writers[planned.split].write
        with transaction.create(planned.name) as file, closing(write(file, planned)) as steps:
            for written in steps:
                done += written
                transaction.flush_behind(file)
                yield Progress(_STAGE, done, total)
        if is_folder:
            so_far = Progress(_STAGE, done, total)
            entries.append((yield from _entry(planned, transaction.staged(planned.name), so_far)))
    return entries


def _stage_on_worker(
    writers: Writers, scratch: Path, folder: Path, is_folder: bool, planned: PlannedFile
) -> Work[manifest.ListedFile | None]:
    """Each try has a draft of its own, since a worker that seems lost may still be writing."""
    require_visible([folder])
    write = writers[planned.split].write
    with replacing(folder / planned.name, drafts=scratch) as draft:
        with draft.open("wb") as file, closing(write(file, planned)) as steps:
            for _ in steps:
                yield Progress(_STAGE)
            file.flush()
            os.fsync(file.fileno())
        return (yield from _entry(planned, draft, Progress(_STAGE))) if is_folder else None


def _entry(planned: PlannedFile, staged: Path, so_far: Progress) -> Work[manifest.ListedFile]:
    sha256 = yield from relabel(manifest.hash_file(staged), lambda _: so_far)
    return manifest.ListedFile(planned.name, planned.split, staged.stat().st_size, sha256)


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


def what_it_cannot_hold(chosen: Format, spec: SamplingSpec) -> str:
    """Returns the settings for which this format is refused, in a few words, or ""."""
    lacking = []
    if not chosen.has_windows and spec.by_document:
        lacking.append(f"the method {spec.method}")
    if not chosen.has_windows and spec.loss != "all":
        lacking.append("a loss on answers only")
    if not lacking and chosen.holds_documents and spec.bos:
        return _BOS
    return " or ".join(lacking)


def refusal_of(chosen: Format, spec: SamplingSpec) -> Problem | None:
    lacking = what_it_cannot_hold(chosen, spec)
    if lacking == _BOS:
        message = f"{chosen.name} holds text, so it cannot put {lacking}."
        fix = Fix("Leave that token out", {"bos": False})
    elif lacking:
        able = [each.name for each in WITH_WINDOWS]
        message = (
            f"{chosen.name} holds no windows, so it cannot hold {lacking}: its "
            f"trainer cuts its own. Use sliding windows with the loss on all targets, or the "
            f"format {' or '.join(able)}."
        )
        fix = Fix(f"Use {able[0]}", {"format": able[0]})
    else:
        return None
    return Problem(Kind.BAD_INPUT, message, fix, blocks_export=True)
