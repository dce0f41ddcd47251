"""Give each group its share of the training tokens, by leaving out or repeating whole documents.

A group's target is its share of the total, rounded up. All its documents are used as often as the
whole group fits into the target, and `_filling` chooses the rest in a seeded order. A group keeps
its order within each pass. The groups are then interleaved, by how far through its group's tokens
each document's middle lies.
"""

import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from llmexplorer.core.base.arrays import Indices
from llmexplorer.core.base.errors import ExplorerError, SettingError
from llmexplorer.core.base.work import Progress, Work
from llmexplorer.core.columns.rules import holds
from llmexplorer.core.recipe.mixing.amounts import MOST_REPEATS, Shares, percent, rest_of
from llmexplorer.core.recipe.mixing.chance import split_mix
from llmexplorer.core.recipe.splits.splitting import Side

_FOR_MIX = 1 << 62  # added to the seed, so that the choice and the shuffle draw apart


class MixGroup(NamedTuple):
    """What a mix made of one group's training documents. Tokens count end-of-text and BOS."""

    rule: str | None  # None for the documents for which no rule holds
    name: str  # the rule, "the rest", or under a budget alone "all documents"
    share: float  # as asked for
    tokens_wanted: int
    documents_before: int
    tokens_before: int
    documents_after: int  # each counted once
    tokens_after: int  # with repeats

    @property
    def repeats(self) -> float:
        """How often its tokens are used on average: below 1, some are left out."""
        return self.tokens_after / max(1, self.tokens_before)


class Mixed(NamedTuple):
    places: Indices  # in the side, in the order of training and with repeats
    groups: tuple[MixGroup, ...]
    idle_rules: list[str]  # they hold for no document


def mixed(
    training: Side, lengths: Indices, mix: Shares, budget: int | None, seed: int
) -> Work[Mixed]:
    """Chooses from `training`, whose documents take up `lengths` in the export."""
    members, idle_rules = yield from _members(training, mix)
    rules = [*(rule for rule, _ in mix), None]
    shares = [*(Fraction(str(share)) for _, share in mix), rest_of(mix)]
    sizes = [int(lengths[places].sum()) for places in members]
    for rule, share, size in zip(rules, shares, sizes, strict=True):
        if share and not size:
            raise ExplorerError(_why_empty(rule, float(share), rule in idle_rules))
    total = budget or min(size / share for size, share in zip(sizes, shares, strict=True) if share)
    targets = [math.ceil(share * total) for share in shares]
    _refuse_too_many_repeats(members, sizes, targets)

    chosen, groups = [], []
    for rule, share, places, size, target in zip(
        rules, shares, members, sizes, targets, strict=True
    ):
        yield Progress("Mixing")
        passes, lacking = divmod(target, max(1, size))
        by_chance = places[np.argsort(split_mix(seed + _FOR_MIX, training.documents[places]))]
        extra = np.sort(by_chance[_filling(lengths[by_chance], lacking)])
        chosen.append(np.concatenate([np.tile(places, passes), extra]))
        if rule is not None or len(places):
            name = rule or ("the rest" if mix else "all documents")
            after = len(places) if passes else len(extra), passes * size + int(lengths[extra].sum())
            groups.append(MixGroup(rule, name, float(share), target, len(places), size, *after))
    return Mixed(_interleaved(chosen, lengths), tuple(groups), idle_rules)


def _members(training: Side, mix: Shares) -> Work[tuple[list[Indices], list[str]]]:
    """Returns each group's places in the side, the rest's last, and the idle rules."""
    members, idle_rules, is_left = [], [], np.ones(len(training), np.bool_)
    for rule, _ in mix:
        holding = yield from holds(training.cache, rule)
        is_member = holding[training.documents] & is_left
        members.append(np.flatnonzero(is_member))
        is_left &= ~is_member
        if not holding.any():
            idle_rules.append(rule)
    return [*members, np.flatnonzero(is_left)], idle_rules


def _why_empty(rule: str | None, share: float, is_idle: bool) -> str:
    if rule is None:
        return (
            f"The mix leaves {percent(share)} to the other documents, but its rules take every "
            f"training document. Make the shares add up to 100 %."
        )
    start = f"The mix gives {percent(share)} to '{rule}', but"
    if is_idle:
        return f"{start} that rule holds for no document. Check its name and its value."
    return (
        f"{start} no training document is left for it: each is dropped, is in validation, or "
        f"belongs to an earlier rule of the mix."
    )


def _refuse_too_many_repeats(members: list[Indices], sizes: list[int], targets: list[int]) -> None:
    repeats = sum(
        len(places) * (target - size) // size
        for places, size, target in zip(members, sizes, targets, strict=True)
        if target > size
    )
    if repeats > MOST_REPEATS:
        raise SettingError(
            f"The budget asks for about {repeats:,} repeats of documents, and the limit is "
            f"{MOST_REPEATS:,}. Lower it, or train for more epochs."
        )


def _filling(lengths: Indices, lacking: int) -> Indices:
    """Takes in turn each that still fits, and then, if tokens are lacking, the shortest other.

    >>> _filling(np.array([5, 9, 2, 4, 3]), 8).tolist()
    [0, 2, 4]
    """
    is_taken, waiting = np.zeros(len(lengths), np.bool_), np.arange(len(lengths))
    while lacking and len(waiting := waiting[lengths[waiting] <= lacking]):
        totals = lengths[waiting].cumsum()
        count = int(totals.searchsorted(lacking, "right"))
        is_taken[waiting[:count]] = True
        waiting, lacking = waiting[count:], lacking - int(totals[count - 1])
    if lacking:
        others = np.flatnonzero(~is_taken)
        is_taken[others[lengths[others].argmin()]] = True
    return np.flatnonzero(is_taken)


def _interleaved(groups: list[Indices], lengths: Indices) -> Indices:
    """Spreads each group evenly, so that a trainer that stops early has seen the same mix."""
    middles = []
    for places in groups:
        own = lengths[places]
        middles.append((own.cumsum() - own / 2) / max(1, own.sum()))
    return np.concatenate(groups)[np.argsort(np.concatenate(middles), kind="stable")]
