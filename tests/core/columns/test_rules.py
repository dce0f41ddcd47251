"""Rules: their syntax, and for which documents they hold, against a plain loop."""

import json
import operator
import random
import re

import pytest

from llmexplorer import open_corpus
from llmexplorer.core.base.errors import SettingError
from llmexplorer.core.base.work import finish
from llmexplorer.core.cache.results import ResultCache
from llmexplorer.core.columns.rule_syntax import OPERATORS, Rule, parse_rule
from llmexplorer.core.columns.rules import holds
from tests.support import gpt2_ids

COMPARE = {"=": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}
MIXED = [None, 0, 3, 2.5, -1, 2**53, 2**53 + 1, True, False, "", "3", "web", "we", "webs", "é中"]
PIECES = [*"ab =<>!~\"'.\\é中\n\t", "3", "  "]


def test_a_written_rule_parses_to_itself():
    chance = random.Random(1)
    for _ in range(3000):
        name = chance.choice(["a", "meta.score", "two words", "é", "record.text"])
        value = "".join(chance.choices(PIECES, k=chance.randrange(6)))
        rule = Rule(name, chance.choice(OPERATORS), value)
        assert parse_rule(str(rule)) == rule
        assert parse_rule(f" {name}{rule.operator}'{value}' ") == rule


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


def plainly(actual, sign, value):
    if sign == "~":
        return isinstance(actual, str) and bool(re.search(value, actual, re.M))
    if isinstance(actual, bool):
        value = {"true": True, "false": False}.get(value)
    elif isinstance(actual, int | float):
        value = json.loads(value) if re.fullmatch(r"-?[\d.]+", value) else None
    return None not in (actual, value) and getattr(operator, COMPARE[sign])(actual, value)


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
    values = [*numbers, "true", "false", "", "web", "^we$", "é", "é中", "a.jsonl"]
    cases = [(n, s, v) for n in ("x", "text", "file") for s in OPERATORS for v in values]
    counts = ("tokens", "record.tokens", "bytes_per_token")
    cases += [(n, s, v) for n in counts for s in COMPARE for v in numbers]
    for name, sign, value in cases:
        found = finish(holds(cache, f'{name}{sign}"{value}"')).tolist()
        assert found == [plainly(row.get(name), sign, value) for row in rows], (name, sign, value)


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
        ("m = 3", "names are: text, tokens, bytes_per_token, file, n, ok"),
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
