"""`npy` exports, and other people's NumPy, Dolma, datatrove and nanoGPT files."""

import io
import os
import pickle

import numpy as np
import pytest

from llmexplorer import ExplorerError, open_corpus
from llmexplorer.core.exports.formats.flat import llmc
from tests.support import SAMPLE, SAMPLE_TEXT, gpt2_ids

FIRST, SECOND = gpt2_ids("The ferry left."), gpt2_ids("It came back at noon.")
IDS = FIRST + SECOND
ENDS = [len(FIRST), len(IDS)]


def bare(values, dtype="<u2"):
    return np.array(values, dtype).tobytes()


def saved(values, dtype="<u2"):
    np.save(file := io.BytesIO(), np.array(values, dtype))
    return file.getvalue()


@pytest.fixture
def warnings(cli_json):
    return lambda *given: cli_json("info", *given, "--max-length", 1, "--stride", 1)["warnings"]


def test_numpy_reads_our_shards(cli, cli_json, tmp_path, monkeypatch):
    monkeypatch.setattr(llmc, "SHARD_TOKENS", 400)
    out, ids = tmp_path / "x", gpt2_ids(SAMPLE_TEXT)
    held_out = len(ids) - int(len(ids) * 0.9)
    command = "export", SAMPLE, "-o", out, "--format", "npy", "--validation", 0.1, "--force"
    assert f"val_000000.npy has {held_out} tokens" in cli_json(*command)["warnings"][-1]
    names = sorted(name for name in os.listdir(out) if "train" in name or "val" in name)
    assert names == ["train_000000.npy", "train_000001.npy", "val_000000.npy"]
    shards = [np.load(out / name) for name in names]
    assert [saved(each) for each in shards] == [(out / name).read_bytes() for name in names]
    assert np.concatenate(shards).tolist() == open_corpus(out).tokens.tolist() == ids
    assert len(shards[-1]) == held_out
    (out / "evaluation.txt").touch()
    assert "will fail on evaluation.txt" in cli_json(*command)["warnings"][-1]
    (out / names[1]).write_bytes(b"x" + (out / names[1]).read_bytes()[1:])
    outcome = cli("verify", out)
    assert f"{names[1]} is damaged" in outcome.out + outcome.err


@pytest.mark.parametrize("dtype", ["<u2", ">u2", "<i4", "<i8"])
def test_an_array_gives_its_type(write, warnings, dtype):
    path = write(saved(IDS, dtype), "data/shard.npy")
    for each in (path, path.parent, write(saved(IDS, dtype), "misnamed.bin")):
        assert open_corpus(each).tokens.tolist() == IDS
    assert warnings(path, "--tokenizer", "gpt2") == []


def test_dolmas_arrays_have_no_header(write, warnings):
    path = write(bare(IDS), "data/part-0-00000.npy")
    write(b"", "data/part-0-00000.csv.gz")
    assert open_corpus(path.parent).tokens.tolist() == IDS
    assert "Assumed uint16" in warnings(path)[0]
    assert open_corpus(write(bare(IDS, "<u4"), "wide.npy"), dtype="uint32").tokens.tolist() == IDS


@pytest.mark.parametrize("name", ["labels.npy", "x.ds"])
def test_a_folder_of_texts_stays_one(write, name):
    write(saved([0, 1]), f"data/{name}")
    assert open_corpus(write("The ferry left.", "data/a.md").parent).tokens[:-1].tolist() == FIRST


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (saved(IDS)[:-2], "cut off: it has"),
        (saved(IDS)[:40], "no whole NumPy header"),
        (saved(IDS).replace(b"}", b"("), "no whole NumPy header"),
        (saved(IDS, "<f4"), "float32"),
        (saved([IDS, IDS]), r"shape \(2, "),
        (saved([{}], object), "array of object"),
        (saved([5, -100], "<i4"), "ID -100"),
        (bare(IDS)[:-1], "does not fit uint16"),
    ],
    ids=range(8),
)
def test_a_bad_array_is_refused(write, data, cause):
    with pytest.raises(ExplorerError, match=cause):
        open_corpus(write(data, "x.npy"))


@pytest.fixture
def datatrove(write):
    write(bare(ENDS, "<u8"), "data/000_x.ds.index")
    write(f"p50k_base|4\n{len(IDS)}\n10 T", "data/000_x.ds.metadata")
    write(f"p50k_base|4\n{len(IDS)}\n10 T", "data/x.ds.metadata")
    return write(bare(IDS, "<u4"), "data/000_x.ds")


def test_datatrove_gives_documents_type_and_tokenizer(datatrove, write, warnings, shared_data):
    for path in (datatrove, datatrove.parent, f"{datatrove}.index"):
        corpus = open_corpus(path)
        assert (corpus.tokens.tolist(), corpus.tokenizer.name) == (IDS, "p50k_base")
        assert [corpus.document(n).stop for n in range(corpus.document_count)] == ENDS
    assert warnings(datatrove) == []
    datatrove.with_name("000_x.ds.metadata").unlink()
    assert open_corpus(datatrove).tokens.tolist() == IDS  # the index tells the width
    assert open_corpus(write(bare(IDS), "alone.ds")).tokens.tolist() == IDS


@pytest.mark.parametrize(
    ("ending", "data", "cause"),
    [
        ("", bare(IDS[:-1], "<u4"), "index says 10"),
        (".index", bare(ENDS, "<u8")[:-1], "index is cut off"),
        (".index", bare(ENDS[:1], "<u8"), "index says 4"),
        (".index", bare([11, 10], "<u8"), "document 1 ends before"),
        (".metadata", "gpt2|3", "'3' bytes a token"),
        (".metadata", "gpt2|4\n11", "metadata says 11"),
        (".metadata", "/far/away/own.json|4", "made with the tokenizer /far/away/own.json"),
    ],
    ids=range(7),
)
def test_datatrove_files_that_disagree(datatrove, write, ending, data, cause):
    write(data, f"data/000_x.ds{ending}")
    with pytest.raises(ExplorerError, match=cause):
        open_corpus(datatrove)


def test_a_meta_pkl_is_a_warning_and_stays_pickled(write, warnings, tmp_path):
    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    def about_it(path):
        return [each for each in warnings(path) if "own vocabulary" in each]

    write(bare(IDS), "data/val.bin")
    path = write(bare(IDS), "data/train.bin")
    assert not about_it(path.parent)
    write(pickle.dumps(Trap()), "data/meta.pkl")
    assert len(about_it(path.parent)) == len(about_it(path)) == 1
    assert not (tmp_path / "ran").exists()
