"""Listing many files at once finds what looking into each would."""

import os
import random
import sys

import pytest

from llmexplorer import export_corpus, open_corpus
from llmexplorer.core.building import loading
from llmexplorer.core.sources.finding import walking
from llmexplorer.core.sources.finding.listing import is_unchanged, list_sources
from llmexplorer.core.sources.options import ReadingOptions
from tests.support import SAMPLE

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs links and any file name")

READ = ["a.txt", "a-b.txt", "a.b/c.txt", "a/b.txt", "a/a/z", "a0.txt", "é.txt", "x.pt", "A.TXT"]
HIDDEN = [".a.txt", "Thumbs.DB", "a/desktop.ini"]


def listing_of(folder, **options):
    return list_sources([folder], ReadingOptions(**options))


@pytest.fixture
def awkward(write, tmp_path, monkeypatch):
    monkeypatch.setattr(walking, "_NAMES_AT_ONCE", 3)
    folder = tmp_path / "c"
    for name in [*READ, *HIDDEN, ".git/config", "b\udcff.txt"]:
        write("some words", f"c/{name}")
    (folder / "link.txt").symlink_to("a.txt")
    (folder / "broken.txt").symlink_to("nothing")
    (folder / "a" / "up.txt").symlink_to("..")
    os.mkfifo(folder / "pipe.txt")
    export_corpus(open_corpus(SAMPLE), folder / "ours.PT", max_length=4)
    return folder


def test_awkward_entries(awkward):
    listing = listing_of(awkward)
    assert [file.name for file in listing.files] == sorted([*READ, "link.txt", "b\\udcff.txt"])
    assert listing.file_count == len(READ) + 2
    assert all(is_unchanged(file) and file.size == 10 for file in listing.files)
    assert dict(listing.skipped) == {
        **dict.fromkeys([*HIDDEN, ".git"], "hidden file"),
        **dict.fromkeys(["broken.txt", "a/up.txt", "pipe.txt"], "dead-end link"),
        "ours.PT": "export",
    }


@pytest.mark.parametrize("at_once", [1, 4, 500])
def test_as_if_each_name_were_looked_into(awkward, write, monkeypatch, at_once):
    chance = random.Random(0)
    for _ in range(100):
        write("x", f"c/{''.join(chance.choices('abp.t', k=5))}{chance.choice(['', '.txt'])}")
    monkeypatch.setattr(walking, "_NAMES_AT_ONCE", at_once)
    quick = listing_of(awkward)
    monkeypatch.setattr(walking, "names_to_look_into", list)
    careful = listing_of(awkward)
    assert quick.files == careful.files
    assert (quick.skipped, quick.stamp) == (careful.skipped, careful.stamp)


def test_the_stamp_follows_what_is_read_and_nothing_else(awkward, write):
    def stamp():
        return listing_of(awkward, exclude=("*.md",)).stamp

    stamps = [stamp()]
    for name in ["c/.new", "c/0.md", "c/new/only.md"]:
        write("skipped", name)
    assert stamp() == stamps[0]
    for change in [
        lambda: write("more words", "c/a/new.txt"),
        lambda: os.utime(awkward / "a/b.txt", ns=(1, 1)),
        lambda: (awkward / "a.b").rename(awkward / "a.c"),
        (awkward / "a0.txt").unlink,
    ]:
        change()
        stamps.append(stamp())
    assert len(set(stamps)) == len(stamps)


@pytest.mark.parametrize("inside", ["", "a.txt"])
@pytest.mark.parametrize("way", ["other/../c", "link"])
def test_another_way_to_the_same_files_finds_them_cached(write, tmp_path, monkeypatch, way, inside):
    for name in ["c/a.txt", "c/sub/b.txt", "other/x"]:
        write(f"words of {name}", name)
    (tmp_path / "link").symlink_to("c")
    first = open_corpus(tmp_path / "c" / inside)
    monkeypatch.setattr(loading.CachedCorpus, "fill", None)
    again = open_corpus(tmp_path / way / inside)
    assert again.tables.lease.folder == first.tables.lease.folder
    assert again.name == (inside or os.path.basename(way))
    assert again.listing.files[0].path == tmp_path / way / "a.txt"


def test_a_link_that_leads_elsewhere_is_a_change(write, tmp_path):
    for name in ["one", "two"]:
        write(name, f"{name}/a.txt")
    (link := tmp_path / "link").symlink_to("one")
    corpus = open_corpus(link)
    link.unlink()
    link.symlink_to("two")
    assert corpus.changed_on_disk()
    assert open_corpus(link).text(0, 1) == "two"
