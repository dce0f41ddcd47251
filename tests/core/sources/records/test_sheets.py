import zipfile
from xml.sax.saxutils import escape

import pytest

from llmexplorer import ExplorerError
from llmexplorer.core.base.problems import Kind
from llmexplorer.core.sources.finding.listing import list_sources
from llmexplorer.core.sources.options import ReadingOptions
from llmexplorer.core.sources.records import sheet_size
from llmexplorer.core.sources.strings import StringStream
from tests.records import THREE, read

ROWS = [["id", "text"], *([at, text] for at, text in enumerate(THREE))]
ODS_TYPE = "application/vnd.oasis.opendocument.spreadsheet"


class Xml(str):
    """A cell as it stands in the file."""


def zipped(path, parts):
    path.parent.mkdir(exist_ok=True)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return path


def xlsx(path, shared="", **sheets):
    def cell(value):
        if isinstance(value, str) and not isinstance(value, Xml):
            return f'<c t="inlineStr"><is><t>{escape(value)}</t></is></c>'
        return value if isinstance(value, Xml) else f"<c><v>{value}</v></c>"

    parts, names, links = {}, "", ""
    for name, rows in sheets.items():
        state = "hidden" if name == "secret" else "visible"
        names += f'<sheet name="{name}" state="{state}" r:id="{name}"/>'
        kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships/worksheet"
        links += f'<Relationship Id="{name}" Type="{kind}" Target="worksheets/{name}.xml"/>'
        body = "".join(f"<row>{''.join(map(cell, row))}</row>" for row in rows)
        parts[f"xl/worksheets/{name}.xml"] = f"<worksheet><sheetData>{body}</sheetData></worksheet>"
    space = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    parts["xl/workbook.xml"] = f'<workbook xmlns:r="{space}"><sheets>{names}</sheets></workbook>'
    parts["xl/_rels/workbook.xml.rels"] = f"<Relationships>{links}</Relationships>"
    root = f'<Relationship Id="a" Type="{space}/officeDocument" Target="xl/workbook.xml"/>'
    parts["_rels/.rels"] = f"<Relationships>{root}</Relationships>"
    parts["xl/sharedStrings.xml"] = f"<sst><si><t>{shared}</t></si></sst>"
    return zipped(path, parts)


def ods(path, manifest="", **sheets):
    def cell(value):
        if isinstance(value, Xml):
            return value
        if not isinstance(value, str):
            return f'<table:table-cell office:value-type="float" office:value="{value}"/>'
        lines = "".join(f"<text:p>{escape(line)}</text:p>" for line in value.split("\n"))
        return f'<table:table-cell office:value-type="string">{lines}</table:table-cell>'

    body = ""
    for name, rows in sheets.items():
        body += f'<table:table table:name="{name}">'
        for row in rows:
            body += f"<table:table-row>{''.join(map(cell, row))}</table:table-row>"
        body += "</table:table>"
    parts = {
        "mimetype": ODS_TYPE,
        "content.xml": f"<office:spreadsheet>{body}</office:spreadsheet>",
    }
    parts["META-INF/manifest.xml"] = f"<manifest:manifest>{manifest}</manifest:manifest>"
    return zipped(path, parts)


@pytest.fixture(params=[xlsx, ods])
def book(request, tmp_path):
    path = tmp_path / "folder" / f"a.{request.param.__name__}"
    return lambda **sheets: request.param(path, **sheets)


def test_rows_under_a_title_alone_in_a_folder_and_in_an_archive(book, tmp_path):
    path = book(one=[[], ["Notes of 2024"], [], *ROWS], empty=[])
    archive = zipped(tmp_path / "b.zip", {path.name: path.read_bytes()})
    for source in (path, path.parent, archive):
        result = read(source, strict=True)
        assert (result.texts, result.lines, result.warnings) == (THREE, [5, 6, 7], [])
        assert repr(result.fields) == repr([{"id": 0}, {"id": 1}, {"id": 2}])


def test_several_sheets(book):
    result = read(book(notes=[["Made by hand"]], one=ROWS[:3], two=[["Text"], THREE[2:]]))
    assert result.texts == THREE
    assert [fields["sheet"] for fields in result.fields] == ["one", "one", "two"]
    assert "left out: notes" in result.warnings[0].message


def test_a_hidden_sheet_is_named(tmp_path):
    result = read(xlsx(tmp_path / "a.xlsx", one=ROWS, secret=ROWS))
    assert result.texts == THREE
    assert "secret" in result.warnings[0].message


def test_dates(tmp_path):
    day = Xml('<table:table-cell office:value-type="date" office:date-value="1908-06-30"/>')
    path = ods(tmp_path / "a.ods", one=[["text", "day"], ["a", day]])
    assert read(path).fields == [{"day": "1908-06-30"}]


def test_without_a_known_column_it_asks_but_a_folder_opens(book):
    path = book(one=ROWS[1:])
    with pytest.raises(ExplorerError, match="by its number: 2") as caught:
        read(path)
    assert caught.value.problem.kind == Kind.FIELD_NEEDED
    assert read(path, field="2").texts == THREE
    assert "left out: one" in read(path.parent).warnings[0].message


def test_as_a_test_set(book):
    options = ReadingOptions()
    files = list_sources([book(one=[["q"], THREE[:1]], two=[["q"], THREE[2:]])], options).files
    assert [
        text for batch in StringStream(files, options).texts() for text in batch.texts
    ] == THREE[::2]


def test_text_under_the_name_of_a_workbook(write):
    assert read(write("id\ttext\n1\ta\n", "a.xls")).texts == ["a"]


def test_cut_off_or_damaged(book):
    path = book(one=ROWS)
    whole = path.read_bytes()
    at = whole.index(b".xml") + 30
    for content in (
        whole[:-40],
        whole[:at] + bytes(8) + whole[at + 8 :],
        b"\xd0\xcf\x11\xe0\0",
        b"",
    ):
        path.write_bytes(content)
        with pytest.raises(ExplorerError, match="damaged or cut off"):
            read(path)


def test_encrypted(tmp_path, write):
    office = b"\xd0\xcf\x11\xe0" + bytes(1020) + "EncryptedPackage".encode("utf-16-le")
    for path in (ods(tmp_path / "a.ods", "<manifest:encryption-data/>"), write(office, "a.xlsx")):
        with pytest.raises(ExplorerError, match="password"):
            read(path)


def test_small_files_that_would_fill_the_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(sheet_size, "MOST_BYTES", 50_000)
    monkeypatch.setattr(sheet_size, "MOST_CELLS", 10_000)
    corner, shared = Xml('<c r="ZZ100"><v>1</v></c>'), Xml('<c t="s"><v>0</v></c>')
    many = Xml(
        '<table:table-cell table:number-columns-repeated="11000" office:value-type="float" '
        'office:value="1"/>'
    )
    for path, unit in (
        (xlsx(tmp_path / "a.xlsx", one=[*ROWS, [corner]]), "cells"),
        (xlsx(tmp_path / "b.xlsx", "a" * 9000, one=[[shared]] * 9), "characters"),
        (xlsx(tmp_path / "c.xlsx", one=[["a" * 60_000]]), "bytes once unpacked"),
        (ods(tmp_path / "d.ods", one=[[many]]), "cells"),
    ):
        with pytest.raises(ExplorerError, match=f"has over [0-9,]+ {unit}"):
            read(path)
