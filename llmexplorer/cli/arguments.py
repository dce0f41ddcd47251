"""The commands and their flags."""

import argparse
import difflib
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NoReturn

from llmexplorer import __version__
from llmexplorer.cli.recipe_flags import FREE_VALUES, add_recipe_flags
from llmexplorer.cli.resetting import add_reset_flag, defaults_for
from llmexplorer.core.base.errors import SettingError
from llmexplorer.core.base.problems import flag_name, flag_words
from llmexplorer.core.base.units import parse_size
from llmexplorer.core.base.visible import terminal_safe
from llmexplorer.core.cluster.address import checked_address
from llmexplorer.core.opening import OVERRIDABLE, Wanted
from llmexplorer.core.recipe.overriding import RECIPE_SETTINGS, SAMPLING_SETTINGS
from llmexplorer.core.sampling.spec import LOSSES, METHODS, SamplingSpec
from llmexplorer.core.sources.options import CHOICES, DTYPES

# Each command's module in this package, and its summary. The function there has its name.
COMMANDS = {
    "tokenize": ("tokenize_command", "print token IDs and pieces"),
    "info": ("corpus_commands", "count tokens, documents, windows and batches"),
    "export": ("export_commands", "write batches or tokens for training"),
    "documents": ("documents_command", "list the documents, each with its fate and the reason"),
    "locate": ("locate_command", "show the files, records and text in each row of a batch"),
    "inspect": ("bpe_commands", "show how a word splits into tokens, merge by merge"),
    "words": ("bpe_commands", "list the words that take more than one token"),
    "train": ("bpe_commands", "learn a BPE vocabulary and save it as a tokenizer.json"),
    "find": ("corpus_commands", "find text, a pattern or token IDs"),
    "stats": ("corpus_commands", "count tokens and duplicate documents"),
    "verify": ("export_commands", "check that an export is whole and consistent"),
    "cache": ("corpus_commands", "show or clear the cache of tokenized corpora"),
}
# argparse would take a value such as "-5:" or "--" for a flag, so we pass it behind a shield.
_FREE_VALUES = dict.fromkeys(["--text", "--query", "--batches", "--template"], 1) | FREE_VALUES
_SHIELD = "\0"


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        message = terminal_safe(message.replace(_SHIELD, ""))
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
        meant = difflib.get_close_matches(argv[0], COMMANDS, 1)
        hint = f" Did you mean '{meant[0]}'?" if meant else ""
        parser.error(f"{argv[0]!r} is neither a command nor a file.{hint}")
    arguments = parser.parse_args(_shielded(argv))
    for name in (*RECIPE_SETTINGS, *SAMPLING_SETTINGS, "reset"):
        if not arguments.paths and getattr(arguments, name) is not None:
            parser.error(f"{flag_name(name)} needs a PATH to work on.")
    return arguments


def _shielded(argv: Sequence[str]) -> list[str]:
    result: list[str] = []
    values_left = 0
    for word in argv:
        flag, equals, value = word.partition("=")
        if values_left:
            result.append(_SHIELD + word)
            values_left -= 1
        elif equals and flag in _FREE_VALUES:
            result += [flag, _SHIELD + value]
            values_left = _FREE_VALUES[flag] - 1
        else:
            result.append(word)
            values_left = _FREE_VALUES.get(word, 0)
    return result


def _value(convert: Callable[[str], object] = str) -> Callable[[str], object]:
    def checked(text: str) -> object:
        try:
            return convert(text.removeprefix(_SHIELD))
        except SettingError as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    return checked


def _paths(parser: _Parser) -> None:
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="what to read")


def _paths_or_text(parser: _Parser) -> None:
    parser.add_argument("paths", nargs="*", type=Path, metavar="PATH", help="what to read")
    parser.add_argument("--text", type=_value(), help="tokenize this text instead of files")


def _tokenizing(parser: Any) -> None:
    parser.add_argument(
        "--tokenizer",
        metavar="NAME_OR_FILE",
        help="gpt2 (the default), another encoding of tiktoken's, a tokenizer.json, or owner/model",
    )
    _switch(parser, "special_as_text", "read <|endoftext|> as ordinary text")


def _switch(parser: Any, name: str, when_on: str | None, when_off: str | None = None) -> None:
    """Adds a flag for each way, since an export or a workspace may bring either."""
    for value, meaning in [(True, when_on), (False, when_off)]:
        usual = f"the opposite of {flag_words(name, not value)[0]} (the default)"
        (flag,) = flag_words(name, value)
        parser.add_argument(
            flag, dest=name, action="store_const", const=value, help=meaning or usual
        )


def _reading(parser: _Parser) -> None:
    group = parser.add_argument_group("reading")
    _tokenizing(group)
    group.add_argument("--encoding", metavar="NAME", help="(default: detected)")
    for name, placeholder, meaning in [
        ("include", "GLOB", "in a folder or archive, read only the matches"),
        ("exclude", "GLOB", "in a folder or archive, leave the matches out"),
        ("field", "NAME", "the field of a record that holds its text"),
    ]:
        group.add_argument(
            flag_name(name), action="append", metavar=placeholder, help=f"{meaning} (may repeat)"
        )
    group.add_argument(
        "--template",
        type=_value(),
        metavar="alpaca|chatml|TEXT",
        help="make a record's text from several fields; in TEXT, {name} is a field",
    )
    group.add_argument(
        "--document-per", choices=CHOICES["document_per"], help="cut plain text into documents"
    )
    group.add_argument("--read-as", choices=CHOICES["read_as"], help="in place of a file's ending")
    group.add_argument("--jobs", type=int, metavar="N", help="files to work on at once")
    group.add_argument(
        "--cluster",
        type=_value(checked_address),
        metavar="ADDRESS",
        help="a Dask scheduler, whose workers tokenize, hash and write",
    )
    group.add_argument("--dtype", choices=DTYPES, help="of a token file that does not say")
    _switch(group, "strict", "refuse bad bytes and broken records")
    _switch(group, "keep_newlines", "leave CR and CRLF as they are")
    add_reset_flag(group)


def _recipe(parser: _Parser) -> None:
    add_recipe_flags(parser, _value())


def _sampling(parser: _Parser) -> None:
    group, defaults = parser.add_argument_group("sampling"), SamplingSpec()
    group.add_argument(
        "--method",
        choices=METHODS,
        help="sliding: across documents (the default); document: inside each, padded, and stride "
        "defaults to max_length; pack: several documents side by side",
    )
    for name, meaning in {
        "max_length": "tokens in a window",
        "stride": "tokens from one window's start to the next",
        "batch_size": "windows in a batch",
        "seed": "fixes the shuffled order",
    }.items():
        group.add_argument(
            flag_name(name),
            type=int,
            metavar="N",
            help=f"{meaning} (default: {getattr(defaults, name)})",
        )
    _switch(group, "truncate", "with document or pack, keep only each document's first span")
    _switch(group, "trim", "with document, cut each batch to its longest row")
    with_bos = "put a BOS before every document: the tokenizer's own, or else end-of-text"
    _switch(
        group,
        "bos",
        with_bos,
        "put none (the default, unless the tokenizer puts one before a text)",
    )
    masks = "with answers, the other targets of templated records are -100 (default: all)"
    group.add_argument("--loss", choices=LOSSES, help=masks)
    share = "the share to hold out at the end, such as 0.1 (default: 0)"
    group.add_argument("--validation", type=float, metavar="SHARE", help=share)
    _switch(group, "split_at_document", "move that cut to the nearest document boundary")
    _switch(group, "shuffle", None, "keep the text's order")
    _switch(group, "drop_last", None, "keep a short last batch")


def _export(parser: _Parser) -> None:
    # Only here: the app and the other commands start without the formats.
    from llmexplorer.core.exports.formats import DEFAULT_FORMAT, FORMATS
    from llmexplorer.core.exports.layout.format import parse_batch_range

    _output(parser, "the file or folder to write")
    parser.add_argument(
        "--format", choices=FORMATS, default=DEFAULT_FORMAT.name, help="(default: %(default)s)"
    )
    parser.add_argument(
        "--batches",
        type=_value(parse_batch_range),
        default=slice(None),
        metavar="A:B",
        help="only these batches, as a Python slice",
    )
    parser.add_argument(
        "--shard-size",
        type=_value(parse_size),
        metavar="SIZE",
        help="write a folder of files of up to this size, such as 500MB",
    )


def _output(parser: _Parser, meaning: str) -> None:
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="OUT", help=meaning)
    parser.add_argument("--force", action="store_true", help="replace an earlier result")


def _locate(parser: _Parser) -> None:
    parser.add_argument("--batch", type=int, required=True, metavar="N", help="counted from 0")
    parser.add_argument(
        "--epoch", type=int, default=0, metavar="K", help="as in load_batches (default: 0)"
    )
    parser.add_argument(
        "--split", choices=("train", "validation"), default="train", help="(default: train)"
    )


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
    parser.add_argument("--query", type=_value(), required=True, metavar="TEXT")
    parser.add_argument("--ignore-case", action="store_true")
    kinds = parser.add_mutually_exclusive_group()
    kinds.add_argument("--regex", action="store_true", help="TEXT is a regular expression")
    kinds.add_argument("--ids", action="store_true", help="TEXT is a sequence of token IDs")
    _limit(parser, "hits")


def _verify(parser: _Parser) -> None:
    parser.add_argument("path", type=Path, metavar="PATH", help="an exported file or folder")


def _cache(parser: _Parser) -> None:
    parser.add_argument("--clear", action="store_true", help="remove all that is not in use")


_FLAGS: dict[str, list[Callable[[_Parser], None]]] = {
    "tokenize": [_paths_or_text, _reading],
    "info": [_paths, _recipe, _sampling, _reading],
    "export": [_paths, _export, _recipe, _sampling, _reading],
    "documents": [_paths, lambda parser: _limit(parser, "documents"), _recipe, _sampling, _reading],
    "locate": [_paths, _locate, _recipe, _sampling, _reading],
    "inspect": [_inspect, _tokenizing],
    "words": [_paths, _words, _reading],
    "train": [_paths, _train, _reading],
    "find": [_paths, _find, _reading],
    "stats": [_paths, lambda parser: _limit(parser, "tokens"), _reading],
    "verify": [_verify],
    "cache": [_cache],
}


def wanted_by(arguments: argparse.Namespace) -> Wanted:
    """Returns what to open. Only the flags that were given override anything."""
    values = {name: getattr(arguments, name, None) for name in OVERRIDABLE}
    given = {name: value for name, value in values.items() if value not in (None, "")}
    defaults = defaults_for(getattr(arguments, "reset", None) or ())
    return Wanted(tuple(arguments.paths), defaults | given, getattr(arguments, "text", None))
