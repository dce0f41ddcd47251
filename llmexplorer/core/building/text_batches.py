"""Gather texts and records into batches of chunks, each of which the engine encodes in one call."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from llmexplorer.core.base.arrays import Ids
from llmexplorer.core.base.text_blocks import (
    BLOCK_CHARACTERS,
    blocks_of,
    without_surrogates,
)
from llmexplorer.core.sources.report import Report
from llmexplorer.core.sources.texts import Records, Text
from llmexplorer.core.tokenizers.base import Specials, Tokenizer

_CHUNK_COST = 64  # in characters: keeps a batch of tiny texts from growing huge


@dataclass
class Batch:
    """A long text runs on into the next batch. A record never does."""

    size: int = 0
    chunks: list[str | Ids] = field(default_factory=list)
    separators: list[int] = field(default_factory=list)  # before which chunks end-of-text goes
    # For each text that starts here: its first chunk, its record's number and its line.
    first_chunks: list[int] = field(default_factory=list)
    numbers: list[int] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)
    sources: list[tuple[str, int]] = field(default_factory=list)  # a name, and its count of texts
    # Each with the position of its first text here. A plain text's lines are not among them.
    records: list[tuple[int, Records]] = field(default_factory=list)
    page_lines: dict[str, Sequence[int]] = field(default_factory=dict)  # by source

    def begin_texts(
        self, item: Text | Records, numbers: Sequence[int], lines: Sequence[int]
    ) -> None:
        source = item.source
        if item.page_lines:
            self.page_lines[source] = item.page_lines
        self.numbers += numbers
        self.lines += lines
        self.sources.append((source, len(numbers)))

    def add_whole(self, texts: Sequence[str], separated: bool) -> None:
        """Adds texts that are one chunk each."""
        first = len(self.chunks)
        self.chunks += texts
        self.first_chunks += range(first, len(self.chunks))
        if separated:
            self.separators += range(first + 1, len(self.chunks) + 1)


class Batcher:
    def __init__(self, tokenizer: Tokenizer, specials: Specials, report: Report) -> None:
        self._tokenizer, self._specials, self._report = tokenizer, specials, report

    def batches(self, items: Iterable[Text | Records], characters: int) -> Iterator[Batch]:
        batch = Batch()
        for item in items:
            if isinstance(item, Records):
                self._add_records(batch, item)
            else:
                is_empty = True
                for chunk in self._tokenizer.chunks(item.blocks, self._specials):
                    if batch.size >= characters:
                        yield batch
                        batch = Batch()
                    if is_empty:
                        batch.first_chunks.append(len(batch.chunks))
                        batch.begin_texts(item, [0], [1])
                        is_empty = False
                    batch.chunks.append(chunk)
                    batch.size += len(chunk) + _CHUNK_COST
                if is_empty:
                    self._report.empty_texts += 1
                elif item.separated:
                    batch.separators.append(len(batch.chunks))
            if batch.size >= characters:
                yield batch
                batch = Batch()
        if batch.chunks:
            yield batch

    def _add_records(self, batch: Batch, records: Records) -> None:
        if not all(records.texts):
            filled = records.chosen(records.texts)
            self._report.empty_texts += len(records.texts) - len(filled.texts)
            records = filled
        if not records.texts:
            return
        texts = records.texts
        if not all(map(str.isascii, texts)):
            texts = list(map(without_surrogates, texts))
        if records.numbers[0] or records.fields:
            batch.records.append((len(batch.first_chunks), replace(records, texts=texts)))
        batch.begin_texts(records, records.numbers, records.lines)
        longest_whole = 0 if self._tokenizer.drops_line_ends else BLOCK_CHARACTERS
        lengths = list(map(len, texts))
        # Long fields take memory too.
        batch.size += max(sum(lengths) + _CHUNK_COST * len(texts), records.size // 8)
        if max(lengths) <= longest_whole:
            batch.add_whole(texts, records.separated)
            return
        for text in texts:
            batch.first_chunks.append(len(batch.chunks))
            if len(text) <= longest_whole:
                batch.chunks.append(text)
            else:
                batch.chunks += self._tokenizer.chunks(blocks_of(text), self._specials)
            if records.separated:
                batch.separators.append(len(batch.chunks))
