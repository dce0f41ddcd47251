"""What a `tokenizer.json` says about its tokenizer: its pieces, and where text may be cut."""

import re
from collections.abc import Iterator
from typing import Any

from llmexplorer.core.tokenizers import byte_level
from llmexplorer.core.tokenizers.pre_tokens import GPT2_PATTERN

Document = dict[str, Any]

_END_OF_TEXT_NAMES = (
    "<|endoftext|>",
    "<|end_of_text|>",
    "</s>",
    "<eos>",
    "[EOS]",
    "[SEP]",
    "<sep>",
)
_DROP_WHITESPACE = {"BertPreTokenizer", "Whitespace", "WhitespaceSplit"}
_WITHIN_WORDS = {"BertNormalizer", "Lowercase", "NFC", "NFD", "NFKC", "NFKD", "StripAccents"}
_BYTE_TOKEN = re.compile(r"<0x([0-9A-F]{2})>")
_SPACE_LED_WORDS = r" ?[^ \n]+|[ \n]"


def _steps(component: Document | None) -> Iterator[Document]:
    if component and component["type"] == "Sequence":
        for members in (value for value in component.values() if isinstance(value, list)):
            for member in members:
                yield from _steps(member)
    elif component:
        yield component


class Structure:
    def __init__(self, document: Document) -> None:
        self._model: Document = document["model"]
        self._added: list[Document] = document.get("added_tokens") or []
        self._splitters = list(_steps(document.get("pre_tokenizer")))
        self._kinds = [step["type"] for step in self._splitters]
        self._normalizers = {step["type"] for step in _steps(document.get("normalizer"))}
        self._normalizers |= {step["type"] for step in _steps(document.get("piece_normalizer"))}
        decoders = [step["type"] for step in _steps(document.get("decoder"))]
        self.is_byte_level = "ByteLevel" in self._kinds + decoders or self._model.get("byte_level")
        self._has_space_marks = bool({"Metaspace", "ByteFallback"} & {*self._kinds, *decoders})

    @property
    def is_lossless(self) -> bool:
        adds_space = any(step.get("add_prefix_space") for step in self._splitters)
        keeps_all = not self._normalizers and not _DROP_WHITESPACE.intersection(self._kinds)
        return bool(self.is_byte_level) and keeps_all and not adds_space

    @property
    def drops_whitespace(self) -> bool:
        """Then it can be cut at any whitespace, and its tokens say nothing of lines."""
        return (
            self._added_tokens_stay_in_words
            and self._normalizers <= _WITHIN_WORDS
            and len(self._kinds) == 1
            and self._kinds[0] in _DROP_WHITESPACE
        )

    @property
    def can_be_cut(self) -> bool:
        """Between a word and the whitespace after it. Only shapes that the tests show safe."""
        like_gpt2 = (
            self._kinds in (["ByteLevel"], ["Digits", "ByteLevel"])
            and self._splitters[-1].get("use_regex", True)
            and self.is_lossless
            and self._added_tokens_stay_in_words
        )
        return bool(like_gpt2) or self.drops_whitespace

    @property
    def _added_tokens_stay_in_words(self) -> bool:
        return not any(
            token.get("rstrip") or token.get("single_word") or re.search(r"\s", token["content"])
            for token in self._added
        )

    @property
    def patterns(self) -> list[str]:
        """Applied one after another, these split decoded text into its pre-tokens."""
        if not self.is_byte_level:
            return [_SPACE_LED_WORDS]
        patterns = []
        for step in self._splitters:
            if step["type"] == "Digits":
                patterns.append(r"\p{N}" if step.get("individual_digits") else r"\p{N}+")
            elif step["type"] == "Split" and "Regex" in step["pattern"]:
                patterns.append(step["pattern"]["Regex"])
            elif step["type"] == "ByteLevel" and step.get("use_regex", True):
                patterns.append(GPT2_PATTERN)
        return patterns or [_SPACE_LED_WORDS]

    @property
    def specials(self) -> dict[str, int]:
        return {token["content"]: token["id"] for token in self._added if token.get("special")}

    def unknown_id(self, ids: dict[str, int]) -> int | None:
        unknown: int | None = self._model.get("unk_id", ids.get(self._model.get("unk_token") or ""))
        return unknown

    def end_of_text(self, ids: dict[str, int], configured: str | None) -> int | None:
        usual = (name for name in _END_OF_TEXT_NAMES if name in self.specials)
        return ids.get(configured or "", ids.get(next(usual, "")))

    def pieces(self, tokens: list[str]) -> list[bytes]:
        """The text that each token stands for, with a space where it starts a word."""
        added = {token["content"] for token in self._added}
        if not self.is_byte_level:
            return [token.encode() if token in added else self._piece(token) for token in tokens]
        spelled = [
            byte_level.spell(token.encode())
            if token in added or not byte_level.is_spelled(token)
            else token
            for token in tokens
        ]
        return byte_level.unspell_all(spelled)

    def _piece(self, token: str) -> bytes:
        if self._model.get("byte_fallback") and (byte := _BYTE_TOKEN.fullmatch(token)):
            return bytes.fromhex(byte[1])
        if self._has_space_marks or not token:
            return token.replace("▁", " ").encode()
        if suffix := self._model.get("end_of_word_suffix"):
            return token.replace(suffix, " ").encode()
        prefix = self._model.get("continuing_subword_prefix")
        if prefix and token.startswith(prefix) and token != prefix:
            return token.removeprefix(prefix).encode()
        starts_word = prefix or "merges" not in self._model
        return (f" {token}" if starts_word else token).encode()

    @property
    def merges(self) -> list[list[str]]:
        listed = self._model.get("merges", []) if self.is_byte_level else []
        return [merge.split(" ") if isinstance(merge, str) else merge for merge in listed]
