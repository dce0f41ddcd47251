import bz2
import gzip
import io
import lzma
import os
import random
import stat
import tarfile
import zipfile

import pytest
import zstandard

from llmexplorer import ExplorerError, open_corpus
from llmexplorer.core.sources.options import ReadingOptions
from llmexplorer.core.sources.report import Report, Skip
from llmexplorer.core.sources.unpacking import compression
from llmexplorer.core.sources.unpacking.containers import Member, members_of
from tests.support import EOT, gpt2_ids

FILES = {"b.txt": b"third", "a/z.txt": b"second", "é.txt": b"last", "a.txt": b"first"}
IN_ORDER = ["first", "second", "third", "last"]
PACKERS = {
    "tar": bytes,
    "tar.gz": gzip.compress,
    "TGZ": gzip.compress,
    "tar.bz2": bz2.compress,
    "tbz2": bz2.compress,
    "tar.xz": lzma.compress,
    "txz": lzma.compress,
    "tar.zst": zstandard.compress,
}


def tarred(members, layout=tarfile.PAX_FORMAT):
    """Bytes make a file, and a string a symbolic link; a pair is a type and its link."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", format=layout) as archive:
        for name, content in members.items():
            info = tarfile.TarInfo(name)
            if isinstance(content, bytes):
                info.size = len(content)
                archive.addfile(info, io.BytesIO(content))
            else:
                is_link = isinstance(content, str)
                info.type, info.linkname = (tarfile.SYMTYPE, content) if is_link else content
                archive.addfile(info)
    return buffer.getvalue()


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            info = zipfile.ZipInfo(name)
            if isinstance(content, str):
                info.external_attr = stat.S_IFLNK << 16
            archive.writestr(info, content)
    return buffer.getvalue()


def unpacked(data, name="x", is_named=True, **options):
    report, outer = Report(), Member(name, name, iter([data]), is_named)
    expansion = compression.Expansion(name, len(data))
    members = members_of(outer, expansion, report, ReadingOptions(**options))
    found = [(each.name.removeprefix(f"{name}/"), b"".join(each.blocks)) for each in members]
    return found, {reason: names.first for reason, names in report.skipped.items()}


def separated(texts):
    return [token_id for text in texts for token_id in [*gpt2_ids(text), EOT]]


@pytest.mark.parametrize("ending", PACKERS)
def test_a_tar_is_ordered_as_its_folder(write, ending):
    data = PACKERS[ending](tarred({f"./{name}": text for name, text in FILES.items()}))
    path = write(data, f"folder/all.{ending}")
    for opened in (path, path.parent, write(zipped({path.name: data}), "outer.zip")):
        assert open_corpus(opened).tokens.tolist() == separated(IN_ORDER)


def test_a_tar_of_records_in_a_tar(write):
    inner = lzma.compress(tarred({"a.jsonl": b'{"text": "one"}\n{"text": "two"}\n'}))
    path = write(gzip.compress(tarred({"z.txt": b"three", "in.tar.xz": inner})), "out.tgz")
    assert open_corpus(path).tokens.tolist() == separated(["one", "two", "three"])


@pytest.mark.parametrize("pack", [tarred, zipped])
def test_links_lead_where_they_would_in_the_folder(write, tmp_path, pack):
    links = {"c": "a", "d.txt": "./c/z.txt", "a/up": "..", "a/y.txt": "../b.txt", "e": "e"}
    links |= {"gone": "nowhere", "a/self": "../a"}
    for name, content in FILES.items():
        write(content, f"folder/{name}")
    for name, target in links.items():
        os.symlink(target, tmp_path / "folder" / name)
    expected = open_corpus(tmp_path / "folder").tokens.tolist()
    assert open_corpus(write(pack(FILES | links), "archive")).tokens.tolist() == expected


def test_nothing_outside_a_tar_is_read_or_written(write, tmp_path):
    outside = write("outside", "outside.txt")
    members = {"../up.txt": b"up", "a": str(outside), "b": "../outside.txt"}
    members |= {"c": (tarfile.LNKTYPE, str(outside)), "d": (tarfile.FIFOTYPE, "")}
    path = write(tarred(members), "folder/x.tar")
    assert open_corpus(path).tokens.tolist() == separated(["up"])
    assert not (tmp_path / "up.txt").exists()
    assert unpacked(path.read_bytes())[1] == {Skip.NO_FILE: ["x/a", "x/b", "x/c", "x/d"]}


def test_hard_links_and_appended_versions():
    members = {
        "a": b"old",
        "b": (tarfile.LNKTYPE, "./a"),
        "./a": b"new",
        "c": (tarfile.DIRTYPE, ""),
    }
    assert unpacked(tarred(members)) == ([("a", b"new"), ("b", b"old")], {})


def test_a_bomb_in_a_tar_is_refused(monkeypatch):
    monkeypatch.setattr(compression, "ANY_EXPANSION_BYTES", 1_000_000)
    with pytest.raises(ExplorerError, match="500 times"):
        unpacked(bz2.compress(tarred({"a": b"a" * 3_000_000})))


@pytest.mark.parametrize("link", ["a", (tarfile.LNKTYPE, "a")])
def test_links_count_towards_the_expansion_limit(monkeypatch, link):
    monkeypatch.setattr(compression, "ANY_EXPANSION_BYTES", 1_000_000)
    members = {"a": b"word " * 20_000} | {f"link{number}": link for number in range(50)}
    with pytest.raises(ExplorerError, match="500 times"):
        unpacked(gzip.compress(tarred(members)))


@pytest.mark.parametrize("pack", [tarred, zipped])
def test_globs_side_files_and_hidden_files(pack):
    names = ["README.md", "data/test.jsonl", "data/train.jsonl", ".git/a", ".git/b"]
    data = pack(dict.fromkeys(names, b"{}"))
    found, skipped = unpacked(data)
    assert [name for name, _ in found] == names[1:3]
    assert skipped == {Skip.HIDDEN: ["x/.git"], Skip.SIDE_FILE: ["x/README.md"]}
    assert unpacked(data, include=["*train*"])[0] == [("data/train.jsonl", b"{}")]
    name = "in.tar" if pack is tarred else "in.zip"
    assert unpacked(data, name, False, include=[f"{name}/R*"])[0] == [("README.md", b"{}")]


@pytest.mark.parametrize(("stored", "name"), [("é".encode(), "é.txt"), (b"\x82\x82", "éé.txt")])
def test_a_zip_that_does_not_name_the_encoding_of_its_paths(stored, name):
    data = zipped({"@@.txt": b"accent", "ü.txt": b"later"}).replace(b"@@", stored)
    assert unpacked(data)[0] == [(name, b"accent"), ("ü.txt", b"later")]


def test_a_checkpoint_named_tar_does_not_fail_its_folder(write):
    write(b"\x80\x02" + bytes(range(256)), "folder/model.pth.tar")
    assert open_corpus(write("text", "folder/a.txt").parent).tokens.tolist() == separated(["text"])


@pytest.mark.parametrize("layout", [tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
def test_a_cut_or_a_lost_header_is_an_error(layout):
    data = tarred(FILES, layout)
    end = data.index(b"first") + 512
    headers = [info.offset for info in tarfile.TarFile(fileobj=io.BytesIO(data))]
    cuts = [data[:size] for size in range(0, end + 1, 64)]
    for broken in cuts + [data[:at] + bytes(512) + data[at + 512 :] for at in headers]:
        with pytest.raises(ExplorerError, match=r"x\.tar is damaged or cut off"):
            unpacked(broken, "x.tar")


@pytest.mark.parametrize("ending", ["tar", "tar.gz", "tar.xz"])
def test_any_damage_gives_every_file_or_an_error(ending):
    chance, errors = random.Random(5), 0
    whole = PACKERS[ending](tarred(FILES | {"long" * 40: b"text", "link": "a"}))
    for _ in range(400):
        data, at = bytearray(whole), chance.randrange(len(whole.rstrip(b"\0")))
        data[at : at + chance.choice([0, 1, 1, 100])] = chance.randbytes(chance.choice([0, 1, 1]))
        try:
            assert len(unpacked(bytes(data), f"x.{ending}")[0]) == 6, at
        except ExplorerError:
            errors += 1
    assert errors > 200
