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


def _follow(session, recipe):
    """The seconds from a new recipe to its painted counts."""
    from PySide6.QtCore import QEventLoop

    state = session.state
    loop, start = QEventLoop(), time.monotonic()
    state.recipe_runner.ended.connect(loop.quit)
    state.set_recipe(recipe)
    if state.recipe_runner.is_behind:
        loop.exec()
    session.application.processEvents()
    session.application.processEvents()  # a new layout repaints one round later
    seconds = time.monotonic() - start
    if state.recipe_runner.problem or not state.outcome.filtered.removals[0].documents:
        sys.exit(f"{recipe} dropped nothing")
    session.longest_stall(lambda: None)
    return seconds


def window(folder, quiz):
    """The time from a new rule to its painted counts, and the longest stalls of slow steps."""
    from llmexplorer.core.recipe.settings import Recipe

    session = Session()
    state = session.state
    session.open(folder)
    session.longest_stall(lambda: session.window.bench.show_tab("Documents"))

    rules = {
        name: statistics.median(
            _follow(session, Recipe(drop_if=f"{rule}{digit}")) for digit in range(5)
        )
        for name, rule in [("a field", "score < 1."), ("`tokens`", "tokens < 2")]
    }
    slow = Recipe(decontaminate=quiz, dedupe="near")
    stall = session.longest_stall(lambda: state.set_recipe(slow))
    documents = state.corpus.document_count
    session.window.close()
    return {"documents": documents, "rules": rules, "stall": stall}


def thresholds(folder):
    """The time to the counts of a changed threshold of both presets, and of a step of a drag."""
    from PySide6.QtCore import Qt
    from PySide6.QtTest import QTest
    from PySide6.QtWidgets import QWidget

    from llmexplorer.core.recipe.settings import Recipe
    from llmexplorer.core.recipe.steps.quality import unfolded

    session = Session()
    window, state = session.window, session.state
    session.open(folder)
    session.longest_stall(lambda: window.bench.show_tab("Documents"))
    _, *others = unfolded(["gopher", "fineweb"])
    _follow(session, Recipe(quality=("gopher", "fineweb")))  # measures the signals
    session.longest_stall(window.findChild(QWidget, "unfold_preset").click)
    session.longest_stall(lambda: state.requests.show_values.emit("signal.words"))
    changed = [Recipe(quality=(f"gopher: signal.words >= {60 + at}", *others)) for at in range(5)]
    counts = statistics.median(_follow(session, recipe) for recipe in changed)
    histogram, steps = window.findChild(QWidget, "histogram"), []
    for _ in range(9):
        start = time.monotonic()
        QTest.keyClick(histogram, Qt.Key.Key_Right)
        session.application.processEvents()
        steps.append(time.monotonic() - start)
    if not window.findChild(QWidget, "either_side").isVisible():
        sys.exit("The drag showed no documents")
    documents = state.corpus.document_count
    window.close()
    return {"documents": documents, "counts": counts, "drag": statistics.median(steps)}


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
