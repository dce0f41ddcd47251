import json
import random
import zipfile

import numpy as np
import pytest

from llmexplorer.core import preview
from llmexplorer.core.base.errors import SettingError
from llmexplorer.core.base.work import finish
from llmexplorer.core.sources.finding.listing import list_sources
from llmexplorer.core.sources.options import ReadingOptions
from llmexplorer.core.sources.stream import HashedFile, TextStream
from llmexplorer.core.tokenizers.registry import get_tokenizer

NAMES = [
    "README.md",
    "LICENSE",
    "a[1].jsonl",
    "a1.jsonl",
    "z.jsonl",
    "en/x, y.jsonl",
    "en/z.jsonl",
    "fr/z.jsonl",
]


def really_read(paths, options):
    sources = set()
    for text in TextStream(list_sources(paths, options).files, options).texts():
        list(getattr(text, "blocks", ()))
        sources.add(text.source)
    return sources


@pytest.mark.parametrize("shape", ["folder", "two folders", "zip", "zip in a folder"])
def test_ticks_become_globs_that_read_just_those_files(write, tmp_path, shape):
    paths = [tmp_path / "data"]
    if "zip" in shape:
        with zipfile.ZipFile(write("", "data/all.zip"), "w") as archive:
            for name in NAMES:
                archive.writestr(name, '{"text": "a"}\n')
        paths = [tmp_path / "data/all.zip"] if shape == "zip" else paths
    else:
        for name in NAMES:
            write('{"text": "a"}\n', f"data/{name}")
        if shape == "two folders":
            paths.append(write('{"text": "b"}\n', "more/a1.jsonl").parent)
    files, options = finish(preview.find_files(paths)), ReadingOptions()
    assert len(files) >= len(NAMES)
    wanted, chance = really_read(paths, options), random.Random(0)
    for _ in range(60):
        name = chance.choice(files).name
        wanted ^= {name}
        options = preview.with_ticks(files, options, {name: name in wanted})
        assert really_read(paths, options) == wanted


def test_a_tick_that_is_undone_leaves_no_glob(write, tmp_path):
    write("a", "README.md"), write('{"text": "a"}', "a.jsonl"), write('{"text": "a"}', "b.jsonl")
    files = finish(preview.find_files([tmp_path]))
    for name, tick in [("README.md", True), ("a.jsonl", False)]:
        changed = preview.with_ticks(files, ReadingOptions(), {name: tick})
        assert changed != ReadingOptions()
        assert preview.with_ticks(files, changed, {name: not tick}) == ReadingOptions()


def test_a_name_that_recurs_in_a_folder_is_singled_out(write, tmp_path):
    write("a", "a.txt"), write("b", "sub/a.txt")
    files = finish(preview.find_files([tmp_path]))
    for name, other in [("a.txt", "sub/a.txt"), ("sub/a.txt", "a.txt")]:
        options = preview.with_ticks(files, ReadingOptions(), {name: False})
        assert really_read([tmp_path], options) == {other}
        assert (options.include, options.exclude) == ((), (f"/{name}",))


def test_a_member_is_previewed_and_not_its_namesake(tmp_path):
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        archive.writestr("sub/z.txt", "below"), archive.writestr("z.txt", "on top")
    files = finish(preview.find_files([tmp_path / "all.zip"]))
    seen = finish(preview.preview_texts(files, ReadingOptions(), get_tokenizer("gpt2")))
    assert [each.text for each in seen.documents] == ["below", "on top"]


@pytest.mark.parametrize(
    ("ids", "dtype"),
    [([464, 0, 13, 50256], "uint16"), ([464, 13, 11], "uint16"), ([464, 200_000], "uint32")],
)
def test_the_type_of_a_bare_token_file_is_suggested(write, ids, dtype):
    assert preview.likely_dtype(write(np.array(ids, dtype).tobytes(), "a.bin")) == dtype


def test_a_tick_that_needs_too_many_globs_is_refused(write, tmp_path):
    for number in range(700):
        write("a", f"{number}.txt")
    files = finish(preview.find_files([tmp_path]))
    with pytest.raises(SettingError, match="Edit the patterns"):
        preview.with_ticks(files, ReadingOptions(exclude=("*[02468].txt",)), {"2.txt": True})


@pytest.mark.parametrize("name", ["a.jsonl", "a.txt"])
def test_only_the_start_of_a_file_is_read(write, monkeypatch, name):
    path = write((json.dumps({"text": "word " * 200}) + "\n") * 40_000, name)
    read, close = [], HashedFile.close
    monkeypatch.setattr(HashedFile, "close", lambda raw: (read.append(raw.bytes_read), close(raw)))
    files = finish(preview.find_files([path]))
    seen = finish(preview.preview_texts(files, ReadingOptions(), get_tokenizer("gpt2")))
    assert "word word" in seen.documents[0].text
    assert 0 < max(read) < path.stat().st_size / 3


def test_a_long_prompt_does_not_push_the_answer_out_of_the_preview(write):
    turns = [("user", "Why? " * 900), ("assistant", "Because."), ("user", "And?")]
    turns += [("assistant", "Well, " + "so " * 900 + "there.")]
    record = {"messages": [{"role": role, "content": said} for role, said in turns]}
    files = finish(preview.find_files([write(json.dumps(record), "chat.jsonl")]))
    seen = finish(preview.preview_texts(files, ReadingOptions(), get_tokenizer("gpt2")))
    (document,) = seen.documents
    short, long = (document.text[each.start : each.stop] for each in document.answers)
    assert short == "Because.<|im_end|>"
    assert long.startswith("Well, so")
    assert long.endswith("so there.<|im_end|>")
    assert len(document.text) < 2 * preview.MOST_CHARACTERS
