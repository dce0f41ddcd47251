"""Stream the texts of a listing: each text file, and each record."""

import io
from collections.abc import Generator, Iterator, Mapping, Sequence
from typing import Any

from llmexplorer.core.base.errors import ExplorerError, explained
from llmexplorer.core.base.problems import Fix, Kind, Problem
from llmexplorer.core.sources import json_lines
from llmexplorer.core.sources.blocks import blocks_of_file
from llmexplorer.core.sources.compression import Expansion
from llmexplorer.core.sources.containers import Member, members_of
from llmexplorer.core.sources.decoding import decode
from llmexplorer.core.sources.detection import is_binary
from llmexplorer.core.sources.hashed_file import HashedFile
from llmexplorer.core.sources.json_values import values_of
from llmexplorer.core.sources.listing import SourceFile
from llmexplorer.core.sources.not_text import describe_document
from llmexplorer.core.sources.options import ReadingOptions
from llmexplorer.core.sources.parquet import is_parquet, read_parquet
from llmexplorer.core.sources.report import Report, Skip
from llmexplorer.core.sources.texts import Records, Text

_IF_IT_IS_TEXT = Fix("If it is text, name its encoding", asks=("encoding",))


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
            if is_parquet(member.bare_name, member.head):
                with member.seekable() as table:
                    field = (self._options.field_names or [None])[-1]
                    yield from _as_texts(member, read_parquet(table, member.name, field, expansion))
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

    def _texts_of_member(self, member: Member) -> Iterator[Text | Records]:
        options, is_records = self._options, member.bare_name.endswith(json_lines.ENDINGS)
        is_json = member.bare_name.endswith(".json")
        keep_newlines = options.keep_newlines and not (is_records or is_json)
        blocks = decode(member, options, self.report, keep_newlines)
        if is_records or is_json or options.field:
            starts_so, values, blocks = values_of(blocks, member.name)
            if is_records or starts_so:
                records = json_lines.read_json_lines(values, member.name, options, self.report)
                yield from _as_texts(member, records)
                return
        if is_json or (options.field and member.is_named):
            message = f"{member.name} is not JSON Lines, so it is read as plain text."
            self.report.note(Problem(Kind.READ_AS_TEXT, message))
        yield Text(member.name, blocks, not (self._is_alone and member.is_named))


def _as_texts(member: Member, records: Iterator[json_lines.Record]) -> Iterator[Text | Records]:
    for record, line, text in records:
        yield Records(member.name, [text], [record], [line])


def _explaining(blocks: Iterator[bytes], file: SourceFile) -> Iterator[bytes]:
    """These are read in the consumer's loop, outside any `explained` of ours."""
    with explained("read", file.path):
        yield from blocks
