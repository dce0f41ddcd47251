"""What a corpus keeps of each record besides its text."""

import json
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from llmexplorer import export_corpus, get_tokenizer, open_corpus
from llmexplorer.core.building.answers import TokenFinder
from llmexplorer.core.corpus.fields import FieldWriter, field_at
from llmexplorer.core.corpus.places import place_of, token_at_line
from llmexplorer.core.corpus.tables import TableWriter
from llmexplorer.core.sources.report import Report
from tests.core.tokenizers.hf_kinds import KINDS, definition, metaspace
from tests.support import BERT, EOT, SMOL, fields_of, gpt2_ids, reference_gpt2

SCALARS = [
    st.booleans(),
    st.integers(-(10**30), 10**30),
    st.integers(2**53 - 2, 2**53 + 2) | st.integers(-(2**53) - 2, 2 - 2**53),
    st.floats(allow_nan=False, allow_infinity=False),
    st.text(max_size=5),
    st.text("ab", max_size=5),
]
# Columns of one type, with or without gaps, are stored in other ways than mixed ones.
columns = st.one_of(
    st.lists(values, min_size=1, max_size=5)
    for values in [
        *SCALARS,
        *(each | st.none() for each in SCALARS),
        st.one_of(st.none(), *SCALARS),
    ]
)


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def answers_of(corpus):
    return [corpus.text(start, stop) for start, stop in corpus.tables.answers.tolist()]


@given(st.lists(columns, max_size=4))
def test_values_come_back_with_their_types(batches):
    writer, expected = TableWriter(), []
    fields = FieldWriter(writer, Report())
    for values in batches:
        fields.add_values("x", len(expected), values, "file")
        expected += values
    column = field_at(writer.in_memory(get_tokenizer().vocabulary.dtype).raw, 0)
    assert repr([column.value(row) for row in range(len(expected))]) == repr(expected)


def test_fields_stay_with_their_documents(write, cli_json):
    records = [
        {"text": "", "id": 0},
        {"text": "a<|endoftext|>b", "id": 1},
        {"text": "c", "m": {"k": "v"}},
    ]
    path = write(lines(*records), "a.jsonl")
    for corpus in (open_corpus(path), pickle.loads(pickle.dumps(open_corpus(path)))):
        assert [fields_of(corpus, index) for index in range(2)] == [{"id": 1}, {"m.k": "v"}]
    found = cli_json("info", path)
    assert found["fields"] == ["id", "m.k"]
    assert "two documents" not in str(found["warnings"])
    assert cli_json("info", path, "--special-as-text")["documents"] == 2


def test_the_limit_on_fields_is_warned_of(write):
    wide = {f"f{number}": number for number in range(600)}
    paths = [
        write(lines({"text": "a", "long": "x" * 1001, **wide}), "a.jsonl"),
        write(lines({"text": "b", **{f"g{name}": 1 for name in wide}}), "b.jsonl"),
    ]
    corpus = open_corpus(paths)
    assert (len(corpus.facts.field_names), len(fields_of(corpus, 0)["long"])) == (1024, 1001)
    assert "first 1,024 fields: b.jsonl" in corpus.warnings[0]


def test_lines_as_documents_know_their_lines(write):
    corpus = open_corpus(write("one\n\ntwo\nthree\n\n\nfour"), document_per="paragraph")
    assert corpus.text(0, 99) == "one<|endoftext|>two\nthree<|endoftext|>four<|endoftext|>"
    assert [place_of(corpus, at).line for at in (0, 2, 4, 6)] == [1, 3, 4, 7]
    assert [token_at_line(corpus, line) for line in (1, 3, 4, 7)] == [0, 2, 4, 6]


@given(
    st.lists(st.sampled_from(["a", " ", "é", "🙂", "\n", "the"]), min_size=1).map("".join),
    st.data(),
)
def test_an_answer_is_the_tokens_that_overlap_it(text, data):
    start = data.draw(st.integers(0, len(text) - 1))
    answer = range(start, data.draw(st.integers(start + 1, len(text))))
    inside = range(len(text[: answer.start].encode()), len(text[: answer.stop].encode()))
    expected, offset = [], 0
    for position, piece in enumerate(reference_gpt2().decode_tokens_bytes(gpt2_ids(text))):
        if any(byte in inside for byte in range(offset, offset + len(piece))):
            expected.append(position)
        offset += len(piece)
    assert tokens_found(get_tokenizer(), text, answer) == expected


def tokens_found(tokenizer, text, answer):
    """Of a text that stands between two others."""
    texts = ["ﬁrst é ", text, " last"]
    ids, counts = tokenizer.encode_each(texts, tokenizer.all_specials)
    edges = np.append(0, np.cumsum(counts))
    finder = TokenFinder(texts, ids, edges, tokenizer, tokenizer.all_specials)
    (found,) = finder.tokens_of(np.array([1]), np.array([[answer.start, answer.stop]]))
    return list(range(*found))


@pytest.mark.parametrize("kind", ["qwen", "llama 2", "mistral", "gemma", "wordpiece"])
@pytest.mark.parametrize("prompt", ["The word", "The cafe\u0301 🙂", "<s>Word"])
@pytest.mark.parametrize("answer", ["the mill<s>", " Word, e\u0301."])
def test_an_answer_has_the_tokens_that_the_offsets_of_tokenizers_give(write, kind, prompt, answer):
    import tokenizers

    decoder = metaspace("first", False) if kind in ("llama 2", "mistral", "gemma") else None
    source = json.dumps(json.loads(definition(*KINDS[kind])) | {"decoder": decoder})
    before = f"{prompt}<s>\n"
    text, inside = f"{before}{answer}\nthe end", range(len(before), len(before + answer))
    offsets = tokenizers.Tokenizer.from_str(source).encode(text).offsets
    expected = [at for at, (a, b) in enumerate(offsets) if a < inside.stop and b > inside.start]
    tokenizer = get_tokenizer(write(source, "tokenizer.json"))
    assert tokens_found(tokenizer, text, inside) == expected


def test_a_templated_record_is_one_document_with_its_answer(write):
    record = {"q": "Why <|endoftext|> é?", "a": "Because."}
    paths = [write(lines(record, record), f"{name}.jsonl") for name in "ab"]
    corpus = open_corpus(paths, template=r"{q}\n{a}")
    assert corpus.tokens.tolist() == [*gpt2_ids("Why <|endoftext|> é?\nBecause."), EOT] * 4
    assert corpus.document_count == 4
    assert answers_of(corpus) == ["Because.<|endoftext|>"] * 4


def test_answers_under_a_lossy_tokenizer(write, from_hub):
    from_hub(BERT)
    path = write(lines({"q": "Où?", "a": "Là-bas."}), "a.jsonl")
    assert answers_of(open_corpus(path, BERT, template="{q} {a}")) == [" la - bas .[SEP]"]


@pytest.mark.parametrize(
    "settings", [{}, {"format": "tokens"}, {"shard_size": 9000}, {"format": "llmc"}], ids=str
)
def test_exports_keep_the_edges_of_conversations(write, tmp_path, from_hub, cli_json, settings):
    from_hub(SMOL)
    turns = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]
    path = write(lines(*[{"messages": turns * 2}] * 9), "chat.jsonl")
    corpus = open_corpus(path, SMOL)
    assert (corpus.document_count, answers_of(corpus)) == (9, ["Hello<|im_end|>"] * 18)
    export_corpus(corpus, tmp_path / "x.pt", max_length=8, stride=8, validation=0.3, **settings)
    again = open_corpus(tmp_path / "x.pt")
    assert again.tables.document_ends.tolist() == corpus.tables.document_ends.tolist()
    assert cli_json("stats", tmp_path / "x.pt")["duplicate_documents"] == 8
    for query, count in [("Hello", 18), ("\n<|im_start|>system", 0), ("im_end", 0)]:
        assert cli_json("find", tmp_path / "x.pt", "--query", query)["count"] == count


def test_a_workspace_holds_the_new_options_and_a_flag_displaces_them(write, cli_json, tmp_path):
    from llmexplorer.core import workspace
    from llmexplorer.core.sampling.spec import SamplingSpec

    folder = write(lines({"q": "a", "a": "b"}), "c/a.jsonl").parent
    corpus = open_corpus(folder, template="{q}{a}", include=["*.jsonl"])
    saved = workspace.Workspace.of(corpus, SamplingSpec(), workspace.Position())
    path = write(workspace.encode(saved, tmp_path / "w.llmx"), "w.llmx")
    assert open_corpus(path).reading == corpus.reading
    assert cli_json("tokenize", path, "--field", "a")["ids"] == [65, EOT]
