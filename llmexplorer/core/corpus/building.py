"""Tokenize a stream of texts into a corpus's tables, in bounded memory."""

import hashlib
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace

import numpy as np

from llmexplorer.core.base.arrays import Ids, Indices
from llmexplorer.core.base.leases import Lease
from llmexplorer.core.base.text_blocks import blocks_of
from llmexplorer.core.base.work import Progress, Work
from llmexplorer.core.corpus.corpus import TYPED_NAME, Corpus, Facts
from llmexplorer.core.corpus.indexing import Indexer
from llmexplorer.core.corpus.tables import Sizes, TableWriter
from llmexplorer.core.sources.listing import Listing
from llmexplorer.core.sources.options import ReadingOptions
from llmexplorer.core.sources.reader import Reader
from llmexplorer.core.sources.report import Skip
from llmexplorer.core.sources.texts import Records, Text
from llmexplorer.core.tokenizers.base import Tokenizer

_BATCH_CHARACTERS = 4_000_000
_CHARACTERS_AHEAD = 40_000_000  # keeps the reader busy while the fast engine loads
_CHUNK_COST = 64  # in characters: keeps a batch of tiny texts from growing huge
_FIRST_SCREEN_CHARACTERS = 20_000


@dataclass
class _Batch:
    size: int = 0
    chunks: list[str | Ids] = field(default_factory=list)
    starts: list[tuple[int, str, int, int]] = field(
        default_factory=list
    )  # at which chunk a text starts
    separators: list[int] = field(default_factory=list)  # before which chunks end-of-text goes


class Builder:
    def __init__(self, tokenizer: Tokenizer, writer: TableWriter, special_as_text: bool) -> None:
        self._tokenizer = tokenizer
        self._specials = frozenset() if special_as_text else tokenizer.all_specials
        self._indexer = Indexer(tokenizer, writer)
        self._separator_bytes = 0
        self.empty_texts = 0

    def facts(self) -> Facts:
        return Facts(self._indexer.byte_count - self._separator_bytes, self._indexer.tokens_crc)

    def add_all(
        self, texts: Iterable[Text | Records], expected_size: int = 0
    ) -> Generator[None, None, None]:
        """Yields after each batch. The engine encodes one while the next is read."""
        with ExitStack() as stack:
            engine = ThreadPoolExecutor(1)
            stack.callback(engine.shutdown, cancel_futures=True)
            engine.submit(self._tokenizer.prepare_for, expected_size)
            running: list[tuple[_Batch, Future[tuple[Ids, Indices]]]] = []
            for batch in self._batches(texts, _BATCH_CHARACTERS):
                running.append((batch, engine.submit(self._encode, batch)))
                while running and (
                    running[0][1].done()
                    or sum(each.size for each, _ in running) > _CHARACTERS_AHEAD
                ):
                    oldest, encoded = running.pop(0)
                    self._store(oldest, *encoded.result())
                    yield
            for batch, encoded in running:
                self._store(batch, *encoded.result())
                yield

    def add_first(self, texts: Iterable[Text | Records]) -> None:
        """Only the first chunks: enough to fill a screen."""
        batch = next(self._batches(texts, _FIRST_SCREEN_CHARACTERS), _Batch())
        self._store(batch, *self._encode(batch))

    def _batches(self, texts: Iterable[Text | Records], characters: int) -> Iterator[_Batch]:
        batch = _Batch()
        for text, record, line in _one_by_one(texts):
            is_empty = True
            for chunk in self._tokenizer.chunks(text.blocks, self._specials):
                if batch.size >= characters:
                    yield batch
                    batch = _Batch()
                if is_empty:
                    batch.starts.append((len(batch.chunks), text.source, record, line))
                    is_empty = False
                batch.chunks.append(chunk)
                batch.size += len(chunk) + _CHUNK_COST
            self.empty_texts += is_empty
            if text.separated and not is_empty:
                batch.separators.append(len(batch.chunks))
        if batch.chunks:
            yield batch

    def _encode(self, batch: _Batch) -> tuple[Ids, Indices]:
        return self._tokenizer.encode_chunks(batch.chunks, self._specials)

    def _store(self, batch: _Batch, ids: Ids, counts: Indices) -> None:
        if batch.separators:
            end_of_text = self._tokenizer.required_end_of_text()
            last_chunks = np.array(batch.separators) - 1
            ids = np.insert(ids, np.cumsum(counts)[last_chunks], end_of_text)
            counts[last_chunks] += 1
            if not self._tokenizer.drops_line_ends:
                piece = self._tokenizer.vocabulary.pieces[end_of_text]
                self._separator_bytes += len(piece) * len(last_chunks)
        chunk_starts = (self._indexer.token_count + np.cumsum(counts) - counts).tolist()
        texts = []
        for at, source, record, line in batch.starts:
            if not record:
                line += _lines_without_tokens(batch, counts, at)
            texts.append((chunk_starts[at], source, record, line))
        self._indexer.add_texts(texts)
        spans = _line_spans(batch, counts) if self._tokenizer.drops_line_ends else None
        self._indexer.add_tokens(ids, spans)


def _one_by_one(texts: Iterable[Text | Records]) -> Iterator[tuple[Text, int, int]]:
    for each in texts:
        if isinstance(each, Text):
            yield each, 0, 1
        else:
            for text, record, line in zip(each.texts, each.numbers, each.lines, strict=True):
                yield Text(each.source, blocks_of(text), each.separated), record, line


def _line_spans(batch: _Batch, counts: Indices) -> Indices:
    """Tokens, bytes and newlines of each chunk, where the tokens do not tell the last two."""
    lines = [str(chunk) for chunk in batch.chunks]
    sizes = [len(line) if line.isascii() else len(line.encode()) for line in lines]
    return np.column_stack([counts, sizes, [line.endswith("\n") for line in lines]]).astype(
        np.int64
    )


def _lines_without_tokens(batch: _Batch, counts: Indices, first: int) -> int:
    """The blank lines with which a text opens."""
    lines = 0
    for at in range(first, len(counts)):
        if counts[at]:
            break
        lines += str(batch.chunks[at]).count("\n") if len(batch.chunks[at]) else 0
    return lines


def tokenize_sources(
    listing: Listing, tokenizer: Tokenizer, options: ReadingOptions, lease: Lease
) -> Work[tuple[Sizes, Facts]]:
    """Fill the leased folder. It depends on its arguments alone, so any process can run it.

    Each report carries the sizes and facts so far.
    """
    reader = Reader(listing.files, options, listing.is_one_named_file)
    with TableWriter(lease) as writer, closing(reader.texts()) as texts:
        builder = Builder(tokenizer, writer, options.special_as_text)
        with closing(builder.add_all(texts, listing.size)) as batches:
            for _ in batches:
                so_far = dict(writer.sizes), builder.facts()
                yield Progress("Tokenizing", reader.bytes_read, listing.size, so_far)
    for reason, count in [(Skip.HIDDEN, listing.hidden), (Skip.NO_FILE, listing.not_files)]:
        for _ in range(count):
            reader.report.skip("", reason)
    reader.report.empty_texts += builder.empty_texts
    facts = builder.facts()
    return writer.sizes, Facts(
        facts.text_bytes,
        facts.tokens_crc,
        reader.report.encoding,
        reader.sources,
        reader.report.warnings(),
    )


def first_screen(listing: Listing, tokenizer: Tokenizer, options: ReadingOptions) -> Corpus:
    """Returns the start of the corpus, in memory, long before the fast engine has loaded."""
    writer = TableWriter()
    builder = Builder(tokenizer, writer, options.special_as_text)
    with closing(Reader(listing.files, options, listing.is_one_named_file).texts()) as texts:
        builder.add_first(texts)
    tables = writer.in_memory(tokenizer.vocabulary.dtype)
    return Corpus(tokenizer, tables, builder.facts(), complete=False, reading=options)


def corpus_of_text(
    text: str, tokenizer: Tokenizer, special_as_text: bool = False, name: str = TYPED_NAME
) -> Work[Corpus]:
    """Makes a corpus in memory, from a string taken as it is."""
    writer = TableWriter()
    builder = Builder(tokenizer, writer, special_as_text)
    data = text.encode("utf-8", "surrogatepass")
    source = {"name": name, "bytes": len(data), "sha256": hashlib.sha256(data).hexdigest()}
    for _ in builder.add_all([Text(name, blocks_of(text), separated=False)]):
        yield Progress("Tokenizing")
    tables = writer.in_memory(tokenizer.vocabulary.dtype)
    facts = replace(builder.facts(), sources=[source])
    reading = ReadingOptions(special_as_text=special_as_text)
    return Corpus(tokenizer, tables, facts, source_text=text, reading=reading)
