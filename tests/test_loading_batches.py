"""A real `DataLoader` gets from `__getitems__` what it would get one row at a time."""

import copy
import json
import pickle
import random

import numpy as np
import pytest
import torch
from torch.utils.data import (
    ConcatDataset,
    DataLoader,
    StackDataset,
    Subset,
    default_collate,
    random_split,
)
from torch.utils.data._utils.collate import collate, default_collate_fn_map

from llmexplorer import ExportDataset, GPTDatasetV1, export_corpus, get_tokenizer, open_corpus
from tests.support import SAMPLE_TEXT, as_lists, gpt2_ids, plain_windows

WINDOWS = plain_windows(gpt2_ids(SAMPLE_TEXT), 8, 3)
BOOKS = [tuple(map(torch.tensor, pair)) for pair in WINDOWS]  # the book's dataset is such a list
IN_ORDER = {"shuffle": False, "drop_last": False}


def exported(out, name, **settings):
    export_corpus(SAMPLE_TEXT, out, format=name, max_length=8, stride=3, **IN_ORDER, **settings)
    return out


@pytest.fixture
def book():
    return GPTDatasetV1(SAMPLE_TEXT, get_tokenizer(), 8, 3)


@pytest.fixture(params=["book", "batches", "tokens", "batches in shards", "tokens in shards"])
def dataset(request, book, tmp_path):
    name, _, in_shards = request.param.partition(" ")
    if name == "book":
        return book
    if not in_shards:
        return ExportDataset(exported(tmp_path / "out.pt", name))
    out = exported(tmp_path / "out", name, shard_size="16kB" if name == "batches" else "5500")
    assert len(list(out.glob("*.pt"))) > 2
    return ExportDataset(out)


def described(value):
    """The values, and the types all the way down."""
    if isinstance(value, torch.Tensor):
        return type(value), value.dtype, value.is_contiguous(), value.tolist()
    if isinstance(value, list | tuple):
        return type(value), [described(each) for each in value]
    return value


def loaded(dataset, batch_size=5, **options):
    torch.manual_seed(0)
    return described(list(DataLoader(dataset, batch_size, **options)))


@pytest.mark.parametrize("shuffle", [False, True])
def test_batches_of_any_size_are_the_books(dataset, shuffle):
    for size in (None, 1, 5, 32, 200):
        assert loaded(dataset, size, shuffle=shuffle) == loaded(BOOKS, size, shuffle=shuffle)


def test_datasets_made_from_ours(dataset):
    for wrap in [
        lambda rows: Subset(rows, [7, -1, 7, 100]),
        lambda rows: Subset(Subset(rows, np.arange(9, 99)), torch.tensor([3, 0, 80])),
        lambda rows: random_split(rows, [0.3, 0.7], torch.Generator().manual_seed(1))[0],
        lambda rows: ConcatDataset([rows, BOOKS[:3], rows]),
        lambda rows: StackDataset(rows, rows),
    ]:
        assert loaded(wrap(dataset), shuffle=True) == loaded(wrap(BOOKS), shuffle=True)


def test_indices_are_read_as_a_list_reads_them(dataset):
    count = len(BOOKS)
    batches = [[-1, 0, -count, count - 1], np.array([4, 4], np.uint8), torch.tensor([2, -2])]
    assert loaded(dataset, 1, batch_sampler=batches) == loaded(BOOKS, 1, batch_sampler=batches)
    for index, error in [(count, IndexError), (-count - 1, IndexError), (1.0, TypeError)]:
        with pytest.raises(error):
            loaded(dataset, 1, batch_sampler=[[0, index]])
    assert dataset.__getitems__([]) == []
    assert [[each.tolist() for each in column] for column in dataset[2:5]] == [
        list(column) for column in zip(*WINDOWS[2:5], strict=True)
    ]


def test_a_batch_may_be_changed(dataset):
    for size in (1, 5, 32):
        first = next(iter(DataLoader(dataset, size)))
        first[1].fill_(-100)
        assert first[0].tolist() == [inputs for inputs, _ in WINDOWS[:size]]
        first[0].view(-1).zero_()
        for inputs, targets in dataset.__getitems__(range(size)):
            inputs.zero_(), targets.zero_()
    dataset[0][0].zero_()
    assert as_lists(dataset) == WINDOWS


def masking(batch):
    for _, targets in batch:
        targets[:2] = -100
    return default_collate(batch)


def masking_the_first(batch):
    batch[0][1][:2] = -100
    return default_collate(batch)


def collating_twice(batch):
    default_collate(batch)[0].zero_()
    return default_collate(batch), list(batch)


def sorting(batch):
    batch.sort(key=lambda pair: pair[0].tolist())
    return default_collate(batch)


def replacing(batch):
    batch[-1] = batch[0][::-1]
    del batch[1]
    batch.append(batch.pop(0))
    return default_collate(batch)


def joining(batch):
    seen = alias = []
    seen += batch
    return alias


@pytest.mark.parametrize(
    "collate_fn",
    [
        *[masking, masking_the_first, collating_twice, sorting, replacing, joining],
        *[list, tuple, copy.copy, copy.deepcopy, repr, len],
        lambda batch: isinstance(batch, list) and isinstance(batch[0], tuple),
        lambda batch: [torch.stack(column) for column in zip(*batch, strict=True)],
        lambda batch: default_collate([batch[0], batch[2]]),
        lambda batch: default_collate(batch[::2]),
        lambda batch: list(reversed(batch)),
        lambda batch: [1] + batch,  # noqa: RUF005
        lambda batch: 2 * batch,
        lambda batch: np.array(batch).tolist(),
        lambda batch: pickle.loads(pickle.dumps([batch[0], batch])),
        lambda batch: collate(batch, collate_fn_map={torch.Tensor: lambda rows, **_: sum(rows)}),
    ],
)
def test_a_collate_fn_gets_a_list_of_pairs(book, collate_fn):
    plain = copy.deepcopy(BOOKS[:10])
    ours = Subset(book, range(10))
    assert loaded(ours, collate_fn=collate_fn) == loaded(plain, collate_fn=collate_fn)


@pytest.mark.parametrize("kind", [torch.Tensor, tuple])
def test_a_users_own_way_to_collate_a_type_is_kept(book, monkeypatch, kind):
    monkeypatch.setitem(default_collate_fn_map, kind, lambda rows, **_: list(rows[:2]))
    assert loaded(book) == loaded(BOOKS)


def test_what_a_subclass_or_another_list_gives_is_kept(book, tmp_path):
    def swapped(parent):
        class Swapped(parent):
            def __getitem__(self, index):
                return super().__getitem__(index)[::-1]

        return Swapped

    expected = loaded([pair[::-1] for pair in BOOKS])
    assert loaded(swapped(GPTDatasetV1)(SAMPLE_TEXT, get_tokenizer(), 8, 3)) == expected
    assert loaded(swapped(ExportDataset)(exported(tmp_path / "out.pt", "tokens"))) == expected
    book.input_ids = book.input_ids[3:9]
    assert loaded(book) == loaded([(BOOKS[at + 3][0], BOOKS[at][1]) for at in range(6)])


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_workers(book, tmp_path, start):
    shards = ExportDataset(exported(tmp_path / "out", "tokens", shard_size="5500"))
    assert len(book) == len(BOOKS)
    size = len(pickle.dumps(book))
    loaded(book), loaded(shards)
    assert len(pickle.dumps(book)) == size
    options = {"shuffle": True, "num_workers": 1, "multiprocessing_context": start}
    for each in [book, shards] if start == "fork" else [book]:
        assert loaded(each, 64, **options) == loaded(BOOKS, 64, shuffle=True)


@pytest.mark.parametrize(
    "settings",
    [
        {"method": "pack"},
        {"method": "pack", "loss": "answers", "bos": True},
        {"method": "document", "loss": "answers"},
        {"loss": "answers", "stride": 7},
    ],
)
def test_padding_masks_and_positions_are_those_written_out(tmp_path, write, settings):
    chance = random.Random(0)

    def words():
        return " ".join(chance.choices(["red", "fox", "sat"], k=chance.randint(1, 18)))

    lines = "".join(json.dumps({"q": words(), "a": words()}) + "\n" for _ in range(120))
    corpus = open_corpus(write(lines, "records.jsonl"), template="Q: {q} A: {a}")
    settings = {"max_length": 40, **settings}
    data = torch.load(export_corpus(corpus, tmp_path / "all.pt", format="batches", **settings)[0])
    positions = data.get("position_ids", torch.arange(40).expand_as(data["inputs"]))
    rows = list(zip(data["inputs"], data["targets"], positions, strict=True))
    for name, shard_size in [("tokens", None), ("tokens", "12kB"), ("batches", "40kB")]:
        out = tmp_path / f"{name}{shard_size}.pt"
        files = export_corpus(corpus, out, format=name, shard_size=shard_size, **settings)
        assert shard_size is None or len(files) > 2
        dataset = ExportDataset(out, with_positions=True)
        for size in (3, 32, len(rows)):
            assert loaded(dataset, size, shuffle=True) == loaded(rows, size, shuffle=True)
