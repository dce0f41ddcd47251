import pickle
import random
from itertools import chain

import pytest
import tiktoken

from llmexplorer import get_tokenizer
from llmexplorer.core.tokenizers.plain_merging import can_merge_plainly
from llmexplorer.core.tokenizers.ranked import sparing
from tests.core.tokenizers.test_gpt2 import fresh_gpt2
from tests.support import AWKWARD, SAMPLE_TEXT, gpt2_ids


@pytest.mark.parametrize("name", ["gpt2", "cl100k_base", "o200k_base"])
def test_it_gives_tiktokens_ids(name, shared_data):
    reference, tokenizer = tiktoken.get_encoding(name), get_tokenizer(name)
    parts = [*"ab'sSſ \n\r\t\x1c\x85\xa019é世😀İ/", "'LL", *filter(can_merge_plainly, AWKWARD)]
    chance, encode = random.Random(1), tokenizer._plain_merger.encode
    for text in [SAMPLE_TEXT, *("".join(chance.choices(parts, k=20)) for _ in range(500))]:
        expected = reference.encode(text, allowed_special="all")
        assert encode(text, tokenizer.all_specials).tolist() == expected
        assert encode(text, frozenset()).tolist() == reference.encode_ordinary(text)


def test_it_agrees_on_every_character_that_it_takes():
    characters = map(chr, chain(range(0x5000), range(0xA000, 0xB000), range(0xF900, 0x20100)))
    text = "".join(f" a{each}'s1{each} " for each in filter(can_merge_plainly, characters))
    assert len(text) > 100_000
    assert get_tokenizer()._plain_merger.encode(text, frozenset()).tolist() == gpt2_ids(text)


def test_tiktoken_is_built_only_once_it_pays():
    tokenizer = fresh_gpt2()
    assert tokenizer.encode(SAMPLE_TEXT, allowed_special="all") == gpt2_ids(SAMPLE_TEXT)
    assert "_reference" not in vars(tokenizer)
    for _ in range(60_000 // len(SAMPLE_TEXT)):
        assert tokenizer.encode(SAMPLE_TEXT, allowed_special="all") == gpt2_ids(SAMPLE_TEXT)
    assert "_reference" in vars(tokenizer)


@pytest.mark.parametrize("text", ["acgt" * 500, " " * 2000, "a\U0001e4d0's", "a\U000323b0's"])
def test_long_runs_and_new_letters_go_to_tiktoken(text):
    tokenizer = fresh_gpt2()
    assert tokenizer.encode(text) == gpt2_ids(text)
    assert "_reference" in vars(tokenizer)


def test_a_spared_tokenizer_builds_no_engine(shared_data):
    original, text = get_tokenizer("cl100k_base"), "word " * 30_000
    tokenizer = sparing(original)
    vars(tokenizer).pop("_reference", None)  # another test may have built it
    assert tokenizer.encode(text) == tiktoken.get_encoding("cl100k_base").encode(text)
    assert "_reference" not in vars(tokenizer)
    assert pickle.loads(pickle.dumps(tokenizer)) is original
