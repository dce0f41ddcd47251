"""Small documents of each kind, made by hand."""

import io
import zipfile

from llmexplorer import open_corpus


def texts_of(path, **options):
    corpus = open_corpus(path, **options)
    documents = map(corpus.document, range(corpus.document_count))
    return [corpus.text(each.start, each.stop).removesuffix("<|endoftext|>") for each in documents]


def zipped(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


def pdf(*pages, trailer=""):
    """Each page is its lines; None is one with only a drawing."""
    kids = " ".join(f"{4 + 2 * at} 0 R" for at in range(len(pages)))
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
    ]
    for at, lines in enumerate(pages):
        drawn = "9 9 99 99 re f"
        if lines is not None:
            drawn = (
                f"BT /F 12 Tf 14 TL 72 700 Td {' '.join(f'({each}) Tj T*' for each in lines)} ET"
            )
        objects += [
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents {5 + 2 * at} 0 R"
            f"/Resources<</Font<</F 3 0 R>>>>>>",
            f"<</Length {len(drawn)}>>\nstream\n{drawn}\nendstream",
        ]
    body, table = "%PDF-1.4\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, each in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{each}\nendobj\n"
    end = f"trailer\n<</Size {len(objects) + 1}/Root 1 0 R{trailer}>>\n"
    end += f"startxref\n{len(body)}\n%%EOF\n"
    return (body + table + end).encode()


def word(body, before=""):
    import docx

    blank = io.BytesIO()
    docx.Document().save(blank)
    with zipfile.ZipFile(blank) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    space = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
    xml = f'{before}<document xmlns="{space}"><body>{body}</body></document>'
    return zipped(files | {"word/document.xml": xml})


def epub(chapters, more=None):
    """The files' names sort against the order of the spine."""
    names = [f"part {9 - at}.xhtml" for at in range(len(chapters))]
    items = "".join(
        f'<item id="{each}" href="{each.replace(" ", "%20")}"/>' for each in names[::-1]
    )
    spine = "".join(f'<itemref idref="{each}"/>' for each in names)
    files = {
        "mimetype": "application/epub+zip",
        "META-INF/container.xml": '<container><rootfile full-path="in/book.opf"/></container>',
        "in/book.opf": f"<package><manifest>{items}</manifest><spine>{spine}</spine></package>",
    }
    for name, chapter in zip(names, chapters, strict=True):
        files[f"in/{name}"] = f'<?xml version="1.0"?><html><head><title/></head>{chapter}</html>'
    return zipped(files | (more or {}))


def record(url, block, kind="response", content_type="application/http; msgtype=response"):
    head = f"WARC/1.0\r\nWARC-Type: {kind}\r\nWARC-Target-URI: {url}\r\n"
    head += f"Content-Type: {content_type}\r\nContent-Length: {len(block)}\r\n\r\n"
    return head.encode() + block + b"\r\n\r\n"


def response(url, body, headers="Content-Type: text/html", status="200 OK"):
    return record(url, f"HTTP/1.1 {status}\r\n{headers}\r\n\r\n".encode() + body)
