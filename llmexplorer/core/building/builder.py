"""Tokenize a stream of texts into a corpus's tables and index them, in bounded memory."""

import hashlib
import zlib
from collections import deque
from collections.abc import Generator, Iterable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property

import numpy as np

from llmexplorer.core.base.arrays import Flags, Ids, Indices
from llmexplorer.core.base.text_blocks import blocks_of
from llmexplorer.core.base.work import Progress, Work
from llmexplorer.core.building.answers import TokenFinder, marked_tables
from llmexplorer.core.building.text_batches import Batch, Batcher
from llmexplorer.core.corpus.corpus import TYPED_NAME, Corpus, Facts, Totals
from llmexplorer.core.corpus.fields import FieldWriter
from llmexplorer.core.corpus.tables import MARK, PAGE, TEXT, TableWriter
from llmexplorer.core.edits.registry import Edit, settings_for
from llmexplorer.core.sources.options import ReadingOptions
from llmexplorer.core.sources.report import Report
from llmexplorer.core.sources.texts import Records, Text
from llmexplorer.core.tokenizers.base import Tokenizer

CHARACTERS_AHEAD = 40_000_000  # keeps the reader busy while the fast engine loads
_BATCH_CHARACTERS = 4_000_000
_FIRST_SCREEN_CHARACTERS = 20_000
_SLOW_FIRST_CHARACTERS = 2_000_000  # one huge record: the fast engine will be there sooner
_TOKENS_PER_MARK = 4096
_TOKENS_PER_STEP = 16 * _TOKENS_PER_MARK  # small enough to stay in the processor's cache


class Builder:
    def __init__(
        self, tokenizer: Tokenizer, writer: TableWriter, special_as_text: bool, report: Report
    ) -> None:
        self._tokenizer, self._writer = tokenizer, writer
        self._specials = frozenset() if special_as_text else tokenizer.all_specials
        self._batcher = Batcher(tokenizer, self._specials, report)
        self._indexer = Indexer(tokenizer, writer)
        # Batches are stored sooner or later as the engine keeps up, so their warnings stay apart.
        self.storing_report = Report()
        self._fields = FieldWriter(writer, self.storing_report)
        self._separator_bytes = 0
        self._is_templated = self._has_inner_markers = False

    def facts(self) -> Facts:
        return Facts(
            text_bytes=self._indexer.totals.bytes - self._separator_bytes,
            tokens_crc=self._indexer.tokens_crc,
            totals=self._indexer.totals,
            field_names=list(self._fields.names),
            is_templated=self._is_templated,
            has_inner_markers=self._has_inner_markers,
        )

    def add_all(
        self, items: Iterable[Text | Records], expected_size: int = 0, ahead: int = CHARACTERS_AHEAD
    ) -> Generator[None, None, None]:
        """Yields after each batch. The engine encodes one while the next is read."""
        _keep_freed_memory()
        with ExitStack() as stack:
            engine = ThreadPoolExecutor(1)
            stack.callback(engine.shutdown, cancel_futures=True)
            engine.submit(self._tokenizer.prepare_for, expected_size)
            running: deque[tuple[Batch, Future[tuple[Ids, Indices]]]] = deque()
            for batch in self._batcher.batches(items, _BATCH_CHARACTERS):
                running.append((batch, engine.submit(self._encode, batch)))
                while running and (
                    running[0][1].done() or sum(each.size for each, _ in running) > ahead
                ):
                    oldest, encoded = running.popleft()
                    self._store(oldest, *encoded.result())
                    yield
            while running:
                oldest, encoded = running.popleft()
                self._store(oldest, *encoded.result())
                yield

    def add_first(self, items: Iterable[Text | Records]) -> None:
        """Adds only the first chunks: enough to fill a screen."""
        batch = next(self._batcher.batches(items, _FIRST_SCREEN_CHARACTERS), None)
        if batch and batch.size < _SLOW_FIRST_CHARACTERS:
            self._store(batch, *self._encode(batch))

    def _encode(self, batch: Batch) -> tuple[Ids, Indices]:
        return self._tokenizer.encode_chunks(batch.chunks, self._specials)

    def _store(self, batch: Batch, own_ids: Ids, own_counts: Indices) -> None:
        indexer = self._indexer
        own_ids = own_ids.astype(self._tokenizer.vocabulary.dtype)  # so that each pass moves less
        ids, counts = self._with_separators(batch, own_ids, own_counts)
        own_edges, edges = (_text_edges(batch, each) for each in (own_counts, counts))
        edges += indexer.totals.tokens
        ends = indexer.ends_after_markers(ids)
        for position, records in batch.records:
            for name, values in records.fields.items():
                self._fields.add_values(name, indexer.text_count + position, values, records.source)
            chosen = slice(position, position + len(records.texts) + 1)
            if records.answers is not None:
                self._store_turns(records, own_ids, own_edges[chosen], edges[chosen])
            ends = self._with_record_ends(ends, edges[chosen])
        lines, spans = batch.lines, None
        if self._tokenizer.drops_line_ends:
            lines, spans = _lines_of_first_tokens(batch, counts), _line_spans(batch, counts)
        indexer.add_texts(edges[:-1], batch.sources, batch.numbers, lines, batch.page_lines)
        indexer.add_tokens(ids, ends, spans)

    def _with_separators(self, batch: Batch, ids: Ids, counts: Indices) -> tuple[Ids, Indices]:
        """Returns the IDs with end-of-text after the texts that get one, and the new counts."""
        if not batch.separators:
            return ids, counts
        end_of_text = self._tokenizer.required_end_of_text()
        last_chunks = np.array(batch.separators) - 1
        stops = np.cumsum(counts)[last_chunks]
        if batch.records and len(ids):  # a record that ends in one gets no second
            ends_in_one = (ids[stops - 1] == end_of_text) & (counts[last_chunks] > 0)
            if ends_in_one.any():
                lacks_one = ~(ends_in_one & _ends_a_record(batch, last_chunks))
                last_chunks, stops = last_chunks[lacks_one], stops[lacks_one]
        counts = counts.copy()
        counts[last_chunks] += 1
        if not self._tokenizer.drops_line_ends:
            piece = self._tokenizer.vocabulary.pieces[end_of_text]
            self._separator_bytes += len(piece) * len(last_chunks)
        return np.insert(ids, stops, end_of_text), counts

    def _with_record_ends(self, ends: Indices, edges: Indices) -> Indices:
        """Returns the documents' ends with each of these records as one, whatever it holds."""
        first, stop = ends.searchsorted([edges[0], edges[-1]], "right")
        if np.array_equal(ends[first:stop], edges[1:]):
            return ends
        self._has_inner_markers |= not np.isin(ends[first:stop], edges).all()
        return np.concatenate([ends[:first], np.unique(edges[edges > edges[0]]), ends[stop:]])

    def _store_turns(self, records: Records, ids: Ids, own_edges: Indices, edges: Indices) -> None:
        """`own_edges` count through `ids`, which has no separators; `edges`, through the corpus."""
        self._is_templated = True
        ids, own_edges = ids[own_edges[0] : own_edges[-1]], own_edges - own_edges[0]
        finder = TokenFinder(records.texts, ids, own_edges, self._tokenizer, self._specials)
        for name, table in marked_tables(records, finder, edges).items():
            self._writer.append(name, table)


def _keep_freed_memory() -> None:
    """Saves a tenth of the time, which goes to getting each batch's memory anew from the system.

    glibc keeps freed blocks up to the size of the largest that it has seen. This one is untouched.
    """
    np.empty(30 << 20, np.uint8)


def _text_edges(batch: Batch, counts: Indices) -> Indices:
    """Returns the first token of each text that starts in this batch, and the batch's end."""
    edges: Indices = np.append(0, np.cumsum(counts))[[*batch.first_chunks, len(counts)]]
    return edges


def _ends_a_record(batch: Batch, chunks: Indices) -> Flags:
    texts = np.searchsorted(batch.first_chunks, chunks, "right")
    is_record: Flags = np.array([0, *batch.numbers])[texts] > 0
    return is_record


def _line_spans(batch: Batch, counts: Indices) -> Indices:
    """Returns the tokens, bytes and newlines of each chunk, where the tokens do not tell."""
    lines = [str(chunk) for chunk in batch.chunks]
    sizes = [len(line) if line.isascii() else len(line.encode()) for line in lines]
    newlines = [line.endswith("\n") for line in lines]
    return np.column_stack([counts, sizes, newlines]).astype(np.int64)


def _lines_of_first_tokens(batch: Batch, counts: Indices) -> list[int]:
    """Returns each text's line, past the blank lines with which a plain one opens."""
    lines = []
    for chunk, number, line in zip(batch.first_chunks, batch.numbers, batch.lines, strict=True):
        while not number and chunk < len(counts) and not counts[chunk]:
            line += str(batch.chunks[chunk]).count("\n")
            chunk += 1
        lines.append(line)
    return lines


def marker_for(options: ReadingOptions, tokenizer: Tokenizer) -> str:
    """Returns the spelling of the token that ends a document, where edits must know it."""
    if not options.edits or options.special_as_text or tokenizer.end_of_text is None:
        return ""
    return tokenizer.vocabulary.pieces[tokenizer.end_of_text].decode("utf-8", "replace")


def edited_blocks(
    text: str, name: str, options: ReadingOptions, tokenizer: Tokenizer, report: Report
) -> Iterable[str]:
    """Returns a text that came from no file, as its edits leave it."""
    if not options.edits:
        return blocks_of(text)
    from llmexplorer.core.sources.editing import Editing

    marker = marker_for(options, tokenizer)
    return Editing(options.edits, report).plain(blocks_of(text), name, marker) or ()


def corpus_of_text(
    text: str,
    tokenizer: Tokenizer,
    special_as_text: bool = False,
    name: str = TYPED_NAME,
    edits: Sequence[Edit] = (),
) -> Work[Corpus]:
    """Makes a corpus in memory, from a string taken as it is but for the edits."""
    reading = ReadingOptions(special_as_text=special_as_text, **settings_for(edits))
    writer, report = TableWriter(), Report()
    builder = Builder(tokenizer, writer, special_as_text, Report())
    blocks = edited_blocks(text, name, reading, tokenizer, report)
    data = text.encode("utf-8", "surrogatepass")
    source = {"name": name, "bytes": len(data), "sha256": hashlib.sha256(data).hexdigest()}
    for _ in builder.add_all([Text(name, blocks, separated=False)]):
        yield Progress("Tokenizing")
    tables = writer.in_memory(tokenizer.vocabulary.dtype)
    facts = replace(builder.facts(), sources=[source], report=report)
    return Corpus(tokenizer, tables, facts, source_text=text, reading=reading)


class Indexer:
    def __init__(self, tokenizer: Tokenizer, writer: TableWriter) -> None:
        self._tokenizer, self._writer = tokenizer, writer
        self._totals = np.zeros(1, MARK).view("<i8")  # the next mark, as a row that can be summed
        self._last_name, self._last_name_span = "", (0, 0)
        self.tokens_crc = 0

    @property
    def totals(self) -> Totals:
        return Totals(*self._totals.tolist())

    @property
    def text_count(self) -> int:
        return self._writer.size_of("texts") // TEXT.itemsize

    def add_texts(
        self,
        starts: Indices,
        sources: Sequence[tuple[str, int]],
        records: Sequence[int],
        lines: Sequence[int],
        page_lines: Mapping[str, Sequence[int]] | None = None,
    ) -> None:
        """Notes where texts start. `sources` has each file's name, and how many are from it."""
        rows = np.zeros(len(starts), TEXT)
        rows["token"], rows["record"], rows["line"] = starts, records, lines
        pages = page_lines or {}
        named = [self._name_span(name, pages.get(name, ())) for name, _ in sources]
        spans = np.array(named).reshape(-1, 2)
        counts = [count for _, count in sources]
        rows["name_start"], rows["name_end"] = np.repeat(spans, counts, axis=0).T
        self._writer.append("texts", rows)

    def _name_span(self, name: str, page_lines: Sequence[int]) -> tuple[int, int]:
        if name != self._last_name:
            start = self._writer.size_of("names")
            encoded = name.encode("utf-8", "backslashreplace")
            self._writer.append("names", np.frombuffer(encoded, np.uint8))
            if page_lines:
                self._writer.append("pages", np.array([(start, at) for at in page_lines], PAGE))
            self._last_name, self._last_name_span = name, (start, start + len(encoded))
        return self._last_name_span

    def ends_after_markers(self, ids: Ids) -> Indices:
        """Returns the index after each end-of-text token among the IDs that are added next."""
        if self._tokenizer.end_of_text is None:
            return np.empty(0, np.int64)
        return np.flatnonzero(ids == self._tokenizer.end_of_text) + (self.totals.tokens + 1)

    def add_tokens(self, ids: Ids, document_ends: Indices, spans: Indices | None = None) -> None:
        """Appends IDs. Where they cannot tell, `spans` has each stretch's size, as in a MARK."""
        if not len(ids) and spans is None:
            return
        tokens = ids.astype(self._tokenizer.vocabulary.dtype, copy=False)
        self.tokens_crc = zlib.crc32(tokens.data, self.tokens_crc)
        self._writer.append("tokens", tokens)
        self._writer.append("document_ends", document_ends.astype("<i8"))
        if spans is None:
            steps = range(0, len(tokens), _TOKENS_PER_STEP)
            spans = np.concatenate(
                [self._spans(tokens[at : at + _TOKENS_PER_STEP]) for at in steps]
            )
        marks = np.cumsum(np.vstack([self._totals, spans]), axis=0)
        self._writer.append("marks", marks[:-1].astype("<i8"))
        self._totals = marks[-1]

    def _spans(self, tokens: Ids) -> Indices:
        starts = np.arange(0, len(tokens), _TOKENS_PER_MARK)
        sums = np.add.reduceat(self._bytes_and_newlines.take(tokens), starts)
        newlines, byte_counts = np.divmod(sums, 1 << 32)
        return np.column_stack([np.diff(starts, append=len(tokens)), byte_counts, newlines])

    @cached_property
    def _bytes_and_newlines(self) -> Indices:
        """Each token's bytes in the low 32 bits and its newlines above: one pass sums both."""
        vocabulary = self._tokenizer.vocabulary
        return vocabulary.lengths | vocabulary.newline_counts << 32
