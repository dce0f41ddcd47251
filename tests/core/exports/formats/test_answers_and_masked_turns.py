"""Answers and masked turns come back from every export, and a masked turn is never a target."""

import json
import random
import shutil
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
import torch

from llmexplorer import export_corpus, load_batches, open_corpus
from llmexplorer.core.base.problems import Kind
from llmexplorer.core.base.work import finish
from llmexplorer.core.exports.formats import FORMATS
from llmexplorer.core.exports.reading.stored_export import verify
from llmexplorer.core.plan.checks import find_problems
from llmexplorer.core.plan.costs import costs_of
from llmexplorer.core.plan.plan import plan_with
from llmexplorer.core.plan.rows import rows_of
from llmexplorer.core.recipe.settings import Recipe
from llmexplorer.core.sampling.spec import LOSSES, METHODS, SamplingSpec
from tests.support import ROOT, gpt2_ids

# Each kind of turn has a word of its own, so an ID tells what it is part of.
(ASKED,), (RIGHT,), (WRONG,) = map(gpt2_ids, [" why", " café", " wrong"])
SIZES = {"max_length": 24, "stride": 16, "batch_size": 2, "drop_last": False}


def jsonl(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def chats(with_wrong_turns):
    chance = random.Random(3)

    def turn(role, word, **more):
        return {"role": role, "content": "…" + word * chance.randint(1, 6), **more}

    for number in range(12):
        turns = [turn("user", " why"), turn("assistant", " café")]
        if with_wrong_turns and number % 3:
            wrong = [turn("user", " why"), turn("assistant", " wrong", weight=0)]
            turns = wrong + turns if number % 3 == 1 else turns + wrong
        yield {"messages": turns}


@pytest.fixture
def corpus(write):
    return open_corpus(write(jsonl(chats(with_wrong_turns=True)), "chats.jsonl"))


def targets_in(path):
    return torch.cat([targets.ravel() for _, targets in load_batches(path)]).tolist()


def words_among(ids):
    return set(ids) & {ASKED, RIGHT, WRONG}


def marked(corpus, table):
    """Tells for each token whether the table has it."""
    stretches = getattr(corpus.tables, table).tolist()
    return [any(start <= at < stop for start, stop in stretches) for at in range(len(corpus))]


def planned_targets(corpus, spec):
    plan = finish(plan_with(corpus, Recipe(), spec))
    spans = plan.training.spans_of(np.arange(plan.training.count))
    return plan, rows_of(corpus, plan, spans).targets.ravel().tolist()


TAUGHT = {"all": {ASKED, RIGHT}, "answers": {RIGHT}}


@pytest.mark.parametrize(("method", "loss", "bos"), list(product(METHODS, LOSSES, [False, True])))
def test_the_plan_its_count_and_both_formats_agree(corpus, tmp_path, method, loss, bos):
    settings = SIZES | {"method": method, "loss": loss, "bos": bos, "shuffle": False}
    plan, targets = planned_targets(corpus, SamplingSpec(**settings))
    assert WRONG in corpus.tokens
    assert words_among(targets) == TAUGHT[loss]
    assert finish(costs_of(corpus, plan)).targets == len(targets) - targets.count(-100)
    for name in ("batches", "tokens"):
        export_corpus(corpus, tmp_path / f"{name}.pt", format=name, **settings)
        assert finish(verify(tmp_path / f"{name}.pt")) == []
        assert targets_in(tmp_path / f"{name}.pt") == targets


@pytest.mark.parametrize("name", ["batches", "tokens"])
@pytest.mark.parametrize("method", ["sliding", "pack"])
@pytest.mark.parametrize("loss", LOSSES)
def test_parts_of_an_export_reopen_under_any_loss(corpus, tmp_path, name, method, loss):
    settings = SIZES | {"format": name, "method": method, "loss": loss, "batch_size": 8}
    export_corpus(corpus, tmp_path / "range.pt", batches=slice(1, 3), **settings)
    export_corpus(corpus, tmp_path / "shards", shard_size=1, **settings)
    shard = tmp_path / "shards" / "train_000001.pt"
    for path, other in product([tmp_path / "range.pt", tmp_path / "shards", shard], LOSSES):
        assert words_among(targets_in(path)) == TAUGHT[loss]
        again = open_corpus(path)
        assert WRONG in again.tokens
        _, targets = planned_targets(again, replace(again.brought_sampling, loss=other))
        assert words_among(targets) == TAUGHT[other], (path.name, other)

    alone = open_corpus(shutil.copy(shard, tmp_path / "alone.pt"))
    _, targets = planned_targets(alone, replace(alone.brought_sampling, loss="all"))
    assert words_among(targets) == TAUGHT[loss]


@pytest.mark.parametrize(
    ("name", "settings"),
    [("batches", SIZES), ("tokens", SIZES | {"bos": True}), ("jsonl", {}), ("parquet", {})],
)
def test_a_whole_export_brings_both_back(corpus, tmp_path, name, settings):
    export_corpus(corpus, tmp_path / "out", format=name, validation=0.3, **settings)
    again = open_corpus(tmp_path / "out")
    assert again.tokens.tolist() == corpus.tokens.tolist()
    for table in ("answers", "masked"):
        assert marked(again, table) == marked(corpus, table)


def test_another_tokenizer_finds_the_answers_of_a_text_export(corpus, tmp_path):
    other = str(ROOT / "tests" / "formats" / "v1" / "tokenizer.json")
    export_corpus(corpus, tmp_path / "out", format="jsonl")
    again = open_corpus(tmp_path / "out", tokenizer=other)
    direct = open_corpus(corpus.request.paths[0], tokenizer=other)
    for table in ("answers", "masked"):
        assert marked(again, table) == marked(direct, table)


def test_verify_sees_a_masked_target_come_back(corpus, tmp_path):
    export_corpus(corpus, tmp_path / "a.pt", **SIZES)
    content = torch.load(tmp_path / "a.pt")
    row, column = (content["inputs"][:, 1:] == WRONG).nonzero()[0]
    content["targets"][row, column] = WRONG
    torch.save(content, tmp_path / "a.pt")
    assert f"row {row}, the mask has changed" in finish(verify(tmp_path / "a.pt"))[0]


@pytest.fixture
def alpaca(write):
    records = [{"instruction": " why" * n, "output": " café" * n} for n in range(1, 30)]
    return open_corpus(write(jsonl(records), "alpaca.jsonl"))


@pytest.mark.parametrize("name", FORMATS)
def test_answers_are_stored_at_the_defaults(alpaca, tmp_path, name):
    export_corpus(alpaca, tmp_path / "out", format=name)
    assert marked(open_corpus(tmp_path / "out"), "answers") == marked(alpaca, "answers")


def test_a_stretch_of_text_keeps_its_answers(alpaca, tmp_path):
    export_corpus(alpaca, tmp_path / "a.pt", shuffle=False, batches=slice(2, 9), **SIZES)
    again = open_corpus(tmp_path / "a.pt")
    assert marked(again, "answers") == marked(alpaca, "answers")[2 * 2 * 16 :][: len(again)]


@pytest.mark.parametrize("name", ["batches", "tokens"])
def test_answers_that_were_all_cut_off_are_not_said_to_be_lacking(alpaca, tmp_path, name):
    cutting = {"method": "document", "truncate": True, "max_length": 8}
    export_corpus(alpaca, tmp_path / "out", format=name, shard_size=10**6, **cutting)
    again = open_corpus(tmp_path / "out")
    plan, targets = planned_targets(again, replace(again.brought_sampling, loss="answers"))
    assert set(targets) == {-100}
    assert Kind.NO_ANSWERS not in [problem.kind for problem in find_problems(plan, again)]


@pytest.mark.parametrize("name", FORMATS)
def test_a_record_stays_one_document_whatever_markers_it_holds(write, tmp_path, name):
    end = "<|endoftext|>"
    texts = [f"one{end}two", f"three{end}", "four", f"five{end}{end}", f"{end}six"] * 4
    corpus = open_corpus(write(jsonl({"text": text} for text in texts), "marked.jsonl"))
    assert corpus.document_count == len(texts)
    settings = {"max_length": 4, "stride": 4} if FORMATS[name].has_windows else {}
    export_corpus(corpus, tmp_path / "out", format=name, **settings)
    again = open_corpus(tmp_path / "out")
    assert again.tokens.tolist() == corpus.tokens.tolist()
    assert again.tables.document_ends.tolist() == corpus.tables.document_ends.tolist()
    assert again.facts.ends_are_unmarked
    assert not again.facts.is_templated
    if not FORMATS[name].holds_documents:
        assert again.facts.text_bytes == corpus.facts.text_bytes
