"""Tokenize a stream of texts into a corpus's tables, in bounded memory."""

import hashlib
from collections import deque
from collections.abc import Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace

import numpy as np

from llmexplorer.core.base.arrays import Ids, Indices
from llmexplorer.core.base.text_blocks import blocks_of
from llmexplorer.core.base.work import Progress, Work
from llmexplorer.core.corpus.answers import answer_tokens
from llmexplorer.core.corpus.corpus import TYPED_NAME, Corpus, Facts
from llmexplorer.core.corpus.fields import FieldWriter
from llmexplorer.core.corpus.indexing import Indexer
from llmexplorer.core.corpus.tables import ANSWER, TableWriter
from llmexplorer.core.corpus.text_batches import Batch, Batcher
from llmexplorer.core.sources.options import ReadingOptions
from llmexplorer.core.sources.report import Report
from llmexplorer.core.sources.texts import Records, Text
from llmexplorer.core.tokenizers.base import Tokenizer

CHARACTERS_AHEAD = 40_000_000  # keeps the reader busy while the fast engine loads
_BATCH_CHARACTERS = 4_000_000
_FIRST_SCREEN_CHARACTERS = 20_000
_SLOW_FIRST_CHARACTERS = 2_000_000  # one huge record: the fast engine will be there sooner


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
        self._is_templated = False

    def facts(self) -> Facts:
        return Facts(
            text_bytes=self._indexer.byte_count - self._separator_bytes,
            tokens_crc=self._indexer.tokens_crc,
            totals=self._indexer.totals,
            field_names=list(self._fields.names),
            is_templated=self._is_templated,
        )

    def add_all(
        self, items: Iterable[Text | Records], expected_size: int = 0, ahead: int = CHARACTERS_AHEAD
    ) -> Generator[None, None, None]:
        """Yields after each batch. The engine encodes one while the next is read."""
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

    def _store(self, batch: Batch, ids: Ids, counts: Indices) -> None:
        indexer = self._indexer
        ids = ids.astype(self._tokenizer.vocabulary.dtype)  # first, so that each pass moves less
        ids = self._with_separators(batch, ids, counts)
        starts = (np.cumsum(counts) - counts)[batch.first_chunks]
        edges = np.append(starts, len(ids))  # of the texts, within `ids`
        ends = indexer.ends_after_markers(ids)
        for position, records in batch.records:
            for name, values in records.fields.items():
                self._fields.add_values(name, indexer.text_count + position, values, records.source)
            if records.answers is not None:
                own = edges[position : position + len(records.texts) + 1]
                self._store_answers(records, ids, own.tolist())
                own = own + indexer.token_count
                ends = np.union1d(ends[(ends <= own[0]) | (ends > own[-1])], own[1:])
        lines, spans = batch.lines, None
        if self._tokenizer.drops_line_ends:
            lines, spans = _lines_of_first_tokens(batch, counts), _line_spans(batch, counts)
        indexer.add_texts(starts + indexer.token_count, batch.sources, batch.numbers, lines)
        indexer.add_tokens(ids, ends, spans)

    def _with_separators(self, batch: Batch, ids: Ids, counts: Indices) -> Ids:
        """Returns the IDs with end-of-text after the texts that get one, and counts those in."""
        if not batch.separators:
            return ids
        end_of_text = self._tokenizer.required_end_of_text()
        last_chunks = np.array(batch.separators) - 1
        ids = np.insert(ids, np.cumsum(counts)[last_chunks], end_of_text)
        counts[last_chunks] += 1
        if not self._tokenizer.drops_line_ends:
            piece = self._tokenizer.vocabulary.pieces[end_of_text]
            self._separator_bytes += len(piece) * len(last_chunks)
        return ids

    def _store_answers(self, records: Records, ids: Ids, edges: list[int]) -> None:
        self._is_templated = True
        rows = []
        for position, answers in enumerate(records.answers or []):
            own = ids[edges[position] : edges[position + 1] - (1 if records.separated else 0)]
            text = records.texts[position]
            found = answer_tokens(text, answers, own, self._tokenizer, self._specials)
            if records.separated:  # the model should learn to stop, too
                joins_last = bool(found) and found[-1].stop == len(own)
                found.append(range(found.pop().start if joins_last else len(own), len(own) + 1))
            first = self._indexer.token_count + edges[position]
            rows += [(first + each.start, first + each.stop) for each in found if each]
        self._writer.append("answers", np.array(rows, ANSWER))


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


def corpus_of_text(
    text: str, tokenizer: Tokenizer, special_as_text: bool = False, name: str = TYPED_NAME
) -> Work[Corpus]:
    """Makes a corpus in memory, from a string taken as it is."""
    writer = TableWriter()
    builder = Builder(tokenizer, writer, special_as_text, Report())
    data = text.encode("utf-8", "surrogatepass")
    source = {"name": name, "bytes": len(data), "sha256": hashlib.sha256(data).hexdigest()}
    for _ in builder.add_all([Text(name, blocks_of(text), separated=False)]):
        yield Progress("Tokenizing")
    tables = writer.in_memory(tokenizer.vocabulary.dtype)
    facts = replace(builder.facts(), sources=[source])
    reading = ReadingOptions(special_as_text=special_as_text)
    return Corpus(tokenizer, tables, facts, source_text=text, reading=reading)
