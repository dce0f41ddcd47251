"""Code for users to copy: to make an export again, and to load it."""

import os
import shlex
import subprocess
from dataclasses import asdict
from pathlib import Path
from typing import Any

from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.resources import SAMPLE_NAME, resource
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.exports.settings import ExportSettings
from llmexplorer.core.sampling.spec import SamplingSpec

_SWITCHES_OFF = {"shuffle": "--no-shuffle", "drop_last": "--keep-last"}


def _paths(corpus: Corpus) -> list[str]:
    """Empty for typed text."""
    if corpus.request:
        return [str(path.absolute()) for path in corpus.request.paths]
    return [str(resource(SAMPLE_NAME))] if corpus.name == SAMPLE_NAME else []


def _reading(corpus: Corpus) -> dict[str, Any]:
    options = asdict(corpus.request.reading) if corpus.request else {}
    given = {name: value for name, value in options.items() if value not in (None, False)}
    return {"tokenizer": corpus.tokenizer.source, **given}


def _exporting(spec: SamplingSpec, settings: ExportSettings) -> dict[str, Any]:
    optional = {"validation": spec.validation, "split_at_document": spec.split_at_document}
    chosen = {name: value for name, value in asdict(spec).items() if optional.get(name, True)}
    chosen["format"] = settings.format
    if settings.batches != slice(None):
        chosen["batches"] = settings.batches
    return chosen | ({"shard_size": settings.shard_size} if settings.shard_size else {})


def as_python(corpus: Corpus, spec: SamplingSpec, settings: ExportSettings) -> str:
    reading, exporting = _reading(corpus), _exporting(spec, settings)
    if paths := _paths(corpus):
        options = "".join(f", {name}={value!r}" for name, value in reading.items())
        opening = "from llmexplorer import export_corpus, open_corpus\n\n"
        opening += f"corpus = open_corpus({paths!r}{options})"
    else:
        opening = f"from llmexplorer import export_corpus\n\ncorpus = {corpus.source_text!r}"
        exporting |= reading
    arguments = ["corpus", repr(str(settings.out.absolute()))]
    arguments += [f"{name}={value!r}" for name, value in exporting.items()]
    return f"{opening}\nexport_corpus(\n" + "".join(f"    {each},\n" for each in arguments) + ")\n"


def as_command(corpus: Corpus, spec: SamplingSpec, settings: ExportSettings) -> str:
    if not (paths := _paths(corpus)):
        raise ExplorerError(
            "A command needs a file. Save the typed text and open it, or copy as Python."
        )
    words = ["llmexplorer", "export", *paths, "-o", str(settings.out.absolute())]
    for name, value in (_exporting(spec, settings) | _reading(corpus)).items():
        flag = f"--{name.replace('_', '-')}"
        if name in _SWITCHES_OFF:
            words += [_SWITCHES_OFF[name]] * (not value)
        elif isinstance(value, slice):
            bounds = ("" if bound is None else str(bound) for bound in (value.start, value.stop))
            words.append(f"{flag}={':'.join(bounds)}")
        else:
            words.append(flag if value is True else f"{flag}={value}")
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)


def loading_code(settings: ExportSettings, files: list[Path], token_type: str) -> str:
    path, first = repr(str(settings.out.absolute())), repr(str(files[0].absolute()))
    if settings.is_flat:
        layout = (
            f'np.{token_type}, "r", offset=1024' if settings.format == "llmc" else 'np.uint16, "r"'
        )
        return f"import numpy as np\n\ntokens = np.memmap({first}, {layout})\n"
    loop = "    print(inputs.shape, targets.shape)\n"
    if settings.format == "tokens" or settings.shard_size:
        opening = "from llmexplorer import load_batches\n\n"
        return f"{opening}for inputs, targets in load_batches({path}):\n{loop}"
    return (
        f"import torch\n\ndata = torch.load({path}, mmap=True)\n"
        'size = data["meta"]["batch_size"]\n'
        'for inputs, targets in zip(data["inputs"].split(size), data["targets"].split(size)):\n'
    ) + loop
