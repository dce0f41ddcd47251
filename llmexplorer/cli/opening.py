"""Open what a command's arguments name, and pass its warnings on."""

from argparse import Namespace

from llmexplorer.cli.arguments import request_of
from llmexplorer.cli.terminal import run, warn
from llmexplorer.core import workspace
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.opening import Opened, open_anything
from llmexplorer.core.tokenizers.base import Tokenizer
from llmexplorer.core.tokenizers.registry import load_tokenizer


def open_with_spec(arguments: Namespace) -> Opened:
    if path := getattr(arguments, "save_workspace", None):
        workspace.refuse_as_target(path)  # before the long wait
    opened = run(open_anything(request_of(arguments)))
    warn(warning.for_commands() for warning in opened.corpus.facts.warnings)
    return opened


def save_workspace(arguments: Namespace, opened: Opened) -> None:
    if arguments.save_workspace:
        workspace.save(opened.corpus, opened.recipe, opened.spec, arguments.save_workspace)


def open_only(arguments: Namespace) -> Corpus:
    return open_with_spec(arguments).corpus


def open_tokenizer(arguments: Namespace) -> Tokenizer:
    return run(load_tokenizer(arguments.tokenizer or "gpt2"))
