"""Edits against plain loops, and on every way that a text takes."""

import json
import random
import re

import pyarrow
import pyarrow.parquet
import pytest
import regex

from llmexplorer import export_corpus, open_corpus
from llmexplorer.core.base import patterns
from llmexplorer.core.base.errors import ExplorerError, SettingError
from llmexplorer.core.base.work import finish
from llmexplorer.core.building.edit_effects import before_and_after, effects_of
from llmexplorer.core.cache.results import ResultCache
from llmexplorer.core.corpus.places import place_of
from llmexplorer.core.edits import mask_emails
from llmexplorer.core.edits.editor import Editor
from llmexplorer.core.opening import OpenRequest, open_anything, with_overrides
from llmexplorer.core.recipe.splits.source_texts import source_texts
from llmexplorer.core.similarity.overlap import overlaps_with
from llmexplorer.core.sources.editing import Editing
from llmexplorer.core.sources.options import ReadingOptions
from llmexplorer.core.sources.report import Report
from llmexplorer.core.sources.texts import Pages

END, MASK = "<|endoftext|>", "email@example.com"
BITS = ["a", "b", " ", "  ", "\t", "\n", "\n", "\n\n", "@", ".", "x.org", "Ã©", "e\u0301", "7"]


def random_texts(count, bits=BITS):
    rng = random.Random(0)
    return ["".join(rng.choices(bits, k=rng.randrange(30))) for _ in range(count)]


def editor(**settings):
    return Editor(ReadingOptions(**settings).edits)


def whole(corpus):
    return corpus.text(0, len(corpus))


def records_file(path, records):
    path.write_text("".join(json.dumps(each) + "\n" for each in records))
    return path


def exported(corpus, folder):
    files = export_corpus(corpus, folder, format="jsonl")
    shards = [each for each in files if each.suffix == ".jsonl"]
    return [json.loads(line) for each in shards for line in each.read_text().splitlines()]


def test_masking_is_the_plain_substitution():
    for text in random_texts(3000, ["a", "é", "@", "@", ".", "x.org", " ", "-"]):
        assert mask_emails.edit(text) == re.sub(mask_emails.ADDRESS, MASK, text)


def test_tidying_is_the_plain_loop():
    for text in random_texts(1000):
        kept = []
        *lines, last = [re.sub("[ \t]{2,}", " ", each).rstrip(" \t") for each in text.split("\n")]
        for line in lines:
            if line or not kept or kept[-1]:
                kept.append(line)
        assert editor(edit="tidy-spaces")(text) == "\n".join([*kept, last])


@pytest.mark.parametrize(
    "pattern",
    [
        "^a",
        "b$",
        "^$",
        r"a\s+b",
        "[^a]7",
        r"^\s*7\W\D$",
        r"[\s]a",
        r"\\s|b",
        "(?is)a.b",
        r"\Aa",
        r"\b7?",
        "(?<!\n)a",
    ],
)
def test_a_pattern_sees_one_line(pattern):
    drop, replace = editor(drop_lines=pattern), editor(replace=(pattern, "_"))
    for text in random_texts(150) + random_texts(50, [*BITS, "\r\n"]):
        lines = [(each.rstrip("\r\n"), each) for each in text.splitlines(keepends=True)]
        assert drop(text) == "".join(all for bare, all in lines if not regex.search(pattern, bare))
        expected = (regex.sub(pattern, "_", bare) + all[len(bare) :] for bare, all in lines)
        assert replace(text) == "".join(expected)


def test_a_stream_gives_what_each_whole_document_gives():
    edits = ReadingOptions(edit=["mask-emails", "tidy-spaces", "fix-unicode"], drop_lines="7").edits
    rng, edit = random.Random(1), Editor(edits)
    for text in random_texts(600, [*BITS, END]):
        size, report = rng.randrange(1, 20), Report()
        blocks = [text[at : at + size] for at in range(0, len(text), size)]
        *closed, last = text.split(END)
        expected = "".join(edit(each) + END for each in closed if edit(each) or not each)
        found = Editing(edits, report).plain(blocks, "a.txt", END) or ()
        assert "".join(found) == expected + edit(last)
        assert report.emptied_texts == sum(not edit(each) for each in [*closed, last] if each)


def test_the_order_is_fixed_and_masking_comes_last():
    edit = editor(
        edit=["mask-emails", "fix-unicode", "html"], replace=[(" at ", "@")], drop_lines="^café$"
    )
    assert edit("<p>cafÃ©</p><p>ann at post.org</p>").strip() == MASK


@pytest.mark.parametrize(
    "bad",
    [
        {"edit": "tidy"},
        {"drop_lines": "("},
        {"drop_lines": ""},
        {"replace": ("a", r"\1")},
        {"replace": "a"},
    ],
)
def test_a_bad_edit_is_refused(bad):
    with pytest.raises(SettingError):
        ReadingOptions(**bad)


def test_pages_keep_their_numbers():
    editing = Editing(ReadingOptions(drop_lines="^Head").edits, Report())
    pages = editing.pages(Pages(["Head\na\nHead", "Head", "b"]), "a.pdf")
    assert ("".join(pages), pages.first_lines) == ("a\n\nb", [1, 3, 3])


def test_an_emptied_document_is_counted_once_and_others_keep_their_records(tmp_path):
    rows = [{"body": "Ad\none", "n": 1}, {"body": "Ad", "n": 2}, {"body": "two", "n": 3}]
    path = records_file(tmp_path / "a.jsonl", rows)
    corpus = open_corpus(path, field="body", drop_lines="^Ad")
    assert corpus.warnings == ["Left out 1 document that the edits left empty."]
    assert exported(corpus, tmp_path / "out") == [
        {"text": "one", "body": "one", "n": 1},
        {"text": "two", "body": "two", "n": 3},
    ]


def test_turns_are_edited_before_the_template_and_keep_their_form(tmp_path):
    call = {"function": {"name": "send", "arguments": json.dumps({"to": "Hi\nann@post.org"})}}
    messages = [
        {"role": "user", "content": "a user: ann@post.org"},
        {"role": "assistant", "content": "Sent.", "tool_calls": [call]},
    ]
    record = {"messages": messages, "note": "user", "seen": {"bo@post.org": ["cy@post.org"]}}
    path = records_file(tmp_path / "a.jsonl", [record])
    corpus = open_corpus(path, edit="mask-emails", replace=[("user|Hi", "X")])
    assert f"<|im_start|>user\na X: {MASK}<|im_end|>" in whole(corpus)
    assert json.dumps({"to": f"X\n{MASK}"}) in whole(corpus)
    (row,) = exported(corpus, tmp_path / "out")
    assert row["messages"][0] == {"role": "user", "content": f"a X: {MASK}"}
    assert (row["note"], row["seen"]) == ("user", {MASK: [MASK]})
    assert "post.org" not in json.dumps(row)


def test_a_template_gets_edited_fields_and_keeps_its_wording(tmp_path):
    path = records_file(tmp_path / "a.jsonl", [{"q": "Q 1", "a": {"text": ["Q", "Q"]}}])
    corpus = open_corpus(path, template="Q: {q} {a.text.0}", replace=("Q", "R"))
    assert exported(corpus, tmp_path / "out") == [
        {"text": "Q: R 1 R", "q": "R 1", "a": {"text": ["R", "Q"]}}
    ]


def test_no_cell_of_a_table_keeps_an_address(tmp_path):
    cells = {"text": ["a@b.org"], "by": ["c@d.org"], "raw": [b"e@f.org"], "cc": [["g@h.org"]]}
    pyarrow.parquet.write_table(pyarrow.table(cells), tmp_path / "a.parquet")
    corpus = open_corpus(tmp_path / "a.parquet", edit="mask-emails")
    assert corpus.stored_field("by").value(0) == MASK
    assert exported(corpus, tmp_path / "out") == [
        {"text": MASK, "by": MASK, "raw": MASK, "cc": [MASK]}
    ]


def test_validation_files_and_test_sets_are_edited_alike(tmp_path):
    question = "one two three four five six ann@post.org seven eight nine ten eleven twelve more"
    for name in ("a.txt", "held.txt", "quiz.txt"):
        (tmp_path / name).write_text(question)
    changes = {"edit": ["mask-emails"], "validation_from": [str(tmp_path / "held.txt")]}
    corpus = finish(with_overrides(open_corpus(tmp_path / "a.txt"), changes)).corpus
    assert whole(corpus).count(MASK) == 2
    overlaps = finish(overlaps_with(ResultCache(corpus), str(tmp_path / "quiz.txt")))
    assert overlaps.strings.tolist() == [0, 0]


def test_typed_text_is_edited_and_an_export_is_refused(tmp_path):
    corpus = finish(open_anything(OpenRequest((), {"replace": [("a", "b")]}, "a cat " * 9))).corpus
    assert whole(corpus) == "b cbt " * 9
    assert [each.documents for each in finish(effects_of(corpus))] == [1]
    export_corpus(corpus, tmp_path / "a.pt", max_length=2, stride=2, batch_size=1)
    with pytest.raises(ExplorerError, match="cannot be edited"):
        open_corpus(tmp_path / "a.pt", edit="html")


def test_a_runaway_names_its_document(tmp_path, monkeypatch):
    monkeypatch.setattr(patterns, "MOST_SECONDS", 0.1)
    path = records_file(tmp_path / "a.jsonl", [{"text": "fine"}, {"text": "a" * 60 + "!"}])
    with pytest.raises(SettingError, match=r"stopped after .*a\.jsonl, record 2\."):
        open_corpus(path, drop_lines="(a|aa)+$")


@pytest.mark.parametrize("name", ["a.jsonl", "a.txt"])
def test_effects_are_those_of_a_plain_loop(tmp_path, name):
    texts, path = ["Ad", "plain", "Ad\nto a@b.org", "Ad", "c@d.org"], tmp_path / name
    records_file(path, [{"text": each} for each in texts])
    if name == "a.txt":
        path.write_text("".join(each + END for each in texts))
    corpus = open_corpus(path, edit="mask-emails", drop_lines="^Ad")
    dropping, masking = finish(effects_of(corpus))
    assert (dropping.documents, dropping.emptied, masking.documents) == (3, 2, 2)
    assert dropping.tokens == 6  # Ad and its end-of-text, twice; Ad and its line end
    assert dropping.tokens + masking.tokens == len(open_corpus(path).tokens) - len(corpus)
    assert [each[1:] for each in dropping.examples] == [
        ("Ad", "", None),
        ("Ad\nto a@b.org", "to a@b.org", 1),
        ("Ad", "", None),
    ]
    assert finish(before_and_after(corpus, 2))[1:3] == ("c@d.org", MASK)


@pytest.mark.parametrize("format", ["jsonl", "parquet", "npy"])
def test_no_name_of_a_file_keeps_an_address(tmp_path, format):
    (tmp_path / "mail").mkdir()
    for name in ("ann@post.org", "bo@post.org"):
        records_file(tmp_path / "mail" / f"{name} 1.jsonl", [{"text": f"From {name}, hello."}] * 9)
    corpus = open_corpus(tmp_path / "mail")
    sampling = {"max_length": 2, "batch_size": 1} if format == "npy" else {}
    files = export_corpus(corpus, tmp_path / "out", format=format, edit="mask-emails", **sampling)
    assert not any(b"post.org" in each.read_bytes() for each in files)
    again = open_corpus(tmp_path / "out")
    assert whole(again).count(MASK) == 18
    assert "post.org" not in str(place_of(again, 0))


def test_a_split_by_characters_counts_in_typed_text_as_edited():
    corpus = finish(open_anything(OpenRequest((), {"drop_lines": "^Ad"}, "Ad\nkept"))).corpus
    assert ["".join(each.blocks) for each in source_texts(corpus)] == ["kept"]
