"""The box `bos` shows what is in effect, and follows the tokenizer until it is set."""

from llmexplorer import load_batches
from tests.bos_tokenizers import BOS, save_tokenizer


def test_the_box_and_the_batches_follow_the_tokenizer(app, write, tmp_path):
    def switch(name):
        app.state.requests.switch_tokenizer.emit(str(name))
        app.wait(lambda: app.state.corpus.tokenizer.source == str(name))
        app.settle()
        return app["bos"].isChecked(), app.state.plan.stream.read(range(1))[0] == BOS

    llama = save_tokenizer(tmp_path / "llama")
    app.open(write("a b c d e f g h " * 8))
    assert switch(llama) == (True, True)
    app.export(tmp_path / "out.pt")
    assert next(iter(load_batches(tmp_path / "out.pt")))[0][0, 0] == BOS
    assert switch("gpt2") == (False, False)
    assert switch(llama) == (True, True)
    app["bos"].click()
    assert switch("gpt2") == switch(llama) == (False, False)
