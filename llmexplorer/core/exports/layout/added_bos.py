"""Take the tokens that `bos` added out of an export's text, since its settings add them again."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from llmexplorer.core.base.arrays import Ids, Indices
from llmexplorer.core.exports.layout import boundaries
from llmexplorer.core.exports.layout.format import Contents
from llmexplorer.core.exports.layout.meta import Meta
from llmexplorer.core.recipe.joining import OWN_BOS


def own_bos_of(meta: Meta | None) -> Meta:
    """Returns the key of `meta`, if any, which says that `bos` put the tokenizer's own token."""
    return {OWN_BOS: True} if meta and meta.get(OWN_BOS) else {}


def without_added_bos(contents: Contents, sides: Iterable[Meta]) -> Contents:
    """Removes the tokens that `bos` added from `contents`, which is these sides end to end."""
    positions = [
        side["first_token"] + own
        for side in sides
        if (own := boundaries.unpacked(side, boundaries.BOS)) is not None
    ]
    return without_tokens(contents, np.concatenate(positions)) if positions else contents


def without_tokens(contents: Contents, positions: Indices) -> Contents:
    def moved(edges: Indices | None) -> Indices | None:
        return None if edges is None else edges - positions.searchsorted(edges)

    streams, before = [], 0
    for stream in contents.streams:
        first, stop = positions.searchsorted([before, before + stream.count]).tolist()
        blocks = _skipping(stream.blocks, positions[first:stop] - before)
        streams.append(replace(stream, blocks=blocks, count=stream.count - (stop - first)))
        before += stream.count
    return replace(
        contents,
        streams=streams,
        document_ends=moved(contents.document_ends),
        answer_edges=moved(contents.answer_edges),
        masked_edges=moved(contents.masked_edges),
        cut=contents.cut and contents.cut - int(positions.searchsorted(contents.cut)),
    )


def _skipping(blocks: Iterable[Ids], positions: Indices) -> Iterator[Ids]:
    before = 0
    for block in blocks:
        first, stop = positions.searchsorted([before, before + len(block)])
        yield np.delete(block, positions[first:stop] - before)
        before += len(block)
