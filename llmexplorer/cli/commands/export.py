"""Commands that write and check exports."""

from argparse import Namespace
from dataclasses import asdict

from llmexplorer.cli.opening import open_with_spec, save_workspace
from llmexplorer.cli.terminal import run, show, show_json, warn
from llmexplorer.core.base.errors import SettingError
from llmexplorer.core.base.units import counted
from llmexplorer.core.exports.formats import format_named
from llmexplorer.core.exports.layout.format import ExportSettings
from llmexplorer.core.exports.reading.stored_export import verify as find_faults
from llmexplorer.core.exports.writing.export import (
    export_of,
    problems_of,
    refuse_before_reading,
    write_export,
)
from llmexplorer.core.plan.summary import overlap_line, settings_line
from llmexplorer.core.recipe.settings import LEAKS


def export(arguments: Namespace) -> None:
    chosen = format_named(arguments.format)
    settings = ExportSettings(
        arguments.output, chosen, arguments.batches, arguments.shard_size, arguments.force
    )
    refuse_before_reading(chosen, vars(arguments))
    if arguments.save_workspace and arguments.save_workspace.resolve() == settings.out.resolve():
        raise SettingError("The export and the workspace need a name each.")
    opened = open_with_spec(arguments)
    planned, spec = run(export_of(opened.corpus, opened.recipe, opened.spec, settings)), opened.spec
    warnings = [each.for_commands() for each in problems_of(planned) if not each.blocks_export]
    warn(warnings)
    done = run(write_export(planned))
    save_workspace(arguments, opened)
    if arguments.json:
        result: dict[str, object] = {
            "files": list(map(str, done.files)),
            "windows": done.windows,
            "batches": done.batches,
        }
        if chosen.has_windows:
            result |= {"overlap": spec.overlap, "sampling": asdict(spec)}
        of_reading = [warning.for_commands() for warning in opened.corpus.facts.warnings]
        show_json(**result, warnings=of_reading + warnings)
        return
    if templates := opened.corpus.facts.report.templates:
        show(f"Template: {'; '.join(templates)}")
    if (outcome := planned.plan.outcome) and (leaks := outcome.filtered.count_of(LEAKS)):
        show(f"Dropped {counted(leaks, 'training document')} with the text of one in validation.")
    if chosen.has_windows:
        show(settings_line(spec))
        show(overlap_line(planned.plan.training))
        show(f"Wrote {counted(done.windows, 'window')} in {counted(done.batches, 'batch')}:")
    else:
        show(f"Wrote {counted(len(planned.plan.stream), 'token')}:")
    for file in done.files:
        show(f"  {file}")


def verify(arguments: Namespace) -> int:
    problems = run(find_faults(arguments.path))
    if arguments.json:
        show_json(ok=not problems, problems=problems)
    else:
        for line in problems or [f"{arguments.path} is whole and consistent."]:
            show(line)
    return 1 if problems else 0
