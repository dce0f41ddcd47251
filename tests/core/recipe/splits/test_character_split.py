"""A split by characters, against tokenizing each half alone."""

import random
from functools import partial

import pytest

from llmexplorer import get_tokenizer, open_corpus
from llmexplorer.core.base import text_blocks
from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.work import finish
from llmexplorer.core.building.builder import corpus_of_text
from llmexplorer.core.plan.plan import plan_with
from llmexplorer.core.recipe.settings import Recipe
from llmexplorer.core.sampling.spec import SamplingSpec
from tests.support import AWKWARD, BERT, EOT, SAMPLE_TEXT, SMOL, gpt2_ids


def split(corpus, share, **steps):
    recipe = Recipe(split_by="characters", **steps)
    return finish(plan_with(corpus, recipe, SamplingSpec(validation=share)))


def ids_of(plan):
    spans = [range(side.first_token, side.end_token) for side in plan.sides]
    return [plan.stream.read(span).tolist() for span in spans]


def halves(text, share, encode=gpt2_ids):
    cut = int(len(text) * (1 - share))
    return [encode(text[:cut]), encode(text[cut:])]


def test_chapter_5(verdict):
    sides = ids_of(split(open_corpus(verdict), 0.1))
    assert list(map(len, sides)) == [4612, 534]
    assert sides == halves(verdict.read_text(encoding="utf-8"), 0.1)


def test_any_text_is_cut_anywhere(monkeypatch):
    chance = random.Random(5)
    for _ in range(200):
        text = "".join(chance.choices(AWKWARD, k=chance.randint(1, 60)))
        share = chance.uniform(0.01, 0.99)
        corpus = finish(corpus_of_text(text, get_tokenizer()))
        with monkeypatch.context() as patch:
            patch.setattr(text_blocks, "BLOCK_CHARACTERS", chance.choice([3, 16, 1000]))
            plan = split(corpus, share)
        training, validation = halves(text, share)
        assert ids_of(plan) == [training, validation], (text, share)
        ends = [at + 1 for at, each in enumerate(training + validation) if each == EOT]
        assert plan.stream.document_ends.tolist() == ends


@pytest.mark.parametrize("name", ["gpt2", BERT, SMOL])
def test_other_tokenizers_and_a_file_in_a_folder(name, tmp_path, from_hub):
    tokenizer = get_tokenizer(name if name == "gpt2" else from_hub(name))
    encode = partial(tokenizer.encode, allowed_special="all")
    path = tmp_path / "texts" / "a.txt"
    path.parent.mkdir()
    path.write_text(SAMPLE_TEXT, encoding="utf-8")
    for opened, share in [(path, 0.1), (path, 0.37), (path.parent, 0.52)]:
        plan = split(open_corpus(opened, tokenizer=tokenizer), share)
        assert ids_of(plan) == halves(SAMPLE_TEXT, share, encode)


def test_where_it_cannot_apply(tmp_path):
    for name in "a.txt", "b.txt":
        (tmp_path / name).write_text("one\ntwo\n")
    (tmp_path / "c.jsonl").write_text('{"text": "one two"}\n')
    for corpus, steps, cause in [
        (open_corpus([tmp_path / "a.txt", tmp_path / "b.txt"]), {}, "has 2 files"),
        (open_corpus(tmp_path / "c.jsonl"), {}, "made of records"),
        (open_corpus(tmp_path / "a.txt", document_per="line"), {}, "each line"),
        (open_corpus(tmp_path / "a.txt"), {"dedupe": "exact"}, "cannot go with dedupe"),
    ]:
        with pytest.raises(ExplorerError, match=cause):
            split(corpus, 0.1, **steps)
