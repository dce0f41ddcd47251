"""A full disk, Cancel and a kill, at every step of every kind of export."""

import errno
import os
import shutil
from contextlib import contextmanager
from dataclasses import replace
from itertools import count
from pathlib import Path

import pytest

from llmexplorer import ExplorerError, export_corpus, open_corpus
from llmexplorer.core.base.work import finish
from llmexplorer.core.exports.reading.stored_export import verify
from llmexplorer.core.sampling.spec import SamplingSpec
from tests.support import SAMPLE, SAMPLE_TEXT, contents, exporting, python

OLD = SamplingSpec(8, 8, 3, validation=0.2)
KINDS = [("batches", None), ("tokens", None), ("batches", 9000), ("nanogpt", None), ("llmc", None)]
# What is there before, and what is exported over it.
CHANGES = {
    "first": (None, OLD),
    "again": (OLD, replace(OLD, stride=4, validation=0.3)),
    "fewer files": (OLD, replace(OLD, stride=16, validation=0)),
}


class Scene:
    def __init__(self, folder, kind, change):
        self.folder, (earlier, self.spec) = folder, CHANGES[change]
        self.corpus = open_corpus(SAMPLE)
        self.settings = {"name": kind[0], "shard_size": kind[1], "force": True}
        for name in ("work", "new"):
            (folder / name).mkdir()
        if earlier:
            finish(exporting(self.corpus, earlier, folder / "work/x.pt", **self.settings))
        finish(self.export_in("new"))
        self.old, self.new = contents(folder / "work"), contents(folder / "new")

    def export_in(self, name="work"):
        return exporting(self.corpus, self.spec, self.folder / name / "x.pt", **self.settings)


@pytest.fixture(params=[(kind, change) for kind in KINDS for change in CHANGES], ids=str)
def scene(request, tmp_path):
    return Scene(tmp_path, *request.param)


@contextmanager
def before_each_step(hook, names=("mkdir", "replace", "link", "fsync")):
    """Calls `hook` before each call that changes the disk, and before each write."""

    def hooked(function):
        return lambda *arguments, **options: hook() or function(*arguments, **options)

    class Watched:
        def __init__(self, file):
            self.file, self.write = file, hooked(file.write)

        def __getattr__(self, name):
            return getattr(self.file, name)

        def __enter__(self):
            return self

        def __exit__(self, *error):
            self.file.close()

    opened = Path.open
    with pytest.MonkeyPatch.context() as patch:
        for name in names:
            patch.setattr(os, name, hooked(getattr(os, name)))
        if "fsync" in names:
            patch.setattr(
                Path,
                "open",
                lambda path, mode="r", *a, **k: (Watched if "w" in mode else lambda f: f)(
                    opened(path, mode, *a, **k)
                ),
            )
        yield


def lay_down(files, folder):
    folder.mkdir()
    for name, data in sorted(files.items()):
        if data is None:
            (folder / name).mkdir()
        else:
            (folder / name).write_bytes(data)


def test_a_full_disk_at_any_step(scene):
    for failing in count():
        steps = count()

        def fail(failing=failing, steps=steps):
            if next(steps) == failing:
                raise OSError(errno.ENOSPC, "No space left on device")

        try:
            with before_each_step(fail):
                finish(scene.export_in())
        except ExplorerError as error:
            assert "disk is full" in str(error)
            assert contents(scene.folder / "work") == scene.old, failing
            continue
        assert contents(scene.folder / "work") == scene.new
        if next(steps) <= failing:
            break  # past the last step; else this one had a way round
        shutil.rmtree(scene.folder / "work")
        lay_down(scene.old, scene.folder / "work")
    assert failing > 4


def test_cancel_at_any_step(scene):
    for steps in count(1):
        work = scene.export_in()
        if len([progress for _, progress in zip(range(steps), work, strict=False)]) < steps:
            break
        work.close()
        assert contents(scene.folder / "work") == scene.old
    assert contents(scene.folder / "work") == scene.new


def test_a_kill_at_any_step(scene):
    """A kill leaves the disk as it is at that moment, so we copy it at each."""
    moments = []
    with before_each_step(
        lambda: moments.append(contents(scene.folder / "work")), ("replace", "link", "unlink")
    ):
        finish(scene.export_in())
    for number, moment in enumerate(moments):
        lay_down(moment, scene.folder / str(number))
        shown = {name: data for name, data in moment.items() if ".llmexplorer-" not in name}
        assert all(
            data in (scene.old.get(name), scene.new.get(name)) for name, data in shown.items()
        )
        is_sound = bool(shown) and shown in (scene.old, scene.new)
        assert (not finish(verify(scene.folder / str(number) / "x.pt"))) == is_sound
        finish(scene.export_in(str(number)))
        assert contents(scene.folder / str(number)) == scene.new


def test_a_failed_rename_is_undone_without_hard_links(tmp_path, monkeypatch):
    scene, rename = Scene(tmp_path, KINDS[0], "again"), os.replace

    def refuse(*paths):
        raise OSError(errno.EPERM, "Operation not permitted")

    monkeypatch.setattr(os, "link", refuse)
    monkeypatch.setattr(
        os, "replace", lambda a, b: (refuse if a.match("new/x.val.pt") else rename)(a, b)
    )
    with pytest.raises(ExplorerError, match="permission denied"):
        finish(scene.export_in())
    assert contents(tmp_path / "work") == scene.old


def test_a_real_kill_between_two_renames(tmp_path):
    export_corpus(SAMPLE_TEXT, out := tmp_path / "x.pt", max_length=8, validation=0.2)
    script = (
        "import os, sys, llmexplorer; rename = os.replace\n"
        "os.replace = lambda a, b: os._exit(9) if 'val' in b.name else rename(a, b)\n"
        "llmexplorer.export_corpus('a ' * 99, sys.argv[1], "
        "max_length=4, stride=4, validation=0.2, force=True)"
    )
    assert python("-c", script, out).returncode == 9
    assert "different exports" in finish(verify(out))[0]
    export_corpus(SAMPLE_TEXT, out, force=True)
    assert list(contents(tmp_path)) == ["x.pt"]


def test_other_peoples_files_are_never_touched(tmp_path, write):
    def export_to(name, **settings):
        export_corpus(SAMPLE_TEXT, tmp_path / name, max_length=8, stride=8, force=True, **settings)

    export_to("ours", format="nanogpt")
    export_to("y.val.pt")  # an export in its own right, which only has a sibling's name
    for name in ("ours/notes.txt", "ours/val.bin", "theirs/train.bin", "x.val.pt"):
        write("mine", name)
    before = contents(tmp_path)
    for name, settings in [
        ("theirs", {"format": "nanogpt"}),
        ("ours", {"format": "nanogpt", "validation": 0.2}),
        ("x.pt", {"validation": 0.2}),
        ("y.pt", {"validation": 0.2}),
        ("x.val.pt", {"format": "llmc"}),
    ]:
        with pytest.raises(ExplorerError, match="Choose another name"):
            export_to(name, **settings)
    with pytest.raises(ExplorerError, match="is a source"):
        export_corpus(open_corpus(tmp_path / "y.val.pt"), tmp_path / "y.val.pt", force=True)
    assert contents(tmp_path) == before
    export_to("y.pt")
    export_to("ours", format="llmc")
    assert set(before) - set(contents(tmp_path)) == {"ours/train.bin"}
