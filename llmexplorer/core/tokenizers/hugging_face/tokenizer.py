"""Any `tokenizer.json`, through Hugging Face's `tokenizers`, and large batches through fastokens.

The library defines the IDs. Only kinds of tokenizer on which a test compares the two come here.
"""

import hashlib
import json
import re
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, partial
from itertools import chain
from typing import Any

import numpy as np

from llmexplorer.core.base.arrays import Ids, Indices
from llmexplorer.core.base.errors import ExplorerError, SettingError
from llmexplorer.core.tokenizers import byte_level
from llmexplorer.core.tokenizers.base import BULK_CHARACTERS, MergeRule, Specials, Tokenizer
from llmexplorer.core.tokenizers.hugging_face.borders import Borders, Chunker, Overlapping
from llmexplorer.core.tokenizers.hugging_face.definition import Definition
from llmexplorer.core.tokenizers.hugging_face.engine import load_engine, require_extra
from llmexplorer.core.tokenizers.pre_tokens import GPT2_PATTERN, PreTokenizer
from llmexplorer.core.tokenizers.vocabulary import Vocabulary

_LINES = re.compile(r"[^\n]*\n|[^\n]+")
_LIKE_GPT_4 = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|%s"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
_TESTED_PATTERNS = (
    [GPT2_PATTERN],
    [r"\p{N}", GPT2_PATTERN],  # SmolLM2
    [_LIKE_GPT_4 % r"\p{N}{1,3}"],  # Llama 3
    [_LIKE_GPT_4 % r"\p{N}"],  # Qwen
)
_LOADING = threading.Lock()  # the threads of several parts share one engine


def end_named_in(named: Mapping[str, str]) -> str | None:
    return named.get("eos_token") or named.get("sep_token") or None


class HuggingFaceTokenizer(Tokenizer):
    other_ends: Sequence[str | None] = ()  # end-of-text by each configuration file alone

    def __init__(self, name: str, source: str, json_text: str, named: Mapping[str, str]) -> None:
        """`json_text` is the file's content, and `named` its configuration's special tokens."""
        self.name, self.source = name, source
        self._json_text, self._named = json_text, named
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
        self._bulk = BulkEncoder(json_text, definition) if self._engine.is_slow else None
        self.vocabulary = Vocabulary(
            definition.pieces(tokens),
            specials={token: ids[token] for token in definition.specials if token in ids},
            unknown_id=definition.unknown_id(ids),
            spellings=None if definition.is_byte_level else tokens,
        )
        self.end_of_text = definition.end_of_text(ids, end_named_in(named))
        self.bos = self._find_bos(tokens)
        self.lossless = definition.is_lossless
        borders = Borders(definition, self._is_read_as_space)
        self._chunker = Chunker(name, definition, borders)
        self.can_be_cut = borders.are_known
        self.is_safe_between_words = definition.is_safe_between_words
        self.drops_line_ends = definition.drops_whitespace
        self.patterns = definition.patterns
        self._pre_tokenizers = [PreTokenizer(pattern) for pattern in definition.patterns]

    def _find_bos(self, tokens: list[str]) -> int | None:
        """Return the one token that is put before a text, unless it is a classifier's mark.

        The post-processor decides. As in transformers, `add_bos_token` has no say beside it.
        """
        word = next((piece for piece in self.vocabulary.pieces if piece.strip().isalpha()), b"a")
        try:
            plain = list(self._engine.encode([word.decode()], specials_as_text=False)[0].ids)
            framed = self._engine.framed_ids(word.decode())
        except Exception:  # it cannot spell a word, as the first text will tell
            return None
        if not plain or framed[:1] == plain[:1] or framed[1 : len(plain) + 1] != plain:
            return None
        token = tokens[framed[0]] if framed[0] < len(tokens) else None
        is_classifier = token in (self._named.get("cls_token"), "[CLS]")
        if token is None or (is_classifier and token != self._named.get("bos_token")):
            return None
        return framed[0]

    def __reduce__(self) -> tuple[Any, ...]:
        arguments = self.name, self.source, self._json_text, self._named
        state = {"chat_settings": self.chat_settings, "other_ends": self.other_ends}
        return type(self), arguments, state

    @cached_property
    def fingerprint(self) -> str:
        return self._fingerprint_with(self.end_of_text)

    def _fingerprint_with(self, end_of_text: int | None) -> str:
        return hashlib.sha256(f"{end_of_text} {self._json_text}".encode()).hexdigest()

    def with_fingerprint(self, fingerprint: str) -> Tokenizer | None:
        """An export may end its documents in the token that the other configuration file names."""
        if self.fingerprint == fingerprint:
            return self
        ids = self._engine.ids_by_token()
        for end in self.other_ends:
            if self._fingerprint_with(self._definition.end_of_text(ids, end)) == fingerprint:
                named = {**self._named, "eos_token": end or "", "sep_token": ""}
                same = HuggingFaceTokenizer(self.name, self.source, self._json_text, named)
                same.chat_settings = self.chat_settings
                return same
        return None

    def encode_each(self, texts: Sequence[str], specials: Specials) -> tuple[Ids, Indices]:
        as_text = self.all_specials - specials if specials else ()
        if any(special in text for special in as_text for text in texts):
            raise SettingError(
                f"With {self.name}, allow all the special tokens in a text, or none."
            )
        is_usual = specials and not any(map(Overlapping.__instancecheck__, texts))
        if is_usual and self._bulk and (encoded := self._bulk.encode_each(texts)):
            return encoded
        try:
            encodings = self._engine.encode(list(texts), specials_as_text=not specials)
        except Exception as error:
            raise ExplorerError(f"{self.name} cannot encode this text: {error}") from error
        repeated = [text.repeated_ids if isinstance(text, Overlapping) else 0 for text in texts]
        counts = np.fromiter(map(len, encodings), np.int64, len(encodings))
        counts -= np.array(repeated, np.int64)
        ids = chain.from_iterable(
            encoding.ids[first:] if first else encoding.ids
            for encoding, first in zip(encodings, repeated, strict=True)
        )
        return np.fromiter(ids, np.uint32, int(counts.sum())), counts

    def decode(self, tokens: Iterable[int], errors: str = "replace") -> str:
        if self.lossless:
            return super().decode(tokens, errors)
        return self._engine.decode(self.known_ids(tokens))

    def chunks(self, blocks: Iterable[str], specials: Specials) -> Iterator[str]:
        for chunk in self._chunker.chunks(blocks, partial(self._ids_of, specials=specials)):
            yield from _LINES.findall(chunk) if self.drops_line_ends else [chunk]

    def _ids_of(self, text: str, specials: Specials = frozenset()) -> list[int]:
        ids: list[int] = self.encode_each([text], specials)[0].tolist()
        return ids

    def _is_read_as_space(self, character: str) -> bool:
        try:
            return self._ids_of(f"a{character}a") == self._ids_of("a a")
        except ExplorerError:  # a model without an unknown token need not know "a"
            return False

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


class BulkEncoder:
    """Encodes large batches of a byte-level tokenizer, ten times as fast as the library's 0.x."""

    def __init__(self, json_text: str, definition: Definition) -> None:
        is_tested = definition.is_plain_byte_level and definition.patterns in _TESTED_PATTERNS
        self._unloaded = json_text if is_tested else None
        self._engine: Any = None

    def encode_each(self, texts: Sequence[str]) -> tuple[Ids, Indices] | None:
        """Encodes with all special tokens. Returns None where the library must do it."""
        if self._unloaded and sum(map(len, texts)) >= BULK_CHARACTERS:
            self._load()
        if self._engine is None or any("'ſ" in text for text in texts):  # only it sees an "s" there
            return None
        try:
            ids, offsets = self._engine.encode_batch_flat(list(texts))
        except ValueError:  # a limit of its pattern matcher
            return None
        return np.frombuffer(ids, "<u4"), np.diff(np.frombuffer(offsets, "<i8"))

    def _load(self) -> None:
        with _LOADING, suppress(ImportError, ValueError):  # then slower, but the same IDs
            json_text, self._unloaded = self._unloaded, None
            if json_text:
                import fastokens

                self._engine = fastokens.Tokenizer.from_json_str(json_text)
