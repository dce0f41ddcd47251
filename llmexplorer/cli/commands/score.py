"""The command that runs the batches through a model, and prints their loss."""

from argparse import Namespace

from llmexplorer.cli.opening import open_as_asked
from llmexplorer.cli.terminal import run, show, show_json, show_table, warn
from llmexplorer.core import under_a_model, workspace
from llmexplorer.core.base.problems import Kind
from llmexplorer.core.base.units import counted
from llmexplorer.core.locating import stored_export
from llmexplorer.core.plan.summary import settings_line
from llmexplorer.core.recipe.settings import Recipe


def score(arguments: Namespace) -> None:
    if not (arguments.model or workspace.is_workspace(tuple(arguments.paths))):
        under_a_model.model_of(Recipe())  # refuses before the long wait
    opened = open_as_asked(arguments)
    # Stored rows are scored as they are, however little of their text can be shown.
    idle = Kind.PARTIAL_EXPORT if stored_export(opened) else None
    warn(each.for_commands() for each in opened.corpus.facts.warnings if each.kind is not idle)
    totals = run(under_a_model.score(opened, arguments.split, arguments.batches))
    if arguments.json:
        show_json(
            loss=totals.loss,
            perplexity=totals.perplexity,
            bits_per_byte=totals.bits_per_byte,
            targets=totals.targets,
            batch_losses=totals.batch_losses,
            loss_by_position=totals.loss_by_position,
        )
        return
    facts = run(under_a_model.model_of(opened.recipe)).facts
    side = "training" if arguments.split == "train" else "validation"
    batches = counted(len(totals.batch_losses), f"{side} batch")
    show(f"{facts.name} on {facts.device}: {batches}, {counted(totals.targets, 'target')}")
    show(settings_line(opened.spec))
    rows = [("loss", f"{totals.loss:.4f}"), ("perplexity", f"{totals.perplexity:,.2f}")]
    if totals.bits_per_byte is not None:
        rows.append(("bits per byte", f"{totals.bits_per_byte:.4f}"))
    show_table(rows)
