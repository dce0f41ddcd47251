"""One function opens everything, and what the user gives wins over what a file brings."""

import json
import shutil
from dataclasses import dataclass, fields

import pytest

from llmexplorer import ExplorerError, export_corpus, load_batches, open_corpus
from llmexplorer.core.base.problems import Fix, Kind, Problem
from llmexplorer.core.sampling.spec import STORED_SAMPLING, SamplingSpec
from llmexplorer.core.sources.options import STORED_READING, ReadingOptions
from tests.support import ROOT, SAMPLE, as_lists, gpt2_ids

V1 = ROOT / "tests/formats/v1"


def test_python_opens_a_workspace_with_its_sampling(tmp_path):
    corpus = open_corpus(V1 / "lesson.llmx")
    assert corpus.tokens.tolist() == gpt2_ids((V1 / "source.txt").read_text("utf-8"))
    export_corpus(corpus, tmp_path / "x.pt")
    assert as_lists(load_batches(tmp_path / "x.pt")) == as_lists(load_batches(V1 / "batches.pt"))


def test_each_switch_of_a_workspace_can_be_turned_both_ways(cli_json, write):
    saved = json.loads((V1 / "lesson.llmx").read_text())
    saved["reading"] |= {"keep_newlines": True, "special_as_text": True, "strict": True}
    saved["sampling"] |= {"shuffle": False, "drop_last": False, "split_at_document": True}
    path = write(json.dumps(saved), "lesson.llmx")
    write(b"\xef\xbb\xbfa\r\n<|endoftext|>\xff", "source.txt")
    with pytest.raises(ExplorerError, match="bad byte"):
        open_corpus(path)
    assert open_corpus(path, strict=False).tokens.tolist()[:4] == [64, 201, 198, 27]
    off = "--no-strict", "--no-keep-newlines", "--no-special-as-text"
    assert cli_json("tokenize", path, *off)["ids"] == gpt2_ids("a\n<|endoftext|>\ufffd")
    found = cli_json("info", path, *off, "--shuffle", "--drop-last", "--no-split-at-document")
    assert SamplingSpec(**found["sampling"]) == SamplingSpec(8, 4, 3, validation=0.3, bos=False)


def test_a_workspace_that_names_a_workspace_is_refused(write):
    saved = json.loads((V1 / "lesson.llmx").read_text()) | {"sources": ["loop.llmx"]}
    with pytest.raises(ExplorerError, match="itself a workspace"):
        open_corpus(write(json.dumps(saved), "loop.llmx"))


@pytest.mark.parametrize("name", ["batches.pt", "token-shards", "nanogpt", "lesson.llmx"])
def test_a_new_setting_damages_no_stored_file(monkeypatch, tmp_path, name):
    @dataclass(frozen=True)
    class Later(SamplingSpec):
        warm_up: int = 5

    monkeypatch.setitem(vars(STORED_SAMPLING), "make", Later)
    brought = open_corpus(shutil.copytree(V1, tmp_path / "v1") / name).brought_sampling
    assert brought == Later(8, 4, 3, validation=0.3, bos=False, warm_up=5)


@pytest.mark.parametrize(
    ("schema", "kind"), [(STORED_SAMPLING, SamplingSpec), (STORED_READING, ReadingOptions)]
)
def test_every_setting_is_stored(schema, kind):
    assert list(schema.defaults) == [each.name for each in fields(kind)]


def test_a_fix_is_worded_for_each_front_end(cli, tmp_path):
    problem = Problem(Kind.NO_WINDOW, "Short.", Fix("Mend", {"max_length": 3, "drop_last": False}))
    assert problem.for_commands() == "Short. Try --max-length 3 --keep-last."
    assert problem.for_python() == "Short. Try max_length=3, drop_last=False."
    with pytest.raises(ExplorerError, match="drop_last=False") as refusal:
        export_corpus(open_corpus(SAMPLE), tmp_path / "x.pt", batch_size=99)
    assert refusal.value.problem.kind is Kind.NO_FULL_BATCH
    assert "--keep-last" in cli("export", SAMPLE, "-o", tmp_path / "x.pt", "--batch-size", 99).err


def test_warnings_keep_their_kind_and_fix_in_the_cache(write):
    path = write("Café crème, déjà vu à Noël.".encode("cp1252"))
    first, again = (open_corpus(path).facts.warnings for _ in range(2))
    assert first == again
    assert (again[0].kind, again[0].fix.asks) == (Kind.GUESSED_ENCODING, ("encoding",))
