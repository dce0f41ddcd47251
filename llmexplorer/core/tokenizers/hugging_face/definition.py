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
DROP_WHITESPACE = {"BertPreTokenizer", "Whitespace", "WhitespaceSplit"}
WITHIN_WORDS = {"BertNormalizer", "Lowercase", "NFC", "NFD", "NFKC", "NFKD", "StripAccents"}
_BYTE_TOKEN = re.compile(r"<0x[0-9A-F]{2}>")
_SPACE_LED_WORDS = r" ?[^ \n]+|[ \n]"


def _steps(component: Document | None) -> Iterator[Document]:
    """Yield the steps of a normalizer, pre-tokenizer or decoder, with sequences flattened."""
    if component and component["type"] == "Sequence":
        for members in (value for value in component.values() if isinstance(value, list)):
            for member in members:
                yield from _steps(member)
    elif component:
        yield component


def pattern_of(step: Document) -> str | None:
    """Return the regular expression by which a step splits or replaces, if it has one."""
    if step["type"] == "ByteLevel":
        return GPT2_PATTERN if step.get("use_regex", True) else None
    pattern = step.get("pattern", {})
    if "String" in pattern:
        return re.escape(str(pattern["String"]))
    regex = pattern.get("Regex")  # 1.x saves it in an object, with its syntax
    source: str | None = regex["pattern"] if isinstance(regex, dict) else regex
    return source


class Definition:
    """A parsed `tokenizer.json`, as version 0.x or 1.x of the library saves it."""

    def __init__(self, document: Document) -> None:
        self._model: Document = document["model"]
        self._added: list[Document] = document.get("added_tokens") or []
        self._splitters = list(_steps(document.get("pre_tokenizer")))
        self._kinds = [step["type"] for step in self._splitters]
        normalizers = [*_steps(document.get("normalizer"))]
        normalizers += _steps(document.get("piece_normalizer"))
        self._normalizers = {step["type"] for step in normalizers}
        self.steps = normalizers + self._splitters  # all that a text passes on its way to the model
        self.added_tokens = [token["content"] for token in self._added]
        self.model_spells_bytes = bool(self._model.get("byte_level"))  # as 1.x saves it
        decoders = [step["type"] for step in _steps(document.get("decoder"))]
        kinds = {*self._kinds, *decoders}
        self.is_byte_level = "ByteLevel" in kinds or self.model_spells_bytes
        writes_marks = any(step.get("content") == "▁" for step in normalizers)
        self._has_space_marks = "Metaspace" in kinds or "ByteFallback" in kinds or writes_marks

    @property
    def is_lossless(self) -> bool:
        adds_space = any(step.get("add_prefix_space") for step in self._splitters)
        keeps_all = not self._normalizers and not DROP_WHITESPACE.intersection(self._kinds)
        return self.is_byte_level and keeps_all and not adds_space

    @property
    def is_plain_byte_level(self) -> bool:
        """Whether it is BPE over bytes with no step beyond NFC and splitting into words."""
        extras = ("dropout", "unk_token", "continuing_subword_prefix", "end_of_word_suffix")
        flags = ("lstrip", "rstrip", "single_word", "normalized")
        return (
            self._kinds[-1:] == ["ByteLevel"]
            and set(self._kinds) <= {"Split", "Digits", "ByteLevel"}
            and len(self.patterns)
            == len(self._kinds) - (not self._splitters[-1].get("use_regex", True))
            and all(step.get("behavior", "Isolated") == "Isolated" for step in self._splitters)
            and not any(
                step.get("invert") or step.get("add_prefix_space") for step in self._splitters
            )
            and self._normalizers <= {"NFC"}
            and "merges" in self._model
            and not any(map(self._model.get, extras))
            and not any(token.get(flag) for token in self._added for flag in flags)
        )

    @property
    def drops_whitespace(self) -> bool:
        """Whether whitespace only parts words, so that the tokens say nothing of lines."""
        return (
            self._added_tokens_stay_in_words
            and self._normalizers <= WITHIN_WORDS
            and len(self._kinds) == 1
            and self._kinds[0] in DROP_WHITESPACE
        )

    @property
    def is_safe_between_words(self) -> bool:
        """Whether a text may be cut after any word. Only tested kinds of tokenizer say yes."""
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
        """The patterns that, one after another, split decoded text into its pre-tokens."""
        if not self.is_byte_level:
            return [_SPACE_LED_WORDS]
        patterns = []
        for step in self._splitters:
            if step["type"] == "Digits":
                patterns.append(r"\p{N}" if step.get("individual_digits") else r"\p{N}+")
            elif "String" not in step.get("pattern", {}) and (pattern := pattern_of(step)):
                patterns.append(pattern)
        return patterns or [_SPACE_LED_WORDS]

    @property
    def specials(self) -> dict[str, int]:
        return {token["content"]: token["id"] for token in self._added if token.get("special")}

    def unknown_id(self, ids: dict[str, int]) -> int | None:
        """Return the ID of the unknown token. Unigram models give that, and others its name."""
        if "unk_id" in self._model:
            unknown: int | None = self._model["unk_id"]
            return unknown
        return ids.get(self._model.get("unk_token") or "")

    def end_of_text(self, ids: dict[str, int], configured: str | None) -> int | None:
        """Return the ID of the `configured` token, else of a special token with a usual name."""
        if configured is not None and configured in ids:
            return ids[configured]
        specials = self.specials
        for name in _END_OF_TEXT_NAMES:
            if name in specials:
                return ids.get(name)
        return None

    def pieces(self, tokens: list[str]) -> list[bytes]:
        """Return the text that each token stands for, with a space where it starts a word."""
        added = set(self.added_tokens)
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
        if self._model.get("byte_fallback") and _BYTE_TOKEN.fullmatch(token):
            return bytes.fromhex(token.removeprefix("<0x").removesuffix(">"))
        if self._has_space_marks or not token:
            return token.replace("▁", " ").encode()
        suffix = self._model.get("end_of_word_suffix")
        if suffix:
            return token.replace(suffix, " ").encode()
        prefix = self._model.get("continuing_subword_prefix")
        if prefix and token.startswith(prefix) and token != prefix:
            return token.removeprefix(prefix).encode()
        starts_word = prefix or "merges" not in self._model
        return (f" {token}" if starts_word else token).encode()

    @property
    def merges(self) -> list[list[str]]:
        return list(self._all_merges()) if self.is_byte_level else []

    def merged_pairs(self) -> set[str] | None:
        """Return the two characters that meet in each merge, or None if the model is not BPE."""
        if "merges" not in self._model:
            return None
        prefix = self._model.get("continuing_subword_prefix") or ""
        return {left[-1:] + right.removeprefix(prefix)[:1] for left, right in self._all_merges()}

    def _all_merges(self) -> Iterator[list[str]]:
        for merge in self._model.get("merges", []):
            yield merge.split(" ") if isinstance(merge, str) else merge
