"""Stored conversations keep opening: masked turns, trimmed batches and a tokenizer's own BOS.

The files in `v3` are never written again.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

from llmexplorer import export_corpus, load_batches, open_corpus
from llmexplorer.core import workspace
from llmexplorer.core.base.disk.folders import config_folder
from llmexplorer.core.corpus.corpus import LoadRequest
from llmexplorer.core.recipe.settings import Recipe
from llmexplorer.core.sampling.spec import SamplingSpec
from llmexplorer.core.sources.options import ReadingOptions
from llmexplorer.core.workspace import View, Workspace
from llmexplorer.gui.state.preferences import Preferences
from tests.support import EOT, as_lists, gpt2_ids

V3 = Path(__file__).parent / "v3"
EXPORTS = ["masked-batches.pt", "trimmed-tokens.pt", "jsonl", "nanogpt", "own-bos.pt"]
TRIMMED = SamplingSpec(
    96, 96, 2, shuffle=False, drop_last=False, method="document", loss="answers", trim=True
)


def tokens_of(line):
    """Returns a chat's tokens in chatml, each with the table that marks it, if one does."""
    tokens = []
    for turn in json.loads(line)["messages"]:
        table = "masked" if turn.get("weight") == 0 else "answers"
        for text, mark in [
            (f"<|im_start|>{turn['role']}\n", None),
            (f"{turn['content']}<|im_end|>", table if turn["role"] == "assistant" else None),
            ("\n", None),
        ]:
            tokens += [(each, mark) for each in gpt2_ids(text)]
    return [*tokens, (EOT, "answers")]


CHATS = list(map(tokens_of, (V3 / "sources" / "chats.jsonl").read_bytes().splitlines()))
EVERY_TOKEN = [token for chat in CHATS for token in chat]


def marked_tokens(corpus):
    marks = [None] * len(corpus)
    for table in ("answers", "masked"):
        for start, stop in getattr(corpus.tables, table).tolist():
            marks[start:stop] = [table] * (stop - start)
    return list(zip(corpus.tokens.tolist(), marks, strict=True))


@pytest.mark.parametrize("name", EXPORTS)
def test_each_verifies(name, cli_json):
    assert cli_json("verify", V3 / name)["ok"]


@pytest.mark.parametrize("name", ["masked-batches.pt", "trimmed-tokens.pt", "jsonl"])
def test_answers_and_masked_turns_come_back(name):
    corpus = open_corpus(V3 / name)
    assert marked_tokens(corpus) == EVERY_TOKEN
    assert corpus.tables.document_ends.tolist() == np.cumsum(list(map(len, CHATS))).tolist()


def test_bare_ids_hold_only_the_chat_without_a_masked_turn():
    assert marked_tokens(open_corpus(V3 / "nanogpt")) == CHATS[1]


def test_sliding_windows_leave_the_masked_turns_out():
    batches = as_lists(load_batches(V3 / "masked-batches.pt"))
    found = [target for _, targets in batches for row in targets for target in row]
    expected = [-100 if mark == "masked" else each for each, mark in EVERY_TOKEN[1:]]
    assert found == expected[: len(expected) // 16 * 16]


def test_trimmed_batches():
    batches = as_lists(load_batches(V3 / "trimmed-tokens.pt"))
    for (_, targets), chats in zip(batches, [CHATS[:2], CHATS[2:]], strict=True):
        rows = [[each if mark == "answers" else -100 for each, mark in chat[1:]] for chat in chats]
        width = max(map(len, rows))
        assert targets == [row + [-100] * (width - len(row)) for row in rows]


def test_a_tokenizers_own_bos_around_records_that_hold_markers(tmp_path):
    bos, end, red, fox, sat = range(1, 6)
    records = [[red, fox, end, sat, end], [fox, sat, end], [red, red, fox, end]]
    corpus = open_corpus(V3 / "own-bos.pt")
    assert [corpus.tokens[corpus.document(d)].tolist() for d in range(3)] == records
    stream = [each for record in records for each in [bos, *record]]
    export_corpus(corpus, tmp_path / "again.pt")
    for path in (V3 / "own-bos.pt", tmp_path / "again.pt"):
        ((inputs, _),) = load_batches(path)
        assert inputs.ravel().tolist() == stream[:12]


def test_a_workspace_and_settings_that_leave_bos_to_the_tokenizer():
    request = LoadRequest(
        (V3 / "sources" / "chats.jsonl",), "gpt2", ReadingOptions(keep_markup=True)
    )
    saved = Workspace(request, TRIMMED, view=View(), recipe=Recipe(keep_leaks=True))
    assert workspace.read(V3 / "chats.llmx") == saved
    assert workspace.read(V3 / "no-leaks.llmx").recipe == Recipe(keep_leaks=False)
    of_model = {"model": V3 / "model.pth", "heads": 12, "device": "cpu"}
    expected = Recipe(drop_if="loss > 5", keep_leaks=True, **of_model)
    assert workspace.read(V3 / "loss-rule.llmx").recipe == expected
    config_folder().mkdir(exist_ok=True)
    shutil.copy(V3 / "settings.json", config_folder())
    assert Preferences.load().sampling == TRIMMED
    assert TRIMMED.bos is None


def test_without_bos_a_workspace_gives_its_old_batches_and_settings_follow_the_tokenizer():
    assert workspace.read(V3.parent / "v1" / "lesson.llmx").spec.bos is False
    config_folder().mkdir(exist_ok=True)
    shutil.copy(V3.parent / "v1" / "settings.json", config_folder())
    assert Preferences.load().sampling.bos is None


def test_an_export_that_names_keep_leaks(cli_json):
    path = V3 / "kept-leaks.pt"
    assert cli_json("verify", path)["ok"]
    assert torch.load(path)["meta"]["recipe"] == {"dedupe": "exact", "keep_leaks": True}


def test_no_sample_goes_unchecked():
    others = {
        "chats.llmx",
        "edits.llmx",
        "lesson.llmx",
        "markup.llmx",
        "mix.llmx",
        "mix.pt",
        "kept-leaks.pt",
        "no-leaks.llmx",
        "loss-rule.llmx",
        "model.llmx",
        "quality.llmx",
        "session",
        "no-validation.llmx",
        "settings.json",
        "words.json",
        "commands.txt",
        "sources",
    }
    assert {path.name for path in V3.iterdir()} == {*EXPORTS, *others}


def test_a_mix_and_its_budget_are_read_back():
    recipe = Recipe(drop_if="record = 2", mix={"record = 1": 0.5}, budget=30)
    assert workspace.read(V3 / "mix.llmx").recipe == recipe
    assert len(open_corpus(V3 / "mix.pt")) == 33 - 6  # each document loses the BOS that it gained


def test_edits_are_read_back():
    edits = ReadingOptions(edit="tidy-spaces", drop_lines="^Again", replace=("Four", "4"))
    assert workspace.read(V3 / "edits.llmx").request.reading == edits
    corpus = open_corpus(V3 / "edits.llmx")
    assert "assistant\n4.<|im_end|>" in corpus.text(0, len(corpus))
