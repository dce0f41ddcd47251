"""Whether a token is put before each document, and which."""

from dataclasses import replace

from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.sampling.spec import SamplingSpec

OWN_BOS = "own_bos"  # in an export's meta: `bos` put the tokenizer's BOS, and not end-of-text


def is_bos_usual(corpus: Corpus) -> bool:
    return corpus.tokenizer.bos is not None


def with_bos_decided(corpus: Corpus, spec: SamplingSpec) -> SamplingSpec:
    """Returns the settings in effect: where `bos` is left open, the tokenizer decides."""
    return replace(spec, bos=is_bos_usual(corpus)) if spec.bos is None else spec


def own_bos(corpus: Corpus) -> int | None:
    """Returns the BOS that `bos` puts, or None where end-of-text takes its place."""
    made_with = corpus.facts.made_with or {}
    if made_with.get("bos") and not made_with.get(OWN_BOS):
        return None  # an export that was made so must give the same batches again
    return corpus.tokenizer.bos


def bos_token(corpus: Corpus) -> int | None:
    """Returns what `bos` puts before a document, or None if the tokenizer has nothing for it."""
    own = own_bos(corpus)
    return corpus.tokenizer.end_of_text if own is None else own
