"""Keep or drop the documents for which a rule holds, such as `tokens < 20`."""

from llmexplorer.core.base.arrays import Flags
from llmexplorer.core.base.work import Work
from llmexplorer.core.cache.results import ResultCache
from llmexplorer.core.recipe.steps.kind import Drops, OneReason, StepKind


class KeepIf(StepKind):
    setting, takes = "keep_if", "rule"
    help = "keep only the documents for which it holds"
    offers = (("&Keep if…", ""),)
    question = "Keep a document only if"

    def run(self, cache: ResultCache, value: str, is_left: Flags) -> Work[Drops]:
        from llmexplorer.core.columns.rules import holds

        why = OneReason(f"fails keep: {value}", f"is dropped, since it fails {value}")
        holding = yield from holds(cache, value)
        return Drops(~holding, why, is_idle=not holding.any())


class DropIf(StepKind):
    setting, takes = "drop_if", "rule"
    help = "drop the documents for which it holds"
    offers = (("&Drop if…", ""),)
    question = "Drop a document if"
    leads_the_menu = True

    def run(self, cache: ResultCache, value: str, is_left: Flags) -> Work[Drops]:
        from llmexplorer.core.columns.rules import holds

        why = OneReason(f"drop: {value}", f"is dropped, since {value}")
        holding = yield from holds(cache, value)
        return Drops(holding, why, is_idle=not holding.any())
