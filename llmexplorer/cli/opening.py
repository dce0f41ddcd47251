"""Open what a command's arguments name: sources, an export or a workspace."""

from argparse import Namespace

from llmexplorer.cli.arguments import request_of, spec_of
from llmexplorer.cli.terminal import run, warn
from llmexplorer.core import workspace
from llmexplorer.core.corpus.building import corpus_of_text
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.corpus.loading import load
from llmexplorer.core.sampling.spec import SamplingSpec
from llmexplorer.core.tokenizers.base import Tokenizer
from llmexplorer.core.tokenizers.registry import load_tokenizer


def open_with_spec(arguments: Namespace) -> tuple[Corpus, SamplingSpec]:
    """Flags win over a workspace's settings, and over those that an export was made with."""
    spec_of(arguments)  # a bad number fails before the long wait
    paths = tuple(arguments.paths)
    saved = workspace.read(paths[0]) if workspace.is_workspace(paths) else None
    request = request_of(arguments, saved.request if saved else None)
    if saved and not request.paths:
        tokenizer = run(load_tokenizer(request.tokenizer or "gpt2"))
        as_text = request.reading.special_as_text
        corpus = run(corpus_of_text(saved.text, tokenizer, as_text, saved.text_name))
    else:
        corpus = run(load(request))
    warn(corpus.warnings)
    return corpus, spec_of(arguments, saved.spec if saved else corpus.made_with)


def open_only(arguments: Namespace) -> Corpus:
    return open_with_spec(arguments)[0]


def open_tokenizer(arguments: Namespace) -> Tokenizer:
    return run(load_tokenizer(arguments.tokenizer or "gpt2"))
