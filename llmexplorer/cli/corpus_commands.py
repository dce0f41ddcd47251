"""Commands that describe corpora."""

from argparse import Namespace
from dataclasses import asdict, replace

from llmexplorer.cli.opening import open_only, open_with_spec, save_workspace
from llmexplorer.cli.terminal import quoted, run, show, show_json, show_table, warn
from llmexplorer.core.analysis.query import Query
from llmexplorer.core.analysis.repeated_lines import find_repeated_lines
from llmexplorer.core.analysis.search import search
from llmexplorer.core.analysis.statistics import compute_statistics
from llmexplorer.core.base.disk.folders import cache_folder
from llmexplorer.core.base.units import counted, format_size
from llmexplorer.core.cache import entries as token_cache
from llmexplorer.core.corpus.places import place_of, without_idle_keys
from llmexplorer.core.plan.audit import audit
from llmexplorer.core.plan.checks import find_problems, refuse_what_the_corpus_lacks
from llmexplorer.core.plan.costs import costs_of
from llmexplorer.core.plan.plan import plan_with
from llmexplorer.core.plan.summary import batch_shape, overlap_line, settings_line
from llmexplorer.core.plan.totals import totals_of
from llmexplorer.core.recipe.explaining.overlap_items import overlap_items
from llmexplorer.core.recipe.mixing.amounts import percent
from llmexplorer.core.recipe.outcome import Fate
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


def find(arguments: Namespace) -> None:
    corpus = open_only(arguments)
    query = Query(arguments.query, "text", arguments.ignore_case)
    if arguments.regex or arguments.ids:
        query = replace(query, kind="regex" if arguments.regex else "ids")
    hits = run(search(corpus, query, limit=_limit(arguments, in_json=10_000, in_text=30)))
    listed = [(at, stop, place_of(corpus, at, inside)) for at, stop, inside in hits.listed.tolist()]
    if arguments.json:
        show_json(
            count=hits.count,
            hits=[
                {"token_index": start, **without_idle_keys(asdict(place))}
                for start, _, place in listed
            ],
        )
        return
    for start, stop, place in listed:
        context = corpus.text(max(0, start - 6), min(stop, start + 30) + 6)
        show(f"{place}, token {start:,}: {quoted(context)}")
    show(counted(hits.count, "hit") + ("; --limit lists more" if hits.count > len(listed) else ""))


def stats(arguments: Namespace) -> None:
    opened = open_with_spec(arguments)
    corpus, limit = opened.corpus, _limit(arguments, in_json=100, in_text=20)
    is_kept = None
    if outcome := run(plan_with(corpus, opened.recipe, opened.spec)).outcome:
        warn(warning.for_commands() for warning in outcome.filtered.warnings)
        is_kept = outcome.fates != Fate.DROPPED
    found, spelling = run(compute_statistics(corpus, is_kept)), corpus.tokenizer.vocabulary.spelling
    lines = run(find_repeated_lines(corpus, is_kept, limit))
    ids = found.ranking[:limit].tolist()
    top = [{"id": id_, "piece": spelling(id_), "count": int(found.counts[id_])} for id_ in ids]
    result = {
        "tokens": found.tokens,
        "bytes_per_token": round(found.mean_bytes_per_token, 4),
        "distinct_tokens": len(found.ranking),
        "vocabulary_share": round(len(found.ranking) / corpus.tokenizer.n_vocab, 4),
        "documents": found.documents,
        "duplicate_documents": found.duplicate_documents,
        "duplicate_tokens": found.duplicate_tokens,
    }
    if arguments.json:
        repeated = [{"line": each.line, "documents": each.documents} for each in lines]
        show_json(**result, top_tokens=top, repeated_lines=repeated)
        return
    if found.documents < corpus.document_count:
        show(f"The recipe keeps {found.documents:,} of {corpus.document_count:,} documents:")
    show_table((name.replace("_", " "), value) for name, value in result.items())
    show()
    rows = [(str(each["id"]), quoted(each["piece"]), each["count"]) for each in top]
    show_table([("ID", "piece", "count"), *rows])
    if lines:
        show()
        listed = [
            (each.documents, each.line[:200] + "…" * (len(each.line) > 200)) for each in lines
        ]
        show_table([("documents", "repeated line"), *listed])


def _limit(arguments: Namespace, in_json: int, in_text: int) -> int:
    usual = in_json if arguments.json else in_text
    return usual if arguments.limit is None else int(arguments.limit)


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
