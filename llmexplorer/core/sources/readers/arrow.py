"""Arrow in either form: the stream that `datasets` saves, or the file that Feather is."""

from collections.abc import Iterator

import pyarrow.ipc
from pyarrow import types

from llmexplorer.core.sources.readers.source import Source
from llmexplorer.core.sources.records.choice import RecordFile
from llmexplorer.core.sources.records.tables import (
    ColumnStream,
    Table,
    table_errors,
)


def read(source: Source) -> RecordFile:
    file = source.seekable()
    with table_errors(source.member.name):
        file.seek(0)
        is_stream = file.read(6) != b"ARROW1"
        file.seek(0)
        if is_stream:
            reader = batches = pyarrow.ipc.open_stream(file)
        else:
            reader = pyarrow.ipc.open_file(file)
            batches = map(reader.get_batch, range(reader.num_record_batches))
        table = Table(source.member.name, reader.schema)

    def stretches() -> Iterator[dict[str, ColumnStream]]:
        for batch in batches:
            batch.validate(full=True)  # Arrow has no checksums, and trusts its offsets
            columns = dict(zip(batch.schema.names, batch.columns, strict=True))
            plain = [each for each in batch.columns if not types.is_dictionary(each.type)]
            source.expansion.add(sum(each.nbytes for each in plain))
            yield {
                name: ColumnStream(table.kinds[name], [columns[name]], source.chooser.is_exact)
                for name in table.wanted
            }

    return table.open(stretches(), source.chooser)
