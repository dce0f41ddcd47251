"""The one owner of the corpus, the sampling and the selection. Every view reads them from here."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import fields, replace
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QObject, Signal

from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.resources import is_shipped
from llmexplorer.core.base.settings import with_values
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.edits.registry import Edit, settings_for
from llmexplorer.core.plan.plan import Plan
from llmexplorer.core.plan.presets import STORY_SPEC
from llmexplorer.core.recipe.joining import is_bos_usual, with_bos_decided
from llmexplorer.core.recipe.outcome import Outcome
from llmexplorer.core.recipe.overriding import brings_stride, with_method, with_sampling_changes
from llmexplorer.core.recipe.settings import Recipe
from llmexplorer.core.sampling.batches import Batches
from llmexplorer.core.sampling.spec import SamplingSpec
from llmexplorer.core.sampling.windows import Windows
from llmexplorer.core.sources.options import ReadingOptions
from llmexplorer.core.words.nearby import whole_word_at
from llmexplorer.core.workspace import Position, View, Workspace
from llmexplorer.gui.state.history import History, Settings
from llmexplorer.gui.state.model.parts import ModelParts
from llmexplorer.gui.state.presentation import Presentation
from llmexplorer.gui.state.requests import Notice, Requests
from llmexplorer.gui.state.running.recipe_runner import Planner, RecipeRunner
from llmexplorer.gui.state.search_results import SearchResults
from llmexplorer.gui.state.window_cursor import WindowCursor

if TYPE_CHECKING:
    from llmexplorer.core.model.facts import ModelFacts
    from llmexplorer.gui.state.model.chosen import ChosenModel
    from llmexplorer.gui.state.model.losses import Losses
    from llmexplorer.gui.state.model.trials import Trials

_LONGEST_WORD = 200


class State(Presentation):
    """Others read its properties, listen to its events and call its methods.

    Only the state itself assigns to it and emits an event. What is asked of another part, and is
    no change of the state, goes through `requests`.
    """

    corpus_changed = Signal()  # another corpus, or more of the same one
    corpus_replaced = Signal()  # another corpus; sent first
    sampling_changed = Signal()  # the spec, the plan or the order
    recipe_changed = Signal()  # the recipe, its edits, its outcome or its problem
    window_changed = Signal()  # also sent with every change of the plan or the order
    selection_changed = Signal()
    visible_changed = Signal()  # also when the same tokens are laid out anew
    model_changed = Signal()  # which model is chosen, whether it is loaded, or its problem
    losses_changed = Signal()
    trials_changed = Signal()
    history_changed = Signal()  # what Undo and Redo would do

    def __init__(self, parent: QObject, corpus: Corpus) -> None:
        super().__init__(parent)
        self._requests = Requests(self)
        self._corpus = corpus
        self._spec = STORY_SPEC
        self._stride_follows = False  # max_length, until the user sets a stride
        self._planner = Planner(self, corpus, self._spec)
        self._planner.arrived.connect(self._take_plan)
        self._planner.job.failed.connect(self.report)
        self._recipe = Recipe()
        self._edits = corpus.reading.edits
        self._tokenizer = corpus.tokenizer  # or the one that Undo has asked for
        self._history = History(self._settings, self.history_changed.emit)
        self._runner = RecipeRunner(self, corpus)
        self._runner.ended.connect(self._take_outcome)
        self._selection = range(0)
        self._visible = range(0)
        self._search = SearchResults(self, self.select)
        self._parts = ModelParts(self)
        self._parts.model_made.connect(self._listen_to)
        self._parts.scored.connect(self.losses_changed)
        self._parts.trained.connect(self.trials_changed)
        self._cursor = WindowCursor(self, self.plan)
        self._cursor.order.arrived.connect(self._announce_sampling)
        self._cursor.moved.connect(self.window_changed)
        self._cursor.went_to.connect(self._requests.reveal)

    @property
    def requests(self) -> Requests:
        return self._requests

    @property
    def search(self) -> SearchResults:
        return self._search

    @property
    def model_parts(self) -> ModelParts:
        return self._parts

    @property
    def model(self) -> "ChosenModel":
        """Is made on first use. What runs at the start asks `model_facts` instead."""
        return self._parts.model

    def _listen_to(self, model: "ChosenModel") -> None:
        for slot in (self._note_model, self.model_changed, self.losses_changed):
            model.changed.connect(slot)
        model.failed.connect(self._report_beyond_card)
        model.child.failed.connect(self.report)
        for event in (self.corpus_replaced, self.sampling_changed):
            event.connect(model.check_fit)

    def _report_beyond_card(self, error: ExplorerError) -> None:
        if self.view.page != "Model" or self.view.filled not in ("", "model"):
            self.report(error)

    def _note_model(self) -> None:
        if model := self._parts.model_if_made:  # a trial's file does not outlast the app
            source = "" if model.is_trial else model.source
            self.change_view(model=source, heads=model.heads or 0)

    def restore_view(self, view: View) -> None:
        """A view without a model leaves the present one."""
        super().restore_view(view)
        if view.model:
            self.model.choose(view.model, view.heads or None, may_ask_hub=False)
        self._note_model()

    @property
    def model_facts(self) -> "ModelFacts | None":
        return self._parts.facts

    @property
    def losses(self) -> "Losses | None":
        """Returns what the model makes of the windows, or None while no model is loaded."""
        return self._parts.losses

    @property
    def trials(self) -> "Trials":
        return self._parts.trials

    def as_workspace(self) -> Workspace:
        """Returns all that is open, with the edits that are on their way."""
        saved = Workspace.of(self._corpus, self._spec, self.position, self.view, self._recipe)
        if not self.is_editing:
            return saved
        reading = with_values(saved.request.reading, settings_for(self._edits))
        return replace(saved, request=replace(saved.request, reading=reading))

    @property
    def corpus(self) -> Corpus:
        return self._corpus

    @property
    def folder(self) -> str:
        """Returns where a file chooser starts: at the user's own source, or "" for Qt's choice."""
        request = self._corpus.request
        return str(request.paths[0].parent) if request and not is_shipped(request.paths[0]) else ""

    @property
    def spec(self) -> SamplingSpec:
        return self._spec

    @property
    def spec_in_effect(self) -> SamplingSpec:
        """Returns the settings with `bos` as this tokenizer has it, unless the user has chosen."""
        return with_bos_decided(self._corpus, self._spec)

    @property
    def plan(self) -> Plan:
        return self._planner.plan

    @property
    def is_planning(self) -> bool:
        """Returns whether the plan still follows older settings. Views draw by `plan.spec`."""
        return self._planner.job.running

    @property
    def is_behind(self) -> bool:
        """Returns whether the plan has yet to follow the recipe or the settings."""
        return self._runner.is_behind or self.is_planning or self.is_editing

    @property
    def recipe(self) -> Recipe:
        return self._recipe

    @property
    def edits(self) -> tuple[Edit, ...]:
        """Returns the edits that are asked for. The corpus has them once it is read again."""
        return self._edits

    @property
    def is_editing(self) -> bool:
        return self._edits != self._corpus.reading.edits

    @property
    def origin(self) -> tuple[str, ...]:
        """Returns the open paths, or a text's name: what stays when the corpus is read again."""
        request = self._corpus.request
        return tuple(map(str, request.paths)) if request else (self._corpus.name,)

    @property
    def can_edit(self) -> bool:
        return not (self._corpus.is_from_token_files or self._corpus.facts.made_with)

    @property
    def can_add_paths(self) -> bool:
        return self._corpus.request is not None and self.can_edit

    @property
    def outcome(self) -> Outcome | None:
        """Returns what the plan follows. Without one, nothing is dropped, as far as is known."""
        return self.plan.outcome

    @property
    def recipe_runner(self) -> RecipeRunner:
        """Returns what follows the recipe: its job, its cache, and its problem if it failed."""
        return self._runner

    @property
    def can_undo(self) -> bool:
        return bool(self._history.past)

    @property
    def can_redo(self) -> bool:
        return bool(self._history.future)

    @property
    def selection(self) -> range:
        return self._selection

    @property
    def selected_positions(self) -> list[int]:
        """Returns where the first selected token stands in the stream."""
        if self._cursor.picked is not None:
            return [self._cursor.picked]
        return self.plan.stream.positions_of(self._selection[0]) if self._selection else []

    @property
    def visible(self) -> range:
        """Returns the tokens in the rows that the token view shows whole."""
        return self._visible

    @property
    def side(self) -> Windows:
        """Returns the windows, training or validation, among which the current one is."""
        return self._cursor.side

    @property
    def window_index(self) -> int | None:
        return self._cursor.window_index

    @property
    def can_shuffle(self) -> bool:
        return self._cursor.order.can_shuffle

    def batches_of(self, side: Windows) -> Batches | None:
        """Returns a side's batches, or None while their shuffled order is not known."""
        return self._cursor.batches_of(side)

    @property
    def batch_index(self) -> int | None:
        return self._cursor.batch_index

    def set_corpus(self, corpus: Corpus, continues: bool = False) -> None:
        """Takes another corpus, or with `continues` a later stage of the same one."""
        self._corpus, self._tokenizer = corpus, corpus.tokenizer
        if not continues:
            self._edits = corpus.reading.edits
            self._selection = self._visible = range(0)
            self._cursor.start_over()
        self._selection = range(self._selection.start, min(self._selection.stop, len(corpus)))
        self._cursor.picked = None
        self._replan()
        if not continues:
            self.corpus_replaced.emit()
        self.corpus_changed.emit()
        self.recipe_changed.emit()
        self._announce_sampling()
        self.selection_changed.emit()

    def change_spec(self, **changes: Any) -> None:
        """A stride that came with a method, and equals max_length, goes on following that."""
        spec = with_sampling_changes(self._spec, changes, self._stride_follows)
        if "stride" in changes:
            self._note_stride(spec, came_with_method="method" in changes)
        with self.one_step():
            self._follow_spec(spec, sets_bos="bos" in changes)

    def set_spec(self, spec: SamplingSpec) -> None:
        """Takes all of the settings, as an export or a workspace brings them."""
        self._note_stride(spec, came_with_method=True)
        with self.one_step():
            self._follow_spec(spec, sets_bos=True)

    def _note_stride(self, spec: SamplingSpec, came_with_method: bool) -> None:
        has_no_overlap = spec.by_document and spec.stride == spec.max_length
        self._stride_follows = came_with_method and has_no_overlap

    def _follow_spec(self, spec: SamplingSpec, sets_bos: bool) -> None:
        if sets_bos and spec.bos is is_bos_usual(self._corpus):
            spec = replace(spec, bos=None)  # so that it goes on following the tokenizer
        if spec != self._spec:
            self._spec, plan, outcome = spec, self.plan, self.outcome
            self._replan()
            if self.outcome is not outcome:
                self.recipe_changed.emit()
            if self.plan is plan:  # the next is on its way, and no window has moved yet
                self.sampling_changed.emit()
            else:
                self._announce_sampling()

    def choose_method(self, method: str) -> None:
        """Takes a method as the table of methods counts it. What it cannot use goes off."""
        spec = with_method(self._spec, method)
        stride = {"stride": spec.stride} if brings_stride(self._spec, method) else {}
        truncate, trim = spec.truncate and spec.by_document, spec.trim and method == "document"
        self.change_spec(method=method, truncate=truncate, trim=trim, **stride)

    def change_settings(self, changes: Mapping[str, Any]) -> None:
        """Sends each change to the recipe, the tokenizer or the sampling."""
        rest = dict(changes)
        tokenizer = rest.pop("tokenizer", None)
        of_recipe = {each.name: rest.pop(each.name) for each in fields(Recipe) if each.name in rest}
        recipe = replace(self._recipe, **of_recipe)
        with self.one_step():
            self.change_spec(**rest)
            if of_recipe:
                self._follow_recipe(recipe)
        if tokenizer:
            self._requests.switch_tokenizer.emit(tokenizer)

    def set_recipe(self, recipe: Recipe) -> None:
        from llmexplorer.gui.state.model.loss_column import with_needed_model

        recipe = with_needed_model(self, recipe)
        with self.one_step():
            self._follow_recipe(recipe)

    def take_opened_recipe(self, recipe: Recipe, can_undo: bool = False) -> None:
        """Takes a recipe whose validation files the opener sees to. It may end the history."""
        with self.one_step():
            self._run_recipe(recipe)
            if not can_undo:
                self.forget_history()

    def _settings(self) -> Settings:
        tokenizer, follows = self._tokenizer, self._stride_follows
        return Settings(self._spec, self._recipe, self._edits, tokenizer.source, tokenizer, follows)

    def one_step(self, is_the_users: bool = True) -> AbstractContextManager[None]:
        """Makes all changes inside it one step for Undo."""
        return self._history.one_step(is_the_users)

    def forget_history(self) -> None:
        self._history.forget()

    def add_edit(self, edit: Edit, instead_of: Edit | None = None) -> None:
        """Raises a SettingError for a pattern that is not sound."""
        edits = [edit if each == instead_of else each for each in self._edits]
        settings = settings_for(list(dict.fromkeys([*edits, edit])))
        self._set_edits(ReadingOptions(**settings).edits)

    def remove_edit(self, edit: Edit) -> None:
        self._set_edits(tuple(each for each in self._edits if each != edit))

    def _set_edits(self, edits: tuple[Edit, ...]) -> None:
        with self.one_step():
            self._follow_edits(edits)

    def _follow_edits(self, edits: tuple[Edit, ...]) -> None:
        if edits != self._edits:
            self._edits = edits
            self._requests.apply_edits.emit()
            self.recipe_changed.emit()

    def withdraw_edits(self) -> None:
        """Forgets the edits that did not reach the corpus, so that Undo does not bring them."""
        self._edits = self._corpus.reading.edits
        self._history.withdraw_edits()
        self.recipe_changed.emit()

    def change_recipe(self, **changes: Any) -> None:
        self.set_recipe(replace(self._recipe, **changes))

    def undo(self) -> None:
        """Takes back the last change of the recipe, the edits, the sampling or the tokenizer."""
        if self._history.past:
            self._return_to(self._history.undo())

    def redo(self) -> None:
        if self._history.future:
            self._return_to(self._history.redo())

    def _return_to(self, settings: Settings) -> None:
        with self.one_step(is_the_users=False):
            self._stride_follows = settings.stride_follows
            self._follow_recipe(settings.recipe)
            self._follow_spec(settings.spec, sets_bos=False)
            self._follow_edits(settings.edits)
            if settings.tokenizer_source != self._tokenizer.source:
                self._tokenizer = settings.tokenizer
                self._requests.return_to_tokenizer.emit(settings.tokenizer)

    def follow_changed_test_sets(self) -> None:
        """Follows the recipe again if a test set has changed on disk since it was read."""
        if self.outcome and self.outcome.filtered.has_a_test_set_changed():
            self._runner.outcome = None
            self._take_outcome()

    def _follow_recipe(self, recipe: Recipe) -> None:
        names_other_files = recipe.validation_from != self._recipe.validation_from
        self._run_recipe(recipe)
        if names_other_files:
            self._requests.load_validation_files.emit()

    def _run_recipe(self, recipe: Recipe) -> None:
        if recipe == self._recipe:
            self.recipe_changed.emit()
            return
        self._recipe, outcome = recipe, self._runner.outcome
        self._runner.follow(self._corpus, recipe, self.spec_in_effect)
        if self._runner.job.running and self._runner.outcome is outcome:
            self.recipe_changed.emit()  # the plan stays as it is until the job ends
        else:
            self._take_outcome()

    def _take_outcome(self) -> None:
        self._replan()
        self.recipe_changed.emit()
        self._announce_sampling()

    def _replan(self) -> None:
        self._runner.follow(self._corpus, self._recipe, self.spec_in_effect)
        self._planner.follow(self._corpus, self.spec_in_effect, self._runner.outcome)
        self._move_cursor_along()

    def _take_plan(self) -> None:
        self._move_cursor_along()
        self.recipe_changed.emit()
        self._announce_sampling()

    def _move_cursor_along(self) -> None:
        self._cursor.follow(self.plan, self._corpus.complete, self.is_behind)

    def _announce_sampling(self) -> None:
        self.sampling_changed.emit()
        self.window_changed.emit()

    def go_to_window(self, window_index: int, side: Windows | None = None) -> None:
        self._cursor.go_to_window(window_index, side or self.side)

    def step_window(self, steps: int) -> None:
        self.go_to_window((self.window_index or 0) + steps)

    def go_to_batch(self, batch_index: int, side: Windows | None = None) -> None:
        self._cursor.go_to_batch(batch_index, side or self.side)

    def step_batch(self, steps: int) -> None:
        self.go_to_batch((self.batch_index or 0) + steps)

    @property
    def position(self) -> Position:
        top, selection = self._visible.start, self._selection
        return Position(top, self._cursor.anchor, selection.start, selection.stop, self._word)

    def go_to_position(self, position: Position) -> None:
        """Restores a position, drawn inside the corpus if that has shrunk since."""
        indices = position.top, position.selection_start, position.selection_stop
        top, start, stop = (max(0, min(each, len(self._corpus))) for each in indices)
        self._selection, self._cursor.picked = range(start, stop), None
        anchor, is_ahead = max(0, position.window_start), self.is_behind
        if anchor:
            self._cursor.move(anchor if is_ahead else min(anchor, len(self.plan.stream)), is_ahead)
        self.set_word(position.word)
        self.selection_changed.emit()
        self._requests.scroll.emit(top)

    def go_to_token(self, token_index: int) -> None:
        """Brings a token to the top, with its window, and selects nothing."""
        self._selection, self._cursor.picked = range(0), None
        if token_index:
            self._cursor.move(self.plan.stream.position_near(token_index))
        self.selection_changed.emit()
        self._requests.scroll.emit(token_index)

    def select(self, tokens: range, reveal: bool = True) -> None:
        """Selects tokens. The current window becomes one that holds the first, if any does."""
        self._cursor.picked = None
        self._select(tokens, None, reveal)

    def select_token(self, token_index: int) -> None:
        self.select(range(token_index, token_index + 1))

    def select_position(self, position: int, window_index: int | None = None) -> None:
        """Selects the token at a position of the stream, as a part of that window if given."""
        self._cursor.picked, token_index = position, self.plan.stream.token_index(position)
        self._select(range(token_index, token_index + 1), window_index, reveal=True)

    def _select(self, tokens: range, window_index: int | None, reveal: bool) -> None:
        self._selection = tokens = range(max(0, tokens.start), min(tokens.stop, len(self._corpus)))
        if tokens:
            if window_index is None:
                self._cursor.move_to_hold(self.selected_positions)
            else:
                self._cursor.move(self.side.start(window_index))
            word = whole_word_at(self._corpus, tokens[0])
            self.set_word(self._corpus.text(word.start, word.stop)[:_LONGEST_WORD])
            if reveal:
                self._requests.reveal.emit(tokens)
        self.selection_changed.emit()

    def set_visible(self, tokens: range) -> None:
        self._visible = tokens
        self.visible_changed.emit()

    def report(self, error: ExplorerError) -> None:
        self._requests.notice.emit(Notice(error.problem.message))
