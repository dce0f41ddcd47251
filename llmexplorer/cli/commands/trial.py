"""The command that trains a tiny GPT on the batches, and prints its curve."""

from argparse import Namespace

from llmexplorer.cli.opening import open_with_spec
from llmexplorer.cli.terminal import run, say, show, show_json
from llmexplorer.core.base.units import counted, format_duration
from llmexplorer.core.trial.running import run_trial
from llmexplorer.core.trial.runs import CAVEAT, TrialSettings

_LONG_SECONDS = 60


def trial(arguments: Namespace) -> None:
    settings = TrialSettings(arguments.steps)
    opened = open_with_spec(arguments)
    if (seconds := settings.rough_seconds(opened.spec)) > _LONG_SECONDS:
        say(f"{counted(settings.steps, 'step')} will take roughly {format_duration(seconds)}.")
    done = run(run_trial(opened.corpus, opened.recipe, opened.spec, settings))
    (curve,) = done.curves
    best = min(curve, key=lambda point: point.validation_loss)
    if arguments.json:
        for note in done.notes:
            say(note)
        show_json(
            curve=[point._asdict() for point in curve],
            best_validation_loss=best.validation_loss,
            parameters=done.parameters,
            vocabulary=done.vocabulary,
            notes=done.notes,
        )
        return
    show(f"{counted(done.parameters, 'weight')}, and a vocabulary of {done.vocabulary:,}")
    for note in done.notes:
        show(note)
    show()
    show(f"{'step':>9}  {'epoch':>8}  training loss  validation loss")
    for step, epoch, train_loss, validation_loss in curve:
        training = "masked" if train_loss is None else f"{train_loss:.3f}"
        show(f"{step:9,}  {epoch:8.2f}  {training:>13}  {validation_loss:15.3f}")
    show()
    show(f"Best validation loss: {best.validation_loss:.3f}, at step {best.step:,}")
    show(CAVEAT)
