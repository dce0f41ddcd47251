"""What is advised for records with answers, and what formats that cannot mask do with them."""

import json
import re

import numpy as np
import pytest

from llmexplorer import get_tokenizer

ADVICE = "--method pack --loss answers"


@pytest.fixture
def chats(write):
    def write_chats(answers, name="chats.jsonl"):
        def chat(answer, weight):
            turns = [("user", "Hi", 1), ("assistant", answer, weight)]
            turns += [("user", "And?", 1), ("assistant", "No more.", 1)]
            keys = ("role", "content", "weight")
            return {"messages": [dict(zip(keys, turn, strict=True)) for turn in turns]}

        return write("".join(json.dumps(chat(*each)) + "\n" for each in answers), name)

    return write_chats


@pytest.mark.parametrize("name", ["nanogpt", "llmc", "npy", "megatron"])
def test_bare_ids_skip_a_record_with_a_masked_turn(chats, cli_json, tmp_path, name):
    training = chats([("good", 0), ("good", 1), ("wrong", 0)])
    held_out = chats([("wrong", 0), ("fine", 1)], "other.jsonl")
    flags = ["--validation-from", held_out, "--dedupe", "exact", "--format", name]
    warnings = cli_json("export", training, "-o", tmp_path / "out", *flags)["warnings"]
    [skipped] = [each for each in warnings if "Skipped 3 records" in each]
    assert "weight 0" in skipped
    assert "--format batches" in skipped
    assert ADVICE not in "".join(warnings)
    again = cli_json("export", tmp_path / "out", "-o", tmp_path / "ids", "--format", "nanogpt")
    texts = [get_tokenizer().decode(np.fromfile(path, np.uint16)) for path in again["files"][:2]]
    assert [text.count("No more.") for text in texts] == [1, 1]
    assert ("good" in texts[0], "fine" in texts[1]) == (True, True)


def test_to_skip_every_record_is_an_error(chats, cli, tmp_path):
    outcome = cli("export", chats([("wrong", 0)]), "-o", tmp_path / "out", "--format", "npy")
    assert outcome.status == 1
    assert "Every record has a turn with weight 0" in outcome.err
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("command", ["info", "export"])
def test_one_line_says_how_to_pack_and_mask(chats, cli, cli_json, tmp_path, command):
    words = [command, chats([("good", 1)] * 9), "--max-length", 128, "--batch-size", 1]
    if command == "export":
        words += ["-o", tmp_path / "out.pt", "--force"]
    assert cli(*words).err.count(ADVICE) == 1
    assert sum(ADVICE in each for each in cli_json(*words)["warnings"]) == 1
    assert "Try" not in cli(*words, *ADVICE.split()).err


@pytest.mark.parametrize("method", ["sliding", "pack"])
def test_trim_needs_the_method_document(chats, cli, method):
    outcome = cli("info", chats([("good", 1)]), "--trim", "--method", method)
    assert (outcome.status, "--method document" in outcome.err) == (2, True)


def test_the_advice_makes_room_for_whole_records(chats, cli):
    words = ["info", chats([("good " * 20, 1)] * 9), "--max-length", 8, "--stride", 8]
    advised = cli(*words).err.split("Try ")[1].strip(".\n").split()
    assert cli(*words, *advised).err == ""


@pytest.mark.parametrize("flags", ["", ADVICE])
def test_a_few_long_records_do_not_lead_beyond_the_context(chats, cli, flags):
    path = chats([("good", 1)] * 9 + [("good " * 1100, 1)])
    said = cli("info", path, "--max-length", 8, *flags.split()).err
    assert set(re.findall(r"--max-length (\d+)", said)) == {"1024"}
    assert ("--drop-if 'tokens > 1024'" in said) == bool(flags)
