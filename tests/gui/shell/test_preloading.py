"""The Corpus page's code is loaded before anyone asks for the page."""

from PySide6.QtWidgets import QWidget

from llmexplorer.gui.shell import workbench
from llmexplorer.gui.state.running.jobs import Job


def test_the_corpus_page_is_imported_but_not_built(launch, monkeypatch):
    imported, plain_import = [], workbench.import_module
    monkeypatch.setattr(workbench, "_FIRST_PAUSE_MS", 1)
    monkeypatch.setattr(workbench, "_PAUSE_MS", 1)
    monkeypatch.setattr(
        workbench, "import_module", lambda name: imported.append(plain_import(name).__name__)
    )
    app = launch()
    app.wait(lambda: "llmexplorer.gui.pages.corpus.page" in imported)
    assert "llmexplorer.gui.pages.corpus.statistics" in imported
    assert app.window.bench.count() == 1


def test_nothing_is_imported_while_a_job_runs(qtbot, monkeypatch):
    imported, looks, window = [], [], QWidget()
    qtbot.addWidget(window)
    monkeypatch.setattr(workbench, "_FIRST_PAUSE_MS", 1)
    monkeypatch.setattr(workbench, "_PAUSE_MS", 1)
    monkeypatch.setattr(workbench, "import_module", imported.append)
    monkeypatch.setattr(Job, "running", property(lambda job: looks.append(job) or True))
    Job(window)
    workbench.preload_pages(window)
    qtbot.waitUntil(lambda: len(looks) >= 3)
    assert imported == []
    monkeypatch.setattr(Job, "running", False)
    qtbot.waitUntil(lambda: "llmexplorer.gui.pages.corpus.page" in imported)
