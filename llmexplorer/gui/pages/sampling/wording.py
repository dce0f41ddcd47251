"""Phrases that the parts of the Sampling page share."""

from collections.abc import Sequence


def listed(words: Sequence[str]) -> str:
    """Returns "a", "a and b", or "a, b and c"."""
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))
