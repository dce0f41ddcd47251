"""Stream the texts of a listing: each text file, and each record."""

import hashlib
import io
import os
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from llmexplorer.core.base.errors import ExplorerError, explained
from llmexplorer.core.base.problems import Fix, Kind, Problem
from llmexplorer.core.base.text_blocks import blocks_of
from llmexplorer.core.sources.finding.listing import SourceFile
from llmexplorer.core.sources.not_text import NoTextError, describe_document
from llmexplorer.core.sources.options import ReadingOptions
from llmexplorer.core.sources.plain_text import documents_of
from llmexplorer.core.sources.readers.source import Source
from llmexplorer.core.sources.records.choice import MOST_CHOICES, Chooser, RecordFile
from llmexplorer.core.sources.registry import PLAIN_TEXT, Reader, reader_for
from llmexplorer.core.sources.report import Report, Skip
from llmexplorer.core.sources.texts import Pages, Records, Text
from llmexplorer.core.sources.unpacking.blocks import blocks_of_file
from llmexplorer.core.sources.unpacking.compression import Expansion
from llmexplorer.core.sources.unpacking.containers import Member, members_of
from llmexplorer.core.sources.unpacking.decoding import is_binary

if TYPE_CHECKING:
    from llmexplorer.core.sources.editing import Editing

_IF_IT_IS_TEXT = Fix("If it is text, name its encoding", asks=("encoding",))


class HashedFile(io.RawIOBase):
    """A file that is hashed while it is read, so that a large one is read only once."""

    def __init__(self, path: Path) -> None:
        self._file = io.BytesIO()  # `close` runs even if opening fails
        self._file = io.FileIO(path)  # type: ignore[assignment]
        self._digest = hashlib.sha256()
        self._hashed = 0
        self._size = os.fstat(self._file.fileno()).st_size
        self.bytes_read = 0  # for progress: never above the size, though an archive is read twice

    def readinto(self, buffer: Any) -> int:
        position = self._file.tell()
        count = self._file.readinto(buffer)
        self.bytes_read = min(self._size, self.bytes_read + count)
        if position <= self._hashed < position + count:
            self._digest.update(memoryview(buffer)[self._hashed - position : count])
            self._hashed = position + count
        return count

    def sha256(self) -> str:
        """Reads whatever the reader skipped."""
        self._file.seek(self._hashed)
        while self.read(1 << 20):
            pass
        return self._digest.hexdigest()

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return self._file.seek(offset, whence)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def close(self) -> None:
        self._file.close()
        super().close()


class TextStream:
    """The texts of some files. Read each to its end before asking for the next."""

    _chooser_type = Chooser

    def __init__(
        self,
        files: Sequence[SourceFile],
        options: ReadingOptions,
        is_alone: bool = False,  # the one file that the user named: no end-of-text follows its text
        chat: Mapping[str, str] | None = None,  # the tokenizer's `chat_settings`
        marker: str = "",  # the end-of-text token that parts the documents of a plain text
    ) -> None:
        self._files, self._options, self._is_alone, self._chat = files, options, is_alone, chat
        self._raw: HashedFile | None = None
        self._finished_bytes = 0
        self.sources: list[dict[str, Any]] = []
        self.report = Report()
        self.text_choices: list[str] = []  # the fields met so far that hold strings
        self._marker = marker
        self._editing: Editing | None = None
        if options.edits:
            from llmexplorer.core.sources import editing

            self._editing = editing.Editing(options.edits, self.report)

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
        outer = Member(file.name, file.name.lower(), blocks, file.is_named, stream, side=file.side)
        expansion, was_read = Expansion(file.name, file.size), False
        for member in members_of(outer, expansion, self.report, self._options):
            reader = reader_for(member.bare_name, member.head, self._options.read_as)
            must_be_text = reader.is_markup or not reader.is_binary
            if reader.is_markup and self._options.keep_markup:
                reader = PLAIN_TEXT
            if must_be_text and not self._is_text(member):
                continue
            chooser = self._chooser_type(member.name, self._options, self._chat)
            with ExitStack() as closing:
                source = Source(member, self._options, self.report, chooser, expansion, closing)
                is_empty = not (reader.is_binary or any(source.text()))
                try:
                    content = None if is_empty else self._read(reader, source)
                except NoTextError:
                    if member.is_named or self._options.strict:
                        raise
                    self.report.skip(member.name, Skip.NO_TEXT)
                    continue
                was_read = source.is_decided = True
                yield from self._texts_of(source.text() if content is None else content, source)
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

    def _read(self, reader: Reader, source: Source) -> Any:
        return reader.module.read(source)

    def _texts_of(
        self, content: RecordFile | Iterable[str], source: Source
    ) -> Iterator[Text | Records]:
        member = source.member
        self._offer(source.text_choices)
        if isinstance(content, RecordFile):
            yield from self._records(content, source.chooser)
            return
        if not self._options.document_per:
            yield from self._whole(content, member)
            return
        for records in documents_of(content, member.name, self._options.document_per):
            yield from self._edited(replace(records, page_lines=_page_lines(content)))

    def _whole(self, content: Iterable[str], member: Member) -> Iterator[Text]:
        left: Iterable[str] | None = content
        if self._editing and isinstance(content, Pages):
            left = self._editing.pages(content, member.name)
        elif self._editing:
            left = self._editing.plain(_in_blocks(content), member.name, self._marker)
        if left is not None:
            is_separated = not (self._is_alone and member.is_named)
            yield Text(member.name, _in_blocks(left), is_separated, _page_lines(left))

    def _edited(self, records: Records) -> Iterable[Records]:
        return self._editing.records(records) if self._editing else [records]

    def _records(self, opened: RecordFile, chooser: Chooser) -> Iterator[Records]:
        from llmexplorer.core.sources.records.record_texts import RecordTexts

        self._offer(opened.strings)
        if not opened.choice:
            raise chooser.question(opened)
        if opened.choice.warning:
            self.report.remark(opened.choice.warning, chooser.name)
        documents = RecordTexts(
            chooser.name, opened, opened.choice, self._options.strict, self._editing
        )
        for records in documents.batches(self.report):
            self._offer(documents.fields.strings)
            yield from [records] if opened.choice.template else self._edited(records)

    def _offer(self, names: Iterable[str]) -> None:
        self.text_choices = list(dict.fromkeys([*self.text_choices, *names]))[:MOST_CHOICES]


def _page_lines(content: Iterable[str]) -> Sequence[int]:
    return content.first_lines if isinstance(content, Pages) else ()


def _in_blocks(content: Iterable[str]) -> Iterable[str]:
    if isinstance(content, list | Pages):  # whole texts, of any length
        return (block for text in content for block in blocks_of(text))
    return content


def _explaining(blocks: Iterator[bytes], file: SourceFile) -> Iterator[bytes]:
    """These are read in the consumer's loop, outside any `explained` of ours."""
    with explained("read", file.path):
        yield from blocks
