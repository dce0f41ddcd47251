"""What formats share that hold token IDs in a row, for a trainer that cuts its own windows."""

import math
from abc import abstractmethod
from collections.abc import Generator, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import IO

import numpy as np

from llmexplorer.core.base.problems import Fix, Kind, Problem
from llmexplorer.core.base.units import counted
from llmexplorer.core.base.work import Work
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.exports.formats.flat.bare_ids import first_id_fault, with_indexed_documents
from llmexplorer.core.exports.layout.added_bos import without_added_bos
from llmexplorer.core.exports.layout.boundaries import ANSWERS, KEY, MASKED, describe_side, joined
from llmexplorer.core.exports.layout.format import (
    Contents,
    Export,
    PlannedFile,
    SideWriter,
    TokenFileReader,
    TokenFormat,
)
from llmexplorer.core.exports.layout.manifest import Manifest
from llmexplorer.core.exports.layout.meta import CUT, Meta, spec_of
from llmexplorer.core.plan.checks import find_problems_without_windows, share_that_gives
from llmexplorer.core.plan.plan import Plan, plan_with
from llmexplorer.core.recipe.settings import Recipe
from llmexplorer.core.sampling.spec import SamplingSpec
from llmexplorer.core.tokenizers.base import Tokenizer
from llmexplorer.core.tokenizers.registry import get_tokenizer

_ASSUMED_ENTRIES = 50_304  # GPT-2's vocabulary, rounded up
_LARGE_CORPUS_TOKENS = 10**8  # a tenth of more than this would be wasted on validation


class FlatFormat(TokenFormat, TokenFileReader):
    has_windows = False
    trainer: str  # the program that reads it

    @abstractmethod
    def files_of(self, split: str, tokens: range, export: Export) -> list[PlannedFile]:
        """Returns the files for the tokens of one side."""

    def dtype(self, corpus: Corpus) -> str:
        """Returns the type in which the IDs are stored."""
        return corpus.tokens.dtype.name

    @abstractmethod
    def trainer_problems(self, export: Export) -> list[Problem]:
        """Returns what the trainer would stumble over."""

    def plan(self, corpus: Corpus, recipe: Recipe, spec: SamplingSpec) -> Work[Plan]:
        return plan_with(corpus, recipe, spec, can_mask=False)

    def opening_code(self, path: Path, dtype: str) -> str:
        """Returns an expression that maps one file."""
        offset = len(self.header(0, dtype))
        return f'np.memmap({str(path)!r}, np.{dtype}, "r"{f", offset={offset}" if offset else ""})'

    def header(self, token_count: int, dtype: str) -> bytes:
        return b""

    def lay_out(self, export: Export) -> list[PlannedFile]:
        files = []
        for split, side in export.sides.items():
            files += self.files_of(split, side.positions, export)
        return files

    def problems(self, export: Export) -> list[Problem]:
        problems = find_problems_without_windows(export.plan, export.corpus)
        return [*problems, *self.trainer_problems(export)]

    def prepare(self, export: Export, split: str, meta: Meta) -> Work[SideWriter]:
        yield from ()
        description = describe_side(export.corpus, export.plan.stream, export.sides[split])
        return SideWriter({**description, "unused_ids": None}, partial(self.write, export))

    def write(
        self, export: Export, file: IO[bytes], planned: PlannedFile
    ) -> Generator[int, None, None]:
        dtype = self.dtype(export.corpus)
        yield file.write(self.header(len(planned.span), dtype))
        for block in export.tokens.blocks(planned.span):
            yield file.write(block.astype(np.dtype(dtype).newbyteorder("<"), copy=False).data)

    def first_fault(self, path: Path, listed: Manifest) -> Work[str | None]:
        blocks = self.read_file(path, None).blocks
        return (yield from first_id_fault(path, blocks, listed.meta["vocab_size"]))

    def read_folder(self, listed: Manifest) -> Contents:
        paths = [path for path in listed.paths() if path.suffix == self.ending]
        streams = [self.read_file(path, None) for path in paths]
        sides = listed.meta["splits"].values()
        ends, answers, masked = (joined(sides, key) for key in (KEY, ANSWERS, MASKED))
        cut = listed.meta.get(CUT)
        contents = Contents(streams, spec_of(listed.meta), [], ends, cut, answers, masked)
        if ends is None:
            contents = with_indexed_documents(contents)
        return without_added_bos(contents, sides)

    def loading_code(self, export: Export, files: list[Path]) -> str:
        dtype = self.dtype(export.corpus)
        firsts: dict[str, Path] = {}
        for planned, path in zip(self.lay_out(export), files, strict=False):
            firsts.setdefault(planned.split, path.absolute())
        names = zip(("tokens", "validation_tokens"), firsts.values(), strict=False)
        lines = [f"{name} = {self.opening_code(path, dtype)}\n" for name, path in names]
        return "import numpy as np\n\n" + "".join(lines)


class Gpt2Format(FlatFormat):
    """For a trainer of GPT-2 that needs a validation file and takes the tokens as they stand."""

    usual_read: Mapping[str, int]  # the trainer's settings whose product it reads in one piece

    def vocabulary_trouble(self, tokenizer: Tokenizer) -> str:
        """Says what the trainer does with a vocabulary other than GPT-2's."""
        if tokenizer.n_vocab > _ASSUMED_ENTRIES:
            return (
                f"{self.trainer} assumes {_ASSUMED_ENTRIES:,} entries and fails on a higher ID, "
                f"but {tokenizer.name} has {tokenizer.n_vocab:,}. Set its vocab_size to that, and "
                f"let its sampler use {tokenizer.name}."
            )
        return f"{self.trainer}'s sampler assumes GPT-2's vocabulary. Let it use {tokenizer.name}."

    def trainer_problems(self, export: Export) -> list[Problem]:
        corpus, problems = export.corpus, []
        if not export.plan.validation:
            message = f"{self.trainer} fails without a validation file, and none is written."
            problems.append(Problem(Kind.NO_VALIDATION, message, holding_out(corpus)))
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
        return [*problems, *self._short_file(export)]

    def _short_file(self, export: Export) -> Iterator[Problem]:
        needed = math.prod(self.usual_read.values()) + 1  # with the last target
        shortest = min(self.lay_out(export), key=lambda file: len(file.span), default=None)
        if shortest and 0 < (count := len(shortest.span)) < needed:
            values = " × ".join(f"{value:,}" for value in self.usual_read.values())
            message = (
                f"{shortest.name} has {counted(count, 'token')}, and {self.trainer} fails unless "
                f"its {' × '.join(self.usual_read)} is less than that. It comes set to {values}."
            )
            fix = share_that_gives(export.plan, export.corpus, needed)
            if fix is None:
                message += " Lower it there, or add text."
            yield Problem(Kind.SHORT_SIDE, message, fix, {"tokens": count, "needed": needed})


def holding_out(corpus: Corpus) -> Fix:
    share = 0.1 if len(corpus) < _LARGE_CORPUS_TOKENS else 0.005
    return Fix(f"Hold out {share * 100:g} %", {"validation": share})


def _is_in_file_order(export: Export) -> bool:
    """Tells whether several training documents stand as they were read. Token files do not say."""
    plan = export.plan
    is_shuffled = plan.outcome and plan.outcome.recipe.shuffle_documents
    if is_shuffled or export.corpus.is_from_token_files:
        return False
    return bool((plan.stream.document_ends[:1] < plan.training.end_token).any())
