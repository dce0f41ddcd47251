"""Stream the texts of a listing."""

import codecs
import io
from collections.abc import Generator, Iterable, Iterator
from typing import Any, NamedTuple

from llmexplorer.core.errors import ExplorerError, explained
from llmexplorer.core.sources.hashed_file import HashedFile
from llmexplorer.core.sources.listing import Listing
from llmexplorer.core.sources.options import ReadingOptions
from llmexplorer.core.units import counted


class Text(NamedTuple):
    source: str
    blocks: Iterable[str]
    separated: bool  # whether an end-of-text token follows it
    record: int = 0  # its number in its file, from 1; 0 for a whole file
    line: int = 1


class Reader:
    def __init__(self, listing: Listing, options: ReadingOptions) -> None:
        self._listing, self._options = listing, options
        self.sources: list[dict[str, Any]] = []
        self.encoding = "utf-8"
        self.empty_texts = 0
        self.bytes_read = 0

    def warnings(self) -> list[str]:
        return [f"Left out {counted(self.empty_texts, 'empty text')}."] if self.empty_texts else []

    def texts(self) -> Generator[Text, None, None]:
        for file in self._listing.files:
            with explained("read", file.path):
                raw = HashedFile(file.path)
            with raw:
                yield Text(
                    file.name, self._blocks(raw, file.name), not self._listing.is_one_named_file
                )
                self.sources.append({"name": file.name, "bytes": file.size, "sha256": raw.sha256()})

    def _blocks(self, raw: HashedFile, name: str) -> Iterator[str]:
        utf8 = codecs.getincrementaldecoder("utf-8-sig")()
        decoder = io.IncrementalNewlineDecoder(utf8, not self._options.keep_newlines)
        try:
            while data := raw.read(1 << 18):
                if b"\0" in data:
                    raise ExplorerError(f"{name} is binary, or not UTF-8. Save it as UTF-8 text.")
                self.bytes_read += len(data)
                yield decoder.decode(data)
            yield decoder.decode(b"", final=True)
        except UnicodeDecodeError:
            raise ExplorerError(f"{name} is not UTF-8. Save it as UTF-8 text.") from None
