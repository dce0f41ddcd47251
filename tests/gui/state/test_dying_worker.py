"""A worker process can die at any moment, as when the system runs out of memory."""

import os
import signal
from pathlib import Path

import pytest

from llmexplorer import ExplorerError
from llmexplorer.core.base.parallel.processes import in_process
from llmexplorer.core.base.work import Progress, finish
from tests.support import ROOT, SAMPLE_TEXT, gpt2_ids

RUNAWAY_PATTERN = r"(a|aa|a?)+(?<!!)\1\d|(a+)+\2$"


def workers():
    """Returns the IDs of the worker processes that this very process has started."""
    found = []
    for thread in Path("/proc/self/task").iterdir():
        try:
            for child in (thread / "children").read_text().split():
                if b"serve()" in Path(f"/proc/{child}/cmdline").read_bytes():
                    found.append(int(child))
        except (FileNotFoundError, ProcessLookupError):  # it has just ended
            continue
    return found


def killed_at_work():
    yield Progress("Working", 1, 2)
    os.kill(os.getpid(), signal.SIGKILL)


def exiting_at_work():
    yield Progress("Working", 1, 2)
    os._exit(0)


@pytest.mark.parametrize("function", [killed_at_work, exiting_at_work])
def test_the_caller_gets_the_progress_so_far_and_a_clear_error(function, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    stages = []
    with pytest.raises(ExplorerError, match="ended early"):
        finish(in_process(function), lambda progress: stages.append(progress.stage))
    assert "Working" in stages
    assert workers() == []


def test_the_app_says_so_and_carries_on_after_a_search_dies(app):
    app.type_text("a" * 80 + "!")
    app["find"].setFocus()
    app.click("find_regex")
    app.type_into("find", RUNAWAY_PATTERN, enter=True)
    app.wait(workers)
    os.kill(workers()[0], signal.SIGKILL)
    app.settle()
    assert "ended early" in app.labels()
    app.type_into("find", "a!", enter=True)
    app.settle()
    assert app["find_count"].text() == "1 of 1"


def test_the_app_keeps_its_corpus_when_loading_dies_and_can_load_again(app, write):
    before, path = app.state.corpus, write(SAMPLE_TEXT * 1000)
    app.window.open_paths([path])
    app.wait(workers)
    os.kill(workers()[0], signal.SIGKILL)
    app.settle()
    assert "ended early" in app.labels()
    assert app.state.corpus is before
    app.open(path)
    assert app.state.corpus.tokens.tolist() == gpt2_ids(SAMPLE_TEXT * 1000)
