"""Bring corpora into the state, growing as they load; and go back if that fails or is cancelled."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace

from PySide6.QtCore import QObject, Signal

from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.work import Progress, Work, finish
from llmexplorer.core.corpus import places
from llmexplorer.core.corpus.building import corpus_of_text
from llmexplorer.core.corpus.corpus import Corpus, Request
from llmexplorer.core.corpus.loading import load
from llmexplorer.core.sampling.spec import SamplingSpec
from llmexplorer.core.tokenizers.registry import Choice, load_tokenizer
from llmexplorer.core.workspace import Position
from llmexplorer.gui.state.jobs import Job
from llmexplorer.gui.state.state import State

_TOKENIZED_AT_ONCE = 30_000  # characters: a few milliseconds

Bookmark = tuple[int, int]
Callback = Callable[[], object]


@dataclass
class _Attempt:
    tokenizer: Choice | None
    request: Request | None = None
    bookmark: Bookmark | None = None  # where to scroll, once that much is there
    then: Callback | None = None
    is_showing: bool = False  # the state's corpus is an earlier stage of this one


class Opener(QObject):
    refused = Signal(object, object)  # the Request or None, and the ExplorerError

    def __init__(self, parent: QObject, state: State) -> None:
        super().__init__(parent)
        self._state = state
        self._attempt = _Attempt(None)
        self._before: tuple[Corpus, SamplingSpec, Position] | None = None
        self.job = Job(self)
        self.job.progressed.connect(self._show_partial)
        self.job.failed.connect(self._refuse)
        self.job.ended.connect(self._go_back)
        state.requests.switch_tokenizer.connect(self.switch_tokenizer)

    @property
    def tokenizer(self) -> Choice:
        """The one in use, or the one that is on its way."""
        return (self.job.running and self._attempt.tokenizer) or self._state.corpus.tokenizer

    def open(
        self, request: Request, bookmark: Bookmark | None = None, then: Callback | None = None
    ) -> None:
        self._begin(_Attempt(request.tokenizer, request, bookmark, then))
        self.job.start(load(request, interactive=True), self._finish)

    def reopen(self) -> None:
        if request := self._state.corpus.request:
            self.open(request, self._bookmark())

    def switch_tokenizer(self, choice: Choice) -> None:
        """The same text, at the same place."""
        corpus, attempt = self._state.corpus, self._attempt
        if self.job.running and attempt.request and not attempt.is_showing:
            self.open(replace(attempt.request, tokenizer=choice), attempt.bookmark, attempt.then)
        elif corpus.request:
            self.open(replace(corpus.request, tokenizer=choice), self._bookmark())
        else:
            self.show_text(corpus.source_text, corpus.name, choice, self._bookmark())

    def show_text(
        self,
        text: str,
        name: str,
        choice: Choice | None = None,
        bookmark: Bookmark | None = None,
        then: Callback | None = None,
    ) -> None:
        shown, choice = self._state.corpus, choice or self.tokenizer
        is_same_tokenizer = choice is shown.tokenizer
        is_edit = is_same_tokenizer and not shown.request and shown.name == name and not then
        self._begin(_Attempt(choice, None, bookmark, then, is_showing=is_edit))
        if is_same_tokenizer and len(text) <= _TOKENIZED_AT_ONCE:
            self._finish(finish(_corpus_of(text, name, choice)))
            self.job.cancel()
        else:
            self.job.start(_corpus_of(text, name, choice), self._finish)

    def _bookmark(self) -> Bookmark | None:
        corpus, top = self._state.corpus, self._state.visible.start
        return places.bookmark(corpus, top) if top < len(corpus) else None

    def _begin(self, attempt: _Attempt) -> None:
        state, self._attempt = self._state, attempt
        if state.corpus.complete:
            self._before = state.corpus, state.spec, state.position
        state.requests.notice.emit(None)

    def _show_partial(self, progress: Progress) -> None:
        corpus = progress.partial
        if corpus and not (self._attempt.is_showing and len(corpus) <= len(self._state.corpus)):
            self._show(corpus)

    def _show(self, corpus: Corpus) -> None:
        attempt, state = self._attempt, self._state
        is_new, attempt.is_showing = not attempt.is_showing, True
        state.set_corpus(corpus, continues=not is_new)
        if is_new and corpus.made_with:
            state.change_spec(**asdict(corpus.made_with))
        if attempt.bookmark and len(corpus):
            token_index = places.token_at_bookmark(corpus, attempt.bookmark)
            if corpus.complete or token_index < len(corpus) - 1:
                attempt.bookmark = None
                state.go_to_position(Position(token_index, token_index, word=state.word))

    def _finish(self, corpus: Corpus) -> None:
        self._before = None
        self._show(corpus)
        if self._attempt.then:
            self._attempt.then()

    def _refuse(self, error: ExplorerError) -> None:
        self._go_back()
        self.refused.emit(self._attempt.request, error)

    def _go_back(self) -> None:
        before, self._before, state = self._before, None, self._state
        if before and before[0] is not state.corpus:
            was_an_export = state.corpus.made_with is not None
            state.set_corpus(before[0])
            if was_an_export:
                state.change_spec(**asdict(before[1]))
            state.go_to_position(before[2])


def _corpus_of(text: str, name: str, choice: Choice) -> Work[Corpus]:
    tokenizer = yield from load_tokenizer(choice)
    return (yield from corpus_of_text(text, tokenizer, name=name))
