"""Programs written against release 1.0.0 get the results that it gave.

`release-1.0.0.json` was recorded from that release, and is never recorded again. A result may
gain keys; whatever was there stays as it was, except for what follows from an export's own bytes.
"""

import hashlib
import inspect
import json
import re
import shlex
import shutil
from pathlib import Path

import pytest
import torch

import llmexplorer
from tests.support import as_lists

HERE = Path(__file__).parent
RECORDED = json.loads((HERE / "release-1.0.0.json").read_text(encoding="utf-8"))


@pytest.fixture(autouse=True)
def among_the_inputs(tmp_path, monkeypatch):
    shutil.copytree(HERE / "v1", tmp_path / "v1")
    monkeypatch.chdir(tmp_path)
    story = (HERE / "v1" / "source.txt").read_bytes()
    records = [{"id": n, "body": line} for n, line in enumerate(story.decode().split(". ") * 2)]
    inputs = {
        "story.txt": (story + b"<|endoftext|>") * 12,
        "windows.txt": "Café crème, déjà vu à Noël.\r\n".encode("cp1252") * 9,
        "records.jsonl": "".join(json.dumps(record) + "\n" for record in records).encode(),
        "books/a.txt": story[:150],
        "books/b/c.txt": story[150:],
        "wide.bin": b"".join(n.to_bytes(4, "little") for n in range(300, 400)),
    }
    for name, data in inputs.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(data)


def as_far_as_recorded(found, recorded):
    """Returns `found` without the keys that were added after the release."""
    if isinstance(found, dict) and isinstance(recorded, dict):
        return {key: as_far_as_recorded(found.get(key), recorded[key]) for key in recorded}
    if isinstance(found, list) and isinstance(recorded, list) and len(found) == len(recorded):
        return [as_far_as_recorded(*pair) for pair in zip(found, recorded, strict=True)]
    return found


def digest(value):
    """Returns a long value's hash, and a short one as it is."""
    text = json.dumps(value)
    return value if len(text) < 200 else hashlib.sha256(text.encode()).hexdigest()[:16]


def content_of(path):
    if path.suffix == ".pt":
        content = torch.load(path)
        meta = content.pop("meta")
        tensors = {name: [str(t.dtype), digest(t.tolist())] for name, t in content.items()}
        digests = {key: digest(value) for key, value in meta.items() if key != "reading"}
        return tensors | {"meta": meta | digests}
    if path.name == "manifest.json":
        return {}
    return hashlib.sha256(path.read_bytes()).hexdigest()


def without_the_container(name, content):
    """Leaves out what changes with the format's version, such as where a shard is full."""
    if name.endswith("manifest.json") or re.search(r"_\d{6}\.pt$", name):
        return {}
    if not name.endswith(".pt"):
        return content
    own = ("format_version", "export_id", "meta_checksum")
    return content | {
        "meta": {key: each for key, each in content["meta"].items() if key not in own}
    }


def result_of_command(line, cli):
    before = set(Path().rglob("*"))
    outcome = cli(*shlex.split(line), "--json")
    printed = json.loads(outcome.out or "{}")
    for wording in ("warnings", "problems"):  # what they say is for people, and may improve
        if wording in printed:
            printed[wording] = type(printed[wording]).__name__
    for key in ("ids", "pieces"):
        if key in printed:
            printed[key] = digest(printed[key])
    written = sorted(path for path in set(Path().rglob("*")) - before if path.is_file())
    files = {path.as_posix(): content_of(path) for path in written}
    return {"status": outcome.status, "printed": printed, "files": files}


def result_of_call(expression):
    names = {name: getattr(llmexplorer, name) for name in llmexplorer.__all__}
    names |= {"as_lists": as_lists, "text": Path("story.txt").read_text(encoding="utf-8")}
    torch.manual_seed(0)
    try:
        return digest(eval(expression, names))
    except llmexplorer.ExplorerError:
        return "ExplorerError"


def parameters_of(name):
    parameters = inspect.signature(getattr(llmexplorer, name)).parameters.values()
    return [[each.name, each.kind.name, repr(each.default)] for each in parameters]


@pytest.mark.parametrize("line", RECORDED["commands"])
def test_commands(line, cli):
    recorded = RECORDED["commands"][line]
    files = {name: without_the_container(name, each) for name, each in recorded["files"].items()}
    recorded = recorded | {"files": files}
    found = result_of_command(line, cli)
    assert list(found["files"]) == list(recorded["files"])
    assert as_far_as_recorded(found, recorded) == recorded


@pytest.mark.parametrize("expression", RECORDED["calls"])
def test_python_calls(expression):
    assert result_of_call(expression) == RECORDED["calls"][expression]


@pytest.mark.parametrize("name", RECORDED["signatures"])
def test_arguments_keep_their_names_places_and_kinds(name):
    recorded = RECORDED["signatures"][name]
    found = [each for each in parameters_of(name) if each[0] in [old[0] for old in recorded]]
    assert [each[:2] for each in found] == [each[:2] for each in recorded]
    positional = [each for each in recorded if each[1] == "POSITIONAL_OR_KEYWORD"]
    assert parameters_of(name)[: len(positional)] == positional


@pytest.mark.parametrize("command", RECORDED["flags"])
def test_every_flag_is_still_there(command, cli):
    words = cli(*command.split(), "--help").out.replace(",", " ").split()
    assert [flag for flag in RECORDED["flags"][command] if flag not in words] == []


def test_the_cache_command_keeps_its_keys(cli_json):
    assert set(cli_json("cache", "--clear")) >= {"folder", "entries", "bytes", "cap", "freed"}
