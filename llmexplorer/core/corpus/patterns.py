"""Name the document of a corpus on which a pattern ran away."""

from llmexplorer.core.base.errors import SettingError
from llmexplorer.core.base.patterns import bare_syntax, compile_pattern, seconds_for, stopped
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.corpus.places import place_of

__all__ = ["Runaway", "bare_syntax", "compile_pattern", "seconds_for"]


class Runaway(Exception):
    """A pattern ran out of time at `place`, which its catcher can turn into a document."""

    def __init__(self, source: str, seconds: float, place: int) -> None:
        self.source, self.seconds, self.place = source, seconds, place

    def for_users(self, corpus: Corpus, document: int) -> SettingError:
        place = place_of(corpus, corpus.document(document).start)
        within = f"record {place.record}" if place.record else f"line {place.line}"
        return stopped(self.source, self.seconds, f"document {document} ({place.source}, {within})")
