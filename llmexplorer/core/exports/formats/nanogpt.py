"""`nanogpt`: train.bin and val.bin, each nothing but token IDs."""

from pathlib import Path

import numpy as np

from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.problems import Fix, Kind, Problem
from llmexplorer.core.base.work import Progress, Work
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.exports.file_names import TRAIN, name_in_folder
from llmexplorer.core.exports.flat_format import FlatFormat, read_blocks
from llmexplorer.core.exports.format import Export, PlannedFile, SideWriter, TokenStream
from llmexplorer.core.exports.formats.llmc import LLMC
from llmexplorer.core.exports.id_range import first_outside
from llmexplorer.core.exports.meta import Meta
from llmexplorer.core.tokenizers.base import Tokenizer

_DTYPE = "uint16"
_ASSUMED_ENTRIES = 50_304  # GPT-2's vocabulary, rounded up


class NanoGpt(FlatFormat):
    name = "nanogpt"
    summary = "train.bin and val.bin, for nanoGPT"
    ending = ".bin"
    trainer = "nanoGPT"

    def files_of(self, split: str, tokens: range, corpus: Corpus) -> list[PlannedFile]:
        return [PlannedFile(name_in_folder(split, self.ending), split, tokens, 2 * len(tokens))]

    def dtype(self, corpus: Corpus) -> str:
        return _DTYPE

    def vocabulary_trouble(self, tokenizer: Tokenizer) -> str:
        if tokenizer.n_vocab > _ASSUMED_ENTRIES:
            return (
                f"nanoGPT assumes {_ASSUMED_ENTRIES:,} entries and fails on a higher ID, but "
                f"{tokenizer.name} has {tokenizer.n_vocab:,}. Set its vocab_size to that, and let "
                f"its sampler use {tokenizer.name}."
            )
        return f"nanoGPT's sampler assumes GPT-2's vocabulary. Let it use {tokenizer.name}."

    def prepare(self, export: Export, split: str, meta: Meta) -> Work[SideWriter]:
        corpus, side = export.corpus, export.sides[split]
        if corpus.tokens.dtype != _DTYPE:  # a larger vocabulary, whose high IDs may not occur
            for block in export.tokens.blocks(range(side.first_token, side.end_token)):
                if (at := first_outside(block, 1 << 16)) is not None:
                    raise ExplorerError(self._too_wide(int(block[at]), corpus.tokenizer))
                yield Progress("Checking the IDs")
        return (yield from super().prepare(export, split, meta))

    def _too_wide(self, token_id: int, tokenizer: Tokenizer) -> Problem:
        message = (
            f"The ID {token_id} of {tokenizer.name} does not fit the uint16 of {self.name}, "
            f"whose limit is 65535."
        )
        fix = Fix(f"Use {LLMC.name}", {"format": LLMC.name})
        return Problem(Kind.WIDE_IDS, message, fix, {"id": token_id}, blocks_export=True)

    def claims(self, path: Path) -> bool:
        return path.suffix.lower() == self.ending

    def names_its_type(self, path: Path) -> bool:
        return False

    def is_prepared_folder(self, token_files: list[Path]) -> bool:
        return any(path.name == name_in_folder(TRAIN, self.ending) for path in token_files)

    def read_file(self, path: Path, dtype: str | None) -> TokenStream:
        dtype = dtype or _DTYPE
        count, odd_bytes = divmod(path.stat().st_size, np.dtype(dtype).itemsize)
        if odd_bytes:
            message = (
                f"{path} is a binary file whose size does not fit {dtype} token IDs. It is cut "
                f"off, of another type, or no token file."
            )
            fix = Fix("Name its type", asks=("dtype",))
            raise ExplorerError(Problem(Kind.WRONG_TOKENIZER, message, fix, {"dtype": dtype}))
        return TokenStream(path, read_blocks(path, dtype), count)


NANOGPT = NanoGpt()
