"""What the app asks of its model. The app imports this to name the calls, so torch comes late."""

import time
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from llmexplorer.core.base.arrays import Indices
from llmexplorer.core.model.facts import Expectation

if TYPE_CHECKING:
    from llmexplorer.core.model.language_model import LanguageModel


class Guess(NamedTuple):
    expectation: Expectation
    is_pooled: bool  # a trial's model takes the target for "any other token"


Guesses = list[Guess]  # for each column of a window


def timed_losses(
    model: "LanguageModel", inputs: Indices, targets: Indices, position_ids: Indices
) -> tuple[NDArray[np.float32], float]:
    """Returns the losses and the seconds that they took, from which longer jobs are estimated."""
    from llmexplorer.core.model.losses import token_losses

    start = time.perf_counter()
    losses = token_losses(model, inputs, targets, position_ids)
    return losses, time.perf_counter() - start


def guesses_for(
    model: "LanguageModel", inputs: Indices, targets: Indices, position_ids: Indices
) -> Guesses:
    """Returns what the model expects at each place of the first row."""
    from llmexplorer.core.model.losses import expectations

    places = [(0, column) for column in range(inputs.shape[1])]
    found = expectations(model, inputs, position_ids, places, targets)
    is_pooled = np.zeros(len(places), np.bool_)
    if model.kept_ids is not None:
        is_pooled = ~np.isin(targets[0], model.kept_ids.cpu().numpy())
    return list(map(Guess, found, is_pooled.tolist()))
