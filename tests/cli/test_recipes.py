"""A recipe from flags, keywords, workspaces and copied code."""

import json
import shlex
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from llmexplorer import ExplorerError, export_corpus, open_corpus
from llmexplorer.cli.arguments import parse, request_of
from llmexplorer.core import workspace
from llmexplorer.core.base.work import finish
from llmexplorer.core.corpus.corpus import refuse_sources
from llmexplorer.core.exports.formats import format_named
from llmexplorer.core.exports.layout.format import ExportSettings
from llmexplorer.core.exports.writing import snippets
from llmexplorer.core.exports.writing.export import export_of, write_export
from llmexplorer.core.opening import OpenRequest, open_anything
from llmexplorer.core.recipe.settings import Recipe, Step
from llmexplorer.core.sampling.spec import SamplingSpec
from tests.support import contents, gpt2_ids

TRAIN = ["one fish", "two fish", "one fish", "red fish", "blue fish swim"]
HELD_OUT = ["red fish", "old fish"]


def lines(texts):
    return "".join(json.dumps({"text": text, "-n": n}) + "\n" for n, text in enumerate(texts))


def ids_of(texts):
    return [token for text in texts for token in [*gpt2_ids(text), 50256]]


@pytest.fixture(autouse=True)
def data(write, tmp_path, monkeypatch):
    write(lines(TRAIN), "data/train.jsonl")
    write(lines(HELD_OUT), "data/dev.jsonl")
    monkeypatch.chdir(tmp_path)


def save(recipe, name="saved.llmx", **sampling):
    saved = workspace.Workspace.of(
        open_corpus("data"), SamplingSpec(**sampling), workspace.Position(), None, recipe
    )
    Path(name).write_bytes(workspace.encode(saved, Path(name)))
    return json.loads(Path(name).read_text())


def test_each_document_tells_its_fate(cli_json):
    flags = ["--validation-from", "data/dev.jsonl", "--dedupe", "exact", "--drop-if", "-n=1"]
    rows = cli_json("documents", "data", *flags)["documents"]
    assert [(row["fate"], row["duplicate_of"]) for row in rows] == [
        ("train", None),
        ("dropped", None),
        ("dropped", 0),
        ("dropped", 5),
        ("train", None),
        ("validation", None),
        ("validation", None),
    ]
    assert rows[1] == {
        "index": 1,
        "source": "train.jsonl",
        "record": 2,
        "tokens": 2,
        "fields": {"-n": 1},
        "fate": "dropped",
        "reason": "drop: -n=1",
        "duplicate_of": None,
    }
    assert cli_json("documents", "data", *flags, "--limit", 2)["documents"] == rows[:2]
    assert cli_json("documents", "data", "--limit", 0) == {"documents": []}


def test_the_table_of_documents_holds_no_control_characters(cli, write):
    out = cli("documents", write('{"text": "a", "tag": "\\u001b[2Jx\\ny"}', "a.jsonl")).out
    assert "\x1b" not in out
    assert len(out.splitlines()) == 3


def test_leaks_are_counted_and_warned_of(cli, cli_json):
    flags = ["data", "--validation-from", "data/dev.jsonl", "--keep-leaks"]
    info = cli_json("info", *flags)
    assert (info["documents"], info["kept_documents"], info["leaked_documents"]) == (7, 7, 1)
    assert info["validation_tokens"] == len(ids_of(HELD_OUT))
    assert "--dedupe exact" in cli("export", *flags, "--format", "nanogpt", "-o", "out").err
    assert "2       6  exact copies" in cli("info", *flags, "--dedupe", "exact").out


@pytest.mark.parametrize("source", ["data", "data/train.jsonl"])
def test_validation_files_come_last_and_tokenize_nothing_again(source, write):
    corpus = open_corpus(source)
    before = corpus.facts.part_folders or [str(corpus.tables.lease.folder)]
    export_corpus(corpus, "out", format="nanogpt", validation_from="data/dev.jsonl")
    assert np.fromfile("out/train.bin", "<u2").tolist() == ids_of([*TRAIN[:3], TRAIN[4]])
    assert np.fromfile("out/val.bin", "<u2").tolist() == ids_of(HELD_OUT)

    new = write("new", "new.txt")
    joined = finish(open_anything(OpenRequest((Path(source),), {"validation_from": new}))).corpus
    assert joined.facts.part_folders[:-1] == before[:1]
    with pytest.raises(ExplorerError, match="is a source"):
        refuse_sources(joined, new)
    assert not joined.changed_on_disk()
    write("newer", "new.txt")
    assert joined.changed_on_disk()


def test_a_lone_text_ends_before_its_validation_file(write):
    corpus, held_out = open_corpus(write("one two")), write("three", "b.txt")
    export_corpus(corpus, "out", format="nanogpt", validation_from=held_out)
    assert np.fromfile("out/train.bin", "<u2").tolist() == ids_of(["one two"])


@pytest.mark.parametrize(
    ("flags", "status", "cause"),
    [
        ("--validation-from data", 1, "none is left for training"),
        ("--validation-from gone", 1, "gone"),
        ("--validation-from empty.txt", 1, "no text to use for validation"),
        ("--validation-from a.llmx", 2, "text or records"),
        ("--validation-from data/dev.jsonl --validation 0.1", 2, "only one"),
        ("--split-by hash", 2, "--validation 0.1"),
        ("--decontaminate -gone", 1, "test set"),
        ("--weight tokens>1 -1", 2, "from 0 to"),
        ("--weight tokens>1 much", 2, "much"),
        ("--keep-if tokens", 2, "no operator"),
    ],
)
def test_what_cannot_work_names_its_cause(cli, write, flags, status, cause):
    write("", "empty.txt")
    outcome = cli("info", "data", *flags.split())
    assert (outcome.status, cause in outcome.err) == (status, True), outcome.err


def test_a_workspace_travels_with_its_recipe(tmp_path):
    quiz = Step("decontaminate", str(tmp_path / "quiz.txt"))
    idle = Recipe(decontaminate=(quiz.value,), switched_off=(quiz,))
    save(idle)
    assert workspace.read(Path("saved.llmx")).recipe == idle
    stored = save(Recipe(validation_from=(str(tmp_path / "data/dev.jsonl"),)))
    assert stored["recipe"]["validation_from"] == ["data/dev.jsonl"]


def test_flags_win_over_a_workspace(cli_json):
    def fates(*flags):
        rows = cli_json("documents", "saved.llmx", *flags)["documents"]
        return "".join(row["fate"][0] for row in rows)

    off = Step("drop_if", "text ~ blue")
    steps = {"drop_if": ("text ~ two", off.value), "dedupe": "exact", "switched_off": (off,)}
    save(Recipe(**steps, validation_from=("data/dev.jsonl",)))
    assert fates() == "tdddtvv"
    assert fates("--dedupe", "none", "--drop-if", off.value) == "tttddvv"
    assert fates("--validation", "0.4") == "tddtv"
    export_corpus(open_corpus("saved.llmx"), "out", format="nanogpt", drop_if=[])
    assert np.fromfile("out/train.bin", "<u2").tolist() == ids_of([*TRAIN[:2], TRAIN[4]])
    save(Recipe(split_by="hash"), validation=0.5)
    assert fates("--validation-from", "data/dev.jsonl") == "tttdtvv"
    assert fates("--validation", "0") == "ttttt"


def test_an_export_never_replaces_its_test_set(cli):
    flags = ["export", "data", "--format", "jsonl", "-o", "out", "--force"]
    assert cli(*flags).status == 0
    before = contents(Path("out"))
    assert "test set" in cli(*flags, "--decontaminate", "out/train_000000.jsonl").err
    assert contents(Path("out")) == before


def test_copied_code_makes_the_same_bytes(cli, tmp_path, monkeypatch):
    off = Step("keep_if", "tokens > 99")
    recipe = Recipe(
        keep_if=(off.value,),
        drop_if=("text ~ '^two \"?\\w'",),
        dedupe="exact",
        split_by="hash",  # idle beside validation files, as the app allows
        validation_from=("data/dev.jsonl",),
        weight=(("-n > 0", 2.5), ("tokens>0", 3)),
        shuffle_documents=True,
        switched_off=(off,),
    )
    wanted = OpenRequest((Path("data"),), {"validation_from": recipe.validation_from})
    settings = ExportSettings(tmp_path / "out", format_named("nanogpt"), force=True)
    corpus = finish(open_anything(wanted)).corpus
    export = finish(export_of(corpus, recipe, SamplingSpec(), settings))
    finish(write_export(export))
    expected = contents(settings.out)
    command, code = snippets.as_command(export), snippets.as_python(export)
    assert "99" not in command.replace(str(tmp_path), "")
    monkeypatch.chdir("data")
    settings.out.rename(tmp_path / "first")
    assert cli(*shlex.split(command)[1:]).status == 0
    assert contents(settings.out) == expected
    settings.out.rename(tmp_path / "second")
    exec(code, {})
    assert contents(settings.out) == expected


def test_documents_are_listed_alike_in_blocks_of_any_size(cli, write, monkeypatch):
    values = ["é", "", 3, -(2**53), 2**70, 2.5, 1.0, True, False, None, "last"]
    fields = [{"mixed": value, "n": n} for n, value in enumerate(values)]
    fields[1]["early"] = "only here"
    records = [{"text": f"text {n % 9}", **each} for n, each in enumerate(fields)]
    path = write("\n".join(map(json.dumps, records)), "mixed.jsonl")
    flags = ["documents", path, "--json", "--dedupe", "exact", "--weight", "n = 4", 3]
    expected = [
        {
            "index": n,
            "source": "mixed.jsonl",
            "record": n + 1,
            "tokens": 2,
            "fields": {name: value for name, value in each.items() if value is not None},
            "fate": "train" if n < 9 else "dropped",
            "reason": {4: "weight: used 3 times", 9: "copy of 0", 10: "copy of 1"}.get(n),
            "duplicate_of": None if n < 9 else n - 9,
        }
        for n, each in enumerate(fields)
    ]
    for size in (1, 4, 100):
        monkeypatch.setattr("llmexplorer.core.recipe.explaining.document_rows._ROWS_AT_ONCE", size)
        assert cli(*flags).out == json.dumps({"documents": expected}) + "\n"


def test_a_stored_list_can_be_emptied(cli_json, write):
    write("this test set has a string of nine words", "quiz.txt")
    lists = {
        "keep_if": ["tokens > 0"],
        "drop_if": ["-n = 1"],
        "decontaminate": ["quiz.txt"],
        "validation_from": ["data/dev.jsonl"],
        "weight": [("-n = 0", 2)],
    }
    save(Recipe(**lists, dedupe="exact"))

    def recipe_with(*flags):
        return finish(open_anything(request_of(parse(["info", "saved.llmx", *flags])))).recipe

    stored = recipe_with()
    for name in lists:
        assert getattr(stored, name)
        assert recipe_with("--reset", name.replace("_", "-")) == replace(stored, **{name: ()})
    assert recipe_with("--dedupe", "near", "--reset", "recipe") == Recipe(dedupe="near")
    assert cli_json("documents", "saved.llmx", "--reset", "recipe") == cli_json("documents", "data")


def test_stored_reading_options_can_be_forgotten(cli_json):
    corpus = open_corpus("data", include="train*", exclude="dev*", template="{text}!")
    saved = workspace.Workspace.of(corpus, SamplingSpec(), workspace.Position(), None, Recipe())
    Path("saved.llmx").write_bytes(workspace.encode(saved, Path("saved.llmx")))
    flags = ["saved.llmx", "--reset", "include"]
    assert cli_json("info", *flags)["documents"] == len(TRAIN)
    flags += ["--reset", "exclude", "--reset", "template"]
    assert cli_json("tokenize", *flags)["ids"] == ids_of(TRAIN + HELD_OUT)


def test_documents_tells_of_test_strings_that_were_ignored(cli, write):
    write('["too short", "this test set has a string of nine words"]', "quiz.json")
    flags = ["data/train.jsonl", "--decontaminate", "quiz.json"]
    (warning,) = cli("documents", *flags).err.splitlines()
    assert warning in cli("info", *flags).err.splitlines()
    assert "quiz.json" in warning


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"validation_from": ""}, "Name the file or folder of the validation side"),
        ({"weight": [("-n = 1", "x")]}, "The weight of '-n = 1' must be a number"),
    ],
)
def test_an_empty_path_and_a_weight_in_words_are_refused(settings, message):
    with pytest.raises(ExplorerError, match=message):
        export_corpus(open_corpus("data"), "out", format="nanogpt", **settings)
