"""Answers and masked turns of documents that are stored as text, so that any tokenizer finds them.

An edge is one number: its document's number on that side, times 2**32, plus its character there.
"""

from collections.abc import Sequence

import numpy as np

from llmexplorer.core.base.arrays import Ids, Indices
from llmexplorer.core.base.work import Progress, Work
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.exports.formats.documents.document_rows import document_blocks
from llmexplorer.core.exports.layout import boundaries
from llmexplorer.core.exports.layout.answer_edges import edges_within
from llmexplorer.core.exports.layout.meta import Meta
from llmexplorer.core.sampling.streams.stream import Stream
from llmexplorer.core.sampling.windows import Windows
from llmexplorer.core.tokenizers.base import Tokenizer

ANSWERS, MASKED = "answer_characters", "masked_characters"
_KEYS = {boundaries.ANSWERS: ANSWERS, boundaries.MASKED: MASKED}
_PER_DOCUMENT = 2**32


def describe_marks(corpus: Corpus, stream: Stream, side: Windows) -> Work[Meta]:
    """Returns the lists for a side's description, if the corpus has answers or masked turns."""
    marks = boundaries.marks_on(corpus, stream, side)
    if not marks:
        return {}
    found, before = {key: [np.empty(0, np.int64)] for key in marks}, 0
    for documents in document_blocks(stream, side.positions):
        ids = np.asarray(stream.read(range(int(documents[0]), int(documents[-1]))))
        starts = documents[:-1] - documents[0]
        for key, edges in marks.items():
            own = edges_within(edges, documents[:-1] - side.first_token, np.diff(documents))
            homes = (starts.searchsorted(own[::2], "right") - 1).repeat(2)
            characters = _characters_between(corpus.tokenizer, ids, starts[homes], own)
            found[key].append((before + homes) * _PER_DOCUMENT + characters)
        before += len(starts)
        yield Progress("Finding the answers", int(documents[-1]), len(stream))
    return {_KEYS[key]: boundaries.packed(np.concatenate(parts)) for key, parts in found.items()}


def _characters_between(tokenizer: Tokenizer, ids: Ids, starts: Indices, stops: Indices) -> Indices:
    if not tokenizer.lossless:
        bounds = zip(starts.tolist(), stops.tolist(), strict=True)
        texts = (tokenizer.decode(ids[start:stop].tolist()) for start, stop in bounds)
        return np.fromiter(map(len, texts), np.int64)
    data, offsets = tokenizer.vocabulary.bytes_and_offsets(ids)
    further_bytes = np.flatnonzero(np.frombuffer(data, np.uint8) & 0xC0 == 0x80)  # of a character
    characters: Indices = offsets - further_bytes.searchsorted(offsets)
    return characters[stops] - characters[starts]


def ranges_in(edges: Indices, first_document: int, texts: Sequence[str]) -> list[list[range]]:
    """Returns the marked characters of each text. They are a side's documents from that one on."""
    bounds = np.array([first_document, first_document + len(texts)]) * _PER_DOCUMENT
    found: list[list[range]] = [[] for _ in texts]
    for start, stop in edges[slice(*edges.searchsorted(bounds))].reshape(-1, 2).tolist():
        document = start // _PER_DOCUMENT - first_document
        # A text lacks its end-of-text token, which may have been marked too.
        if marked := range(len(texts[document]))[start % _PER_DOCUMENT : stop % _PER_DOCUMENT]:
            found[document].append(marked)
    return found
