"""What leaves training or both sides without a step of its own, and rules that do nothing."""

import json

import pytest

from llmexplorer import export_corpus, open_corpus
from tests.support import EOT, gpt2_ids

TEXTS = [f"text number {n}" for n in [*range(18), 3, 5]]
SPLIT = ["--validation", "0.2", "--split-at-document", "--max-length", "2", "--stride", "2"]


@pytest.fixture
def data(write):
    records = [{"text": text, "source": "ab"[n % 2]} for n, text in enumerate(TEXTS)]
    return write("".join(json.dumps(record) + "\n" for record in records), "data.jsonl")


def test_a_copy_is_dropped_after_the_cut_and_names_its_twin(data, cli, cli_json, tmp_path):
    rows = cli_json("documents", data, *SPLIT)["documents"]
    dropped = {row["index"]: row["duplicate_of"] for row in rows if row["fate"] == "dropped"}
    assert dropped == {3: 18, 5: 19}
    assert rows[3]["reason"] == "copy of validation document 18"
    info, kept = cli_json("info", data, *SPLIT), cli_json("info", data, *SPLIT, "--keep-leaks")
    counts = "kept_documents", "dropped_leaks", "leaked_documents", "validation_tokens"
    assert [info[name] for name in counts] == [18, 2, 0, 16]
    assert [kept[name] for name in counts] == [20, 0, 2, 16]
    assert (info["warnings"], len(kept["warnings"])) == ([], 1)
    assert "Dropped 2 training" in cli("export", data, *SPLIT, "-o", tmp_path / "a.pt").out


@pytest.mark.parametrize("name", ["batches", "tokens", "nanogpt", "megatron", "jsonl", "parquet"])
@pytest.mark.parametrize("keeps", [True, False])
def test_a_reopened_export_has_what_was_written(name, keeps, data, cli_json, tmp_path):
    out = tmp_path / ("out.pt" if name in ("batches", "tokens") else "out")
    settings = {"validation": 0.2, "split_at_document": True, "max_length": 1, "stride": 1}
    export_corpus(open_corpus(data), out, format=name, keep_leaks=keeps, batch_size=1, **settings)
    texts = [text for n, text in enumerate(TEXTS) if keeps or n not in (3, 5)]
    assert open_corpus(out).tokens.tolist() == [n for text in texts for n in [*gpt2_ids(text), EOT]]
    info = cli_json("info", out)
    assert (info["kept_documents"], info["leaked_documents"]) == (len(texts), 2 * keeps)


def test_nothing_but_copies_stays_with_the_warning(write, cli):
    outcome = cli("info", write('{"text": "a b c"}\n' * 20, "same.jsonl"), *SPLIT)
    assert (outcome.status, "also in training" in outcome.err) == (0, True)


@pytest.mark.parametrize("way", ["hash", "tokens"])
def test_a_weight_of_0_is_on_neither_side(way, data, cli_json):
    flags = ["--validation", "0.5", "--split-by", way, "--weight", "source = b", "0"]
    rows = cli_json("documents", data, *flags)["documents"]
    assert {(row["fate"], row["reason"]) for row in rows[1::2]} == {("dropped", "weight: 0")}
    assert {row["fate"] for row in rows[::2]} == {"train", "validation"}


@pytest.mark.parametrize("flags", [["--drop-if", "source = c"], ["--weight", "source = c", "2"]])
def test_a_rule_that_holds_for_no_document_is_warned_of(flags, data, cli, tmp_path):
    for command in ["info", data], ["export", data, "--format", "jsonl", "-o", tmp_path / "out"]:
        assert "'source = c' holds for no document" in cli(*command, *flags).err
    shadowed = ["--drop-if", "source = a", "--drop-if", "source ~ a"]
    assert "holds for no" not in cli("info", data, *shadowed).err
