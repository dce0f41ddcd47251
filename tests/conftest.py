import json
import os

import hypothesis
import pytest
import tiktoken.load
import tqdm
from huggingface_hub import try_to_load_from_cache

from llmexplorer import ExplorerError, get_tokenizer
from llmexplorer.cli.main import main
from tests.support import ROOT, SHARED_DATA, Outcome

os.environ["QT_QPA_PLATFORM"] = "offscreen"
os.environ["TIKTOKEN_CACHE_DIR"] = str(SHARED_DATA / "tiktoken-cache")
tqdm.tqdm.monitor_interval = 0  # or a download or a trainer leaves a thread, which fails a test

hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(hypothesis.HealthCheck),
)
hypothesis.settings.load_profile("seeded")

# `make quick` leaves out the tests whose path under tests/ starts with one of these...
SLOW = (
    "cli/test_process.py",
    "cli/test_reporting.py",
    "cli/test_score.py",
    "cluster/",
    "core/analysis/test_documents_and_files.py",
    "core/analysis/test_search.py",
    "core/analysis/test_prefilter.py",
    "core/bpe/test_history.py",
    "core/bpe/test_trace.py",
    "core/building/test_parts.py",
    "core/exports/",
    "core/model/",
    "core/recipe/splits/test_splitting_and_mixing.py",
    "core/sources/finding/test_splits.py",
    "core/sources/records/test_json_records.py",
    "core/sources/records/test_table_records.py",
    "core/sources/templates/test_real_chat_templates.py",
    "core/sources/templates/test_templates.py",
    "core/sources/unpacking/test_containers.py",
    "core/sources/unpacking/test_encodings.py",
    "core/test_lesson_claims.py",
    "core/tokenizers/",
    "core/trial/",
    "formats/test_samples.py",
    "gui/",
    "test_installation.py",
    "test_loading_batches.py",
    "test_manual.py",
    "test_transformers_dataset.py",
)
# ...except these, which stand for their area.
QUICK = (
    "cluster/test_cluster.py::test_a_port_that_says_nothing",
    "core/exports/formats/test_megatron.py",
    "core/exports/reading/test_reopening.py",
    "core/exports/writing/test_export.py",
    "core/tokenizers/hugging_face/test_special_tokens.py",
    "core/tokenizers/test_gpt2.py::test_every_token_is_tiktokens",
    "core/tokenizers/test_gpt2.py::test_the_interface_is_tiktokens",
    "core/tokenizers/test_word_rules.py",
    "gui/pages/corpus/test_corpus_page.py",
    "gui/pages/sampling/test_batches.py",
    "gui/pages/words/test_compare.py",
    "gui/shell/dialogs/test_exporting_recipes.py",
    "gui/shell/reading/test_suggested_template.py",
    "gui/state/test_jobs.py",
    "gui/state/test_ownership.py",
    "gui/test_main_job.py",
    "gui/test_tour.py",
    "gui/text/test_looks.py",
    "gui/widgets/test_tables.py",
)


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: left out of `make quick`")


def pytest_ignore_collect(collection_path, config):
    """A quick run does not even import the files that hold only slow tests."""
    name = collection_path.as_posix().removeprefix(f"{ROOT.as_posix()}/tests/")
    is_slow_file = collection_path.name.startswith("test_") and name.startswith(SLOW)
    if config.option.markexpr == "not slow" and is_slow_file:
        return not any(entry.startswith(name) for entry in QUICK)
    return None


def pytest_itemcollected(item):
    name = item.nodeid.removeprefix("tests/")
    if name.startswith(SLOW) and not name.startswith(QUICK):
        item.add_marker(pytest.mark.slow)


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
