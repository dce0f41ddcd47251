"""`nanogpt`: train.bin and val.bin, each nothing but token IDs."""

from collections.abc import Mapping
from pathlib import Path

from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.problems import Fix, Kind, Problem
from llmexplorer.core.base.work import Progress, Work
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.exports.formats.flat.bare_ids import first_outside, read_bare
from llmexplorer.core.exports.formats.flat.flat_format import Gpt2Format
from llmexplorer.core.exports.formats.flat.llmc import LLMC
from llmexplorer.core.exports.layout.format import Export, PlannedFile, SideWriter, TokenStream
from llmexplorer.core.exports.layout.manifest import TRAIN, name_in_folder
from llmexplorer.core.exports.layout.meta import Meta
from llmexplorer.core.tokenizers.base import Tokenizer

_DTYPE = "uint16"
_VOCABULARY = "meta.pkl"  # never read: unpickling can run code


class NanoGpt(Gpt2Format):
    name = "nanogpt"
    summary = "train.bin and val.bin, for nanoGPT"
    ending = ".bin"
    trainer = "nanoGPT"
    usual_read: Mapping[str, int] = {"block_size": 1024}  # it draws each row by itself

    def files_of(self, split: str, tokens: range, export: Export) -> list[PlannedFile]:
        return [PlannedFile(name_in_folder(split, self.ending), split, tokens, 2 * len(tokens))]

    def dtype(self, corpus: Corpus) -> str:
        return _DTYPE

    def prepare(self, export: Export, split: str, meta: Meta) -> Work[SideWriter]:
        corpus, side = export.corpus, export.sides[split]
        if corpus.tokens.dtype != _DTYPE:  # a larger vocabulary, whose high IDs may not occur
            for block in export.tokens.blocks(side.positions):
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

    def companions(self, path: Path) -> list[Path]:
        vocabulary = path.with_name(_VOCABULARY)
        return [vocabulary] if vocabulary.is_file() else []

    def warnings(self, path: Path) -> list[Problem]:
        message = (
            f"These tokens have their own vocabulary, in {_VOCABULARY}, which is not read because "
            f"a pickle can run code. The IDs are right, but with any other vocabulary their text "
            f"is nonsense."
        )
        return [Problem(Kind.OTHER_VOCABULARY, message)] if self.companions(path) else []

    def is_prepared_folder(self, token_files: list[Path]) -> bool:
        return any(path.name == name_in_folder(TRAIN, self.ending) for path in token_files)

    def read_file(self, path: Path, dtype: str | None) -> TokenStream:
        return read_bare(path, dtype)


NANOGPT = NanoGpt()
