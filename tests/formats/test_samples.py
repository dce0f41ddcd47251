"""What was stored after release 1.0.0 keeps opening, with the values that plain loops give.

The files in `v2` are never written again. A new format or field gets a new sample beside them.
"""

import json
import shlex
import shutil
import struct
from dataclasses import fields, replace
from pathlib import Path

import numpy as np
import pyarrow.parquet
import pytest
import torch

from llmexplorer import load_batches, open_corpus
from llmexplorer.core import workspace
from llmexplorer.core.base.disk.folders import config_folder
from llmexplorer.core.corpus.corpus import LoadRequest
from llmexplorer.core.corpus.places import place_of
from llmexplorer.core.exports.formats import FORMATS
from llmexplorer.core.exports.layout import meta
from llmexplorer.core.recipe.settings import SPLITS, Recipe, Step
from llmexplorer.core.sampling.spec import METHODS, SamplingSpec
from llmexplorer.core.sources.options import ReadingOptions
from llmexplorer.core.workspace import Position, View, Workspace
from llmexplorer.gui.state import preferences
from llmexplorer.gui.state.display import Display
from llmexplorer.gui.state.preferences import Preferences
from tests import plain
from tests.support import fields_of, gpt2_ids, plain_windows

HERE = Path(__file__).parent
V2, SOURCES = HERE / "v2", HERE / "v2" / "sources"
LINES = [shlex.split(line) for line in (V2 / "commands.txt").read_text().splitlines()[1:]]
COMMANDS = {words[2]: words for words in LINES}

NOTES = plain.documents_in(SOURCES / "notes.jsonl")
QUESTIONS = plain.documents_in(SOURCES / "questions.jsonl")
STORY = (SOURCES / "story.txt").read_text()
PARAGRAPHS = [plain.Document("story.txt", 0, text, {}) for text in STORY.strip().split("\n\n")]

# Files that do not name `bos` were made without it.
EIGHT = SamplingSpec(8, 8, drop_last=False, bos=False)
ANSWERS = SamplingSpec(16, 16, 2, drop_last=False, bos=False, loss="answers")
TRUNCATED = replace(ANSWERS, method="document", truncate=True, bos=True)
CLEANED = SamplingSpec(8, 8, 2, seed=7, drop_last=False, bos=False)
CLEANING = Recipe(
    keep_if="score >= 2",
    drop_if=("site = spam", "tokens < 6"),
    decontaminate=str(SOURCES / "test-set.txt"),
    dedupe="near",
    validation_from=str(SOURCES / "held-out.jsonl"),
    weight=[("score = 5", 2)],
    shuffle_documents=True,
    switched_off=[Step("drop_if", "tokens < 6")],
)


def made_of(names, documents, spec, recipe=None):
    return dict.fromkeys(names.split(), (documents, (recipe or Recipe()).in_effect(), spec))


WITH_WINDOWS = {
    **made_of("recipe-batches.pt recipe-tokens.pt recipe-shards", NOTES, CLEANED, CLEANING),
    **made_of("truncated-batches.pt truncated-tokens.pt", QUESTIONS, TRUNCATED),
    **made_of("answers-batches.pt answers-tokens.pt", QUESTIONS, replace(ANSWERS, stride=8)),
    **made_of(
        "packed-batch-shards packed-token-shards",
        QUESTIONS,
        replace(ANSWERS, method="pack", bos=True),
    ),
    **made_of(
        "document-batches.pt document-tokens.pt", NOTES, replace(EIGHT, method="document", stride=4)
    ),
    **made_of("pack-batches.pt pack-tokens.pt", NOTES, replace(EIGHT, method="pack", bos=True)),
    **made_of("bos-batches.pt", NOTES, replace(EIGHT, bos=True)),
    **made_of("hash-tokens.pt", NOTES, replace(EIGHT, validation=0.4), Recipe(split_by="hash")),
    **made_of("paragraphs-tokens.pt", PARAGRAPHS, EIGHT),
}
FLAT = {
    **made_of("megatron npy", NOTES, SamplingSpec(validation=0.2, split_at_document=True)),
    **made_of("megatron-bos", NOTES, SamplingSpec(method="document", bos=True)),
    **made_of("llmc-bos", NOTES, SamplingSpec(bos=True)),
    **made_of("nanogpt-recipe", NOTES, CLEANED, CLEANING),
}
AS_TEXT = made_of("jsonl parquet", NOTES, CLEANED, CLEANING)
WHOLE = WITH_WINDOWS | FLAT | AS_TEXT


def loaded(path, split="train"):
    batches = load_batches(path, split, with_positions=True)
    return [list(zip(*(each.tolist() for each in batch), strict=True)) for batch in batches]


def without_origins(batches):
    return [[row[:3] for row in batch] for batch in batches]


@pytest.mark.parametrize("name", COMMANDS)
def test_each_verifies(name, cli_json):
    assert cli_json("verify", V2 / name)["ok"]


@pytest.mark.parametrize("name", WITH_WINDOWS)
def test_rows_and_their_origins(name, cli_json):
    spec = WITH_WINDOWS[name][2]
    for split, side in zip(("train", "validation"), plain.sides_of(*WHOLE[name]), strict=True):
        if not side:
            continue
        batches = plain.batches_of(plain.rows_of(side, spec), spec, split == "train")
        assert loaded(V2 / name, split) == without_origins(batches)
        if name != "paragraphs-tokens.pt":  # which has no records
            rows = cli_json("locate", V2 / name, "--batch", 0, "--split", split)["rows"]
            origins = [[(each["source"], each["record"]) for each in row] for row in rows]
            assert origins == [row.origins for row in batches[0]]


@pytest.mark.parametrize("name", WHOLE)
def test_each_opens_whole_with_its_origins(name):
    documents, recipe, spec = WHOLE[name]
    sides = plain.sides_of(documents, recipe, replace(spec, bos=False))
    expected = sides[0] + sides[1]
    if name == "truncated-batches.pt":  # only a `tokens` file keeps what was cut off
        expected = [tokens[: spec.max_length] for tokens in expected]
    corpus = open_corpus(V2 / name)
    assert corpus.tokens.tolist() == plain.ids_of(expected)
    places = [place_of(corpus, corpus.document(d).start) for d in range(corpus.document_count)]
    assert [each.source for each in places] == [tokens[0].document.file for tokens in expected]
    if documents is not PARAGRAPHS:
        assert [each.record for each in places] == [each[0].document.record for each in expected]
    if name in WITH_WINDOWS:
        assert replace(corpus.brought_sampling, stride=1) == replace(spec, stride=1)


def test_a_range_of_packed_batches():
    spec = WHOLE["pack-tokens.pt"][2]
    training, _ = plain.sides_of(*WHOLE["pack-tokens.pt"])
    batches = plain.batches_of(plain.rows_of(training, spec), spec)
    assert loaded(V2 / "pack-range.pt") == without_origins(batches[1:2])
    spans = [len(row.origins) for row in batches[1]]
    assert open_corpus(V2 / "pack-range.pt").document_count == sum(spans)


def test_a_split_by_characters():
    cut, path = int(len(STORY) * 0.55), V2 / "characters-batches.pt"
    sides = {"train": gpt2_ids(STORY[:cut]), "validation": gpt2_ids(STORY[cut:])}
    assert open_corpus(path).tokens.tolist() == sides["train"] + sides["validation"]
    assert sides["train"] + sides["validation"] != gpt2_ids(STORY)
    for split, ids in sides.items():
        (batch,) = loaded(path, split)
        assert sorted(row[:2] for row in batch) == sorted(plain_windows(ids, 8, 8))


@pytest.mark.parametrize("name", FLAT)
def test_flat_files_hold_the_ids(name):
    for stem, side in zip(("train", "val"), plain.sides_of(*FLAT[name]), strict=True):
        if not side:
            continue
        (path,) = (each for each in (V2 / name).glob(f"{stem}*") if each.suffix != ".idx")
        header = 1024 if name == "llmc-bos" else 0
        ids = np.load(path) if name == "npy" else np.fromfile(path, "<u2", offset=header)
        assert ids.tolist() == plain.ids_of(side)
        if name.startswith("megatron"):
            index = path.with_suffix(".idx").read_bytes()
            assert struct.unpack_from("<9sQBQ", index) == (b"MMIDIDX\0\0", 1, 8, len(side))
            assert np.frombuffer(index, "<i4", len(side), 34).tolist() == list(map(len, side))


@pytest.mark.parametrize("name", AS_TEXT)
def test_texts_and_fields(name):
    training, _ = plain.sides_of(*AS_TEXT[name])
    path, corpus = V2 / name / f"train_000000.{name}", open_corpus(V2 / name)
    if name == "jsonl":
        rows = list(map(json.loads, path.read_bytes().splitlines()))
    else:
        rows = pyarrow.parquet.read_table(path).to_pylist()
        rows = [row | {"tag": json.loads(row["tag"])} for row in rows]  # of mixed types
    for number, (row, tokens) in enumerate(zip(rows, training, strict=True)):
        values = dict(tokens[0].document.fields)
        values["meta.year"] = values.pop("meta")["year"]
        assert row == {"text": tokens[0].document.text, **values}
        assert fields_of(corpus, number) == values


WORKSPACES = {
    "cleaning.llmx": Workspace(
        LoadRequest((SOURCES / "notes.jsonl",), "gpt2"),
        CLEANED,
        Position(7, 8, 9, 11, " mill"),
        view=View("Corpus", "Documents"),
        recipe=CLEANING,
    ),
    "answers.llmx": Workspace(
        LoadRequest(
            (SOURCES,),
            "gpt2",
            ReadingOptions(
                include="*.jsonl", exclude=("notes*", "held*"), template=r"Q: {q}\nA: {a}"
            ),
        ),
        TRUNCATED,
    ),
    "paragraphs.llmx": Workspace(
        LoadRequest(
            (SOURCES / "story.txt",),
            "gpt2",
            ReadingOptions(document_per="paragraph", read_as="text"),
        ),
        EIGHT,
    ),
    "view.llmx": Workspace(
        LoadRequest((), "gpt2"),
        SamplingSpec(4, 2, validation=0.3, bos=False),
        text="low lower lowest, new newer newest",
        text_name="Endings",
        view=View(
            page="Words",
            tab="Compare",
            filled="tabs",
            look="pieces",
            zoom=1.15,
            compared=("r50k_base", str(HERE / "v1" / "tokenizer.json")),
            vocabulary_size=270,
            training_step=3,
            note="See how the endings split.",
        ),
        recipe=Recipe(split_by="characters"),
    ),
}


def with_markup(request):
    """A file that does not name `keep_markup` was made with it."""
    return replace(request, reading=replace(request.reading, keep_markup=True))


@pytest.mark.parametrize("name", WORKSPACES)
def test_workspaces(name):
    saved = WORKSPACES[name]
    saved = replace(saved, request=with_markup(saved.request))
    assert workspace.read(V2 / name) == replace(
        saved, recipe=replace(saved.recipe, keep_leaks=True)
    )


def stored_preferences(folder):
    config_folder().mkdir(exist_ok=True)
    shutil.copy(folder / "settings.json", config_folder())
    return Preferences.load()


def test_settings():
    reading = replace(WORKSPACES["answers.llmx"].request.reading, read_as="jsonl")
    assert stored_preferences(V2) == Preferences(
        "light",
        "r50k_base",
        TRUNCATED,
        Display(ids=False, whitespace=False, split_words=True, zoom=0.87, pieces=False),
        {"columns": "900 512", "tab": "Documents"},
        [
            with_markup(LoadRequest((Path("sources"),), None, reading)),
            with_markup(
                LoadRequest((Path("story.txt"),), None, ReadingOptions(document_per="line"))
            ),
        ],
    )


def stored_files(folder):
    """Yields what each `.pt` file and manifest holds."""
    yield from map(torch.load, folder.rglob("*.pt"))
    yield from (json.loads(path.read_bytes()) for path in folder.rglob("manifest.json"))


def keys_in(documents, prefix=""):
    """Returns the keys of these dictionaries and of those in them, joined by dots."""
    keys = set()
    for document in documents:
        for key, value in document.items():
            inner = value if isinstance(value, list) else [value]
            inner = [each for each in inner if isinstance(each, dict)]
            keys |= {prefix + key, *keys_in(inner, f"{prefix}{key}.")}
    return keys


def test_every_format_version_method_and_split_has_a_sample():
    metas = [each["meta"] for each in stored_files(HERE)]
    assert {each["format"] for each in metas} == set(FORMATS)
    assert {each["format_version"] for each in metas} == set(range(1, meta.FORMAT_VERSION + 1))
    assert {each.get("method", "sliding") for each in metas} == set(METHODS)
    assert {each.get("recipe", {}).get("split_by", "tokens") for each in metas} == set(SPLITS)
    for pattern, newest in [
        ("*/*.llmx", workspace.FORMAT_VERSION),
        ("*/settings.json", preferences.FORMAT_VERSION),
    ]:
        stored = {json.loads(path.read_bytes())["format_version"] for path in HERE.glob(pattern)}
        assert stored == set(range(1, newest + 1))


@pytest.mark.parametrize("folder", ["v2", "v3"])
def test_every_key_that_an_export_has_today_has_a_sample(folder, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(HERE / folder, tmp_path / folder))
    (tmp_path / "today").mkdir()
    for line in Path("commands.txt").read_text().splitlines()[1:]:
        source, flag, name, *flags = shlex.split(line)
        assert cli("export", source, flag, tmp_path / "today" / name, *flags).status == 0
    assert keys_in(stored_files(tmp_path / "today")) <= keys_in(stored_files(HERE))


def test_every_field_of_a_workspace_and_of_the_settings_has_a_sample():
    stored = keys_in(json.loads(path.read_bytes()) for path in HERE.glob("*/*.llmx"))
    parts = {"reading": ReadingOptions, "sampling": SamplingSpec, "recipe": Recipe}
    parts |= {"position": Position, "view": View}
    wanted = {f"{name}.{each.name}" for name, kind in parts.items() for each in fields(kind)}
    written = (workspace.encode(each, V2 / "x", with_copies=False) for each in WORKSPACES.values())
    wanted |= keys_in(map(json.loads, written)) | {"copies"}
    wanted |= {each.name for each in fields(Workspace)} - {"request", "spec"}
    assert wanted - stored == set()

    # The settings store a recent file's reading options just as a workspace does.
    stored = {f"recent.{key}" for key in stored if key.startswith("reading.")}
    stored |= keys_in(json.loads(path.read_bytes()) for path in HERE.glob("*/settings.json"))
    parts = {"recent.reading": ReadingOptions, "sampling": SamplingSpec, "display": Display}
    wanted = {f"{name}.{each.name}" for name, kind in parts.items() for each in fields(kind)}
    assert wanted | {each.name for each in fields(Preferences)} <= stored


def test_no_sample_goes_unchecked():
    named = {*WHOLE, "pack-range.pt", "characters-batches.pt"}
    assert set(COMMANDS) == named
    present = {path.name.replace(".val.pt", ".pt") for path in V2.iterdir()}
    assert present == {*named, *WORKSPACES, "settings.json", "commands.txt", "sources"}
