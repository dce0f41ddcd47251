"""Every kind of fine-tuning record, from its file to the answers in the corpus."""

import json

import pyarrow.parquet
import pytest

from llmexplorer import ExplorerError, open_corpus
from llmexplorer.core.sources.texts import ROLES
from tests.support import EOT, SMOL, fields_of, gpt2_ids

END = "<|endoftext|>"
BOOK = (
    "Below is an instruction that describes a task. Write a response that appropriately completes "
    "the request.\n\n### Instruction:\n"
)
CALL = '<tool_call>\n{"name": "bus", "arguments": {"line": 7}}\n</tool_call>'
FUNCTION = {"name": "bus", "arguments": {"line": 7}}


def user(text):
    return {"role": "user", "content": text}


def said(text, **more):
    return {"role": "assistant", "content": text, **more}


def shared(role, text):
    return {"from": role, "value": text}


def chatml(*turns):
    """Turns such as "user:Hi". One that starts with "!" is an answer."""
    text = ""
    for turn in turns:
        role, content = turn.removeprefix("!").split(":", 1)
        body = f"«{content}<|im_end|>»" if turn[0] == "!" else f"{content}<|im_end|>"
        text += f"<|im_start|>{role}\n{body}\n"
    return f"{text}«{END}»"


def marked(corpus):
    text, at = "", 0
    for start, stop in corpus.tables.answers.tolist():
        text, at = f"{text}{corpus.text(at, start)}«{corpus.text(start, stop)}»", stop
    return text + corpus.text(at, len(corpus))


@pytest.fixture
def opened(write):
    def open_records(*records, **options):
        lines = "".join(json.dumps(record) + "\n" for record in records)
        return open_corpus(write(lines, "records.jsonl"), **options)

    return open_records


HELLO = chatml("user:Hi", "!assistant:Ho")
WITH_CALL = ["user:Hi", f"!assistant:{CALL}", "tool:At 9", "!assistant:Ho"]
SHAPES = {
    "conversation": ({"conversation": [user("Hi"), said("Ho")]}, HELLO),
    "beside a title": ({"content": "A title", "messages": [user("Hi"), said("Ho")]}, HELLO),
    "beside text": ({"text": "A title", "messages": [user("Hi"), said("Ho")]}, HELLO),
    "any case": ({"Messages": [{"Role": "USER", "Content": "Hi"}, shared("Bot", "Ho")]}, HELLO),
    "as a string": ({"messages": json.dumps([user("Hi"), shared("model", "Ho")])}, HELLO),
    "parts": ({"messages": [user([{"type": "text", "value": "Hi"}]), said("Ho")]}, HELLO),
    "system": (
        {"system": "Be kind", "conversations": [shared("human", "Hi"), shared("chatgpt", "Ho")]},
        chatml("system:Be kind", "user:Hi", "!assistant:Ho"),
    ),
    "reasoning": (
        {"messages": [user("Hi"), said("Ho", thinking="Hm")]},
        chatml("user:Hi", "!assistant:<think>\nHm\n</think>\n\nHo"),
    ),
    "calls": (
        {
            "messages": [
                user("Hi"),
                {"role": "assistant", "tool_calls": [{"type": "function", "function": FUNCTION}]},
                {"role": "tool", "content": "At 9"},
                said("Ho"),
            ],
            "system": "Be kind",
            "tools": [{"name": "bus"}],
        },
        chatml('system:Be kind\n\n[{"name": "bus"}]', *WITH_CALL),
    ),
    "ShareGPT's calls": (
        {
            "conversations": [
                shared("human", "Hi"),
                shared("function_call", json.dumps(FUNCTION)),
                shared("observation", "At 9"),
                shared("gpt", "Ho"),
            ],
            "tools": '[{"name":"bus"}]',
        },
        chatml('system:[{"name": "bus"}]', *WITH_CALL),
    ),
    "OpenAI's older calls": (
        {
            "messages": [
                user("Hi"),
                said(None, function_call={"name": "bus", "arguments": '{"line":7}'}),
                {"role": "function", "content": "At 9"},
                said("Ho"),
            ]
        },
        chatml(*WITH_CALL),
    ),
    "weight 0": (
        {"messages": [user("Hi"), said("No", loss_weight=0.0), user("?"), said("Ho", weight=1)]},
        chatml("user:Hi", "assistant:No", "user:?", "!assistant:Ho"),
    ),
    "strings": ({"prompt": "Two and", "completion": " two"}, f"Two and« two{END}»"),
    "lists": (
        {"prompt": [user("A"), said("B"), user("Hi")], "completion": [said("Ho")]},
        chatml("user:A", "assistant:B", "user:Hi", "!assistant:Ho"),
    ),
    "chosen": ({"prompt": "Hi", "chosen": [said("Ho")], "rejected": [said("No")]}, HELLO),
    "chosen with its prompt": (
        {
            "prompt": "A",
            "chosen": [user("A"), said("B"), user("Hi"), said("Ho")],
            "rejected": [user("A"), said("B"), user("Hi"), said("No")],
        },
        chatml("user:A", "assistant:B", "user:Hi", "!assistant:Ho"),
    ),
    "chosen_messages": (
        {
            "chosen_messages": [user("Hi"), said("Ho")],
            "rejected_messages": [user("Hi"), said("No")],
        },
        HELLO,
    ),
    "chosen after turns": (
        {
            "conversations": [shared("human", "A"), shared("gpt", "B"), shared("human", "Hi")],
            "chosen": shared("gpt", "Ho"),
            "rejected": shared("gpt", "No"),
        },
        chatml("user:A", "assistant:B", "user:Hi", "!assistant:Ho"),
    ),
    "chosen strings": ({"chosen": "It is good", "rejected": "It is grim"}, f"It is« good{END}»"),
    "the book's preferences": (
        {"instruction": "Hi", "input": "", "output": "Ho", "chosen": "Aye", "rejected": "No"},
        f"{BOOK}Hi\n\n### Response:\n«Ho{END}»",
    ),
    "Dolly": (
        {"Instruction": "Hi", "Context": "A sign", "Response": "Ho"},
        f"{BOOK}Hi\n\n### Input:\nA sign\n\n### Response:\n«Ho{END}»",
    ),
    "history": (
        {"instruction": "Hi", "output": "Ho", "system": "Be kind", "history": [["A", "B"]]},
        "Be kind\n\n### Instruction:\nA\n\n### Response:\nB\n\n"
        f"{BOOK}Hi\n\n### Response:\n«Ho{END}»",
    ),
    "ends in end-of-text": ({"prompt": "One", "completion": f" two{END}"}, f"One« two{END}»"),
}


@pytest.mark.parametrize("name", SHAPES)
def test_all_that_a_record_holds_is_in_its_text(opened, name):
    record, expected = SHAPES[name]
    corpus = opened(record, record)
    assert (marked(corpus), corpus.document_count) == (expected * 2, 2)
    assert len(corpus.warnings) == name.startswith("chosen")


def test_one_file_may_mix_the_shapes(opened):
    records = [record for record, _ in SHAPES.values()]
    assert marked(opened(*records)) == "".join(text for _, text in SHAPES.values())


def test_every_template_writes_every_shape(opened):
    record = {"instruction": "Hi", "input": "you", "output": "Ho", "history": [["A", "B"]]}
    expected = chatml("user:A", "!assistant:B", "user:Hi\n\nyou", "!assistant:Ho")
    assert marked(opened(record, template="chatml")) == expected
    record = {"messages": [user("Hi"), said("Ho")]}
    assert marked(opened(record, template="alpaca")) == f"{BOOK}Hi\n\n### Response:\n«Ho{END}»"
    with pytest.raises(ExplorerError, match=r"no place for tools.*template='chatml'"):
        opened(SHAPES["calls"][0], template="alpaca")


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        ({"messages": [user("Hi")]}, "no turn is the assistant's"),
        ({"messages": [user("Hi"), shared("oracle", "Ho")]}, "Unknown roles: 'oracle'"),
        ({"messages": [user("Hi"), said("No", weight=0)]}, "weight of 0"),
        ({"prompt": "One", "completion": " three", "label": False}, "label"),
        ({"messages": [user("<image>"), said("A cat")], "images": ["cat.png"]}, "images"),
        ({"messages": [user([{"type": "image_url", "value": "a.png"}]), said("Ho")]}, "image"),
        ({"messages": [user("Hi"), shared("function_call", "bus(7)")]}, "call is not JSON"),
        ({"messages": [user("Hi"), said("Ho")], "tools": "a bus"}, "tools are not"),
    ],
)
def test_what_cannot_be_written_whole_is_skipped_and_counted(opened, record, cause):
    corpus = opened(record, SHAPES["conversation"][0], record)
    assert marked(corpus) == HELLO
    (warning,) = corpus.warnings
    assert warning.startswith("Skipped 2 records (records.jsonl line 1, records.jsonl line 3)")
    assert cause in warning
    with pytest.raises(ExplorerError, match=cause):
        opened(record)


def test_strict_refuses_a_broken_record_but_not_one_that_is_marked_as_bad(opened):
    good = {"prompt": "One", "completion": " two", "label": True}
    assert opened(good | {"label": False}, good, strict=True).document_count == 1
    with pytest.raises(ExplorerError, match="line 2 cannot be used"):
        opened(good, {"prompt": "One"}, strict=True)


def test_an_unknown_role_beside_an_answer_is_named(opened):
    corpus = opened({"messages": [user("Hi"), shared("oracle", "Hm"), said("Ho")]})
    assert marked(corpus) == chatml("user:Hi", "oracle:Hm", "!assistant:Ho")
    assert "'oracle'" in corpus.warnings[0]


def test_turns_and_masked_turns_are_kept_across_files(write):
    record = json.dumps(SHAPES["weight 0"][0] | {"system": "Be kind", "id": 4})
    corpus = open_corpus([write(record, "a.jsonl"), write(record, "b.jsonl")])
    assert [corpus.text(*row) for row in corpus.tables.masked.tolist()] == ["No<|im_end|>"] * 2
    turns = [
        (ROLES[role], corpus.text(said_start, said_stop))
        for _, said_start, said_stop, role in corpus.tables.turns.tolist()
    ]
    roles = ["system", "user", "assistant", "user", "assistant"]
    assert turns == list(zip(roles, ["Be kind", "Hi", "No", "?", "Ho"], strict=True)) * 2
    assert fields_of(corpus, 1) == {"system": "Be kind", "id": 4}


def test_a_table_gives_no_call_the_arguments_of_another(tmp_path):
    calls = [FUNCTION, {"name": "tram", "arguments": {"stop": "Quay"}}]
    rows = [{"messages": [user("Hi"), said("", tool_calls=[each])]} for each in calls]
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), tmp_path / "a.parquet")
    text = marked(open_corpus(tmp_path / "a.parquet"))
    assert all(f"<tool_call>\n{json.dumps(each)}\n</tool_call>" in text for each in calls)


def test_messages_may_have_arrows_json_type(tmp_path):
    turns = pyarrow.array([json.dumps(user("Hi")), json.dumps(said("Ho"))], pyarrow.json_())
    table = pyarrow.table({"id": ["a"], "messages": pyarrow.ListArray.from_arrays([0, 2], turns)})
    pyarrow.parquet.write_table(table, tmp_path / "a.parquet")
    assert marked(open_corpus(tmp_path / "a.parquet")) == HELLO


def test_a_spreadsheet_may_capitalise_its_header_or_hold_json(write):
    corpus = open_corpus(write("Instruction,Input,Output\nHi,,Ho\n", "a.csv"))
    assert marked(corpus) == f"{BOOK}Hi\n\n### Response:\n«Ho{END}»"
    cell = json.dumps([user("Hi"), said("Ho")]).replace('"', '""')
    assert marked(open_corpus(write(f'id,messages\n1,"{cell}"\n', "b.csv"))) == HELLO


def test_rows_of_token_ids_are_refused_as_such(opened):
    with pytest.raises(ExplorerError, match="token IDs in 'input_ids'"):
        opened({"id": "row 1", "input_ids": [1, 2]})


def test_several_fields_of_prose_get_a_template_that_works(opened):
    record = {"id": "q1", "answer": "Nine", "question": "When is it?"}
    with pytest.raises(ExplorerError) as caught:
        opened(record)
    expected = f"Question: When is it?\nAnswer:« Nine{END}»"
    assert marked(opened(record, **caught.value.problem.fix.changes)) == expected
    (warning,) = opened(record, field=["question", "answer"]).warnings
    assert "without 'question'" in warning
    assert "{question}" in warning


def test_a_record_is_one_document_with_one_end(opened, from_hub):
    corpus = opened({"text": f"One{END}two"}, {"text": f"Three{END}"}, {"text": "Four"})
    assert corpus.tokens.tolist() == [*gpt2_ids(f"One{END}two{END}Three{END}Four"), EOT]
    assert corpus.tables.document_ends.tolist() == [4, 6, 8]
    assert (corpus.warnings, corpus.facts.has_inner_markers) == ([], True)
    from_hub(SMOL)
    written = {"text": "<|im_start|>user\nHi<|im_end|>\n<|im_start|>assistant\nHo<|im_end|>\n"}
    assert opened(written, written, tokenizer=SMOL).document_count == 2
