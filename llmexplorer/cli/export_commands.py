"""Commands that write and check exports."""

from argparse import Namespace

from llmexplorer.cli.opening import open_with_spec
from llmexplorer.cli.terminal import run, show, show_json, warn
from llmexplorer.core.checks import find_problems
from llmexplorer.core.exports import exporting
from llmexplorer.core.exports.settings import ExportSettings
from llmexplorer.core.units import counted


def export(arguments: Namespace) -> None:
    settings = ExportSettings(
        arguments.output, arguments.format, arguments.batches, arguments.force
    )
    corpus, spec = open_with_spec(arguments)
    problems = find_problems(corpus.plan(spec), corpus.tokenizer.name)
    warn(problem.advice for problem in problems if not problem.blocks_export)
    done = run(exporting.export(corpus, spec, settings))
    if arguments.json:
        show_json(files=list(map(str, done.files)), windows=done.windows, batches=done.batches)
    else:
        show(f"Wrote {counted(done.windows, 'window')} in {counted(done.batches, 'batch')}:")
        for file in done.files:
            show(f"  {file}")
