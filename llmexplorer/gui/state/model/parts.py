"""The model, its losses and the trials. Each is made on first use, since its imports take time."""

from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal

if TYPE_CHECKING:
    from llmexplorer.core.model.facts import ModelFacts
    from llmexplorer.core.trial.runs import Run
    from llmexplorer.gui.state.model.chosen import ChosenModel
    from llmexplorer.gui.state.model.losses import Losses
    from llmexplorer.gui.state.model.subject import Subject
    from llmexplorer.gui.state.model.trials import Trials


class ModelParts(QObject):
    model_made = Signal(object)  # the ChosenModel
    scored = Signal()  # the losses have changed
    trained = Signal()  # the trials have changed

    def __init__(self, state: "Subject") -> None:
        assert isinstance(state, QObject)
        super().__init__(state)
        self._state: Subject = state
        self.model_if_made: ChosenModel | None = None
        self._losses: Losses | None = None
        self._trials: Trials | None = None
        self._earlier_runs: tuple[Run, ...] = ()

    @property
    def model(self) -> "ChosenModel":
        if self.model_if_made is None:
            from llmexplorer.gui.state.model.chosen import ChosenModel

            state = self._state
            self.model_if_made = ChosenModel(self, lambda: (state.corpus.tokenizer, state.spec))
            self.model_made.emit(self.model_if_made)
        return self.model_if_made

    @property
    def facts(self) -> "ModelFacts | None":
        return self.model_if_made.facts if self.model_if_made else None

    @property
    def losses(self) -> "Losses | None":
        if self.facts is None:
            return None
        if self._losses is None:
            from llmexplorer.gui.state.model.losses import Losses

            self._losses = Losses(self._state)
            self._losses.changed.connect(self.scored)
        return self._losses

    @property
    def trials(self) -> "Trials":
        if self._trials is None:
            from llmexplorer.gui.state.model.trials import Trials

            self._trials = Trials(self._state)
            self._trials.set_runs(self._earlier_runs)
            self._trials.changed.connect(self.trained)
        return self._trials

    @property
    def runs(self) -> "tuple[Run, ...]":
        return self._trials.runs if self._trials else self._earlier_runs

    def take_earlier_runs(self, runs: "tuple[Run, ...]") -> None:
        """Takes those of the last session, without the imports that `trials` costs."""
        self._earlier_runs = runs
        if self._trials:
            self._trials.set_runs(runs)
