"""Export a corpus: check everything that can be checked first, then write all or nothing."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from llmexplorer.core.base.disk.export_marks import MANIFEST
from llmexplorer.core.base.disk.safe_writing import Transaction
from llmexplorer.core.base.errors import ExplorerError, SettingError, explained
from llmexplorer.core.base.problems import Problem
from llmexplorer.core.base.work import Work
from llmexplorer.core.cache import entries as cache
from llmexplorer.core.cache.integrity import is_intact
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.corpus.unknown import unknown_problems
from llmexplorer.core.exports.formats.rows.side_record import record_size
from llmexplorer.core.exports.layout import manifest, origin_table
from llmexplorer.core.exports.layout.file_names import TRAIN
from llmexplorer.core.exports.layout.format import Export, ExportSettings, Format, PlannedFile
from llmexplorer.core.exports.layout.meta import describe
from llmexplorer.core.exports.layout.stream_tokens import TOKENS_PER_LOOKUP, lay_out_stream
from llmexplorer.core.exports.writing.destination import earlier_files
from llmexplorer.core.exports.writing.recipe_record import recipe_record
from llmexplorer.core.exports.writing.refusals import refusal_of
from llmexplorer.core.exports.writing.staging import stage_files
from llmexplorer.core.plan.audit import audit
from llmexplorer.core.recipe.bos import OWN_BOS, is_bos_usual, own_bos
from llmexplorer.core.recipe.overriding import without_idle_settings
from llmexplorer.core.recipe.settings import Recipe
from llmexplorer.core.recipe.steps.masked import skipped_for_masks
from llmexplorer.core.sampling.spec import SamplingSpec

_MANIFEST_BYTES, _BYTES_PER_ENTRY = 1000, 160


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
    entries = yield from stage_files(export, writers, files, transaction)
    if settings.is_folder:
        sides = {split: writer.description for split, writer in writers.items()}
        origins = {}
        for split, side in export.sides.items():
            stored = writers[split].origins
            origins[split] = stored or (yield from origin_table.of_documents(export, side))
        with transaction.create(MANIFEST) as file:
            file.write(manifest.encode({**meta, "splits": sides}, entries, origins))
