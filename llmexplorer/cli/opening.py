"""Open what a command's arguments name."""

from argparse import Namespace

from llmexplorer.cli.arguments import request_of, spec_of
from llmexplorer.cli.terminal import run, warn
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.corpus.loading import load
from llmexplorer.core.sampling import SamplingSpec
from llmexplorer.core.tokenizers.base import Tokenizer
from llmexplorer.core.tokenizers.registry import load_tokenizer


def open_with_spec(arguments: Namespace) -> tuple[Corpus, SamplingSpec]:
    spec_of(arguments)  # a bad number fails before the long wait
    corpus = run(load(request_of(arguments)))
    warn(corpus.facts.warnings)
    return corpus, spec_of(arguments, corpus.made_with)


def open_only(arguments: Namespace) -> Corpus:
    return open_with_spec(arguments)[0]


def open_tokenizer(arguments: Namespace) -> Tokenizer:
    return run(load_tokenizer(arguments.tokenizer or "gpt2"))
