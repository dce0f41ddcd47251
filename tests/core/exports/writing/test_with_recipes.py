"""Exports of what a recipe keeps, against a plain loop over the kept documents."""

import hashlib
import json

import numpy as np
import pytest
import torch
from pyarrow import parquet

from llmexplorer import ExplorerError, load_batches, open_corpus
from llmexplorer.core.base.problems import Kind
from llmexplorer.core.base.work import finish
from llmexplorer.core.exports.formats import FORMATS
from llmexplorer.core.exports.formats.documents import document_format
from llmexplorer.core.exports.layout.format import ExportSettings
from llmexplorer.core.exports.reading.stored_export import verify
from llmexplorer.core.exports.writing import export
from llmexplorer.core.exports.writing.export import export_of, problems_of, write_export
from llmexplorer.core.opening import OpenRequest, open_anything
from llmexplorer.core.plan.plan import plan_with
from llmexplorer.core.recipe.settings import Recipe
from llmexplorer.core.sampling.spec import SamplingSpec
from tests.support import fields_of

RECORDS = [{"text": f"Story {n} é{' and on' * (n % 5)}.\u2028", "n": n % 4} for n in range(40)]
KEPT = [record for record in RECORDS if record["n"] != 1]
DROPPING = Recipe(drop_if=("n = 1",))
MIXING = Recipe(drop_if=("n = 1",), weight=(("n = 2", 2.5),), shuffle_documents=True)
HASHING = Recipe(drop_if=("n = 1",), split_by="hash")
SPEC = SamplingSpec(max_length=6, stride=4, batch_size=3, shuffle=False, drop_last=False)
HELD = SamplingSpec(max_length=6, stride=4, batch_size=3, validation=0.3)


def saved(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


@pytest.fixture
def corpus(tmp_path):
    return open_corpus(saved(tmp_path / "a.jsonl", RECORDS))


def written(corpus, recipe, spec, out, name, **settings):
    wanted = finish(export_of(corpus, recipe, spec, ExportSettings(out, FORMATS[name], **settings)))
    finish(write_export(wanted))
    assert finish(verify(out)) == []
    return wanted


def reopened(path):
    opened = finish(open_anything(OpenRequest((path,))))
    assert opened.recipe.is_empty
    return opened.corpus, finish(plan_with(opened.corpus, opened.recipe, opened.spec))


def ids_of(corpus, records):
    return [i for each in records for i in [*corpus.tokenizer.encode(each["text"]), 50256]]


def rows_of(folder, prefix):
    rows = []
    for path in sorted(folder.glob(f"{prefix}_*")):
        if path.suffix == ".parquet":
            rows += parquet.read_table(path).to_pylist()
        else:
            rows += map(json.loads, path.read_text(encoding="utf-8").splitlines())
    return rows


def kinds(wanted):
    return [problem.kind for problem in problems_of(wanted)]


@pytest.mark.parametrize("tokens_per_lookup", [0, 4000])
@pytest.mark.parametrize("shard_size", [None, 4300])
@pytest.mark.parametrize("name", ["batches", "tokens"])
def test_rows_are_a_loop_over_the_kept(
    corpus, tmp_path, monkeypatch, name, shard_size, tokens_per_lookup
):
    monkeypatch.setattr(export, "TOKENS_PER_LOOKUP", tokens_per_lookup)
    out, ids = tmp_path / "out", ids_of(corpus, KEPT)
    written(corpus, DROPPING, SPEC, out, name, shard_size=shard_size)
    starts = range(0, len(ids) - 6, 4)
    inputs, targets = (torch.cat(each).tolist() for each in zip(*load_batches(out), strict=True))
    assert inputs == [ids[start : start + 6] for start in starts]
    assert targets == [ids[start + 1 : start + 7] for start in starts]
    assert reopened(out)[0].tokens.tolist() == ids


def test_starts_count_through_the_corpus(corpus, tmp_path):
    written(corpus, DROPPING, SPEC, tmp_path / "x.pt", "batches")
    data = torch.load(tmp_path / "x.pt")
    indices = [i for n in range(40) if n % 4 != 1 for i in corpus.document(n)]
    assert data["starts"].tolist() == indices[:-6:4]
    assert data["stream_starts"].tolist() == list(range(0, len(indices) - 6, 4))
    assert data["meta"]["recipe"] == {"drop_if": ["n = 1"]}


def test_a_flat_export_holds_the_kept_documents(corpus, tmp_path):
    written(corpus, DROPPING, HELD, tmp_path / "out", "nanogpt")
    sides = [np.fromfile(tmp_path / "out" / name, "<u2") for name in ("train.bin", "val.bin")]
    assert np.concatenate(sides).tolist() == ids_of(corpus, KEPT)


@pytest.mark.parametrize("recipe", [MIXING, HASHING])
@pytest.mark.parametrize("name", FORMATS)
def test_reopening_gives_the_same_sides(corpus, tmp_path, name, recipe):
    plan = written(corpus, recipe, HELD, tmp_path / "out", name).plan
    again, new_plan = reopened(tmp_path / "out")
    assert again.tokens.tolist() == plan.stream.read(range(len(plan.stream))).tolist()
    assert new_plan.training.token_count == plan.training.token_count
    other_share = finish(plan_with(again, Recipe(keep_leaks=True), SamplingSpec(validation=0.5)))
    assert other_share.training.token_count == len(again) // 2


@pytest.mark.parametrize("name", ["batches", "jsonl"])
def test_named_files_are_recorded_by_hash_and_stay_the_validation_side(tmp_path, name):
    held, out = saved(tmp_path / "held.jsonl", RECORDS[30:]), tmp_path / "out"
    paths = (saved(tmp_path / "a.jsonl", RECORDS[:30]),)
    opened = finish(open_anything(OpenRequest(paths, {"validation_from": [str(held)]})))
    written(opened.corpus, opened.recipe, SPEC, out, name)
    again, plan = reopened(out)
    ids = ids_of(again, RECORDS[30:])
    assert again.tokens[plan.validation.first_token :].tolist() == ids
    if name == "batches":
        assert load_batches(out, "validation")[0][0][0].tolist() == ids[:6]
        meta = torch.load(out)["meta"]
        (file,) = meta["recipe"]["validation_from"]
        assert file["sha256"] == hashlib.sha256(held.read_bytes()).hexdigest()
        assert str(tmp_path) not in repr(meta)


def test_file_order_is_told_with_its_fix(corpus, tmp_path):
    wanted = written(corpus, DROPPING, HELD, tmp_path / "a", "llmc")
    (problem,) = (each for each in problems_of(wanted) if each.kind is Kind.FILE_ORDER)
    assert problem.for_commands().endswith("Try --shuffle-documents.")
    assert Kind.FILE_ORDER not in kinds(written(corpus, MIXING, HELD, tmp_path / "b", "llmc"))


@pytest.mark.parametrize("name", ["jsonl", "parquet"])
class TestDocuments:
    def test_shards_hold_whole_documents_in_order(self, corpus, tmp_path, monkeypatch, name):
        monkeypatch.setattr(document_format, "SHARD_TOKENS", 100)
        a, b = tmp_path / "a", tmp_path / "b"
        for out in (a, b):
            written(corpus, DROPPING, HELD, out, name)
        assert rows_of(a, "train") + rows_of(a, "val") == KEPT
        assert (a / f"train_000001.{name}").exists() and rows_of(a, "val")
        assert all(path.read_bytes() == (b / path.name).read_bytes() for path in a.iterdir())
        assert open_corpus(tmp_path).document_count == len(RECORDS)  # the exports are skipped

    def test_awkward_fields_come_back(self, tmp_path, name):
        records = [
            {"body": "One", "text": "other", "mixed": 1, "a": {"b": True}, "id": 2**62 + 1},
            {"body": "Two", "mixed": "1", "huge": 2**63 + 2048, "id": 1, "x": 0.5},
        ]
        corpus = open_corpus(saved(tmp_path / "a.jsonl", records), field="body")
        wanted = written(corpus, Recipe(), SPEC, tmp_path / "out", name)
        assert kinds(wanted).count(Kind.NOT_AS_READ) == 1 + (name == "parquet")
        first = rows_of(tmp_path / "out", "train")[0]
        assert (first["text"], first["record.text"], first["id"]) == ("One", "other", 2**62 + 1)
        again = reopened(tmp_path / "out")[0]
        assert [fields_of(again, n) for n in (0, 1)] == [fields_of(corpus, n) for n in (0, 1)]

    def test_a_lone_document_is_cut_between_characters(self, tmp_path, name):
        text = "🦜龘" * 20
        (tmp_path / "a.txt").write_text(text, encoding="utf-8")
        corpus = open_corpus(tmp_path / "a.txt")
        for share in (0.21, 0.22, 0.23):
            out = tmp_path / str(share)
            wanted = written(corpus, Recipe(), SamplingSpec(validation=share), out, name)
            assert rows_of(out, "train")[0]["text"] + rows_of(out, "val")[0]["text"] == text
            assert kinds(wanted).count(Kind.LONE_DOCUMENT) == 1

    def test_a_templated_record_stays_one_document(self, tmp_path, name):
        path = saved(tmp_path / "a.jsonl", [{"q": "Why?", "a": "So.", "n": n} for n in range(3)])
        corpus = open_corpus(path, template="{q}<|endoftext|>{a}")
        written(corpus, Recipe(), SPEC, tmp_path / "out", name)
        assert rows_of(tmp_path / "out", "train")[0]["q"] == "Why?"
        again = reopened(tmp_path / "out")[0]
        assert (again.document_count, again.tokens.tolist()) == (3, corpus.tokens.tolist())

    def test_a_marker_read_as_text_stays_text(self, tmp_path, name):
        path = saved(tmp_path / "a.jsonl", [{"text": "One<|endoftext|>two"}])
        corpus = open_corpus(path, special_as_text=True)
        for out in (tmp_path / "first", tmp_path / "second"):
            written(corpus, Recipe(), SPEC, out, name)
            corpus = reopened(out)[0]
            assert corpus.document_count == 1

    def test_damage_is_found(self, corpus, tmp_path, name):
        written(corpus, Recipe(), SPEC, tmp_path / "out", name)
        shard = tmp_path / "out" / f"train_000000.{name}"
        shard.write_bytes(shard.read_bytes()[:-9])
        assert "damaged" in finish(verify(shard))[0]
        with pytest.raises(ExplorerError, match="damaged"):
            open_corpus(tmp_path / "out")
