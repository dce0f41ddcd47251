"""`jsonl`: a line of JSON for each document, with its text and the fields that it has."""

import json
from collections.abc import Generator, Iterable, Iterator
from pathlib import Path
from typing import IO

from llmexplorer.core.base.disk.files import open_regular
from llmexplorer.core.base.errors import explained
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.exports.formats.documents.document_format import (
    TEXT,
    DocumentFormat,
    DocumentRows,
)
from llmexplorer.core.exports.layout.format import Export
from llmexplorer.core.exports.layout.meta import Meta
from llmexplorer.core.sources.texts import BATCH_CHARACTERS

_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
# JSON allows these in a string, but `str.splitlines` would end a line there.
_LINE_ENDS = {end: f"\\u{ord(end):04x}" for end in "\x85\u2028\u2029"}


class JsonLines(DocumentFormat):
    name = "jsonl"
    summary = "the documents as text with their fields, one a line"
    ending = ".jsonl"

    def write_rows(
        self, file: IO[bytes], corpus: Corpus, blocks: Iterable[DocumentRows]
    ) -> Generator[None, None, None]:
        for rows in blocks:
            names = [TEXT, *rows.fields]
            records = (
                {name: value for name, value in zip(names, row, strict=True) if value is not None}
                for row in zip(rows.texts, *rows.fields.values(), strict=True)
            )
            lines = "\n".join(map(_encode, records))
            for end, escaped in _LINE_ENDS.items():
                lines = lines.replace(end, escaped)
            file.write(lines.encode())
            file.write(b"\n")
            yield

    def read_rows(self, path: Path, meta: Meta) -> Iterator[DocumentRows]:
        with explained("read", path), open_regular(path) as file:
            while lines := file.readlines(BATCH_CHARACTERS):
                records = list(map(json.loads, lines))
                texts = [record[TEXT] for record in records]
                fields = {name: [each.get(name) for each in records] for name in meta["fields"]}
                yield DocumentRows(texts, fields)

    def loading_code(self, export: Export, files: list[Path]) -> str:
        return (
            "import json\nfrom pathlib import Path\n\n"
            f"folder = Path({str(export.settings.out.absolute())!r})\n"
            'for path in sorted(folder.glob("*_*.jsonl")):  # train_*, then any val_*\n'
            "    documents = [json.loads(line) for line in path.read_bytes().splitlines()]\n"
            '    print(path.name, len(documents), documents[0]["text"][:60])\n'
        )


JSONL = JsonLines()
