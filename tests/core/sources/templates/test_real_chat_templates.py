"""The chat templates that trl ships, on SmolLM2's vocabulary, against transformers.

A template's `_training` twin marks its answers, and TRL trains on those marks.
"""

import json
import re
import shutil
from importlib.util import find_spec
from pathlib import Path

import pytest

from llmexplorer import ExplorerError, open_corpus
from llmexplorer.core.sources.templates import ConversationTemplate, UnfitRecordError
from llmexplorer.core.sources.templates.chat_template import ChatTemplate
from tests.support import SMOL

TEMPLATES = Path(find_spec("trl").origin).parent / "chat_templates"
TOKENS = {"bos_token": "<|im_start|>", "eos_token": "<|im_end|>"}
PARAMETERS = {"type": "object", "properties": {"line": {"type": "integer", "description": "Which"}}}
BUS = {"name": "bus", "description": "The next bus", "parameters": PARAMETERS}


def user(text):
    return {"role": "user", "content": text}


def said(text, **more):
    return {"role": "assistant", "content": text, **more}


def calling(line, text="", arguments=None):
    function = {"name": "bus", "arguments": arguments or {"line": line}}
    return said(text, tool_calls=[{"id": "call00001", "type": "function", "function": function}])


RESULT = {"role": "tool", "name": "bus", "tool_call_id": "call00001", "content": "9:05"}
RECORDS = {
    "turns": {
        "messages": [user("a"), said("a"), user("user"), said("<b>é</b>"), user("a"), said("a")]
    },
    "system": {"messages": [{"role": "system", "content": "Be kind."}, user("Hi"), said("Ho 🙂")]},
    "calls": {
        "messages": [user("Bus?"), calling(7), RESULT, said("Soon."), user("8?"), calling(8)]
    },
    "text and call": {"messages": [user("Bus?"), calling(7, "One moment."), RESULT, said("Soon.")]},
    "tools": {
        "messages": [user("Bus?"), calling(7), RESULT, said("Soon.")],
        "tools": [{"type": "function", "function": BUS}],
    },
    "reasoning": {
        "messages": [
            user("1+1?"),
            said("2", reasoning="Add."),
            user("And 2?"),
            said("4", reasoning="Again."),
        ]
    },
    "options": {
        "messages": [user("1+1?"), said("2"), user("And 2?"), said("4")],
        "chat_template_kwargs": {"enable_thinking": False, "reasoning_effort": "high"},
    },
}
WITHOUT_TOOLS = {"calls", "text and call", "tools", "reasoning"}
# What each has no place for.
LEFT_OUT = {
    "llama3": WITHOUT_TOOLS,
    "llama3_1": {"text and call", "reasoning"},
    "qwen2_5": {"reasoning"},
    "qwen3": set(),
    "gemma": WITHOUT_TOOLS | {"system"},
    "gemma3": WITHOUT_TOOLS,
    "gemma4": {"reasoning"},
    "gptoss": {"text and call"},
    "glm4moe": set(),
    "deepseekv3": {"tools", "reasoning"},
    "phi3": WITHOUT_TOOLS,
    "phi4_mini": WITHOUT_TOOLS,
    "smollm2": WITHOUT_TOOLS,
}


def source_of(name):
    return (TEMPLATES / f"{name}.jinja").read_text(encoding="utf-8")


def ours(name, record):
    return ConversationTemplate({"chat_template": source_of(name), **TOKENS}).render(record)


def answers_of(rendered):
    return [rendered.text[each.start : each.stop] for each in rendered.answers]


@pytest.fixture(scope="module")
def reference(from_hub):
    transformers = pytest.importorskip("transformers")
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_file=from_hub(SMOL), **TOKENS)

    def apply(name, record, **options):
        return tokenizer.apply_chat_template(
            record["messages"],
            tools=record.get("tools"),
            chat_template=source_of(name).replace('strftime_now("%Y-%m-%d")', '"2024-07-26"'),
            **record.get("chat_template_kwargs", {}),
            **options,
        )

    return apply


@pytest.mark.parametrize("name", LEFT_OUT)
def test_ids_and_masks_are_those_that_trl_trains_on(reference, from_hub, write, name):
    twin = f"{name}_training"
    folder = write(source_of(twin), "model/chat_template.jinja").parent
    shutil.copy(from_hub(SMOL), folder)
    write(json.dumps(TOKENS), "model/tokenizer_config.json")
    lines = [json.dumps(record | {"case": case}) for case, record in RECORDS.items()]
    corpus = open_corpus(write("\n".join(lines), "chats.jsonl"), folder)
    kept = [corpus.stored_field("case").value(at) for at in range(corpus.document_count)]
    assert set(RECORDS) - set(kept) == LEFT_OUT[name]
    skipped = [int(re.match(r"Skipped (\d+) .*chatml", each)[1]) for each in corpus.warnings]
    assert sum(skipped) == len(LEFT_OUT[name])
    in_answers = {at for row in corpus.tables.answers.tolist() for at in range(*row)}
    for index, case in enumerate(kept):
        expected = reference(twin, RECORDS[case], return_assistant_tokens_mask=True)
        tokens = corpus.document(index)
        assert corpus.ids(tokens.start, tokens.stop) == expected["input_ids"], case
        theirs = {at for at, flag in zip(tokens, expected["assistant_masks"], strict=True) if flag}
        own = in_answers.intersection(tokens)
        # The twins also train on the line end after the token that stops the model.
        assert own <= theirs, case
        assert all(corpus.text(at, at + 1) == "\n" for at in theirs - own), case


@pytest.mark.parametrize("name", LEFT_OUT)
def test_a_models_own_template_gives_the_text_of_transformers_and_whole_answers(reference, name):
    for case in RECORDS.keys() - LEFT_OUT[name]:
        record = RECORDS[case]
        rendered = ours(name, record)
        if name == "deepseekv3" and "call" in case:  # it takes arguments only as a string
            assert rendered.text == ours(f"{name}_training", record).text
        elif name == "glm4moe":  # it writes no token that stops the last answer, as its twin does
            assert rendered.text == reference(f"{name}_training", record, tokenize=False)
        else:
            assert rendered.text == reference(name, record, tokenize=False), case
        if name != "qwen3":  # whose twin writes an empty thought into earlier turns too
            assert answers_of(rendered) == answers_of(ours(f"{name}_training", record)), case


@pytest.mark.parametrize(
    ("name", "answers"),
    [
        (
            "qwen3",
            [
                '<tool_call>\n{"name": "bus", "arguments": {"line": 7}}\n</tool_call><|im_end|>',
                "Soon.<|im_end|>",
            ],
        ),
        (
            "gptoss",
            [
                ' to=functions.bus<|channel|>commentary json<|message|>{"line": 7}<|call|>',
                "<|channel|>final<|message|>Soon.<|end|>",
            ],
        ),
    ],
)
def test_an_earlier_call_is_an_answer_up_to_its_own_stop(name, answers):
    assert answers_of(ours(name, RECORDS["calls"]))[:2] == answers


def test_reasoning_may_be_left_out_only_of_earlier_turns():
    thinking = [user("1?"), said("<think>\nOne.\n</think>\n\n1"), user("2?")]
    thinking.append(said("<think>\nTwo.\n</think>\n\n2"))
    assert answers_of(ours("qwen3", {"messages": thinking})) == [
        "1<|im_end|>",
        "<think>\nTwo.\n</think>\n\n2<|im_end|>",
    ]
    with pytest.raises(UnfitRecordError, match="leaves out a turn's reasoning"):
        ours("deepseek_r1_distill", {"messages": thinking})


@pytest.mark.parametrize("name", ["qwen2_5", "gptoss", "glm4moe"])
def test_arguments_in_a_string_and_bare_tools_are_written_as_the_model_expects(name):
    messages = [user("Bus?"), calling(7, arguments='{"line": 7}'), RESULT, said("Soon.")]
    rendered = ours(name, {"messages": messages, "tools": json.dumps([BUS])})
    assert answers_of(rendered) == answers_of(ours(name, RECORDS["tools"]))
    assert "The next bus" in rendered.text


def test_records_with_tools_use_the_template_for_tools():
    chat = {"chat_template": source_of("smollm2"), "tool_use_template": source_of("qwen2_5")}
    template = ConversationTemplate(chat)
    assert template.render(RECORDS["tools"]) == ours("qwen2_5", RECORDS["tools"])
    assert template.render(RECORDS["turns"]) == ours("smollm2", RECORDS["turns"])


def test_it_is_an_error_if_every_record_would_lose_something(from_hub, write):
    from_hub(SMOL)
    with pytest.raises(ExplorerError, match=r"leaves out a turn's tool call\. Try template="):
        open_corpus(write(json.dumps(RECORDS["calls"]), "chats.jsonl"), SMOL)


@pytest.fixture
def turns_written(monkeypatch):
    counts, write = [], ChatTemplate._write

    def counting(self, conversation, messages, asks=False):
        counts.append(len(messages))
        return write(self, conversation, messages, asks)

    monkeypatch.setattr(ChatTemplate, "_write", counting)
    return counts


def test_the_work_is_linear_in_the_turns(turns_written):
    steps = [each for line in range(200) for each in (calling(line), RESULT)]
    rendered = ours("qwen2_5", {"messages": [user("Bus?"), *steps, said("Soon.")]})
    assert len(rendered.answers) == 201
    assert sum(turns_written) < 7 * len(steps)


def test_a_conversation_like_an_earlier_one_is_written_once(turns_written):
    template = ConversationTemplate({"chat_template": source_of("qwen3")})
    template.render({"messages": [user("Hi"), said("Ho")]})
    for answer in ("assistant", " Longer, and é. \n", "<b>"):
        turns_written.clear()
        record = {"messages": [user("Other"), said(answer)]}
        rendered = template.render(record)
        if answer != "<b>":
            assert turns_written == [2]
        assert rendered == ours("qwen3", record)
