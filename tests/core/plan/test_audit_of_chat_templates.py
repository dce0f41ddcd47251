"""The audit of conversations that a tokenizer's own chat template has laid out."""

import json

import pytest

from llmexplorer import load_batches

WORDS = ["<|endoftext|>", "<s>", "<user>", "<assistant>", "<end>", "ask", "say"]
TEMPLATE = (
    "{% for m in messages %}<{{ m.role }}> {{ m.content }} <end> {% endfor %}"
    "{% if add_generation_prompt %}<assistant> {% endif %}"
)
LENGTHS = [(1, 1), (2, 9), (12, 2), (3, 2)]  # words asked and said
FLAGS = ["--method", "document", "--max-length", 10, "--no-shuffle", "--loss", "answers"]


@pytest.fixture
def export(cli_json, write, tmp_path):
    def exported(start, *flags):
        from tokenizers import Tokenizer, models, pre_tokenizers

        tokenizer = Tokenizer(models.WordLevel({word: n for n, word in enumerate(WORDS)}, "ask"))
        tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
        tokenizer.add_special_tokens(WORDS[:5])
        path = write(tokenizer.to_str(), "model/tokenizer.json")
        config = {"chat_template": start + TEMPLATE, "bos_token": "<s>"}
        write(json.dumps(config), "model/tokenizer_config.json")
        records = [
            {
                "messages": [
                    {"role": "user", "content": " ".join(["ask"] * asked)},
                    {"role": "assistant", "content": " ".join(["say"] * said)},
                ]
            }
            for asked, said in LENGTHS
        ]
        source = write("\n".join(map(json.dumps, records)), "chat.jsonl")
        flags = [*FLAGS, *flags, "--tokenizer", path, "-o", tmp_path / "x.pt", "--force"]
        return " ".join(cli_json("export", source, *flags)["warnings"])

    return exported


def test_findings_are_those_of_the_exported_rows(export, tmp_path):
    said = export("{{ bos_token }}", "--truncate")
    ((_, targets),) = load_batches(tmp_path / "x.pt", "train")
    taught = [[WORDS[each] for each in row if each != -100] for row in targets.tolist()]
    assert taught == [["say", "<end>"], ["say"] * 5, [], ["say", "say", "<end>"]]
    assert "1 window has no target" in said
    assert "NaN. See window 2." in said
    assert "2 answers are cut" in said
    assert "finish. See windows 1, 2." in said
    assert "with two" not in said


def test_a_doubled_start_is_traced_to_the_flag_or_the_template(export):
    by_flag = export("{{ bos_token }}", "--bos", "--max-length", 32)
    assert "4 documents start with two" in by_flag
    assert "--no-bos" in by_flag
    by_template = export("{{ bos_token }}{{ bos_token }}", "--max-length", 32)
    assert "4 documents start with two" in by_template
    assert "--no-bos" not in by_template
    assert "with two" not in export("", "--bos", "--max-length", 32)
