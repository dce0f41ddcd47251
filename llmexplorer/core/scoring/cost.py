"""How long a model will take, to say so before it starts. The figures are rough."""

import os
from typing import TYPE_CHECKING

from llmexplorer.core.base.units import counted, format_duration

if TYPE_CHECKING:
    from llmexplorer.core.model.facts import ModelFacts

ANNOUNCED = "This will take"  # front ends show every stage that starts so
_LONG_SECONDS = 5
_OPERATIONS_OF_A_CORE = 4.5e10  # in a second, in float32
_OPERATIONS_OF_A_GPU = 3e12
_MOST_USEFUL_CORES = 8
_SOFTMAX_OPERATIONS = 100  # what one entry's exponential is worth


def seconds_for(facts: "ModelFacts", tokens: int, max_length: int) -> float:
    """Each token meets every weight of the layers, the tokens before it, and the vocabulary."""
    layers = facts.layers * facts.width * (24 * facts.width + 2 * max_length)
    head = facts.vocab_size * (2 * facts.width + _SOFTMAX_OPERATIONS)
    cores = min(os.cpu_count() or 1, _MOST_USEFUL_CORES)
    speed = cores * _OPERATIONS_OF_A_CORE if facts.device == "cpu" else _OPERATIONS_OF_A_GPU
    return tokens * (layers + head) / speed


def cost_line(facts: "ModelFacts", tokens: int, max_length: int) -> str:
    """Returns words such as "about 3 min on cpu"."""
    return f"about {format_duration(seconds_for(facts, tokens, max_length))} on {facts.device}"


def stage_of(facts: "ModelFacts", tokens: int, max_length: int) -> str:
    """Returns what to call the job in reports of progress. A long one says its cost."""
    if seconds_for(facts, tokens, max_length) < _LONG_SECONDS:
        return "Scoring"
    cost = cost_line(facts, tokens, max_length)
    return f"{ANNOUNCED} {cost}: scoring {counted(tokens, 'token')} with {facts.name}"
