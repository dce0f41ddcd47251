"""Read files as a corpus would, without tokenizing them."""

from dataclasses import dataclass

from llmexplorer.core.sources.finding.listing import list_sources
from llmexplorer.core.sources.options import ReadingOptions
from llmexplorer.core.sources.stream import TextStream
from llmexplorer.core.sources.texts import Text

THREE = [
    "The ferry left at dawn.",
    'Rain fell on the "old" mill,\nall night.',
    "Bees found the clover.",
]


@dataclass
class Result:
    texts: list
    lines: list
    fields: list  # of each text, less those that it lacks
    warnings: list
    text_choices: list

    @property
    def kinds(self):
        return [warning.kind for warning in self.warnings]


def read(path, **options):
    options = ReadingOptions(**options)
    reader = TextStream(list_sources([path], options).files, options)
    texts, lines, fields = [], [], []
    for batch in reader.texts():
        if isinstance(batch, Text):
            texts.append("".join(batch.blocks))
            continue
        texts += batch.texts
        lines += batch.lines
        for at in range(len(batch.texts)):
            values = {name: column[at] for name, column in batch.fields.items()}
            fields.append({name: value for name, value in values.items() if value is not None})
    return Result(texts, lines, fields, reader.report.warnings(), reader.text_choices)
