"""Near copies and overlap on records as people have them: prompts, boilerplate, any spelling."""

import json
import random
import unicodedata

import pytest

from llmexplorer import ExplorerError, get_tokenizer
from llmexplorer.core.base.work import finish
from llmexplorer.core.building.builder import corpus_of_text
from llmexplorer.core.cache.results import ResultCache
from llmexplorer.core.recipe.filtering import filter_documents
from llmexplorer.core.recipe.settings import Recipe
from llmexplorer.core.similarity import overlap


def prose(start, stop):
    return " ".join(f"w{number}" for number in range(start, stop))


def han(start, stop):
    return "".join(chr(0x4E00 + number) for number in range(start, stop))


def lines(records):
    return "\n".join(map(json.dumps, records))


def dropped(texts, **settings):
    corpus = finish(corpus_of_text("<|endoftext|>".join(texts), get_tokenizer()))
    filtered = finish(filter_documents(ResultCache(corpus), Recipe(**settings)))
    return (filtered.matched >= 0).nonzero()[0].tolist()


def chat(system, question):
    said = {"system": system, "user": question, "assistant": "Yes."}
    return {"messages": [{"role": role, "content": text} for role, text in said.items()]}


def info(cli, *arguments):
    return json.loads(cli("info", *arguments, "--json").out)


def test_the_system_prompt_is_not_compared(cli, write):
    chats = [chat(prose(0, 200), prose(300 + 9 * at, 309 + 9 * at)) for at in range(10)]
    train = write(lines([*chats, chat("Be brief.", prose(300, 309))]), "train.jsonl")
    assert info(cli, train, "--dedupe", "near")["kept_documents"] == 10
    quiz = write(lines([chats[4], chat(prose(0, 200), "Why?")]), "quiz.jsonl")
    assert info(cli, train, "--decontaminate", quiz)["kept_documents"] == 10
    assert dropped([prose(0, 200), prose(336, 345)], decontaminate=quiz) == [1]


def test_a_system_field_of_a_text_template_is_not_compared(cli, write):
    records = [{"system": prose(0, 200), "q": prose(300 + 9 * n, 309 + 9 * n)} for n in range(4)]
    flags = ["--template", "{system} Q: {q}", "--dedupe", "near"]
    assert info(cli, write(lines(records), "train.jsonl"), *flags)["kept_documents"] == 4


def test_every_split_of_a_folder_is_a_test_set(tmp_path):
    texts = [prose(20 * at, 20 * at + 15) for at in range(3)]
    for name, text in zip(["train", "validation", "test"], texts, strict=True):
        (tmp_path / f"{name}.jsonl").write_text(lines([{"q": text}]))
    assert dropped(texts, decontaminate=tmp_path) == [0, 1, 2]


def test_an_export_serves_as_a_test_set(cli, write, tmp_path):
    records = [
        {"instruction": f"Name {prose(20 * at, 20 * at + 14)}", "input": "", "output": f"No {at}."}
        for at in range(12)
    ]
    for name, some in [("a", records[:8]), ("b", records[7:])]:
        cli(
            "export",
            write(lines(some), f"{name}.jsonl"),
            "--format",
            "jsonl",
            "-o",
            tmp_path / name,
        )
    exported = {name: next((tmp_path / name).glob("*.jsonl")) for name in "ab"}
    for train in tmp_path / "a.jsonl", write(exported["a"].read_text(), "again.jsonl"):
        assert info(cli, train, "--decontaminate", exported["b"])["kept_documents"] == 7


def test_lines_in_any_spelling(write):
    question = "Is the café 12 steps from 한강 or more"
    quiz = write(f"{prose(0, 9)}\n{question}\n{prose(20, 29)}\n", "quiz.txt")
    texts = [unicodedata.normalize("NFD", question), question.replace("12", "\uff11\uff12"), "No"]
    assert dropped([*texts, f"{prose(2, 9)} {question[:25]}"], decontaminate=quiz) == [0, 1, 3]


def test_lengths_are_doubled_without_spaces(write):
    quiz = write(json.dumps([han(0, 15), han(100, 116), han(200, 240)]), "quiz.json")
    texts = [han(0, 15), han(100, 116), han(100, 115), han(205, 230), han(205, 231)]
    assert dropped(texts, decontaminate=quiz) == [1, 4]


@pytest.mark.parametrize(
    ("having", "count", "is_ignored"), [(2, 2, False), (3, 6, False), (3, 5, True)]
)
def test_boilerplate(write, having, count, is_ignored):
    notice, own = prose(0, 20), [prose(100 * at, 100 * at + 5) for at in range(1, count + 1)]
    items = [{"q": f"{notice} {text}" if at < having else text} for at, text in enumerate(own)]
    texts = [notice, f"{notice} w100 other", items[0]["q"]]
    expected = [2] if is_ignored else [0, 1, 2]
    assert dropped(texts, decontaminate=write(lines(items), "quiz.jsonl")) == expected


def test_items_are_listed_by_what_they_drop(cli, write):
    train = write(lines({"text": prose(n, n + 15)} for n in [0, 50, 51, 80, 200]), "train.jsonl")
    items = [{"q": prose(0, 15)}, {"q": prose(50, 70), "a": prose(80, 95)}]
    quiz = write(lines(items), "quiz.jsonl")
    listed = info(cli, train, "--decontaminate", quiz)["test_items"]
    counts = [(each["item"], each["documents"]) for each in listed]
    assert counts == [("quiz.jsonl : 2", 3), ("quiz.jsonl : 1", 1)]
    assert "w50 w51" in cli("info", train, "--decontaminate", quiz).out


def test_too_large_a_test_set_is_refused(write, monkeypatch):
    monkeypatch.setattr(overlap, "_MOST_WORDS", 10)
    with pytest.raises(ExplorerError, match="over 10 words"):
        dropped(["text"], decontaminate=write(prose(0, 11), "quiz.txt"))


def test_twins_are_found_among_pages_of_one_template(pairs=1000):
    """Twins are 0.87 alike, and strangers 0.76."""
    chance = random.Random(0)

    def own(count):
        return " ".join(str(chance.randrange(10**5)) for _ in range(count))

    starts = [f"{prose(0, 105)} {own(8)}" for _ in range(pairs)]
    found = dropped([f"{start} {own(8)}" for start in starts * 2], dedupe="near")
    assert min(found) >= pairs
    assert len(found) >= 0.99 * pairs
