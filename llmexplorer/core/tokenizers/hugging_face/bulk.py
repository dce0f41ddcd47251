"""Large batches of a byte-level `tokenizer.json` through fastokens, ten times as fast as 0.x.

The library defines the IDs. Only kinds of tokenizer on which a test compares the two come here.
"""

import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from llmexplorer.core.base.arrays import Ids, Indices
from llmexplorer.core.tokenizers.base import BULK_CHARACTERS
from llmexplorer.core.tokenizers.hugging_face.definition import Definition
from llmexplorer.core.tokenizers.pre_tokens import GPT2_PATTERN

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


class BulkEncoder:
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
