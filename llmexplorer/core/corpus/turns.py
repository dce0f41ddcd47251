"""Who speaks at a token, and where the answers are. Each look-up is a binary search."""

from bisect import bisect_left, bisect_right
from typing import NamedTuple

from llmexplorer.core.base.arrays import Indices, Records
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.sources.texts import ROLES


class Turn(NamedTuple):
    role: str
    tokens: range  # with the template's wording
    said: range  # without it


def has_dialogue(corpus: Corpus) -> bool:
    """Returns whether there are turns, or at least the answers that an export keeps of them."""
    tables = corpus.tables
    return bool(len(tables.turns) or len(tables.answers) or len(tables.masked))


def turn_starts(corpus: Corpus, tokens: range) -> Indices:
    """Returns those of `tokens` that start a turn."""
    starts: Indices = corpus.tables.turns["start"]
    return starts[bisect_left(starts, tokens.start) : bisect_left(starts, tokens.stop)]


def turn_at(corpus: Corpus, token_index: int) -> Turn | None:
    turns = corpus.tables.turns
    position = bisect_right(turns["start"], token_index) - 1
    if position < 0:
        return None
    start, said_start, said_stop, role = turns[position].item()
    stop = corpus.document(corpus.document_of(start)).stop
    if position + 1 < len(turns):
        stop = min(stop, int(turns["start"][position + 1]))
    if token_index >= stop:  # plain text that follows a conversation
        return None
    return Turn(ROLES[role], range(start, stop), range(said_start, said_stop))


def overlapping(table: Records, tokens: range) -> list[range]:
    """Returns, whole, the rows of `answers` or of `masked` that hold any of these tokens."""
    first = bisect_right(table["stop"], tokens.start)
    stop = bisect_left(table["start"], tokens.stop, first)
    return [range(*each) for each in table[first:stop].tolist()]


def first_question(corpus: Corpus, document: range) -> range | None:
    """Returns what the user says first, which tells one conversation from the next."""
    turns, user = corpus.tables.turns, ROLES.index("user")
    for position in range(bisect_left(turns["start"], document.start), len(turns)):
        start, said_start, said_stop, role = turns[position].item()
        if start >= document.stop:
            break
        if role == user and said_start < said_stop:
            return range(said_start, said_stop)
    return None


def text_before_marker(corpus: Corpus, tokens: range) -> str:
    """Returns the tokens' text, less the `<` of a marker such as `<|im_end|>` that follows.

    A tokenizer that lacks the marker makes one token of a full stop and that `<`.
    """
    text = corpus.text(tokens.start, tokens.stop)
    is_at_marker = corpus.text(tokens.stop, tokens.stop + 1).startswith("|")
    return text.removesuffix("<") if is_at_marker else text
