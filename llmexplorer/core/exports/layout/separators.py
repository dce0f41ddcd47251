"""The bytes of the end-of-text tokens that were added between texts, and so are not text.

IDs cannot tell those from markers that the text spelt out, so an export stores the number. In one
that does not, a lone plain text has only its own, and anything else only added ones.
"""

from typing import Any

from llmexplorer.core.corpus.corpus import TYPED_NAME, Corpus
from llmexplorer.core.sampling.streams.stream import Stream
from llmexplorer.core.tokenizers.base import Tokenizer

_KEY = "separator_bytes"


def to_store(corpus: Corpus, stream: Stream) -> dict[str, int]:
    facts = corpus.facts
    added = max(0, facts.totals[1] - facts.text_bytes)
    if not stream.is_whole:
        added = added * len(stream.document_ends) // max(1, len(corpus.tables.document_ends))
    return {_KEY: added}


def added_bytes(meta: dict[str, Any], tokenizer: Tokenizer, markers: int) -> int:
    """Returns how many bytes of so many end-of-text tokens were added. A shard has only some."""
    if tokenizer.end_of_text is None:
        return 0
    most = markers * int(tokenizer.vocabulary.lengths[tokenizer.end_of_text])
    if isinstance(meta.get(_KEY), int):
        return max(0, min(int(meta[_KEY]), most))
    match meta["sources"]:
        case [{"name": str(name)}] if name.endswith((".txt", TYPED_NAME)):
            return 0
    return most
