"""Flat formats: no window setting matters, and whatever would stop the trainer is said."""

import re

import pytest

from llmexplorer.core.exports.formats.flat.llmc import shards_of
from tests.support import ROOT, SAMPLE, SAMPLE_TEXT, gpt2_ids

FLAT = ["nanogpt", "llmc"]
TRAINED = ROOT / "tests/formats/v1/tokenizer.json"


@pytest.fixture
def export(cli_json, tmp_path):
    def exported(*flags):
        """The sample has several documents. Their order and its length are tested apart."""
        result = cli_json("export", SAMPLE, "-o", tmp_path / "x", "--format", *flags)
        apart = re.compile("file order|fails unless")
        return {"warnings": [each for each in result["warnings"] if not apart.search(each)]}

    return exported


@pytest.mark.parametrize("name", FLAT)
@pytest.mark.parametrize("flag", ["--max-length", "--stride", "--batch-size"])
def test_window_settings_are_ignored(export, cli_json, tmp_path, name, flag):
    assert export(name, flag, 8000, "--validation", 0.1)["warnings"] == []
    assert cli_json("tokenize", tmp_path / "x")["ids"] == gpt2_ids(SAMPLE_TEXT)


@pytest.mark.parametrize("name", FLAT)
def test_no_validation_file_is_a_warning_with_the_fix(export, name):
    (warning,) = export(name)["warnings"]
    assert "fails without a validation file" in warning
    assert warning.endswith("Try --validation 0.1.")


@pytest.mark.parametrize(
    ("name", "tokenizer", "trouble"),
    [
        ("nanogpt", TRAINED, "sampler assumes GPT-2"),
        ("llmc", TRAINED, "assumes GPT-2"),
        ("llmc", "cl100k_base", "C loader refuses"),
        ("nanogpt", "p50k_edit", "sampler assumes GPT-2"),
    ],
)
def test_another_vocabulary_is_a_warning(export, shared_data, name, tokenizer, trouble):
    (warning,) = export(name, "--validation", 0.1, "--tokenizer", tokenizer)["warnings"]
    assert trouble in warning
    assert warning.endswith("Try --tokenizer gpt2.")


def test_ids_above_nanogpts_vocabulary_are_a_warning(cli, write, tmp_path, shared_data):
    flags = "--format", "nanogpt", "--validation", 0.5, "--tokenizer", "cl100k_base"
    outcome = cli("export", write("a b c d"), "-o", tmp_path / "x", *flags)
    assert outcome.status == 0
    assert "assumes 50,304 entries" in outcome.err


def test_gpt2_by_its_other_name_is_no_warning(export):
    assert export("nanogpt", "--validation", 0.1, "--tokenizer", "r50k_base")["warnings"] == []


def test_an_empty_side_is_refused(cli, write, tmp_path):
    flags = "--format", "nanogpt", "--validation", 0.5
    assert "no token" in cli("export", write("a"), "-o", tmp_path / "x", *flags).err
    assert not (tmp_path / "x").exists()


@pytest.mark.parametrize(
    ("count", "sizes"),
    [
        (100, [100]),
        (100_000_000, [100_000_000]),
        (100_000_100, [50_000_050, 50_000_050]),
        (200_000_001, [100_000_000, 50_000_001, 50_000_000]),
        (130_000_000, [100_000_000, 30_000_000]),
    ],
)
def test_no_tiny_last_shard(count, sizes):
    shards = shards_of(range(7, 7 + count))
    assert list(map(len, shards)) == sizes
    assert [shard.start for shard in shards] == [7, *(shard.stop for shard in shards[:-1])]


@pytest.mark.parametrize(("name", "needed"), [("nanogpt", 1025), ("llmc", 4097), ("npy", 65537)])
def test_a_side_too_short_for_the_trainer_comes_with_a_share_that_works(
    cli_json, write, tmp_path, name, needed
):
    def warnings(tokens, share):
        source = write(" a" * tokens, f"{tokens}.txt")
        flags = ["--format", name, "--validation", share, "-o", tmp_path / "out", "--force"]
        return cli_json("export", source, *flags)["warnings"]

    assert warnings(2 * needed, 0.5) == []
    (warning,) = warnings(2 * needed - 2, 0.5)
    assert f"has {needed - 1:,} tokens" in warning
    assert "--validation" not in warning  # no share would do
    (warning,) = warnings(5 * needed, 0.1)
    assert warnings(5 * needed, re.search(r"--validation[ =]([\d.]*\d)", warning)[1]) == []
