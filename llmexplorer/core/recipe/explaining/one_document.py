"""The rule that names one document."""

from llmexplorer.core.base.work import Work
from llmexplorer.core.cache.results import ResultCache
from llmexplorer.core.columns.registry import RECORD
from llmexplorer.core.columns.rules import holds
from llmexplorer.core.corpus.documents import text_length
from llmexplorer.core.recipe.explaining.drop_rules import rule_for_file, rule_for_text


def rule_for_document(cache: ResultCache, document: int) -> Work[str]:
    """Names it by its place, which edits leave alone. One that shares that is named by its text."""
    corpus = cache.corpus
    place = rule_for_file(corpus, corpus.document(document).start)
    if record := (yield from RECORD.values(cache)).of_document(document):
        place += f" and record = {record}"
    holding = yield from holds(cache, place)
    if holding[document] and holding.sum() == 1:
        return place
    return rule_for_text(corpus, document, text_length(corpus, document))
