"""The Corpus page's code is loaded before anyone asks for the page."""

from llmexplorer.gui.shell import preloading


def test_the_corpus_page_is_imported_but_not_built(launch, monkeypatch):
    imported, plain_import = [], preloading.import_module
    monkeypatch.setattr(preloading, "_FIRST_PAUSE_MS", 1)
    monkeypatch.setattr(preloading, "_PAUSE_MS", 1)
    monkeypatch.setattr(
        preloading, "import_module", lambda name: imported.append(plain_import(name).__name__)
    )
    app = launch()
    app.wait(lambda: "llmexplorer.gui.pages.corpus.page" in imported)
    assert "llmexplorer.gui.pages.corpus.statistics" in imported
    assert app.window.bench.count() == 1
