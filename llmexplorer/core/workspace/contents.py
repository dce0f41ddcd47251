"""What a workspace holds. Its view may hold a lesson, whose steps are workspaces again."""

import math
import os
from dataclasses import dataclass, field, fields, replace

from llmexplorer.core.corpus.corpus import TYPED_NAME, Corpus, LoadRequest
from llmexplorer.core.recipe.settings import Recipe
from llmexplorer.core.sampling.spec import SamplingSpec

ENDING = ".llmx"


@dataclass(frozen=True)
class Position:
    """Token indices, and the word in the Word panel."""

    top: int = 0
    window_start: int = 0
    selection_start: int = 0
    selection_stop: int = 0
    word: str = ""


MOST_EMBEDDING_WIDTH, HIGHEST_EMBEDDING_SEED = 16_384, 2**32 - 1
LOOKS = ("text", "pieces", "ids")


@dataclass(frozen=True)
class View:
    """What the app shows of a corpus. None of it changes a result."""

    page: str = "Sampling"
    tab: str = "Windows"
    filled: str = ""  # the name of the card that fills the app, if one does
    look: str = "ids"  # of the text: one of LOOKS
    zoom: float = 1.0
    compared: tuple[str, ...] = ()  # the tokenizers in Compare, beside the one in use
    vocabulary_size: int = 0  # to which Train BPE has trained; 0 if it has not
    training_step: int = 0
    note: str = ""  # what to look at, in a lesson
    model: str = ""  # a name on the Hub, or an absolute path
    heads: int = 0  # of a checkpoint that does not tell; 0 for the usual number
    embedding_width: int = 256  # of the seeded tables
    embedding_seed: int = 123
    embedding_example: bool = False  # the book's 6 x 3 table, in place of the current window
    lesson: "Lesson | None" = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "compared", tuple(self.compared))
        if not all(isinstance(name, str) and "\0" not in name for name in self.compared):
            raise ValueError("a compared tokenizer is neither a name nor a path")
        if "\0" in self.model or self.heads < 0:
            raise ValueError("its model is neither a name nor a path, or has no heads")
        if not 0 < self.embedding_width <= MOST_EMBEDDING_WIDTH:
            raise ValueError(f"embedding_width cannot be {self.embedding_width!r}")
        if not 0 <= self.embedding_seed <= HIGHEST_EMBEDDING_SEED:
            raise ValueError(f"embedding_seed cannot be {self.embedding_seed!r}")
        if not 0 < self.zoom < math.inf:
            raise ValueError(f"zoom cannot be {self.zoom!r}")
        if self.look not in LOOKS:
            raise ValueError(f"look cannot be {self.look!r}")


@dataclass(frozen=True)
class Workspace:
    request: LoadRequest  # without paths where the text is held here
    spec: SamplingSpec
    position: Position = field(default_factory=Position)
    text: str = ""
    text_name: str = TYPED_NAME
    view: View | None = None  # None leaves the app's view as it is
    recipe: Recipe = field(default_factory=Recipe)

    @classmethod
    def of(
        cls,
        corpus: Corpus,
        spec: SamplingSpec,
        position: Position,
        view: View | None = None,
        recipe: Recipe | None = None,
    ) -> "Workspace":
        paths = corpus.request.paths if corpus.request else ()
        request = LoadRequest(
            paths,
            corpus.tokenizer.source,
            corpus.reading,
            named_validation=not corpus.leaves_named_validation_out,
        )
        made = cls(
            request, spec, position, corpus.source_text, corpus.name, view, recipe or Recipe()
        )
        if view and view.lesson and not view.lesson.belongs_with(made):
            return replace(made, view=replace(view, note="", lesson=None))
        return made

    def has_text_of(self, other: "Workspace") -> bool:
        mine, theirs = (list(map(os.path.abspath, each.request.paths)) for each in (self, other))
        return mine == theirs and self.text == other.text


@dataclass(frozen=True)
class PlannedTrial:
    spec: SamplingSpec
    steps: int
    seeds: int = 1
    leak: bool = False


@dataclass(frozen=True)
class LessonStep:
    workspace: Workspace  # the note of its view says what to look at
    trials: tuple[PlannedTrial, ...] = ()  # whose curves it shows
    along: str = "steps"  # or "epochs"


@dataclass(frozen=True)
class Lesson:
    title: str
    steps: tuple[LessonStep, ...]
    about: str = ""
    place: int = 0  # of the step that is shown
    is_draft: bool = False  # it has changes that no file of its own holds

    def __post_init__(self) -> None:
        if not 0 <= self.place < len(self.steps):
            raise ValueError(f"its lesson has no step {self.place + 1}")

    @property
    def step(self) -> LessonStep:
        return self.steps[self.place]

    def belongs_with(self, workspace: Workspace) -> bool:
        """A note is about its own text. Only who writes a lesson takes it on to other texts."""
        return self.is_draft or self.step.workspace.has_text_of(workspace)

    def as_workspace(self) -> Workspace:
        """Returns the step that is shown, with the whole lesson in its view."""
        shown = self.step.workspace
        return replace(shown, view=replace(shown.view or View(), lesson=self))


@dataclass(frozen=True, eq=False, repr=False)
class WorkspaceCorpus(Corpus):
    """A corpus that was opened through a workspace, and so brings a recipe."""

    recipe: Recipe = field(default_factory=Recipe)

    @classmethod
    def of(cls, corpus: Corpus, recipe: Recipe) -> "WorkspaceCorpus":
        return cls(
            **{each.name: getattr(corpus, each.name) for each in fields(Corpus)}, recipe=recipe
        )
