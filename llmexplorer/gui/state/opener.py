"""Bring corpora into the state, growing as they load; go back if that fails or is cancelled."""

import re
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import NamedTuple

from PySide6.QtCore import QObject, Signal

from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.parallel.processes import in_process
from llmexplorer.core.base.resources import SAMPLE_NAME, is_shipped
from llmexplorer.core.base.work import Progress, finish
from llmexplorer.core.corpus import places
from llmexplorer.core.corpus.corpus import TYPED_NAME, Corpus
from llmexplorer.core.edits.registry import EDIT_SETTINGS, settings_for
from llmexplorer.core.opening import NAMED_VALIDATION, Opened, OpenRequest, Policy, open_anything
from llmexplorer.core.plan.presets import fitting_spec, is_large, suits
from llmexplorer.core.recipe.overriding import SAMPLING_SETTINGS, with_settings
from llmexplorer.core.recipe.settings import Recipe
from llmexplorer.core.sampling.spec import SamplingSpec
from llmexplorer.core.tokenizers.registry import Choice
from llmexplorer.core.workspace import Position, Workspace, WorkspaceCorpus
from llmexplorer.gui.state.keeping.shelf import Shelf
from llmexplorer.gui.state.keeping.unfinished import Unfinished
from llmexplorer.gui.state.running.jobs import Job
from llmexplorer.gui.state.state import State

_TOKENIZED_AT_ONCE = 30_000  # characters: a few milliseconds
_SHOWN_ONLY_WHOLE = 50_000  # tokens: once all of so short a text is read, the end is a moment away
_WORD_AMONG = 200  # tokens at the start
# The window asks where a command assumes, and one setting changes at a time, so some lie idle.
_POLICY = Policy(in_process, with_snapshots=True, may_assume=False, refuses_idle_options=False)

Bookmark = tuple[int, int]
Callback = Callable[[Opened], object]


@dataclass
class _Attempt:
    request: OpenRequest
    bookmark: Bookmark | None = None  # where to scroll, once that much is there
    then: Callback | None = None
    keeps_zoom: bool = False  # whatever a workspace says
    is_showing: bool = False  # the state's corpus is an earlier stage of this one
    keeps_recipe: bool = False  # it opens the same text again, perhaps with more
    sets_edits: bool = False  # which whoever asked for the opening did not name
    spec_at_start: SamplingSpec | None = None  # what differs from it was set during the wait
    has_its_spec: bool = False  # the present one, although it is another corpus
    kept: Workspace | None = None  # what the user gave this corpus the last time
    resumed: Unfinished | None = None  # by the start of the app, and not by the user
    is_done: bool = False


class _Before(NamedTuple):
    corpus: Corpus
    spec: SamplingSpec
    position: Position
    recipe: Recipe
    fitted: SamplingSpec | None


def _absolute(paths: Iterable[Path]) -> tuple[Path, ...]:
    return tuple(map(Path.absolute, paths))


def _opens_at_once(saved: Workspace) -> bool:
    request = saved.request
    is_short = not request.paths and len(saved.text) <= _TOKENIZED_AT_ONCE
    return is_short and request.tokenizer == "gpt2" and not request.reading.edits


def _longest_early_word(corpus: Corpus) -> str:
    text = corpus.text(0, min(len(corpus), _WORD_AMONG))
    return max(re.findall(r" ?\w{1,24}", text), key=len, default="")


class Opener(QObject):
    refused = Signal(object, object)  # the OpenRequest, and the Problem
    edited = Signal(object)  # the LoadRequest of files whose edits are not those they came with

    def __init__(
        self, parent: QObject, state: State, may_replace_typed_text: Callable[[], bool]
    ) -> None:
        super().__init__(parent)
        self._state = state
        self._attempt = _Attempt(OpenRequest())
        self._before: _Before | None = None
        self._shelf = Shelf()
        self._fitted: SamplingSpec | None = None  # the state's, until the user chooses another
        self._may_replace_typed_text = may_replace_typed_text
        self.job = Job(self)
        self.job.progressed.connect(self._show_partial)
        self.job.failed.connect(self._refuse)
        self.job.ended.connect(self._go_back)
        state.requests.switch_tokenizer.connect(self.switch_tokenizer)
        state.requests.return_to_tokenizer.connect(self.switch_tokenizer)
        state.requests.load_validation_files.connect(self._load_validation_files)
        state.requests.apply_edits.connect(self._apply_edits)
        state.requests.choose_files.connect(self._choose_files)
        state.sampling_changed.connect(self._follow_share)

    @property
    def tokenizer(self) -> Choice:
        """The one in use, or the one that is on its way."""
        return self._attempt.request.tokenizer if self.job.running else self._state.corpus.tokenizer

    @property
    def request(self) -> OpenRequest:
        """Returns what is being opened, or was last."""
        return self._attempt.request

    def open(
        self,
        request: OpenRequest,
        bookmark: Bookmark | None = None,
        then: Callback | None = None,
    ) -> None:
        request = replace(request, usual_tokenizer=self.tokenizer)
        self._start(self._attempt_at(request, bookmark, then, keeps_zoom=False))

    def _attempt_at(
        self,
        request: OpenRequest,
        bookmark: Bookmark | None,
        then: Callback | None,
        keeps_zoom: bool,
    ) -> _Attempt:
        is_same_text = self._is_shown(request) or self._adds_to_shown(request)
        held_out = self._state.recipe.validation_from
        if is_same_text and held_out and "validation_from" not in request.overrides:
            request = request.with_changes({"validation_from": held_out})
        attempt = _Attempt(request, bookmark, then, keeps_zoom, keeps_recipe=is_same_text)
        kept = attempt.kept = self._shelf.get(request.paths, request.text_name)
        earlier = kept.request.reading.edits if kept else ()
        edits = self._state.edits if is_same_text else earlier
        if edits and not request.overrides.keys() & set(EDIT_SETTINGS):
            attempt.request = request.with_changes(settings_for(edits))
            attempt.sets_edits = True
        return attempt

    def _start(self, attempt: _Attempt) -> None:
        self._begin(attempt)
        self.job.start(open_anything(attempt.request, _POLICY), self._finish)

    def resume(self, left: Unfinished, then: Callback, saved: Workspace | None = None) -> None:
        """Opens what the last session left. If that is `saved`, a short text is there at once."""
        attempt = replace(self._attempt_at(left.request, None, then, True), resumed=left)
        if saved and _opens_at_once(saved):
            self._begin(attempt)
            self._finish(finish(open_anything(attempt.request)))
        else:
            self._start(attempt)

    @property
    def has_yet_to_resume(self) -> bool:
        """Whether the latest opening is that of the last session, and is under way or given up."""
        return self._attempt.resumed is not None and not self._attempt.is_done

    def unfinished(self) -> Unfinished | None:
        """Returns the files that are being opened, with what has been chosen for them so far."""
        attempt, state = self._attempt, self._state
        if not (self.job.running and attempt.request.paths):
            return None
        left = (attempt.resumed or Unfinished(attempt.request))._replace(request=attempt.request)
        if not (attempt.is_showing or attempt.keeps_recipe):  # the state is still another's
            return left
        given = {} if attempt.is_showing else attempt.request.overrides
        spec = None if state.spec == self._fitted else state.spec
        return left._replace(spec=spec, recipe=with_settings(state.recipe, given))

    def shelve(self) -> None:
        """Keeps what the user has chosen for this corpus. A lesson's choices are not the user's."""
        state, corpus = self._state, self._state.corpus
        paths = corpus.request.paths if corpus.request else ()
        is_own = not is_shipped(paths[0]) if paths else corpus.name in (TYPED_NAME, SAMPLE_NAME)
        if is_own and corpus.complete:
            is_as_new = (state.spec, state.recipe, state.edits) == (self._fitted, Recipe(), ())
            kept = replace(state.as_workspace(), position=Position(), view=None, text="")
            self._shelf.put(paths, corpus.name, None if is_as_new else kept)

    def reopen(self) -> None:
        if self._state.corpus.request:
            self.open(self._again(), self._bookmark())

    def switch_tokenizer(self, choice: Choice) -> None:
        """Opens the same text, at the same place."""
        attempt, change = self._attempt, {"tokenizer": choice}
        if self.job.running and attempt.request.paths and not attempt.is_showing:
            self._start(replace(attempt, request=attempt.request.with_changes(change)))
        else:
            self.open(self._again().with_changes(change), self._bookmark())

    def _again(self) -> OpenRequest:
        """Returns what opens the corpus anew, also with the edits that are on their way."""
        request = OpenRequest.again(self._state.corpus)
        is_editing = self._state.is_editing
        return request.with_changes(settings_for(self._state.edits)) if is_editing else request

    def _apply_edits(self) -> None:
        changes = {"tokenizer": self.tokenizer, **settings_for(self._state.edits)}
        bookmark = self._attempt.bookmark if self.job.running else None
        request = OpenRequest.again(self._state.corpus).with_changes(changes)
        held_out = self._state.recipe.validation_from
        if tuple(map(Path, held_out)) != request.validation_paths:  # they are on their way
            request = request.with_changes({"validation_from": held_out})
        self.open(request, bookmark or self._bookmark())
        self._attempt.sets_edits = True

    def show_text(self, text: str, name: str, is_new: bool = False) -> None:
        """Shows a short text at once, and keeps the place if it is an edit of the one shown."""
        shown, request = self._state.corpus, OpenRequest((), {}, text, name, self.tokenizer)
        is_shown = self._is_shown(request) and not is_new
        kept = None if is_new or is_shown else self._shelf.get((), name)
        earlier = kept.request.reading.edits if kept else ()
        if edits := self._state.edits if is_shown else earlier:
            request = request.with_changes(settings_for(edits))
        is_same_tokenizer = request.usual_tokenizer is shown.tokenizer
        attempt = _Attempt(request, is_showing=is_same_tokenizer and is_shown, kept=kept)
        attempt.keeps_recipe = is_shown
        attempt.has_its_spec = bool(text) and text == shown.source_text and not is_shown
        self._begin(attempt)
        if is_same_tokenizer and not request.overrides and len(text) <= _TOKENIZED_AT_ONCE:
            self._finish(finish(open_anything(request)))
            self.job.cancel()
        else:
            self.job.start(open_anything(request), self._finish)

    def _is_shown(self, request: OpenRequest) -> bool:
        shown = self._state.corpus
        if shown.request:
            return _absolute(request.paths) == _absolute(shown.request.paths)
        return not request.paths and request.text_name == shown.name

    def _adds_to_shown(self, request: OpenRequest) -> bool:
        shown = self._state.corpus.request
        if shown is None or not self._state.can_add_paths:
            return False
        return _absolute(request.paths[: len(shown.paths)]) == _absolute(shown.paths)

    def _load_validation_files(self) -> None:
        """Opens the same text at the same place, since those files are a part of the corpus."""
        change = {"validation_from": self._state.recipe.validation_from}
        self.open(self._again().with_changes(change), self._bookmark())

    def _choose_files(self, request: OpenRequest) -> None:
        """The recipe stays, even where a named file joins or leaves the paths."""
        request = request.with_changes(
            {"validation_from": tuple(map(str, request.validation_paths))}
        )
        self._start(_Attempt(request, keeps_recipe=True))

    def _follow_share(self) -> None:
        """A share replaces the files that are named for validation, so they leave the corpus."""
        state, is_opening = self._state, self._before is not None
        if state.spec.validation and state.corpus.has_named_validation and not is_opening:
            request = self._again().with_changes({NAMED_VALIDATION: False})
            self.open(request, self._bookmark())

    def _bookmark(self) -> Bookmark | None:
        corpus, top = self._state.corpus, self._state.visible.start
        return places.bookmark(corpus, top) if top < len(corpus) else None

    def _begin(self, attempt: _Attempt) -> None:
        state, self._attempt = self._state, attempt
        if state.corpus.complete:
            self._before = _Before(
                state.corpus, state.spec, state.position, state.recipe, self._fitted
            )
        attempt.spec_at_start = state.spec
        if not attempt.resumed:  # or it would withdraw why another corpus did not come back
            state.requests.notice.emit(None)

    def _show_partial(self, progress: Progress) -> None:
        corpus = progress.partial
        if not corpus or (progress.fraction >= 1 and len(corpus) <= _SHOWN_ONLY_WHOLE):
            return
        if not self._attempt.is_showing or len(corpus) > len(self._state.corpus):
            with self._state.one_step(is_the_users=False):
                self._show(corpus)

    def _show(self, corpus: Corpus) -> None:
        attempt, state = self._attempt, self._state
        is_new, attempt.is_showing = not attempt.is_showing, True
        if is_new and not attempt.keeps_recipe:
            self.shelve()
            state.take_opened_recipe(Recipe())  # first, or it would be tried on the new corpus
        leaves_an_export = is_new and state.corpus.is_from_token_files
        state.set_corpus(corpus, continues=not is_new)
        if leaves_an_export and state.spec.bos is False:  # that held for its tokens alone
            state.change_spec(bos=None)
        if is_new and isinstance(corpus, WorkspaceCorpus):
            state.take_opened_recipe(corpus.recipe)
        elif is_new:
            recipe = with_settings(state.recipe, attempt.request.overrides)
            state.take_opened_recipe(recipe, can_undo=attempt.keeps_recipe)
        is_another = is_new and not attempt.keeps_recipe
        if is_new and corpus.brought_sampling:
            state.set_spec(corpus.brought_sampling)
            self._fitted = fitting_spec(corpus) if isinstance(corpus, WorkspaceCorpus) else None
        elif not corpus.brought_sampling and (is_another or corpus.complete):
            self._fit_sampling(corpus, is_another)
        if is_new and attempt.resumed:
            self._take_choices(attempt.resumed)
        if is_another:
            state.forget_history()
            if is_large(corpus):
                state.set_word(_longest_early_word(corpus))
        if attempt.bookmark and len(corpus):
            token_index = places.token_at_bookmark(corpus, attempt.bookmark)
            if corpus.complete or token_index < len(corpus) - 1:
                attempt.bookmark = None
                state.go_to_token(token_index)

    def _take_choices(self, left: Unfinished) -> None:
        if left.recipe:
            self._state.take_opened_recipe(left.recipe)
        if left.spec:
            self._state.set_spec(left.spec)

    def _fit_sampling(self, corpus: Corpus, is_another: bool) -> None:
        """The sampling follows the corpus, as it grows or is read anew, until the user sets it."""
        attempt, state, fitted = self._attempt, self._state, fitting_spec(corpus)
        spec, kept = state.spec, attempt.kept
        if attempt.has_its_spec:
            pass
        elif is_another:
            at_start = asdict(attempt.spec_at_start or spec)
            since = {name: value for name, value in asdict(spec).items() if value != at_start[name]}
            spec = replace(kept.spec if kept and suits(kept.spec, corpus) else fitted, **since)
        elif spec == self._fitted:
            spec = fitted
        elif not attempt.keeps_recipe and kept and spec == kept.spec and not suits(spec, corpus):
            spec = fitted  # only its end has shown that
        elif spec.loss == "answers" and corpus.request and not len(corpus.tables.answers):
            spec = replace(spec, loss="all")
        self._fitted = fitted
        if is_another or spec != state.spec:
            state.set_spec(spec)

    def _finish(self, opened: Opened) -> None:
        attempt = self._attempt
        if attempt.request.paths and opened.corpus.is_typed and not self._may_replace_typed_text():
            return
        with self._state.one_step(is_the_users=False):
            self._take(opened)
        attempt.is_done = True
        if attempt.then:
            attempt.then(opened)
        if attempt.sets_edits and opened.corpus.request:
            self.edited.emit(opened.corpus.request)
        if attempt.kept and not attempt.keeps_recipe:
            self._bring_back_recipe(opened.corpus, attempt.kept.recipe)

    def _take(self, opened: Opened) -> None:
        attempt = self._attempt
        self._show(opened.corpus)
        if opened.corpus.facts.held_out_token is not None:
            self._state.change_spec(validation=0.0, split_at_document=False)
        self._before = None
        given = attempt.request.overrides.keys() & SAMPLING_SETTINGS
        if "method" in given:  # it decides these too, as in a command
            given |= {"stride", "truncate", "trim"}
        self._state.change_spec(**{name: getattr(opened.spec, name) for name in given})
        if opened.position:
            self._state.set_spec(opened.spec)
            self._state.go_to_position(opened.position)
        if opened.view:
            # A lesson is written on one screen, and shown on others.
            keeps_zoom = attempt.keeps_zoom or opened.view.lesson is not None
            zoom = self._state.display.zoom if keeps_zoom else opened.view.zoom
            self._state.restore_view(replace(opened.view, zoom=zoom))
        elif opened.position:  # an older workspace, whose text may have the last one's name
            self._state.change_view(note="")

    def _bring_back_recipe(self, corpus: Corpus, recipe: Recipe) -> None:
        """A look at another file costs no recipe. Undo gives the files as they are."""
        if not isinstance(corpus, WorkspaceCorpus) and self._state.recipe == Recipe():
            self._state.set_recipe(recipe)

    def _refuse(self, error: ExplorerError) -> None:
        self._go_back()
        self.refused.emit(self._attempt.request, error.problem)

    def _go_back(self) -> None:
        before, self._before = self._before, None
        if before:
            with self._state.one_step(is_the_users=False):
                self._return_to(before)

    def _return_to(self, before: _Before) -> None:
        state = self._state
        recipe, asked_edits = state.recipe, state.edits
        if before.corpus.has_named_validation:  # the share did not get to replace those files
            state.change_spec(validation=0.0)
        if before.corpus is not state.corpus:
            was_an_export = state.corpus.brought_sampling is not None
            if not self._attempt.keeps_recipe:
                recipe = before.recipe
            state.set_corpus(before.corpus)
            if was_an_export or not self._attempt.keeps_recipe:
                state.set_spec(before.spec)
                state.forget_history()
            self._fitted = before.fitted
            state.go_to_position(before.position)
        if asked_edits != before.corpus.reading.edits:
            state.withdraw_edits()
        # The recipe must not name validation files that the corpus lacks.
        recipe = replace(recipe, validation_from=tuple(map(str, before.corpus.validation_paths)))
        if recipe != state.recipe:
            state.take_opened_recipe(recipe)
