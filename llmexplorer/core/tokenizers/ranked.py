"""Byte-level BPE in which a token's ID is its merge rank: GPT-2 and its relatives.

tiktoken defines the right IDs. fastokens gives the same ones many times faster but takes longer
to load, so it does the large jobs, and tiktoken does them too where it cannot be loaded. The first
few pages are merged in Python, which is done sooner than tiktoken is built.
"""

import hashlib
import json
import math
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from llmexplorer.core.base.arrays import Ids, Indices
from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.text_blocks import BLOCK_CHARACTERS, any_holds
from llmexplorer.core.tokenizers import byte_level
from llmexplorer.core.tokenizers.base import BULK_CHARACTERS, MergeRule, Specials, Tokenizer, joined
from llmexplorer.core.tokenizers.cuts import last_cut_for_tiktoken
from llmexplorer.core.tokenizers.plain_merging import PlainMerger, can_merge_plainly
from llmexplorer.core.tokenizers.pre_tokens import GPT2_PATTERN, PreTokenizer
from llmexplorer.core.tokenizers.vocabulary import Vocabulary

if TYPE_CHECKING:
    import tiktoken

_UNSETTLED_BYTES = 2048  # the end of an unbroken run, whose tokens may change with what follows
_LONGEST_UNCUT = 900_000  # tiktoken fails on a million spaces
_INSIDE_A_CHARACTER = range(0x80, 0xC0)  # the continuation bytes of UTF-8
_LONG_S = "ſ"  # a pattern that ignores case takes it for an "s"
_MISLEADING = f"'{_LONG_S}"  # a contraction to tiktoken, but not to fastokens
_QUICKLY_BUILT = 60_000  # tokens
_LOADING = threading.Lock()


class RankedTokenizer(Tokenizer):
    remake: tuple[Any, ...]  # the call with which another process makes it again

    def __init__(
        self,
        name: str,
        pieces: Sequence[bytes],
        specials: Mapping[str, int],
        pattern: str,
        load_fast_engine: Callable[[Any], Any] | None = None,
    ) -> None:
        """`pieces` are the ordinary tokens by ID; `load_fast_engine` gets `fastokens.Tokenizer`."""
        self.name = self.source = name
        self._ordinary = pieces
        self._pattern = pattern
        self.patterns = [pattern]
        self._pre_tokenizer = PreTokenizer(pattern)
        self._load_fast_engine = load_fast_engine
        self._plain_characters: float = len(pieces)  # as many as take the time to build tiktoken
        ids_after_pieces = max(specials.values()) + 1 - len(pieces)
        every_piece = list(pieces) + [b""] * ids_after_pieces
        for text, token_id in reversed(list(specials.items())):  # of two names, the first counts
            every_piece[token_id] = text.encode()
        self.vocabulary = Vocabulary(every_piece, specials)
        self.end_of_text = specials[byte_level.END_OF_TEXT]

    @cached_property
    def fingerprint(self) -> str:
        digest = hashlib.sha256(json.dumps([self._pattern, self.vocabulary.specials]).encode())
        digest.update(self.vocabulary.lengths.astype("<i8").tobytes())
        digest.update(self.vocabulary.all_bytes)
        return digest.hexdigest()

    @cached_property
    def _ranks(self) -> dict[bytes, int]:
        ranks = dict(zip(self._ordinary, range(len(self._ordinary)), strict=True))
        ranks.pop(b"", None)
        return ranks

    @cached_property
    def _reference(self) -> "tiktoken.Encoding":
        import tiktoken

        return tiktoken.Encoding(
            self.name,
            pat_str=self._pattern,
            mergeable_ranks=self._ranks,
            special_tokens=self.vocabulary.specials,
        )

    @cached_property
    def _plain_merger(self) -> PlainMerger:
        return PlainMerger(self._ranks, self.vocabulary.specials, self._pre_tokenizer)

    @cached_property
    def _fast_engine(self) -> Any:
        if self._load_fast_engine is None:
            return None
        try:
            import fastokens

            return self._load_fast_engine(fastokens.Tokenizer)
        except Exception:  # no build for this platform, or a broken one: slower, but the same IDs
            return None

    def prepare_for(self, characters: int) -> None:
        if characters >= BULK_CHARACTERS:
            with _LOADING:  # the threads of several parts share one engine
                _ = self._fast_engine

    def encode_each(self, texts: Sequence[str], specials: Specials) -> tuple[Ids, Indices]:
        if not self._suits_fast_engine(texts, specials):
            return joined([self._encode_slowly(text, specials) for text in texts])
        if any_holds(texts, _MISLEADING, _LONG_S):
            chunks = [
                self._encode_slowly(text, specials) if _MISLEADING in text else text
                for text in texts
            ]
            return self.encode_chunks(chunks, specials)
        try:
            ids, offsets = self._fast_engine.encode_batch_flat(
                list(texts), split_special_tokens=not specials
            )
        except ValueError:  # a limit of its pattern matcher
            return joined([self._encode_slowly(text, specials) for text in texts])
        return np.frombuffer(ids, "<u4"), np.diff(np.frombuffer(offsets, "<i8"))

    def _suits_fast_engine(self, texts: Sequence[str], specials: Specials) -> bool:
        is_loaded = "_fast_engine" in vars(self)
        is_worthwhile = is_loaded or sum(map(len, texts)) >= BULK_CHARACTERS
        all_or_no_specials = not specials or specials == self.all_specials
        return is_worthwhile and all_or_no_specials and self._fast_engine is not None

    def _encode_slowly(self, text: str, specials: Specials) -> Ids:
        self._plain_characters -= len(text)
        may_wait = self._plain_characters >= 0 and "_reference" not in vars(self)
        if may_wait and can_merge_plainly(text):
            return self._plain_merger.encode(text, specials)
        return self._reference.encode_to_numpy(
            text, allowed_special=set(specials), disallowed_special=()
        )

    def chunks(self, blocks: Iterable[str], specials: Specials) -> Iterator[str | Ids]:
        pending = ""
        for block in blocks:
            if len(pending) >= BLOCK_CHARACTERS // 2:
                cut = last_cut_for_tiktoken(pending)
                if cut:
                    yield pending[:cut]
                    pending = pending[cut:]
                if len(pending) >= BLOCK_CHARACTERS // 2:
                    settled, pending = self._settle(pending, specials)
                    yield settled
            pending += block
        if pending:
            yield pending

    def _settle(self, run: str, specials: Specials) -> tuple[Ids, str]:
        """Encode most of a run that has no safe cut (DNA, say). Returns IDs and the text left.

        We stop between two tokens well before the end, and only where encoding afresh from there
        gives the very same tokens, which shows that nothing reaches across.
        """
        ids = self._encode_slowly(run, specials)
        for kept in range(len(ids) - 1, max(0, len(ids) - 4 * _UNSETTLED_BYTES), -1):
            first_byte = self.vocabulary.pieces[ids[kept]][0]
            if first_byte in _INSIDE_A_CHARACTER:
                continue
            if self.vocabulary.lengths[ids[kept:]].sum() < _UNSETTLED_BYTES:
                continue
            rest = self.vocabulary.bytes_of(ids[kept:]).decode()
            if np.array_equal(self._encode_slowly(rest, specials), ids[kept:]):
                return ids[:kept], rest
        if len(run) > _LONGEST_UNCUT:
            raise ExplorerError(
                f"The text has an unbroken run of over {_LONGEST_UNCUT:,} characters that cannot "
                f"be tokenized in parts. Put a space into it."
            )
        return ids[:0], run

    def pre_tokens(self, text: str) -> list[str]:
        return self._pre_tokenizer.split(text)

    def merge_of(self, left: bytes, right: bytes) -> MergeRule | None:
        rank = self._ranks.get(left + right)
        return None if rank is None else MergeRule(priority=rank, token_id=rank)

    def __reduce__(self) -> tuple[Any, ...]:
        return self.remake


def sparing(tokenizer: Tokenizer) -> Tokenizer:
    """Returns a tokenizer for a few lines at a time, which goes on merging them in Python.

    tiktoken holds the interpreter lock while it takes in 100,000 tokens, and an app stands still
    for that long. In another process this is the ordinary tokenizer again.
    """
    if not isinstance(tokenizer, RankedTokenizer) or len(tokenizer.vocabulary) <= _QUICKLY_BUILT:
        return tokenizer
    spared = object.__new__(RankedTokenizer)
    vars(spared).update(vars(tokenizer), _load_fast_engine=None, _plain_characters=math.inf)
    return spared


def from_merges(
    name: str, alphabet: Sequence[str], merges: str, source: str | None = None
) -> RankedTokenizer:
    """Make a tokenizer like GPT-2: 256 bytes, then a token for each merge, then end-of-text."""
    pieces = byte_level.pieces_of(alphabet, merges)
    tokenizer = RankedTokenizer(
        name,
        pieces,
        {byte_level.END_OF_TEXT: len(pieces)},
        GPT2_PATTERN,
        lambda engine: engine.from_json_str(byte_level.tokenizer_json(alphabet, merges)),
    )
    if source:  # a file may be gone or changed by the time another process asks for it
        tokenizer.source = source
        tokenizer.remake = (from_merges, (name, alphabet, merges, source))
    return tokenizer
