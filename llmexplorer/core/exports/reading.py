"""Read the rows of an export."""

from pathlib import Path

from llmexplorer.core.exports.batches_format import StoredBatches
from llmexplorer.core.exports.meta import checked
from llmexplorer.core.exports.pt_file import read_pt
from llmexplorer.core.exports.rows import StoredRows


def read_rows(path: Path) -> list[StoredRows]:
    content = read_pt(path)
    meta = checked(content.get("meta") if isinstance(content, dict) else None, path)
    return [StoredBatches(path, content, meta)]
