"""What a record says: its turns, without the template's wording, the system prompt or the tools."""

import codecs

import numpy as np

from llmexplorer.core.base.arrays import Flags, Indices
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.corpus.documents import document_starts, text_length
from llmexplorer.core.sources.texts import ROLES


class Said:
    """Tells which tokens are said. A document without turns says all of its text."""

    def __init__(self, corpus: Corpus) -> None:
        turns = corpus.tables.turns
        self.has_turns = np.zeros(corpus.document_count, np.bool_)
        if len(turns):
            self.has_turns[document_starts(corpus).searchsorted(turns["start"], "right") - 1] = True
        counts = (turns["role"] != ROLES.index("system")) & (
            turns["said_start"] < turns["said_stop"]
        )
        self._starts = turns["said_start"][counts]
        self._stops = np.append(0, turns["said_stop"][counts])

    def holds(self, tokens: Indices) -> Flags:
        """Tells for these token indices, of documents with turns, whether each is said."""
        is_said: Flags = tokens < self._stops[self._starts.searchsorted(tokens, "right")]
        return is_said


def blanked(data: bytes, offsets: Indices, is_said: Flags) -> bytes:
    """Returns some tokens' bytes, with spaces for those that are not said."""
    stays = np.repeat(is_said, np.diff(offsets))
    return np.where(stays, np.frombuffer(data, np.uint8), np.uint8(ord(" "))).tobytes()


def said_part(corpus: Corpus, document: int, text: str) -> str:
    """Returns a document's `text` with a space for each character that is not said."""
    said = Said(corpus)
    if not said.has_turns[document]:
        return text
    at = corpus.document(document).start + np.arange(text_length(corpus, document))
    data, offsets = corpus.tokenizer.vocabulary.bytes_and_offsets(corpus.tokens[at])
    is_said, decoder = said.holds(at), codecs.getincrementaldecoder("utf-8")("replace")
    firsts = np.flatnonzero(np.diff(is_said, prepend=~is_said[:1])).tolist()
    parts = []
    for first, stop in zip(firsts, [*firsts[1:], len(at)], strict=False):
        part = decoder.decode(data[offsets[first] : offsets[stop]], stop == len(at))
        parts.append(part if is_said[first] else " " * len(part))
    return "".join(parts)[-len(text) :]  # some tokenizers spell a space before the text
