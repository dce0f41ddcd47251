"""The program as a process: interrupted while it starts, with closed streams, in deep folders."""

import json
import os
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support import SAMPLE, SAMPLE_TEXT, gpt2_ids, python

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's signals and paths")

# The signal comes during one import, which then fails as native libraries do, or carries on.
INTERRUPTED = """
import runpy, signal, sys
module, name, reaction = sys.argv[1:4]
del sys.argv[1:4]
signal.signal(signal.SIGINT, signal.default_int_handler)

class Finder:
    def find_spec(self, wanted, *_):
        if wanted == module:
            try:
                signal.raise_signal(getattr(signal, name))
            except KeyboardInterrupt:
                if reaction == "fail":
                    raise ImportError("initialization failed")
                if reaction == "raise":
                    raise

sys.modules.pop(module, None)
sys.meta_path.insert(0, Finder())
runpy.run_module("llmexplorer", run_name="__main__")
"""


@pytest.mark.parametrize(
    ("module", "name", "reaction", "arguments"),
    [
        ("argparse", "SIGINT", "fail", ["--help"]),
        ("numpy", "SIGINT", "fail", ["info", SAMPLE]),
        ("numpy", "SIGTERM", "swallow", ["info", SAMPLE]),
        ("tiktoken", "SIGINT", "fail", ["tokenize", "--text", "tea" * 1000]),
        ("PySide6.QtWidgets", "SIGINT", "swallow", []),
        ("llmexplorer.gui.main_window", "SIGINT", "fail", [SAMPLE]),
    ],
)
def test_a_signal_during_an_import_cancels(module, name, reaction, arguments):
    result = python("-c", INTERRUPTED, module, name, reaction, *arguments)
    assert (result.returncode, result.stderr) == (130, "llmexplorer: Cancelled.\n")


@pytest.mark.parametrize("module", ["signal", "typing", "llmexplorer.cli.interrupts"])
def test_a_signal_during_the_first_imports_leaves_no_traceback(module):
    result = python("-c", INTERRUPTED, module, "SIGINT", "raise", "tokenize", "tea")
    assert result.returncode == 130
    assert "Traceback" not in result.stderr


def with_closed(descriptors, *arguments):
    return python(*arguments, preexec_fn=lambda: [os.close(each) for each in descriptors])


@pytest.mark.parametrize("closed", [[1], [2], [0, 1, 2]])
def test_closed_streams(write, closed):
    folder = write(SAMPLE_TEXT, "texts/a.txt").parent
    write(bytes(range(256)), "texts/skipped.png")
    result = with_closed(closed, "-m", "llmexplorer", "info", folder, "--json")
    assert result.returncode == 0
    if 1 not in closed:
        assert json.loads(result.stdout)["tokens"] == len(gpt2_ids(SAMPLE_TEXT)) + 1
    if 2 not in closed:
        assert [line.split()[0] for line in result.stderr.splitlines()] == ["warning:"]


def test_no_file_takes_the_place_of_a_closed_stream():
    code = "from llmexplorer.cli.main import main; import os; main(); exit(os.open('.', 0))"
    assert with_closed([0, 1, 2], "-c", code, "tokenize", "tea").returncode > 2


def test_a_child_that_prints_needs_no_standard_error():
    code = """
import functools, os
from llmexplorer.core.base.parallel.processes import in_process
from llmexplorer.core.base.work import finish, one_step
print(finish(in_process(one_step, "Printing", functools.partial(os.write, 1, b"noise"))))
"""
    assert with_closed([2], "-c", code).stdout == "5\n"


@contextmanager
def nested(top, depth):
    """One step at a time, since the whole path may be too long, and too deep for `rmtree`."""
    home = Path.cwd()
    os.chdir(top)
    for _ in range(depth):
        os.mkdir("d")
        os.chdir("d")
    Path("a.txt").write_text("tea")
    bottom = os.open(".", os.O_RDONLY)
    os.chdir(home)
    try:
        yield
    finally:
        os.chdir(bottom)
        os.close(bottom)
        os.remove("a.txt")
        for _ in range(depth):
            os.chdir("..")
            os.rmdir("d")
        os.chdir(home)


def test_a_deep_folder_is_read(cli_json, tmp_path):
    with nested(tmp_path, 1100):
        hits = cli_json("find", tmp_path, "--query", "tea")["hits"]
    assert [hit["source"] for hit in hits] == ["d/" * 1100 + "a.txt"]


def test_a_folder_past_the_path_limit_is_refused_briefly(cli, tmp_path):
    with nested(tmp_path, 2100):
        status, _, message = cli("info", tmp_path)
    assert status == 1
    assert "longer than this system allows" in message
    assert "d/d" not in message
