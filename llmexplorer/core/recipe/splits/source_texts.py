"""The texts as they were read, for tokenizers whose tokens do not give them back."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from typing import NamedTuple

from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.text_blocks import blocks_of
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.sources.texts import Text


class SourceText(NamedTuple):
    blocks: Iterable[str]
    is_separated: bool  # an end-of-text token follows it
    is_record: bool = False  # then it is one document, whatever it holds


def needs_sources(corpus: Corpus) -> bool:
    return not corpus.tokenizer.lossless and not corpus.is_from_token_files


def source_texts(corpus: Corpus) -> Iterator[SourceText]:
    """Yields each file's or record's text."""
    from llmexplorer.core.building.builder import edited_blocks
    from llmexplorer.core.building.parts import parts_of  # it brings the readers
    from llmexplorer.core.sources.report import Report

    if corpus.listing is None:
        text, options = corpus.source_text, corpus.reading
        yield SourceText(
            edited_blocks(text, corpus.name, options, corpus.tokenizer, Report()), False
        )
        return
    sources = []
    for part in parts_of(corpus.listing.again()):
        reader = part.reader(corpus.tokenizer)
        with closing(reader.texts()) as items:
            for item in items:
                if isinstance(item, Text):
                    yield SourceText(item.blocks, item.separated)
                else:
                    for text, number in zip(item.texts, item.numbers, strict=True):
                        yield SourceText(blocks_of(text), item.separated, bool(number))
        sources += reader.sources
    if sources != corpus.facts.sources:
        raise ExplorerError(f"{corpus.name} has changed since it was read. Open it again.")
