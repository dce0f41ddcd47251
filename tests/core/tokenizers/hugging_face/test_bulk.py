"""fastokens in place of `tokenizers` 0.x, which defines the IDs."""

import json
import unicodedata
from pathlib import Path

import pytest

from llmexplorer.core.tokenizers.hugging_face import tokenizer as hf_bulk
from llmexplorer.core.tokenizers.hugging_face.definition import Definition
from tests.core.tokenizers.hf_kinds import KINDS, definition, hard_text
from tests.support import SMOL, hugging_face

# Every character, but only some of those that are all alike.
ALIKE = ("Cn", "Co", "Lo")
CHARACTERS = [
    character
    for character in map(chr, [*range(0xD800), *range(0xE000, 0x20000)])
    if unicodedata.category(character) not in ALIKE or ord(character) % 16 == 0
]
TEXTS = [f"a{c}a {c}1{c}'{c} {c}{c}\u0323\n" for c in CHARACTERS if c != "ſ"]
TEXTS += [hard_text(seed, 30) for seed in range(300)]


def with_one_special_token(kind):
    source = json.loads(definition(*KINDS[kind]))
    return json.dumps(source | {"added_tokens": source["added_tokens"][:1]})


def encoder_of(source):
    return hf_bulk.BulkEncoder(source, Definition(json.loads(source)))


@pytest.fixture(autouse=True)
def at_any_size(monkeypatch):
    monkeypatch.setattr(hf_bulk, "BULK_CHARACTERS", 0)


@pytest.mark.parametrize("kind", ["llama 3", "qwen", SMOL])
def test_the_ids_are_the_librarys(from_hub, write, kind):
    path = Path(from_hub(SMOL)) if kind == SMOL else write(with_one_special_token(kind), "t.json")
    ids, counts = encoder_of(path.read_text(encoding="utf-8")).encode_each(TEXTS)
    expected = hugging_face(path).encode_batch_fast(TEXTS, add_special_tokens=False)
    assert counts.tolist() == list(map(len, expected))
    assert ids.tolist() == [each for encoding in expected for each in encoding.ids]


@pytest.mark.parametrize("kind", KINDS)
def test_untested_kinds_are_left_to_the_library(kind):
    assert encoder_of(definition(*KINDS[kind])).encode_each(["a"]) is None  # tokens that strip
    is_used = encoder_of(with_one_special_token(kind)).encode_each(["a"]) is not None
    assert is_used == (kind in ("llama 3", "qwen"))
