import hashlib
import resource
import shutil
import sys
from types import SimpleNamespace

import pytest
import torch

from llmexplorer import load_batches, open_corpus
from llmexplorer.core.sampling.spec import SamplingSpec
from tests.support import (
    BOOK_INPUTS,
    BOOK_TARGETS,
    SAMPLE,
    SAMPLE_TEXT,
    SMALL,
    as_lists,
    contents,
    exporting,
    gpt2_ids,
    loader_batches,
    python,
)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "x.pt"


def bare_batches(path, **options):
    data = torch.load(path, weights_only=True, **options)
    size = data["meta"]["batch_size"]
    return as_lists(zip(data["inputs"].split(size), data["targets"].split(size), strict=True))


def test_the_books_first_batch(cli_json, verdict, out):
    settings = ["--max-length", 4, "--stride", 4, "--batch-size", 8, "--no-shuffle"]
    result = cli_json("export", verdict, "-o", out, *settings)
    assert [result[key] for key in ("files", "windows", "batches")] == [[str(out)], 1280, 160]
    assert bare_batches(out)[0] == (BOOK_INPUTS, BOOK_TARGETS)


@pytest.mark.parametrize("shuffle", [True, False])
@pytest.mark.parametrize("drop_last", [True, False])
@pytest.mark.parametrize("chosen", [slice(None), slice(2, 5), slice(-2, None)])
def test_rows_are_the_dataloaders(cli_json, out, shuffle, drop_last, chosen):
    flags = ["--no-shuffle"] * (not shuffle) + ["--keep-last"] * (not drop_last)
    span = f"{chosen.start or ''}:{chosen.stop or ''}"
    cli_json("export", SAMPLE, "-o", out, *SMALL, *flags, "--batches", span, "--seed", 9)
    expected = loader_batches(gpt2_ids(SAMPLE_TEXT), 8, 4, 3, shuffle, drop_last, seed=9)[chosen]
    assert bare_batches(out) == bare_batches(out, mmap=True) == expected
    assert as_lists(load_batches(out)) == expected


def test_the_file_is_as_documented(cli_json, out):
    cli_json("export", SAMPLE, "-o", out, *SMALL)
    data, ids = torch.load(out, mmap=True), gpt2_ids(SAMPLE_TEXT)
    assert list(data) == ["inputs", "targets", "starts", "origins", "meta"]
    tensors = [data["inputs"], data["targets"], data["starts"]]
    assert all(each.dtype == torch.int64 and each.is_contiguous() for each in tensors)
    assert all(each.data_ptr() % 64 == 0 for each in tensors)
    assert data["inputs"].tolist() == [ids[start : start + 8] for start in data["starts"]]
    joined = b"".join(each.numpy().tobytes() for each in tensors)
    assert data["meta"]["checksum"] == hashlib.sha256(joined).hexdigest()
    (source,) = data["meta"]["sources"]
    assert source["name"] == "sample.txt"
    assert source["sha256"] == hashlib.sha256(SAMPLE.read_bytes()).hexdigest()
    data["targets"].fill_(-100)
    assert data["inputs"].min() >= 0


def test_the_same_input_gives_the_same_bytes(cli_json, write, out, tmp_path):
    cli_json("export", SAMPLE, "-o", out, *SMALL)
    cli_json("export", SAMPLE, "-o", tmp_path / "cached.pt", *SMALL)
    moved = write(SAMPLE_TEXT, "elsewhere/sample.txt")
    python("-m", "llmexplorer", "export", moved, "-o", tmp_path / "y.pt", *SMALL)
    assert len({(tmp_path / name).read_bytes() for name in ("x.pt", "y.pt", "cached.pt")}) == 1


def test_batches_go_through_a_model(cli_json, out):
    cli_json("export", SAMPLE, "-o", out, *SMALL)
    model = torch.nn.Sequential(torch.nn.Embedding(50257, 4), torch.nn.Linear(4, 50257))
    inputs, targets = next(iter(load_batches(out)))
    loss = torch.nn.functional.cross_entropy(model(inputs).flatten(0, 1), targets.view(-1))
    loss.backward()
    assert set(model[0].weight.grad.any(1).nonzero().flatten().tolist()) == set(
        inputs.flatten().tolist()
    )


def test_only_an_earlier_export_is_replaced_and_only_on_request(cli, write, out, tmp_path):
    source, other = write(SAMPLE_TEXT), tmp_path / "model.pt"
    torch.save({"weights": torch.ones(2)}, other)
    (link := tmp_path / "link.pt").symlink_to(source)
    assert cli("export", source, "-o", out, *SMALL).status == 0
    before = contents(tmp_path)
    for target, force, cause in [
        (out, [], "--force"),
        (source, ["--force"], "is a source"),
        (link, ["--force"], "is a source"),
        (other, ["--force"], "not an earlier export"),
        (tmp_path, ["--force"], "not an earlier export"),
        (tmp_path / "nowhere" / "x.pt", [], "does not exist"),
    ]:
        outcome = cli("export", source, "-o", target, *SMALL, *force)
        assert outcome.status == 1
        assert cause in outcome.err
        assert contents(tmp_path) == before
    assert cli("export", source, "-o", out, *SMALL, "--seed", 1, "--force").status == 0
    assert torch.load(out)["meta"]["seed"] == 1


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ([], "--keep-last"),
        (["--max-length", 9999], "too short"),
        ([*SMALL, "--batches", "900:"], "0:65"),
    ],
)
def test_nothing_to_export(cli, out, tmp_path, flags, cause):
    outcome = cli("export", SAMPLE, "-o", out, "--batch-size", 9, *flags)
    assert (outcome.status, contents(tmp_path)) == (1, {})
    assert cause in outcome.err


def test_free_space_is_checked_first(cli, out, tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=1000))
    outcome = cli("export", SAMPLE, "-o", out, *SMALL)
    assert (outcome.status, contents(tmp_path)) == (1, {})
    assert "1.0 kB is free" in outcome.err


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on file size")
def test_a_write_that_really_fails_keeps_the_earlier_file(cli_json, out, tmp_path):
    cli_json("export", SAMPLE, "-o", out, *SMALL)
    before = contents(tmp_path)
    result = python(
        *["-m", "llmexplorer", "export", SAMPLE, "-o", out, "--stride", 1, "--force"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (99_000, 99_000)),
    )
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert contents(tmp_path) == before


def test_an_export_streams_in_bounded_memory(write, out):
    import tracemalloc

    corpus = open_corpus(write(SAMPLE_TEXT * 40))
    tracemalloc.start()
    for _ in exporting(corpus, SamplingSpec(256, 1), out):
        pass
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6 < 100e6 < out.stat().st_size
