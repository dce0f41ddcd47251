"""The program as it is installed and started, outside the checkout."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import time
import venv

import pytest

from llmexplorer import ExplorerError, load_batches
from llmexplorer.gui import preflight
from tests.support import (
    ROOT,
    SAMPLE,
    SAMPLE_TEXT,
    SMALL,
    as_lists,
    gpt2_ids,
    loader_batches,
    python,
)


def test_the_wheel_does_the_main_job(tmp_path):
    assert (
        python("-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path, cwd=ROOT).returncode == 0
    )
    venv.create(home := tmp_path / "venv")
    inside, (wheel,) = home / "bin" / "python", tmp_path.glob("*.whl")
    installed = python("-m", "pip", "--python", inside, "install", "--no-deps", "--no-index", wheel)
    assert installed.returncode == 0, installed.stderr
    # Lend it our dependencies. Their .pth files, which lead to the checkout, are not read.
    (packages,) = home.glob("lib/*/site-packages")
    (packages / "lent.pth").write_text(sysconfig.get_path("purelib"))

    def run(*command):
        return subprocess.check_output(list(map(str, command)), cwd=tmp_path, text=True, timeout=99)

    run(home / "bin" / "llmexplorer", "export", SAMPLE, "-o", "x.pt", *SMALL)
    assert as_lists(load_batches(tmp_path / "x.pt")) == loader_batches(
        gpt2_ids(SAMPLE_TEXT), 8, 4, 3
    )
    script = (
        "from PySide6.QtWidgets import QApplication; application = QApplication()\n"
        "from llmexplorer.gui import main_window; window = main_window.MainWindow()\n"
        "print(main_window.__file__, len(window.state.corpus)); window.close()"
    )
    module, tokens = run(inside, "-c", script).split()
    assert module.startswith(str(packages))
    shipped = {each.name for each in (packages / "llmexplorer/resources/lessons").iterdir()}
    assert shipped == {each.name for each in (ROOT / "resources/lessons").iterdir()}
    run("sh", "-c", '"$0" --version <&- >&- 2>&-', home / "bin" / "llmexplorer-app")
    assert int(tokens) == len(gpt2_ids(SAMPLE_TEXT))


@pytest.fixture
def display():
    if not (shutil.which("Xvfb") and shutil.which("xdotool")):
        pytest.skip("Xvfb and xdotool are not installed")
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1600x1000x24", "-noreset"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        number = server.stdout.readline().strip()
        yield os.environ | {"DISPLAY": f":{number}", "QT_QPA_PLATFORM": "xcb"}
        server.terminate()


def test_it_starts_in_a_real_window(display, write):
    def xdotool(*words):
        return subprocess.run(["xdotool", *words], env=display, capture_output=True, text=True)

    command = [sys.executable, "-m", "llmexplorer", write(SAMPLE_TEXT, "story.txt")]
    with subprocess.Popen(command, env=display, stderr=subprocess.PIPE, text=True) as program:
        try:
            deadline = time.monotonic() + 60
            while program.poll() is None and time.monotonic() < deadline:
                for window in xdotool(
                    "search", "--onlyvisible", "--name", "story.txt"
                ).stdout.split():
                    # From a spin box, which on Linux has its own use for Ctrl+E.
                    xdotool("windowfocus", window, "key", "ctrl+m", "ctrl+e")
                    if xdotool("search", "--onlyvisible", "--name", "^Export$").stdout:
                        xdotool("windowfocus", window, "key", "ctrl+q")
                time.sleep(0.2)
        finally:
            program.kill()
        assert program.wait() == 0
        assert "Traceback" not in program.stderr.read()


@pytest.mark.parametrize("platform", ["xcb", "none-such"])
def test_no_display_is_a_message(platform):
    bare = {key: value for key, value in os.environ.items() if "DISPLAY" not in key}
    result = python("-m", "llmexplorer", env=bare | {"QT_QPA_PLATFORM": platform})
    assert result.returncode == 1
    assert "no display" in result.stderr.splitlines()[-1]
    assert platform == "xcb" or platform in result.stderr  # in Qt's own words


def test_a_missing_library_gives_the_command_that_set_up_gives(monkeypatch):
    def missing(path):
        raise OSError("libxcb-cursor.so.0: cannot open shared object file")

    monkeypatch.setenv("QT_QPA_PLATFORM", "xcb")
    monkeypatch.setenv("DISPLAY", "unused")
    monkeypatch.setattr(preflight.ctypes, "CDLL", missing)
    with pytest.raises(ExplorerError, match=r"libxcb-cursor\.so.*apt-get install"):
        preflight.require_working_qt()
    script = (ROOT / "scripts" / "system-packages.sh").read_text()
    assert set(preflight.LIBRARIES.split()) == set(re.findall(r"\blib[a-z][\w.-]*\d", script))
