"""Recipes, measured and checked from inside our own process. Each prints one JSON object."""

import json
import statistics
import sys
import time

from benchmarks.probes import Session


def matches(folder, setting, value):
    """Each document that one step drops, with what it matched."""
    from llmexplorer import open_corpus
    from llmexplorer.core.base.work import finish
    from llmexplorer.core.cache.results import ResultCache
    from llmexplorer.core.recipe.filtering import filter_documents
    from llmexplorer.core.recipe.settings import Recipe
    from llmexplorer.core.recipe.steps.kind import NO_MATCH

    filtered = finish(
        filter_documents(ResultCache(open_corpus(folder)), Recipe(**{setting: value}))
    )
    return [pair for pair in enumerate(filtered.matched.tolist()) if pair[1] != NO_MATCH]


def window(folder, quiz):
    """The time from a new rule to its painted counts, and the longest stalls of slow steps."""
    from PySide6.QtCore import QEventLoop

    from llmexplorer.core.recipe.settings import Recipe

    session = Session()
    state = session.state
    session.open(folder)
    session.longest_stall(lambda: session.window.bench.show_tab("Documents"))

    def follow(rule):
        loop, start = QEventLoop(), time.monotonic()
        state.recipe_runner.ended.connect(loop.quit)
        state.set_recipe(Recipe(drop_if=rule))
        if state.recipe_runner.is_behind:
            loop.exec()
        session.application.processEvents()
        session.application.processEvents()  # a new layout repaints one round later
        seconds = time.monotonic() - start
        if state.recipe_runner.problem or not state.outcome.filtered.removals[0].documents:
            sys.exit(f"The rule {rule} dropped nothing")
        session.longest_stall(lambda: None)
        return seconds

    rules = {
        "a field": statistics.median(follow(f"score < 1.{digit}") for digit in range(5)),
        "`tokens`": statistics.median(follow(f"tokens < 2{digit}") for digit in range(5)),
    }
    slow = Recipe(decontaminate=quiz, dedupe="near")
    stall = session.longest_stall(lambda: state.set_recipe(slow))
    documents = state.corpus.document_count
    session.window.close()
    return {"documents": documents, "rules": rules, "stall": stall}


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
