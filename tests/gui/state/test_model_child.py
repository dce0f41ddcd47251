import pytest

from llmexplorer.gui.state.model.child import ModelChild
from tests.gui.state import resident_work as work
from tests.support import ROOT


@pytest.fixture
def child(qtbot, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    child = ModelChild(None)
    yield child
    child.shut_down()


def test_calls_replace_and_overtake_each_other_and_lose_no_report(child, qtbot):
    done, reports = [], []
    child.call(work.count, 10**9, key="long", on_done=done.append, on_progress=reports.append)
    qtbot.waitUntil(lambda: len(reports) > 50, timeout=30_000)
    child.call(work.hold, 7, loads=True, uses_model=False)
    child.call(work.echo, "first", on_done=done.append, urgent=True)
    child.call(work.echo, "second", on_done=done.append, urgent=True)
    qtbot.waitUntil(lambda: bool(done))
    assert child.has("long")
    child.call(work.count, 3, key="long", on_done=done.append)
    qtbot.waitUntil(lambda: not child.running)
    assert done == [(7, "second"), 3]
    assert [each.partial for each in reports] == list(range(len(reports)))


def test_too_little_memory_and_a_death_are_told_and_the_next_call_works(child, qtbot):
    told = []
    for function, arguments in [(work.run_out_of_memory, ()), (work.die, ()), (work.echo, (1,))]:
        child.call(function, *arguments, on_done=told.append, on_error=told.append)
        qtbot.waitUntil(lambda: not child.running, timeout=30_000)
    assert "not enough memory" in str(told[0])
    assert "process has ended" in str(told[1])
    assert told[2] == (None, 1)
