"""Commands that describe corpora."""

from argparse import Namespace
from dataclasses import asdict

from llmexplorer.cli.opening import open_with_spec, save_workspace
from llmexplorer.cli.terminal import quoted, run, show, show_json, show_table, warn
from llmexplorer.core.base.disk.folders import cache_folder
from llmexplorer.core.base.units import counted, format_size
from llmexplorer.core.cache import entries as token_cache
from llmexplorer.core.plan.audit import audit
from llmexplorer.core.plan.checks import find_problems, refuse_what_the_corpus_lacks
from llmexplorer.core.plan.costs import costs_of
from llmexplorer.core.plan.plan import plan_with
from llmexplorer.core.plan.summary import batch_shape, overlap_line, settings_line
from llmexplorer.core.plan.totals import totals_of
from llmexplorer.core.recipe.explaining.overlap_items import overlap_items
from llmexplorer.core.recipe.mixing.amounts import percent
from llmexplorer.core.recipe.settings import LEAKS

_ITEMS_IN_TEXT, _ITEMS_IN_JSON = 5, 100  # of each test set


def info(arguments: Namespace) -> None:
    opened = open_with_spec(arguments)
    corpus, spec = opened.corpus, opened.spec
    plan = run(plan_with(corpus, opened.recipe, spec))
    refuse_what_the_corpus_lacks(plan, corpus)
    save_workspace(arguments, opened)
    outcome = plan.outcome
    found = [*find_problems(plan, corpus), *run(audit(corpus, plan))]
    problems, costs = [problem.for_commands() for problem in found], run(costs_of(corpus, plan))
    warn(problems)
    result = {
        "tokens": len(corpus),
        "documents": corpus.document_count,
        "kept_documents": outcome.kept_count if outcome else corpus.document_count,
        "leaked_documents": len(outcome.leaked) if outcome else 0,
        "training_tokens": plan.training.token_count,
        "encoding": corpus.facts.encoding,
        "tokenizer": corpus.tokenizer.name,
        "windows": plan.training.count,
        "batches": plan.training.batch_count,
        "windows_crossing_documents": costs.crossing,
        "targets": costs.targets,
        "padding": costs.padding,
    }
    if plan.validation:
        result["dropped_leaks"] = outcome.filtered.count_of(LEAKS) if outcome else 0
        result["validation_tokens"] = plan.validation.token_count
        result["validation_windows"] = plan.validation.count
        result["validation_batches"] = plan.validation.batch_count
    groups = outcome.mix if outcome else ()
    most = _ITEMS_IN_JSON if arguments.json else _ITEMS_IN_TEXT
    items = [
        item
        for step in (outcome.filtered.overlaps if outcome else ())
        if outcome
        for item in overlap_items(outcome.filtered, step)[:most]
    ]
    if arguments.json:
        test_items = [
            {"test_set": step.value, "item": label, "text": opening, "documents": documents}
            for step, label, opening, documents in items
        ]
        warnings = [*(warning.for_commands() for warning in corpus.facts.warnings), *problems]
        show_json(
            **result,
            fields=corpus.facts.field_names,
            templates=corpus.facts.report.templates,
            steps=totals_of(plan)["steps"],
            mix=[group._asdict() for group in groups],
            test_items=test_items,
            overlap=spec.overlap,
            sampling=asdict(spec),
            warnings=warnings,
        )
    else:
        if opened.recipe.is_empty and not result.get("dropped_leaks"):
            del result["kept_documents"]
        if opened.recipe.is_empty and plan.training.token_count == len(corpus):
            del result["training_tokens"]
        if not plan.validation:
            del result["leaked_documents"]
        rows = [(name.replace("_", " "), value) for name, value in result.items()]
        if corpus.facts.field_names:
            rows.append(("fields", ", ".join(corpus.facts.field_names)))
        if corpus.facts.report.templates:
            rows.append(("template", "; ".join(corpus.facts.report.templates)))
        show_table([*rows, ("batch shape", batch_shape(spec))])
        show(settings_line(spec))
        show(overlap_line(plan.training))
        if outcome and outcome.filtered.removals:
            show()
            steps = [(each.documents, each.tokens, each.step) for each in outcome.filtered.removals]
            show_table([("documents", "tokens", "removed by"), *steps])
        if groups:
            show()
            mix = [
                (
                    percent(each.share),
                    each.tokens_before,
                    each.tokens_after,
                    f"{each.repeats:.2f}",
                    each.name,
                )
                for each in groups
            ]
            show_table([("share", "tokens before", "after", "times", "group"), *mix])
        if items:
            show()
            listed = [(each.documents, each.label, quoted(each.opening)) for each in items]
            show_table([("documents", "dropped by test item", "which starts"), *listed])


def cache(arguments: Namespace) -> None:
    freed = token_cache.clear() if arguments.clear else 0
    entries, size = token_cache.usage()
    folder, cap = cache_folder(), token_cache.size_cap()
    if arguments.json:
        show_json(folder=str(folder), entries=entries, bytes=size, cap=cap, freed=freed)
        return
    if arguments.clear:
        show(f"Freed {format_size(freed)}.")
    show(f"{folder}: {counted(entries, 'token array')}, {format_size(size)} of {format_size(cap)}")
