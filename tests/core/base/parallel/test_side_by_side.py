import threading

import pytest

from llmexplorer.core.base.parallel.side_by_side import side_by_side
from llmexplorer.core.base.work import Progress, finish, one_step


def test_both_run_at_once():
    meet = threading.Barrier(2, timeout=10).wait
    assert sorted(finish(side_by_side(one_step("a", meet), one_step("b", meet)))) == [0, 1]


def test_closing_cancels_the_second_after_the_first_has_ended():
    ended = []

    def endless():
        try:
            while True:
                yield Progress("Going on")
        finally:
            ended.append(True)

    work = side_by_side(one_step("a", int), endless())
    assert [next(work).stage, next(work).stage] == ["a", "Finishing"]
    work.close()
    assert ended


def test_an_error_of_the_second_is_raised():
    with pytest.raises(ZeroDivisionError):
        finish(side_by_side(one_step("a", int), one_step("b", lambda: 1 / 0)))
