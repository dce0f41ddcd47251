"""What to search for. The app's first screen needs this, and none of the searching."""

from typing import Literal, NamedTuple


class Query(NamedTuple):
    text: str
    kind: Literal["text", "regex", "ids", "word"] = "text"  # "word": IDs that are a whole pre-token
    ignore_case: bool = False
