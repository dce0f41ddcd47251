"""What every kind of step answers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, NamedTuple

from llmexplorer.core.base.arrays import Flags, Indices
from llmexplorer.core.base.settings import Setting
from llmexplorer.core.base.work import Work
from llmexplorer.core.cache.results import ResultCache
from llmexplorer.core.corpus.corpus import Corpus

if TYPE_CHECKING:
    from llmexplorer.core.similarity.overlap import Overlaps

NO_MATCH = -1


class Reason(NamedTuple):
    brief: str  # for a table: "copy of 3"
    sentence: str  # follows "Document 12", and is followed by `original`: "is dropped as a copy of"
    original: int | None = None  # the document that stays in this one's place


Why = Callable[[int, int], Reason]  # given a document and its match; it must survive pickling


class Drops(NamedTuple):
    documents: Flags  # those that go
    why: Why
    matched: Indices | None = None  # for each document its original or test string, or NO_MATCH
    overlaps: "Overlaps | None" = None  # if it is strings of a test set that were matched
    is_idle: bool = False  # it is a rule that holds for no document


class StepKind(ABC):
    setting: str  # the name of its field in `Recipe`
    help: str  # of the flag
    takes: Literal["rule", "path", "preset", "choice"]  # all may repeat but a choice
    offers: tuple[tuple[str, str], ...]  # the app's menu items, each with its choice, or "" to ask
    question = ""  # with which the app asks for a rule or a path
    leads_the_menu = False
    drops_validation = False  # whether it may drop from the files that were named as validation
    leaves_no_copies = False

    @property
    def choices(self) -> tuple[str, ...]:
        return tuple(choice for _, choice in self.offers if choice)

    def declared(self) -> "StepSetting":
        """Returns what its field of `Recipe` is annotated with."""
        if self.takes == "choice":
            return StepSetting(self.help, choices=self.choices, takes_none=True, kind=self)
        return StepSetting(
            self.help,
            placeholder=self.takes.upper(),
            repeats=True,
            takes_any_text=True,
            is_path=self.takes == "path",
            kind=self,
        )

    def unfolded(self, values: Iterable[str]) -> list[str]:
        """Returns a value for each step, where one of the setting's may stand for several."""
        return list(values)

    def label(self, value: str) -> str:
        """Names the step in a list of steps."""
        return f"{self.setting.replace('_', ' ')} {value}"

    def command(self, value: str) -> str:
        """Names the step as something to do."""
        return self.label(value) if self.takes == "rule" else f"drop {self.label(value)}"

    def covers(self, value: str, other: str) -> bool:
        """Tells whether the step with `value` drops all that the one with `other` would."""
        return value == other

    @abstractmethod
    def run(self, cache: ResultCache, value: str, is_left: Flags) -> Work[Drops]:
        """Finds the documents of `cache.corpus` that go. `is_left` marks those still kept."""


@dataclass(frozen=True, kw_only=True)
class StepSetting(Setting):
    kind: StepKind


@dataclass(frozen=True)
class OneReason:
    """The `why` of a step that drops all its documents for the same reason."""

    brief: str
    sentence: str

    def __call__(self, document: int, match: int) -> Reason:
        return Reason(self.brief, self.sentence)


def first_held_out(corpus: Corpus) -> int:
    """Returns the first document of the files that were named as validation, or the count."""
    token = corpus.facts.held_out_token
    return corpus.document_count if token is None else corpus.document_of(token)
