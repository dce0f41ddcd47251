"""Rules: their syntax, and for which documents they hold, against a plain loop."""

import json
import operator
import random
import re

import pytest

from llmexplorer import open_corpus
from llmexplorer.core.analysis.query import Query
from llmexplorer.core.analysis.search import search
from llmexplorer.core.base import patterns
from llmexplorer.core.base.errors import SettingError
from llmexplorer.core.base.work import finish
from llmexplorer.core.cache.results import ResultCache
from llmexplorer.core.columns.rule_syntax import OPERATORS, Rule, parse_rule
from llmexplorer.core.columns.rules import holds
from tests.support import gpt2_ids

COMPARE = {"=": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}
MIXED = [None, 0, 3, 2.5, -1, 2**53, 2**53 + 1, True, False, "", "3", "web", "we", "webs", "é中"]
PIECES = [*"ab =<>!~\"'.\\é中\n\t", "3", "  ", " and ", " or x=", "true"]


def test_a_written_rule_parses_to_itself():
    chance = random.Random(1)
    for _ in range(3000):
        name = chance.choice(["a", "meta.score", "two words", "é", "record.text", "a=b"])
        value = "".join(chance.choices(PIECES, k=chance.randrange(6)))
        rule = Rule.of_text(name, chance.choice(OPERATORS), value)
        parsed = parse_rule(str(rule))
        if parsed != rule:  # neither quote can hold it, so it became a pattern
            assert {'"', "'"} <= set(value)
            assert rule.operator == "~" or re.search(parsed.value, value)


def test_any_text_is_a_rule_or_one_message():
    chance = random.Random(2)
    for _ in range(3000):
        text = "".join(chance.choices(PIECES, k=chance.randrange(8)))
        try:
            rule = parse_rule(text)
        except SettingError as error:
            message = str(error)
        else:
            message = repr(text)
            assert parse_rule(str(rule)) == rule
        assert repr(text) in message


def plainly(actual, sign, value, is_mixed):
    """`value` is quoted if it is meant as text."""
    if actual is None:
        return False
    if sign == "~":
        return type(actual) is not bool and bool(re.search(value.strip('"'), str(actual), re.M))
    compare = getattr(operator, COMPARE[sign])
    is_number = bool(re.fullmatch(r"-?[\d.]+", str(actual)))
    if value in ("true", "false"):
        is_word = isinstance(actual, str) and not is_number
        return (
            compare(actual, value == "true") if type(actual) is bool else is_word and sign == "!="
        )
    if value[0] == '"':
        return type(actual) is not bool and compare(str(actual), value.strip('"'))
    if is_mixed and sign in ("=", "!="):
        return is_number and compare(str(actual), value)
    return is_number and compare(json.loads(str(actual)), json.loads(value))


def test_rules_hold_as_in_a_plain_loop(write):
    chance, rows, paths = random.Random(3), [], []
    for file in "a.jsonl", "é.jsonl":
        records = [
            {"text": chance.choice(["web", "é中 x\nwe", "3", "a b c"]), "x": x, "tokens": n}
            for n, x in enumerate(MIXED)
        ] + [{"text": "no fields"}]
        paths.append(write("".join(json.dumps(each) + "\n" for each in records), file))
        for record in records:
            count = len(gpt2_ids(record["text"]))
            ratio = len(record["text"].encode()) / count
            own = {"tokens": count, "bytes_per_token": ratio, "file": file}
            rows.append({**record, **own, "record.tokens": record.get("tokens")})
    cache = ResultCache(open_corpus(paths))
    numbers = ["0", "3", "2.5", "-1", str(2**53), str(2**53 + 1)]
    texts = [f'"{each}"' for each in (*numbers, "true", "", "web", "^we$", "é", "é中", "a.jsonl")]
    cases = [(n, s, v) for n in ("x", "text", "file") for s in OPERATORS for v in texts]
    cases += [("x", s, v) for s in COMPARE for v in ("true", "false")]
    counts = ("x", "tokens", "record.tokens", "bytes_per_token")
    cases += [(n, s, v) for n in counts for s in COMPARE for v in numbers]
    for name, sign, value in cases:
        found = finish(holds(cache, f"{name}{sign}{value}")).tolist()
        expected = [plainly(row.get(name), sign, value, name == "x") for row in rows]
        assert found == expected, (name, sign, value)


COMMAS = "text;score\nA b.;10,5\nC d.;2,5\nE f.;+4\nG h.;n/a\n"
VERSIONS = "text,v,ok\na,3.10,True\nb,3.1,FALSE\nc,3.9.1,true\n"


@pytest.mark.parametrize(
    ("content", "rule", "expected"),
    [
        (COMMAS, "score >= 3", [0, 2]),
        (COMMAS, "score = 10.5 or score = 2,5", [0, 1]),
        ('text,n\na,"1,500"\nb,2\n', "n > 1", [1]),
        ("text,n\na,4.0\nb,\n", "n = 4", [0]),
        (VERSIONS, "v = 3.10", [0]),
        (VERSIONS, "v = 3.1", [1]),
        (VERSIONS, 'v != "3.1"', [0, 2]),
        (VERSIONS, "ok = TRUE", [0, 2]),
        (VERSIONS, 'ok = "true"', [2]),
        (VERSIONS, "text = a or text = b and record > 2", [0]),
        (VERSIONS, "record >= 2 and ok = true or text = a", [0, 2]),
        ("text,n\nblack or white,1\nblack,2\n", "text ~ black or white", [0]),
        ("text,n\na or n = 2,1\nb,2\n", 'text = "a or n = 2"', [0]),
        ("text,a<b\nx,1.50\ny,2\n", '"a<b" = 1.5', [0]),
    ],
)
def test_cells_are_compared_as_people_mean_them(content, rule, expected, write):
    cache = ResultCache(open_corpus(write(content, "a.csv"), field="text"))
    assert finish(holds(cache, rule)).nonzero()[0].tolist() == expected


def test_a_file_is_named_as_include_names_it(tmp_path):
    for name in "one/a.jsonl", "one/b.jsonl", "two/a.jsonl":
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text('{"text": "x"}\n')
    cache = ResultCache(open_corpus([tmp_path / "one", tmp_path / "two"]))
    for glob, expected in ("a.jsonl", [0, 2]), ("one", [0, 1]), ("two/*.jsonl", [2]):
        assert finish(holds(cache, f"file = {glob}")).nonzero()[0].tolist() == expected


def test_a_late_or_long_field_is_seen_whole(write):
    record = {"text": "a", **{f"k{n}": n for n in range(400)}, "long": "x" * 5000 + "end"}
    cache = ResultCache(open_corpus(write(json.dumps(record) + '\n{"text": "b"}\n', "a.jsonl")))
    assert finish(holds(cache, "k399 = 399 and long ~ end$")).tolist() == [True, False]


def test_a_runaway_pattern_stops_and_names_its_document(write, monkeypatch):
    monkeypatch.setattr(patterns, "MOST_SECONDS", 0.05)
    records = [{"text": text, "x": text} for text in ("b", "a" * 80 + "b")]
    corpus = open_corpus(write("".join(json.dumps(each) + "\n" for each in records), "a.jsonl"))
    works = [holds(ResultCache(corpus), f"{name} ~ ^(a|aa)+$") for name in ("text", "x")]
    for work in *works, search(corpus, Query("^(a|aa)+$", "regex")):
        with pytest.raises(SettingError, match=r"seconds on document 1 \(a.jsonl, record 2\)"):
            finish(work)


def test_a_record_with_an_inner_marker_is_judged_once(write):
    path = write('{"text": "a<|endoftext|>b", "n": 1}\n{"text": "c", "n": 2}\n', "a.jsonl")
    assert finish(holds(ResultCache(open_corpus(path)), "n=1")).tolist() == [True, False]
    templated = ResultCache(open_corpus(path, template="Q: {text}"))
    assert finish(holds(templated, "text = Q: a<|endoftext|>b")).tolist() == [True, False]


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ("tokens", "no operator"),
        ("< 3", "no name"),
        ("n == 3", "unknown operator"),
        ("text ~= a", "unknown operator"),
        ("n >", "no value"),
        ("m = 3", "names are: text, tokens, bytes_per_token, file, record, n, ok"),
        ("tag = a", "No document has 'tag'"),
        ("tags = a", "'tags' holds lists or binary data, and those are not fields. The names"),
        ("record.tags.0 = a", "'tags' holds lists"),
        ("meta.ids = 1", "'meta.ids' holds lists"),
        ("n > many", "n is a number, and the text 'many' is not"),
        ("tokens < nan", "tokens is a number"),
        ("n ~ 3", "n is a number, and a pattern is not"),
        ("ok = 1", "ok is true or false"),
        ("text ~ (", "The rule 'text ~ .': That is no regular expression"),
    ],
)
def test_a_bad_rule_names_its_cause(rule, cause, write):
    record = {"text": "a", "n": 1, "ok": True, "tags": ["a"], "meta": {"ids": [1]}}
    corpus = open_corpus(write(json.dumps(record) + "\n", "a.jsonl"))
    with pytest.raises(SettingError, match=cause):
        finish(holds(ResultCache(corpus), rule))
