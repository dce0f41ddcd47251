"""Settings that go together, by name, and those that fit a corpus."""

from dataclasses import asdict, replace
from typing import Any, NamedTuple

from llmexplorer.core.base.work import finish
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.corpus.documents import document_lengths
from llmexplorer.core.plan.checks import GPT2_CONTEXT
from llmexplorer.core.plan.plan import Plan, plan_for, plan_with
from llmexplorer.core.recipe.settings import Recipe
from llmexplorer.core.sampling.spec import SamplingSpec

STORY_SPEC = SamplingSpec(max_length=8, stride=4, batch_size=4, shuffle=False)  # to read by eye
_SENTENCE_LENGTH = 4  # the book's first windows
_LARGE = 50_000  # tokens: ten times the book's story
_SWITCHES = ("truncate", "trim", "shuffle", "drop_last")


class Preset(NamedTuple):
    key: str
    title: str
    spec: SamplingSpec
    split_by: str | None = None  # None leaves the user's own choice

    @property
    def keeps_validation(self) -> bool:
        """Whether it leaves the user's own share, as those do that are only about a method."""
        return self.spec.by_document

    def changes(self, recipe: Recipe) -> dict[str, Any]:
        """Returns the settings to make. They undo a split that another preset has brought."""
        was_brought = any(recipe.split_by == preset.split_by for preset in PRESETS)
        usual = Recipe().split_by if was_brought else recipe.split_by
        changes = asdict(self.spec) | {"split_by": self.split_by or usual}
        if self.keeps_validation and not was_brought:
            del changes["validation"], changes["split_at_document"]
        return changes

    @property
    def description(self) -> str:
        spec = self.spec
        unused = "" if spec.uses_stride else "stride"
        names = (name for name in ("max_length", "stride", "batch_size") if name != unused)
        sizes = [f"{name} {getattr(spec, name)}" for name in names]
        if spec.by_document:
            sizes.insert(0, spec.method)
        switches = [name for name in _SWITCHES if getattr(spec, name)]
        held_out = f"validation {spec.validation * 100:g} %" if spec.validation else "no validation"
        if self.split_by:
            held_out += f" by {self.split_by}"
        if not self.keeps_validation:
            switches.append(held_out)
        return f"{', '.join(sizes)}\n{', '.join(switches)}"


PRESETS = (
    Preset("book_defaults", "Chapter 2", SamplingSpec()),
    Preset("chapter_5", "Chapter 5", SamplingSpec(256, 256, 2, validation=0.1), "characters"),
    Preset(
        "chapter_7",
        "Chapter 7",
        SamplingSpec(1024, 1024, 8, method="document", truncate=True, trim=True),
    ),
    Preset("packed_pretraining", "Packed pretraining", SamplingSpec(1024, 1024, 8, method="pack")),
)


def is_large(corpus: Corpus) -> bool:
    """One that is still being read counts as large."""
    return len(corpus) > _LARGE or not corpus.complete


def fitting_spec(corpus: Corpus) -> SamplingSpec:
    """Returns the settings with which the app starts on a corpus. Two tokens give a batch."""
    spec, plan = SamplingSpec() if is_large(corpus) else STORY_SPEC, _sides_of(corpus)
    if len(corpus.tables.answers) and corpus.tokenizer.end_of_text is not None:
        length = min(int(document_lengths(corpus).max()), GPT2_CONTEXT)  # leaves room for a BOS
        spec = replace(spec, method="document", loss="answers", max_length=length, stride=length)
        documents = len(plan.stream.document_edges(range(plan.training.end_token))) - 1
        return _with_a_full_batch(spec, documents)
    if not corpus.complete or _gives_a_batch(spec, plan):
        return spec
    if _gives_a_batch(STORY_SPEC, plan):
        return STORY_SPEC
    longest = min(side.token_count for side in plan.sides) - 1
    spec = replace(STORY_SPEC, max_length=max(1, min(_SENTENCE_LENGTH, longest)), stride=1)
    if longest == 0 and plan.validation and corpus.tokenizer.end_of_text is not None:
        spec = replace(spec, bos=True)  # a side of one token has a target only behind another
    return _with_a_full_batch(spec, _window_count(plan.training.token_count, spec))


def suits(spec: SamplingSpec, corpus: Corpus) -> bool:
    """Tells whether settings from another time can give a batch of the corpus as it is now."""
    if spec.by_document and corpus.tokenizer.end_of_text is None:
        return False
    if not corpus.complete:
        return True
    if spec.loss == "answers" and not len(corpus.tables.answers):
        return False
    return spec.by_document or _gives_a_batch(spec, _sides_of(corpus))


def _sides_of(corpus: Corpus) -> Plan:
    """Returns a plan that tells what each side holds. A small corpus feels the loss of a leak."""
    if corpus.facts.held_out_token is None or is_large(corpus):
        return plan_for(corpus, STORY_SPEC)
    return finish(plan_with(corpus, Recipe(), STORY_SPEC))


def _gives_a_batch(spec: SamplingSpec, plan: Plan) -> bool:
    in_front = bool(spec.bos and not plan.spec.bos)
    counts = [_window_count(side.token_count + in_front, spec) for side in plan.sides]
    return all(counts) and counts[0] >= (spec.batch_size if spec.drop_last else 1)


def _with_a_full_batch(spec: SamplingSpec, window_count: int) -> SamplingSpec:
    return replace(spec, batch_size=max(1, min(spec.batch_size, window_count)))


def _window_count(token_count: int, spec: SamplingSpec) -> int:
    return len(range(0, token_count - spec.max_length, spec.stride))
