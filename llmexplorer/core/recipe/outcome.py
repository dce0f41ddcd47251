"""What comes of following a recipe: two sides, laid end to end, and each document's fate."""

from dataclasses import dataclass
from enum import IntEnum
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from llmexplorer.core.base.arrays import Indices
from llmexplorer.core.cache.results import ResultCache
from llmexplorer.core.recipe.settings import (
    Recipe,
)
from llmexplorer.core.recipe.splits.splitting import (
    FileCounts,
    Side,
)
from llmexplorer.core.sampling.spec import SamplingSpec
from llmexplorer.core.sampling.streams.stream import Stream

if TYPE_CHECKING:  # they bring every step's code, which a start without a recipe does not need
    from llmexplorer.core.recipe.filtering import Filtered
    from llmexplorer.core.recipe.mixing.shares import MixGroup


class Fate(IntEnum):
    TRAIN = 0  # also a document that the validation cut falls inside
    VALIDATION = 1
    DROPPED = 2


@dataclass(frozen=True, eq=False)
class Outcome:
    cache: ResultCache  # with which another outcome is quick to make
    recipe: Recipe  # as in effect
    spec: SamplingSpec
    filtered: "Filtered"
    training: Side  # in order, with repeats
    validation: Side | None
    stream: Stream  # training, then validation
    cut: int | None  # the position at which validation starts
    fates: NDArray[np.uint8]
    leaked: Indices  # validation documents whose text is also in training
    validation_count: int  # of documents with that fate
    files: FileCounts | None  # of a cut by tokens
    uses: Indices | None  # with weights or a mix: how often each document is in training
    mix: "tuple[MixGroup, ...]" = ()

    @property
    def kept_count(self) -> int:
        """How many documents both sides have, each counted once."""
        return len(self.fates) - sum(removal.documents for removal in self.filtered.removals)


def is_same_task(
    recipe: Recipe, spec: SamplingSpec, other_recipe: Recipe, other_spec: SamplingSpec
) -> bool:
    """Tells whether the two have one outcome, as where only max_length differs."""
    return recipe == other_recipe and _what_counts(recipe, spec) == _what_counts(recipe, other_spec)


def _what_counts(recipe: Recipe, spec: SamplingSpec) -> tuple[object, ...]:
    seed = spec.seed if recipe.moves_documents else None
    of_loss = (spec.max_length, spec.loss) if recipe.model else None
    return spec.validation, spec.cuts_at_document, spec.by_document, spec.bos, seed, of_loss
