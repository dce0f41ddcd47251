"""From a window or a training step back to the files, records and text that it holds."""

from typing import NamedTuple

import numpy as np

from llmexplorer.core.base.arrays import Ids, Indices
from llmexplorer.core.base.visible import visible
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.corpus.places import place_of
from llmexplorer.core.plan.plan import Plan
from llmexplorer.core.sampling.batches import Batches
from llmexplorer.core.sampling.shuffle import epoch_batch
from llmexplorer.core.sampling.windows import Spans, Windows
from llmexplorer.core.tokenizers.base import Tokenizer


class Origin(NamedTuple):
    """One document's share of a window."""

    source: str
    record: int  # from 1 in its file; 0 where the file is one text
    line: int  # from 1 in its file, where this share starts
    text: str  # of the inputs
    page: int = 0  # from 1 in a PDF
    url: str = ""  # of a crawled page

    @property
    def inside(self) -> str:
        if self.page:
            return f"page {self.page:,}"
        if self.url:
            return f"record {self.record:,}, {visible(self.url, ' ')}"
        return f"record {self.record:,}" if self.record else f"line {self.line:,}"

    @property
    def place(self) -> str:
        return f"{self.source}, {self.inside}"


def origins_of(corpus: Corpus, plan: Plan, side: Windows, window_index: int) -> list[Origin]:
    """Returns an origin for each document in a window, from left to right."""
    shares = cut_at(side.spans_of(np.array([window_index])), plan.stream.document_ends)
    stretches = map(range, shares.starts.tolist(), (shares.starts + shares.lengths).tolist())
    return [origin_at(corpus, plan, positions) for positions in stretches]


def origin_at(corpus: Corpus, plan: Plan, positions: range) -> Origin:
    """Returns the origin of some positions that lie in one document."""
    place = place_of(corpus, plan.stream.token_index(positions.start))
    text = text_of(corpus.tokenizer, plan.stream.read(positions))
    return Origin(place.source, place.record, place.line, text, place.page, place.url)


def windows_of_batch(batches: Batches, batch: int, epoch: int = 0) -> list[int]:
    """Returns a batch's windows, as `load_batches` gives them from an export in this epoch."""
    side = batches.windows
    rows = epoch_batch(side.row_count, side.spec.batch_size, side.spec.seed, epoch, batch)
    return [batches.window_at(row) for row in rows.tolist()]


def cut_at(spans: Spans, edges: Indices) -> Spans:
    """Returns the spans, cut wherever one of these sorted positions lies inside one."""
    stops = spans.starts + spans.lengths
    firsts = edges.searchsorted(spans.starts, "right")
    cuts = edges.searchsorted(stops) - firsts
    owners = np.repeat(np.arange(len(cuts)), cuts + 1)
    ranks = np.arange(len(owners)) - (np.cumsum(cuts + 1) - cuts - 1)[owners]
    starts, stops, following = spans.starts[owners], stops[owners], firsts[owners] + ranks
    is_later, has_next = ranks > 0, ranks < cuts[owners]
    starts[is_later], stops[has_next] = edges[following[is_later] - 1], edges[following[has_next]]
    return Spans(spans.rows[owners], starts, stops - starts)


def text_of(tokenizer: Tokenizer, ids: Ids) -> str:
    return tokenizer.vocabulary.bytes_of(ids).decode("utf-8", "backslashreplace")
