"""A saved web page: its main text."""

from dataclasses import replace

from llmexplorer.core.edits.html_text import html_to_text
from llmexplorer.core.sources.readers.documents.charsets import declared_encoding
from llmexplorer.core.sources.readers.documents.faults import (
    LARGEST_MARKUP,
    no_text,
    whole_bytes,
)
from llmexplorer.core.sources.readers.source import Source
from llmexplorer.core.sources.unpacking.decoding import decode


def read(source: Source) -> list[str]:
    page = whole_bytes(source, LARGEST_MARKUP)
    options = replace(source.options, encoding=source.options.encoding or declared_encoding(page))
    member = source.member._replace(blocks=iter([page]))
    text = html_to_text("".join(decode(member, options, source.report)))
    if page and not text:
        raise no_text(
            source.member.name, "the page has only pictures or scripts, which are never run"
        )
    return [text]
