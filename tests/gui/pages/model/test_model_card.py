import json
import os
import signal

import pytest
import torch
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QInputDialog

from llmexplorer.core import workspace
from llmexplorer.core.base.work import Progress
from llmexplorer.core.model import hub
from tests.support import ROOT

CONTEXT, WIDTH = 16, 64


def book_weights(scores=50_257):
    torch.manual_seed(0)
    shapes = {"tok_emb.weight": (50_257, WIDTH), "pos_emb.weight": (CONTEXT, WIDTH)}
    shapes["out_head.weight"] = (scores, WIDTH)
    for norm in ("final_norm", "trf_blocks.0.norm1", "trf_blocks.0.norm2"):
        shapes |= {f"{norm}.scale": (WIDTH,), f"{norm}.shift": (WIDTH,)}
    for part in ("query", "key", "value"):
        shapes[f"trf_blocks.0.att.W_{part}.weight"] = (WIDTH, WIDTH)
    for name, rows, columns in [
        ("att.out_proj", 1, 1),
        ("ff.layers.0", 4, 1),
        ("ff.layers.2", 1, 4),
    ]:
        shapes[f"trf_blocks.0.{name}.weight"] = (rows * WIDTH, columns * WIDTH)
        shapes[f"trf_blocks.0.{name}.bias"] = (rows * WIDTH,)
    return {key: torch.randn(shape) / 10 for key, shape in shapes.items()}


@pytest.fixture
def empty_hub(tmp_path, monkeypatch):
    """For this process and for its children: nothing is cached, and there is no network."""
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setattr(hub, "local_path", lambda source: None)
    return tmp_path / "hub"


def pick(app, title):
    box = app["model"]
    box.activated.emit(box.findText(title))
    app.settle()


def test_the_short_card_changes_the_sampling_and_no_process_starts_for_it(app):
    app.window.bench.show_tab("Trial")
    app.settle()
    app.set(max_length=16, stride=16)
    app.settle()
    count = (len(app.state.corpus) - 1) // 16
    assert f"{count} windows → {count // 4} batches" in app["short_summary"].text()
    assert not app["method"].isVisible()
    app.click("more_sampling")
    app.click("method_pack")
    assert app.state.spec.method == "pack"
    app.click("page_sampling")
    app.shortcut(
        Qt.Key.Key_M, Qt.KeyboardModifier.ControlModifier | Qt.KeyboardModifier.ShiftModifier
    )
    assert app["model"].hasFocus()
    assert app.state.model.child.pid is None


def test_a_checkpoint_through_its_faults_and_a_death(app, tmp_path, monkeypatch):
    """One test, since each process takes seconds to import torch."""
    model, path = app.state.model, tmp_path / "model.pth"
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: (str(path), ""))
    app.window.bench.show_tab("Loss")
    torch.save(book_weights(scores=2), path)
    app.click("Open your own checkpoint…")
    app.settle()
    assert "classifier" in app.labels()
    path.write_bytes(path.read_bytes()[:1000])
    app.click("Try again")
    app.settle()
    assert "damaged" in app.labels()
    torch.save(book_weights(), path)
    app.click("Try again")
    app.settle()
    assert "1\xa0layer · 1\xa0head · context\xa016" in app["model_facts"].text()
    app.type_into("heads", 4, enter=True)
    app.settle()
    assert model.is_usable and model.facts.heads == 4

    app.set(max_length=17)
    assert not model.is_usable
    app.click("Use max_length 16")
    assert model.is_usable and app.state.spec.max_length == 16
    app.choose_tokenizer("tokenizer", ROOT / "tests/formats/v1/tokenizer.json")
    assert not model.is_usable
    app.click("Use the model's tokenizer")
    app.settle()
    assert model.is_usable and app.state.corpus.tokenizer.source == "gpt2"

    saved = tmp_path / "saved.llmx"
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(saved), ""))
    app.menu("Save workspace…")
    assert json.loads(saved.read_bytes())["view"]["model"] == "./model.pth"

    os.kill(model.child.pid, signal.SIGKILL)
    app.wait(lambda: model.facts is None)
    assert "lack of memory" in app.labels()
    assert app["model_problem"].action.text() == "Try again"
    pick(app, "No model")
    app.click("page_words")
    app.open(saved)
    assert (app.state.view.tab, model.source, model.facts.heads) == ("Loss", str(path), 4)
    pid = model.child.pid
    app.close()
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)


def test_only_a_click_on_the_size_downloads_and_cancel_stops_it(empty_hub, app, monkeypatch, write):
    events = []

    def download(source):
        events.append(source)
        try:
            while True:
                yield Progress("Downloading", 1, 4)
        finally:
            events.append("closed")

    monkeypatch.setattr(hub, "download", download)
    view = {"page": "Model", "tab": "Trial", "model": "gpt2"}
    stored = {"format": "llmexplorer-workspace", "format_version": 3, "text": "a b", "view": view}
    app.open(write(json.dumps(stored), "remote.llmx"))
    assert app["download_model"].text() == "Download (548 MB)"
    assert events == []
    app.click("download_model")
    app.wait(lambda: "Downloading: 25 %" in app.labels())
    app["download_progress"].cancel.click()
    app.wait(lambda: events == ["gpt2", "closed"])
    assert app.state.model.source == ""

    app.click("Download GPT-2 (548 MB)")
    app.wait(lambda: len(events) == 3)
    monkeypatch.setattr(QInputDialog, "getText", lambda *_: ("some/model", True))
    pick(app, "From the Hugging Face Hub…")
    app.settle()
    assert "network" in app["model_problem"].text.text()
    assert events == ["gpt2", "closed"] * 2
    assert not empty_hub.exists()


def test_embeddings_claim_no_reading_while_the_model_awaits_its_download(empty_hub, app, write):
    view = {"page": "Model", "tab": "Embeddings", "model": "gpt2"}
    stored = {"format": "llmexplorer-workspace", "format_version": 3, "view": view}
    app.open(write(json.dumps(stored | {"text": "a b " * 400}), "remote.llmx"))
    app.wait(app["download_model"].isVisible)
    assert app["nearest_note"].text() == "The numbers come once the model is loaded."


def test_the_stored_sample_opens_whole():
    folder = ROOT / "tests/formats/v3"
    view = workspace.read(folder / "model.llmx").view
    assert (view.page, view.model, view.heads) == ("Model", str(folder / "sources/model.pth"), 4)
    assert (view.embedding_width, view.embedding_seed, view.embedding_example) == (3, 7, True)
