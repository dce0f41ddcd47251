"""Settings that go together, by name."""

from dataclasses import asdict
from typing import Any, NamedTuple

from llmexplorer.core.recipe.settings import Recipe
from llmexplorer.core.sampling.spec import SamplingSpec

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
