"""Whether every cached token is still as it was written. This reads them all."""

import zlib

from llmexplorer.core.base.arrays import Ids, pieces_of
from llmexplorer.core.base.disk.checksums import joined_crc
from llmexplorer.core.base.work import Progress, Work
from llmexplorer.core.cache.spreading import spread
from llmexplorer.core.cluster.tasks import Tasks, ranges_for
from llmexplorer.core.corpus.corpus import Corpus

_STAGE = "Checking the tokens"


def is_intact(corpus: Corpus) -> Work[bool]:
    pieces = ranges_for(corpus.cluster, len(corpus))
    crcs = yield from spread(corpus.cluster, Tasks(_STAGE, _crc_of, (corpus.tokens,), pieces))
    whole = 0
    for piece, crc in zip(pieces, crcs, strict=True):
        whole = joined_crc(whole, crc, len(piece) * corpus.tokens.itemsize)
    return whole == corpus.facts.tokens_crc


def _crc_of(tokens: Ids, piece: range) -> Work[int]:
    crc = 0
    for block in pieces_of(piece, 1 << 23):
        crc = zlib.crc32(tokens[block.start : block.stop].data, crc)
        yield Progress(_STAGE, block.start, len(tokens))
    return crc
