"""The program as a user starts it: from its entry point, on a real X server."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from PySide6.QtWidgets import QLabel, QPushButton, QScrollArea, QWidget

from tests.gui.cut_off import cut_off
from tests.support import ROOT, SAMPLE_TEXT

BEFORE_THE_FIRST_FRAME, AFTER_THE_FIRST_FRAME = 60_000, 0  # how long the start waits for the file
LARGE = {"max_length": 1024, "stride": 1024, "batch_size": 4}
FOR_LATER = (
    *("torch", "pyarrow", "fastokens", "tokenizers", "chardet", "orjson", "tarfile"),
    *("dask", "distributed", "huggingface_hub", "jinja2"),
    *("core.exports.format", "core.analysis.search", "core.tokenizers.h", "core.bpe.fast"),
    *("gui.pages.words", "gui.pages.corpus", "gui.shell.export", "gui.shell.reading"),
    *("gui.widgets.tables", "gui.pages.sampling.window_grid_drawing"),
    *("core.recipe.following", "core.sources.templates", "core.sampling.methods.pack"),
)


@pytest.fixture(scope="module", params=["1280x720", "1440x900"])
def display(request):
    if not shutil.which("Xvfb"):
        pytest.skip("Xvfb is not installed")
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", f"{request.param}x24", "-noreset"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        yield f":{server.stdout.readline().strip()}"
        server.terminate()


@pytest.fixture
def start(display):
    def run(*paths, wait_ms=BEFORE_THE_FIRST_FRAME):
        command = [sys.executable, "-m", "tests.gui.first_frame", str(wait_ms), *paths]
        environment = os.environ | {"DISPLAY": display, "QT_QPA_PLATFORM": "xcb"}
        done = subprocess.run(
            command, env=environment, cwd=ROOT, capture_output=True, text=True, timeout=120
        )
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return run


@pytest.fixture
def story(write):
    return write(SAMPLE_TEXT * 7, "story.txt")


@pytest.mark.parametrize("wait_ms", [BEFORE_THE_FIRST_FRAME, AFTER_THE_FIRST_FRAME])
def test_a_first_start_with_a_file_shows_everything_whole(start, story, wait_ms):
    shown = start(story, wait_ms=wait_ms)
    assert shown["title"].startswith("story.txt")
    assert [count > 1 for count in shown["menus"]] == [True] * 5
    assert (shown["has_icon"], shown["style"]) == (True, "fusion")
    assert shown["cut_off"] == []


@pytest.mark.parametrize("display", ["1440x900"], indirect=True)
def test_tab_goes_in_reading_order_though_the_cards_are_filled_last(start):
    expected = ["token_view", "play", "look_text", "fill_tabs", "window_diagram", "max_length"]
    expected += ["drop_last", "shuffle", "validation", "word", "next_merge", "open", "find"]
    assert [name for name in start()["tab_order"] if name in expected] == expected


def test_a_first_start_without_a_file_and_the_next_start_show_everything_whole(start, story):
    assert start()["cut_off"] == []
    assert start(story)["cut_off"] == []  # in the layout that the first one saved


@pytest.mark.parametrize("with_file", [False, True])
def test_a_start_with_large_saved_settings_shows_everything_whole(start, story, with_file):
    saved = Path(os.environ["LLMEXPLORER_CONFIG_DIR"]) / "session" / "last.llmx"
    saved.parent.mkdir(parents=True)
    (saved.parents[1] / "settings.json").write_text("{}")  # it is no first start
    heading = {"format": "llmexplorer-workspace", "format_version": 3}
    saved.write_text(json.dumps({**heading, "sources": [str(story)], "sampling": LARGE}))
    shown = start(saved) if with_file else start()
    assert shown["max_length"] == 1024
    assert shown["cut_off"] == []


@pytest.mark.parametrize("display", ["1280x720"], indirect=True)
def test_a_start_on_the_sample_loads_no_reader_and_every_tab_is_whole_on_a_projector(
    start, monkeypatch
):
    monkeypatch.setenv("VISIT_EVERY_TAB", "1")
    shown = start()
    assert shown["cut_off"] == []
    assert "llmexplorer.core.sources.stream" not in shown["modules"]


@pytest.mark.parametrize("display", ["1280x720"], indirect=True)
def test_a_start_with_a_text_imports_only_what_its_first_screen_needs(start, write):
    story = write(SAMPLE_TEXT.replace("<|endoftext|>", "") * 7)  # many documents bring a table
    modules = [name.removeprefix("llmexplorer.") for name in start(story)["modules"]]
    assert {"gui.pages.sampling.page", "core.sources.stream"} <= set(modules)
    assert [name for name in modules if name.startswith(FOR_LATER)] == []


def test_the_check_finds_what_is_clipped_or_too_narrow(qtbot):
    area, page = QScrollArea(), QWidget()
    qtbot.addWidget(area)
    page.setFixedSize(600, 600)
    QPushButton("whole", page).move(0, 0)
    QPushButton("at the edge", page).move(280, 0)
    QPushButton("below", page).move(0, 500)
    QLabel("squeezed", page).setGeometry(0, 50, 20, 20)
    area.setWidget(page)
    area.setGeometry(10, 10, 300, 200)
    area.show()
    at_the_edge, below, squeezed = cut_off(area)
    assert (at_the_edge, below, squeezed) == (
        "QPushButton 'at the edge' is clipped",
        "QPushButton 'below' is clipped",
        "QLabel 'squeezed' is smaller than its text",
    )
    assert cut_off(area, may_scroll_down=True) == [at_the_edge, squeezed]
