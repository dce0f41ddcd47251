"""A model's guesses in words, the same in every view."""

from llmexplorer.core.base.visible import visible_bytes
from llmexplorer.core.model.facts import OTHER
from llmexplorer.core.tokenizers.vocabulary import Vocabulary


def guess_text(vocabulary: Vocabulary, token_id: int) -> str:
    """A trial pools its rare tokens, and a model may have more rows than its tokenizer has IDs."""
    if token_id == OTHER:
        return "any other"
    if token_id >= len(vocabulary):
        return f"ID {token_id}"
    return visible_bytes(vocabulary.pieces[token_id])


def chance_text(probability: float) -> str:
    return f"{100 * probability:.1f} %" if probability >= 0.0005 else "below 0.1 %"
