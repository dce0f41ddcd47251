"""The items of a test set, by how many documents each drops."""

from typing import NamedTuple

import numpy as np

from llmexplorer.core.base.arrays import Flags
from llmexplorer.core.recipe.filtering import Filtered
from llmexplorer.core.recipe.settings import Step


class OverlapItem(NamedTuple):
    """A record or a line of a test set."""

    step: Step
    label: str  # "quiz.jsonl : 12"
    opening: str  # of its string that drops the most
    documents: int


def overlap_items(filtered: Filtered, step: Step) -> list[OverlapItem]:
    """Returns the items that drop a document, the costliest first. Other steps have none."""
    overlaps = filtered.overlaps.get(step)
    if overlaps is None:
        return []
    strings, counts = np.unique(filtered.matched[_dropped_by(filtered, step)], return_counts=True)
    totals: dict[str, int] = {}
    openings: dict[str, str] = {}
    order = np.argsort(-counts, kind="stable")
    for string, count in zip(strings[order].tolist(), counts[order].tolist(), strict=True):
        label = overlaps.labels[string]
        totals[label] = totals.get(label, 0) + count
        openings.setdefault(label, overlaps.openings[string])
    labels = sorted(totals, key=lambda label: -totals[label])
    return [OverlapItem(step, label, openings[label], totals[label]) for label in labels]


def documents_of(filtered: Filtered, item: OverlapItem) -> Flags:
    overlaps = filtered.overlaps.get(item.step)
    labels = overlaps.labels if overlaps else {}
    strings = [string for string, label in labels.items() if label == item.label]
    return _dropped_by(filtered, item.step) & np.isin(filtered.matched, strings)


def _dropped_by(filtered: Filtered, step: Step) -> Flags:
    places = [place for place, removal in enumerate(filtered.removals) if removal.step == step]
    return np.isin(filtered.dropped_by, places)
