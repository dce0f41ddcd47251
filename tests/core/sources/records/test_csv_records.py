import csv
import io
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from llmexplorer import ExplorerError
from llmexplorer.core.base.problems import Kind
from tests.records import THREE, read

ROWS = [["id", "text"], *enumerate(THREE)]


def saved(rows, **dialect):
    file = io.StringIO()
    csv.writer(file, **dialect).writerows(rows)
    return file.getvalue()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", saved(ROWS)),
        ("a.csv", "\ufeff" + saved(ROWS, delimiter=";", quoting=csv.QUOTE_ALL)),
        ("a.csv", "sep=:\r\n" + saved(ROWS, delimiter=":")),
        ("a.tsv", saved(ROWS, delimiter="\t").encode("utf-16")),
        ("a.csv", saved([["Notes, 2024", ""], ["", ""], *ROWS, ["", ""], []])),
        ("a.csv", "Text\n" + saved(ROWS, delimiter=";")),
        ("a.csv", saved([*ROWS[:2], *ROWS[:1], *ROWS[2:]])),
        ("a.csv", saved([["text"], *([text] for text in THREE)], delimiter=";")),
        ("a.csv", saved([*row, ""] for row in ROWS)),
    ],
    ids=range(9),
)
def test_as_spreadsheets_save_it(write, name, content):
    result = read(write(content, name), strict=True)
    assert (result.texts, result.warnings) == (THREE, [])


def test_lines_and_the_types_of_fields(write):
    result = read(write('a,text,b\n007,"1\n2",-1.5e1\n\n12,3,\ntrue,4,"1,5"\n', "a.csv"))
    assert (result.texts, result.lines) == (["1\n2", "3", "4"], [2, 5, 6])
    assert result.fields == [{"a": "007", "b": -15.0}, {"a": 12}, {"a": "true", "b": "1,5"}]


def test_a_long_cell(write):
    text = "a long, long line\n" * 40_000
    assert read(write(saved([["id", "text"], [1, text]]), "a.csv")).texts == [text]


def test_tab_separated_text_without_quoting(write):
    path = write('text\tn\n"Go," she said.\t1\n"Open\t2\nshut"\t3\n', "a.tsv")
    assert read(path).texts == ['"Go," she said.', '"Open', 'shut"']


def test_what_is_ambiguous_is_named(write):
    result = read(write("id,text\n1,a\n2,b, c\n", "a.csv"))
    assert result.texts == ["a"]
    assert "line 3." in result.warnings[0].message
    with pytest.raises(ExplorerError, match="line 2: a quote"):
        read(write('id,text\n1,"a\n2,b\n', "a.csv"))
    with pytest.raises(ExplorerError, match="several columns 'text'"):
        read(write("text,text\na,b\n", "a.csv"))


def test_without_a_known_column_it_is_plain_text(write):
    content = "n,kind\n1,image\n2,text\n3,sound\n"
    path = write(content, "a.csv")
    result = read(path)
    assert (result.texts, result.kinds) == ([content], [Kind.READ_AS_TEXT])
    assert result.warnings[0].fix.asks == ("field",)
    assert read(path, field="kind").texts == ["image", "text", "sound"]
    for options in ({"field": "nope"}, {"read_as": "csv"}):
        with pytest.raises(ExplorerError, match="n, kind"):
            read(path, **options)


def test_instructions(write):
    result = read(write("instruction,input,output,n\nAdd one.,,2,5\n", "a.txt"), read_as="csv")
    assert result.texts[0].endswith("Add one.\n\n### Response:\n2")
    assert result.fields == [{"n": 5}]


@given(st.lists(st.text('a ,;\t"\n', max_size=6), max_size=5), st.sampled_from(",;\t"))
def test_what_the_csv_module_writes_comes_back(write, texts, delimiter):
    content = saved([["id", "text"], *enumerate(texts)], delimiter=delimiter)
    assert read(write(content, "a.csv")).texts == texts


@given(st.lists(st.sampled_from([*',;\t"\n\r a1', "text", "sep=", "text\n"])), st.booleans())
def test_any_input_gives_documents_or_an_explanation(write, pieces, keep_newlines):
    with suppress(ExplorerError):
        result = read(write("".join(pieces), "a.csv"), keep_newlines=keep_newlines)
        assert all(type(text) is str for text in result.texts)


@pytest.mark.parametrize("before", [0, 1500])
def test_quotes_do_not_merge_tab_separated_rows(write, before):
    texts = ["Plain."] * before + ['"Wait, he said.', "More.", 'It is 9"', '"All."', "End."]
    content = "id\ttext\n" + "".join(f"{at}\t{text}\n" for at, text in enumerate(texts))
    result = read(write(content, "a.tsv"), strict=True)
    assert (result.texts, result.lines) == (texts, list(range(2, len(texts) + 2)))


def test_a_row_with_too_few_cells_is_named(write):
    path = write("id,text,n\n1,one half\nthe other,3\n2,whole,4\n", "a.csv")
    result = read(path)
    assert result.texts == ["whole"]
    assert "line 2, 3." in result.warnings[0].message
    with pytest.raises(ExplorerError, match=r"line 2 .* fewer cells"):
        read(path, strict=True)


@pytest.mark.parametrize(("name", "delimiter"), [("a.tsv", "\t"), ("a.csv", ","), ("a.csv", ";")])
def test_a_column_by_its_number(write, name, delimiter):
    rows = [[2, text] for text in THREE]
    path = write(saved(rows, delimiter=delimiter), name)
    with pytest.raises(ExplorerError, match="by its number: 2"):
        read(path)
    result = read(path, field="2")
    assert (result.texts, result.lines, result.warnings) == (THREE, [1, 2, 4], [])
    assert read(path, template="{1}: {2}").texts == [f"2: {text}" for text in THREE]
    result = read(write(saved([["n", "body"], *rows], delimiter=delimiter), name), field="2")
    assert (result.texts, result.fields[0], result.kinds) == (THREE, {"n": 2}, [Kind.CHOSEN_TEXT])


def test_questions_and_answers_get_a_ready_template(write):
    content = saved([["Question", "Answer"], *(["Why?", text] for text in THREE)], delimiter=";")
    path = write(content, "src/qa.csv")
    with pytest.raises(ExplorerError) as caught:
        read(path)
    texts = read(path, **caught.value.problem.fix.changes).texts
    assert texts == [f"Question: Why?\nAnswer: {text}" for text in THREE]
    assert read(path.parent).kinds == [Kind.READ_AS_TEXT]
