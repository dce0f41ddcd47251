"""Commands that search a corpus and count what it holds."""

from argparse import Namespace

from llmexplorer.cli.opening import open_only, open_with_spec
from llmexplorer.cli.terminal import quoted, run, show, show_json, show_table, warn
from llmexplorer.core.analysis.query import Query
from llmexplorer.core.analysis.repeated_lines import find_repeated_lines
from llmexplorer.core.analysis.search import search
from llmexplorer.core.analysis.statistics import compute_statistics
from llmexplorer.core.base.units import counted
from llmexplorer.core.corpus.places import place_of, without_idle_keys
from llmexplorer.core.plan.plan import plan_with
from llmexplorer.core.recipe.outcome import Fate


def find(arguments: Namespace) -> None:
    corpus = open_only(arguments)
    query = Query(arguments.query, "text", arguments.ignore_case)
    if arguments.regex or arguments.ids:
        query = query._replace(kind="regex" if arguments.regex else "ids")
    hits = run(search(corpus, query, limit=_limit(arguments, in_json=10_000, in_text=30)))
    listed = [(at, stop, place_of(corpus, at, inside)) for at, stop, inside in hits.listed.tolist()]
    if arguments.json:
        show_json(
            count=hits.count,
            hits=[
                {"token_index": start, **without_idle_keys(place._asdict())}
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
