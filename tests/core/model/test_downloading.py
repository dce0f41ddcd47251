"""Models from a Hub of our own, on this machine."""

import hashlib
import threading
from contextlib import closing, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from huggingface_hub import constants, hf_hub_url

from llmexplorer import ExplorerError
from llmexplorer.core.base.work import finish
from llmexplorer.core.model import hub

CONFIG, WEIGHTS = b'{"model_type": "gpt2"}', bytes(24_000_000)


class Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        is_known = self.path.startswith("/openai-community/gpt2/")
        data = self.server.files.get(self.path.rpartition("/")[2]) if is_known else None
        self.send_response(404 if data is None else 200)
        self.send_header("Content-Length", str(len(data or b"")))
        self.send_header("ETag", hashlib.sha256(data or b"").hexdigest())
        self.send_header("X-Repo-Commit", "0" * 40)
        self.end_headers()
        return data or b""

    def do_GET(self):
        if "/resolve/" in self.path:  # a file, and no question of the client's own
            self.server.fetched.append(self.path.rpartition("/")[2])
        data = self.do_HEAD()
        with suppress(OSError):
            self.wfile.write(data[:-1000])
            if data == WEIGHTS:
                self.server.may_finish.wait(30)
            self.wfile.write(data[-1000:])

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def server(monkeypatch, tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files = {"config.json": CONFIG, "model.safetensors": WEIGHTS}
        server.files["pytorch_model.bin"] = b"not needed"
        server.fetched, server.may_finish = [], threading.Event()
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, address)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setenv("HF_ENDPOINT", address)  # for the process that downloads
        assert hf_hub_url("a/b", "c").startswith(address)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
        monkeypatch.chdir(tmp_path)
        yield server
        server.may_finish.set()
        server.shutdown()


def test_the_size_comes_first_and_a_cancelled_download_leaves_no_draft(server, tmp_path):
    (tmp_path / "gpt2" / "124M").mkdir(parents=True)  # as the book's code leaves it
    assert hub.download_size("gpt2") == len(CONFIG) + len(WEIGHTS)
    assert not server.fetched
    with closing(hub.download("gpt2")) as work:
        halfway = next(progress for progress in work if progress.done > 1_000_000)
    assert halfway.done < halfway.total
    assert not hub.is_cached("gpt2")
    assert not list(tmp_path.rglob("*.incomplete"))

    server.may_finish.set()
    folder = finish(hub.download("gpt2"))
    assert (folder / "model.safetensors").read_bytes() == WEIGHTS
    assert set(server.fetched) == {"config.json", "model.safetensors"}
    server.files.clear()
    assert (hub.download_size("gpt2"), finish(hub.download("gpt2"))) == (0, folder)


def test_a_classifier_is_refused_before_its_weights_are_fetched(server):
    server.files["config.json"] = b'{"architectures": ["BertForSequenceClassification"]}'
    with pytest.raises(ExplorerError, match="classifier"):
        finish(hub.download("gpt2"))
    assert server.fetched == ["config.json"]


@pytest.mark.parametrize("name", ["no/such", "gtp2", "runs/model.pth", ""])
def test_an_unknown_name(name):
    with pytest.raises(ExplorerError, match="no such"):
        hub.download_size(name)


def test_no_network(server, monkeypatch):
    server.shutdown()
    server.server_close()
    with pytest.raises(ExplorerError, match="cannot be reached"):
        hub.download_size("gpt2")
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(ExplorerError, match="HF_HUB_OFFLINE"):
        finish(hub.download("gpt2"))
