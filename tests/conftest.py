import json
import os

import hypothesis
import pytest
import tiktoken.load
from huggingface_hub import try_to_load_from_cache

from llmexplorer import ExplorerError, get_tokenizer
from llmexplorer.cli.main import main
from tests.support import SHARED_DATA, Outcome

os.environ["QT_QPA_PLATFORM"] = "offscreen"
os.environ["TIKTOKEN_CACHE_DIR"] = str(SHARED_DATA / "tiktoken-cache")

hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(hypothesis.HealthCheck),
)
hypothesis.settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--fail-on-skip", action="store_true", help="count a skip as a failure")


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if reporter and reporter.stats.get("skipped") and session.config.getoption("--fail-on-skip"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(autouse=True)
def isolated(tmp_path_factory, monkeypatch):
    """Each test has its own cache, settings and temporary folder, and tiktoken never downloads."""
    home = tmp_path_factory.mktemp("home")
    (home / "tmp").mkdir()
    monkeypatch.setenv("LLMEXPLORER_CACHE_DIR", str(home / "cache"))
    monkeypatch.setenv("LLMEXPLORER_CONFIG_DIR", str(home / "config"))
    monkeypatch.setenv("TMPDIR", str(home / "tmp"))
    monkeypatch.setattr("tempfile.tempdir", None)
    monkeypatch.delenv("LLMEXPLORER_CACHE_SIZE", raising=False)
    monkeypatch.setattr(tiktoken.load, "read_file", lambda url: pytest.fail(f"fetched {url}"))
    monkeypatch.setattr("requests.get", lambda url, **_: pytest.fail(f"fetched {url}"))


@pytest.fixture
def shared_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("the reference data in ../shared/data is absent")
    return SHARED_DATA


@pytest.fixture
def verdict(shared_data):
    return shared_data / "the-verdict.txt"


@pytest.fixture
def write(tmp_path):
    def write_file(content, name="text.txt"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write_file


@pytest.fixture
def cli(capsys):
    def run(*arguments):
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        return Outcome(status, *capsys.readouterr())

    return run


@pytest.fixture
def cli_json(cli):
    def run(*arguments):
        outcome = cli(arguments[0], "--json", *arguments[1:])
        assert outcome.status == 0, outcome.err
        return json.loads(outcome.out)

    return run


@pytest.fixture(scope="session")
def from_hub():
    def tokenizer_file(name):
        try:
            get_tokenizer(name)
        except ExplorerError as error:
            pytest.skip(str(error))
        return try_to_load_from_cache(name, "tokenizer.json")

    return tokenizer_file
