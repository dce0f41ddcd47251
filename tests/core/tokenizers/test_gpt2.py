import hashlib
import itertools
import random
import sys
from itertools import chain

import numpy as np
import pytest
import tiktoken
from hypothesis import given, settings
from hypothesis import strategies as st

from llmexplorer import get_tokenizer, open_corpus
from llmexplorer.core.base.resources import resource
from llmexplorer.core.tokenizers import ranked
from llmexplorer.core.tokenizers.byte_level import GPT2_ALPHABET
from llmexplorer.core.tokenizers.clusters import clusters_of
from llmexplorer.core.tokenizers.cuts import last_cut_for_tiktoken
from tests.support import AWKWARD, EOT, SAMPLE_TEXT, gpt2_ids

awkward_texts = st.lists(st.sampled_from(AWKWARD), max_size=60).map("".join)


def test_the_merge_table_is_the_one_that_tiktoken_pins():
    digest = hashlib.sha256(resource("gpt2/merges.txt").read_bytes()).hexdigest()
    assert digest == "1ce1664773c50f3e0cc8842619a93edc4624525b728b188a9e0be33b7726adc5"


def test_every_token_is_tiktokens(shared_data):
    theirs = tiktoken.get_encoding("gpt2")
    pieces = [theirs.decode_single_token_bytes(token_id) for token_id in range(theirs.n_vocab)]
    assert get_tokenizer().vocabulary.pieces == pieces


def test_the_interface_is_tiktokens():
    tokenizer, text = get_tokenizer(), "a<|endoftext|>b"
    assert tokenizer.n_vocab == 50257
    assert tokenizer.encode(text, allowed_special={"<|endoftext|>"}) == [64, EOT, 65]
    assert tokenizer.encode(text, allowed_special="all") == [64, EOT, 65]
    assert len(tokenizer.encode(text, disallowed_special=())) == 9
    assert tokenizer.decode(np.array([64, EOT, 65])) == text
    assert tokenizer.encode("a\ud83d") == gpt2_ids("a\ud83d")
    assert tokenizer.encode("") == []
    with pytest.raises(ValueError, match="allowed_special"):
        tokenizer.encode(text)
    with pytest.raises(ValueError, match="no token 50257"):
        tokenizer.decode([50257])


@settings(max_examples=600)
@given(awkward_texts, awkward_texts)
def test_a_cut_never_changes_ids(start, rest):
    cut, whole = last_cut_for_tiktoken(start), start + rest
    assert gpt2_ids(whole[:cut]) + gpt2_ids(whole[cut:]) == gpt2_ids(whole)


@pytest.mark.parametrize("seed", range(30))
def test_chunked_equals_whole(seed, monkeypatch):
    """A few kinds of piece, in runs, so that many of these texts have no safe cut."""
    monkeypatch.setattr(ranked, "BLOCK_CHARACTERS", 6000)
    chance = random.Random(seed)
    kinds = chance.sample(AWKWARD, chance.randint(1, 5))
    text = "".join(chance.choice(kinds) * chance.choice([1, 1, 1, 2, 90]) for _ in range(1500))
    tokenizer = get_tokenizer()
    blocks = [text[at : at + 3001] for at in range(0, len(text), 3001)]
    chunks = list(tokenizer.chunks(blocks, tokenizer.all_specials))
    assert len(chunks) > 1
    assert tokenizer.encode_chunks(chunks, tokenizer.all_specials)[0].tolist() == gpt2_ids(text)


@pytest.mark.parametrize(
    "make",
    [
        lambda: "".join(random.Random(1).choices("ACGT", k=1_200_000)),
        lambda: "".join(random.Random(2).choices("的一是不了人我在有他这中大来上", k=600_000)),
        lambda: "x" + "a" * 2_000_001,
        lambda: "=" * 1_100_003 + "x",
        lambda: "<|endoftext|>" * 90_000,
    ],
    ids=["dna", "no spaces", "letters", "marks", "specials"],
)
def test_unbroken_runs_are_exact(make, write):
    text = make()
    assert open_corpus(write(text)).tokens.tolist() == gpt2_ids(text)


def test_more_spaces_than_tiktoken_can_take(write):
    # GPT-2 has no token for two spaces, so the answer is known without a reference.
    assert open_corpus(write("a" + " " * 3_000_000 + "b")).tokens.tolist() == [
        64,
        *[220] * 2_999_999,
        275,
    ]


def fresh_gpt2():
    merges = resource("gpt2/merges.txt").read_text(encoding="utf-8").partition("\n")[2]
    return ranked.from_merges("gpt2", GPT2_ALPHABET, merges)


def test_the_fast_engine_agrees_on_every_character():
    codes = chain(range(0xD800), range(0xE000, 0x34000), range(0xE0000, 0xE0200))
    text = "".join(f" {chr(code)}'s1" for code in codes) + SAMPLE_TEXT
    tokenizer = fresh_gpt2()
    assert tokenizer.encode(text, allowed_special="all") == gpt2_ids(text)
    assert "_reference" not in vars(tokenizer), "tiktoken did the work"


def test_tiktoken_stands_in_for_the_fast_engine(monkeypatch):
    monkeypatch.setitem(sys.modules, "fastokens", None)
    text = SAMPLE_TEXT * 450
    assert fresh_gpt2().encode(text, allowed_special="all") == gpt2_ids(text)


def test_bulk_decoding_matches_a_plain_join():
    vocabulary = get_tokenizer().vocabulary
    ids = np.random.default_rng(0).permutation(np.tile(np.arange(len(vocabulary)), 3))
    data, offsets = vocabulary.bytes_and_offsets(ids)
    assert data == b"".join(vocabulary.pieces[token_id] for token_id in ids)
    assert np.diff(offsets).tolist() == [len(vocabulary.pieces[token_id]) for token_id in ids]


@pytest.mark.parametrize(
    "whole",
    ["“", "🙂", "e\u0301", "👨\u200d👩\u200d👧", "🇯🇵", "1\ufe0f\u20e3", "क्षि", "مرحبا", "שָׁלוֹם"],
)
def test_what_reads_as_one_is_one_cluster(whole):
    clusters = clusters_of(gpt2_ids(f"\n{whole}\n"), get_tokenizer().vocabulary)
    assert [cluster.text for cluster in clusters] == ["\n", whole, "\n"]


@given(st.text() | awkward_texts)
def test_clusters_cover_the_text_in_whole_characters(text):
    clusters = list(clusters_of(gpt2_ids(text), get_tokenizer().vocabulary))
    assert "".join(cluster.text for cluster in clusters) == text
    assert [token_id for cluster in clusters for token_id in cluster.ids] == gpt2_ids(text)


@pytest.mark.parametrize("are_encoded", list(itertools.product([False, True], repeat=4)))
def test_chunks_that_come_encoded_keep_their_places(are_encoded):
    tokenizer, texts = get_tokenizer(), ["One, two", "", " three", "four and five."]
    chunks = [
        tokenizer.encode_array(text) if is_encoded else text
        for text, is_encoded in zip(texts, are_encoded, strict=True)
    ]
    ids, counts = tokenizer.encode_chunks(chunks, tokenizer.all_specials)
    assert ids.tolist() == [token for text in texts for token in gpt2_ids(text)]
    assert counts.tolist() == [len(gpt2_ids(text)) for text in texts]
