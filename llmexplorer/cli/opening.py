"""Open what a command's arguments name, and pass its warnings on."""

from argparse import Namespace
from dataclasses import replace

from llmexplorer.cli.arguments import request_of
from llmexplorer.cli.terminal import run, warn
from llmexplorer.core import workspace
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.opening import Opened, open_anything, with_viewed_model
from llmexplorer.core.tokenizers.base import Tokenizer
from llmexplorer.core.tokenizers.registry import load_tokenizer


def open_as_asked(arguments: Namespace) -> Opened:
    request = request_of(arguments)
    if not request.overrides.get("model"):
        return with_viewed_model(run(open_anything(request)))
    from llmexplorer.core.under_a_model import open_for_model

    return run(open_for_model(request))


def open_with_spec(arguments: Namespace) -> Opened:
    if path := getattr(arguments, "save_workspace", None):
        workspace.refuse_as_target(path)  # before the long wait
    opened = open_as_asked(arguments)
    warn(warning.for_commands() for warning in opened.corpus.facts.warnings)
    return opened


def save_workspace(arguments: Namespace, opened: Opened) -> None:
    if arguments.save_workspace:
        recipe = replace(opened.recipe, device=None)  # the next computer may have another
        workspace.save(opened.corpus, recipe, opened.spec, arguments.save_workspace)


def open_only(arguments: Namespace) -> Corpus:
    return open_with_spec(arguments).corpus


def open_tokenizer(arguments: Namespace) -> Tokenizer:
    return run(load_tokenizer(arguments.tokenizer or "gpt2"))
