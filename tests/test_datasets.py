import pickle
from types import SimpleNamespace

import pytest
import torch

import llmexplorer
from llmexplorer import GPTDatasetV1, create_dataloader_v1, get_tokenizer, open_corpus
from tests.support import (
    BOOK_INPUTS,
    BOOK_TARGETS,
    SAMPLE,
    SAMPLE_TEXT,
    as_lists,
    gpt2_ids,
    loader_batches,
    plain_windows,
    python,
    reference_gpt2,
)


def test_the_books_figures(verdict):
    text = verdict.read_text(encoding="utf-8")
    loader = create_dataloader_v1(text, batch_size=8, max_length=4, stride=4, shuffle=False)
    assert as_lists(loader)[0] == (BOOK_INPUTS, BOOK_TARGETS)
    assert (len(loader.dataset), len(loader)) == (1286, 160)
    assert len(create_dataloader_v1(text)) == 9
    dataset = GPTDatasetV1(text, get_tokenizer(), 4, 1)
    assert as_lists([dataset[50]]) == [([290, 4920, 2241, 287], [4920, 2241, 287, 257])]


@pytest.mark.parametrize("as_corpus", [False, True])
def test_a_shuffled_loader_is_the_books(as_corpus):
    loader = create_dataloader_v1(open_corpus(SAMPLE) if as_corpus else SAMPLE_TEXT, 3, 8, 5)
    torch.manual_seed(123)
    assert isinstance(loader, torch.utils.data.DataLoader)
    assert as_lists(loader) == loader_batches(gpt2_ids(SAMPLE_TEXT), 8, 5, 3)


@pytest.mark.parametrize(
    "tokenizer",
    [
        get_tokenizer,
        reference_gpt2,
        lambda: SimpleNamespace(encode=gpt2_ids),
        lambda: SimpleNamespace(encode=lambda text: SimpleNamespace(ids=gpt2_ids(text))),
    ],
)
def test_any_tokenizer_will_do(tokenizer):
    dataset = GPTDatasetV1(SAMPLE_TEXT, tokenizer(), 6, 4)
    assert as_lists(dataset) == plain_windows(gpt2_ids(SAMPLE_TEXT), 6, 4)


def test_input_ids_act_as_lists_of_independent_tensors():
    dataset = GPTDatasetV1("a b c d e f g h", get_tokenizer(), 3, 1)
    ids = gpt2_ids("a b c d e f g h")
    assert dataset.target_ids[-1].tolist() == ids[-3:]
    assert [each.tolist() for each in dataset.input_ids[1:3]] == [ids[1:4], ids[2:5]]
    dataset[0][1].fill_(-100)
    assert as_lists([dataset[torch.tensor(0)]]) == [(ids[:3], ids[1:4])]
    assert dataset[0][0].dtype == torch.int64
    with pytest.raises(IndexError):
        dataset[5]


def test_a_dataset_over_a_corpus_pickles_without_its_tokens(write):
    dataset = GPTDatasetV1(open_corpus(write(SAMPLE_TEXT * 50)), None, 8, 4)
    data = pickle.dumps(dataset)
    assert len(data) < 3000
    assert as_lists([pickle.loads(data)[-1]]) == as_lists([dataset[-1]])


def test_too_short_a_text_is_explained():
    assert len(GPTDatasetV1("a b c d", get_tokenizer(), 4, 1)) == 0
    with pytest.raises(ValueError, match="too short"):
        create_dataloader_v1("a b c d")
    with pytest.warns(UserWarning, match="No full batch"):
        assert list(create_dataloader_v1("a b c d e", 4, 4, 1)) == []


def test_heavy_imports_stay_out(tmp_path):
    script = (
        "import sys, llmexplorer; from llmexplorer.cli.main import main\n"
        "main(['export', sys.argv[1], '-o', sys.argv[2]])\n"
        "print(sorted({'torch', 'PySide6'} & set(sys.modules)))"
    )
    assert python("-c", script, SAMPLE, tmp_path / "x.pt").stdout.endswith("[]\n")
    assert all(getattr(llmexplorer, name) for name in llmexplorer.__all__)
