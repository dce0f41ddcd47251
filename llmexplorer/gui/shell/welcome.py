"""What a first start says: what this is, and where to begin."""

from llmexplorer.core.base.disk.folders import config_folder
from llmexplorer.gui.shell.actions.lessons import LessonBar, bundled_lessons
from llmexplorer.gui.state.requests import Notice
from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets.messages import SoleBanner

_WHAT_THIS_IS = (
    "llmexplorer shows how a text becomes the tokens, windows and batches "
    "that a language model learns from."
)


def is_first_start() -> bool:
    return not (config_folder() / "settings.json").exists()


class Welcome(SoleBanner):
    """It stays until it is closed, or until another text or another page is shown."""

    def __init__(self, state: State, lessons: LessonBar) -> None:
        super().__init__(closable=True, padding=2)
        self.setObjectName("welcome")
        self._state, self._lessons = state, lessons
        self._first_sight = self._sight()
        self.notice = Notice(_WHAT_THIS_IS, "note", "Start the first lesson", self._start_lesson)
        state.corpus_replaced.connect(self._follow)
        state.view_changed.connect(self._follow)

    def _sight(self) -> tuple[str, str]:
        return self._state.corpus.name, self._state.view.page

    def _follow(self) -> None:
        if self.notice and self._sight() != self._first_sight:
            self.show_notice(None)

    def _start_lesson(self) -> None:
        self.show_notice(None)
        self._lessons.open_lesson(bundled_lessons()[0])
