"""A reading flag either takes effect, or says that it cannot."""

import shlex
import shutil

import pytest

from llmexplorer import ExplorerError, export_corpus, open_corpus
from llmexplorer.core.base.work import finish
from llmexplorer.core.exports.formats import DEFAULT_FORMAT
from llmexplorer.core.exports.layout.format import ExportSettings
from llmexplorer.core.exports.writing.export import export_of
from llmexplorer.core.exports.writing.snippets import as_command
from llmexplorer.core.opening import OpenRequest, Policy, open_anything
from tests.support import SAMPLE_TEXT, gpt2_ids

FLAGS = [
    ("--template", "alpaca"),
    ("--document-per", "line"),
    ("--read-as", "text"),
    ("--include", "train*"),
    ("--exclude", "val*"),
]


@pytest.fixture
def exported(tmp_path):
    export_corpus(SAMPLE_TEXT, tmp_path / "x", format="nanogpt", validation=0.1)
    return tmp_path / "x"


def test_tokens_and_typed_text_take_no_flag_for_text_files(cli, exported):
    for source in ([exported], ["--text", "Hello"]):
        for flag, value in FLAGS:
            outcome = cli("tokenize", *source, flag, value)
            assert (outcome.status, outcome.out) == (2, "")
            assert f"{flag[2:].replace('-', '_')} has no effect" in outcome.err
        assert cli("tokenize", *source, "--reset", "template").status == 0
    with pytest.raises(ExplorerError, match="exclude has no effect"):
        open_corpus(exported, exclude="val*")


def test_the_app_allows_them_and_leaves_them_out_of_its_command(cli, exported, tmp_path):
    opened = finish(
        open_anything(
            OpenRequest((exported,), {"exclude": "val*"}), Policy(refuses_idle_options=False)
        )
    )
    settings = ExportSettings(tmp_path / "again.pt", DEFAULT_FORMAT)
    export = finish(export_of(opened.corpus, opened.recipe, opened.spec, settings))
    words = shlex.split(as_command(export))[1:]
    assert cli(*words, "--max-length", 8).status == 0


@pytest.mark.parametrize("name", ["notes.bin", "notes.npy", "notes.ds"])
def test_read_as_wins_over_the_ending_of_a_token_file(cli_json, write, name):
    path = write("Hello world!", name)
    assert cli_json("tokenize", path, "--read-as", "text")["ids"] == gpt2_ids("Hello world!")


def test_globs_say_that_they_pass_over_named_files(write):
    path = write("Hello", "data/a.txt")
    (warning,) = open_corpus(path, exclude="a.*").warnings
    assert "folder or archive" in warning
    assert open_corpus(path.parent, exclude="b.*").warnings == []
    archive = shutil.make_archive(path.parent, "zip", path.parent)
    assert open_corpus(archive, exclude="b.*").warnings == []


@pytest.mark.parametrize("flags", [("npy", "--method", "pack"), ("jsonl", "--bos")])
def test_a_flag_that_the_format_contradicts_is_wrong_usage(cli, write, tmp_path, flags):
    assert cli("export", write("Hello"), "-o", tmp_path / "x", "--format", *flags).status == 2
