import json

import pytest
from tokenizers import Tokenizer, models, pre_tokenizers

WORDS = ["?", "</s>", "ask", "say"]
ONLY_CONTENT = "{% for each in messages %}{{ each.role }} {{ each.content }} </s> {% endfor %}"
CALL = {"type": "function", "function": {"name": "look_up", "arguments": {"city": "Oslo"}}}
MESSAGES = [
    {"role": "user", "content": "ask"},
    {"role": "assistant", "content": "say", "tool_calls": [CALL]},
]


@pytest.mark.parametrize("in_the_dialog", [False, True])
def test_a_template_that_loses_calls_leads_to_one_that_keeps_them(app, write, in_the_dialog):
    tokenizer = Tokenizer(models.WordLevel({word: at for at, word in enumerate(WORDS)}, "?"))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer.add_special_tokens(["</s>"])
    folder = write(tokenizer.to_str(), "model/tokenizer.json").parent
    config = {"chat_template": ONLY_CONTENT, "eos_token": "</s>"}
    write(json.dumps(config), "model/tokenizer_config.json")
    app.choose_tokenizer("tokenizer", folder)
    app.open(write(json.dumps({"messages": MESSAGES}) + "\n", "calls.jsonl"))
    if in_the_dialog:
        app.click("How it was read…")
        app.settle()
    app.click("Use ChatML")
    app.settle()
    if in_the_dialog:
        assert "look_up" in app["reading_preview"].toPlainText()
        app.click("reading_open")
        app.settle()
    assert app.state.corpus.name == "calls.jsonl"
    assert app.state.corpus.reading.template == "chatml"
