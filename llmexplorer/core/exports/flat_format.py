"""What formats share that hold token IDs in a row, for a trainer that cuts its own windows."""

from abc import abstractmethod
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import IO

import numpy as np

from llmexplorer.core.base.arrays import BLOCK_VALUES, Ids
from llmexplorer.core.base.errors import explained
from llmexplorer.core.base.files import open_regular
from llmexplorer.core.base.problems import Fix, Kind, Problem
from llmexplorer.core.base.work import Work
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.exports.added_bos import without_added_bos
from llmexplorer.core.exports.boundaries import describe_side, stored_document_ends
from llmexplorer.core.exports.format import (
    Contents,
    Export,
    PlannedFile,
    SideWriter,
    TokenFileReader,
    TokenFormat,
)
from llmexplorer.core.exports.id_range import first_id_fault
from llmexplorer.core.exports.manifest import Manifest
from llmexplorer.core.exports.meta import CUT, Meta, spec_of
from llmexplorer.core.plan.checks import find_problems_without_windows
from llmexplorer.core.tokenizers.base import Tokenizer
from llmexplorer.core.tokenizers.registry import get_tokenizer

_LARGE_CORPUS_TOKENS = 10**8  # a tenth of more than this would be wasted on validation


class FlatFormat(TokenFormat, TokenFileReader):
    has_windows = False
    trainer: str  # the program that reads it

    @abstractmethod
    def files_of(self, split: str, tokens: range, corpus: Corpus) -> list[PlannedFile]:
        """Returns the files for the tokens of one side."""

    @abstractmethod
    def dtype(self, corpus: Corpus) -> str:
        """Returns the type in which the IDs are stored."""

    @abstractmethod
    def vocabulary_trouble(self, tokenizer: Tokenizer) -> str:
        """Says what the trainer does with a vocabulary other than GPT-2's."""

    def header(self, token_count: int, dtype: str) -> bytes:
        return b""

    def lay_out(self, export: Export) -> list[PlannedFile]:
        files = []
        for split, side in export.sides.items():
            files += self.files_of(split, range(side.first_token, side.end_token), export.corpus)
        return files

    def problems(self, export: Export) -> list[Problem]:
        corpus = export.corpus
        problems = find_problems_without_windows(export.plan, corpus)
        if not export.plan.validation:
            share = 0.1 if len(corpus) < _LARGE_CORPUS_TOKENS else 0.005
            fix = Fix(f"Hold out {share * 100:g} %", {"validation": share})
            message = f"{self.trainer} fails without a validation file, and none is written."
            problems.append(Problem(Kind.NO_VALIDATION, message, fix))
        if corpus.tokenizer.vocabulary.pieces != get_tokenizer().vocabulary.pieces:
            trouble = self.vocabulary_trouble(corpus.tokenizer)
            switch = None if corpus.is_from_token_files else Fix("Use gpt2", {"tokenizer": "gpt2"})
            facts = {"vocab_size": corpus.tokenizer.n_vocab}
            problems.append(Problem(Kind.OTHER_VOCABULARY, trouble, switch, facts))
        if _is_in_file_order(export):
            message = (
                f"The documents are still in file order, and {self.trainer} takes the tokens as "
                f"they stand, so neighbours in a file are trained on together."
            )
            fix = Fix("Shuffle the documents", {"shuffle_documents": True})
            problems.append(Problem(Kind.FILE_ORDER, message, fix))
        return problems

    def prepare(self, export: Export, split: str, meta: Meta) -> Work[SideWriter]:
        side, dtype = export.sides[split], self.dtype(export.corpus)

        def write(file: IO[bytes], planned: PlannedFile) -> Generator[int, None, None]:
            yield file.write(self.header(len(planned.span), dtype))
            for block in export.tokens.blocks(planned.span):
                yield file.write(block.astype(np.dtype(dtype).newbyteorder("<"), copy=False).data)

        yield from ()
        description = describe_side(export.corpus, export.plan.stream, side)
        return SideWriter({**description, "unused_ids": None}, write)

    def first_fault(self, path: Path, listed: Manifest) -> Work[str | None]:
        blocks = self.read_file(path, None).blocks
        return (yield from first_id_fault(path, blocks, listed.meta["vocab_size"]))

    def read_folder(self, listed: Manifest) -> Contents:
        streams = [self.read_file(path, None) for path in listed.paths()]
        ends = stored_document_ends(listed.meta["splits"].values())
        contents = Contents(streams, spec_of(listed.meta), [], ends, listed.meta.get(CUT))
        return without_added_bos(contents, listed.meta["splits"].values())

    def loading_code(self, export: Export, files: list[Path]) -> str:
        dtype = self.dtype(export.corpus)
        offset = len(self.header(0, dtype))
        layout = f'np.{dtype}, "r"' + (f", offset={offset}" if offset else "")
        firsts: dict[str, Path] = {}
        for planned, path in zip(self.lay_out(export), files, strict=False):
            firsts.setdefault(planned.split, path.absolute())
        names = zip(("tokens", "validation_tokens"), firsts.values(), strict=False)
        lines = [f"{name} = np.memmap({str(path)!r}, {layout})\n" for name, path in names]
        return "import numpy as np\n\n" + "".join(lines)


def _is_in_file_order(export: Export) -> bool:
    """Tells whether several training documents stand as they were read. Token files do not say."""
    plan = export.plan
    if export.corpus.is_from_token_files or (
        plan.outcome and plan.outcome.recipe.shuffle_documents
    ):
        return False
    return bool((plan.stream.document_ends[:1] < plan.training.end_token).any())


def read_blocks(path: Path, dtype: str, offset: int = 0) -> Iterator[Ids]:
    """Yields a file's IDs. It is not mapped: if someone cut it short, that would kill us."""
    stored = np.dtype(dtype).newbyteorder("<")
    with explained("read", path), open_regular(path) as file:
        file.seek(offset)
        while data := file.read(BLOCK_VALUES * stored.itemsize):
            yield np.frombuffer(data, stored, len(data) // stored.itemsize)
