import hashlib
import json
import re
import shlex
from html.parser import HTMLParser

import pytest

from llmexplorer import export_corpus, load_batches, open_corpus
from llmexplorer.core.analysis.repeated_lines import pattern_of

HOSTILE = "<script>alert(1)</script><img src=x>"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.texts = set(), set(), []
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes.update(dict(attributes))

    def handle_data(self, data):
        self.texts.append(data)


@pytest.fixture
def source(write):
    records = [
        {
            "text": f"Menu (it's $5)\nPage {n} {'word ' * n}by ann{n}@post.org\n{HOSTILE}",
            "kind": "web" if n % 3 else "book",
            **({"100%": n / 2} if n % 2 else {}),
        }
        for n in [*range(30), 29]
    ]
    return write("\n".join(map(json.dumps, records)), "it's <b>.jsonl")


def test_the_commands_in_a_report_repeat_it(cli_json, source, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    flags = ["--drop-lines", pattern_of("Menu (it's $5)"), "--replace", "-?Page", ""]
    flags += ["--drop-if", "tokens < 25", "--dedupe", "exact", "--mix", "kind = web", "0.7"]
    flags += ["--budget", "2k", "--max-length", "8", "--stride", "8", "--validation", "0.1"]
    cli_json("report", source, "-o", "a.html", *flags)
    cli_json("export", source, "-o", "a.pt", *flags)
    page = Page(tmp_path / "a.html")
    assert not page.tags & {"script", "img", "link", "a"} and not page.attributes & {"src", "href"}
    assert any(HOSTILE in text for text in page.texts)
    assert hashlib.sha256(source.read_bytes()).hexdigest() in page.texts
    assert f"{cli_json('info', source, *flags)['training_tokens']:,}" in page.texts
    for command in (text for text in page.texts if text.startswith("llmexplorer ")):
        cli_json(*shlex.split(command)[1:])
    assert (tmp_path / "report-again.html").read_bytes() == (tmp_path / "a.html").read_bytes()
    first, again = ([x.tolist() for x, _ in load_batches(n)] for n in ("a.pt", "training-data.pt"))
    assert first == again


def test_a_masked_report_holds_no_address(cli_json, write, tmp_path):
    texts = ["<p>ann@post.org  and bob&#64;post.org</p>", "Ad eve@post.org\nkept", "other text"]
    source = write("\n".join(json.dumps({"text": each}) for each in texts), "joe@post.org.jsonl")
    flags = ["--edit", "mask-emails", "--edit", "html", "--drop-lines", r"eve@post\.org"]
    cli_json(
        "report", source, "-o", tmp_path / "a.html", *flags, "--drop-if", "text ~ zed@post.org"
    )
    text = "".join(Page(tmp_path / "a.html").texts)
    assert "Before" in text and not re.search(r"post\\?\.org", text)


def test_nothing_is_overwritten_unasked(cli, write):
    page, notes = write("<p>Some words</p>", "a.html"), write("mine", "notes.llmx")
    for arguments in (
        ["report", page, "-o", page, "--force"],
        ["report", write("text", "b.txt"), "-o", page],
        ["info", page, "--save-workspace", page],
        ["info", page, "--save-workspace", notes],
    ):
        assert cli(*arguments)[0]
    assert (page.read_text(), notes.read_text()) == ("<p>Some words</p>", "mine")


def test_a_saved_workspace_gives_the_same_counts(cli_json, source, tmp_path):
    saved = tmp_path / "w.llmx"
    flags = ["--edit", "mask-emails", "--dedupe", "exact", "--budget", "900", "--max-length", "8"]
    assert cli_json("info", source, *flags, "--save-workspace", saved) == cli_json("info", saved)
    cli_json("export", saved, "-o", tmp_path / "a.pt", "--budget", "700", "--save-workspace", saved)
    assert json.loads(saved.read_text())["recipe"]["budget"] == 700


def test_documents_are_chosen_sorted_and_shown(cli_json, source):
    records = [json.loads(line) for line in source.read_text().split("\n")]
    flags = ["--drop-if", "kind = book", "--fate", "dropped", "--sort", "words", "--descending"]
    shown = ["--show", "text", "--show", "words", "--show", "100%", "--limit", "4"]
    rows = cli_json("documents", source, *flags, *shown)["documents"]
    assert [row["index"] for row in rows] == [27, 24, 21, 18]
    for row in rows:
        record = records[row["index"]]
        text = record.pop("text")
        assert row["shown"] == {
            "text": text,
            "words": len(text.split()),
            "100%": record.get("100%"),
        }
        assert (row["fields"], row["fate"]) == (record, "dropped")


def test_stats_describes_what_is_kept(cli_json, source):
    found = cli_json("stats", source, "--keep-if", "kind = book")
    assert (found["documents"], found["duplicate_documents"]) == (10, 0)
    lines = ["Menu (it's $5)", HOSTILE]
    assert found["repeated_lines"] == [{"line": line, "documents": 10} for line in lines]


def test_a_repeated_line_with_a_masked_address_can_be_dropped(write, tmp_path):
    source = write("Mail ann@post.org\nStay a while, and read on")
    edits = {"edit": "mask-emails", "drop_lines": pattern_of("Mail email@example.com")}
    export_corpus(
        open_corpus(source), tmp_path / "a.pt", format="tokens", max_length=2, batch_size=1, **edits
    )
    kept = open_corpus(tmp_path / "a.pt")
    assert kept.text(0, len(kept)) == "Stay a while, and read on"
