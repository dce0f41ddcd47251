"""Commands that describe corpora."""

from argparse import Namespace

from llmexplorer.cli.opening import open_with_spec
from llmexplorer.cli.terminal import show, show_json, show_table, warn
from llmexplorer.core.checks import find_problems
from llmexplorer.core.corpus import cache as token_cache
from llmexplorer.core.folders import cache_folder
from llmexplorer.core.units import counted, format_size


def info(arguments: Namespace) -> None:
    corpus, spec = open_with_spec(arguments)
    plan = corpus.plan(spec)
    problems = [problem.advice for problem in find_problems(plan, corpus.tokenizer.name)]
    warn(problems)
    result = {
        "tokens": len(corpus),
        "documents": corpus.document_count,
        "encoding": corpus.facts.encoding,
        "tokenizer": corpus.tokenizer.name,
        "windows": plan.training.count,
        "batches": plan.training.batch_count,
    }
    if arguments.json:
        show_json(**result, warnings=[*corpus.facts.warnings, *problems])
    else:
        rows = [(name.replace("_", " "), value) for name, value in result.items()]
        show_table([*rows, ("batch shape", f"({spec.batch_size}, {spec.max_length})")])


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
