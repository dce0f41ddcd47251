"""Whole recipes against a plain loop, with the hash and the seeded choices as documented."""

import json
import random

import numpy as np
import pytest

from llmexplorer import get_tokenizer, open_corpus
from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.work import finish
from llmexplorer.core.building.builder import corpus_of_text
from llmexplorer.core.cache.results import ResultCache
from llmexplorer.core.recipe.explaining.fates import reason_of
from llmexplorer.core.recipe.following import follow, passes, shuffled_places
from llmexplorer.core.recipe.mixing.chance import split_mix
from llmexplorer.core.recipe.settings import Recipe
from llmexplorer.core.recipe.splits.hashing import text_hashes
from llmexplorer.core.sampling.spec import SamplingSpec
from tests.plain import draw, hash_of
from tests.support import BERT, EOT, gpt2_ids

END = "<|endoftext|>"


def outcome_of(corpus, spec=None, **steps):
    return finish(follow(ResultCache(corpus), Recipe(**steps), spec or SamplingSpec()))


def typed(*texts):
    return finish(corpus_of_text(END.join(texts), get_tokenizer()))


def test_the_hash_and_the_draws_never_change():
    assert finish(text_hashes(typed("abc", "", "x")))[:2].tolist() == [
        0xBA7816BF8F01CFEA,
        0xE3B0C44298FC1C14,
    ]
    assert split_mix(0, np.arange(2)).tolist() == [0xE220A8397B1DCDAF, 0x6E789E6AA1B965F4]
    assert shuffled_places(50, -7).tolist() == sorted(range(50), key=lambda p: draw(2**63 - 7, p))
    chosen = [d for d in range(50) if (draw(123, d) >> 11) / 2**53 < 0.5]
    assert passes(np.arange(50), np.full(50, 1.5), 123).tolist() == [*range(50), *chosen]


def weight_of(text):
    return 2.5 if "a" in text else 0.5 if "b" in text else 0 if "中" in text else 1


def plain_sides(texts, steps, spec):
    """Returns each side's IDs and the validation documents, or None if none is left to train on."""
    kept = [d for d, text in enumerate(texts) if not ("drop_if" in steps and "z" in text)]
    if "dedupe" in steps:
        kept = [d for d in kept if texts.index(texts[d]) == d]
    if "weight" in steps:
        kept = [d for d in kept if weight_of(texts[d])]
    is_hashed = "split_by" in steps and spec.validation
    is_moved = "weight" in steps or "shuffle_documents" in steps
    ids = {d: [*gpt2_ids(texts[d]), EOT] for d in kept}
    if not kept:
        return None
    if not (is_hashed or is_moved or len(kept) < len(texts)):
        ids[kept[-1]].pop()
    if is_hashed:
        held = [d for d in kept if hash_of(texts[d]) < int(spec.validation * 2**64)]
        training = {d: ids[d] for d in kept if d not in held}
        validation = [each for d in held for each in ids[d]]
    else:
        flat = [(d, each) for d in kept for each in ids[d]]
        cut, training = int(len(flat) * (1 - spec.validation)), {}
        for d, each in flat[:cut]:
            training.setdefault(d, []).append(each)
        held, copies = [d for d in kept if d not in training], []
        if "keep_leaks" not in steps:
            copies = [d for d in training if texts[d] in [texts[each] for each in held]]
            copies = [] if copies == list(training) else copies
        validation = [each for d, each in flat[cut:] if d not in copies]
        if copies:
            training = {d: each for d, each in training.items() if d not in copies}
            validation += [EOT] * (validation[-1] != EOT)
        if "weight" in steps and cut < len(flat) and (d := flat[cut][0]) in training:
            is_used = weight_of(texts[d]) > (draw(spec.seed, d) >> 11) / 2**53
            held = held if is_used else [d, *held]
    order = list(training)
    if is_moved:
        training = {d: each + [EOT] * (each[-1] != EOT) for d, each in training.items()}
    if "weight" in steps and order:
        weights = {d: weight_of(texts[d]) for d in order}
        uses = {
            d: int(w) + ((draw(spec.seed, d) >> 11) / 2**53 < w % 1) for d, w in weights.items()
        }
        if not (order := [d for turn in range(3) for d in order if uses[d] > turn]):
            return None
    if "shuffle_documents" in steps:
        order = [
            order[p] for p in sorted(range(len(order)), key=lambda p: draw(spec.seed + 2**63, p))
        ]
    return [each for d in order for each in training[d]], validation, held


def test_any_recipe_gives_what_a_plain_loop_gives():
    chance = random.Random(4)
    all_steps = {
        "drop_if": "text ~ z",
        "dedupe": "exact",
        "split_by": "hash",
        "weight": [("text ~ a", 2.5), ("text ~ b", 0.5), ("text ~ 中", 0)],
        "keep_leaks": True,
        "shuffle_documents": True,
    }
    for _ in range(700):
        count = chance.choice([1, 2, 3, 12])
        texts = [" ".join(chance.choices("abcz中", k=chance.randint(1, 3))) for _ in range(count)]
        steps = {name: value for name, value in all_steps.items() if chance.random() < 0.4}
        spec = SamplingSpec(
            validation=chance.choice([0, 0.05, 0.3, 0.8]), seed=chance.randrange(99)
        )
        expected = plain_sides(texts, steps, spec)
        if expected is None:
            with pytest.raises(ExplorerError, match=r"keeps no document|leave no training"):
                outcome_of(typed(*texts), spec, **steps)
            continue
        outcome = outcome_of(typed(*texts), spec, **steps)
        stream = outcome.stream
        cut = len(stream) if outcome.cut is None else outcome.cut
        sides = [stream.read(each).tolist() for each in (range(cut), range(cut, len(stream)))]
        held = np.flatnonzero(outcome.fates == 1).tolist()
        assert (*sides, held) == expected, (texts, steps, spec)
        ends = [at + 1 for at, each in enumerate(sides[0] + sides[1]) if each == EOT]
        assert stream.document_ends.tolist() == ends, (texts, steps, spec)
        on_a_side = {*outcome.training.documents.tolist(), *held}
        assert set(np.flatnonzero(outcome.fates != 2).tolist()) == on_a_side
        assert outcome.kept_count == len(on_a_side)
        trained_on = {texts[d] for d in outcome.training.documents}
        assert outcome.leaked.tolist() == [d for d in held if texts[d] in trained_on]


def test_a_lossy_tokenizer_gives_the_same_hashes(write, from_hub):
    texts = ["Héllo,  World!", "UPPER\n\nlower ", "🙂 中", " "]
    records = write("".join(json.dumps({"text": t}) + "\n" for t in ["", *texts]), "a.jsonl")
    plain = write("One [SEP]Two  words[SEP]")
    corpus = open_corpus(records, from_hub(BERT))
    assert finish(text_hashes(corpus)).tolist() == list(map(hash_of, texts))
    hashes = finish(text_hashes(open_corpus(plain, from_hub(BERT)))).tolist()
    assert hashes == [hash_of("One "), hash_of("Two  words")]
    records.write_text('{"text": "other"}\n')
    with pytest.raises(ExplorerError, match="has changed"):
        finish(text_hashes(corpus))


def test_reasons():
    corpus = typed("a b", "x", "a b", "c d e f", "c d", "e f")
    weight = [("text = c d", 3), ("text = e f", 0)]
    steps = {"keep_if": "tokens < 4", "drop_if": "tokens < 2", "dedupe": "exact", "weight": weight}
    outcome = outcome_of(corpus, **steps)
    assert [reason_of(outcome, document) for document in range(6)] == [
        None,
        "drop: tokens < 2",
        "copy of 0",
        "fails keep: tokens < 4",
        "weight: used 3 times",
        "weight: 0",
    ]
