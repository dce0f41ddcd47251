"""Problems of a sampling plan, and the changes that mend them."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from llmexplorer.core.base.units import counted
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.sampling.shuffle import MOST_SHUFFLED_WINDOWS, too_many_to_shuffle
from llmexplorer.core.sampling.sliding import Plan, Windows

GPT2_CONTEXT = 1024


@dataclass(frozen=True)
class Problem:
    message: str
    blocks_export: bool = False
    fix_label: str = ""
    fix: dict[str, Any] = field(default_factory=dict)  # changes to the spec

    @property
    def advice(self) -> str:
        """The message with its fix as command-line flags."""
        flags = " ".join(_flag(name, value) for name, value in self.fix.items())
        return f"{self.message} Try {flags}." if flags else self.message


def _flag(name: str, value: object) -> str:
    switches = {"drop_last": "--keep-last", "shuffle": "--no-shuffle"}
    return switches.get(name, f"--{name.replace('_', '-')} {value}")


def find_problems(plan: Plan, corpus: Corpus | None = None) -> list[Problem]:
    """The gravest come first. With the corpus, also those of its tokenizer and documents."""
    return [*_too_short(plan), *_questionable(plan, corpus)]


def _too_short(plan: Plan) -> Iterator[Problem]:
    spec, training = plan.spec, plan.training
    if plan.validation and not (training.count and plan.validation.count):
        yield _short_side(plan, plan.validation)
    elif not training.count:
        message = (
            f"The text is too short for a window: it has {counted(training.token_count, 'token')}, "
            f"and max_length {spec.max_length:,} needs {spec.max_length + 1:,}."
        )
        longest = training.token_count - 1
        if longest < 1:
            yield Problem(f"{message} Add more text.", True)
        else:
            yield Problem(message, True, f"Use max_length {longest}", {"max_length": longest})
    elif not training.batch_count:
        message = (
            f"No full batch: the text is too short for batch_size {spec.batch_size:,}. It gives "
            f"{counted(training.count, 'window')}, which drop_last discards."
        )
        yield Problem(message, True, "Keep the last batch", {"drop_last": False})


def _short_side(plan: Plan, validation: Windows) -> Problem:
    needed, total = plan.spec.max_length + 1, validation.end_token
    shorter = min(plan.sides, key=lambda side: side.token_count)
    name = "validation" if shorter is validation else "training"
    message = (
        f"The {name} side is too short for a window: it has "
        f"{counted(shorter.token_count, 'token')}, and max_length {needed - 1:,} needs {needed:,}."
    )
    longest = shorter.token_count - 1
    share = _nearest_working_share(plan.spec.validation, total, needed)
    if share is not None and plan.spec.split_at_document:
        message += f" A share of {share} works if the cut need not fall between documents."
    elif share is not None:
        also = f" A max_length of {longest} would work too." if longest >= 1 else ""
        return Problem(message + also, True, f"Hold out {share * 100:g} %", {"validation": share})
    if longest >= 1:
        return Problem(message, True, f"Use max_length {longest}", {"max_length": longest})
    return Problem(message, True, "Hold nothing out", {"validation": 0})


def _nearest_working_share(wanted: float, total: int, needed: int) -> float | None:
    shares = (thousandths / 1000 for thousandths in range(1, 1000))
    working = [share for share in shares if needed <= int(total * (1 - share)) <= total - needed]
    return min(working, key=lambda share: abs(share - wanted), default=None)


def _questionable(plan: Plan, corpus: Corpus | None) -> Iterator[Problem]:
    spec, count = plan.spec, plan.training.count
    if spec.shuffle and count > MOST_SHUFFLED_WINDOWS:
        yield Problem(too_many_to_shuffle(count), True, "Keep the order", {"shuffle": False})
    if spec.stride > spec.max_length:
        yield Problem(
            f"The stride skips {counted(spec.stride - spec.max_length, 'token')} after each "
            f"window: never an input.",
            fix_label=f"Use stride {spec.max_length}",
            fix={"stride": spec.max_length},
        )
    if plan.validation and spec.split_at_document and corpus and corpus.document_count == 1:
        yield Problem("There is only one document, so the validation cut falls inside it.")
    if spec.max_length > GPT2_CONTEXT and (corpus is None or corpus.tokenizer.name == "gpt2"):
        yield Problem(
            f"max_length {spec.max_length:,} is beyond GPT-2's context of {GPT2_CONTEXT:,} tokens.",
            fix_label=f"Use max_length {GPT2_CONTEXT}",
            fix={"max_length": GPT2_CONTEXT},
        )


def dropped_windows_note(windows: Windows) -> Problem | None:
    """Not a fault, since the book does it too; but learners should see what it costs."""
    dropped = windows.count - windows.row_count
    if not dropped or not windows.batch_count:
        return None
    message = f"drop_last leaves out {counted(dropped, 'window')}."
    return Problem(message, False, "Keep", {"drop_last": False})
