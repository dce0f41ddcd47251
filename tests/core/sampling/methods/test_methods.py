"""`document` and `pack`, against their plain loops."""

import doctest
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from llmexplorer import ExplorerError
from llmexplorer.core.base.work import finish
from llmexplorer.core.sampling.batches import position_ids
from llmexplorer.core.sampling.methods import best_fit, document
from llmexplorer.core.sampling.methods.document import DocumentWindows, spans_in
from llmexplorer.core.sampling.methods.pack import PackedWindows
from llmexplorer.core.sampling.spec import SamplingSpec

sizes = st.lists(st.integers(1, 20), max_size=25)


def spans_by_document(edges, length, stride, truncate):
    return [
        (first + start, size)
        for first, end in pairwise(edges.tolist())
        for start, size in spans_in(end - first, length, stride)[: 1 if truncate else None]
    ]


def check(windows, expected):
    assert [windows.spans(k) for k in range(windows.count)] == expected
    for position in range(windows.end_token + 2):
        holders = [
            k
            for k, spans in enumerate(expected)
            if any(start <= position < start + size for start, size in spans)
        ]
        assert list(windows.holding(position)) == holders
    if expected:
        length = windows.spec.max_length
        counts = [[size for _, size in spans] for spans in reversed(expected)]
        rows = [[n for size in [*row, length - sum(row)] for n in range(size)] for row in counts]
        backwards = windows.spans_of(np.arange(windows.count)[::-1])
        assert position_ids(backwards, length).tolist() == rows


def test_the_examples_are_right():
    assert [doctest.testmod(module) for module in (document, best_fit)] == [(0, 1), (0, 1)]


@given(sizes, st.integers(1, 9), st.integers(1, 11), st.booleans())
def test_document_windows(lengths, length, stride, truncate):
    edges = np.cumsum([3, *lengths])
    spec = SamplingSpec(length, stride, method="document", truncate=truncate)
    expected = [[span] for span in spans_by_document(edges, length, stride, truncate)]
    check(DocumentWindows.over(spec, edges), expected)


@given(sizes, st.integers(1, 24), st.booleans())
def test_packed_windows(lengths, length, truncate):
    edges = np.cumsum([3, *lengths])
    spans = spans_by_document(edges, length, length, truncate)
    placed = best_fit.place_one_by_one([size for _, size in spans], length)
    windows = finish(
        PackedWindows.over(SamplingSpec(length, method="pack", truncate=truncate), edges)
    )
    check(windows, [[spans[item] for item in items] for items in placed])


def test_more_documents_than_32_bits_can_number_are_refused():
    edges = np.broadcast_to(np.int64(0), 2**31 + 1)  # takes no memory
    with pytest.raises(ExplorerError, match="2,147,483,648 documents are too many to pack"):
        next(PackedWindows.over(SamplingSpec(method="pack"), edges))
