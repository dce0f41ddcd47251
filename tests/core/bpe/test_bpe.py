import csv
import json
import re
import sys
from collections import Counter
from itertools import pairwise

import pytest
import regex
from hypothesis import example, given, settings
from hypothesis import strategies as st
from tiktoken_ext.openai_public import r50k_pat_str

from llmexplorer import get_tokenizer, open_corpus
from llmexplorer.core.analysis import split_words
from llmexplorer.core.base.work import finish
from llmexplorer.core.bpe import trained
from llmexplorer.core.bpe.trace import merge_bytes, parents_of, trace_text
from llmexplorer.core.bpe.training import learn_merges
from llmexplorer.core.bpe.word_level import build_word_level, split_into_words
from llmexplorer.core.corpus import passages
from tests.support import AWKWARD, SAMPLE, SAMPLE_TEXT, gpt2_ids, hugging_face, reference_gpt2

texts = st.text() | st.lists(st.sampled_from(AWKWARD), max_size=30).map("".join)
LOW = "\n".join(["low"] * 5 + ["lower"] * 2 + ["newest"] * 6 + ["widest"] * 3)


def plain_pre_tokens(text):
    parts = text.split("<|endoftext|>")
    return [
        word for part in parts for word in regex.findall(r50k_pat_str.replace("$", r"\Z"), part)
    ]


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
    parts = [part for word in words for part in merge_bytes(word.encode(), tokenizer)[1]]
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


@pytest.mark.parametrize("block", [7, 1 << 17])
def test_split_words_match_a_plain_count(cli_json, monkeypatch, block):
    monkeypatch.setattr(passages, "_BLOCK_TOKENS", block)
    counts = Counter(plain_pre_tokens(SAMPLE_TEXT))
    expected = {word: (gpt2_ids(word), n) for word, n in counts.items() if len(gpt2_ids(word)) > 1}
    result = cli_json("words", SAMPLE)
    assert {row["word"]: (row["ids"], row["count"]) for row in result["split_words"]} == expected
    spent = [len(row["ids"]) * row["count"] for row in result["split_words"]]
    assert spent == sorted(spent, reverse=True)
    assert result["word_tokens"] == len(books_split(SAMPLE_TEXT.replace("<|endoftext|>", " ")))


def test_counting_says_when_it_stops_early(cli, monkeypatch):
    monkeypatch.setattr(passages, "_BLOCK_TOKENS", 100)
    monkeypatch.setattr(split_words, "MOST_DISTINCT_WORDS", 100)
    assert "Counted in the first 25 %" in cli("words", SAMPLE).err


def test_no_csv_cell_is_a_formula(cli, write, tmp_path):
    source, out = write('=@=@ +@+@ -@-@\n@@=+ "=@ \t\t\tx naïveté'), tmp_path / "words.csv"
    assert cli("words", source, "--csv", out).status == 0
    with out.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.reader(file))
    assert {"'=@=@", "' +@+@", " naïveté"} <= {row[0] for row in rows}
    assert not any(cell.strip().startswith(tuple("=+-@")) for row in rows for cell in row)
    assert cli("words", source, "--csv", out).status == 1
    assert "is a source" in cli("words", source, "--csv", source, "--force").err


def books_split(text):
    return [part for part in re.split(r"([,.:;?_!\"()']|--|\s)", text) if part.strip()]


@given(st.text("ab-- \n,'_\x1c\xa0"))
def test_words_are_split_as_in_the_book(text):
    assert split_into_words(text) == books_split(text)


def test_the_word_level_vocabulary_of_the_verdict(verdict):
    words = finish(build_word_level(open_corpus(verdict)))
    assert (words.word_tokens, words.distinct_words) == (4690, 1130)
    ids = words.encode("Hello, do you like tea? <|endoftext|> In")[0]
    assert ids == [1131, 5, 355, 1126, 628, 975, 10, 1130, 55]


def plain_training(word_counts, most):
    words, steps = [(list(word), count) for word, count in word_counts.items()], []
    while len(steps) < most:
        pairs = Counter()
        for word, count in words:
            for pair in pairwise(word):
                pairs[pair] += count
        if not pairs:
            break
        ranked = sorted(pairs.items(), key=lambda item: (-item[1], item[0]))
        for word, _ in words:
            at = 0
            while at < len(word) - 1:
                if tuple(word[at : at + 2]) == ranked[0][0]:
                    word[at : at + 2] = [256 + len(steps)]
                at += 1
        steps.append((ranked[:5], sum(len(word) * count for word, count in words)))
    return steps


@settings(max_examples=300)
@given(st.dictionaries(st.text("abc", min_size=1, max_size=12).map(str.encode), st.integers(1, 5)))
def test_training_matches_a_plain_loop(word_counts):
    steps = finish(learn_merges(word_counts, 30))
    assert [(step.leaders, step.tokens_after) for step in steps] == plain_training(word_counts, 30)


def test_the_worked_example(cli_json, write, tmp_path):
    result = cli_json("train", write(LOW), "--vocab-size", 261, "-o", tmp_path / "t.json")
    assert [tuple(merge.values()) for merge in result["merges"]] == [
        ("es", 9),
        ("est", 9),
        ("lo", 7),
        ("low", 7),
    ]


def test_training_stops_when_no_pair_is_left_and_never_crosses_documents(cli_json, write, tmp_path):
    paths = write("ab<|endoftext|>ab", "1"), write("c", "2")
    result = cli_json("train", *paths, "--vocab-size", 300, "-o", tmp_path / "t.json")
    assert (result["merges"], result["vocab_size"]) == ([{"token": "ab", "count": 2}], 258)
    assert "No pair is left" in result["warnings"][0]


def test_a_large_corpus_is_sampled_evenly(write, monkeypatch):
    monkeypatch.setattr(trained, "MOST_TRAINING_BYTES", 40_000)
    result = finish(trained.train(open_corpus(write("cat " * 50_000 + "dog " * 50_000)), 263))
    assert {b" cat", b" dog"} <= set(result.vocabulary.pieces)
    assert result.lengths[0] == pytest.approx(40_000, rel=0.05)
    assert "even sample" in result.notes[0]


def test_the_saved_tokenizer_gives_the_same_ids_everywhere(cli_json, tmp_path, monkeypatch):
    cli_json("train", SAMPLE, "--vocab-size", 700, "-o", out := tmp_path / "t.json")
    theirs = hugging_face(out)
    assert (theirs.get_vocab_size(), theirs.token_to_id("<|endoftext|>")) == (700, 699)
    monkeypatch.setitem(sys.modules, "tokenizers", None)  # ours needs no extra
    ours = get_tokenizer(out)
    for text in (SAMPLE_TEXT, "".join(AWKWARD), SAMPLE_TEXT[::-1] * 450):
        assert ours.encode(text, allowed_special="all") == theirs.encode(text).ids
    result = finish(trained.train(open_corpus(SAMPLE), 700))
    first = SAMPLE_TEXT.split("<|")[0]
    assert result.split(first, 443) == ours.encode(first)
    assert result.split(first, 0) == list(first.encode())
    assert result.lengths[-1] == cli_json("info", SAMPLE, "--tokenizer", out)["tokens"] - 1


def test_train_replaces_only_its_own_files(cli, write, tmp_path):
    def train(out, *more):
        return cli("train", SAMPLE, "--vocab-size", 260, "-o", out, *more).status

    out, other = tmp_path / "t.json", write(json.dumps({"my": "notes"}), "notes.json")
    assert [train(out), train(out), train(out, "--force"), train(other, "--force")] == [0, 1, 0, 1]
    assert train(tmp_path / "u.json", "--vocab-size", 256) == 2
