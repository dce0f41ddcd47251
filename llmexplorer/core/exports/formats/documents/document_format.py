"""What formats share that hold whole documents as text, each in its record.

An edge is one number: its document's number on that side, times 2**32, plus its character there.
"""

from abc import abstractmethod
from collections.abc import Collection, Generator, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import IO, Any

import numpy as np

from llmexplorer.core.base.arrays import Ids, Indices, token_blocks
from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.problems import Kind, Problem
from llmexplorer.core.base.work import Progress, Work
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.exports.layout import boundaries
from llmexplorer.core.exports.layout.boundaries import edges_within
from llmexplorer.core.exports.layout.format import Export, Format, PlannedFile, SideWriter
from llmexplorer.core.exports.layout.manifest import Manifest, name_in_folder
from llmexplorer.core.exports.layout.meta import Meta
from llmexplorer.core.exports.layout.record_store import Record
from llmexplorer.core.plan.checks import find_problems_without_windows
from llmexplorer.core.plan.plan import Plan, plan_with
from llmexplorer.core.recipe.settings import Recipe
from llmexplorer.core.sampling.spec import SamplingSpec
from llmexplorer.core.sampling.streams.stream import Stream
from llmexplorer.core.sampling.windows import Windows
from llmexplorer.core.sources.records.parsed import flattened
from llmexplorer.core.sources.texts import Scalar
from llmexplorer.core.tokenizers.base import Tokenizer

SHARD_TOKENS = 50_000_000  # a shard ends with the document that reaches this many
MOST_DOCUMENT_TOKENS = 25_000_000  # a row is held in memory, several times over
TEXT = "text"
_TOKENS_AT_ONCE = 1 << 17
_DOCUMENTS_AT_ONCE = 2048
_RECORD_BYTES_AT_ONCE = 4_000_000
ANSWERS, MASKED = "answer_characters", "masked_characters"
_KEYS = {boundaries.ANSWERS: ANSWERS, boundaries.MASKED: MASKED}
_PER_DOCUMENT = 2**32


@dataclass(frozen=True)
class DocumentRows:
    texts: list[str]
    fields: dict[str, list[Scalar]]  # by column, under the names that are stored

    @classmethod
    def of(cls, records: Sequence[Record], meta: Meta) -> "DocumentRows":
        names = meta["fields"]
        is_nested = any("." in name for name in names)
        flat = [dict(flattened(record)) for record in records] if is_nested else records
        fields = {name: [_as_field(each.get(name)) for each in flat] for name in names}
        return cls([record[TEXT] for record in records], fields)


def _as_field(value: Any) -> Scalar:
    return value if isinstance(value, str | int | float) else None


class DocumentFormat(Format):
    has_windows = False
    holds_documents = True
    compression = 1.0  # its usual size, as a share of the text's

    def plan(self, corpus: Corpus, recipe: Recipe, spec: SamplingSpec) -> Work[Plan]:
        """Starts validation between two documents, or in a lone one, between two characters."""
        if not spec.validation or recipe.split_by != "tokens" or recipe.validation_from:
            return (yield from plan_with(corpus, recipe, spec))
        spec = replace(spec, split_at_document=True)
        plan = yield from plan_with(corpus, recipe, spec)
        if not (plan.validation and plan.validation.token_count):
            return plan
        cut = whole = plan.stream.token_index(plan.validation.first_token)
        start = corpus.document(corpus.document_of(cut)).start
        pieces = corpus.tokenizer.vocabulary.pieces
        while whole > start and b"\x80" <= pieces[corpus.tokens[whole]][:1] < b"\xc0":
            whole -= 1  # this token starts inside a UTF-8 character
        if whole == cut:
            return plan
        share = 1 - (whole - start + 0.5) / (cut - start + plan.validation.token_count)
        moved = yield from plan_with(corpus, recipe, replace(spec, validation=share))
        return Plan.of(spec, moved.stream, moved.training.token_count, moved.outcome)

    @abstractmethod
    def write_rows(
        self, file: IO[bytes], export: Export, blocks: Iterable[list[Record]]
    ) -> Generator[None, None, None]:
        """Writes one shard, and yields after each block."""

    @abstractmethod
    def read_rows(self, path: Path, meta: Meta) -> Iterator[DocumentRows]:
        """Reads one shard. A damaged one raises a ValueError, a KeyError or a TypeError."""

    @abstractmethod
    def read_whole(
        self, path: Path, meta: Meta
    ) -> Iterator[tuple[list[Record], Mapping[str, Any]]]:
        """Yields a sound shard's records with nothing lost, and the Arrow types of its columns."""

    def lay_out(self, export: Export) -> list[PlannedFile]:
        corpus, ends, files = export.corpus, export.plan.stream.document_ends, []
        token_bytes = self.compression * _bytes_as_rows(corpus) / max(1, len(corpus))
        for split, side in export.sides.items():
            start, number = side.first_token, 0
            while start < side.end_token:
                last = int(ends.searchsorted(start + SHARD_TOKENS))
                stop = min(int(ends[last]), side.end_token) if last < len(ends) else side.end_token
                name = name_in_folder(split, self.ending, number)
                size = (stop - start) * token_bytes
                files.append(PlannedFile(name, split, range(start, stop), round(size)))
                start, number = stop, number + 1
        return files

    def problems(self, export: Export) -> list[Problem]:
        problems = find_problems_without_windows(export.plan, export.corpus)
        if _is_cut_inside(export) and all(each.kind is not Kind.LONE_DOCUMENT for each in problems):
            message = "The validation cut falls inside a document, which becomes two."
            problems.append(Problem(Kind.LONE_DOCUMENT, message))
        losses = [Problem(Kind.NOT_AS_READ, message) for message in _losses(export.corpus)]
        return [*self._too_long(export), *problems, *losses]

    def _too_long(self, export: Export) -> Iterator[Problem]:
        stream = export.plan.stream
        if len(stream) > MOST_DOCUMENT_TOKENS:
            longest = int(np.diff(stream.document_edges(range(len(stream)))).max())
            if longest > MOST_DOCUMENT_TOKENS:
                message = (
                    f"A document has {longest:,} tokens, and a row of {self.name} holds up to "
                    f"{MOST_DOCUMENT_TOKENS:,}. Read the text as a document per line or paragraph."
                )
                yield Problem(Kind.BAD_INPUT, message, blocks_export=True)

    def own_meta(self, export: Export) -> Meta:
        corpus, end_of_text = export.corpus, export.corpus.tokenizer.end_of_text
        is_separated = end_of_text is not None
        if corpus.facts.ends_are_unmarked:
            is_separated = bool(corpus.tokens[corpus.document(0).stop - 1] == end_of_text)
        return {
            "fields": {stored: name for name, stored in stored_names(corpus).items()},
            "is_templated": corpus.facts.is_templated,
            "is_separated": is_separated,
        }

    def prepare(self, export: Export, split: str, meta: Meta) -> Work[SideWriter]:
        stream, side = export.plan.stream, export.sides[split]
        marks = yield from describe_marks(export.corpus, stream, side)
        description = {
            "first_token": side.first_token,
            "token_count": side.token_count,
            "documents": len(stream.document_edges(side.positions)) - 1,
        }
        return SideWriter(description | marks, partial(self._write, export))

    def _write(
        self, export: Export, file: IO[bytes], planned: PlannedFile
    ) -> Generator[int, None, None]:
        token_count = 0

        def blocks() -> Iterator[list[Record]]:
            nonlocal token_count
            for rows, token_count in rows_in(export, planned.span):  # noqa: B007
                yield rows

        for _ in self.write_rows(file, export, blocks()):
            yield planned.size * token_count // len(planned.span)

    def first_fault(self, path: Path, listed: Manifest) -> Work[str | None]:
        done = 0
        try:
            for rows in self.read_rows(path, listed.meta):
                done += len(rows.texts)
                yield Progress("Checking the documents")
        except (ValueError, KeyError, TypeError, OSError, RecursionError):
            raise ExplorerError(
                f"{path} is damaged or cut off, somewhere after its first {done:,} documents."
            ) from None
        return None


def _bytes_as_rows(corpus: Corpus) -> int:
    """Returns about what the whole corpus takes as JSON."""
    names, count = corpus.facts.field_names, corpus.document_count
    strings = sum(len(corpus.stored_field(name).text) for name in names)
    if corpus.facts.is_templated:  # what went into the text is written beside it
        strings += corpus.facts.text_bytes
    each = len(TEXT) + 8 + sum(len(name) + 8 for name in names)
    return round(1.02 * corpus.facts.text_bytes) + strings + count * each


def _is_cut_inside(export: Export) -> bool:
    cut, ends = export.plan.training.end_token, export.plan.stream.document_ends
    at = int(ends.searchsorted(cut))
    if not export.plan.spec.split_at_document and document_count(export.plan.stream) > 1:
        return False  # the plan on screen, whose cut moves when the export starts
    return 0 < cut < len(export.plan.stream) and ends[at : at + 1].tolist() != [cut]


def _losses(corpus: Corpus) -> Iterator[str]:
    if not corpus.tokenizer.lossless:
        yield (
            f"The texts are decoded from the tokens of {corpus.tokenizer.name}, which does not "
            f"keep every character. Use gpt2 to get them as they were read."
        )
    if TEXT in corpus.facts.field_names:
        yield (
            f"The field {TEXT!r} is written as {stored_names(corpus)[TEXT]!r}, since the "
            f"document's text takes that name."
        )


def stored_names(corpus: Corpus) -> dict[str, str]:
    """Returns the name under which each field is written. Only one called `text` gets another."""
    names = corpus.facts.field_names
    free = other_name_for_text(names)
    return {
        name: free + name.removeprefix(TEXT) if name.partition(".")[0] == TEXT else name
        for name in names
    }


def other_name_for_text(taken: Collection[str]) -> str:
    """Returns the key for a record's own `text`, where that is not the document."""
    free = f"record.{TEXT}"
    while free in taken:
        free = f"record.{free}"
    return free


def document_count(stream: Stream) -> int:
    """Counts the documents of both sides, repeats included."""
    return int(stream.document_ends.searchsorted(len(stream))) + bool(len(stream))


def document_blocks(stream: Stream, span: range) -> Iterator[Indices]:
    """Yields the edges of some documents at a time."""
    edges, first = stream.document_edges(span), 0
    while first < len(edges) - 1:
        last = int(edges.searchsorted(edges[first] + _TOKENS_AT_ONCE, "right")) - 1
        last = max(first + 1, min(last, first + _DOCUMENTS_AT_ONCE))
        yield edges[first : last + 1]
        first = last


def rows_in(export: Export, span: range) -> Iterator[tuple[list[Record], int]]:
    """Yields some rows at a time, and how many tokens they have."""
    corpus, stream, store = export.corpus, export.plan.stream, export.records
    text_starts = np.ascontiguousarray(corpus.tables.texts["token"])
    for edges in document_blocks(stream, span):
        indices = text_starts.searchsorted(stream.token_indices(edges[:-1]), "right") - 1
        # A short text may stand in a huge record.
        portions = np.cumsum(store.sizes(indices)) // _RECORD_BYTES_AT_ONCE
        firsts = np.flatnonzero(np.diff(portions, prepend=-1)).tolist()
        for first, stop in pairwise([*firsts, len(indices)]):
            some = edges[first : stop + 1]
            ids = np.asarray(stream.read(range(int(some[0]), int(some[-1]))))
            texts = _texts(corpus, ids, some - some[0])
            yield list(map(row_of, texts, store.records(indices[first:stop]))), len(ids)


def row_of(text: str, record: Record) -> Record:
    """Returns what is written for a document. Every record of every format passes here."""
    return {TEXT: text, **record}


def _texts(corpus: Corpus, ids: Ids, edges: Indices) -> list[str]:
    tokenizer, vocabulary = corpus.tokenizer, corpus.tokenizer.vocabulary
    starts, stops = edges[:-1], edges[1:]
    # A text that ends in end-of-text gets no second when it is read, so of two, both are text.
    is_doubled = (stops - starts > 1) & (ids[(stops - 2).clip(min=0)] == tokenizer.end_of_text)
    stops = stops - ((ids[stops - 1] == tokenizer.end_of_text) & ~is_doubled)
    if not tokenizer.lossless:
        bounds = zip(starts.tolist(), stops.tolist(), strict=True)
        return [tokenizer.decode(ids[start:stop].tolist()) for start, stop in bounds]
    if len(starts) == 1:  # it may be long, and an offset for each token would not fit
        pieces = token_blocks(ids, range(int(stops[0])))
        return [b"".join(map(vocabulary.bytes_of, pieces)).decode("utf-8", "replace")]
    data, offsets = vocabulary.bytes_and_offsets(ids)
    bounds = zip(offsets[starts].tolist(), offsets[stops].tolist(), strict=True)
    return [data[start:stop].decode("utf-8", "replace") for start, stop in bounds]


def describe_marks(corpus: Corpus, stream: Stream, side: Windows) -> Work[Meta]:
    """Returns the lists for a side's description, if the corpus has answers or masked turns."""
    marks = boundaries.marks_on(corpus, stream, side)
    if not marks:
        return {}
    found, before = {key: [np.empty(0, np.int64)] for key in marks}, 0
    for documents in document_blocks(stream, side.positions):
        ids = np.asarray(stream.read(range(int(documents[0]), int(documents[-1]))))
        starts = documents[:-1] - documents[0]
        for key, edges in marks.items():
            own = edges_within(edges, documents[:-1] - side.first_token, np.diff(documents))
            homes = (starts.searchsorted(own[::2], "right") - 1).repeat(2)
            characters = _characters_between(corpus.tokenizer, ids, starts[homes], own)
            found[key].append((before + homes) * _PER_DOCUMENT + characters)
        before += len(starts)
        yield Progress("Finding the answers", int(documents[-1]), len(stream))
    return {_KEYS[key]: boundaries.packed(np.concatenate(parts)) for key, parts in found.items()}


def _characters_between(tokenizer: Tokenizer, ids: Ids, starts: Indices, stops: Indices) -> Indices:
    if not tokenizer.lossless:
        bounds = zip(starts.tolist(), stops.tolist(), strict=True)
        texts = (tokenizer.decode(ids[start:stop].tolist()) for start, stop in bounds)
        return np.fromiter(map(len, texts), np.int64)
    data, offsets = tokenizer.vocabulary.bytes_and_offsets(ids)
    further_bytes = np.flatnonzero(np.frombuffer(data, np.uint8) & 0xC0 == 0x80)  # of a character
    characters: Indices = offsets - further_bytes.searchsorted(offsets)
    return characters[stops] - characters[starts]


def ranges_in(edges: Indices, first_document: int, texts: Sequence[str]) -> list[list[range]]:
    """Returns the marked characters of each text. They are a side's documents from that one on."""
    bounds = np.array([first_document, first_document + len(texts)]) * _PER_DOCUMENT
    found: list[list[range]] = [[] for _ in texts]
    for start, stop in edges[slice(*edges.searchsorted(bounds))].reshape(-1, 2).tolist():
        document = start // _PER_DOCUMENT - first_document
        # A text lacks its end-of-text token, which may have been marked too.
        if marked := range(len(texts[document]))[start % _PER_DOCUMENT : stop % _PER_DOCUMENT]:
            found[document].append(marked)
    return found
