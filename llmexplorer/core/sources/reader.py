"""Stream the texts of a listing: each text file, and each record."""

import io
import re
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from typing import Any

from llmexplorer.core.base.errors import ExplorerError, explained
from llmexplorer.core.base.problems import Fix, Kind, Problem
from llmexplorer.core.sources.finding.listing import SourceFile
from llmexplorer.core.sources.options import ReadingOptions
from llmexplorer.core.sources.plain_text import documents_of
from llmexplorer.core.sources.records.choice import MOST_CHOICES, Chooser, Dataset
from llmexplorer.core.sources.records.documents import Documents
from llmexplorer.core.sources.records.text_file import TextFile
from llmexplorer.core.sources.report import Report, Skip
from llmexplorer.core.sources.texts import Records, Text
from llmexplorer.core.sources.unpacking.blocks import blocks_of_file
from llmexplorer.core.sources.unpacking.compression import Expansion
from llmexplorer.core.sources.unpacking.containers import Member, members_of
from llmexplorer.core.sources.unpacking.decoding import decode
from llmexplorer.core.sources.unpacking.detection import is_binary
from llmexplorer.core.sources.unpacking.hashed_file import HashedFile
from llmexplorer.core.sources.unpacking.not_text import describe_document

_IF_IT_IS_TEXT = Fix("If it is text, name its encoding", asks=("encoding",))
_PARQUET_START, _PARQUET_ENDINGS = b"PAR1\x15", (".parquet", ".pq")
_ARROW_START = re.compile(rb"ARROW1\0|\xff\xff\xff\xff...\0[\x04-\x20]\0\0\0", re.S)
_ARROW_ENDINGS = (".arrow", ".arrows", ".feather")


class Reader:
    """Read each text to its end before asking for the next."""

    def __init__(
        self,
        files: Sequence[SourceFile],
        options: ReadingOptions,
        is_alone: bool = False,  # the one file that the user named: no end-of-text follows its text
        chat: Mapping[str, str] | None = None,  # the tokenizer's `chat_settings`
    ) -> None:
        self._files, self._options, self._is_alone, self._chat = files, options, is_alone, chat
        self._raw: HashedFile | None = None
        self._finished_bytes = 0
        self.sources: list[dict[str, Any]] = []
        self.report = Report()
        self.text_choices: list[str] = []  # the fields met so far that hold strings

    @property
    def bytes_read(self) -> int:
        return self._finished_bytes + (self._raw.bytes_read if self._raw else 0)

    def texts(self) -> Generator[Text | Records, None, None]:
        for file in self._files:
            with explained("read", file.path), HashedFile(file.path) as self._raw:
                yield from self._texts_of_file(file, self._raw)
            self._raw, self._finished_bytes = None, self._finished_bytes + file.size

    def _texts_of_file(self, file: SourceFile, raw: HashedFile) -> Iterator[Text | Records]:
        stream = io.BufferedReader(raw)
        blocks = _explaining(blocks_of_file(stream), file)
        outer = Member(file.name, file.name.lower(), blocks, file.is_named, stream)
        expansion, was_read = Expansion(file.name, file.size), False
        for member in members_of(outer, expansion, self.report, self._options):
            if table_format := self._table_format(member):
                yield from self._texts_of_table(member, table_format, expansion)
            elif self._is_text(member):
                yield from self._texts_of_member(member)
            else:
                continue
            was_read = True
        if was_read:
            self.sources.append({"name": file.name, "bytes": file.size, "sha256": raw.sha256()})

    def _is_text(self, member: Member) -> bool:
        kind = describe_document(member.bare_name, member.head)
        fix = None
        if not kind and not (member.is_named and self._options.encoding) and is_binary(member.head):
            kind, fix = "a binary file, not text.", _IF_IT_IS_TEXT
        if kind and member.is_named:
            raise ExplorerError(Problem(Kind.NOT_TEXT, f"{member.name} is {kind}", fix))
        if kind:
            self.report.skip(member.name, Skip.BINARY)
            if member.file is None:
                for _ in member.blocks:  # only an archive's checksum tells binary from damaged
                    pass
        return not kind

    def _table_format(self, member: Member) -> str | None:
        """Returns "parquet" or "arrow" by the first bytes, else by the ending."""
        read_as = self._options.read_as
        if read_as == "text":
            return None
        if member.head.startswith(_PARQUET_START):
            return "parquet"
        if _ARROW_START.match(member.head):
            return "arrow"
        if read_as or describe_document(member.bare_name, member.head):
            return None
        if member.bare_name.endswith(_PARQUET_ENDINGS):
            return "parquet"
        return "arrow" if member.bare_name.endswith(_ARROW_ENDINGS) else None

    def _texts_of_table(
        self, member: Member, table_format: str, expansion: Expansion
    ) -> Iterator[Records]:
        from llmexplorer.core.sources.records import tables  # pyarrow is slow to import

        open_table = tables.open_parquet if table_format == "parquet" else tables.open_arrow
        chooser = Chooser(member.name, self._options, self._chat)
        with member.seekable() as file:
            yield from self._records(open_table(file, chooser, expansion), chooser)

    def _texts_of_member(self, member: Member) -> Iterator[Text | Records]:
        options = self._options
        blocks = decode(member, options, self.report, options.keep_newlines)
        file = TextFile(member, blocks, options, self.report)
        chooser = Chooser(member.name, options, self._chat)
        if dataset := file.dataset(chooser):
            yield from self._records(dataset, chooser)
            return
        self._offer(file.strings)
        if options.document_per:
            yield from documents_of(file.plain_text(), member.name, options.document_per)
        else:
            yield Text(member.name, file.plain_text(), not (self._is_alone and member.is_named))

    def _records(self, dataset: Dataset, chooser: Chooser) -> Iterator[Records]:
        self._offer(dataset.strings)
        if not dataset.choice:
            raise chooser.question(dataset)
        self.report.read_records_of(chooser.name)
        if dataset.choice.warning:
            self.report.remark(dataset.choice.warning, chooser.name)
        documents = Documents(chooser.name, dataset, dataset.choice, self._options.strict)
        for records in documents.batches(self.report):
            self._offer(documents.columns.strings)
            yield records

    def _offer(self, names: Iterable[str]) -> None:
        self.text_choices = list(dict.fromkeys([*self.text_choices, *names]))[:MOST_CHOICES]


def _explaining(blocks: Iterator[bytes], file: SourceFile) -> Iterator[bytes]:
    """These are read in the consumer's loop, outside any `explained` of ours."""
    with explained("read", file.path):
        yield from blocks
