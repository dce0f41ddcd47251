"""Hold out documents by a hash of their text, which no tokenizer and no other document changes."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.typing import NDArray

from llmexplorer.core.base.arrays import Flags
from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.work import Progress, Work
from llmexplorer.core.cache.spreading import for_each_document, on_a_worker
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.corpus.documents import text_readers
from llmexplorer.core.recipe.splits.source_texts import needs_sources, source_texts

Hashes = NDArray[np.uint64]
_STAGE = "Hashing the documents"
_THREADS = 2  # one decodes in NumPy while the other hashes; more would wait for the interpreter


def is_held_out(hashes: Hashes, share: float) -> Flags:
    return hashes < np.uint64(int(share * 2**64))


def text_hashes(corpus: Corpus) -> Work[Hashes]:
    """Returns the first eight bytes of each text's SHA-256, as a big-endian number."""
    if needs_sources(corpus):
        return on_a_worker(corpus, _STAGE, _hashes_of_sources, corpus)
    return for_each_document(corpus, _STAGE, _hashes_of_tokens)


def _hashes_of_tokens(corpus: Corpus) -> Work[Hashes]:
    hashes = np.zeros(corpus.document_count, np.uint64)

    def fill(documents: range, read: Callable[[], list[bytes]]) -> int:
        digests = b"".join([hashlib.sha256(text).digest() for text in read()])
        hashes[documents.start : documents.stop] = np.frombuffer(digests, ">u8")[::4]
        return documents.stop

    threads = ThreadPoolExecutor(_THREADS)
    try:
        for block in [threads.submit(fill, *each) for each in text_readers(corpus)]:
            yield Progress(_STAGE, block.result(), len(hashes))
    finally:
        threads.shutdown(cancel_futures=True)
    return hashes


def _hashes_of_sources(corpus: Corpus) -> Work[Hashes]:
    tokenizer, count = corpus.tokenizer, corpus.document_count
    marker = ""
    if tokenizer.end_of_text is not None and not corpus.reading.special_as_text:
        marker = tokenizer.vocabulary.spelling(tokenizer.end_of_text)
    digests, is_last_open = bytearray(), False
    for number, (blocks, is_separated, is_record) in enumerate(source_texts(corpus)):
        if not is_record:
            digests += b"".join(digest[:8] for digest in _digests(blocks, marker))
        elif text := "".join(blocks):  # a marker inside a record does not end it
            digests += hashlib.sha256(text.removesuffix(marker).encode()).digest()[:8]
        is_last_open = not is_separated
        if number % 1000 == 0:
            yield Progress(_STAGE, len(digests) // 8, count)
    hashes = np.frombuffer(digests, ">u8").astype(np.uint64)
    # What follows a lone text's last marker is a document only if it has tokens.
    if not count <= len(hashes) <= count + is_last_open:
        raise ExplorerError(
            f"{tokenizer.name} ends documents elsewhere than the text does, so they cannot be "
            f"split by hash. Split by tokens, or choose another tokenizer."
        )
    return hashes[:count]


def _digests(blocks: Iterable[str], marker: str) -> Iterator[bytes]:
    """Yields the SHA-256 of each part of a text between markers. An empty text has none."""
    digest, pending, is_empty = hashlib.sha256(), "", True
    for block in blocks:
        is_empty = is_empty and not block
        *ended, pending = (pending + block).split(marker) if marker else [pending + block]
        for text in ended:
            digest.update(text.encode())
            yield digest.digest()
            digest = hashlib.sha256()
        settled = max(0, len(pending) - len(marker))  # the rest may be the start of a marker
        digest.update(pending[:settled].encode())
        pending = pending[settled:]
    if not is_empty:
        digest.update(pending.encode())
        yield digest.digest()
