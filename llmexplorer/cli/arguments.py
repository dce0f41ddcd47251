"""The commands and their flags."""

import argparse
import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NoReturn

from llmexplorer import __version__
from llmexplorer.cli.setting_flags import (
    FREE_VALUES,
    SHIELD,
    add_flag,
    add_flags,
    add_reset_flag,
    defaults_for,
    value_type,
)
from llmexplorer.core.base.problems import flag_name
from llmexplorer.core.base.settings import settings_of, with_values
from llmexplorer.core.base.units import parse_size
from llmexplorer.core.base.visible import terminal_safe
from llmexplorer.core.cluster.address import checked_address
from llmexplorer.core.opening import OVERRIDABLE, OpenRequest
from llmexplorer.core.recipe.overriding import RECIPE_SETTINGS, SAMPLING_SETTINGS
from llmexplorer.core.recipe.settings import MODEL_SETTINGS, Recipe
from llmexplorer.core.sampling.spec import SamplingSpec
from llmexplorer.core.sources.options import ReadingOptions

# Each command's module in this package, and its summary. The function there has its name.
COMMANDS = {
    "tokenize": ("tokenize", "print token IDs and pieces"),
    "info": ("corpus", "count tokens, documents, windows and batches"),
    "export": ("export", "write batches or tokens for training"),
    "documents": ("documents", "list the documents, each with its fate and the reason"),
    "report": ("report", "write a page that tells what a recipe does to a corpus"),
    "locate": ("locate", "show the files, records and text in each row of a batch"),
    "trial": ("trial", "train a tiny GPT on the batches, and show its loss"),
    "score": ("score", "run the batches through a model, and print their loss"),
    "inspect": ("bpe", "show how a word splits into tokens, merge by merge"),
    "words": ("bpe", "list the words that take more than one token"),
    "train": ("bpe", "learn a BPE vocabulary and save it as a tokenizer.json"),
    "find": ("analysis", "find text, a pattern or token IDs"),
    "stats": ("analysis", "count tokens, duplicate documents and repeated lines"),
    "verify": ("export", "check that an export is whole and consistent"),
    "cache": ("corpus", "show or clear the cache of tokenized corpora"),
}
_FREE_VALUES = dict.fromkeys(["--text", "--query", "--batches"], 1) | FREE_VALUES


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        message = terminal_safe(message.replace(SHIELD, ""))
        self.exit(2, f"{self.prog}: error: {message}\nSee '{self.prog} --help'.\n")


def parse(argv: Sequence[str]) -> argparse.Namespace:
    """Returns the arguments. Their `command` is None where the app is to open."""
    if not argv or argv[0] not in COMMANDS:
        return _parse_for_window(argv)
    command = argv[0]
    summary = COMMANDS[command][1]
    parser = _Parser(f"llmexplorer {command}", description=f"{summary[0].upper()}{summary[1:]}.")
    parser.set_defaults(command=command)
    for add in _FLAGS[command]:
        add(parser)
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    shielded = _shielded(argv[1:])
    return (
        parser.parse_args(shielded) if "--" in shielded else parser.parse_intermixed_args(shielded)
    )


def _parse_for_window(argv: Sequence[str]) -> argparse.Namespace:
    listed = "\n".join(f"  {name:11}{summary}" for name, (_, summary) in COMMANDS.items())
    parser = _Parser(
        "llmexplorer",
        usage="%(prog)s [PATH ...]\n       %(prog)s COMMAND [--help] ...",
        description="Explore the tokens, sliding windows and batches of training text.",
        epilog=f"commands, which need no display:\n{listed}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.set_defaults(command=None)
    parser.add_argument("paths", nargs="*", type=Path, metavar="PATH", help="open in the window")
    parser.add_argument("--version", action="version", version=f"llmexplorer {__version__}")
    for add in (_recipe, _sampling, _reading):
        add(parser)
    is_bare_word = bool(argv) and argv[0].isalpha() and not os.path.exists(argv[0])
    if is_bare_word:
        import difflib

        meant = difflib.get_close_matches(argv[0], COMMANDS, 1)
        hint = f" Did you mean '{meant[0]}'?" if meant else ""
        parser.error(f"{argv[0]!r} is neither a command nor a file.{hint}")
    arguments = parser.parse_args(_shielded(argv))
    for name in (*RECIPE_SETTINGS, *SAMPLING_SETTINGS, "reset"):
        needs_path = name not in MODEL_SETTINGS
        if needs_path and not arguments.paths and getattr(arguments, name) is not None:
            parser.error(f"{flag_name(name)} needs a PATH to work on.")
    return arguments


def _shielded(argv: Sequence[str]) -> list[str]:
    result: list[str] = []
    values_left = 0
    for word in argv:
        flag, equals, value = word.partition("=")
        if values_left:
            result.append(SHIELD + word)
            values_left -= 1
        elif equals and flag in _FREE_VALUES:
            result += [flag, SHIELD + value]
            values_left = _FREE_VALUES[flag] - 1
        else:
            result.append(word)
            values_left = _FREE_VALUES.get(word, 0)
    return result


def _paths(parser: _Parser) -> None:
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="what to read")


def _paths_or_text(parser: _Parser) -> None:
    parser.add_argument("paths", nargs="*", type=Path, metavar="PATH", help="what to read")
    parser.add_argument("--text", type=value_type(), help="tokenize this text instead of files")


def _tokenizer(parser: Any) -> None:
    parser.add_argument(
        "--tokenizer",
        metavar="NAME_OR_FILE",
        help="gpt2 (the default), another encoding of tiktoken's, a tokenizer.json, or owner/model",
    )


def _tokenizing(parser: _Parser) -> None:
    _tokenizer(parser)
    add_flag(parser, settings_of(ReadingOptions)["special_as_text"])


def _reading(parser: _Parser) -> None:
    group = parser.add_argument_group("reading")
    _tokenizer(group)
    add_flags(group, ReadingOptions)
    group.add_argument("--jobs", type=int, metavar="N", help="files to work on at once")
    group.add_argument(
        "--cluster",
        type=value_type(checked_address),
        metavar="ADDRESS",
        help="a Dask scheduler, whose workers tokenize, hash and write",
    )
    add_reset_flag(group)


def _recipe(parser: _Parser) -> None:
    rules = "A RULE is NAME OP VALUE, such as 'tokens < 20' or 'text ~ cookie'."
    add_flags(parser.add_argument_group("recipe", rules), Recipe)


def _sampling(parser: _Parser) -> None:
    add_flags(parser.add_argument_group("sampling"), SamplingSpec)


def _export(parser: _Parser) -> None:
    # Only here: the app and the other commands start without the formats.
    from llmexplorer.core.exports.formats import DEFAULT_FORMAT, FORMATS

    _output(parser, "the file or folder to write")
    parser.add_argument(
        "--format", choices=FORMATS, default=DEFAULT_FORMAT.name, help="(default: %(default)s)"
    )
    _batches(parser)
    parser.add_argument(
        "--shard-size",
        type=value_type(parse_size),
        metavar="SIZE",
        help="write a folder of files of up to this size, such as 500MB",
    )


def _batches(parser: _Parser) -> None:
    from llmexplorer.core.exports.layout.format import parse_batch_range

    parser.add_argument(
        "--batches",
        type=value_type(parse_batch_range),
        default=slice(None),
        metavar="A:B",
        help="only these batches, as a Python slice",
    )


def _score(parser: _Parser) -> None:
    _batches(parser)
    _split(parser)


def _output(parser: _Parser, meaning: str) -> None:
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="OUT", help=meaning)
    parser.add_argument("--force", action="store_true", help="replace an earlier result")


def _saving(parser: _Parser) -> None:
    meaning = "save the sources and all settings as a .llmx file, which the app and commands open"
    parser.add_argument("--save-workspace", type=Path, metavar="FILE", help=meaning)


def _report(parser: _Parser) -> None:
    _output(parser, "the .html file to write")


def _documents(parser: _Parser) -> None:
    _limit(parser, "documents")
    meaning = "show this field or signal, or the text (may repeat)"
    parser.add_argument("--show", action="append", metavar="NAME", help=meaning)
    parser.add_argument("--sort", metavar="NAME", help="order by this field or signal")
    parser.add_argument("--descending", action="store_true", help="the highest first")
    parser.add_argument(
        "--fate",
        action="append",
        choices=("train", "validation", "dropped"),
        help="only the documents with this fate (may repeat)",
    )


def _locate(parser: _Parser) -> None:
    parser.add_argument("--batch", type=int, required=True, metavar="N", help="counted from 0")
    parser.add_argument(
        "--epoch", type=int, default=0, metavar="K", help="as in load_batches (default: 0)"
    )
    _split(parser)


def _split(parser: _Parser) -> None:
    parser.add_argument(
        "--split", choices=("train", "validation"), default="train", help="(default: train)"
    )


def _trial(parser: _Parser) -> None:
    meaning = "batches to train on, through as many epochs as that takes (default: %(default)s)"
    parser.add_argument("--steps", type=int, default=300, metavar="N", help=meaning)


def _inspect(parser: _Parser) -> None:
    parser.add_argument("word", metavar="WORD", help="a word, or any short text")
    parser.add_argument("--ids", action="store_true", help="WORD is a list of token IDs to decode")


def _words(parser: _Parser) -> None:
    _limit(parser, "words")
    parser.add_argument("--csv", type=Path, metavar="FILE", help="save the table as CSV too")
    parser.add_argument("--force", action="store_true", help="replace FILE")


def _limit(parser: _Parser, things: str) -> None:
    def count(text: str) -> int:
        if not text.isdecimal():
            raise argparse.ArgumentTypeError(f"{text!r} is not a count")
        return int(text)

    parser.add_argument("--limit", type=count, metavar="N", help=f"list this many {things}")


def _train(parser: _Parser) -> None:
    meaning = "entries, counting the 256 bytes and <|endoftext|>"
    parser.add_argument("--vocab-size", type=int, required=True, metavar="N", help=meaning)
    _output(parser, "the tokenizer.json to write")


def _find(parser: _Parser) -> None:
    parser.add_argument("--query", type=value_type(), required=True, metavar="TEXT")
    parser.add_argument("--ignore-case", action="store_true")
    kinds = parser.add_mutually_exclusive_group()
    kinds.add_argument("--regex", action="store_true", help="TEXT is a regular expression")
    kinds.add_argument("--ids", action="store_true", help="TEXT is a sequence of token IDs")
    _limit(parser, "hits")


def _stats(parser: _Parser) -> None:
    _limit(parser, "tokens and repeated lines")


def _verify(parser: _Parser) -> None:
    parser.add_argument("path", type=Path, metavar="PATH", help="an exported file or folder")


def _cache(parser: _Parser) -> None:
    parser.add_argument("--clear", action="store_true", help="remove all that is not in use")


_FLAGS: dict[str, list[Callable[[_Parser], None]]] = {
    "tokenize": [_paths_or_text, _reading],
    "info": [_paths, _saving, _recipe, _sampling, _reading],
    "export": [_paths, _export, _saving, _recipe, _sampling, _reading],
    "documents": [_paths, _documents, _recipe, _sampling, _reading],
    "report": [_paths, _report, _recipe, _sampling, _reading],
    "locate": [_paths, _locate, _recipe, _sampling, _reading],
    "trial": [_paths, _trial, _recipe, _sampling, _reading],
    "score": [_paths, _score, _recipe, _sampling, _reading],
    "inspect": [_inspect, _tokenizing],
    "words": [_paths, _words, _reading],
    "train": [_paths, _train, _reading],
    "find": [_paths, _find, _reading],
    "stats": [_paths, _stats, _recipe, _sampling, _reading],
    "verify": [_verify],
    "cache": [_cache],
}


def request_of(arguments: argparse.Namespace) -> OpenRequest:
    """Returns what to open. Only the flags that were given override anything."""
    values = {name: getattr(arguments, name, None) for name in OVERRIDABLE}
    given = {name: value for name, value in values.items() if value not in (None, "")}
    defaults = defaults_for(getattr(arguments, "reset", None) or ())
    return OpenRequest(tuple(arguments.paths), defaults | given, getattr(arguments, "text", None))


def request_for_window(arguments: argparse.Namespace) -> OpenRequest:
    """The model is for the Model page, and enters the recipe only for a rule on `loss`."""
    request = request_of(arguments)
    if with_values(Recipe(), request.overrides).names_loss:
        return request
    others = {name: each for name, each in request.overrides.items() if name not in MODEL_SETTINGS}
    return replace(request, overrides=others)
