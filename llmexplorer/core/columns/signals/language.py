"""A text's language, by py3langid."""

from functools import cache
from typing import Any

import numpy as np

OPENING = 10_000  # the characters that decide


def language_of(text: str) -> str:
    """Returns an ISO 639-1 code, or nothing for a text without a letter."""
    opening = text[:OPENING]
    return str(_identifier().classify(opening)[0]) if any(map(str.isalpha, opening)) else ""


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE)
    identifier.set_languages([code for code in identifier.labels if len(code) == 2])
    identifier.nb_ptc = np.ascontiguousarray(identifier.nb_ptc)  # it is read by rows
    return identifier
