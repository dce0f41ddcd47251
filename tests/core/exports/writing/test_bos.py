"""A tokenizer's own BOS stands once before every document, however it is exported or reopened."""

import json

import numpy as np
import pytest

from llmexplorer import export_corpus, load_batches, open_corpus
from llmexplorer.core import workspace
from llmexplorer.core.sampling.spec import SamplingSpec
from tests.bos_tokenizers import BOS, CONFIG, EOS, OTHER_END, WORDS, save_tokenizer
from tests.support import as_lists

TEXTS = ["a b c", "<s> d e", "f", "g h a b", "c d", "<s> e f g"]
SMALL = {"max_length": 5, "stride": 5, "batch_size": 1, "shuffle": False, "drop_last": False}


def documents(first=(BOS,)):
    """What each text should become. One that has its BOS keeps it."""
    each = [[*map(WORDS.index, text.split()), EOS] for text in TEXTS]
    return [ids if ids[0] == BOS else [*first, *ids] for ids in each]


def inputs_of(path):
    return [token for inputs, _ in load_batches(path) for token in inputs[0].tolist()]


@pytest.fixture
def tokenizer(tmp_path):
    return save_tokenizer(tmp_path / "llama")


@pytest.fixture
def source(write):
    return write("".join(json.dumps({"text": text}) + "\n" for text in TEXTS), "texts.jsonl")


@pytest.fixture
def corpus(source, tokenizer):
    return open_corpus(source, tokenizer)


@pytest.mark.parametrize("name", ["nanogpt", "llmc", "npy", "megatron"])
@pytest.mark.parametrize(("bos", "first"), [(None, [BOS]), (True, [BOS]), (False, [])])
def test_bare_ids_have_it_once_also_when_exported_again(corpus, tmp_path, name, bos, first):
    export_corpus(corpus, tmp_path / "one", format=name, bos=bos)
    files = export_corpus(open_corpus(tmp_path / "one"), tmp_path / "two", format="nanogpt")
    assert np.fromfile(files[0], np.uint16).tolist() == np.concatenate(documents(first)).tolist()


@pytest.mark.parametrize("name", ["batches", "tokens"])
@pytest.mark.parametrize("method", ["sliding", "document", "pack"])
def test_windows_have_it_under_every_method(corpus, tmp_path, name, method):
    one, two = tmp_path / "one.pt", tmp_path / "two.pt"
    export_corpus(corpus, one, format=name, method=method, **SMALL)
    found, expected = inputs_of(one), np.concatenate(documents()).tolist()
    if method == "sliding":
        assert found == expected[:25]
    else:  # end-of-text is an input only as padding
        assert sorted(each for each in found if each != EOS) == sorted(
            each for each in expected if each != EOS
        )
    export_corpus(open_corpus(one), two)
    assert as_lists(load_batches(two)) == as_lists(load_batches(one))


def test_the_commands_agree(source, tokenizer, cli_json):
    flags = [source, "--tokenizer", tokenizer, "--method", "document"]
    usual, without = cli_json("info", *flags), cli_json("info", *flags, "--no-bos")
    assert (usual["sampling"]["bos"], without["sampling"]["bos"]) == (True, False)
    assert usual["targets"] == sum(len(ids) - 1 for ids in documents()) == without["targets"] + 4
    assert not usual["warnings"]
    assert "<s> a b c" in json.dumps(cli_json("locate", *flags, "--no-shuffle", "--batch", 0))


def test_token_files_of_others_get_no_second(tokenizer, tmp_path):
    ids = np.concatenate(documents()).astype(np.uint16)
    np.save(tmp_path / "theirs.npy", ids)
    opened = open_corpus(tmp_path / "theirs.npy", tokenizer)
    files = export_corpus(opened, tmp_path / "out", format="nanogpt")
    assert np.array_equal(np.fromfile(files[0], np.uint16), ids)


def test_an_export_of_text_neither_holds_nor_forbids_it(corpus, tmp_path):
    export_corpus(corpus, tmp_path / "text", format="jsonl")
    files = export_corpus(open_corpus(tmp_path / "text"), tmp_path / "ids", format="nanogpt")
    assert np.fromfile(files[0], np.uint16).tolist() == np.concatenate(documents()).tolist()


@pytest.mark.parametrize("bos", [False, True])
def test_an_export_made_without_the_own_bos_keeps_its_batches(corpus, tmp_path, bos):
    old, new = tmp_path / "old.pt", tmp_path / "new.pt"
    corpus.tokenizer.bos = None
    export_corpus(corpus, old, method="document", bos=bos, **SMALL)
    assert inputs_of(old)[0] == (EOS if bos else WORDS.index("a"))
    export_corpus(open_corpus(old), new)
    assert as_lists(load_batches(new)) == as_lists(load_batches(old))


@pytest.mark.parametrize("is_named", [False, True])
def test_an_export_that_ends_documents_in_the_other_token_opens(corpus, tmp_path, is_named):
    old, new = tmp_path / "old.pt", tmp_path / "new.pt"
    export_corpus(corpus, old, method="document", **SMALL)
    folder = save_tokenizer(tmp_path / "llama", token_map={"eos_token": WORDS[OTHER_END]})
    for _ in range(2):  # the second time from the cache
        export_corpus(open_corpus(old, folder if is_named else None), new, force=True)
        assert as_lists(load_batches(new)) == as_lists(load_batches(old))


def test_a_template_that_writes_it_gets_no_second(tmp_path, write):
    template = "{{ bos_token }}{% for m in messages %} {{ m.content }} </s>{% endfor %}"
    folder = save_tokenizer(tmp_path / "t", config=CONFIG | {"chat_template": template})
    turns = [{"role": "user", "content": "a"}, {"role": "assistant", "content": "b"}]
    chats = open_corpus(write(json.dumps({"messages": turns}) + "\n", "chat.jsonl"), folder)
    export_corpus(chats, tmp_path / "out.pt", method="document", **SMALL)
    assert inputs_of(tmp_path / "out.pt")[:4] == [BOS, WORDS.index("a"), EOS, WORDS.index("b")]


@pytest.mark.parametrize("bos", [None, False, "not stored"])
def test_a_workspace_tells_the_default_from_off(corpus, tmp_path, cli_json, bos):
    path, spec = tmp_path / "w.llmx", SamplingSpec(bos=None if bos else bos)
    saved = workspace.Workspace.of(corpus, spec, workspace.Position())
    document = json.loads(workspace.encode(saved, path))
    if bos:
        document["format_version"] = 2
        del document["sampling"]["bos"]
    path.write_text(json.dumps(document))
    assert cli_json("info", path)["sampling"]["bos"] is (bos is None)
