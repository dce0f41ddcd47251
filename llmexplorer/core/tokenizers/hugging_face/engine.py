"""Hugging Face's `tokenizers` library, behind one interface for its versions 0.x and 1.x.

Both give the same IDs. 1.x is much faster, but transformers can only be installed beside 0.x.
"""

import json
from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

from llmexplorer.core.base.errors import missing_extra


def require_extra() -> Any:
    """Return the library, or raise an error that says how to install it."""
    try:
        import tokenizers

        if _is_version_1(tokenizers) or hasattr(tokenizers.Tokenizer, "encode_batch_fast"):
            return tokenizers
    except (ImportError, AttributeError):  # a folder of that name imports too, and holds nothing
        pass
    raise missing_extra("hf", "A Hugging Face tokenizer")


def _is_version_1(library: Any) -> bool:
    return hasattr(library, "CompiledTokenizer")


def load_engine(library: Any, definition: str) -> "Engine":
    """Return the engine for the text of a `tokenizer.json`."""
    if _is_version_1(library):
        return _Version1(library, definition)
    return _Version0(library, definition)


class Engine(ABC):
    """`encode` adds no token to a text, and neither pads nor truncates."""

    _tokenizer: Any
    is_slow = False

    @abstractmethod
    def encode(self, texts: list[str], specials_as_text: bool) -> list[Any]:
        """Return the library's encoding of each text, which has a length and `ids`."""

    @abstractmethod
    def framed_ids(self, text: str) -> list[int]:
        """Return a text's IDs with those that the post-processor adds, as transformers gives."""

    def decode(self, ids: list[int]) -> str:
        return str(self._tokenizer.decode(ids, skip_special_tokens=False))

    def ids_by_token(self) -> dict[str, int]:
        ids: dict[str, int] = self._tokenizer.get_vocab()
        return ids

    def id_of(self, token: str) -> int:
        token_id: int = self._tokenizer.token_to_id(token)
        return token_id


class _Version1(Engine):
    def __init__(self, library: Any, definition: str) -> None:
        self._tokenizer = library.Tokenizer.from_str(definition).compile()

    def encode(self, texts: list[str], specials_as_text: bool) -> list[Any]:
        encodings: list[Any] = self._tokenizer.encode_batch(
            texts,
            add_special_tokens=False,
            encode_special_tokens=specials_as_text,
            padding=None,
            truncation=None,
        )
        return encodings

    def framed_ids(self, text: str) -> list[int]:
        options = {"add_special_tokens": True, "padding": None, "truncation": None}
        return list(self._tokenizer.encode_batch([text], **options)[0].ids)


class _Version0(Engine):
    is_slow = True

    def __init__(self, library: Any, definition: str) -> None:
        self._library, self._definition = library, definition
        self._tokenizer = self._load()

    def _load(self) -> Any:
        try:
            tokenizer = self._library.Tokenizer.from_str(self._definition)
        except Exception:
            if json.loads(self._definition).get("version") == "2.0":
                raise ValueError(
                    f"tokenizers {self._library.__version__} cannot read what 1.x saved. "
                    f'Run: pip install "tokenizers>=1"'
                ) from None
            raise
        except BaseException as error:
            if type(error).__name__ == "PanicException":  # from Rust; it cannot be imported
                raise ValueError(str(error)) from None
            raise
        tokenizer.no_padding()
        tokenizer.no_truncation()
        return tokenizer

    @cached_property
    def _tokenizer_without_specials(self) -> Any:
        # The switch belongs to the tokenizer, not to a call, and threads share the tokenizer.
        tokenizer = self._load()
        tokenizer.encode_special_tokens = True
        return tokenizer

    def encode(self, texts: list[str], specials_as_text: bool) -> list[Any]:
        tokenizer = self._tokenizer_without_specials if specials_as_text else self._tokenizer
        encodings: list[Any] = tokenizer.encode_batch_fast(texts, add_special_tokens=False)
        return encodings

    def framed_ids(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text, add_special_tokens=True).ids)
