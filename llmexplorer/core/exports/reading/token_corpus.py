"""Open token files or exported documents as a corpus, by putting their IDs into the cache."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import takewhile
from pathlib import Path

import numpy as np

from llmexplorer.core.base.arrays import Ids, Indices
from llmexplorer.core.base.disk.leases import Lease
from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.problems import Fix, Kind, Problem
from llmexplorer.core.base.work import Progress, Runner, Work
from llmexplorer.core.building.builder import Builder, Indexer
from llmexplorer.core.building.loading import CachedCorpus, load_texts
from llmexplorer.core.cache import entries as cache
from llmexplorer.core.corpus.corpus import Corpus, Facts, LoadRequest
from llmexplorer.core.corpus.tables import Sizes, TableWriter
from llmexplorer.core.exports.formats import format_of
from llmexplorer.core.exports.formats.documents.document_format import (
    ANSWERS,
    MASKED,
    TEXT,
    DocumentFormat,
    ranges_in,
)
from llmexplorer.core.exports.formats.flat.bare_ids import first_outside
from llmexplorer.core.exports.layout import boundaries, manifest
from llmexplorer.core.exports.layout.added_bos import own_bos_of
from llmexplorer.core.exports.layout.manifest import TRAIN, VALIDATION, Manifest
from llmexplorer.core.exports.layout.meta import Meta, separator_bytes, spec_of
from llmexplorer.core.exports.reading.original_texts import (
    OriginalPlaces,
    lone_text_places,
    texts_of_tokens,
)
from llmexplorer.core.exports.reading.stored_export import verify_folder
from llmexplorer.core.exports.reading.token_files import (
    TokenFiles,
    open_questions,
    read_token_files,
)
from llmexplorer.core.exports.reading.token_sides import TokenSides, sides_of
from llmexplorer.core.sampling.spec import STORED_SAMPLING
from llmexplorer.core.sources.finding.listing import list_sources
from llmexplorer.core.sources.not_text import refuse_lfs_pointers
from llmexplorer.core.sources.options import ReadingOptions
from llmexplorer.core.sources.report import Report
from llmexplorer.core.sources.texts import Records
from llmexplorer.core.tokenizers.base import Tokenizer
from llmexplorer.core.tokenizers.registry import is_a_name, load_tokenizer

_NAME_THE_TOKENIZER = Fix("Name the tokenizer", asks=("tokenizer",))


def load_token_files(
    paths: list[Path], request: LoadRequest, run: Runner, with_snapshots: bool, may_assume: bool
) -> Work[Corpus]:
    """The counterpart of `load_texts`, for what `token_paths` returned.

    Without `may_assume`, a file that does not name its tokenizer or its type raises a question.
    """
    refuse_lfs_pointers(paths)
    if paths[0].is_dir():
        listed = manifest.read(paths[0])
        if format_of(listed.meta, paths[0]).holds_documents:
            chosen = yield from _tokenizer_for_text(listed.meta, paths[0], request)
            return (yield from load_documents(listed, request, chosen, run, with_snapshots))
    if not may_assume:
        _require_answers(paths[0], request)
    tokenizer = None
    if request.tokenizer:
        tokenizer = yield from load_tokenizer(request.tokenizer)
    sides = sides_of(paths, request)
    listing = list_sources(sides.paths, ReadingOptions())
    stamp = (
        f"{listing.stamp}-{sides.first_held_out.name}" if sides.first_held_out else listing.stamp
    )
    listing = replace(listing, skipped=(*listing.skipped, *sides.skipped))
    key = cache.key_of(stamp, request.reading, tokenizer)
    cached = CachedCorpus(request, listing, key, tokenizer, with_snapshots)
    if corpus := cached.find():
        return corpus
    return (yield from cached.fill(partial(run, _copy_tokens, sides, request)))


def _require_answers(path: Path, request: LoadRequest) -> None:
    given = {"tokenizer": request.tokenizer, "dtype": request.reading.dtype}
    asks = tuple(name for name in given if name in open_questions(path) and not given[name])
    if asks:
        message = f"{request.title} is read as token IDs, but does not say whose they are."
        raise ExplorerError(Problem(Kind.UNNAMED_TOKENS, message, Fix("Say so", asks=asks)))


def _copy_tokens(
    sides: TokenSides, request: LoadRequest, lease: Lease
) -> Work[tuple[Sizes, Facts]]:
    paths = sides.paths
    found = yield from read_token_files(paths, request.reading.dtype)
    tokenizer = yield from _tokenizer_for(found, paths[0], request)
    contents, own_bos = found.contents, own_bos_of(found.meta)
    facts = Facts(
        is_templated=_is_templated(found),
        sources=found.sources,
        report=Report(notes=contents.warnings, note_count=len(contents.warnings)),
        made_with=STORED_SAMPLING.write(contents.spec) | own_bos if contents.spec else None,
        tokenizer=tokenizer.source,
        vocab_hash=tokenizer.fingerprint,
        stored_cut=contents.cut,
    )
    total = sum(stream.count for stream in contents.streams)
    cut = None
    if sides.first_held_out:
        training = takewhile(lambda each: each.path != sides.first_held_out, contents.streams)
        cut = sum(stream.count for stream in training)
    writer = TableWriter(lease)
    for name, edges in [("answers", contents.answer_edges), ("masked", contents.masked_edges)]:
        if edges is not None:
            writer.append(name, _table_of(edges))
    indexer, markers = Indexer(tokenizer, writer), 0
    first_places = lone_text_places(found)
    has_origins = bool(found.origins) and not first_places
    for texts in texts_of_tokens(found.origins, contents, writer) if has_origins else ():
        writer.append("texts", texts)
        writer.flush()
        yield Progress("Reading where the documents came from")
    for number, stream in enumerate(contents.streams):
        if stream.count and not has_origins:
            name, line = first_places[number] if first_places else (stream.path.name, 1)
            indexer.add_texts(np.array([indexer.totals.tokens]), [(name, 1)], [0], [line])
        for block in stream.blocks:
            if (at := first_outside(block, tokenizer.n_vocab)) is not None:
                raise _foreign_id(stream.path, int(block[at]), tokenizer)
            marked = indexer.ends_after_markers(block)
            ends = _document_ends(block, indexer, contents.document_ends)
            if indexer.totals.tokens + len(block) == cut:  # no document lies on both sides
                ends = np.union1d(ends, np.array([cut], np.int64))
            if not np.array_equal(ends, marked):
                facts = replace(facts, has_inner_markers=True)
            markers += len(marked)
            indexer.add_tokens(block, ends)
            facts = replace(facts, text_bytes=indexer.totals.bytes, tokens_crc=indexer.tokens_crc)
            so_far = writer.flush(), replace(facts, sources=[])
            yield Progress("Reading tokens", indexer.totals.tokens, total, so_far)
    added = separator_bytes(found.meta, tokenizer, markers) if found.meta else 0
    text_bytes = indexer.totals.bytes - added
    return writer.flush(), replace(
        facts, text_bytes=text_bytes, totals=indexer.totals, held_out_token=cut
    )


def _is_templated(found: TokenFiles) -> bool:
    contents = found.contents
    if contents.answer_edges is not None:
        return True
    lists_answers = found.meta is None or found.meta["format_version"] >= 4
    return not lists_answers and contents.document_ends is not None and not contents.is_indexed


def _table_of(edges: Indices) -> Indices:
    """Leaves out empty stretches. If all were cut off, one stays to show that there were such."""
    rows = edges.reshape(-1, 2)
    filled = rows[rows[:, 0] < rows[:, 1]]
    return (filled if len(filled) else rows[:1]).astype("<i8").ravel()


def _document_ends(block: Ids, indexer: Indexer, stored: Indices | None) -> Indices:
    if stored is None:
        return indexer.ends_after_markers(block)
    first, stop = stored.searchsorted(
        [indexer.totals.tokens, indexer.totals.tokens + len(block)], "right"
    )
    return stored[first:stop]


def _foreign_id(path: Path, token_id: int, tokenizer: Tokenizer) -> ExplorerError:
    message = (
        f"{path} holds the ID {token_id}, outside the vocabulary of {tokenizer.name}. It has "
        f"another tokenizer or type, or it is some other binary file."
    )
    fix = Fix("Name them", asks=("tokenizer", "dtype"))
    return ExplorerError(Problem(Kind.WRONG_TOKENIZER, message, fix, {"id": token_id}))


def _tokenizer_for(found: TokenFiles, path: Path, request: LoadRequest) -> Work[Tokenizer]:
    if found.tokenizers and request.tokenizer is None:
        if len(found.tokenizers) == 1 and is_a_name(found.tokenizers[0]):
            return (yield from load_tokenizer(found.tokenizers[0]))
        message = f"{request.title} was made with the tokenizer {' and '.join(found.tokenizers)}."
        raise ExplorerError(Problem(Kind.WRONG_TOKENIZER, message, _NAME_THE_TOKENIZER))
    if found.meta is None:
        if request.tokenizer is None:
            message = f"{path.name} does not name its tokenizer. Assumed gpt2."
            assumed = Problem(Kind.ASSUMED_TOKENS, message, _NAME_THE_TOKENIZER)
            found.contents.warnings.append(assumed)
        return (yield from load_tokenizer(request.tokenizer or "gpt2"))
    name = found.meta["tokenizer"]
    choice = request.tokenizer or (name if is_a_name(name) else _file_beside(path, name))
    other = ""
    if choice:
        tokenizer = yield from load_tokenizer(choice)
        if same := tokenizer.with_fingerprint(found.meta["vocab_hash"]):
            return same
        other = f", and {tokenizer.name} is not the same one"
    message = f"{path} was made with the tokenizer {name}{other}."
    facts = {"tokenizer": name}
    raise ExplorerError(Problem(Kind.WRONG_TOKENIZER, message, _NAME_THE_TOKENIZER, facts))


def _tokenizer_for_text(meta: Meta, path: Path, request: LoadRequest) -> Work[Tokenizer]:
    """Any tokenizer can read text, so the one that an export names is only the first choice."""
    name = meta["tokenizer"]
    named = name if is_a_name(name) else _file_beside(path, name)
    if choice := request.tokenizer or named:
        return (yield from load_tokenizer(choice))
    message = f"{path} was made with the tokenizer {name}, which is not beside it."
    raise ExplorerError(Problem(Kind.WRONG_TOKENIZER, message, _NAME_THE_TOKENIZER))


def _file_beside(path: Path, name: str) -> Path | None:
    candidates = [folder / Path(name).name for folder in (path, *path.absolute().parents[:2])]
    return next(filter(Path.exists, candidates), None)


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
        if not (reading.field or reading.template):  # else messages would win over the text
            reading = replace(reading, field=TEXT)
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
    writer = OriginalPlaces(lease, origins) if origins else TableWriter(lease)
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
    answers, masked = (boundaries.unpacked(side, key) for key in (ANSWERS, MASKED))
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
                None if answers is None else ranges_in(answers, before, texts),
                is_separated,
                () if masked is None else ranges_in(masked, before, texts),
            )
            first, before = numbers.stop, before + len(texts)
