"""`megatron`, both ways against megatron-core's own reader and writer."""

import importlib
import importlib.util
import json
import struct
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from llmexplorer import ExplorerError, export_corpus, get_tokenizer, open_corpus
from llmexplorer.core.exports.formats.flat import megatron as our_format
from tests.support import gpt2_ids

END = 50256
TEXTS = [f"Ferry {n} left{' late' * (n % 5)}." for n in range(12)]
DOCUMENTS = [[*gpt2_ids(text), END] for text in TEXTS]


@pytest.fixture(scope="module")
def megatron():
    """Its dataset module alone: the package and its `utils` import every model, for seconds."""
    core = importlib.util.module_from_spec(importlib.util.find_spec("megatron.core"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, "megatron.core", core)
        silent = SimpleNamespace(log_single_rank=lambda *_: None)
        patch.setitem(sys.modules, "megatron.core.utils", silent)
        yield importlib.import_module("megatron.core.datasets.indexed_dataset")


@pytest.fixture
def source(write):
    lines = [json.dumps({"text": text, "n": n}) for n, text in enumerate(TEXTS)]
    return write("\n".join(lines), "a.jsonl")


@pytest.fixture
def export(cli_json, tmp_path):
    def exported(path, *flags):
        return cli_json("export", path, "-o", tmp_path / "x", "--format", "megatron", *flags)

    return exported


@pytest.fixture
def read(megatron, tmp_path):
    def sequences(name):
        dataset = megatron.IndexedDataset(str(tmp_path / "x" / name))
        assert dataset.document_indices.tolist() == list(range(len(dataset) + 1))
        return [dataset[n].tolist() for n in range(len(dataset))]

    return sequences


@pytest.fixture
def build(megatron, tmp_path):
    def built(documents, dtype=np.int32, name="c_text_document"):
        prefix = tmp_path / "theirs" / name
        prefix.parent.mkdir(exist_ok=True)
        builder = megatron.IndexedDatasetBuilder(f"{prefix}.bin", dtype)
        for sequences in documents:
            for sequence in sequences:
                builder.add_item(torch.tensor(sequence))
            builder.end_document()
        builder.finalize(f"{prefix}.idx")
        return prefix.with_suffix(".bin"), prefix.with_suffix(".idx")

    return built


def documents_of(path):
    corpus = open_corpus(path)
    return [corpus.tokens[corpus.document(n)].tolist() for n in range(corpus.document_count)]


@pytest.mark.parametrize("bos", [[], [END]])
def test_megatron_reads_ours(export, read, source, cli, cli_json, tmp_path, bos):
    flags = "--validation", 0.3, "--drop-if", "n = 2", *["--bos"] * len(bos)
    assert export(source, *flags)["warnings"] == []
    kept = [bos + each for n, each in enumerate(DOCUMENTS) if n != 2]
    training, validation = read("train"), read("val")
    assert (training, validation) == (kept[:8], kept[8:])
    assert cli("verify", tmp_path / "x").status == 0
    assert documents_of(tmp_path / "x") == [each[len(bos) :] for each in kept]
    assert documents_of(tmp_path / "x/val.idx") == validation
    assert not open_corpus(tmp_path / "x").facts.is_templated
    again = tmp_path / "again"
    cli_json("export", tmp_path / "x", "-o", again, "--format", "megatron")
    for name in ("train.bin", "train.idx", "val.bin", "val.idx"):
        assert (again / name).read_bytes() == (tmp_path / "x" / name).read_bytes()


def test_the_bytes_are_those_of_megatrons_writer(export, build, source, tmp_path):
    export(source)
    for path in build([[each] for each in DOCUMENTS], np.uint16):
        assert path.read_bytes() == (tmp_path / "x/train").with_suffix(path.suffix).read_bytes()


def test_a_large_vocabulary_takes_int32(export, read, source, tmp_path, shared_data):
    export(source, "--tokenizer", "cl100k_base")
    tokenizer = get_tokenizer("cl100k_base")
    expected = [[*tokenizer.encode(text), tokenizer.end_of_text] for text in TEXTS]
    assert read("train") == documents_of(tmp_path / "x") == expected
    assert (tmp_path / "x/train.idx").read_bytes()[17] == 4
    assert list(map(our_format._dtype_for, (65_499, 65_500))) == ["uint16", "int32"]


def test_a_lone_document_gets_its_end_and_is_cut_inside(export, read, write):
    path, ids = write(" ".join(TEXTS)), [*gpt2_ids(" ".join(TEXTS)), END]
    assert "nothing to validate on" in export(path)["warnings"][0]
    assert read("train") == [ids]
    warning = export(path, "--validation", 0.25, "--force")["warnings"][0]
    assert "only one document" in warning
    (training,), (validation,) = read("train"), read("val")
    assert training + validation == ids
    assert len(validation) == pytest.approx(len(ids) / 4, abs=1)


def test_a_document_beyond_the_index_is_refused(source, tmp_path, monkeypatch):
    monkeypatch.setattr(our_format, "LONGEST_SEQUENCE", 6)
    with pytest.raises(ExplorerError, match="index allows 6"):
        export_corpus(open_corpus(source), tmp_path / "x", format="megatron")
    assert not (tmp_path / "x").exists()


@pytest.mark.parametrize("name", ["train.bin", "train.idx"])
def test_verify_blames_only_the_changed_file(export, source, cli, tmp_path, name):
    export(source)
    path = tmp_path / "x" / name
    whole = path.read_bytes()
    flipped = [whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in range(0, 140, 17)]
    for data in [*flipped, whole[:-2], b""]:
        path.write_bytes(data)
        outcome = cli("verify", "--json", path.parent)
        (fault,) = json.loads(outcome.out)["problems"]
        assert fault.startswith(str(path))
        with pytest.raises(ExplorerError, match=name):
            open_corpus(path.with_suffix(".bin"))


@pytest.mark.parametrize("dtype", [np.uint16, np.int32, np.int64])
def test_we_read_megatrons(build, dtype):
    a, b, c = (gpt2_ids(text) for text in TEXTS[:3])
    tokens, index = build([[a, b], [], [[*c, END, *a]], [b]], dtype)
    for path in (tokens, index, tokens.parent, [index, tokens]):
        assert documents_of(path) == [a + b, [*c, END, *a], b]


def test_several_datasets_and_a_changed_index(build):
    tokens, _ = build([[each] for each in DOCUMENTS[:2]], name="a")
    build([[each] for each in DOCUMENTS[2:]], np.uint16, "b")
    assert documents_of(tokens.parent) == DOCUMENTS
    assert documents_of(tokens) == DOCUMENTS[:2]
    _, joined = build([DOCUMENTS[:2]], name="c")
    joined.replace(tokens.with_suffix(".idx"))
    assert documents_of(tokens) == [DOCUMENTS[0] + DOCUMENTS[1]]
    with pytest.raises(ExplorerError, match=r"c\.idx, the index of c\.bin, is missing"):
        open_corpus(tokens.parent)


def put(at, layout, value):
    return lambda data: (
        data[:at] + struct.pack(layout, value) + data[at + struct.calcsize(layout) :]
    )


@pytest.mark.parametrize(
    ("ending", "change", "cause"),
    [
        (".bin", lambda data: data[:-4], "cut off, or does not belong"),
        (".bin", None, "holds the tokens of .* is missing"),
        (".idx", lambda data: data[:5], "no whole Megatron header"),
        (".idx", lambda data: data[:-8], "its header calls for 82"),
        (".idx", put(0, "B", 0), "MMIDIDX"),
        (".idx", put(9, "<Q", 2), "version 2"),
        (".idx", put(17, "B", 7), "type 7"),
        (".idx", put(18, "<Q", 2**63), "its header calls for"),
        (".idx", put(34, "<i", -1), "sequence 0 has a negative length"),
        (".idx", put(50, "<q", 4), "sequence 1 starts at byte 4"),
        (".idx", put(66, "<q", 9), "document 1 ends before"),
        (".idx", put(74, "<q", 1), "sequences 0 to 1, not 0 to 2"),
    ],
)
def test_damage_is_named(build, ending, change, cause):
    tokens, index = build([[each] for each in DOCUMENTS[:2]])
    path = tokens.with_suffix(ending)
    path.write_bytes(change(path.read_bytes())) if change else path.unlink()
    for opened in (index, index.parent):
        with pytest.raises(ExplorerError, match=cause):
            open_corpus(opened)
