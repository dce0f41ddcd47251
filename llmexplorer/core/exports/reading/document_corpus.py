"""Open an exported folder of documents as the corpus that it was, with its two sides."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from llmexplorer.core.base.disk.leases import Lease
from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.parallel.runners import Runner
from llmexplorer.core.base.work import Progress, Work
from llmexplorer.core.building.builder import Builder
from llmexplorer.core.building.loading import CachedCorpus, load_texts
from llmexplorer.core.cache import entries as cache
from llmexplorer.core.corpus.corpus import Corpus, Facts, LoadRequest
from llmexplorer.core.corpus.tables import Sizes, TableWriter
from llmexplorer.core.exports.formats import format_of
from llmexplorer.core.exports.formats.documents import text_marks
from llmexplorer.core.exports.formats.documents.document_format import DocumentFormat
from llmexplorer.core.exports.layout import boundaries
from llmexplorer.core.exports.layout.file_names import TRAIN, VALIDATION
from llmexplorer.core.exports.layout.manifest import Manifest
from llmexplorer.core.exports.layout.meta import spec_of
from llmexplorer.core.exports.reading.original_texts import OriginalPlaces, has_several
from llmexplorer.core.exports.reading.verify import verify_folder
from llmexplorer.core.sampling.spec import STORED_SAMPLING
from llmexplorer.core.sources.finding.listing import list_sources
from llmexplorer.core.sources.options import ReadingOptions
from llmexplorer.core.sources.report import Report
from llmexplorer.core.sources.texts import Records
from llmexplorer.core.tokenizers.base import Tokenizer


def load_documents(
    listed: Manifest, request: LoadRequest, tokenizer: Tokenizer, run: Runner, with_snapshots: bool
) -> Work[Corpus]:
    """With a field, a template or globs, the shards are read as anyone's records would be."""
    reading = request.reading
    if listed.meta["reading"]["special_as_text"]:  # else a marker in a text would cut it in two
        reading = replace(reading, special_as_text=True)
        request = replace(request, reading=reading)
    if reading.field or reading.template or reading.include or reading.exclude:
        reading = replace(reading, exclude=(*reading.exclude, listed.path.name))
        as_records = replace(request, tokenizer=tokenizer, reading=reading)
        return (yield from load_texts(as_records, run, with_snapshots))
    listing = list_sources(request.paths, ReadingOptions())
    key = cache.key_of(listing.stamp, reading, tokenizer)
    cached = CachedCorpus(request, listing, key, tokenizer, with_snapshots)
    if corpus := cached.find():
        return corpus
    fill = partial(_tokenize, listed, tokenizer, reading.special_as_text)
    return (yield from cached.fill(partial(run, fill)))


def _tokenize(
    listed: Manifest, tokenizer: Tokenizer, special_as_text: bool, lease: Lease
) -> Work[tuple[Sizes, Facts]]:
    for fault in (yield from verify_folder(listed)):
        raise ExplorerError(fault)
    origins, report, meta = list(listed.origins.values()), Report(), listed.meta
    writer = OriginalPlaces(lease, origins) if has_several(origins) else TableWriter(lease)
    builder = Builder(tokenizer, writer, special_as_text, report)
    total = sum(side["token_count"] for side in meta["splits"].values())
    cut = None
    for split in (TRAIN, VALIDATION):
        if split == VALIDATION and split in meta["splits"]:
            cut = builder.facts().totals.tokens
        for _ in builder.add_all(_records(listed, split, tokenizer), 4 * total):
            facts = builder.facts()
            done = min(facts.totals.tokens, total)
            yield Progress("Tokenizing", done, total, (writer.flush(), facts))
    return writer.flush(), replace(
        builder.facts(),
        sources=[{"name": e.name, "bytes": e.bytes, "sha256": e.sha256} for e in listed.files],
        report=report,
        made_with=STORED_SAMPLING.write(replace(spec_of(meta), bos=None)),  # text has none yet
        stored_cut=cut,
    )


def _records(listed: Manifest, split: str, tokenizer: Tokenizer) -> Iterator[Records]:
    meta, chosen = listed.meta, format_of(listed.meta, listed.path)
    assert isinstance(chosen, DocumentFormat)
    is_separated = meta["is_separated"] and tokenizer.end_of_text is not None
    # Only texts that list their answers, even none, may end without an end-of-text token.
    lists_answers = meta["is_templated"] or not is_separated
    side, before = meta["splits"].get(split, {}), 0
    answers, masked = (
        boundaries.unpacked(side, key) for key in (text_marks.ANSWERS, text_marks.MASKED)
    )
    if answers is None and lists_answers:
        answers = np.empty(0, np.int64)
    for path in listed.paths(split):
        first = 1
        for rows in chosen.read_rows(path, meta):
            texts, numbers = rows.texts, range(first, first + len(rows.texts))
            yield Records(
                path.name,
                texts,
                numbers,
                numbers,
                {meta["fields"][name]: values for name, values in rows.fields.items()},
                None if answers is None else text_marks.ranges_in(answers, before, texts),
                is_separated,
                () if masked is None else text_marks.ranges_in(masked, before, texts),
            )
            first, before = numbers.stop, before + len(texts)
