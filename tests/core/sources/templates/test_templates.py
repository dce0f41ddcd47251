"""Templates, against the book's prompt format, `str.format` and `transformers`."""

import json
import pickle
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st

from llmexplorer import ExplorerError, get_tokenizer, open_corpus
from llmexplorer.core.base.errors import SettingError
from llmexplorer.core.sources.templates import (
    ConversationTemplate,
    UnfitRecordError,
    template_named,
)
from tests.support import EOT, SMOL, fields_of, reference_gpt2

OPENING = (
    "Below is an instruction that describes a task. Write a response that appropriately completes "
    "the request.\n\n### Instruction:\n"
)


def turns(*contents, system=None):
    messages = [] if system is None else [{"role": "system", "content": system}]
    for index, content in enumerate(contents):
        messages.append({"role": "assistant" if index % 2 else "user", "content": content})
    return messages


def answers_of(rendered):
    return [rendered.text[answer.start : answer.stop] for answer in rendered.answers]


def through(source, messages, **special_tokens):
    return ConversationTemplate({"chat_template": source, **special_tokens}).render(
        {"messages": messages}
    )


PLAIN = "{% for m in messages %}{{ m.content }}{% endfor %}"
CONVERSATIONS = [
    turns("Hi", "Hello."),
    turns("Hi", "Hello.", system="Be brief."),
    turns("Same", "Same", "Same", "Same", " é🙂\n", "\n 中 \n", "Unanswered"),
    turns("Say <|im_end|>", "", "{{ 1 }}", "assistant\n", system=""),
]


@pytest.mark.parametrize(
    ("extra", "section"),
    [
        ({}, ""),
        ({"input": ""}, ""),
        ({"input": None}, ""),
        ({"input": "{x}"}, "\n\n### Input:\n{x}"),
        ({"input": 0}, "\n\n### Input:\n0"),
    ],
)
def test_alpaca_is_the_format_of_chapter_7(extra, section):
    record = {"instruction": "Add.", "output": " 4\n", **extra}
    rendered = ConversationTemplate().render(record)
    assert rendered.text == f"{OPENING}Add.{section}\n\n### Response:\n 4\n"
    assert answers_of(rendered) == [" 4\n"]


@pytest.mark.parametrize(
    ("template", "record"),
    [
        ("alpaca", {"instruction": "a", "output": None}),
        ("alpaca", {"instruction": "a", "input": ["b"], "output": "c"}),
        ("{a}{b}", {"a": "x"}),
        ("{a}", {"a": float("nan")}),
        ("{a}", {"a": ["x"]}),
        ("{a.1}", {"a": ["x"]}),
        ("{a.__class__}", {"a": "x"}),
        ("chatml", {"messages": []}),
        ("chatml", {"messages": turns("Hi", None)}),
        ("chatml", {"messages": [*turns("Hi"), "Hello."]}),
        ("chatml", {"messages": turns([{"type": "image", "text": None}], "A cat.")}),
    ],
)
def test_a_record_that_lacks_something_has_no_text(template, record):
    with pytest.raises(UnfitRecordError):
        template_named(template).render(record)


def test_other_records_have_no_template():
    sample = [{"instruction": "a", "output": None, "messages": ["a"], "conversations": 3}]
    assert not ConversationTemplate().fits(sample)


def test_a_text_names_fields_and_its_last_is_the_answer():
    template = template_named(r"{{{n}}} {a.b} {c.d}\n{ok} {list.1.x}!")
    record = {"n": 1.5, "a": {"b": r"{n}\n"}, "c.d": 7, "ok": True, "list": [0, {"x": "end"}]}
    rendered = template.render(record)
    assert (rendered.text, answers_of(rendered)) == ("{1.5} {n}\\n 7\ntrue end!", ["end"])
    assert template.uses == ("n", "a.b", "c.d", "ok", "list.1.x")


@pytest.mark.parametrize("text", ["alpacca", "", "{{a}}", "{a", "{a}}", "{}", '{"q": "{q}"}'])
def test_a_text_without_sound_fields_is_refused(text):
    with pytest.raises(SettingError, match="template"):
        template_named(text)


@given(st.lists(st.sampled_from(["{a}", "{b}", "{{", "}}", "a", " "])), st.text(), st.integers())
def test_a_plain_text_reads_as_format_reads_it(pieces, a, b):
    text = "".join(pieces) + "{a}"
    rendered = template_named(text).render({"a": a, "b": b})
    assert (rendered.text, answers_of(rendered)) == (text.format(a=a, b=b), [a])


@pytest.mark.parametrize(
    "record",
    [
        {"messages": turns("Hi", "Hello.")},
        {"conversations": [{"from": "human", "value": "Hi"}, {"from": "gpt", "value": "Hello."}]},
        {"messages": turns([{"type": "text", "text": "Hi"}], [{"text": "Hel"}, "lo."])},
        {
            "messages": None,
            "conversations": [
                {"role": "user", "content": "Hi", "from": None, "value": None},
                {"role": None, "content": None, "from": "gpt", "value": "Hello."},
            ],
        },
    ],
)
def test_chatml_reads_every_spelling(record):
    rendered = ConversationTemplate().render(record)
    assert rendered.text == (
        "<|im_start|>user\nHi<|im_end|>\n<|im_start|>assistant\nHello.<|im_end|>\n"
    )
    assert answers_of(rendered) == ["Hello.<|im_end|>"]
    assert rendered.separated


@pytest.fixture(scope="module")
def reference(from_hub):
    transformers = pytest.importorskip("transformers")
    return transformers.AutoTokenizer.from_pretrained(Path(from_hub(SMOL)).parent)


@pytest.mark.parametrize("messages", CONVERSATIONS)
def test_a_tokenizers_template_gives_the_ids_of_transformers(reference, messages):
    tokenizer, record = get_tokenizer(SMOL), {"messages": messages}
    rendered = ConversationTemplate(tokenizer.chat_settings).render(record)
    expected = reference.apply_chat_template(messages, return_dict=False)
    assert tokenizer.encode_array(rendered.text).tolist() == expected
    said = [message["content"] for message in messages if message["role"] == "assistant"]
    assert answers_of(rendered) == [f"{content}<|im_end|>" for content in said]
    assert not rendered.separated


def test_the_sandbox_speaks_the_jinja_of_transformers(reference):
    source = """{{ bos_token }}{{ tools is none }}
    {% for message in messages %}
        {% if message.role == 'system' %}{% continue %}{% endif %}
        {% generation %}
    {{ message | tojson }}{{ message.tool_calls | default([]) | tojson(indent=1) }}
        {% endgeneration %}
    {% endfor %}\n"""
    messages = turns("<é>", "", system="")
    function = {"name": "z", "arguments": {"b": 1, "a": 2}}
    messages[-1]["tool_calls"] = [{"type": "function", "function": function}]
    expected = reference.apply_chat_template(messages, chat_template=source, tokenize=False)
    messages[-1]["content"] = None
    assert through(source, messages, bos_token=reference.bos_token).text == expected


def test_the_date_is_fixed():
    assert (
        through("{{ strftime_now('%d %b %Y') }}" + PLAIN, turns("a", "b")).text == "26 Jul 2024ab"
    )


@pytest.mark.parametrize(
    ("source", "answers"),
    [
        (  # only the last turn has its reasoning
            "{% for m in messages %}<{{ m.role }}>{% if loop.last and m.role == 'assistant' %}"
            "<think>{% endif %}{{ m.content }}<end>\n{% endfor %}"
            "{% if add_generation_prompt %}<assistant>{% endif %}",
            ["aa<end>", "<think>a<end>"],
        ),
        (  # the whole conversation has an ending
            "{% for m in messages %}<{{ m.role }}>{{ m.content }}<end>\n{% endfor %}"
            "{{ '<assistant>' if add_generation_prompt else '<eos>' }}",
            ["aa<end>", "a<end>\n<eos>"],
        ),
        (  # the system message moves to the last question
            "{% for m in messages[1:] %}{% if m.role == 'user' %}[INST]"
            "{% if loop.revindex <= 2 %}{{ messages[0].content }}{% endif %}{{ m.content }}[/INST]"
            "{% else %}{{ m.content }}</s>{% endif %}{% endfor %}",
            ["aa</s>", "a</s>"],
        ),
    ],
)
def test_answers_are_found_where_later_turns_change_earlier_ones(source, answers):
    assert answers_of(through(source, turns("a", "aa", "a", "a", system="S"))) == answers


def with_template(write, source):
    model = {"type": "WordLevel", "vocab": {"a": 0, "</s>": 1}, "unk_token": "a"}
    path = write(json.dumps({"version": "1.0", "model": model}), "model/tokenizer.json")
    config = {"chat_template": source, "eos_token": "</s>"}
    write(json.dumps(config), "model/tokenizer_config.json")
    return path


def test_a_refused_conversation_is_skipped_unless_all_are(write):
    source = "{{ raise_exception('No system role') if messages[0].role == 'system' else '' }}"
    tokenizer = with_template(write, source + PLAIN)
    refused, accepted = ({"messages": turns("Hi", "Ho", system=each)} for each in ("S", None))
    corpus = open_corpus(write(as_lines([refused, accepted, refused]), "a.jsonl"), tokenizer)
    assert corpus.document_count == 1
    assert corpus.warnings == [
        "Skipped 2 records (a.jsonl line 1, a.jsonl line 3), since the tokenizer's chat template "
        "refuses them: No system role. Try template='chatml'."
    ]
    with pytest.raises(ExplorerError, match=r"No system role\. Try template='chatml'"):
        open_corpus(write(as_lines([refused]), "b.jsonl"), tokenizer)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("{% if %}", "not valid"),
        ("{{ messages.pop() }}", "unsafe"),
        ("{{ messages[0].clear() }}", "unsafe"),
        ("{{ messages[0].__class__.__name__ }}", "unsafe"),
        ("{{ 1 / 0 }}", "zero"),
        (PLAIN + "{{ messages[0].content | length }}", "rewrites a turn"),
    ],
)
def test_a_broken_chat_template_is_an_error(write, source, cause):
    path = write(as_lines([{"messages": turns("Hi", "Ho")}]), "a.jsonl")
    with pytest.raises(ExplorerError, match=cause):
        open_corpus(path, with_template(write, source))


CONFIGURED = {"chat_template": "config", "bos_token": {"content": "<s>"}, "add_bos_token": True}
NAMED = [{"name": "tool_use", "template": "tools"}, {"name": "default", "template": "named"}]


@pytest.mark.parametrize(
    ("config", "own_file", "expected"),
    [
        (CONFIGURED, None, {"chat_template": "config", "bos_token": "<s>"}),
        (CONFIGURED, "file", {"chat_template": "file", "bos_token": "<s>"}),
        ({"chat_template": NAMED}, None, {"chat_template": "named", "tool_use_template": "tools"}),
        ({"chat_template": NAMED[:1]}, None, None),
        ({"chat_template": 3}, None, None),
        ([3], None, None),
    ],
)
def test_a_folders_chat_template_is_found_and_pickled(write, config, own_file, expected):
    model = {"type": "WordLevel", "vocab": {"a": 0}, "unk_token": "a"}
    path = write(json.dumps({"version": "1.0", "model": model}), "model/tokenizer.json")
    fingerprint = get_tokenizer(path).fingerprint
    write(json.dumps(config), "model/tokenizer_config.json")
    if own_file:
        write(own_file, "model/chat_template.jinja")
    for choice in (path, path.parent):
        tokenizer = pickle.loads(pickle.dumps(get_tokenizer(choice)))
        assert (tokenizer.chat_settings, tokenizer.fingerprint) == (expected, fingerprint)


def test_jinja_is_imported_only_for_a_chat_template():
    code = "import sys, llmexplorer.core.sources.templates; sys.exit('jinja2' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def as_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def answers_in(corpus):
    return [corpus.text(start, stop) for start, stop in corpus.tables.answers.tolist()]


@pytest.mark.parametrize("name", ["chat.jsonl", "chat.parquet"])
def test_a_chat_file_becomes_its_conversations(write, cli_json, name):
    said = [{"from": "human", "value": "When?"}, {"from": "gpt", "value": "At dawn."}]
    records = [{"id": f"chat_{number}", "conversations": said} for number in range(3)]
    records[1]["conversations"] = None
    path = write(as_lines(records), name)
    if name.endswith(".parquet"):
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(records), path)
    text = "<|im_start|>user\nWhen?<|im_end|>\n<|im_start|>assistant\nAt dawn.<|im_end|>\n"
    assert cli_json("tokenize", path)["ids"] == [*reference_gpt2().encode(text), EOT] * 2
    corpus = open_corpus(path)
    assert fields_of(corpus, 1) == {"id": "chat_2"}
    assert "".join(answers_in(corpus)) == "At dawn.<|im_end|><|endoftext|>" * 2
    assert cli_json("info", path)["templates"] == ["chatml"]
    assert "Skipped 1 record" in str(corpus.warnings)


def test_a_corpus_of_conversations_has_the_ids_of_transformers(reference, write):
    path = write(as_lines({"messages": messages} for messages in CONVERSATIONS), "chat.jsonl")
    corpus = open_corpus(path, SMOL)
    documents = [corpus.document(index) for index in range(corpus.document_count)]
    assert [corpus.ids(each.start, each.stop) for each in documents] == (
        reference.apply_chat_template(CONVERSATIONS, return_dict=False)
    )
    assert answers_in(corpus)[:3] == ["Hello.<|im_end|>", "Hello.<|im_end|>", "Same<|im_end|>"]
    assert open_corpus(path, SMOL, template="chatml").text(0, 3) == "<|im_start|>user\n"


def test_a_template_keeps_cells_as_they_are_written(write, cli_json):
    path = write("q,a\n1.50,007\nlacking,\n", "sums.csv")
    ids = cli_json("tokenize", path, "--template", r"Q: {q}\nA: {a}")["ids"]
    assert ids == [*reference_gpt2().encode("Q: 1.50\nA: 007"), EOT]


def test_an_instruction_with_an_end_of_text_in_it_is_one_document(write):
    record = {"instruction": "Say <|endoftext|>", "input": "", "output": "No."}
    corpus = open_corpus(write(json.dumps([record] * 2), "instructions.json"))
    text = f"{OPENING}Say <|endoftext|>\n\n### Response:\nNo.<|endoftext|>"
    assert (corpus.text(0, len(corpus)), corpus.document_count) == (text * 2, 2)
    assert "".join(answers_in(corpus)) == "No.<|endoftext|>" * 2


KEYS = st.sampled_from(["a", "0", "role", "content", "from", "value", "text", "tool_calls"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.floats() | st.text(max_size=3) | st.just("gpt"),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)
MESSAGES = st.fixed_dictionaries(
    {"role": st.sampled_from(["user", "gpt"]), "content": st.text(max_size=3) | VALUES}
)
RECORDS = st.fixed_dictionaries(
    dict.fromkeys(["a", "instruction", "input", "output"], VALUES)
    | {"messages": st.lists(MESSAGES, max_size=4) | VALUES},
    optional=dict.fromkeys(
        ["prompt", "completion", "chosen", "rejected", "system", "history", "tools"],
        st.lists(MESSAGES, max_size=2) | VALUES,
    ),
)
TEXTS = st.lists(st.sampled_from([*"{}a.0\\n!:", "{a}", "{a.0}", "{a.a}"])).map("".join)


@given(TEXTS | st.text(), RECORDS)
def test_any_text_and_record_give_a_text_or_an_error(text, record):
    source = "{% for m in messages %}{{ m.content | trim }}{{ loop.revindex }} {% endfor %}"
    templates = [ConversationTemplate({"chat_template": source})]
    templates += [template_named("chatml"), template_named("alpaca")]
    try:
        templates.append(template_named(text))
    except SettingError as error:
        assert repr(text) in str(error)
    for template in templates:
        with suppress(UnfitRecordError):
            rendered = template.render(record)
            for answer in rendered.answers:
                assert 0 <= answer.start <= answer.stop <= len(rendered.text)
