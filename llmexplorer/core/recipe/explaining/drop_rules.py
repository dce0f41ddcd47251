"""Rules that name the documents behind something seen: a search, a file, a text or a dip.

Each function returns a rule's text, or raises `NoRule` with the reason why there can be none.
"""

import math
import string

import numpy as np

from llmexplorer.core.analysis.search import Hits
from llmexplorer.core.analysis.statistics import stretch_length
from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.patterns import compile_pattern
from llmexplorer.core.columns.registry import all_file_names
from llmexplorer.core.columns.rule_syntax import Rule
from llmexplorer.core.columns.rules import file_rule
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.corpus.documents import text_length, text_lengths
from llmexplorer.core.corpus.places import source_of

LONGEST_TEXT = 10_000  # characters: a rule must still fit into a command
_LONGEST_OUTLINED = 200_000  # characters
_END_LENGTH = 100  # characters that an outline quotes from each end
_MOST_COMPARED = 5_000  # documents
_TOO_LONG = "This text is too long for a rule. Search for a part, and drop the hits."
_MOST_TOKENS_MEASURED = 1 << 21
_DIP = 0.8  # of the corpus's bytes per token
_SECONDS_TO_PROBE = 0.02
_ESCAPES = {"\n": r"\n", "\r": r"\r", "\t": r"\t"} | {c: f"\\{c}" for c in r"\.^$*+?{}[]|()"}


class NoRule(ExplorerError):
    pass


def escaped(text: str) -> str:
    """Returns a pattern for this very text, on one line and with no more escapes than it needs."""
    return "".join(_ESCAPES.get(each) or _spelled(each) for each in text)


def _spelled(character: str) -> str:
    if character.isprintable():
        return character
    code = ord(character)
    return f"\\u{code:04x}" if code <= 0xFFFF else f"\\U{code:08x}"


def rule_for_hits(corpus: Corpus, hits: Hits) -> str:
    query = hits.query
    if query is None or not len(hits.listed):
        raise NoRule("There are no hits.")
    if query.kind in ("ids", "word"):
        raise NoRule("A rule reads text, not token IDs. Search for the text to drop by it.")
    first = hits.tokens(0)
    if corpus.ids(first.start, first.start + 1) == [corpus.tokenizer.end_of_text]:
        raise NoRule("The end-of-text token is no part of a document's text.")
    pattern = query.text if query.kind == "regex" else escaped(query.text)
    if query.ignore_case:
        pattern = f"(?i){pattern}"
    around = corpus.text(max(0, first.start - 50), first.start + 50)
    if query.kind == "regex" and _matches_nothing_in(pattern, ["", string.printable, around]):
        raise NoRule("This pattern also matches where there is no hit. Use + in place of *.")
    return str(Rule("text", "~", pattern))


def _matches_nothing_in(source: str, texts: list[str]) -> bool:
    """Tells whether a match is empty, which a search leaves out and a rule does not."""
    pattern = compile_pattern(source)
    try:
        found = [pattern.finditer(text, timeout=_SECONDS_TO_PROBE) for text in texts]
        return any(not match[0] for matches in found for match in matches)
    except TimeoutError:
        return False


def rule_for_file(corpus: Corpus, token_index: int) -> str:
    _refuse_held_out(corpus, token_index)
    return str(file_rule(source_of(corpus, token_index), all_file_names(corpus)))


def rule_for_text(corpus: Corpus, document: int, length: int) -> str:
    """Names all documents with the text of this one, which has `length` tokens."""
    start = corpus.document(document).start
    _refuse_held_out(corpus, start)
    if length > _LONGEST_OUTLINED:
        raise NoRule(_TOO_LONG)
    text = document_text(corpus, document)
    if len(text) > LONGEST_TEXT:
        return str(Rule("text", "~", _outline(corpus, document, text)))
    if text.isprintable():
        return str(Rule("text", "=", text))
    return str(Rule("text", "~", rf"\A{escaped(text)}\Z"))


def document_text(corpus: Corpus, document: int, errors: str = "surrogateescape") -> str:
    start = corpus.document(document).start
    ids = corpus.tokens[start : start + text_length(corpus, document)]
    return corpus.tokenizer.vocabulary.bytes_of(ids).decode("utf-8", errors)


def _outline(corpus: Corpus, document: int, text: str) -> str:
    """Returns a pattern for the two ends and the length of a text that is too long to quote.

    It is refused if it fits another text that has the same first tokens and a similar token count.
    """
    lengths = text_lengths(corpus)
    length = int(lengths[document])
    similar = np.flatnonzero((lengths >= length * 0.8) & (lengths <= length * 1.25))
    if len(text) > _LONGEST_OUTLINED or len(similar) > _MOST_COMPARED:
        raise NoRule(_TOO_LONG)
    opening, ending = text[:_END_LENGTH], text[-_END_LENGTH:]
    start = corpus.document(document).start
    ours = corpus.tokens[start : start + length]
    for other in similar.tolist():
        start = corpus.document(other).start
        theirs = corpus.tokens[start : start + int(lengths[other])]
        if np.array_equal(ours[:8], theirs[:8]) and not np.array_equal(ours, theirs):
            rival = document_text(corpus, other)
            if len(rival) == len(text) and rival.startswith(opening) and rival.endswith(ending):
                raise NoRule("Another text differs only in its middle. Search for that part.")
    return rf"\A{escaped(opening)}(?s:.{{{len(text) - 2 * _END_LENGTH}}}){escaped(ending)}\Z"


def rule_for_dip(corpus: Corpus, start: int) -> str:
    """Names the document that most lowers the stretch from `start` on, and all that are as low."""
    stop = min(len(corpus), start + stretch_length(corpus))
    usual, deepest, lowest = corpus.bytes_per_token, 0.0, math.inf
    for document in range(corpus.document_of(start), corpus.document_of(stop - 1) + 1):
        tokens = corpus.document(document)
        ratio = _bytes_per_token(corpus, tokens)
        depth = (usual - ratio) * (min(stop, tokens.stop) - max(start, tokens.start))
        if ratio < _DIP * usual and depth > deepest:
            deepest, lowest = depth, ratio
    if not deepest:
        raise NoRule("No whole document here is much lower than the rest.")
    return str(Rule("bytes_per_token", "<", f"{math.floor(lowest * 10 + 1) / 10:g}"))


def _bytes_per_token(corpus: Corpus, tokens: range) -> float:
    if len(tokens) > _MOST_TOKENS_MEASURED:
        return math.inf
    ids = np.asarray(corpus.tokens[tokens.start : tokens.stop])
    if ids[-1] == corpus.tokenizer.end_of_text:
        ids = ids[:-1]
    return float(corpus.tokenizer.vocabulary.lengths[ids].mean()) if len(ids) else math.inf


def _refuse_held_out(corpus: Corpus, token_index: int) -> None:
    held_out = corpus.facts.held_out_token
    if held_out is not None and token_index >= held_out:
        raise NoRule("This was named as validation, which no step drops.")
