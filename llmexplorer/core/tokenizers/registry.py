"""From a tokenizer's name to the tokenizer."""

from functools import cache

from llmexplorer.core.errors import ExplorerError
from llmexplorer.core.resources import resource
from llmexplorer.core.tokenizers.base import Tokenizer
from llmexplorer.core.tokenizers.byte_level import GPT2_ALPHABET
from llmexplorer.core.tokenizers.ranked import from_merges


def get_tokenizer(name: str = "gpt2") -> Tokenizer:
    """A tokenizer with tiktoken's `encode`, `decode` and `n_vocab`."""
    if name != "gpt2":
        raise ExplorerError(f"There is no tokenizer named {name!r}. Use gpt2.")
    return _gpt2()


@cache
def _gpt2() -> Tokenizer:
    merges = resource("gpt2/merges.txt").read_text(encoding="utf-8").split("\n")[1:-1]
    return from_merges("gpt2", GPT2_ALPHABET, merges)
