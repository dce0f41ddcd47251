import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from llmexplorer import get_tokenizer
from llmexplorer.core.bpe.merging import merge_bytes
from llmexplorer.core.bpe.trace import parents_of, trace_text
from tests.support import AWKWARD, gpt2_ids, reference_gpt2

texts = st.text() | st.lists(st.sampled_from(AWKWARD), max_size=30).map("".join)


@settings(max_examples=400)
@given(texts)
@example("".join(f"{chr(code)}'s" for code in range(0x10940, 0x10960)))  # letters since Unicode 17
def test_every_trace_ends_in_tiktokens_ids(text):
    """Replayed merge by merge, from the bytes."""
    ids = []
    for trace in trace_text(text, get_tokenizer()):
        parts = list(trace.start)
        assert parts == [b"<|endoftext|>"] or all(len(part) == 1 for part in parts)
        for merge in trace.merges:
            assert parts[merge.position : merge.position + 2] == [merge.left, merge.right]
            assert merge.rank == reference_gpt2().encode_single_token(merge.left + merge.right)
            parts[merge.position : merge.position + 2] = [merge.left + merge.right]
        ids += map(reference_gpt2().encode_single_token, parts)
    assert ids == gpt2_ids(text)


@pytest.mark.parametrize("name", ["cl100k_base", "o200k_base"])
@given(text=texts)
def test_traces_of_other_encodings(shared_data, name, text):
    tokenizer = get_tokenizer(name)
    words = tokenizer.pre_tokens(text)
    parts = [
        part for word in words for part in merge_bytes(word.encode(), tokenizer.merge_of).parts
    ]
    ids = tokenizer.encode(text, disallowed_special=())
    assert parts == [tokenizer.vocabulary.pieces[token_id] for token_id in ids]


def test_inspect(cli, cli_json):
    result = cli_json("inspect", "Akwirw ier")
    merges = [(merge["left"], merge["right"], merge["rank"]) for merge in result["merges"]]
    assert merges == [("i", "r", 343), ("A", "k", 33901), ("e", "r", 263), ("i", "er", 959)]
    assert result["pre_tokens"] == ["Akwirw", " ier"]
    assert {"word": " AKWIRW IER", "ids": gpt2_ids(" AKWIRW IER")} in result["variants"]
    assert "33901  Ak|w|ir|w" in cli("inspect", "Akwirw").out
    assert cli_json("inspect", "--ids", "tensor([[15496,   11]])")["text"] == "Hello,"
    assert cli("inspect", "--ids", "99999").status == 2


def test_parents():
    assert parents_of(262, get_tokenizer()) == (b" t", b"he")
    assert parents_of(64, get_tokenizer()) is parents_of(50256, get_tokenizer()) is None
