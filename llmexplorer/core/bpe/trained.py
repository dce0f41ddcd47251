"""Train BPE on a corpus, and use the result: step through it, or save it as a tokenizer."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path

import numpy as np

from llmexplorer.core.base.arrays import Indices
from llmexplorer.core.base.errors import (
    ExplorerError,
    SettingError,
    already_exists,
    explained,
)
from llmexplorer.core.base.safe_writing import write_whole
from llmexplorer.core.base.units import counted, format_size
from llmexplorer.core.base.work import Progress, Work
from llmexplorer.core.bpe.training import BYTE_VALUES, LEADERS, Pair, learn_merges
from llmexplorer.core.corpus.corpus import Corpus, refuse_sources
from llmexplorer.core.corpus.passages import passages
from llmexplorer.core.corpus.words import word_at
from llmexplorer.core.tokenizers import byte_level
from llmexplorer.core.tokenizers.pre_tokens import GPT2_PATTERN, PreTokenizer
from llmexplorer.core.tokenizers.vocabulary import Vocabulary

SMALLEST_VOCABULARY = BYTE_VALUES + 1  # the bytes, and end-of-text
LARGEST_VOCABULARY = 1_000_000
MOST_TRAINING_BYTES = 40_000_000
_SAMPLE_STRETCHES = 400
_PRE_TOKENIZER = PreTokenizer(GPT2_PATTERN)


@dataclass(frozen=True, eq=False)
class Trained:
    leaders: Indices  # for each merge, its best pairs: left, right, count; a count of 0 is padding
    lengths: Indices  # the tokens in the text after 0, 1, 2... merges
    notes: list[str]

    @property
    def merge_count(self) -> int:
        return len(self.leaders)

    @cached_property
    def _id_of_pair(self) -> dict[Pair, int]:
        pairs = self.leaders[:, 0, :2].tolist()
        return {(left, right): new for new, (left, right) in enumerate(pairs, BYTE_VALUES)}

    @cached_property
    def vocabulary(self) -> Vocabulary:
        pieces = [bytes([byte]) for byte in range(BYTE_VALUES)]
        for left, right in self._id_of_pair:
            pieces.append(pieces[left] + pieces[right])
        specials = {byte_level.END_OF_TEXT: len(pieces)}
        return Vocabulary([*pieces, byte_level.END_OF_TEXT.encode()], specials)

    def split(self, text: str, merge_count: int) -> list[int]:
        """`text` as the vocabulary spells it after only its first merges."""
        unlearned, ids = BYTE_VALUES + merge_count, []
        for word in _PRE_TOKENIZER.split(text):
            parts = list(word.encode("utf-8", "replace"))
            while len(parts) > 1:
                merged = [self._id_of_pair.get(pair, unlearned) for pair in pairwise(parts)]
                if (earliest := min(merged)) >= unlearned:
                    break
                position = merged.index(earliest)
                parts[position : position + 2] = [earliest]
            ids += parts
        return ids

    def save(self, path: Path) -> None:
        tokens = list(map(byte_level.spell, self.vocabulary.pieces))
        merges = [f"{tokens[left]} {tokens[right]}" for left, right in self._id_of_pair]
        write_whole(path, byte_level.tokenizer_json(byte_level.BYTE_ALPHABET, merges).encode())


def require_replaceable(path: Path, corpus: Corpus, force: bool) -> None:
    """Only a tokenizer that was trained here is ever replaced."""
    if not path.absolute().parent.is_dir():
        raise ExplorerError(f"The folder {path.parent} does not exist. Create it first.")
    if not path.exists():
        return
    refuse_sources(corpus, path)
    opening = byte_level.tokenizer_json(byte_level.BYTE_ALPHABET, []).encode().split(b'"id"')[0]
    with explained("read", path), path.open("rb") as file:
        if file.read(len(opening)) != opening:
            raise ExplorerError(f"{path} exists and was not trained here. Choose another name.")
    if not force:
        raise already_exists(path)


def require_vocabulary_size(size: int) -> None:
    if not SMALLEST_VOCABULARY <= size <= LARGEST_VOCABULARY:
        raise SettingError(
            f"The vocabulary size must be from {SMALLEST_VOCABULARY} (the bytes and end-of-text) "
            f"to {LARGEST_VOCABULARY:,}, not {size:,}."
        )


def train(corpus: Corpus, vocabulary_size: int) -> Work[Trained]:
    require_vocabulary_size(vocabulary_size)
    if not corpus.tokenizer.lossless:
        raise ExplorerError(
            f"{corpus.tokenizer.name} changes the text, so it cannot be read back for training. "
            f"Switch to gpt2 first."
        )
    spans = _even_sample(corpus)
    counts: Counter[str] = Counter()
    for span in spans:
        for done, texts in passages(corpus, span):
            for text in texts:
                counts.update(_PRE_TOKENIZER.split(text))
            yield Progress("Counting words", done, len(corpus))
    word_counts = {word.encode(): count for word, count in counts.items()}
    size = sum(len(word) * count for word, count in word_counts.items())
    wanted = vocabulary_size - SMALLEST_VOCABULARY
    steps = yield from learn_merges(word_counts, wanted)

    leaders = np.zeros((len(steps), LEADERS, 3), np.int64)
    for row, step in zip(leaders, steps, strict=True):
        row[: len(step.leaders)] = [(*pair, count) for pair, count in step.leaders]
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
    return Trained(leaders, np.array([size, *(step.tokens_after for step in steps)]), notes)


def _even_sample(corpus: Corpus) -> list[range]:
    if corpus.facts.text_bytes <= MOST_TRAINING_BYTES:
        return [range(len(corpus))]
    length = len(corpus) * MOST_TRAINING_BYTES // corpus.facts.text_bytes // _SAMPLE_STRETCHES
    starts = (len(corpus) * number // _SAMPLE_STRETCHES for number in range(_SAMPLE_STRETCHES))
    return [
        range(word_at(corpus, start).start, word_at(corpus, start + length).start)
        for start in starts
    ]
