"""Pages, notebooks, PDF, Word and EPUB open as their text, or say why not."""

import json

import pytest

from llmexplorer import ExplorerError, open_corpus
from llmexplorer.core.edits.html_text import html_to_text
from llmexplorer.core.sources.finding.listing import list_sources
from llmexplorer.core.sources.options import STORED_READING, ReadingOptions
from llmexplorer.core.sources.readers.documents import html_page
from llmexplorer.core.sources.strings import StringStream
from tests.documents import epub, pdf, response, texts_of, word, zipped

PAGE = "<nav><a href=/>Home</a></nav><script>var a</script><p>The caf&eacute; was shut.</p>"
CELLS = [{"source": ["# Mill\n", "Rain"]}, {"source": "1 + 1", "outputs": [{"text": "2"}]}]
NOTEBOOK = json.dumps({"cells": CELLS})


def paragraph(text):
    return f"<p><r><t>{text}</t></r></p>"


ROW = f"<tr><tc>{paragraph('Ann')}</tc><tc>{paragraph('7')}</tc></tr>"
CHANGED = "<p><del><r><delText>Old</delText></r></del><ins><r><t>New</t></r></ins></p>"
KINDS = {
    "a.html": (PAGE.encode(), "The café was shut."),
    "b.ipynb": (NOTEBOOK.encode(), "# Mill\nRain\n\n1 + 1"),
    "c.pdf": (pdf(["One", "Two"], ["Three"]), "One\nTwo\n\nThree"),
    "d.docx": (word(f"{paragraph('Top')}<tbl>{ROW}</tbl>{CHANGED}"), "Top\nAnn\t7\nNew"),
    "e.epub": (epub(["<p>First</p>", "<aside>Second</aside>"]), "First\n\nSecond"),
    "f.warc": (response("http://a/", b"<p>Bees</p>"), "Bees"),
}
FILES = {name: content for name, (content, _) in KINDS.items()}
TEXTS = [text for _, text in KINDS.values()]


def folder_of(tmp_path, files):
    (tmp_path / "in").mkdir()
    for name, content in files.items():
        (tmp_path / "in" / name).write_bytes(content)
    return tmp_path / "in"


def warnings_of(path):
    return " ".join(each.message for each in open_corpus(path).facts.warnings)


@pytest.mark.parametrize("name", KINDS)
def test_each_kind_gives_its_text(write, name):
    path = write(FILES[name], name.upper())
    assert (texts_of(path), warnings_of(path)) == ([KINDS[name][1]], "")


def test_they_work_in_a_folder_in_an_archive_and_as_a_test_set(write, tmp_path):
    archive = write(zipped(FILES), "all.zip")
    assert texts_of(folder_of(tmp_path, FILES)) == texts_of(archive) == TEXTS
    stream = StringStream(list_sources([archive], ReadingOptions()).files, ReadingOptions())
    strings = [text for records in stream.texts() for text in records.texts]
    assert set(" ".join(strings).split()) == set(" ".join(TEXTS).split())


def test_markup_is_kept_on_request_and_by_older_workspaces(write):
    for name, raw in [("a.html", PAGE), ("b.ipynb", NOTEBOOK)]:
        assert texts_of(write(raw, name), keep_markup=True) == [raw]
    assert STORED_READING.read({}).keep_markup


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("<footer>Back at noon</footer>", "Back at noon"),
        ("<title>Only this</title>", "Only this"),
        ("<p>Buy</p><ul><li>eggs<li>milk</ul>", "Buy • eggs • milk"),
        ("<ul><li><a href=/>Home</a><li><a href=/b>Shop</a></ul><p>Rain</p>", "Rain"),
    ],
)
def test_a_short_page_keeps_its_text(html, text):
    assert html_to_text(html).split() == text.split()


@pytest.mark.parametrize(
    ("label", "encoding", "text"),
    [
        ("iso-8859-2", "iso8859-2", "Łódź"),
        ("ISO-8859-1", "cp1252", "“é”"),
        ("Shift_JIS", "cp932", "日本"),
        ("iso-8859-1", "utf-8", "café"),
        ("utf-8", "utf-16", "café"),
    ],
)
def test_a_page_is_read_in_its_declared_encoding(write, label, encoding, text):
    page = f'<!-- <meta charset="koi8-r"> --><meta charset="{label}"><p>{text}</p>'
    path = write(page.encode(encoding), "a.html")
    assert (texts_of(path), warnings_of(path)) == ([text], "")


def test_a_scan_is_refused_alone_and_named_in_a_folder(write, tmp_path):
    with pytest.raises(ExplorerError, match=r"a\.pdf holds no text.*scan"):
        open_corpus(write(pdf(None), "a.pdf"))
    folder = folder_of(tmp_path, {"a.pdf": pdf(["One"], None), "receipt.pdf": pdf(None)})
    assert texts_of(folder) == ["One"]
    assert "receipt.pdf" in warnings_of(folder)
    assert "a.pdf has 1 page with pictures but no text: 2." in warnings_of(folder)


@pytest.mark.parametrize("name", list(KINDS)[1:])
@pytest.mark.parametrize("share", [0.5, 0.95])
def test_a_cut_off_file_is_an_error(tmp_path, name, share):
    cut = FILES[name][: int(len(FILES[name]) * share)]
    with pytest.raises(ExplorerError, match=f"{name} is damaged or cut off"):
        open_corpus(folder_of(tmp_path, {name: cut, "z.txt": b"Fine"}))


LOCK = f"/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<{'ab' * 32}>/U<{'cd' * 32}>>>/ID[<01><01>]"
RIGHTS = {"META-INF/encryption.xml": '<a><CipherReference URI="in/part%209.xhtml"/></a>'}
ENCRYPTED = {
    "a.pdf": pdf(["One"], trailer=LOCK),
    "a.docx": b"\xd0\xcf\x11\xe0" + bytes(600),
    "a.epub": epub(["<p>x</p>"], RIGHTS),
}


@pytest.mark.parametrize("name", ENCRYPTED)
def test_an_encrypted_file_is_an_error(write, name):
    with pytest.raises(ExplorerError, match=f"{name} is encrypted"):
        open_corpus(write(ENCRYPTED[name], name))


def test_an_entity_is_never_loaded(write):
    declared = f'<!DOCTYPE d [<!ENTITY e SYSTEM "{write("private").as_uri()}">]>'
    (text,) = texts_of(write(word(paragraph("Dear &e;"), declared), "a.docx"))
    assert text == "Dear &e;"
    book = epub(["<p>x</p>"], {"META-INF/encryption.xml": f"{declared}<d>&e;</d>"})
    with pytest.raises(ExplorerError, match="damaged"):
        open_corpus(write(book, "a.epub"))


def test_a_page_over_the_limit_is_refused(write, monkeypatch):
    monkeypatch.setattr(html_page, "LARGEST_MARKUP", 20)
    with pytest.raises(ExplorerError, match="over the limit"):
        open_corpus(write(PAGE, "a.html"))


def test_words_that_a_line_end_broke_are_joined(write):
    lines = ["A well-known exam-", "ple is well-", "known."]
    assert texts_of(write(pdf(lines), "a.pdf")) == ["A well-known example is well-known."]


@pytest.mark.parametrize("name", ["a.png", "a.txt", "a.csv", "a.jsonl", "a.html", "a.docx"])
def test_a_picture_is_called_one(write, name):
    with pytest.raises(ExplorerError, match="image, not text"):
        open_corpus(write(b"\x89PNG\r\n\x1a\n" + bytes(40), name))


@pytest.mark.parametrize("flags", [(), ("--document-per", "line")])
def test_places_name_the_page_or_the_url(cli, tmp_path, flags):
    files = {
        "a.pdf": pdf(["bee", "x"], [], ["y", "bee"], ["bee"]),
        "b.txt": b"bee",
        "c.pdf": pdf(["x"], ["bee"]),
        "d.warc": response("http://a/hive", b"<p>bee</p>"),
    }
    folder = folder_of(tmp_path, files)
    hits = json.loads(cli("find", folder, "--query", "bee", "--json", *flags).out)["hits"]
    places = [hit.get("page") or hit.get("url") for hit in hits]
    assert places == [1, 3, 4, None, 2, "http://a/hive"]
    rows = ("--method", "document", "--batch-size", "16", "--keep-last", "--batch", "0")
    located = cli("locate", folder, *rows, *flags).out
    assert "c.pdf, page 1" in located
    assert "http://a/hive" in located


def test_a_page_of_many_lists_keeps_them_all():
    assert html_to_text("<ul><li>egg</ul>" * 5000).count("egg") == 5000
