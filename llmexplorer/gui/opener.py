"""Bring corpora into the state: from files, from typed text, and again when they change on disk."""

from collections.abc import Callable
from dataclasses import asdict, replace

from PySide6.QtCore import QObject, QTimer, Signal

from llmexplorer.core.corpus import places
from llmexplorer.core.corpus.building import TYPED_NAME, corpus_of_text
from llmexplorer.core.corpus.corpus import Corpus, Request
from llmexplorer.core.corpus.loading import load
from llmexplorer.core.errors import ExplorerError
from llmexplorer.core.resources import SAMPLE_NAME, resource
from llmexplorer.core.tokenizers.base import Tokenizer
from llmexplorer.core.tokenizers.registry import Choice, load_tokenizer
from llmexplorer.core.work import Progress, finish, one_step
from llmexplorer.gui.jobs import Job
from llmexplorer.gui.state import Notice, State

_TOKENIZED_AT_ONCE = 30_000  # characters: a few milliseconds
_WATCH_INTERVAL_MS = 2000
_FILES_PER_INTERVAL = 2000  # larger folders are looked at less often

Bookmark = tuple[int, int]


def sample_text() -> str:
    return resource(SAMPLE_NAME).read_text(encoding="utf-8")


class Opener(QObject):
    opened = Signal(object)  # the Request, once its corpus is complete
    refused = Signal(object, object)  # the Request, and the ExplorerError
    scroll_requested = Signal(object)  # a token index

    def __init__(self, parent: QObject, state: State) -> None:
        super().__init__(parent)
        self._state = state
        self._request: Request | None = None  # the one being opened
        self._fallback: tuple[Corpus, int] | None = None  # what was open before, and where
        self._showing_partial = False
        self._bookmark: Bookmark | None = None
        self._then: Callable[[], object] | None = None
        self.job = Job(self)
        self.job.progressed.connect(self._show_partial)
        self.job.failed.connect(self._refuse)
        self.job.ended.connect(self._fall_back)
        state.tokenizer_requested.connect(self.switch_tokenizer)
        self._watch = Job(self)
        self._watch_timer = QTimer(self, singleShot=True)
        self._watch_timer.timeout.connect(self._look_at_sources)

    def open(
        self,
        request: Request,
        bookmark: Bookmark | None = None,
        then: Callable[[], object] | None = None,
    ) -> None:
        self._begin(request, bookmark, then)
        self.job.start(load(request, interactive=True), self._finish)

    def reopen(self, **changes: object) -> None:
        """The same sources with other options, at the same place in the text."""
        if request := self._state.corpus.request:
            self.open(replace(request, **changes), self.current_bookmark())  # type: ignore[arg-type]

    def switch_tokenizer(self, choice: Choice) -> None:
        """The same text, at the same place."""
        corpus, bookmark = self._state.corpus, self.current_bookmark()
        if corpus.request:
            self.reopen(tokenizer=choice)
            return
        self._begin(None, None, None)
        text, name = corpus.source_text, corpus.name
        self.job.start(
            load_tokenizer(choice), lambda new: self.show_text(text, name, new, bookmark)
        )

    def show_text(
        self,
        text: str,
        name: str,
        tokenizer: Tokenizer | None = None,
        bookmark: Bookmark | None = None,
    ) -> None:
        is_edit = not self._state.corpus.request and name == self._state.corpus.name == TYPED_NAME
        self.job.cancel()
        self._begin(None, bookmark, None)
        work = corpus_of_text(text, tokenizer or self._state.corpus.tokenizer, name=name)

        def show(corpus: Corpus) -> None:
            self._showing_partial = is_edit and tokenizer is None  # an edit keeps the place
            self._finish(corpus)

        if len(text) <= _TOKENIZED_AT_ONCE:
            show(finish(work))
        else:
            self.job.start(work, show)

    def current_bookmark(self) -> Bookmark | None:
        corpus, top = self._state.corpus, self._state.visible.start
        return places.bookmark(corpus, top) if top < len(corpus) else None

    def _begin(
        self, request: Request | None, bookmark: Bookmark | None, then: Callable[[], object] | None
    ) -> None:
        if self._state.corpus.complete:
            self._fallback = self._state.corpus, self._state.visible.start
        self._request, self._bookmark, self._then = request, bookmark, then
        self._showing_partial = False
        self._watch.cancel()
        self._watch_timer.stop()
        self._state.noticed.emit(None)

    def _show_partial(self, progress: Progress) -> None:
        corpus = progress.partial
        if corpus and not (self._showing_partial and len(corpus) <= len(self._state.corpus)):
            self._show(corpus)

    def _show(self, corpus: Corpus) -> None:
        self._state.set_corpus(corpus, continues=self._showing_partial)
        if corpus.made_with and not self._showing_partial:
            self._state.change_spec(**asdict(corpus.made_with))
        self._showing_partial = True
        if self._bookmark and len(corpus):
            token_index = places.token_at_bookmark(corpus, self._bookmark)
            if corpus.complete or token_index < len(corpus) - 1:
                self._bookmark = None
                self.scroll_requested.emit(token_index)

    def _finish(self, corpus: Corpus) -> None:
        self._fallback = None
        self._show(corpus)
        self._watch_again()
        if self._then:
            self._then()
        if self._request:
            self.opened.emit(self._request)

    def _refuse(self, error: ExplorerError) -> None:
        self._fall_back()
        self.refused.emit(self._request, error)

    def _fall_back(self) -> None:
        """After a failure or Cancel, the corpus that was open is open still."""
        fallback, self._fallback = self._fallback, None
        if fallback and fallback[0] is not self._state.corpus:
            self._state.set_corpus(fallback[0])
            self.scroll_requested.emit(fallback[1])
        self._watch_again()

    def _watch_again(self) -> None:
        if listing := self._state.corpus.listing:
            rounds = 1 + len(listing.files) // _FILES_PER_INTERVAL
            self._watch_timer.start(_WATCH_INTERVAL_MS * rounds)

    def _look_at_sources(self) -> None:
        self._watch.start(one_step("Looking", self._state.corpus.changed_on_disk), self._tell)

    def _tell(self, changed: bool) -> None:
        if changed and (request := self._state.corpus.request):
            text = f"{request.title} has changed on disk. You are looking at it as it was."
            self._state.noticed.emit(Notice(text, "warning", "Reload", self.reopen))
        else:
            self._watch_again()
