"""From a training step back to its sources, for a corpus or for the rows of an export."""

from pathlib import Path

import numpy as np

from llmexplorer.core.base.arrays import Indices
from llmexplorer.core.base.disk.export_marks import is_export_folder, split_of
from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.work import Progress, Work
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.exports.formats import format_of
from llmexplorer.core.exports.formats.rows.rows_to_text import index_in_text, text_of_side
from llmexplorer.core.exports.formats.rows.stored_rows import StoredSide
from llmexplorer.core.exports.layout import manifest
from llmexplorer.core.exports.layout.manifest import TRAIN
from llmexplorer.core.exports.layout.meta import Meta
from llmexplorer.core.exports.layout.origin_table import Stored, entries_over
from llmexplorer.core.exports.reading.stored_export import open_side
from llmexplorer.core.opening import Opened
from llmexplorer.core.plan.checks import refuse_what_the_corpus_lacks
from llmexplorer.core.plan.origins import Origin, origins_of, text_of, windows_of_batch
from llmexplorer.core.plan.plan import plan_with
from llmexplorer.core.recipe.joining import with_bos_decided
from llmexplorer.core.sampling.shuffle import epoch_batch, order_batches
from llmexplorer.core.tokenizers.base import Tokenizer


def locate(opened: Opened, split: str, batch: int, epoch: int) -> Work[list[list[Origin]]]:
    """Returns the origins of each row of a batch. An export answers with the rows that it holds."""
    corpus, lone_name = opened.corpus, None
    _refuse_foreign_windows(opened)
    if path := stored_export(opened):
        rows = open_side(path, split)
        side, table = rows.meta, rows.files[0].origins
        if path.is_dir():
            listed = manifest.read(path)
            side, table = listed.meta["splits"][split], listed.origins.get(split)
        if table:
            meta = rows.meta
            chosen = epoch_batch(len(rows), meta["batch_size"], meta["seed"], epoch, batch)
            if table["by_row"]:
                return [_by_row(corpus.tokenizer, rows, table, row) for row in chosen.tolist()]
            return (yield from _by_document(corpus.tokenizer, rows, side, table, chosen))
        if _is_one_whole_text(corpus, rows.meta):
            lone_name = corpus.facts.sources[0]["name"]
    plan = yield from plan_with(corpus, opened.recipe, opened.spec)
    refuse_what_the_corpus_lacks(plan, corpus)
    windows = plan.training if split == TRAIN else plan.validation
    if windows is None:
        raise ExplorerError("There is no validation side. Hold out a share with --validation.")
    batches = yield from order_batches(windows)
    indices = windows_of_batch(batches, batch, epoch)
    found = [origins_of(corpus, plan, windows, index) for index in indices]
    return [[each._replace(source=lone_name or each.source) for each in row] for row in found]


def _refuse_foreign_windows(opened: Opened) -> None:
    """Our batches would be ones that the trainer of such an export never sees."""
    corpus = opened.corpus
    if not (corpus.request and corpus.is_from_token_files):
        return
    if opened.is_cut_anew or not opened.recipe.is_empty:  # it is only the source of other data
        return
    path = corpus.request.paths[0]
    folder = path if path.is_dir() else path.parent
    if not is_export_folder(folder):
        return
    listed = manifest.read(folder)
    chosen = format_of(listed.meta, folder)
    if not chosen.has_windows and (path.is_dir() or listed.has(path.name)):
        raise ExplorerError(
            f"{path} holds no batches to locate: it is a {chosen.name} export, whose trainer cuts "
            f"its own windows. Export as batches or tokens to trace a step to its sources."
        )


def _is_one_whole_text(corpus: Corpus, meta: Meta) -> bool:
    """Tells whether an export without origins needs none, since its lines are its source's."""
    is_whole = not meta["first_token"] and not meta.get("is_shard") and not corpus.facts.warnings
    return is_whole and len(corpus.facts.sources) == 1 and corpus.document_count == 1


def stored_export(opened: Opened) -> Path | None:
    """Returns the export that is open, if it holds batches and no setting has changed them."""
    corpus = opened.corpus
    brought = corpus.brought_sampling and with_bos_decided(corpus, corpus.brought_sampling)
    is_unchanged = opened.recipe.is_empty and opened.spec == brought
    if not (corpus.request and corpus.is_from_token_files and is_unchanged) or opened.is_cut_anew:
        return None
    path = corpus.request.paths[0]
    if is_export_folder(path):
        return path if format_of(manifest.read(path).meta, path).has_windows else None
    return path if split_of(path) else None


def _by_row(tokenizer: Tokenizer, rows: StoredSide, table: Stored, row: int) -> list[Origin]:
    inputs = rows.pairs(np.array([row]))[0][0]
    first = row * (len(inputs) + 1)
    return [
        Origin(source, record, line, text_of(tokenizer, inputs[start - first : stop - first]))
        for start, stop, source, record, line in entries_over(
            table, range(first, first + len(inputs))
        )
    ]


def _by_document(
    tokenizer: Tokenizer, rows: StoredSide, side: Meta, table: Stored, chosen: Indices
) -> Work[list[list[Origin]]]:
    """The side's text is read only to count the lines inside a plain text."""
    shares: list[tuple[int, Origin, range]] = []  # with the part of its document before each
    for place, row in enumerate(chosen.tolist()):
        inputs, spans = rows.pairs(np.array([row]))[0][0], rows.spans(np.array([row]))
        for first, length in zip(spans.starts.tolist(), spans.lengths.tolist(), strict=True):
            own, inputs = np.split(inputs, [length])
            for start, stop, name, record, line in entries_over(
                table, range(first, first + length)
            ):
                words = text_of(tokenizer, own[max(0, start - first) : stop - first])
                before = range(start, start) if record else range(start, max(start, first))
                shares.append((place, Origin(name, record, line, words), before))
    edges = np.array([(before.start, before.stop) for _, _, before in shares])
    newlines = yield from _newlines_between(tokenizer, rows, side, edges)
    found: list[list[Origin]] = [[] for _ in chosen]
    for (place, origin, _), count in zip(shares, newlines, strict=True):
        found[place].append(origin._replace(line=origin.line + count))
    return found


def _newlines_between(
    tokenizer: Tokenizer, rows: StoredSide, side: Meta, edges: Indices
) -> Work[list[int]]:
    """Counts the line ends between each pair of positions of a whole side."""
    counts, edges, done = np.zeros(len(edges), np.int64), index_in_text(side)(edges), 0
    last = int(edges[edges[:, 0] < edges[:, 1]].max(initial=0))
    for block in text_of_side(rows.files[0].path, rows, side).streams[0].blocks if last else ():
        totals = np.append(0, np.cumsum(tokenizer.vocabulary.newline_counts.take(block)))
        counts += np.diff(totals[(edges - done).clip(0, len(block))])[:, 0]
        done += len(block)
        if done >= last:
            break
        yield Progress("Counting lines", done, last)
    return list(map(int, counts))
