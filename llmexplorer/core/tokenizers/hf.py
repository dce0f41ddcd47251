"""Any `tokenizer.json`, through Hugging Face's `tokenizers`."""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from llmexplorer.core.base.arrays import Ids, Indices
from llmexplorer.core.base.errors import ExplorerError, SettingError
from llmexplorer.core.base.text_blocks import BLOCK_CHARACTERS
from llmexplorer.core.tokenizers import byte_level
from llmexplorer.core.tokenizers.base import MergeRule, Specials, Tokenizer
from llmexplorer.core.tokenizers.cuts import last_cut_between_words
from llmexplorer.core.tokenizers.hf_definition import Definition
from llmexplorer.core.tokenizers.hf_engine import load_engine, require_extra
from llmexplorer.core.tokenizers.pre_tokens import PreTokenizer
from llmexplorer.core.tokenizers.vocabulary import Vocabulary

LONGEST_UNCUT = 30_000_000  # characters that are encoded in one piece
_LINES = re.compile(r"[^\n]*\n|[^\n]+")


class HuggingFaceTokenizer(Tokenizer):
    def __init__(self, name: str, source: str, json_text: str, end_of_text: str | None) -> None:
        """`json_text` is the file's content, and `end_of_text` what its configuration names."""
        self.name, self.source = name, source
        self._json_text, self._configured_end = json_text, end_of_text
        library = require_extra()
        try:
            self._engine = load_engine(library, json_text)
            definition = Definition(json.loads(json_text))
            ids = self._engine.ids_by_token()
            tokens = [""] * (max(ids.values()) + 1)
        except Exception as error:  # the library raises plain exceptions
            raise ExplorerError(f"{source} is not a usable tokenizer.json: {error}") from error
        for token, token_id in ids.items():
            tokens[token_id] = token
        self._definition = definition
        self.vocabulary = Vocabulary(
            definition.pieces(tokens),
            specials={token: ids[token] for token in definition.specials if token in ids},
            unknown_id=definition.unknown_id(ids),
            spellings=None if definition.is_byte_level else tokens,
        )
        self.end_of_text = definition.end_of_text(ids, end_of_text)
        self.lossless = definition.is_lossless
        self.can_be_cut = definition.can_be_cut
        self.drops_line_ends = definition.drops_whitespace
        self._pre_tokenizers = [PreTokenizer(pattern) for pattern in definition.patterns]

    def __reduce__(self) -> tuple[Any, ...]:
        arguments = self.name, self.source, self._json_text, self._configured_end
        return type(self), arguments, {"chat_settings": self.chat_settings}

    @cached_property
    def fingerprint(self) -> str:
        return hashlib.sha256(f"{self.end_of_text} {self._json_text}".encode()).hexdigest()

    def encode_each(self, texts: Sequence[str], specials: Specials) -> tuple[Ids, Indices]:
        as_text = self.all_specials - specials if specials else ()
        if any(special in text for special in as_text for text in texts):
            raise SettingError(
                f"With {self.name}, allow all the special tokens in a text, or none."
            )
        try:
            encodings = self._engine.encode(list(texts), specials_as_text=not specials)
        except Exception as error:
            raise ExplorerError(f"{self.name} cannot encode this text: {error}") from error
        counts = np.fromiter(map(len, encodings), np.int64, len(encodings))
        ids = chain.from_iterable(encoding.ids for encoding in encodings)
        return np.fromiter(ids, np.uint32, int(counts.sum())), counts

    def decode(self, tokens: Iterable[int], errors: str = "replace") -> str:
        if self.lossless:
            return super().decode(tokens, errors)
        return self._engine.decode(self.known_ids(tokens))

    def chunks(self, blocks: Iterable[str], specials: Specials) -> Iterator[str]:
        pending: list[str] = []
        size = 0
        for block in blocks:
            is_due = self.can_be_cut and size >= BLOCK_CHARACTERS // 2
            cut = last_cut_between_words(block) if is_due else 0
            if cut:
                yield from self._lines("".join(pending) + block[:cut])
                pending, size, block = [], 0, block[cut:]
            pending.append(block)
            size += len(block)
            if size > LONGEST_UNCUT:
                what = "runs without a space" if self.can_be_cut else "whole documents"
                raise ExplorerError(
                    f"{self.name} must encode {what} in one piece, up to {LONGEST_UNCUT:,} "
                    f"characters, and this text is longer. Split it into several files or records."
                )
        if size:
            yield from self._lines("".join(pending))

    def _lines(self, text: str) -> list[str]:
        return _LINES.findall(text) if self.drops_line_ends else [text]

    def pre_tokens(self, text: str) -> list[str]:
        parts = [text]
        for pre_tokenizer in self._pre_tokenizers:
            parts = [word for part in parts for word in pre_tokenizer.isolate(part)]
        return parts

    def encode_words(self, words: Sequence[str]) -> tuple[Ids, Indices]:
        if not self._definition.is_byte_level:  # these put the space before a word themselves
            words = [word.removeprefix(" ") for word in words]
        return super().encode_words(words)

    def merge_of(self, left: bytes, right: bytes) -> MergeRule | None:
        pair = byte_level.spell(left), byte_level.spell(right)
        priority = self._priorities.get(pair)
        if priority is None:
            return None
        return MergeRule(priority, self._engine.id_of("".join(pair)))

    @cached_property
    def _priorities(self) -> dict[tuple[str, ...], int]:
        return {tuple(pair): place for place, pair in enumerate(self._definition.merges)}
