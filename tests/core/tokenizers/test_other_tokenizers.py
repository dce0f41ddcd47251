import json
import random
import sys
import threading
from itertools import chain
from types import SimpleNamespace

import pytest
import tiktoken
import tokenizers
from hypothesis import given, settings
from hypothesis import strategies as st

from llmexplorer import ExplorerError, get_tokenizer, open_corpus
from llmexplorer.core.analysis.comparison import align, spell
from llmexplorer.core.corpus import places
from llmexplorer.core.tokenizers import downloads, hf, ranked, registry
from llmexplorer.core.tokenizers.cuts import last_cut_for_tiktoken
from tests.support import AWKWARD, BERT, SAMPLE, SAMPLE_TEXT, SMOL

ENCODINGS = ["p50k_base", "cl100k_base", "o200k_base"]
awkward_texts = st.lists(st.sampled_from(AWKWARD), max_size=40).map("".join)


def own_ids(path, text):
    compiled = tokenizers.Tokenizer.from_file(path).compile()
    return compiled.encode(text, add_special_tokens=False, padding=None, truncation=None).ids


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
    table = (shared_data / "tiktoken-cache/ec7223a39ce59f226a68acc30dc1af2788490e15").read_bytes()
    answers = [SimpleNamespace(content=table, raise_for_status=lambda: None)]
    monkeypatch.setattr("requests.get", lambda url, timeout: answers.pop())
    first = cli("tokenize", "--text", "a", "--tokenizer", "p50k_base")
    registry._loaded.clear()
    second = cli("tokenize", "--text", "a", "--tokenizer", "p50k_base")
    assert (first.err, second.err) == ("Downloading p50k_base…\n", "")
    assert first.out == second.out == "64\t'a'\n"


@pytest.mark.parametrize("fault", ["hangs", "wrong bytes"])
def test_a_failed_download_says_how_to_supply_the_file(nothing_fetched, cli, monkeypatch, fault):
    released = threading.Event()

    def get(url, timeout):
        released.wait(30 if fault == "hangs" else 0)
        return SimpleNamespace(content=b"a 1", raise_for_status=lambda: None)

    monkeypatch.setattr("requests.get", get)
    monkeypatch.setattr(downloads, "TIME_OUT_SECONDS", 0.2)
    outcome = cli("info", SAMPLE, "--tokenizer", "cl100k_base")
    released.set()
    assert outcome.status == 1
    assert "save it as" in outcome.err


def test_a_failed_hub_download_says_how_to_supply_the_file(cli, monkeypatch):
    def refuse(*_):
        raise ConnectionError

    monkeypatch.setattr("huggingface_hub.hf_hub_download", refuse)
    outcome = cli("info", SAMPLE, "--tokenizer", "nobody/nothing")
    assert outcome.status == 1
    assert "save tokenizer.json" in outcome.err


@pytest.mark.parametrize("name", [SMOL, BERT])
def test_chunked_ids_are_the_tokenizers_own_for_the_whole_text(from_hub, name, monkeypatch):
    path, tokenizer = from_hub(name), get_tokenizer(name)
    monkeypatch.setattr(hf, "BLOCK_CHARACTERS", 2)
    kinds = [*AWKWARD, "[SEP]", "<|im_end|>", "ΟΔΟΣ", "\x00", "w" * 99]
    text = SAMPLE_TEXT + "".join(random.Random(0).choices(kinds, k=40_000))
    blocks = [text[at : at + 23] for at in range(0, len(text), 23)]
    chunks = list(tokenizer.chunks(blocks, tokenizer.all_specials))
    assert len(chunks) > 2000
    assert tokenizer.encode_chunks(chunks, tokenizer.all_specials)[0].tolist() == own_ids(
        path, text
    )


@pytest.mark.parametrize(("name", "separator"), [(SMOL, 2), (BERT, 102)])
def test_texts_are_separated_by_eos_or_else_sep(from_hub, write, name, separator):
    path = from_hub(name)
    corpus = open_corpus([write("Hello", "1"), write("World", "2")], name)
    expected = [*own_ids(path, "Hello"), separator, *own_ids(path, "World"), separator]
    assert corpus.tokens.tolist() == expected
    assert corpus.facts.text_bytes == 10


def test_a_lossy_tokenizer_shows_what_the_model_sees_and_keeps_lines(from_hub, write, cli_json):
    from_hub(BERT)
    corpus = open_corpus(path := write("\n\nCafé 🙂\n\n\nAkwirw\n"), BERT)
    assert corpus.text(0, len(corpus)) == " cafe[UNK] akwirw"
    assert [places.place_of(corpus, at).line for at in range(3)] == [3, 3, 6]
    assert places.token_at_line(corpus, 6) == 2
    assert cli_json("tokenize", path, "--tokenizer", BERT)["pieces"][1:4] == ["[UNK]", "ak", "##wi"]
    (split,) = cli_json("words", path, "--tokenizer", BERT)["split_words"]
    assert split == {"word": " akwirw", "ids": corpus.ids(2, 9), "count": 1}


def test_merges_of_a_hub_tokenizer_are_traced(from_hub, cli_json):
    path = from_hub(SMOL)
    result = cli_json("inspect", " unbelievably 12", "--tokenizer", SMOL)
    assert result["ids"] == own_ids(path, " unbelievably 12")
    assert len(result["merges"]) == len(" unbelievably 12") - len(result["ids"])


@pytest.fixture
def unusual(write):
    """Adds a token at the start, pads, truncates, has no separator, and is not safe to cut."""
    document = {
        "version": "1.0",
        "truncation": {
            "max_length": 2,
            "strategy": "LongestFirst",
            "stride": 0,
            "direction": "Right",
        },
        "added_tokens": [],
        "normalizer": {"type": "Prepend", "prepend": "b "},
        "pre_tokenizer": {"type": "Whitespace"},
        "model": {"type": "WordLevel", "vocab": {"?": 0, "a": 1, "b": 2}, "unk_token": "?"},
    }
    return write(json.dumps(document), "unusual.json")


def test_an_unproven_tokenizer_gets_whole_documents_up_to_a_limit(unusual, write, monkeypatch):
    assert open_corpus(write("a " * 400_000), unusual).tokens.tolist() == [2] + [1] * 400_000
    monkeypatch.setattr(hf, "LONGEST_UNCUT", 1000)
    with pytest.raises(ExplorerError, match=r"whole documents.*1,000"):
        open_corpus(write("b " * 501), unusual)
    with pytest.raises(ExplorerError, match="no end-of-text"):
        open_corpus([write("a", "1"), write("a", "2")], unusual)


def test_bad_tokenizers(cli, write, unusual, monkeypatch):
    def message(choice):
        outcome = cli("tokenize", "--text", "a", "--tokenizer", choice)
        assert outcome.status == 1
        return outcome.err

    assert "cl100k_base" in message("nonesuch")
    assert "not a tokenizer.json" in message(write("[1, 2]"))
    assert "not a usable" in message(write('{"model": {"type": "None"}}'))
    monkeypatch.setitem(sys.modules, "tokenizers", None)
    assert 'pip install ".[hf]"' in message(unusual)


@pytest.mark.parametrize("name", [SMOL, BERT])
def test_aligned_groups_cover_the_same_text(from_hub, name):
    from_hub(name)
    tokenizers_ = get_tokenizer(), get_tokenizer(name)
    both = [spell("The keeper's logbooks, from 1926: Akwirw ier.", each) for each in tokenizers_]
    groups = align(*both)
    assert len(groups) >= 9
    for side, spelling in enumerate(both):
        assert [at for group in groups for at in group[side]] == list(range(len(spelling.ids)))
    for group in groups:
        upper, lower = (
            tokenizer.decode(spelling.ids[at] for at in tokens).lower().replace(" ", "")
            for tokenizer, spelling, tokens in zip(tokenizers_, both, group, strict=True)
        )
        assert upper == lower
