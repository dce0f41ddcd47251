"""The quality rules of two papers, as ordinary rules that each stand under their preset's name.

A step's value is `PRESET: RULE`. In a recipe, a preset's name alone stands for all its rules.
"""

from collections.abc import Iterable

from llmexplorer.core.base.arrays import Flags
from llmexplorer.core.base.errors import SettingError
from llmexplorer.core.base.settings import as_strings
from llmexplorer.core.base.work import Work
from llmexplorer.core.cache.results import ResultCache
from llmexplorer.core.columns.rule_syntax import parse_rule
from llmexplorer.core.recipe.steps.kind import Drops, OneReason, StepKind, StepSetting

TITLES = {"gopher": "Gopher", "fineweb": "FineWeb"}
# What a document must meet: Rae et al. 2021, and what Penedo et al. 2024 add.
PRESETS = {
    "gopher": (
        "signal.words >= 50",
        "signal.words <= 100000",
        "signal.mean_word_length >= 3",
        "signal.mean_word_length <= 10",
        "signal.hashes_per_word <= 0.1",
        "signal.ellipses_per_word <= 0.1",
        "signal.bullet_lines <= 0.9",
        "signal.ellipsis_lines <= 0.3",
        "signal.letter_words >= 0.8",
        "signal.stop_words >= 2",
        "signal.duplicate_lines <= 0.3",
        "signal.duplicate_paragraphs <= 0.3",
        "signal.duplicate_line_characters <= 0.2",
        "signal.duplicate_paragraph_characters <= 0.2",
        "signal.top_2gram <= 0.2",
        "signal.top_3gram <= 0.18",
        "signal.top_4gram <= 0.16",
        "signal.duplicate_5grams <= 0.15",
        "signal.duplicate_6grams <= 0.14",
        "signal.duplicate_7grams <= 0.13",
        "signal.duplicate_8grams <= 0.12",
        "signal.duplicate_9grams <= 0.11",
        "signal.duplicate_10grams <= 0.1",
    ),
    "fineweb": (
        "signal.punctuated_lines >= 0.12",
        "signal.short_lines <= 0.67",
        "signal.duplicate_line_characters <= 0.01",
        "signal.line_ends_per_word <= 0.3",
    ),
}


def preset_of(value: str) -> str:
    return value.partition(":")[0]


def rule_of(value: str) -> str:
    return value.partition(":")[2].strip()


def value_of(preset: str, rule: str) -> str:
    return f"{preset}: {rule}"


def unfolded(values: Iterable[str]) -> list[str]:
    """Returns one value for each rule.

    >>> unfolded(["fineweb"])[1]
    'fineweb: signal.short_lines <= 0.67'
    """
    steps = (
        value_of(preset_of(value), rule)
        for value in values
        for rule in PRESETS.get(value) or [rule_of(value)]
    )
    return list(dict.fromkeys(steps))


def _checked(name: str, given: object) -> tuple[str, ...]:
    """Returns each preset's rules together, and as its name alone if they are the paper's."""
    values = [each for each in as_strings(name, given) if each != "none"]
    for value in values:
        if preset_of(value) not in PRESETS:
            raise SettingError(f"{name} must be {' or '.join(PRESETS)}, not {value!r}.")
        if value not in PRESETS:
            parse_rule(rule_of(value))  # raises if it is malformed
    folded: list[str] = []
    for preset in dict.fromkeys(map(preset_of, values)):
        own = unfolded(value for value in values if preset_of(value) == preset)
        folded += [preset] if own == unfolded([preset]) else own
    return tuple(folded)


class Quality(StepKind):
    setting, takes = "quality", "preset"
    help = "keep only the documents that meet this paper's rules for English web pages"
    offers = (("&Gopher quality rules", "gopher"), ("&FineWeb quality rules", "fineweb"))

    @property
    def choices(self) -> tuple[str, ...]:
        return ()  # one preset does not replace the other

    def declared(self) -> StepSetting:
        names = "|".join(PRESETS)
        return StepSetting(self.help, placeholder=names, repeats=True, check=_checked, kind=self)

    def unfolded(self, values: Iterable[str]) -> list[str]:
        return unfolded(values)

    def label(self, value: str) -> str:
        if value in PRESETS:
            return f"{TITLES[value]} quality rules"
        return f"{preset_of(value)}: keep if {rule_of(value)}"

    def command(self, value: str) -> str:
        return f"apply the {self.label(value)}" if value in PRESETS else self.label(value)

    def run(self, cache: ResultCache, value: str, is_left: Flags) -> Work[Drops]:
        from llmexplorer.core.columns.rules import holds

        preset, rule = preset_of(value), rule_of(value)
        why = OneReason(
            f"fails {preset}: {rule}", f"is dropped, since it fails {TITLES[preset]}'s rule {rule}"
        )
        holding = yield from holds(cache, rule)
        return Drops(~holding, why)
