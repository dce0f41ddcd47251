"""Hub names and the Hub's cache. The network is never asked: the cache and the Hub are ours."""

import json
from types import SimpleNamespace

import pytest
from huggingface_hub import constants, errors

from llmexplorer import ExplorerError, get_tokenizer
from llmexplorer.core.tokenizers import registry
from tests.support import BERT, SAMPLE, SMALL

DEFINITION = {
    "version": "1.0",
    "added_tokens": [
        {"id": 2, "content": "</s>", "special": True}
        | dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized"], False)
    ],
    "pre_tokenizer": {"type": "Whitespace"},
    "model": {"type": "WordLevel", "vocab": {"?": 0, "a": 1, "</s>": 2}, "unk_token": "?"},
}
ALONE = {"tokenizer.json": DEFINITION}
WITH_CONFIG = ALONE | {"tokenizer_config.json": {"eos_token": "a", "added_tokens_decoder": {}}}


def hub_error(kind):
    """An error of the client's, made without the arguments that differ between its versions."""
    return kind.__new__(kind)


@pytest.fixture(autouse=True)
def hub(monkeypatch, tmp_path):
    """An empty cache, and a Hub that gives each file's entry in `answers`: a path or an error."""
    hub = SimpleNamespace(answers={}, asked=[])

    def download(name, file_name, revision=None):
        hub.asked.append(name)
        answer = hub.answers.get(file_name, ConnectionError())
        if isinstance(answer, Exception):
            raise answer
        return str(answer)

    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(registry, "_loaded", {})
    monkeypatch.chdir(tmp_path)
    return hub


@pytest.fixture
def put_in_cache(write):
    def put(name, files):
        folder, commit = "hub/models--" + name.replace("/", "--"), "0" * 40
        write(commit, f"{folder}/refs/main")
        for file_name, content in files.items():
            write(json.dumps(content), f"{folder}/snapshots/{commit}/{file_name}")

    return put


@pytest.mark.parametrize(("files", "end_of_text"), [(WITH_CONFIG, 1), (ALONE, 2)])
@pytest.mark.parametrize("name", ["some/model", "bert-base-uncased"])
def test_what_is_cached_works_offline(
    hub, put_in_cache, monkeypatch, caplog, name, files, end_of_text
):
    put_in_cache(name, files)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    tokenizer = get_tokenizer(name)
    assert (tokenizer.encode("a b"), tokenizer.end_of_text) == ([1, 0], end_of_text)
    assert ("end-of-text token is chosen by name" in caplog.text) == (files == ALONE)
    assert "Downloading" not in caplog.text
    assert hub.asked == []


def test_what_is_not_cached_names_offline_mode(hub, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(ExplorerError, match="HF_HUB_OFFLINE"):
        get_tokenizer("some/model")
    assert hub.asked == []


def test_a_model_may_lack_a_configuration_but_a_lost_one_is_an_error(hub, write):
    hub.answers["tokenizer.json"] = write(json.dumps(DEFINITION), "model/tokenizer.json")
    hub.answers["tokenizer_config.json"] = errors.LocalEntryNotFoundError("no answer")
    with pytest.raises(ExplorerError, match="Cannot download"):
        get_tokenizer("some/model")
    hub.answers["tokenizer_config.json"] = hub_error(errors.EntryNotFoundError)
    assert get_tokenizer("some/model").end_of_text == 2


def test_a_chat_template_in_its_own_file_is_fetched_for_a_cached_model(
    hub, put_in_cache, monkeypatch, caplog, write
):
    put_in_cache("some/model", WITH_CONFIG)
    assert get_tokenizer("some/model").chat_settings is None  # the Hub does not answer
    assert "Cannot download the chat template of some/model" in caplog.text

    def download(name, file_name, revision):
        hub.asked.append(file_name)
        return write("{{ messages }}", f"hub/models--some--model/snapshots/{revision}/{file_name}")

    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    hub.asked.clear()
    for _ in range(2):
        registry._loaded.clear()
        settings = get_tokenizer("some/model").chat_settings
        assert settings["chat_template"] == settings["tool_use_template"] == "{{ messages }}"
    assert hub.asked == ["chat_template.jinja", "additional_chat_templates/tool_use.jinja"]


def test_the_map_of_special_tokens_is_fetched_where_it_counts(put_in_cache, monkeypatch, write):
    config = {"eos_token": "a", "chat_template": "x"}
    put_in_cache("some/model", ALONE | {"tokenizer_config.json": config})

    def download(name, file_name, revision):
        assert file_name == "special_tokens_map.json"
        path = f"hub/models--some--model/snapshots/{revision}/{file_name}"
        return write(json.dumps({"eos_token": "?"}), path)

    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    assert get_tokenizer("some/model").end_of_text == 0


def test_a_model_without_a_chat_template_is_asked_for_it_once(hub, put_in_cache, caplog):
    put_in_cache("some/model", WITH_CONFIG)
    from_a_mirror = errors.LocalEntryNotFoundError("no answer")
    from_a_mirror.__cause__ = OSError()
    from_a_mirror.__cause__.response = SimpleNamespace(status_code=404)
    hub.answers["chat_template.jinja"] = from_a_mirror
    for _ in range(2):
        registry._loaded.clear()
        assert get_tokenizer("some/model").chat_settings is None
    assert hub.asked == ["some/model"]
    assert "Cannot" not in caplog.text


def test_a_gated_model_asks_for_a_token(hub):
    hub.answers["tokenizer_config.json"] = hub_error(errors.GatedRepoError)
    with pytest.raises(ExplorerError, match=r"it is gated.*HF_TOKEN"):
        get_tokenizer("some/model")


def test_a_failed_download_says_how_to_supply_the_file(cli):
    outcome = cli("info", SAMPLE, "--tokenizer", "nobody/nothing")
    assert outcome.status == 1
    assert "save tokenizer.json" in outcome.err


def test_a_name_without_an_owner_is_fetched_with_it(hub, write):
    hub.answers["tokenizer.json"] = write(json.dumps(DEFINITION), "model/tokenizer.json")
    hub.answers["tokenizer_config.json"] = write("{}", "model/tokenizer_config.json")
    tokenizer = get_tokenizer("bert-base-uncased")
    assert {*hub.asked, tokenizer.name, tokenizer.source} == {BERT}
    assert registry.is_a_name(tokenizer.source)


def test_an_export_made_with_a_short_name_reopens(put_in_cache, cli_json):
    put_in_cache("bert-base-uncased", WITH_CONFIG)
    cli_json("export", SAMPLE, "-o", "x.pt", "--tokenizer", "bert-base-uncased", *SMALL)
    registry._loaded.clear()
    assert cli_json("info", "x.pt")["tokenizer"] == BERT


def test_a_folder_named_like_a_model_stays_a_folder(hub, write, cli_json, monkeypatch, tmp_path):
    write(json.dumps(DEFINITION), "t5-small/tokenizer.json")
    cli_json("export", SAMPLE, "-o", "x.pt", "--tokenizer", "t5-small", *SMALL)
    monkeypatch.chdir(tmp_path / "t5-small")
    assert cli_json("info", tmp_path / "x.pt")["tokenizer"] == "t5-small"
    assert hub.asked == []


@pytest.mark.parametrize("name", ["gtp2", "cl100k", "bert-base", "tiny.json", "saved/tiny.json"])
def test_a_mistyped_name_is_refused_without_the_network(hub, name):
    with pytest.raises(ExplorerError, match=f"no tokenizer or file named {name}.*cl100k_base"):
        get_tokenizer(name)
    assert hub.asked == []
