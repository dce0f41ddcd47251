"""The command that writes a report."""

from argparse import Namespace

from llmexplorer.cli.opening import open_with_spec
from llmexplorer.cli.terminal import run, show, show_json, warn
from llmexplorer.core.report.saving import refuse_as_target, save_report


def report(arguments: Namespace) -> None:
    refuse_as_target(arguments.output, arguments.force)
    opened = open_with_spec(arguments)
    warnings = run(save_report(opened.corpus, opened.recipe, opened.spec, arguments.output))
    warn(warnings[len(opened.corpus.facts.warnings) :])  # opening has given the first ones
    if arguments.json:
        show_json(files=[str(arguments.output)], warnings=warnings)
    else:
        show(f"Wrote {arguments.output}")
