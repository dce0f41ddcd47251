"""Opening conversations, against a loop over transformers' `apply_chat_template`."""

import json
import shutil
import sys
import time
from importlib.util import find_spec
from pathlib import Path

from benchmarks.harness import Bench, in_turn, require
from benchmarks.opening_data import records_of

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
PROBES = "benchmarks.chats"


def chats(bench: Bench):
    records = records_of(bench.excerpt("40MB.txt", 40_000_000).read_text(encoding="utf-8"))
    texts = [record["text"][:300] for record in records]
    many = _write(bench, "chats.jsonl", [texts[at : at + 6] for at in range(0, 60_000, 6)])
    for name in ("smollm2", "llama3_1", "qwen3"):
        _against_the_loop(bench, many, name)
    model = _model(bench, "smollm2")
    paths = [_write(bench, f"{turns}.jsonl", [texts[:turns]]) for turns in (2000, 20_000)]
    short, long = in_turn(bench.repeats, *(_seconds(bench, "ours", path, model) for path in paths))
    bench.within("one conversation of 20,000 turns, against 2,000", long, short, 12.5)


def _against_the_loop(bench, path, name):
    model = _model(bench, name)
    found = [bench.run(PROBES, each, path, model, cold=True).json for each in ("ours", "loop")]
    require(found[0]["checksum"] == found[1]["checksum"], f"our IDs and those of {name}")
    own, peer = in_turn(bench.repeats, *(_seconds(bench, n, path, model) for n in ("ours", "loop")))
    work = f"10,000 chats of six turns with {name}'s template, against `apply_chat_template`"
    bench.faster(work, own, peer, 2.5)


def _seconds(bench, probe, path, model):
    return lambda: bench.run(PROBES, probe, path, model, cold=True).json["seconds"]


def _write(bench, name, conversations):
    with (bench.scratch / name).open("w", encoding="utf-8") as file:
        for texts in conversations:
            roles = ["user", "assistant"] * (len(texts) // 2)
            turns = [{"role": r, "content": t} for r, t in zip(roles, texts, strict=True)]
            print(json.dumps({"messages": turns}), file=file)
    return bench.scratch / name


def _model(bench, name):
    """SmolLM2's vocabulary with one of trl's templates."""
    from huggingface_hub import hf_hub_download

    folder = bench.scratch / name
    folder.mkdir(exist_ok=True)
    for file in ("tokenizer.json", "tokenizer_config.json"):
        shutil.copyfile(hf_hub_download(SMOL, file), folder / file)
    templates = Path(find_spec("trl").origin).parent / "chat_templates"
    shutil.copyfile(templates / f"{name}.jinja", folder / "chat_template.jinja")
    return folder


# Both are timed once their tokenizer is loaded.
def ours(path, model):
    from llmexplorer import get_tokenizer, open_corpus

    tokenizer = get_tokenizer(model)
    start = time.monotonic()
    corpus = open_corpus(path, tokenizer)
    return time.monotonic() - start, [corpus.tokens]


def loop(path, model):
    from transformers import PreTrainedTokenizerFast

    # AutoTokenizer would put GPT-2's way to split words in place of the file's.
    tokenizer = PreTrainedTokenizerFast.from_pretrained(model)
    start = time.monotonic()
    with open(path, encoding="utf-8") as file:
        ids = [
            tokenizer.apply_chat_template(json.loads(line)["messages"], return_dict=False)
            for line in file
        ]
    return time.monotonic() - start, ids


if __name__ == "__main__":
    import numpy as np

    from benchmarks.peers import checksum

    seconds, ids = globals()[sys.argv[1]](*sys.argv[2:])
    print(json.dumps({"seconds": seconds, "checksum": checksum(map(np.asarray, ids))}))
