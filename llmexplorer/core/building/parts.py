"""A file is the unit of work: it is read, tokenized and cached alone, as a part of the corpus.

A part depends on nothing but its file, the options and the tokenizer. So parts can be made in any
order and on any executor, a new shard costs only itself, and a kill loses only unfinished files.
"""

import zlib
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace

from llmexplorer.core.base.disk.leases import Lease
from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.work import Progress, Work
from llmexplorer.core.building.builder import CHARACTERS_AHEAD, Builder, marker_for
from llmexplorer.core.cache import entries as cache
from llmexplorer.core.corpus.corpus import Corpus, Facts
from llmexplorer.core.corpus.tables import TEXT, Sizes, TableWriter, map_table
from llmexplorer.core.sources.finding.listing import Listing, SourceFile, is_unchanged, stamp_of
from llmexplorer.core.sources.finding.selection import is_named_as_archive
from llmexplorer.core.sources.finding.splits import Side
from llmexplorer.core.sources.options import ReadingOptions
from llmexplorer.core.sources.report import Skip
from llmexplorer.core.sources.stream import TextStream
from llmexplorer.core.tokenizers.base import Tokenizer

# Where there are very many tiny files, about this many share a part: each entry has its cost.
_TINY_BYTES, _MANY_TINY_FILES, _FILES_SHARING = 64_000, 256, 512


@dataclass(frozen=True)
class Part:
    files: tuple[SourceFile, ...]
    options: ReadingOptions
    is_alone: bool  # the one file that the user named
    is_held_out: bool = False  # named for validation, which changes nothing in the part

    @property
    def size(self) -> int:
        return sum(file.size for file in self.files)

    def key(self, tokenizer: Tokenizer) -> str:
        return cache.key_of(stamp_of(self.files, self.is_alone), self.options, tokenizer)

    def reader(self, tokenizer: Tokenizer) -> TextStream:
        marker = marker_for(self.options, tokenizer)
        return TextStream(self.files, self.options, self.is_alone, tokenizer.chat_settings, marker)


def parts_of(listing: Listing) -> list[Part]:
    # The globs have chosen the files already, and now matter only inside an archive.
    without_globs = listing.options.without_globs()
    training_count = len(listing.files) - listing.held_out_count
    parts = []
    for files in _groups(listing.files[:training_count]):
        may_be_archive = any(file.is_named or is_named_as_archive(file.name) for file in files)
        options = listing.options if may_be_archive else without_globs
        parts.append(Part(tuple(files), options, listing.is_one_named_file))
    for files in _groups(listing.files[training_count:]):
        parts.append(Part(tuple(files), without_globs, is_alone=False, is_held_out=True))
    return parts


def as_read_before(part: Part, tokenizer: Tokenizer) -> Part:
    """Returns the part of the same file opened alone, if that is cached and has the same tokens."""
    alone = replace(part, is_alone=True)
    if len(part.files) > 1 or not (found := cache.find(alone.key(tokenizer))):
        return part
    texts = map_table(found.lease, found.sizes, "texts").view(TEXT)
    # Only a whole plain text differs: alone, it has no end-of-text token.
    return alone if part.options.document_per or texts["record"].all() else part


def _groups(files: Sequence[SourceFile]) -> Iterator[list[SourceFile]]:
    """Yields the files that share a part. Their names decide, so a new one moves no other group."""
    may_share = sum(file.size < _TINY_BYTES for file in files) > _MANY_TINY_FILES
    group: list[SourceFile] = []
    for file in files:
        shares = may_share and file.size < _TINY_BYTES and file.side is not Side.VALIDATION
        if group and not shares:
            yield group
            group = []
        group.append(file)
        if not shares or zlib.crc32(file.name.encode()) % _FILES_SHARING == 0:
            yield group
            group = []
    if group:
        yield group


def tokenize_part(
    part: Part, tokenizer: Tokenizer, lease: Lease, bytes_in_all: int = 0, jobs: int = 1
) -> Work[tuple[Sizes, Facts]]:
    """Fills the leased folder. Each report carries the sizes and facts so far.

    The last two arguments only tell whether the fast engine pays, and how to share the memory.
    """
    reader, writer, size = part.reader(tokenizer), TableWriter(lease), part.size
    builder = Builder(tokenizer, writer, part.options.special_as_text, reader.report)
    with (
        closing(reader.texts()) as texts,
        closing(builder.add_all(texts, bytes_in_all or size, CHARACTERS_AHEAD // jobs)) as batches,
    ):
        for _ in batches:
            yield Progress("Tokenizing", reader.bytes_read, size, (writer.flush(), builder.facts()))
    for file in part.files:
        if not is_unchanged(file):
            raise ExplorerError(f"{file.name} changed while it was being read. Open it again.")
    if part.files[0].side is Side.VALIDATION:  # the archive's other part has named the rest
        skipped = reader.report.skipped
        reader.report.skipped = {why: skipped[why] for why in skipped if why == Skip.BINARY}
    reader.report.merge(builder.storing_report)
    return writer.flush(), replace(builder.facts(), sources=reader.sources, report=reader.report)


def first_screen(listing: Listing, tokenizer: Tokenizer) -> Corpus:
    """Returns the start of the corpus, in memory, long before the fast engine has loaded."""
    options, writer = listing.options, TableWriter()
    training = listing.files[: len(listing.files) - listing.held_out_count]
    reader = Part(training, options, listing.is_one_named_file).reader(tokenizer)
    builder = Builder(tokenizer, writer, options.special_as_text, reader.report)
    with closing(reader.texts()) as texts:
        builder.add_first(texts)
    tables = writer.in_memory(tokenizer.vocabulary.dtype)
    return Corpus(tokenizer, tables, builder.facts(), complete=False, reading=options)
