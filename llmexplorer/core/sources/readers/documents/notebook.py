"""A Jupyter notebook: the sources of its cells, with a blank line between them."""

import codecs
import json

from llmexplorer.core.sources.readers.documents.faults import (
    LARGEST_DOCUMENT,
    as_damage,
    whole_bytes,
)
from llmexplorer.core.sources.readers.source import Source


def read(source: Source) -> list[str]:
    data = whole_bytes(source, LARGEST_DOCUMENT).removeprefix(codecs.BOM_UTF8)
    if not data:
        return []
    with as_damage(source.member.name):
        notebook = json.loads(data.decode(source.options.encoding or "utf-8"))
        sheets = notebook.get("worksheets") or [notebook]  # version 3 has those, and `input`
        cells = [cell for sheet in sheets for cell in sheet["cells"]]
        sources = ["".join(cell.get("source") or cell.get("input") or "") for cell in cells]
    text = "\n\n".join(each.strip("\r\n") for each in sources if each.strip())
    return [text if source.options.keep_newlines else text.replace("\r\n", "\n")]
