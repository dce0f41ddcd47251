"""The recipe, the edits and the sampling that the user gave each corpus, as a workspace each."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from llmexplorer.core import workspace
from llmexplorer.core.base.disk.folders import config_folder
from llmexplorer.core.workspace import Workspace
from llmexplorer.gui.state.keeping import store

_MOST_KEPT = 200


class Shelf:
    """A corpus is known by its paths, or by its name if it has none."""

    def __init__(self) -> None:
        self._folder = config_folder() / "corpora"
        self._known: dict[Path, Workspace | None] = {}  # also where nothing can be written

    def get(self, paths: tuple[Path, ...], name: str) -> Workspace | None:
        file = self._file(paths, name)
        if file not in self._known:
            self._known[file] = store.read_workspace(file)
        return self._known[file]

    def put(self, paths: tuple[Path, ...], name: str, kept: Workspace | None) -> None:
        """None stands for a corpus on which the user has chosen nothing."""
        if kept == self.get(paths, name):
            return
        file = self._file(paths, name)
        self._known[file] = kept
        with suppress(OSError):
            if kept is None:
                file.unlink()
            elif store.write_workspace(file, kept):
                by_age = sorted(self._folder.glob(f"*{workspace.ENDING}"), key=os.path.getmtime)
                for oldest in by_age[:-_MOST_KEPT]:
                    oldest.unlink()

    def _file(self, paths: tuple[Path, ...], name: str) -> Path:
        key = ascii([os.path.realpath(path) for path in paths] or name)
        return self._folder / f"{hashlib.sha256(key.encode()).hexdigest()[:24]}{workspace.ENDING}"
