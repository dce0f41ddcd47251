"""Train BPE on a corpus: count its words, and hand them to the trainer."""

from dataclasses import replace

import numpy as np

from llmexplorer.core.base.bulk.packed import Packed
from llmexplorer.core.base.errors import ExplorerError, SettingError
from llmexplorer.core.base.units import counted, format_size
from llmexplorer.core.base.work import Progress, Work
from llmexplorer.core.bpe.fast_trainer import learn_merges
from llmexplorer.core.bpe.history import FEW_WORDS, PRE_TOKENIZER, History
from llmexplorer.core.bpe.plain_trainer import BYTE_VALUES
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.tokenizers.pre_tokens import GPT2_PATTERN
from llmexplorer.core.tokenizers.vocabulary import split_at
from llmexplorer.core.tokenizers.word_rules import rule_of
from llmexplorer.core.words.nearby import word_at
from llmexplorer.core.words.word_counts import WordCounter

SMALLEST_VOCABULARY = BYTE_VALUES + 1  # the bytes, and end-of-text
LARGEST_VOCABULARY = 1_000_000
MOST_TRAINING_BYTES = 40_000_000
_SAMPLE_STRETCHES = 400


def require_vocabulary_size(size: int) -> None:
    if not SMALLEST_VOCABULARY <= size <= LARGEST_VOCABULARY:
        raise SettingError(
            f"The vocabulary size must be from {SMALLEST_VOCABULARY} (the bytes and end-of-text) "
            f"to {LARGEST_VOCABULARY:,}, not {size:,}."
        )


def train(corpus: Corpus, vocabulary_size: int) -> Work[History]:
    """Returns the merges that fill a vocabulary of this size, or as many as the corpus has."""
    require_vocabulary_size(vocabulary_size)
    if not corpus.tokenizer.lossless:
        raise ExplorerError(
            f"{corpus.tokenizer.name} changes the text, so it cannot be read back for training. "
            f"Switch to gpt2 first."
        )
    spans = _even_sample(corpus)
    counter = WordCounter(corpus, rule_of(PRE_TOKENIZER.split, [GPT2_PATTERN]), stops_early=False)
    for done in counter.read(*spans):
        yield Progress("Counting words", done, len(corpus))
    distinct, counts, _note = counter.result()
    words = split_at(distinct.data, distinct.offsets.tolist())
    word_counts = dict(zip(words, counts.tolist(), strict=True))
    size = sum(len(word) * count for word, count in word_counts.items())
    wanted = vocabulary_size - SMALLEST_VOCABULARY
    steps = yield from learn_merges(word_counts, wanted)

    notes = []
    if len(spans) > 1:
        notes.append(
            f"The corpus is over {format_size(MOST_TRAINING_BYTES)}, so this was trained on an "
            f"even sample of {format_size(size)}. Counts are the sample's."
        )
    if len(steps) < wanted:
        notes.append(
            f"No pair is left after {counted(len(steps), 'merge')}: every word is one token. "
            f"The vocabulary has {SMALLEST_VOCABULARY + len(steps):,} entries."
        )
    if len(words) > FEW_WORDS:
        words.sort(key=word_counts.__getitem__, reverse=True)
    else:
        words.sort(key=bytes.isspace)  # line breaks are of the least interest
    return replace(
        History.of(steps, size, notes),
        words=Packed(words),
        word_counts=np.array([word_counts[word] for word in words], np.int64),
        sample_note=notes[0] if len(spans) > 1 else "",
    )


def _even_sample(corpus: Corpus) -> list[range]:
    """Returns the tokens to train on: all, or stretches of whole words from end to end."""
    if corpus.facts.text_bytes <= MOST_TRAINING_BYTES:
        return [range(len(corpus))]
    length = len(corpus) * MOST_TRAINING_BYTES // corpus.facts.text_bytes // _SAMPLE_STRETCHES
    starts = (len(corpus) * number // _SAMPLE_STRETCHES for number in range(_SAMPLE_STRETCHES))
    return [
        range(word_at(corpus, start).start, word_at(corpus, start + length).start)
        for start in starts
    ]
