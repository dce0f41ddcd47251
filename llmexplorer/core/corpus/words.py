"""Find the words (pre-tokens) around a place in a corpus."""

from itertools import accumulate, groupby

from llmexplorer.core.corpus.corpus import Corpus

_CONTEXT_TOKENS = 48  # on each side: enough for the pattern to fall into step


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
