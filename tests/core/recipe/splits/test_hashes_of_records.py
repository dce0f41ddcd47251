"""A record's hash is that of its text without its last end-of-text, under any tokenizer."""

import hashlib
import json

import pytest

from llmexplorer import open_corpus
from llmexplorer.core.base.work import finish
from llmexplorer.core.recipe.splits.hashing import text_hashes
from tests.bos_tokenizers import save_tokenizer


@pytest.mark.parametrize("end", ["<|endoftext|>", "</s>"])
def test_end_of_text_inside_and_after_a_record(write, tmp_path, end):
    said = ["a b", f"a{end}b", "c", f"c{end}d"]
    texts = [*said[:2], *(text + end for text in said[2:])]
    path = write("".join(json.dumps({"text": text}) + "\n" for text in texts), "texts.jsonl")
    corpus = open_corpus(path, save_tokenizer(tmp_path / "t") if end == "</s>" else None)
    expected = [int.from_bytes(hashlib.sha256(text.encode()).digest()[:8]) for text in said]
    assert finish(text_hashes(corpus)).tolist() == expected
