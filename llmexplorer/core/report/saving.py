"""Write a report, and never over a source."""

from pathlib import Path

from llmexplorer.core.base.disk.safe_writing import write_whole
from llmexplorer.core.base.errors import ExplorerError, SettingError
from llmexplorer.core.base.work import Work
from llmexplorer.core.corpus.corpus import Corpus, refuse_sources
from llmexplorer.core.recipe.settings import Recipe
from llmexplorer.core.report.findings import gather
from llmexplorer.core.report.page import page_of
from llmexplorer.core.sampling.spec import SamplingSpec


def refuse_as_target(path: Path, may_replace: bool) -> None:
    if path.suffix.lower() not in (".html", ".htm"):
        raise SettingError(f"A report is a web page, so its name ends in .html. {path} does not.")
    if path.exists() and not may_replace:
        raise ExplorerError(f"{path} already exists. Choose another name, or give --force.")


def report_bytes(corpus: Corpus, recipe: Recipe, spec: SamplingSpec) -> Work[bytes]:
    return page_of((yield from gather(corpus, recipe, spec)))


def save_report(corpus: Corpus, recipe: Recipe, spec: SamplingSpec, path: Path) -> Work[list[str]]:
    """Returns the warnings, which the page has too."""
    refuse_sources(corpus, path, test_sets=recipe.decontaminate)
    findings = yield from gather(corpus, recipe, spec)
    write_whole(path, page_of(findings))
    return findings.warnings
