import shutil
import sys
import threading
from itertools import chain, product
from types import SimpleNamespace

import pytest
import tiktoken
from hypothesis import given, settings
from hypothesis import strategies as st

from llmexplorer import get_tokenizer, open_corpus
from llmexplorer.core.base.disk.folders import cache_folder
from llmexplorer.core.tokenizers import downloads, ranked, registry, tiktoken_encodings
from llmexplorer.core.tokenizers.cuts import last_cut_for_tiktoken
from tests.support import AWKWARD, SAMPLE, SAMPLE_TEXT

ENCODINGS = ["p50k_base", "cl100k_base", "o200k_base"]
WITH_FAST_ENGINE = ["gpt2", "cl100k_base", "o200k_base"]
P50K_TABLE = "tiktoken-cache/ec7223a39ce59f226a68acc30dc1af2788490e15"
# As version 1.0.0 wrote them into exports.
FINGERPRINTS = {
    "gpt2": "7efa0303e40b3ee622ebf600692d4c53a335a5494a4569c7b45723fa8c0b8786",
    "r50k_base": "7efa0303e40b3ee622ebf600692d4c53a335a5494a4569c7b45723fa8c0b8786",
    "p50k_base": "2a823809d636cea08ef3a100778aca3bc3e7f715848ab52f3da4ae912d84c5af",
    "p50k_edit": "fb8c36531ffc20c5c60e4960fe079a0ad38d8856ad574d72a72cde34edd168a0",
    "cl100k_base": "ca90dbfedb563355cf2a27fd591d5dce40f32ce11d60d834a7577263dd778b9e",
    "o200k_base": "393da327438de2ae095ad9fa0f3d88316eac98756e6d957f3950b0e706cc92c5",
    "o200k_harmony": "58618b855144ec9ecb97ebd73987e5948b45ab23a6f7a744b34fb840b5b4c47c",
}
awkward_texts = st.lists(st.sampled_from(AWKWARD), max_size=40).map("".join)


@pytest.mark.parametrize("name", registry.BUILT_IN)
def test_a_fingerprint_never_changes(shared_data, name):
    assert get_tokenizer(name).fingerprint == FINGERPRINTS[name]


@pytest.mark.parametrize("name", tiktoken_encodings.ENCODINGS)
def test_our_definitions_are_tiktokens(shared_data, name):
    ours, theirs = tiktoken_encodings.ENCODINGS[name], tiktoken.get_encoding(name)
    assert ours.pattern == theirs._pat_str
    assert ours.specials == theirs._special_tokens
    pieces = get_tokenizer(name).vocabulary.pieces
    assert all(pieces[rank] == piece for piece, rank in theirs._mergeable_ranks.items())


@pytest.fixture(scope="module")
def ascii_in_another_case():
    def changes_to_ascii(character):
        return any(map(str.isascii, character.casefold() + character.upper()))

    return list(filter(changes_to_ascii, map(chr, range(128, sys.maxunicode + 1))))


@pytest.mark.parametrize("name", WITH_FAST_ENGINE)
def test_contractions_match_tiktoken_in_every_case(shared_data, ascii_in_another_case, name):
    assert {"ſ", "\N{KELVIN SIGN}", "İ", "ı", "ﬆ"} <= set(ascii_in_another_case)
    shapes = ["'{}", "'l{}", "'{}l", "'r{}", "'v{}", "'{}e", "'s{}", "{}'s", "''{}"]
    texts = [
        before + shape.format(letter) + after
        for before, shape, letter, after in product(
            [" I", "it", " HeL", "", " ", "1", "中"],
            shapes,
            [*ascii_in_another_case, *"sStTlLeE"],
            ["", "x", "X", " a", "'s"],
        )
    ]
    ours, theirs = get_tokenizer(name), tiktoken.get_encoding(name)
    assert ours._fast_engine is not None
    ids, counts = ours.encode_each(texts, ours.all_specials)
    expected = [theirs.encode(text) for text in texts]
    assert counts.tolist() == list(map(len, expected))
    assert ids.tolist() == list(chain.from_iterable(expected))


def test_only_the_chunk_with_a_long_s_leaves_the_fast_engine(shared_data, write, monkeypatch):
    tokenizer, slow_texts = get_tokenizer("o200k_base"), []
    encode_slowly = tokenizer._encode_slowly

    def spy(text, specials):
        slow_texts.append(text)
        return encode_slowly(text, specials)

    monkeypatch.setattr(tokenizer, "_encode_slowly", spy)
    text = "It's the Congreſs. " * 60_000 + " I'ſx"
    assert tokenizer.encode(text) == tiktoken.get_encoding("o200k_base").encode(text)
    assert len(slow_texts) == 1
    assert len(slow_texts[0]) < len(text) / 3
    assert open_corpus(write(" I'ſx" * 250_000), tokenizer).ids(0, 3) == [3413, 70067, 87]


@pytest.mark.parametrize("name", [*ENCODINGS, "p50k_edit", "o200k_harmony"])
def test_small_texts_match_tiktoken(shared_data, name):
    theirs, text = tiktoken.get_encoding(name), SAMPLE_TEXT + "<|fim_prefix|><|endofprompt|>"
    assert get_tokenizer(name).n_vocab == theirs.n_vocab
    assert get_tokenizer(name).encode(text, allowed_special="all") == theirs.encode(
        text, allowed_special="all"
    )


@pytest.mark.parametrize("name", ENCODINGS[1:])
@pytest.mark.parametrize("as_text", [False, True])
def test_the_fast_engine_matches_tiktoken_on_every_character(shared_data, write, name, as_text):
    codes = chain(range(32, 0xD800), range(0xE000, 0x34000))
    text = "".join(f" a{chr(code)}'s1" for code in codes) + SAMPLE_TEXT + "<|endofprompt|>"
    corpus = open_corpus(write(text), name, special_as_text=as_text)
    specials = {"disallowed_special": ()} if as_text else {"allowed_special": "all"}
    assert corpus.tokenizer._fast_engine is not None
    assert corpus.tokens.tolist() == tiktoken.get_encoding(name).encode(text, **specials)


@pytest.mark.parametrize("name", ENCODINGS[1:])
@settings(max_examples=300)
@given(start=awkward_texts, rest=awkward_texts)
def test_a_cut_never_changes_ids(shared_data, name, start, rest):
    cut, whole, theirs = last_cut_for_tiktoken(start), start + rest, tiktoken.get_encoding(name)
    parts = [
        theirs.encode(part, allowed_special="all") for part in (whole[:cut], whole[cut:], whole)
    ]
    assert parts[0] + parts[1] == parts[2]


@pytest.mark.parametrize("name", ENCODINGS)
def test_unbroken_runs(shared_data, name, monkeypatch):
    monkeypatch.setattr(ranked, "BLOCK_CHARACTERS", 6000)
    ours, theirs = get_tokenizer(name), tiktoken.get_encoding(name)
    runs = ["7" * 20_000, "٣" * 20_000, "\n" + " " * 20_000 + "x", "x" + " \n" * 9000, "aB" * 9000]
    for text in [*runs, ".\n" + " " * 20_000 + "\n", "\n" + "\t" * 20_000 + "x", "'s" * 9000]:
        blocks = [text[at : at + 3001] for at in range(0, len(text), 3001)]
        ids = ours.encode_chunks(list(ours.chunks(blocks, frozenset())), frozenset())[0]
        assert ids.tolist() == theirs.encode(text), repr(text[:9])


@pytest.fixture
def nothing_fetched(monkeypatch, tmp_path):
    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(registry, "_loaded", {})


def test_a_download_is_announced_and_kept(shared_data, nothing_fetched, cli, monkeypatch):
    table = (shared_data / P50K_TABLE).read_bytes()
    answers = [SimpleNamespace(content=table, raise_for_status=lambda: None)]
    monkeypatch.setattr("requests.get", lambda url, timeout: answers.pop())
    first = cli("tokenize", "--text", "a", "--tokenizer", "p50k_base")
    registry._loaded.clear()
    second = cli("tokenize", "--text", "a", "--tokenizer", "p50k_base")
    assert (first.err, second.err) == ("Downloading p50k_base…\n", "")
    assert first.out == second.out == "64\t'a'\n"


@pytest.mark.parametrize(("fault", "cause"), [("hangs", "no answer"), ("wrong bytes", "checksum")])
def test_a_failed_download_says_how_to_supply_the_file(
    nothing_fetched, cli, monkeypatch, fault, cause
):
    released = threading.Event()

    def get(url, timeout):
        released.wait(30 if fault == "hangs" else 0)
        return SimpleNamespace(content=b"a 1", raise_for_status=lambda: None)

    monkeypatch.setattr("requests.get", get)
    monkeypatch.setattr(downloads, "TIME_OUT_SECONDS", 0.2)
    outcome = cli("info", SAMPLE, "--tokenizer", "cl100k_base")
    released.set()
    assert outcome.status == 1
    assert cause in outcome.err
    assert "save it as" in outcome.err


def test_a_table_saved_by_hand_wins_over_a_damaged_one(shared_data, nothing_fetched, tmp_path):
    (tmp_path / (shared_data / P50K_TABLE).name).write_bytes(b"YQ== 0")
    (cache_folder() / "tokenizers").mkdir(parents=True)
    shutil.copy(shared_data / P50K_TABLE, cache_folder() / "tokenizers" / "p50k_base.tiktoken")
    assert get_tokenizer("p50k_edit").fingerprint == FINGERPRINTS["p50k_edit"]
