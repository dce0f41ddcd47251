"""Streams, costs and findings of every method, against plain loops over rows."""

import json
import random
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from llmexplorer import open_corpus
from llmexplorer.core.base.problems import Kind
from llmexplorer.core.base.work import finish
from llmexplorer.core.plan.audit import audit
from llmexplorer.core.plan.checks import find_problems
from llmexplorer.core.plan.costs import compare_methods, costs_of
from llmexplorer.core.plan.plan import plan_with
from llmexplorer.core.plan.rows import is_answer, rows_of
from llmexplorer.core.recipe.overriding import overridden, with_method
from llmexplorer.core.recipe.settings import Recipe
from llmexplorer.core.sampling.spec import METHODS, SamplingSpec
from llmexplorer.core.sampling.streams.stream import StreamWithBos
from llmexplorer.core.sampling.windows import Ranges
from tests.support import EOT, SMOL, gpt2_ids

RECIPES = [
    Recipe(),
    Recipe(drop_if=("n > 8",)),
    Recipe(shuffle_documents=True, weight=(("n < 3", 2.0),)),
    Recipe(split_by="hash"),
]


def words(chance, most):
    return " ".join(chance.choices(["tea", "cup", "pot", "spoon"], k=chance.randint(1, most)))


@pytest.fixture
def corpora(write):
    chance, chats, tasks = random.Random(0), [], []
    for n in range(12):
        roles = ["user", "assistant"] * chance.randint(1, 2)
        turns = [{"role": role, "content": words(chance, 9)} for role in roles]
        chats.append(json.dumps({"n": n, "messages": turns}))
        task = {"n": n, "instruction": words(chance, 9), "output": words(chance, 12)}
        tasks.append(json.dumps(task))
    return [
        open_corpus(write("\n".join(chats), "chats.jsonl"), template="chatml"),
        open_corpus(write("\n".join(tasks), "tasks.jsonl"), template="alpaca"),
        open_corpus(write("a b c<|endoftext|><|endoftext|>d<|endoftext|>" + words(chance, 60))),
    ]


def planned(corpus, spec, recipe=RECIPES[0]):
    return finish(plan_with(corpus, recipe, spec))


def random_plans(corpora, count):
    chance = random.Random(1)
    for _ in range(count):
        corpus = chance.choice(corpora)
        is_templated = corpus.facts.is_templated
        spec = SamplingSpec(
            max_length=chance.choice([1, 3, 8, 40, 70]),
            stride=chance.choice([1, 3, 4, 9, 40, 90]),
            method=chance.choice(METHODS),
            truncate=chance.random() < 0.3,
            bos=chance.random() < 0.4,
            loss=chance.choice(["all", "answers", "answers"]) if is_templated else "all",
            validation=chance.choice([0, 0.3]),
        )
        recipe = chance.choice(RECIPES) if is_templated else Recipe()
        yield corpus, recipe, planned(corpus, spec, recipe)


def all_rows(corpus, plan, side):
    return rows_of(corpus, plan, side.spans_of(np.arange(side.count)))


def documents_of(plan, side):
    ends = [end for end in plan.stream.document_ends if side.first_token < end < side.end_token]
    return [range(*pair) for pair in pairwise([side.first_token, *ends, side.end_token])]


def test_costs_are_those_of_the_rows(corpora):
    for corpus, _, plan in random_plans(corpora, 150):
        side, costs = plan.training, finish(costs_of(corpus, plan))
        rows = all_rows(corpus, plan, side)
        inputs = set(rows.positions[rows.positions >= 0].tolist())
        held = inputs | {position + 1 for position in inputs}
        tracks = documents_of(plan, side) if plan.spec.by_document else [range(side.end_token)]
        lasts = [document[-1] for document in documents_of(plan, side)]
        assert costs.windows == len(rows.inputs)
        assert costs.targets == (rows.targets != -100).sum(), plan.spec
        assert costs.padding == (rows.positions < 0).sum()
        assert costs.crossing == np.isin(rows.positions, lasts).any(axis=1).sum()
        assert costs.lost == sum(len(set(each) - held) for each in tracks if len(each) > 1)


def test_the_comparison_is_what_each_method_would_give(corpora):
    for corpus, recipe, plan in random_plans(corpora, 25):
        for method, costs in finish(compare_methods(corpus, plan)).items():
            own = planned(corpus, with_method(plan.spec, method), recipe)
            assert costs == finish(costs_of(corpus, own))


def test_the_quick_answers_about_many_windows(corpora):
    chance = random.Random(2)
    for _, _, plan in random_plans(corpora, 90):
        side, share = plan.sides[-1], chance.choice([0.2, 0.8, 1])
        kept = np.array([each for each in range(side.count) if chance.random() < share], np.int64)
        runs = Ranges(kept, kept + 1).merged()
        spans = [span for window in kept.tolist() for span in side.spans(window)]
        inputs = {position for span in spans for position in span.inputs}
        held = inputs | {position + 1 for position in inputs}
        assert side.count_inputs(runs) == len(inputs)
        for with_targets, expected in [(False, inputs), (True, held)]:
            covered = map(range, *side.covered_by(runs, with_targets))
            assert [position for each in covered for position in each] == sorted(expected)
        positions = range(max(side.first_token - 2, side.end_token - 120), side.end_token + 2)
        holders = map(range, *side.holding_each(np.array(positions)))
        for position, found in zip(positions, holders, strict=True):
            assert (found, found.stop) == (side.holding(position), side.holding(position).stop)


def cut_answers(corpus, plan, side):
    spans = [span for window in range(side.count) for span in side.spans(window)]
    count = 0
    for document in documents_of(plan, side):
        indices = plan.stream.token_indices(np.array(document))
        flags = [*is_answer(corpus, indices).tolist(), False]
        for at in range(1, len(document)):
            is_lone_end = at == len(document) - 1 and not flags[at - 1]
            if flags[at] and not flags[at + 1] and not is_lone_end:
                count += not any(
                    span.start <= document.start and document[at] in span.targets for span in spans
                )
    return count


def test_the_audit_counts_what_the_rows_show_and_its_fixes_mend(corpora):
    seen = set()
    for corpus, recipe, plan in random_plans(corpora[:2], 70):
        findings, spec = finish(audit(corpus, plan)), plan.spec
        facts = {(each.kind, each.facts["side"]): each.facts for each in findings}
        for name, side in zip(["training", "validation"], plan.sides, strict=False):
            empty = np.flatnonzero((all_rows(corpus, plan, side).targets == -100).all(axis=1))
            found = facts.get((Kind.NO_TARGET, name), {"count": 0, "windows": []})
            assert (found["count"], found["windows"]) == (len(empty), empty[:100].tolist())
            is_whole = spec.by_document or (spec.loss == "answers" and not spec.validation)
            if side.count and is_whole:
                found = facts.get((Kind.CUT_ANSWER, name), {"count": 0})
                assert found["count"] == cut_answers(corpus, plan, side), spec
        for finding in findings:
            seen.add(finding.kind)
            if finding.kind == Kind.CUT_ANSWER:
                assert ("truncation" in finding.message) == (spec.truncate and spec.by_document)
            new_recipe, new_spec = overridden(recipe, spec, finding.fix.changes)
            assert finish(audit(corpus, planned(corpus, new_spec, new_recipe))) == []
    assert seen == {Kind.NO_TARGET, Kind.CUT_ANSWER}


def test_a_few_very_long_records_are_dropped_to_mend_a_cut(write):
    outputs = ["tea", "tea" + " cup" * 5, "tea" + " cup" * 6, "tea" + " cup" * 1100, "pot", "cup"]
    lines = [json.dumps({"instruction": "Pour.", "output": output}) for output in outputs]
    corpus = open_corpus(write("\n".join(lines), "a.jsonl"), template="alpaca")
    spec = SamplingSpec(len(corpus.document(1)) - 1, method="pack", truncate=True)
    (finding,) = finish(audit(corpus, planned(corpus, spec)))
    recipe, spec = overridden(Recipe(), spec, finding.fix.changes)
    mended = planned(corpus, spec, recipe)
    assert (finding.facts["count"], mended.outcome.kept_count) == (2, 4)
    assert finish(audit(corpus, mended)) == []


def test_a_doubled_start(write, from_hub):
    path = write('{"a": "tea"}\n{"a": "cup"}', "a.jsonl")
    spec = SamplingSpec(method="document", bos=True)
    corpus = open_corpus(path, template="<|endoftext|>{a}")
    (finding,) = finish(audit(corpus, planned(corpus, spec)))
    assert finding.facts == {"count": 2, "side": "training", "windows": [0, 1]}
    assert finish(audit(corpus, planned(corpus, replace(spec, **finding.fix.changes)))) == []
    corpus = open_corpus(path, template="<|endoftext|><|endoftext|>{a}")
    assert finish(audit(corpus, planned(corpus, spec)))[0].fix.asks == ("template",)
    from_hub(SMOL)  # its BOS is not its end-of-text
    corpus = open_corpus(path, SMOL, template="<|im_start|>{a}")
    assert [each.kind for each in finish(audit(corpus, planned(corpus, spec)))] == [finding.kind]


@pytest.mark.parametrize("bos", [False, True])
@pytest.mark.parametrize("method", METHODS)
def test_what_each_side_holds(write, method, bos):
    texts = ["a b c d", "e f g h i j", "k l m"]
    corpus = open_corpus(write("<|endoftext|>".join(texts)))
    plan = planned(corpus, SamplingSpec(2, 2, method=method, bos=bos, validation=0.4))
    sides = [plan.stream.read(range(s.first_token, s.end_token)).tolist() for s in plan.sides]
    ids = corpus.tokens.tolist()
    if method == "sliding":
        assert sides == [[EOT] * bos + ids[:9], [EOT] * bos + ids[9:]]
    else:
        first, second, third = ([EOT] * bos + gpt2_ids(text) + [EOT] for text in texts)
        assert sides == [first + second, third]


def test_tokens_put_in_front_are_those_of_a_plain_insert(corpora):
    chance = random.Random(3)
    for _, _, plan in random_plans(corpora, 30):
        stream = plan.stream
        at = np.array(sorted(chance.sample(range(len(stream)), 20)))
        longer, before = StreamWithBos(stream, at, 7), np.arange(len(stream))
        ids = np.insert(stream.read(range(len(stream))), at, 7)
        indices = np.insert(stream.token_indices(before), at, stream.token_indices(at))
        is_added = np.insert(stream.is_added(before), at, True)
        everything = np.arange(len(longer))
        assert (longer.take(everything) == ids).all()
        assert (longer.token_indices(everything) == indices).all()
        assert (longer.is_added(everything) == is_added).all()
        for _ in range(10):
            start, stop = sorted(chance.sample(range(len(longer) + 1), 2))
            span, own = range(start, stop), indices[start:stop][~is_added[start:stop]].tolist()
            assert longer.read(span).tolist() == ids[start:stop].tolist()
            assert [each for tokens in longer.token_ranges(span) for each in tokens] == own
            runs = np.split(indices[start:stop], longer.breaks(span)[1:-1] - start)
            assert all(len(run) and (np.diff(run) == 1).all() for run in runs)
            token = chance.randrange(len(stream.corpus_tokens))
            positions = np.flatnonzero((indices == token) & ~is_added).tolist()
            assert longer.positions_of(token) == positions
            assert longer.last_positions(np.array([token])).tolist() == [-1, *positions][-1:]
            tokens = range(token, min(token + 30, len(stream.corpus_tokens)))
            placed = sorted(at for each in longer.placings(tokens) for at in each.positions)
            assert placed == np.flatnonzero(np.isin(indices, tokens) & ~is_added).tolist()


def kinds(corpus, **settings):
    plan = planned(corpus, SamplingSpec(drop_last=False, **settings))
    return [problem.kind for problem in find_problems(plan, corpus)]


def test_the_checks_know_the_methods(write):
    corpus = open_corpus(write("a b c d e f g h"))
    assert kinds(corpus) == [Kind.NO_WINDOW]
    assert kinds(corpus, method="pack", max_length=4) == []
    assert kinds(corpus, method="document", max_length=4, truncate=True) == []
    assert kinds(corpus, method="document", max_length=4) == [Kind.SKIPPED_TOKENS]
    assert Kind.LONE_DOCUMENT in kinds(corpus, method="pack", validation=0.5)
    assert kinds(corpus, method="pack", validation=0.01)[0] == Kind.SHORT_SIDE
    assert kinds(corpus, method="pack", loss="answers") == [Kind.NO_ANSWERS]
    corpus = open_corpus(write("<|endoftext|>" * 9, "ends.txt"))
    (problem,) = find_problems(planned(corpus, SamplingSpec(2, 2, 1, method="pack")), corpus)
    assert "only one token" in problem.message
    assert kinds(corpus, max_length=2, stride=2, **problem.fix.changes) == []


def test_a_tokenizer_without_end_of_text_is_refused(write, tmp_path):
    from tokenizers import Tokenizer, models, pre_tokenizers

    plain = Tokenizer(models.WordLevel({"a": 0, "b": 1}, unk_token="a"))
    plain.pre_tokenizer = pre_tokenizers.Whitespace()
    plain.save(str(tmp_path / "plain.json"))
    corpus = open_corpus(write("a b " * 9), tmp_path / "plain.json")
    for settings in [{"method": "document"}, {"method": "pack", "truncate": True}, {"bos": True}]:
        spec = SamplingSpec(2, 2, 1, **settings)
        (problem,) = find_problems(planned(corpus, spec), corpus)
        assert (problem.kind, problem.blocks_export) == (Kind.NO_END_OF_TEXT, True)
        assert find_problems(planned(corpus, replace(spec, **problem.fix.changes)), corpus) == []
