import pickle
import random

import tiktoken

from llmexplorer import get_tokenizer
from llmexplorer.core.tokenizers.sparing import sparing
from tests.support import SAMPLE_TEXT


def test_it_gives_tiktokens_ids_and_builds_no_engine(shared_data):
    reference, original = tiktoken.get_encoding("cl100k_base"), get_tokenizer("cl100k_base")
    tokenizer = sparing(original)
    vars(tokenizer).pop("_reference", None)  # another test may have built it
    parts, chance = (
        [*"ab'sSſ \n\r\t\x1c\x85\xa019é世😀İ/", "<|endoftext|>", "'LL"],
        random.Random(1),
    )
    texts = [SAMPLE_TEXT, *("".join(chance.choices(parts, k=20)) for _ in range(300))]
    for text in texts:
        assert tokenizer.encode_array(text).tolist() == reference.encode(
            text, allowed_special="all"
        )
        plain = tokenizer.encode_array(text, frozenset())
        assert plain.tolist() == reference.encode_ordinary(text)
    assert "_reference" not in vars(tokenizer)
    assert tokenizer.encode_array("acgt" * 500).tolist() == reference.encode("acgt" * 500)
    assert type(pickle.loads(pickle.dumps(tokenizer))) is type(original)
