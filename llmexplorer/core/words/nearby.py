"""Find the words (pre-tokens) around a place in a corpus."""

from itertools import accumulate, groupby

import regex

from llmexplorer.core.corpus.corpus import Corpus

_CONTEXT_TOKENS = 48  # on each side: enough for the pattern to fall into step
_LONGEST_WORD = 128  # tokens on each side
_GLUE = r"[\p{M}\u200c\u200d\u2060\xad]"  # combining marks, joiners and the soft hyphen
# What no word ends inside: letters with the glue between them, or one character as readers see it.
_UNBROKEN = regex.compile(rf"(?:\p{{L}}{_GLUE}+)+(?:\p{{L}}(?!{_GLUE}))?|\X")


def word_spans(
    corpus: Corpus, start: int, stop: int, context: int = _CONTEXT_TOKENS
) -> list[range]:
    """Returns the tokens of each word that overlaps `start:stop`. A special token is one word."""
    vocabulary = corpus.tokenizer.vocabulary
    first = max(0, start - context)
    spans: list[range] = []
    ids = corpus.ids(first, stop + context)
    for is_special, group in groupby(ids, lambda token_id: token_id in vocabulary.special_ids):
        pieces = [vocabulary.pieces[token_id] for token_id in group]
        text = b"".join(pieces).decode("utf-8", "surrogateescape")
        words = corpus.tokenizer.pre_tokens(text)
        ends = set(accumulate(len(word.encode("utf-8", "surrogateescape")) for word in words))
        last = first + len(pieces)
        for end, offset in enumerate(accumulate(map(len, pieces)), first + 1):
            if is_special or offset in ends or end == last:
                spans.append(range(first, end))
                first = end
    return [span for span in spans if span.stop > start and span.start < stop]


def word_at(corpus: Corpus, token_index: int, context: int = _CONTEXT_TOKENS) -> range:
    return word_spans(corpus, token_index, token_index + 1, context)[0]


def whole_word_at(corpus: Corpus, token_index: int) -> range:
    """Returns the word as a reader sees it. GPT-2 makes four pre-tokens of "नमस्ते"."""
    spans = word_spans(corpus, max(0, token_index - _LONGEST_WORD), token_index + _LONGEST_WORD)
    bytes_of = corpus.tokenizer.vocabulary.bytes_of
    pieces = [bytes_of(corpus.tokens[span.start : span.stop]) for span in spans]
    units = _UNBROKEN.findall(b"".join(pieces).decode("utf-8", "surrogateescape"))
    ends = set(accumulate(len(unit.encode("utf-8", "surrogateescape")) for unit in units))
    start = spans[0].start
    for span, piece, offset in zip(spans, pieces, accumulate(map(len, pieces)), strict=True):
        if offset in ends or piece.endswith(b"\r"):
            if span.stop > token_index:
                return range(start, span.stop)
            start = span.stop
    return range(start, spans[-1].stop)
