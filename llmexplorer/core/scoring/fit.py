"""Whether a model can make sense of a tokenizer's IDs, in windows of some length."""

from llmexplorer.core.base.problems import Fix, Kind, Problem
from llmexplorer.core.model.facts import ModelFacts
from llmexplorer.core.tokenizers.base import Tokenizer
from llmexplorer.core.tokenizers.registry import get_tokenizer

_MOST_SPARE_ROWS = 2048  # a table is often padded to a round size


def misfit(facts: ModelFacts, tokenizer: Tokenizer, max_length: int) -> Problem | None:
    return _wrong_tokenizer(facts, tokenizer) or _beyond_context(facts, max_length)


def _wrong_tokenizer(facts: ModelFacts, tokenizer: Tokenizer) -> Problem | None:
    own = facts.tokenizer
    if own is None and tokenizer.n_vocab > facts.vocab_size:
        message = (
            f"{facts.name} knows {facts.vocab_size:,} tokens, and the tokenizer {tokenizer.name} "
            f"has {tokenizer.n_vocab:,}."
        )
        fix = Fix("Choose the one that it was trained on", asks=("tokenizer",))
        return Problem(Kind.WRONG_TOKENIZER, message, fix)
    if own is None or _has_the_same_ids(tokenizer, own, facts.vocab_size):
        return None
    message = (
        f"{facts.name} was trained with another tokenizer than {tokenizer.name}, so these IDs "
        f"mean other tokens to it."
    )
    fix = Fix("Use the model's tokenizer", {"tokenizer": own})
    return Problem(Kind.WRONG_TOKENIZER, message, fix)


def _has_the_same_ids(tokenizer: Tokenizer, own: str, vocab_size: int) -> bool:
    """One vocabulary may have several names, as GPT-2's has."""
    if tokenizer.source == own:
        return True
    if abs(tokenizer.n_vocab - vocab_size) > _MOST_SPARE_ROWS:
        return False
    return list(get_tokenizer(own).vocabulary.pieces) == list(tokenizer.vocabulary.pieces)


def _beyond_context(facts: ModelFacts, max_length: int) -> Problem | None:
    if max_length <= facts.context:
        return None
    message = (
        f"max_length {max_length:,} is beyond the context of {facts.name}, which is "
        f"{facts.context:,} tokens."
    )
    fix = Fix(f"Use max_length {facts.context}", {"max_length": facts.context})
    return Problem(Kind.BEYOND_CONTEXT, message, fix, {"context": facts.context})
