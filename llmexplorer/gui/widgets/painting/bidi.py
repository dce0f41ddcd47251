"""The Unicode bidirectional algorithm in small, with clusters for characters."""

from collections.abc import Sequence
from itertools import groupby

from llmexplorer.core.tokenizers.clusters import RIGHT_TO_LEFT

LEFT, RIGHT, NUMBER, NEUTRAL = "L", "R", "1", " "


def kind_of(text: str) -> str:
    if RIGHT_TO_LEFT.search(text):
        return RIGHT
    if any(map(str.isalpha, text)):
        return LEFT
    return NUMBER if any(map(str.isdigit, text)) else NEUTRAL


def base_direction(texts: Sequence[str]) -> str:
    """Returns the way that a paragraph runs, which is that of its first letter."""
    return next((kind for kind in map(kind_of, texts) if kind in (LEFT, RIGHT)), LEFT)


def levels_of(texts: Sequence[str], base: str) -> list[int]:
    """Returns a level for each text.

    0 runs left to right, 1 right to left, and 2 left to right inside that.
    """
    kinds = list(map(kind_of, texts))
    # A number runs left to right, but keeps its place among the words before it.
    sides, last = [], base
    for kind in kinds:
        last = kind if kind in (LEFT, RIGHT) else last
        sides.append(NEUTRAL if kind == NEUTRAL else last)
    levels = []
    for at, (kind, side) in enumerate(zip(kinds, sides, strict=True)):
        if kind == NEUTRAL:  # punctuation and space follow their neighbours, if those agree
            before = next((each for each in reversed(sides[:at]) if each != NEUTRAL), base)
            after = next((each for each in sides[at:] if each != NEUTRAL), base)
            side = before if before == after else base
            if kinds[max(0, at - 1) : at + 2] == [NUMBER, NEUTRAL, NUMBER] and texts[at] in ".,:/-":
                kind = NUMBER
        is_embedded = RIGHT in (base, side) and (kind == NUMBER or side == LEFT)
        levels.append(2 if is_embedded else int(side == RIGHT))
    return levels


def visual_order(texts: Sequence[str], levels: Sequence[int]) -> list[int]:
    """Returns the positions of the texts as they stand from left to right."""
    # Each run at level 2 moves as one. The space beside a number is not part of its run.
    units: list[list[int]] = []
    for at, level in enumerate(levels):
        joins = at > 0 and level == levels[at - 1] == 2
        if joins and texts[at].startswith(" "):
            joins = LEFT in (kind_of(texts[member]) for member in units[-1])
        if joins:
            units[-1].append(at)
        else:
            units.append([at])
    order: list[int] = []
    for is_reversed, group in groupby(units, lambda unit: levels[unit[0]] > 0):
        run = list(group)
        for unit in reversed(run) if is_reversed else run:
            order += unit
    return order
