"""BOS, end-of-text and named chat templates are those that transformers finds in a folder."""

import json
import pickle

import pytest

from llmexplorer import get_tokenizer
from tests.bos_tokenizers import BOS, CONFIG, WITH_BOS, save_tokenizer, template_processor

BYTES = {"type": "ByteLevel", "add_prefix_space": True, "trim_offsets": False, "use_regex": True}
ROBERTA = {"type": "RobertaProcessing", "cls": ["<s>", 1], "sep": ["</s>", 2]}


def reference(folder):
    return pytest.importorskip("transformers").AutoTokenizer.from_pretrained(folder)


@pytest.mark.parametrize("config", [{}, {"add_bos_token": True}, {"add_bos_token": False}])
@pytest.mark.parametrize(
    "post_processor",
    [
        None,
        BYTES,
        WITH_BOS,
        template_processor(after=["</s>"]),
        {"type": "Sequence", "processors": [BYTES, WITH_BOS]},
        ROBERTA | {"trim_offsets": True, "add_prefix_space": False},
    ],
)
def test_the_bos_is_what_transformers_puts_first(tmp_path, post_processor, config):
    folder = save_tokenizer(tmp_path / "t", post_processor, CONFIG | config)
    tokenizer, first = get_tokenizer(folder), reference(folder)("b c")["input_ids"][0]
    assert tokenizer.bos == (BOS if first == BOS else None)
    assert pickle.loads(pickle.dumps(tokenizer)).bos == tokenizer.bos
    assert BOS not in tokenizer.encode("b c")


def test_a_classifiers_mark_is_no_bos_and_a_bos_needs_no_configuration(tmp_path):
    bert = save_tokenizer(tmp_path / "bert", template_processor("[CLS]", after=["</s>"]), {})
    assert get_tokenizer(bert).bos is None
    assert get_tokenizer(save_tokenizer(tmp_path / "bare", config={})).bos == BOS


@pytest.mark.parametrize("newer", [{}, {"added_tokens_decoder": {}}])
def test_where_the_two_files_disagree(tmp_path, newer):
    token_map = {"eos_token": {"content": "<|end|>"}, "bos_token": "[CLS]"}
    config = CONFIG | newer | {"chat_template": "x"}
    folder = save_tokenizer(tmp_path / "t", config=config, token_map=token_map)
    ours, theirs = get_tokenizer(folder), reference(folder)
    assert (ours.end_of_text, ours.bos) == (theirs.eos_token_id, theirs("a")["input_ids"][0])
    assert ours.chat_settings == {"chat_template": "x", **theirs.special_tokens_map}


@pytest.mark.parametrize("in_files", [False, True])
def test_the_template_for_tools(tmp_path, write, in_files):
    listed = [{"name": name, "template": f"for {name}"} for name in ("tool_use", "default", "rag")]
    folder = save_tokenizer(tmp_path / "t", config=CONFIG | {"chat_template": listed})
    if in_files:
        write("usual", "t/chat_template.jinja")
        write("tools", "t/additional_chat_templates/tool_use.jinja")
    ours, theirs = get_tokenizer(folder).chat_settings, reference(folder)
    assert ours["chat_template"] == theirs.get_chat_template()
    assert ours["tool_use_template"] == theirs.get_chat_template(tools=[{}])


def test_a_normalizers_space_marks_read_as_spaces_without_a_decoder(write):
    definition = {
        "version": "1.0",
        "normalizer": {"type": "Replace", "pattern": {"String": " "}, "content": "▁"},
        "model": {"type": "BPE", "vocab": {"▁": 0, "a": 1, "▁a": 2}, "merges": ["▁ a"]},
    }
    tokenizer = get_tokenizer(write(json.dumps(definition), "t.json"))
    assert tokenizer.vocabulary.bytes_of(tokenizer.encode("a a")) == b"a a"
