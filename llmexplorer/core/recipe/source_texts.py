"""The texts as they were read, for tokenizers whose tokens do not give them back."""

from collections.abc import Iterable, Iterator
from contextlib import closing

from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.text_blocks import blocks_of
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.sources.texts import Text


def needs_sources(corpus: Corpus) -> bool:
    return not corpus.tokenizer.lossless and not corpus.is_from_token_files


def source_texts(corpus: Corpus) -> Iterator[tuple[Iterable[str], bool]]:
    """Yields each file's or record's blocks, and whether an end-of-text token was put after it."""
    from llmexplorer.core.corpus.parts import parts_of  # it brings the readers

    if corpus.listing is None:
        yield blocks_of(corpus.source_text), False
        return
    sources = []
    for part in parts_of(corpus.listing.again()):
        reader = part.reader(corpus.tokenizer)
        with closing(reader.texts()) as items:
            for item in items:
                if isinstance(item, Text):
                    yield item.blocks, item.separated
                else:
                    yield from ((blocks_of(text), item.separated) for text in item.texts)
        sources += reader.sources
    if sources != corpus.facts.sources:
        raise ExplorerError(f"{corpus.name} has changed since it was read. Open it again.")
