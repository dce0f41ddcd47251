"""Cut a long text at borders: pairs of characters across which no step of a tokenizer reaches far.

Much in a tokenizer reaches any distance. Digits are grouped from the start of their run, merges
pair off a run of one letter from its start, and Unigram weighs a word as a whole. A test on a
sample would miss these, so a pair is followed through the definition's steps instead. What reaches
a few characters only, such as a prefix at a text's start, is left to the test of each cut.

A cut is made at a border, and tested with the tokenizer itself on the text
from an earlier border to a later one. Many tokenizers treat a text's start apart: Llama 2 puts a
"▁" there. Then the next chunk repeats the text since the earlier border, and those IDs are dropped.
"""

import re
import string
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, lru_cache
from itertools import product
from typing import NamedTuple

import regex

from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.text_blocks import BLOCK_CHARACTERS
from llmexplorer.core.tokenizers import byte_level
from llmexplorer.core.tokenizers.hugging_face.definition import (
    DROP_WHITESPACE,
    WITHIN_WORDS,
    Definition,
    Document,
    pattern_of,
)
from llmexplorer.core.tokenizers.hugging_face.pattern_pairs import PatternPairs

Characters = set[str]  # what one side of a pair may have become so far

_SENTENCEPIECE_TABLES = {"Precompiled", "Nmt"}
_KNOWN_STEPS = {
    *WITHIN_WORDS,
    *_SENTENCEPIECE_TABLES,
    *DROP_WHITESPACE,
    *("Replace", "Split", "Metaspace", "ByteLevel"),
    *("Prepend", "Strip", "Digits", "Punctuation", "CharDelimiterSplit"),  # they leave a pair as is
}
_LINE_SPACES = "\t\n\r"
# Normalizers neither drop these nor compose them with a neighbour, as they do Hangul's letters.
_SOLID = regex.compile(
    r"(?V1)[[\p{L}\p{N}\p{P}\p{S}]--[▁\ufffd\u1100-\u11ff\u3131-\u318e\uff9e-\uffdc]]"
)
LONGEST_UNCUT = 30_000_000  # characters that are encoded in one piece
CHUNK_CHARACTERS = BLOCK_CHARACTERS // 2  # at least
CONTEXT_CHARACTERS = 256  # at least, on each side of a cut that is tested
# Borders are sought after words and marks, and only now and then inside a long run of letters.
_BEFORE_A_CANDIDATE = re.compile(r"\w{1,61}|\S")

Encode = Callable[[str], list[int]]


class Borders:
    def __init__(self, definition: Definition, is_read_as_space: Callable[[str], bool]) -> None:
        self._definition, self._is_read_as_space = definition, is_read_as_space
        self.is_border = lru_cache(1 << 16)(self._is_border)

    @property
    def are_known(self) -> bool:
        """Whether every step is of a kind whose reach is known. If not, nothing is a border."""
        return self._steps is not None

    @cached_property
    def _steps(self) -> list[tuple[Document, PatternPairs | None]] | None:
        steps = []
        for step in self._definition.steps:
            pattern = pattern_of(step)
            try:
                pairs = None if pattern is None else PatternPairs(pattern)
            except ValueError:
                return None
            inserts_anywhere = pairs and pairs.can_be_empty and step["type"] == "Replace"
            if step["type"] not in _KNOWN_STEPS or inserts_anywhere:
                return None
            steps.append((step, pairs))
        return steps

    @cached_property
    def _added_tokens(self) -> str:
        return "\0".join(self._definition.added_tokens).lower()

    @cached_property
    def _merged_pairs(self) -> set[str] | None:
        return self._definition.merged_pairs()

    def _is_border(self, pair: str) -> bool:
        left, right = pair[0], pair[1]
        is_blank = right in _LINE_SPACES or unicodedata.category(right) == "Zs"
        if self._steps is None or not (_SOLID.match(left) and (is_blank or _SOLID.match(right))):
            return False
        if pair.lower() in self._added_tokens:
            return False
        lefts, rights = {left}, {right}
        for step, pattern in self._steps:
            if pattern and any(pattern.joins(*each) for each in product(lefts, rights)):
                return False
            lefts = self._after(step, pattern, lefts, -1)
            rights = self._after(step, pattern, rights, 0)
            if "" in lefts | rights:  # one is deleted, and others become neighbours
                return False
            if all(_starts_a_word(step, each) for each in rights):
                return True
        if self._merged_pairs is None:  # other models than BPE take each word as a whole
            return False
        if self._definition.model_spells_bytes:
            lefts, rights = _spelled(lefts, -1), _spelled(rights, 0)
        return self._merged_pairs.isdisjoint(map("".join, product(lefts, rights)))

    def _after(
        self, step: Document, pattern: PatternPairs | None, characters: Characters, end: int
    ) -> Characters:
        """Return what a step makes of one side. Of several characters, only one `end` counts."""
        kind = step["type"]
        if kind in _SENTENCEPIECE_TABLES:
            characters = {
                " " if each in _LINE_SPACES and self._is_read_as_space(each) else each
                for each in characters
            }
        if kind in _SENTENCEPIECE_TABLES or kind in WITHIN_WORDS:
            return {form for each in characters for form in _normal_forms(each)}
        if kind == "ByteLevel":
            return _spelled(characters, end)
        if kind == "Metaspace":
            marks_all = step.get("whitespace_match") == "any_unicode"
            marked = {each for each in characters if each == " " or (marks_all and each.isspace())}
            return _replaced(characters, marked, step["replacement"])
        if kind == "Replace" and pattern:
            read = set(filter(pattern.reads, characters))
            replaced = _replaced(characters, read, step["content"] and step["content"][end])
            is_certain = len(step["pattern"].get("String", "")) == 1
            return replaced if is_certain else replaced | characters
        return characters


def _starts_a_word(step: Document, character: str) -> bool:
    """Return whether this step always splits before this character."""
    kind = step["type"]
    if kind == "Metaspace":  # as a normalizer, in files of 1.x, it only marks
        splits = step.get("split", "prepend" not in step)
        return bool(splits and character == step["replacement"])
    if kind == "Split":
        splits = step.get("behavior") == "MergedWithNext" and not step.get("invert")
        return splits and step["pattern"] == {"String": character}
    if kind == "BertPreTokenizer" and character in string.punctuation + "、。，":
        return True
    return kind in DROP_WHITESPACE and character.isspace()


def _normal_forms(character: str) -> Characters:
    """Return every character that case and Unicode normalization could make of this one."""
    forms = character + "".join(unicodedata.normalize(form, character) for form in ("NFKC", "NFKD"))
    return set(forms + forms.lower())


def _spelled(characters: Iterable[str], end: int) -> Characters:
    return {byte_level.spell(each.encode())[end] for each in characters}


def _replaced(characters: Characters, old: Characters, new: str) -> Characters:
    return {new if each in old else each for each in characters}


class Overlapping(str):
    """A chunk that starts with the end of the one before it, for context."""

    repeated_ids: int


class _Cut(NamedTuple):
    stop: int
    next_start: int
    repeated_ids: int = 0  # of the text from `next_start` to `stop`


class Chunker:
    def __init__(self, name: str, definition: Definition, borders: Borders) -> None:
        self._name, self._borders = name, borders
        self._is_safe_between_words = definition.is_safe_between_words
        self._may_overlap = not definition.drops_whitespace  # else the index counts chunks' bytes

    def chunks(self, blocks: Iterable[str], encode: Encode) -> Iterator[str]:
        pending, repeated_ids = "", 0
        borders: list[int] = []  # the last three, each at least a context after the one before
        position = CHUNK_CHARACTERS
        for block in blocks:
            pending += block
            while border := self._next_border(pending, position):
                borders, position = [*borders[-2:], border], border + CONTEXT_CHARACTERS
                if cut := self._cut(pending, borders, encode):
                    yield _chunk(pending[: cut.stop], repeated_ids)
                    pending, repeated_ids = pending[cut.next_start :], cut.repeated_ids
                    borders, position = [], cut.stop - cut.next_start + CHUNK_CHARACTERS
            position = max(position, len(pending))
            if len(pending) > LONGEST_UNCUT:
                raise ExplorerError(self._refusal())
        if pending:
            yield _chunk(pending, repeated_ids)

    def _next_border(self, text: str, position: int) -> int:
        """Return the first border from `position` on, or 0."""
        if position < len(text) and self._borders.are_known:
            for match in _BEFORE_A_CANDIDATE.finditer(text, position - 1):
                pair = text[match.end() - 1 : match.end() + 1]
                if len(pair) < 2:
                    break
                if self._needs_no_test(pair[1]) or self._borders.is_border(pair):
                    return match.end()
        return 0

    def _needs_no_test(self, after_a_word: str) -> bool:
        return self._is_safe_between_words and after_a_word in " \n"

    def _cut(self, text: str, borders: list[int], encode: Encode) -> _Cut | None:
        """Return the last border if it needs no test, or else the middle one if it passes."""
        if self._needs_no_test(text[borders[-1]]):
            return _Cut(borders[-1], borders[-1])
        if len(borders) < 3:
            return None
        start, cut, stop = borders
        try:
            before, together = encode(text[start:cut]), encode(text[start:stop])
            if before != together[: len(before)]:
                return None
            if encode(text[cut:stop]) == together[len(before) :]:
                return _Cut(cut, cut)
        except ExplorerError:  # a part may hold an unknown word that the whole does not
            return None
        return _Cut(cut, start, len(before)) if self._may_overlap else None

    def _refusal(self) -> str:
        if self._borders.are_known:
            cause = f"This text runs for over {LONGEST_UNCUT:,} characters with no place where "
            cause += f"a cut is sure to leave the IDs of {self._name} the same."
        else:
            cause = f"{self._name} has a step that may reach any distance, so it must encode whole "
            cause += f"documents, of up to {LONGEST_UNCUT:,} characters, and this text is longer."
        return f"{cause} Split it into several files or records."


def _chunk(text: str, repeated_ids: int) -> str:
    if not repeated_ids:
        return text
    chunk = Overlapping(text)
    chunk.repeated_ids = repeated_ids
    return chunk
