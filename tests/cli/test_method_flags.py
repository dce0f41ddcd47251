"""The flags that choose a method, alone and over a workspace."""

import pytest

from llmexplorer import open_corpus
from llmexplorer.core import workspace
from llmexplorer.core.sampling.spec import SamplingSpec

TEXT = "a b c d e f<|endoftext|>g h"


def test_info_counts_targets_and_padding(write, cli, cli_json):
    flags = "info", write(TEXT), "--max-length", 4, "--method"
    for method, expected in [("sliding", [1, 4, 0]), ("document", [3, 8, 4]), ("pack", [2, 8, 0])]:
        found = cli_json(*flags, method)
        assert [found[key] for key in ("windows", "targets", "padding")] == expected
    assert "method document, max_length 4, stride 4," in cli(*flags, "document").out
    assert (
        "method pack, max_length 4, truncated, a start token before each document,"
        in cli(*flags, "pack", "--truncate", "--bos").out
    )


def test_truncate_with_sliding_windows_is_wrong_usage(write, cli):
    assert cli("info", write(TEXT), "--truncate").status == 2


@pytest.mark.parametrize("flags", ["--method pack", "--method document --truncate"])
def test_a_script_may_keep_its_stride_where_none_is_used(write, cli_json, flags):
    command = "info", write(TEXT), "--max-length", 4, *flags.split()
    assert cli_json(*command, "--stride", 2) == cli_json(*command)


@pytest.mark.parametrize("command", ["info", "locate --batch 0"])
def test_a_loss_on_answers_is_refused_without_a_template(write, cli, command):
    outcome = cli(*command.split(), write(TEXT), "--max-length", 2, "--loss", "answers")
    assert (outcome.status, outcome.out) == (1, "")
    assert "template" in outcome.err


def test_flags_over_a_workspace(write, tmp_path, cli_json):
    corpus, path = open_corpus(write(TEXT)), tmp_path / "a.llmx"

    def opened(spec, *flags):
        saved = workspace.Workspace.of(corpus, spec, workspace.Position())
        path.write_bytes(workspace.encode(saved, path))
        return SamplingSpec(**cli_json("info", path, *flags)["sampling"])

    by_document = SamplingSpec(4, 2, method="document", bos=True)
    assert opened(by_document) == opened(by_document, "--method", "document") == by_document
    assert opened(by_document, "--method", "sliding", "--no-bos") == SamplingSpec(4, 2, bos=False)
    idle = SamplingSpec(4, 2, truncate=True)
    assert opened(idle, "--method", "document") == SamplingSpec(4, 4, method="document", bos=False)
    assert opened(SamplingSpec(4, 2, method="pack")).stride == 4
    assert opened(by_document, "--max-length", 3).stride == 2
    assert opened(SamplingSpec(4, 4, method="document"), "--max-length", 3).stride == 3
