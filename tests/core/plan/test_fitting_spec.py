"""However little a corpus holds, the settings with which the app opens it give a batch."""

import json
import random

import pytest

from llmexplorer import open_corpus
from llmexplorer.core.base.work import finish
from llmexplorer.core.plan.checks import find_problems
from llmexplorer.core.plan.plan import plan_with
from llmexplorer.core.plan.presets import STORY_SPEC, fitting_spec, suits
from llmexplorer.core.recipe.settings import Recipe
from llmexplorer.core.sampling.spec import SamplingSpec

WORDS = ["tea", "is", "hot", "Hello", "extraordinarily", "é", "42"]


def errors(corpus, spec):
    plan = finish(plan_with(corpus, Recipe(), spec))
    return [each.message for each in find_problems(plan, corpus) if each.blocks_export]


def some_records(chance, kind):
    def words():
        return " ".join(chance.choices(WORDS, k=chance.choice([1, 1, 2, 3, 8, 20])))

    def record():
        if kind == "text":
            return {"text": words()}
        if kind == "instruction":
            return {"instruction": words(), "output": words()}
        roles = ["user", "assistant"] * chance.randint(1, 2)
        return {"messages": [{"role": role, "content": words()} for role in roles]}

    return [record() for _ in range(chance.choice([1, 1, 2, 3, 5, 9]))]


def write_sides(folder, **sides):
    folder.mkdir()
    for name, records in sides.items():
        if records:
            lines = (json.dumps(record) + "\n" for record in records)
            (folder / f"{name}.jsonl").write_text("".join(lines))
    return folder


@pytest.mark.parametrize("kind", ["text", "instruction", "chat"])
def test_tiny_datasets_open_without_an_error(kind, tmp_path):
    chance = random.Random(kind)
    for number in range(40):
        train = some_records(chance, kind)
        validation = some_records(chance, kind) if chance.random() < 0.7 else []
        validation = [record for record in validation if record != train[0]]
        if validation and chance.random() < 0.4:  # leaks, which training loses
            train += validation * chance.randint(1, 3)
        corpus = open_corpus(write_sides(tmp_path / str(number), train=train, val=validation))
        if len(corpus) == 1:  # no settings make an input and a target of that
            continue
        spec = fitting_spec(corpus)
        assert errors(corpus, spec) == [], (train, validation)
        assert suits(spec, corpus)
        for earlier in (STORY_SPEC, SamplingSpec(3, 2, 2), SamplingSpec(12, 1, 1)):
            assert suits(earlier, corpus) == (errors(corpus, earlier) == []), (train, validation)


def test_a_validation_side_of_one_token_opens_without_an_error(tmp_path):
    sides = {"train": [{"text": "tea"}, {"text": "is hot"}], "val": [{"text": "Hello"}]}
    corpus = open_corpus(write_sides(tmp_path / "data", **sides))
    assert errors(corpus, fitting_spec(corpus)) == []
    assert suits(fitting_spec(corpus), corpus)


@pytest.mark.parametrize("short_side", ["train", "val"])
def test_a_large_dataset_with_a_short_side_opens_without_an_error(short_side, tmp_path):
    sides = {key: [{"text": "tea is hot " * 20000}] for key in ["train", "val"]}
    sides[short_side] = [{"text": "Hello there " * 20}]
    corpus = open_corpus(write_sides(tmp_path / "data", **sides))
    assert errors(corpus, fitting_spec(corpus)) == []
