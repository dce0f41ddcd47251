import threading

import pytest

from llmexplorer.core.base.parallel.side_by_side import one_ahead


def test_items_keep_their_order_and_an_error_its_place():
    seen = []
    with pytest.raises(ZeroDivisionError):
        seen.extend(one_ahead(6 // each for each in (1, 7, 3, 0, 5)))
    assert seen == [6, 0, 2]


def test_closing_stops_after_one_more_and_leaves_no_thread():
    before, source = set(threading.enumerate()), iter(range(10))
    items = one_ahead(source)
    assert next(items) == 0
    items.close()
    assert next(source) == 2
    assert set(threading.enumerate()) <= before
