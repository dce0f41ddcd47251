"""Which model is chosen, how far it has come from the Hub into the child, and what is wrong."""

import os
import shutil
import tempfile
from collections.abc import Callable, Hashable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from PySide6.QtCore import QObject, Signal

from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.parallel.processes import in_process
from llmexplorer.core.base.problems import Kind, Problem
from llmexplorer.core.model import holding, hub
from llmexplorer.core.model.facts import ModelFacts
from llmexplorer.core.model.holding import GPT2
from llmexplorer.core.sampling.spec import SamplingSpec
from llmexplorer.core.scoring.fit import misfit
from llmexplorer.core.tokenizers.base import Tokenizer
from llmexplorer.gui.state.model.child import DIED, ModelChild, ModelJob
from llmexplorer.gui.state.running.jobs import Job


class LastTrial(NamedTuple):
    source: str
    name: str


class _Scratch(Job):
    """A folder that goes when the jobs are shut down."""

    folder: Path | None = None

    def shut_down(self) -> None:
        if self.folder:
            shutil.rmtree(self.folder, ignore_errors=True)


class ChosenModel(QObject):
    """Only `download` fetches weights. Choosing what is not here shows its size, at most."""

    changed = Signal()  # the source, the facts, or whether the model fits the corpus
    status_changed = Signal()  # only what the Model card tells
    failed = Signal(object)  # an ExplorerError, which `problem` has too

    def __init__(
        self, parent: QObject, in_use: Callable[[], tuple[Tokenizer, SamplingSpec]]
    ) -> None:
        super().__init__(parent)
        self._in_use = in_use
        self.source = ""
        self.heads: int | None = None
        self.device: str | None = None
        self.facts: ModelFacts | None = None
        self.problem: Problem | None = None
        self.version = 0
        self.trial: LastTrial | None = None
        self.is_missing = False  # the source is on the Hub, and not here
        self.download_bytes: int | None = None
        self._may_ask_hub = True
        self._compared: dict[str, Problem | None] = {}  # with the model's, by tokenizer
        self._again: Callable[[], None] = self._load  # the step that failed
        self.child = ModelChild(self)
        self.child.died.connect(self._take_death)
        self.call = self.child.call
        self._scratch = _Scratch(self)  # after the child, which may be writing there
        self.loading = ModelJob(self, self.child, loads=True)
        self.fetching = Job(self)
        for job in (self.loading, self.fetching):
            job.failed.connect(self._take_failure)
            job.started.connect(self.status_changed)
            job.ended.connect(self.status_changed)

    @property
    def is_loading(self) -> bool:
        return self.loading.running or self.fetching.running

    @property
    def is_usable(self) -> bool:
        return self.facts is not None and self.problem is None and not self.is_running(misfit)

    @property
    def is_trial(self) -> bool:
        return self.trial is not None and self.trial.source == self.source

    @property
    def asks_for_heads(self) -> bool:
        if self.facts:
            return self.facts.takes_heads
        fix = self.problem.fix if self.problem else None
        return self.heads is not None or bool(fix and "heads" in fix.asks)

    @property
    def scratch_folder(self) -> Path:
        if self._scratch.folder is None:
            self._scratch.folder = Path(tempfile.mkdtemp(prefix="llmexplorer-"))
        return self._scratch.folder

    def job(self, parent: QObject, urgent: bool = False, uses_model: bool = True) -> ModelJob:
        return ModelJob(parent, self.child, urgent, uses_model)

    def cancel(self, key: Hashable) -> None:
        self.child.drop(key)

    def is_running(self, key: Hashable) -> bool:
        return self.child.has(key)

    def choose(
        self, source: str | os.PathLike[str], heads: int | None = None, may_ask_hub: bool = True
    ) -> None:
        """Takes a name, a folder or a file, or "" for no model."""
        source = os.fspath(source)
        if source and source != GPT2 and os.path.exists(os.path.expanduser(source)):
            source = os.path.abspath(os.path.expanduser(source))
        self.source, self.heads, self._may_ask_hub = source, heads, may_ask_hub
        self._load()

    def take_trial(self, path: str | os.PathLike[str], name: str) -> None:
        """Lists a trial's model, and takes it unless the user has chosen another kind."""
        follows = self.is_trial or not self.source
        self.trial = LastTrial(os.path.abspath(path), name)
        if follows:
            self.choose(path)
        self.status_changed.emit()

    def download(self, source: str | None = None) -> None:
        """Fetches and loads what is chosen, or `source`. An unknown size is only looked up."""
        if source:
            self.source, self.heads = source, None
            self._unload()
            self.download_bytes = holding.known_size(source)
            self.changed.emit()
        self.problem, self._again = None, self.download
        if self.download_bytes is None:
            self.fetching.start(in_process(holding.look_up_size, self.source), self._take_size)
        else:
            self.fetching.start(hub.download(self.source), lambda _: self._load())

    def try_again(self) -> None:
        self._again()

    def give_up(self) -> None:
        """Cancels the download or the loading, which leaves no model."""
        was_loading = self.loading.running
        self._unload()
        if was_loading and not self.child.running:  # nothing else stops a file being read
            self.child.end_process()
        self.choose("")

    def check_fit(self) -> None:
        if self.facts:
            before = self.problem, self.is_usable
            self.problem = self._misfit()
            if (self.problem, self.is_usable) != before:
                self.changed.emit()

    def _misfit(self) -> Problem | None:
        (tokenizer, spec), facts = self._in_use(), self.facts
        assert facts is not None
        source = tokenizer.source
        self.cancel(misfit)
        if facts.tokenizer in (None, source):
            return misfit(facts, tokenizer, spec.max_length)
        if source in self._compared:
            as_its_own = replace(facts, tokenizer=source)
            return self._compared[source] or misfit(as_its_own, tokenizer, spec.max_length)

        def take(problem: Problem | None) -> None:
            if self.facts is facts:
                self._compared[source] = problem
                self.problem = self._misfit()
                self.changed.emit()

        self.call(  # comparing two vocabularies would stall the app
            holding.beside_model,
            *(misfit, facts, tokenizer, 1),
            key=misfit,
            on_done=take,
            on_error=lambda error: take(error.problem),
            urgent=True,
            uses_model=False,
        )
        return None

    def _unload(self) -> None:
        self.facts = self.problem = self.download_bytes = None
        self.is_missing, self._compared = False, {}
        self.cancel(misfit)
        self.version += 1
        self.fetching.cancel()
        self.loading.cancel()
        self.child.drop_calls_on_model()
        if self.child.pid:
            self.call(holding.release, uses_model=False, loads=True)

    def _load(self) -> None:
        self._unload()
        self._again = self._load
        if self.source:
            arguments = self.source, self.heads, self.device
            self.loading.call(holding.hold, *arguments, on_done=self._take_facts)
        self.changed.emit()

    def _take_facts(self, facts: ModelFacts | None) -> None:
        if facts is None:
            self.is_missing, self.download_bytes = True, holding.known_size(self.source)
            if self.download_bytes is None and self._may_ask_hub:
                self.download()
        else:
            self.facts = facts
            self.problem = self._misfit()
            self.version += 1
            self.child.drop_calls_on_model()
        self.changed.emit()

    def _take_size(self, size: int) -> None:
        self.download_bytes = size

    def _take_failure(self, error: ExplorerError) -> None:
        self.problem = error.problem
        self.changed.emit()
        self.failed.emit(error)

    def _take_death(self) -> None:
        if self.facts:  # else the calls that were lost tell of it
            self.facts, self._again = None, self._load
            self.version += 1
            self._take_failure(ExplorerError(Problem(Kind.BAD_INPUT, DIED)))
