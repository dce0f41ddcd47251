"""What every tokenizer offers, whichever engine is behind it."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain
from typing import Any, Literal, NamedTuple

import numpy as np

from llmexplorer.core.base.arrays import Ids, Indices
from llmexplorer.core.base.errors import ExplorerError, SettingError
from llmexplorer.core.base.text_blocks import blocks_of
from llmexplorer.core.tokenizers.vocabulary import Vocabulary

BULK_CHARACTERS = 1_000_000  # from here on, loading fastokens pays

Specials = frozenset[str]  # the special tokens that are recognised in the text


class MergeRule(NamedTuple):
    priority: int  # the lower, the earlier it was learned
    token_id: int  # of the merged token


class Tokenizer(ABC):
    """`encode`, `decode`, `n_vocab` and `name` are public, and behave as tiktoken's do."""

    name: str  # never a path: it goes into exports
    source: str  # what `get_tokenizer` takes to load it again
    vocabulary: Vocabulary
    end_of_text: int | None
    bos: int | None = None  # what transformers puts before a text; `encode` does not
    patterns: Sequence[str]  # what `pre_tokens` splits by, one after another
    chat_settings: Mapping[str, str] | None = None  # its own chat template, and what that names
    lossless = True  # the tokens' bytes, joined, are the text
    can_be_cut = True  # else a text is encoded in one piece
    is_safe_between_words = True  # a cut before any space after a word changes no ID
    drops_line_ends = False  # then `chunks` gives a line at a time, for the index to count

    @property
    def n_vocab(self) -> int:
        return len(self.vocabulary)

    @cached_property
    def all_specials(self) -> Specials:
        return frozenset(self.vocabulary.specials)

    def __repr__(self) -> str:
        return f"<Tokenizer {self.name!r}>"

    def encode(
        self,
        text: str,
        *,
        allowed_special: Literal["all"] | Collection[str] = frozenset(),
        disallowed_special: Literal["all"] | Collection[str] = "all",
    ) -> list[int]:
        """`encode("Hello,")` is `[15496, 11]`. A special token in `text` must be allowed."""
        allowed = self.all_specials
        if allowed_special != "all":
            allowed = allowed.intersection(allowed_special)
        refused = self.all_specials - allowed if disallowed_special == "all" else disallowed_special
        for special in refused:
            if special in text:
                raise ValueError(
                    f"The text holds the special token {special!r}. Pass allowed_special="
                    f"{{{special!r}}} to encode it as one, or disallowed_special=() for plain text."
                )
        ids: list[int] = self.encode_array(text, allowed).tolist()
        return ids

    def encode_array(self, text: str, specials: Specials | None = None) -> Ids:
        """Return the IDs of a text of any size. By default every special token is recognised."""
        specials = self.all_specials if specials is None else specials
        ids, _counts = self.encode_chunks(list(self.chunks(blocks_of(text), specials)), specials)
        return ids

    def decode(self, tokens: Iterable[int], errors: str = "replace") -> str:
        return self.vocabulary.bytes_of(self.known_ids(tokens)).decode("utf-8", errors)

    def known_ids(self, tokens: Iterable[int]) -> list[int]:
        """Return `tokens` as a list, or raise an error for the first that is no token's ID."""
        ids = [int(token) for token in tokens]
        pieces = self.vocabulary.pieces
        for token_id in ids:
            if not 0 <= token_id < len(pieces) or not pieces[token_id]:
                raise SettingError(
                    f"{self.name} has no token {token_id}. Its IDs lie between 0 and "
                    f"{len(pieces) - 1}."
                )
        return ids

    def required_end_of_text(self) -> int:
        if self.end_of_text is None:
            raise ExplorerError(
                f"{self.name} has no end-of-text or separator token to put between texts. "
                f"Open a single text file, or choose another tokenizer."
            )
        return self.end_of_text

    def with_fingerprint(self, fingerprint: str) -> "Tokenizer | None":
        """Return this tokenizer as it was when something was stored, or None if it is another."""
        return self if self.fingerprint == fingerprint else None

    def prepare_for(self, characters: int) -> None:  # noqa: B027 (most have nothing to prepare)
        """Load now whatever encoding this much text will need."""

    def encode_chunks(self, chunks: Sequence[str | Ids], specials: Specials) -> tuple[Ids, Indices]:
        """Return the IDs of these chunks in one array, and how many each chunk has."""
        texts: list[Any] = list(filter(str.__instancecheck__, chunks))  # with no step in Python
        ids, counts = self.encode_each(texts, specials)
        if len(texts) == len(chunks):
            return ids, counts
        # Few chunks come encoded, so the IDs are cut only where those go in.
        ready = {at: chunk for at, chunk in enumerate(chunks) if not isinstance(chunk, str)}
        texts_before = np.array(list(ready)) - np.arange(len(ready))
        first, *stretches = np.split(ids, np.append(0, np.cumsum(counts))[texts_before])
        pieces = chain([first], *zip(ready.values(), stretches, strict=True))
        ready_counts = list(map(len, ready.values()))
        return joined(list(pieces))[0], np.insert(counts, texts_before, ready_counts)

    @property
    @abstractmethod
    def fingerprint(self) -> str:
        """A hash of everything that decides the IDs."""

    @abstractmethod
    def chunks(self, blocks: Iterable[str], specials: Specials) -> Iterator[str | Ids]:
        """Recut one text into chunks that can be encoded apart; some may come already encoded."""

    @abstractmethod
    def encode_each(self, texts: Sequence[str], specials: Specials) -> tuple[Ids, Indices]:
        """Encode each text alone. Return all IDs in one array, and how many each text has."""

    @abstractmethod
    def pre_tokens(self, text: str) -> list[str]:
        """Return the runs, words mostly, into which the text is split first. No token spans two."""

    @abstractmethod
    def merge_of(self, left: bytes, right: bytes) -> MergeRule | None:
        """Returns the rule that merges two tokens, if there is one."""

    def encode_words(self, words: Sequence[str]) -> tuple[Ids, Indices]:
        """Encode pre-tokens, each as it is encoded inside a text."""
        return self.encode_each(words, frozenset())


def joined(parts: Sequence[Ids]) -> tuple[Ids, Indices]:
    """Return the IDs of all parts in one array, and how many each part has."""
    counts = np.fromiter(map(len, parts), np.int64, len(parts))
    return np.concatenate([np.empty(0, np.uint32), *parts]), counts
