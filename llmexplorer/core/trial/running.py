"""Run a trial: one tiny GPT for each seed, all on the same batches."""

from dataclasses import replace
from itertools import islice
from pathlib import Path

from llmexplorer.core.base.work import Progress, Work
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.recipe.settings import Recipe
from llmexplorer.core.sampling.spec import SamplingSpec
from llmexplorer.core.trial.feed import feed_for
from llmexplorer.core.trial.runs import Point, Run, TrialSettings, settings_of_run

_POINTS = 30  # on a curve
_NAME = "the trial's model"


def run_trial(
    corpus: Corpus,
    recipe: Recipe,
    spec: SamplingSpec,
    trial: TrialSettings,
    model_file: Path | None = None,
) -> Work[Run]:
    """Reports the run so far with each new point. The first seed's model goes to `model_file`."""
    feed = yield from feed_for(corpus, recipe, spec, trial.leak)
    yield Progress("Starting PyTorch")
    from llmexplorer.core.model.checkpoints import save_trial_model
    from llmexplorer.core.model.devices import choose_device, memory_explained
    from llmexplorer.core.model.trial import Batch, Learner

    run = Run(settings_of_run(corpus, recipe, spec, trial), notes=feed.notes)
    tokenizer, device = corpus.tokenizer, choose_device(recipe.device)
    vocab_size, validation = tokenizer.n_vocab, Batch(*feed.validation[:3])
    steps_to_a_point = -(-trial.steps // _POINTS)
    with memory_explained(_NAME):
        for number in range(trial.seeds):
            seed = (spec.seed + number) % 2**64
            learner = Learner(feed.kept_ids, vocab_size, spec.max_length, seed, device)
            parameters = sum(weights.numel() for weights in learner.gpt.parameters())
            run = replace(run, parameters=parameters, vocabulary=learner.gpt.config.vocab_size)
            stage = (
                f"Training seed {number + 1} of {trial.seeds}" if trial.seeds > 1 else "Training"
            )
            curve: tuple[Point, ...] = ()
            loss_sum, target_count = 0.0, 0
            for step, rows in enumerate(islice(feed.training(), trial.steps), 1):
                batch = Batch(*rows[:3])
                loss_sum += learner.step(batch)
                target_count += batch.target_count
                if has_point := step % steps_to_a_point == 0 or step == trial.steps:
                    train_loss = loss_sum / target_count if target_count else None
                    epoch = step / feed.batches_in_epoch
                    curve += (Point(step, epoch, train_loss, learner.mean_loss(validation)),)
                    run = replace(run, curves=(*run.curves[:number], curve))
                    loss_sum, target_count = 0.0, 0
                if model_file and number == 0 and step == trial.steps:
                    save_trial_model(
                        model_file, learner.gpt, feed.kept_ids, vocab_size, tokenizer.source, _NAME
                    )
                yield Progress(stage, step, trial.steps, run if has_point else None)
    return run


def run_beside_model(
    model: object,
    corpus: Corpus,
    recipe: Recipe,
    spec: SamplingSpec,
    trial: TrialSettings,
    model_file: Path,
) -> Work[Run]:
    """The same, as the app's model process calls it. A trial has no use for the loaded model."""
    return run_trial(corpus, recipe, spec, trial, model_file)
