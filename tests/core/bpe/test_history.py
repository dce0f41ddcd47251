import json
import sys

from hypothesis import given, settings
from hypothesis import strategies as st

from llmexplorer import get_tokenizer, open_corpus
from llmexplorer.core.base.work import finish
from llmexplorer.core.bpe import from_corpus, plain_trainer
from llmexplorer.core.bpe.history import History
from tests.support import AWKWARD, SAMPLE, SAMPLE_TEXT, hugging_face

words = st.text("abc", min_size=1, max_size=12)


@settings(max_examples=200)
@given(st.dictionaries(words.map(str.encode), st.integers(1, 5)), words)
def test_any_step_splits_a_word_as_training_would(word_counts, word):
    steps = plain_trainer.learn_merges(word_counts, 12)
    history, ids = History.of(steps, 0, []), tuple(word.encode())
    for done, step in enumerate(steps):
        assert history.leaders_after(done) == step.leaders
        assert history.split(word, done) == list(ids)
        ids = plain_trainer.merge_pair(ids, step.leaders[0][:2], 256 + done)
    assert history.split(word, len(steps)) == list(ids)
    assert history.leaders_after(len(steps)) == []


def test_the_saved_tokenizer_gives_the_same_ids_everywhere(cli_json, tmp_path, monkeypatch):
    cli_json("train", SAMPLE, "--vocab-size", 700, "-o", out := tmp_path / "t.json")
    theirs = hugging_face(out)
    assert (theirs.get_vocab_size(), theirs.token_to_id("<|endoftext|>")) == (700, 699)
    monkeypatch.setitem(sys.modules, "tokenizers", None)  # ours needs no extra
    ours = get_tokenizer(out)
    for text in (SAMPLE_TEXT, "".join(AWKWARD), SAMPLE_TEXT[::-1] * 450):
        assert ours.encode(text, allowed_special="all") == theirs.encode(text).ids
    result = finish(from_corpus.train(open_corpus(SAMPLE), 700))
    first = SAMPLE_TEXT.split("<|")[0]
    assert result.split(first, 443) == ours.encode(first)
    assert result.split(first, 0) == list(first.encode())
    assert result.lengths[-1] == cli_json("info", SAMPLE, "--tokenizer", out)["tokens"] - 1


def test_train_replaces_only_its_own_files(cli, write, tmp_path):
    def train(out, *more):
        return cli("train", SAMPLE, "--vocab-size", 260, "-o", out, *more).status

    out, other = tmp_path / "t.json", write(json.dumps({"my": "notes"}), "notes.json")
    assert [train(out), train(out), train(out, "--force"), train(other, "--force")] == [0, 1, 0, 1]
    assert train(tmp_path / "u.json", "--vocab-size", 256) == 2
