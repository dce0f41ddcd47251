"""Exports of padded, packed and masked rows: they equal the plan's, verify, and open again."""

import json
import random
import shlex
from dataclasses import replace

import numpy as np
import pytest
import torch

from llmexplorer import open_corpus
from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.problems import Kind
from llmexplorer.core.base.work import finish
from llmexplorer.core.exports.formats import FORMATS
from llmexplorer.core.exports.layout.format import ExportSettings
from llmexplorer.core.exports.reading.stored_export import open_side, verify
from llmexplorer.core.exports.writing.export import (
    estimated_size,
    export_of,
    problems_of,
    write_export,
)
from llmexplorer.core.exports.writing.snippets import as_command
from llmexplorer.core.plan.plan import plan_with
from llmexplorer.core.plan.rows import rows_of
from llmexplorer.core.recipe.settings import Recipe
from llmexplorer.core.sampling.shuffle import order_batches
from llmexplorer.core.sampling.spec import STORED_SAMPLING, SamplingSpec

BASE = SamplingSpec(max_length=16, stride=12, batch_size=3)
SETTINGS = [
    {"method": "pack"},
    {"method": "pack", "bos": True, "loss": "answers", "validation": 0.2},
    {"method": "pack", "truncate": True, "loss": "answers", "validation": 0.2},
    {"method": "document", "loss": "answers", "shuffle": False},
    {"method": "document", "truncate": True, "bos": True, "validation": 0.2},
    {"loss": "answers", "bos": True, "validation": 0.2},
    {"bos": True, "shuffle": False},
]
LAYOUTS = {"whole": {}, "shards": {"shard_size": 14000}, "range": {"batches": slice(1, 5)}}


@pytest.fixture
def corpus(tmp_path):
    chance = random.Random(1)

    def words(most):
        return " ".join(chance.choices(["red", "fox", "sat", "on"], k=chance.randint(1, most)))

    records = [{"q": words(5), "a": words(chance.choice([3, 30]))} for _ in range(60)]
    path = tmp_path / "records.jsonl"
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return open_corpus(path, template="Q: {q} A: {a}")


def export(corpus, spec, out, name, recipe=None, **layout):
    settings = ExportSettings(out, FORMATS[name], **layout)
    wanted = finish(export_of(corpus, recipe or Recipe(), spec, settings))
    return wanted, finish(write_export(wanted))


def planned_rows(corpus, plan, side, batches=slice(None)):
    spans = finish(order_batches(side)).spans(side.rows_of(range(side.batch_count)[batches]))
    return spans, np.hstack(rows_of(corpus, plan, spans)[:3]).tolist()


def reopened(out):
    corpus = open_corpus(out)
    spec = STORED_SAMPLING.read(corpus.facts.made_with)
    return corpus, finish(plan_with(corpus, Recipe(), spec))


@pytest.mark.parametrize("name", ["batches", "tokens"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_rows_equal_the_plans_and_come_back_on_reopening(corpus, tmp_path, name, layout):
    for number, settings in enumerate(SETTINGS):
        out, spec = tmp_path / f"{number}.pt", replace(BASE, **settings)
        recipe = Recipe(shuffle_documents=number % 3 == 1)
        wanted, done = export(corpus, spec, out, name, recipe, **LAYOUTS[layout])
        assert finish(verify(out)) == []
        sizes = [file.stat().st_size for file in done.files]
        assert 0.8 < estimated_size(wanted) / sum(sizes) < 1.4, settings
        assert layout != "shards" or max(sizes[:-1]) <= 14000
        again, plan = reopened(out)
        for split, side, twin in zip(wanted.sides, wanted.plan.sides, plan.sides, strict=False):
            batches = wanted.settings.batches if split == "train" else slice(None)
            spans, expected = planned_rows(corpus, wanted.plan, side, batches)
            stored, rows = open_side(out, split), np.arange(len(expected))
            assert np.hstack([*stored.pairs(rows), stored.position_ids(rows)]).tolist() == expected
            assert np.array_equal(stored.spans(rows), spans)
            _, found = planned_rows(again, plan, twin)
            if layout == "range" and spec.method == "pack":
                found, expected = sorted(found), sorted(expected)
            assert found == expected, settings
        is_cut = spec.truncate and (name, layout) != ("tokens", "whole")
        assert bool(again.facts.warnings) == (is_cut or layout == "range"), settings
        if layout != "range":
            assert plan.spec == wanted.plan.spec
        if not again.facts.warnings and recipe.is_empty:
            assert again.tokens.tolist() == corpus.tokens.tolist()


@pytest.mark.parametrize("settings", [{"method": "pack"}, {"method": "document", "truncate": True}])
@pytest.mark.parametrize("split_by", ["tokens", "characters"])
def test_a_lone_text_comes_back_with_both_sides(tmp_path, settings, split_by):
    (tmp_path / "a.txt").write_text("One day the red fox sat on a fence. " * 30)
    corpus = open_corpus(tmp_path / "a.txt")
    spec = replace(BASE, validation=0.3, bos=True, drop_last=False, **settings)
    wanted, _ = export(corpus, spec, tmp_path / "a.pt", "batches", Recipe(split_by=split_by))
    again, plan = reopened(tmp_path / "a.pt")
    for side, twin in zip(wanted.plan.sides, plan.sides, strict=True):
        assert planned_rows(again, plan, twin)[1] == planned_rows(corpus, wanted.plan, side)[1]


@pytest.mark.parametrize(
    ("key", "place", "value", "words"),
    [
        ("position_ids", (2, 1), 7, "row 2, position_ids do not follow the spans: column 1"),
        ("targets", (2, 0), 5, "row 2, the mask has changed: column 0"),
        ("inputs", (2, 15), 5, "row 2, the padding has changed: column 15"),
        ("spans", (2, 0), 1, "a span of row 2 has moved"),
        ("spans", (2, 1), 17, "the spans of row 2 make no window"),
    ],
)
def test_verify_points_at_what_changed(corpus, tmp_path, key, place, value, words):
    spec = replace(BASE, method="document", truncate=True, loss="answers", max_length=16)
    out = tmp_path / "a.pt"
    export(corpus, spec, out, "batches")
    content = torch.load(out)
    row = int((content["spans"][:, 1] < 15).nonzero()[0])
    content[key][row, place[1]] = value
    torch.save(content, out)
    assert words.replace("row 2", f"row {row}") in finish(verify(out))[0]


def test_a_format_without_windows_takes_bos_and_does_not_add_it_twice(corpus, tmp_path):
    spec = replace(BASE, bos=True, validation=0.2)
    wanted, _ = export(corpus, spec, tmp_path / "out", "nanogpt")
    again, plan = reopened(tmp_path / "out")
    written = [np.fromfile(tmp_path / "out" / name, np.uint16) for name in ("train.bin", "val.bin")]
    assert [ids[0] for ids in written] == [50256, 50256]
    assert again.tokens.tolist() == corpus.tokens.tolist()
    assert plan.stream.read(range(len(plan.stream))).tolist() == np.concatenate(written).tolist()
    assert plan.training.token_count == wanted.plan.training.token_count


@pytest.mark.parametrize(
    ("name", "settings"),
    [("nanogpt", {"method": "pack"}), ("llmc", {"loss": "answers"}), ("jsonl", {"bos": True})],
)
def test_what_a_format_cannot_hold_is_refused_with_the_way_out(corpus, tmp_path, name, settings):
    with pytest.raises(ExplorerError, match=f"{name} holds .* cannot") as refused:
        export(corpus, replace(BASE, **settings), tmp_path / "out", name)
    assert refused.value.problem.fix.changes


def test_a_copied_command_undoes_what_an_opened_export_brings(corpus, tmp_path, cli_json):
    spec = replace(BASE, method="pack", truncate=True, bos=True, loss="answers")
    wanted, _ = export(corpus, spec, tmp_path / "a.pt", "tokens")
    assert Kind.CUT_ANSWER in [problem.kind for problem in problems_of(wanted)]
    out = tmp_path / "b.pt"
    wanted, _ = export(open_corpus(tmp_path / "a.pt"), BASE, out, "tokens")
    written = out.read_bytes()
    out.unlink()
    cli_json(*shlex.split(as_command(wanted))[1:])
    assert out.read_bytes() == written
