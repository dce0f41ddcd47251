"""`jsonl`: a line of JSON for each document, with its text in its record."""

import json
from collections.abc import Generator, Iterable, Iterator, Mapping
from pathlib import Path
from typing import IO, Any

from llmexplorer.core.base.disk.files import open_regular
from llmexplorer.core.base.errors import explained
from llmexplorer.core.exports.formats.documents.document_format import (
    DocumentFormat,
    DocumentRows,
)
from llmexplorer.core.exports.layout.format import Export
from llmexplorer.core.exports.layout.meta import Meta
from llmexplorer.core.exports.layout.record_store import Record
from llmexplorer.core.sources.records.exact import EXACT_DECODER, as_json
from llmexplorer.core.sources.texts import BATCH_CHARACTERS

# JSON allows these in a string, but `str.splitlines` would end a line there.
_LINE_ENDS = {end.encode(): b"\\u%04x" % ord(end) for end in "\x85\u2028\u2029"}


def _lines_of(path: Path) -> Iterator[list[bytes]]:
    with explained("read", path), open_regular(path) as file:
        while lines := file.readlines(BATCH_CHARACTERS):
            yield lines


class JsonLines(DocumentFormat):
    name = "jsonl"
    summary = "the documents as text in their records, one a line"
    ending = ".jsonl"

    def write_rows(
        self, file: IO[bytes], export: Export, blocks: Iterable[list[Record]]
    ) -> Generator[None, None, None]:
        for rows in blocks:
            lines = b"\n".join(map(as_json, rows))
            for end, escaped in _LINE_ENDS.items():
                lines = lines.replace(end, escaped)
            file.write(lines)
            file.write(b"\n")
            yield

    def read_rows(self, path: Path, meta: Meta) -> Iterator[DocumentRows]:
        for lines in _lines_of(path):
            yield DocumentRows.of(list(map(json.loads, lines)), meta)

    def read_whole(
        self, path: Path, meta: Meta
    ) -> Iterator[tuple[list[Record], Mapping[str, Any]]]:
        for lines in _lines_of(path):
            yield [EXACT_DECODER.decode(line.decode()) for line in lines], {}

    def loading_code(self, export: Export, files: list[Path]) -> str:
        return (
            "import json\nfrom pathlib import Path\n\n"
            f"folder = Path({str(export.settings.out.absolute())!r})\n"
            'for path in sorted(folder.glob("*_*.jsonl")):  # train_*, then any val_*\n'
            "    documents = [json.loads(line) for line in path.read_bytes().splitlines()]\n"
            '    print(path.name, len(documents), documents[0]["text"][:60])\n'
        )


JSONL = JsonLines()
