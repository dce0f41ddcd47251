"""References that share no code with the product, and facts that several tests use."""

import subprocess
import sys
from functools import cache
from pathlib import Path
from typing import NamedTuple

import tiktoken
from tiktoken_ext.openai_public import r50k_pat_str

ROOT = Path(__file__).parents[1]
SHARED_DATA = ROOT.parent / "shared" / "data"
SAMPLE = ROOT / "resources" / "sample.txt"
SAMPLE_TEXT = SAMPLE.read_text(encoding="utf-8")
EOT = 50256

# The Verdict at max_length 4, stride 4, batch_size 8, unshuffled.
BOOK_INPUTS = [
    [40, 367, 2885, 1464],
    [1807, 3619, 402, 271],
    [10899, 2138, 257, 7026],
    [15632, 438, 2016, 257],
    [922, 5891, 1576, 438],
    [568, 340, 373, 645],
    [1049, 5975, 284, 502],
    [284, 3285, 326, 11],
]
BOOK_TARGETS = [
    [367, 2885, 1464, 1807],
    [3619, 402, 271, 10899],
    [2138, 257, 7026, 15632],
    [438, 2016, 257, 922],
    [5891, 1576, 438, 568],
    [340, 373, 645, 1049],
    [5975, 284, 502, 284],
    [3285, 326, 11, 287],
]
SMOL, BERT = "HuggingFaceTB/SmolLM2-135M-Instruct", "google-bert/bert-base-uncased"
SMALL = ["--max-length", 8, "--stride", 4, "--batch-size", 3]
# Pieces of text at whose borders tokenizing goes wrong if anything does.
AWKWARD = [
    *"aZé1٣'|_<>.,!/ \n\r\t\xa0\x1c\x85中🙂\u0301\u200d",
    *["  ", "\n\n", "'s", "'ll", "<|endoftext|>", "<|", "the", " The", "123", "ACGT", "مر"],
]


def hugging_face(path):
    """The file as the installed `tokenizers` reads it, whether that is 0.x or 1.x."""
    import tokenizers

    tokenizer = tokenizers.Tokenizer.from_file(str(path))
    return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@cache
def reference_gpt2():
    """tiktoken over the merge table, read with a plain loop."""
    order = [*range(33, 127), *range(161, 173), *range(174, 256)]
    byte_of = {chr(byte): byte for byte in order}
    for extra, byte in enumerate(sorted(set(range(256)) - set(order))):
        byte_of[chr(256 + extra)] = byte
    ranks = {bytes([byte]): rank for rank, byte in enumerate(byte_of.values())}
    for line in (ROOT / "resources/gpt2/merges.txt").read_text(encoding="utf-8").splitlines()[1:]:
        ranks[bytes(byte_of[character] for character in line if character != " ")] = len(ranks)
    return tiktoken.Encoding(
        "gpt2", pat_str=r50k_pat_str, mergeable_ranks=ranks, special_tokens={"<|endoftext|>": EOT}
    )


def gpt2_ids(text):
    return reference_gpt2().encode(text, allowed_special="all")


def plain_windows(ids, max_length, stride):
    starts = range(0, len(ids) - max_length, stride)
    return [(ids[i : i + max_length], ids[i + 1 : i + max_length + 1]) for i in starts]


def loader_batches(ids, max_length, stride, batch_size, shuffle=True, drop_last=True, seed=123):
    """What the book's loader gives, as lists."""
    import torch

    pairs = [tuple(map(torch.tensor, pair)) for pair in plain_windows(ids, max_length, stride)]
    torch.manual_seed(seed)
    return as_lists(torch.utils.data.DataLoader(pairs, batch_size, shuffle, drop_last=drop_last))


def as_lists(batches):
    return [(inputs.tolist(), targets.tolist()) for inputs, targets in batches]


def python(*arguments, **options):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", timeout=240, **options)


def contents(folder):
    """Everything under a folder, hidden files too."""
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() if path.is_file() else None
        for path in folder.rglob("*")
    }


def exporting(corpus, spec, out, name="batches", **settings):
    """Returns an export as work, to be stepped through."""
    from llmexplorer.core.exports.formats import FORMATS
    from llmexplorer.core.exports.layout.format import ExportSettings
    from llmexplorer.core.exports.writing.export import export_of, write_export
    from llmexplorer.core.recipe.settings import Recipe

    settings = ExportSettings(out, FORMATS[name], **settings)
    export = yield from export_of(corpus, Recipe(), spec, settings)
    return (yield from write_export(export))


def fields_of(corpus, document):
    record = corpus.text_of(corpus.document(document).start)
    values = {name: corpus.stored_field(name).value(record) for name in corpus.facts.field_names}
    return {name: value for name, value in values.items() if value is not None}
