"""These run with the installed `tokenizers`, and the last runs the others again with 1.x."""

import json
import os
import random
import sys
from pathlib import Path

import pytest
import tokenizers

from llmexplorer import ExplorerError, get_tokenizer, open_corpus
from llmexplorer.core.analysis.comparison import align, spell
from llmexplorer.core.corpus import places
from llmexplorer.core.tokenizers.byte_level import BYTE_ALPHABET
from llmexplorer.core.tokenizers.hugging_face import borders
from tests.support import AWKWARD, BERT, ROOT, SAMPLE_TEXT, SMOL, hugging_face, python

IS_VERSION_1 = not tokenizers.__version__.startswith("0.")


def own_ids(path, text):
    return hugging_face(path).encode(text, add_special_tokens=False).ids


@pytest.mark.parametrize(
    ("name", "fingerprint"),
    [
        (BERT, "b9128c4159d9a66fc24860f0a5cc568119173d50a0aa7d2fcb58ad6fa368bb78"),
        (SMOL, "920bc34260a1cb56ccf934e5264fcb4b7618da5b53aa817a466bc9caec4085f0"),
    ],
)
def test_a_fingerprint_never_changes(from_hub, name, fingerprint):
    from_hub(name)
    assert get_tokenizer(name).fingerprint == fingerprint


def test_special_tokens_are_text_only_in_the_call_that_asks(from_hub):
    from_hub(BERT)
    bert = get_tokenizer(BERT)
    for _ in range(2):
        assert bert.encode("a [SEP]", disallowed_special=()) == [1037, 1031, 19802, 1033]
        assert bert.encode("a [SEP]", allowed_special="all") == [1037, 102]
    assert bert.decode([1037, 102]) == "a [SEP]"


@pytest.mark.parametrize("name", [SMOL, BERT])
def test_chunked_ids_are_the_tokenizers_own_for_the_whole_text(from_hub, name, monkeypatch):
    path, tokenizer = from_hub(name), get_tokenizer(name)
    monkeypatch.setattr(borders, "CHUNK_CHARACTERS", 1)
    monkeypatch.setattr(borders, "CONTEXT_CHARACTERS", 8)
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
    """Adds a token at the start, pads, truncates, and has no separator."""
    document = {
        "version": "1.0",
        "truncation": {
            "max_length": 2,
            "strategy": "LongestFirst",
            "stride": 0,
            "direction": "Right",
        },
        "padding": {
            "strategy": "BatchLongest",
            "direction": "Right",
            "pad_to_multiple_of": 64,
            "pad_id": 0,
            "pad_type_id": 0,
            "pad_token": "?",
        },
        "added_tokens": [],
        "normalizer": {"type": "Prepend", "prepend": "b "},
        "pre_tokenizer": {"type": "Whitespace"},
        "model": {"type": "WordLevel", "vocab": {"?": 0, "a": 1, "b": 2}, "unk_token": "?"},
    }
    return write(json.dumps(document), "unusual.json")


def test_a_long_text_gets_its_prefix_once_and_no_padding(unusual, write):
    assert open_corpus(write("a " * 400_000), unusual).tokens.tolist() == [2] + [1] * 400_000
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
    broken = {"type": "Precompiled", "precompiled_charsmap": None}
    document = json.loads(unusual.read_text()) | {"normalizer": broken}
    assert "not a usable" in message(write(json.dumps(document)))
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


def test_a_file_saved_by_version_1_opens_or_asks_for_that_version(write):
    words = {"Regex": {"pattern": " ?[a-z]+", "syntax": "fancy_regex"}}
    vocabulary = {token: token_id for token_id, token in enumerate([*BYTE_ALPHABET, "ab"])}
    document = {
        "version": "2.0",
        "added_tokens": [],
        "pre_tokenizer": {"type": "Split", "pattern": words},
        "model": {"type": "BPE", "byte_level": True, "vocab": vocabulary, "merges": [["a", "b"]]},
    }
    path = write(json.dumps(document), "new.json")
    if IS_VERSION_1:
        assert get_tokenizer(path).encode("ab a") == [256, 32, 97]
        assert get_tokenizer(path).pre_tokens("ab a") == ["ab", " a"]
    else:
        with pytest.raises(ExplorerError, match="tokenizers>=1"):
            get_tokenizer(path)


@pytest.mark.parametrize(
    "name", ["tokenizer.json", "tokenizer_config.json", "special_tokens_map.json"]
)
@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (os.mkfifo, "pipe or a device"),
        (lambda path: path.symlink_to(os.devnull), "pipe or a device"),
        (Path.mkdir, "it is a folder"),
    ],
    ids=["pipe", "device", "folder"],
)
def test_what_is_no_file_is_refused(unusual, name, make, cause):
    folder = unusual.parent
    if name != "tokenizer.json":
        unusual.rename(folder / "tokenizer.json")
    make(folder / name)
    choices = (
        [folder] if (folder / "tokenizer.json").is_dir() else [folder, folder / "tokenizer.json"]
    )
    for choice in choices:
        with pytest.raises(ExplorerError, match=f"{name}.*{cause}"):
            get_tokenizer(choice)


def test_all_of_this_holds_with_version_1(request):
    folder = Path(sys.prefix, "tokenizers-1")
    if not folder.is_dir():
        pytest.skip("`make test` installs tokenizers 1.x for this test")
    env = os.environ | {"PYTHONPATH": str(folder)}
    version = python("-c", "import tokenizers; print(tokenizers.__version__)", env=env)
    assert version.stdout.startswith("1.")
    others = ["-k", f"not {request.node.name}", "-p", "no:cacheprovider"]
    files = [__file__, Path(__file__).with_name("test_chunks.py")]
    result = python("-m", "pytest", "-q", *files, *others, env=env, cwd=ROOT)
    assert result.returncode == 0, result.stdout
