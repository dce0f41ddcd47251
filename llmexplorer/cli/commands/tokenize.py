"""The `tokenize` command."""

import json
import sys
from argparse import Namespace
from collections.abc import Callable
from functools import cache

from llmexplorer.cli.opening import open_only
from llmexplorer.cli.terminal import quoted
from llmexplorer.core.base.errors import SettingError
from llmexplorer.core.base.visible import terminal_safe
from llmexplorer.core.corpus.corpus import Corpus

_TOKENS_PER_WRITE = 1 << 16


def tokenize(arguments: Namespace) -> None:
    if bool(arguments.paths) == (arguments.text is not None):
        raise SettingError("Give either files or --text.")
    corpus = open_only(arguments)
    spelling = corpus.tokenizer.vocabulary.spelling
    if arguments.json:
        sys.stdout.write('{"ids": [')
        _write_each(corpus, str, ", ")
        sys.stdout.write('], "pieces": [')
        _write_each(corpus, lambda token_id: json.dumps(spelling(token_id)), ", ")
        print("]}")
    else:
        _write_each(corpus, lambda id_: f"{id_}\t{quoted(terminal_safe(spelling(id_)))}\n", "")


def _write_each(corpus: Corpus, written: Callable[[int], str], separator: str) -> None:
    """In blocks: the whole output could be many times the size of memory."""
    written = cache(written)
    for start in range(0, len(corpus), _TOKENS_PER_WRITE):
        block = separator.join(map(written, corpus.ids(start, start + _TOKENS_PER_WRITE)))
        sys.stdout.write(separator + block if start else block)
