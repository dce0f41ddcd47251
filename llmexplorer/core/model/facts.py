"""What a model is and what it expects, as plain values that travel between processes."""

from dataclasses import dataclass

OTHER = -1  # in place of an ID: all the tokens that a trial's model did not keep


@dataclass(frozen=True)
class ModelFacts:
    name: str
    parameters: int
    layers: int
    heads: int  # 0 for a model without attention
    width: int
    context: int
    vocab_size: int
    device: str
    tokenizer: str | None  # its own, as `get_tokenizer` takes it, where that is known
    kept_tokens: int | None = None  # how many of the vocabulary a trial's model tells apart
    takes_heads: bool = False  # the book's files leave the number of heads to the user


@dataclass(frozen=True)
class Expectation:
    """What a model expects after one place. The last three are None without a target."""

    ids: tuple[int, ...]  # the likeliest first
    probabilities: tuple[float, ...]
    target_probability: float | None = None
    target_rank: int | None = None  # 1 for the likeliest
    target_loss: float | None = None
