"""Commands that write and check exports."""

from argparse import Namespace

from llmexplorer.cli.opening import open_with_spec
from llmexplorer.cli.terminal import run, show, show_json, warn
from llmexplorer.core.base.units import counted
from llmexplorer.core.exports import exporting, verifying
from llmexplorer.core.exports.settings import ExportSettings
from llmexplorer.core.plan.checks import find_problems
from llmexplorer.core.plan.plan import plan_for


def export(arguments: Namespace) -> None:
    settings = ExportSettings(
        arguments.output, arguments.format, arguments.batches, arguments.shard_size, arguments.force
    )
    corpus, spec = open_with_spec(arguments)
    problems = find_problems(plan_for(corpus, spec), corpus)
    warn(problem.for_commands() for problem in problems if not problem.blocks_export)
    if hint := exporting.smaller_format_hint(corpus, spec, settings):
        warn([f"{hint} Try --format tokens."])
    done = run(exporting.export(corpus, spec, settings))
    if settings.shard_size and any(
        file.stat().st_size > settings.shard_size for file in done.files[:-1]
    ):
        warn(["One batch does not fit the shard size, so the shards are larger than asked."])
    if arguments.json:
        show_json(files=list(map(str, done.files)), windows=done.windows, batches=done.batches)
    else:
        batches = f"{counted(done.windows, 'window')} in {counted(done.batches, 'batch')}"
        show(f"Wrote {counted(len(corpus), 'token') if settings.is_flat else batches}:")
        for file in done.files:
            show(f"  {file}")


def verify(arguments: Namespace) -> int:
    problems = run(verifying.verify(arguments.path))
    if arguments.json:
        show_json(ok=not problems, problems=problems)
    else:
        for line in problems or [f"{arguments.path} is whole and consistent."]:
            show(line)
    return 1 if problems else 0
