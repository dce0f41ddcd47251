"""Mixes and budgets against a plain loop, and as the commands give them."""

import json
import math
import random
from collections import Counter
from fractions import Fraction

import numpy as np
import pytest

from llmexplorer import get_tokenizer
from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.work import finish
from llmexplorer.core.building.builder import corpus_of_text
from llmexplorer.core.plan.plan import plan_with
from llmexplorer.core.plan.recipe_checks import recipe_problems
from llmexplorer.core.recipe.outcome import Fate
from llmexplorer.core.recipe.overriding import overridden
from llmexplorer.core.recipe.settings import Recipe
from llmexplorer.core.sampling.spec import SamplingSpec
from tests.plain import draw
from tests.support import EOT, gpt2_ids


def planned(texts, spec=None, **steps):
    corpus = finish(corpus_of_text("<|endoftext|>".join(texts), get_tokenizer()))
    return finish(plan_with(corpus, Recipe(**steps), spec or SamplingSpec()))


def random_texts(chance):
    return [
        f"{'abc'[at % 3]} {at}" + " x" * chance.randrange(chance.choice([3, 60]))
        for at in range(chance.randrange(12, 50))
    ]


def plain_choice(members, lengths, target, seed):
    passes, lacking = divmod(target, sum(lengths[each] for each in members))
    extra, others = [], []
    for each in sorted(members, key=lambda each: draw(seed + 2**62, each)):
        fits = lengths[each] <= lacking
        (extra if fits else others).append(each)
        lacking -= fits * lengths[each]
    if lacking:
        extra.append(min(others, key=lengths.__getitem__))
    return members * passes + sorted(extra)


@pytest.mark.parametrize("seed", range(40))
def test_each_group_gets_its_share_as_documented(seed):
    chance = random.Random(seed)
    texts, budget = random_texts(chance), chance.choice([None, 40, 300, 5000])
    shares = chance.choice([(0.7, 0.3, 0), (0.1, 0.2, 0.7), (0, 0.5, 0.5), (0.05, 0.9, 0.05)])
    mix = [("text ~ ^a", shares[0]), ("text ~ ^[ab]", shares[1])]
    plan = planned(texts, SamplingSpec(seed=seed), mix=mix, budget=budget)

    ids = [[*gpt2_ids(text), EOT] for text in texts]
    lengths, shares = list(map(len, ids)), [Fraction(str(each)) for each in shares]
    sizes = [sum(lengths[group::3]) for group in range(3)]
    total = budget or min(size / share for size, share in zip(sizes, shares, strict=True) if share)
    used = plan.outcome.training.documents.tolist()
    for group, share in enumerate(shares):
        own, members = [d for d in used if d % 3 == group], list(range(group, len(texts), 3))
        assert own == plain_choice(members, lengths, math.ceil(share * total), seed)
        tokens = sum(lengths[d] for d in own)
        assert 0 <= tokens - share * total < max(lengths[group::3])
        assert plan.outcome.mix[group][-4:] == (len(members), sizes[group], len(set(own)), tokens)
    if budget is None:
        assert len(set(used)) == len(used)
    assert list(plan.stream.read(range(len(plan.stream)))) == [i for d in used for i in ids[d]]
    dropped = np.flatnonzero(plan.outcome.fates == Fate.DROPPED).tolist()
    assert dropped == [d for d in range(len(texts)) if d not in used]


@pytest.mark.parametrize("seed", range(12))
def test_a_budget_counts_added_tokens_and_leaves_validation_alone(seed):
    chance = random.Random(seed)
    texts, budget = random_texts(chance), chance.choice([100, 4000])
    spec = SamplingSpec(seed=seed, validation=0.2, method="document", bos=bool(seed % 2))
    plan, whole = planned(texts, spec, budget=budget), planned(texts, spec)
    assert budget <= plan.training.token_count == plan.outcome.mix[0].tokens_after < budget + 64
    held_out = [list(each.stream.read(each.validation.positions)) for each in (plan, whole)]
    assert held_out[0] == held_out[1]


def test_the_first_part_of_training_has_the_same_mix():
    used = planned(["a"] * 100 + ["b"] * 100, mix={"text = a": 0.75}).outcome.training.documents
    assert (used[:40] < 100).sum() in (29, 30, 31)


def test_thirds_make_a_whole():
    plan = planned(list("abc"), mix=[(f"text = {each}", 1 / 3) for each in "abc"], budget=60)
    assert Counter(plan.outcome.training.documents.tolist()) == {0: 10, 1: 10, 2: 10}


def test_documents_too_long_for_the_budget_are_told_of():
    plan = planned(["x " * 500], budget=50)
    (problem,) = recipe_problems(plan, plan.outcome.cache.corpus)
    assert "where 50 were asked for" in problem.message


@pytest.mark.parametrize(
    ("steps", "cause"),
    [
        ({"mix": {"text = a": 70}}, "from 0 to 1"),
        ({"mix": {"text = a": "nan"}}, "from 0 to 1"),
        ({"mix": "text = a"}, "each with a share"),
        ({"mix": {"text = a": 0.7, "text = b": "40%"}}, "add up to 110 %"),
        ({"mix": {"text = z": 0.5}}, "holds for no document"),
        ({"mix": {"text = a": 0.5}, "drop_if": "text = a"}, "no training document is left"),
        ({"mix": {"text ~ .": 0.9}}, "leaves 10 %"),
        ({"mix": {"text = a": 0.5}, "weight": {"text = a": 2}}, "cannot go with a weight"),
        ({"budget": 9, "weight": {"text = a": 2}}, "cannot go with a weight"),
        ({"budget": "5T"}, "repeats of documents"),
        *(({"budget": each}, "such as 5000000") for each in (0, -1, 1.5, "1,5M", "5MB", True)),
    ],
)
def test_what_cannot_be_met_is_refused_with_its_cause(steps, cause):
    with pytest.raises(ExplorerError, match=cause):
        planned(["a", "b"], **steps)


def test_a_given_mix_replaces_stored_weights():
    recipe, _ = overridden(Recipe(weight={"text = a": 2}), SamplingSpec(), {"budget": "2k"})
    assert recipe == Recipe(budget=2000)


def test_info_tells_what_the_export_holds(cli, cli_json, tmp_path):
    source, out = tmp_path / "notes.jsonl", tmp_path / "out"
    source.write_text("\n".join(json.dumps({"text": t}) for t in random_texts(random.Random(1))))
    flags = ["--drop-if", "text ~ ^c", "--mix", "text ~ ^a", "0.99", "--budget", "1k"]
    told = cli_json("info", source, *flags)
    assert cli("export", source, "-o", out, "--format", "nanogpt", *flags).status == 0
    meta = json.loads((out / "manifest.json").read_text())["meta"]
    held = len(np.fromfile(out / "train.bin", np.uint16))
    assert told["training_tokens"] == meta["training_tokens"] == held >= 1000
    assert told["steps"] == meta["steps"]
    assert [each["step"] for each in told["steps"]] == ["drop if text ~ ^c", "the mix"]
    assert sum(each["tokens_after"] for each in told["mix"]) == held
