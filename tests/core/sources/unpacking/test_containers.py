import bz2
import gzip
import io
import lzma
import random
import zipfile

import pytest
import zstandard

from llmexplorer import ExplorerError, open_corpus
from llmexplorer.core.corpus.places import place_of
from llmexplorer.core.sources.unpacking import compression
from tests.support import EOT, SAMPLE_TEXT, gpt2_ids

DATA = SAMPLE_TEXT.encode()


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return buffer.getvalue()


STREAMS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zst": zstandard.ZstdCompressor(write_checksum=True).compress,
}
PACKERS = {**STREAMS, "zip": lambda data: zipped({"a.txt": data[:999], "b.txt": data[999:]})}


def separated(*texts):
    return [token_id for text in texts for token_id in [*gpt2_ids(text), EOT]]


@pytest.mark.parametrize("ending", STREAMS)
def test_a_compressed_file_is_its_text(write, ending):
    pack, long = STREAMS[ending], SAMPLE_TEXT * 120
    for name, data, text in [
        (f"a.txt.{ending}", pack(DATA), SAMPLE_TEXT),
        (f"B.TXT.{ending.upper()}", pack(long.encode("utf-16")), long),
        (f"joined.{ending}", pack(DATA[:700]) + pack(DATA[700:]), SAMPLE_TEXT),
        ("misnamed.txt", pack(DATA), SAMPLE_TEXT),
    ]:
        assert open_corpus(write(data, name)).tokens.tolist() == gpt2_ids(text)


def test_zstandard_with_a_long_window_and_a_skippable_frame(write):
    """As `zstd --long=30` writes from a pipe, and as `pzstd` starts a file."""
    long = zstandard.ZstdCompressionParameters(window_log=30)
    stream = zstandard.ZstdCompressor(compression_params=long).compressobj()
    frame = stream.compress(DATA) + stream.flush()
    assert zstandard.get_frame_parameters(frame).window_size == 1 << 30
    skippable = b"\x50\x2a\x4d\x18\x04\0\0\0" + len(frame).to_bytes(4, "little")
    corpus = open_corpus(write(skippable + frame, "a.txt.zst"))
    assert corpus.tokens.tolist() == gpt2_ids(SAMPLE_TEXT)


@pytest.mark.parametrize("ending", PACKERS)
def test_damage_is_an_error_never_a_shorter_corpus(write, ending):
    data = PACKERS[ending](DATA) * (1 if ending == "zip" else 2)
    whole, chance = open_corpus(write(data, f"whole.{ending}")).tokens.tolist(), random.Random(0)
    for size in (0, 1, 9, len(data) // 3, len(data) // 2 + 3, len(data) - 1):
        with pytest.raises(ExplorerError, match="damaged or cut off"):
            open_corpus(write(data[:size], f"cut/{size}.{ending}").parent)
        (write(b"", f"cut/{size}.{ending}")).unlink()
    for at in [
        len(data) // 2,
        *chance.sample(range(len(data)), 40),
        *range(len(data) - 130, len(data), 3),
    ]:
        flipped = data[:at] + bytes([data[at] ^ 0x55]) + data[at + 1 :]
        try:
            assert open_corpus(write(flipped, f"{at}.{ending}")).tokens.tolist() == whole, at
        except ExplorerError as error:
            assert f"{at}.{ending}" in str(error)


def test_a_folder_is_sorted_and_says_what_it_skipped(write, tmp_path, cli_json):
    for name, content in {
        "b.txt": "second",
        "a/z.txt.gz": gzip.compress(b"first"),
        "c.jsonl": '{"text": "third"}\n{"text": "fourth"}',
        "d.txt": "",
        ".git/config": "hidden",
        "a/.DS_Store": "hidden",
        "cover.png": b"\x89PNG\r\n",
        "report.pptx": zipped({"word/document.xml": "no"}),
    }.items():
        write(content, name)
    (tmp_path / "a" / "loop").symlink_to(tmp_path)
    corpus = open_corpus(tmp_path)
    assert corpus.tokens.tolist() == separated("first", "second", "third", "fourth")
    assert str(place_of(corpus, 0)) == "a/z.txt.gz, line 1"
    warnings = " ".join(cli_json("info", tmp_path)["warnings"])
    assert all(part in warnings for part in ("2 binary files", "2 hidden files", "1 empty text"))


def test_a_folder_of_one_file_is_still_separated(write):
    assert open_corpus(write("only").parent).tokens.tolist() == separated("only")


def test_a_zip_reads_like_a_folder(write):
    inner = zipped({"x.txt": "third"})
    members = {
        "b.txt.gz": gzip.compress(b"second"),
        "a.txt": "first",
        "__MACOSX/._a": "x",
        "c.zip": inner,
    }
    corpus = open_corpus(write(zipped(members | {"d/": "", "e.bin": bytes(99)}), "Books.ZIP"))
    assert corpus.tokens.tolist() == separated("first", "second", "third")
    assert place_of(corpus, len(corpus) - 1).source == "Books.ZIP/c.zip/x.txt"


@pytest.mark.parametrize(
    ("name", "data", "kind"),
    [
        ("a.txt", zipped({"[Content_Types].xml": "", "word/document.xml": ""}), "Word.*[.]docx"),
        ("a.doc", b"\xd0\xcf\x11\xe0\xa1\xb1", "Word"),
        ("a.rtf", rb"{\rtf1 hello}", "RTF"),
        ("a.odt", zipped({"mimetype": "application/vnd.oasis"}), "OpenDocument"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_documents_are_named_for_what_they_are(write, name, data, kind):
    with pytest.raises(ExplorerError, match=kind):
        open_corpus(write(data, name))


@pytest.mark.parametrize("ending", PACKERS)
def test_a_bomb_is_refused_before_any_tokenizing(write, ending, monkeypatch):
    monkeypatch.setattr(compression, "ANY_EXPANSION_BYTES", 1_000_000)
    monkeypatch.setattr("llmexplorer.core.building.builder.Builder._encode", None)
    with pytest.raises(ExplorerError, match=r"500 times.*unpack it"):
        open_corpus(write(PACKERS[ending](b"a" * 5_000_000), f"bomb.{ending}"))


def test_layers_have_a_limit(write):
    data = b"text"
    for _ in range(5):
        data = gzip.compress(data)
    with pytest.raises(ExplorerError, match="layers"):
        open_corpus(write(data, "deep.gz"))


@pytest.mark.parametrize(
    "name", ["a.txt", "a.parquet", "a.jsonl.gz", "a.zip", "a.tar", "a.bin", "a.pt"]
)
def test_a_git_lfs_pointer_is_refused_wherever_it_lies(write, name):
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'5e' * 32}\nsize 1234\n"
    write("text", "folder/0.txt")
    path = write(pointer, f"folder/{name}")
    for opened in (path.parent, write(zipped({name: pointer}), "all.zip"), path):
        with pytest.raises(ExplorerError, match=f"{name} is a Git LFS pointer.*git lfs pull"):
            open_corpus(opened)
    about = pointer + "That is how a pointer looks."
    assert open_corpus(write(about, "about.txt")).tokens.tolist() == gpt2_ids(about)
