"""What comes back at the next start. Whatever is damaged falls back on its default, by itself."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from llmexplorer.core.base.disk.folders import config_folder
from llmexplorer.core.base.settings import Schema
from llmexplorer.core.corpus.corpus import LoadRequest
from llmexplorer.core.plan.presets import STORY_SPEC
from llmexplorer.core.sampling.spec import STORED_SAMPLING, SamplingSpec
from llmexplorer.core.sources.options import STORED_READING
from llmexplorer.gui.state.display import THEME_MODES, ZOOMS, Display
from llmexplorer.gui.state.keeping import store

FORMAT_VERSION = 1
_MOST_RECENT = 10
_STORED_DISPLAY = Schema(Display)


@dataclass
class Preferences:
    theme: str = "system"
    tokenizer: str = "gpt2"
    sampling: SamplingSpec = STORY_SPEC  # for the sample, if there is no session to go on with
    display: Display = field(default_factory=Display)
    layout: dict[str, str] = field(default_factory=dict)
    recent: list[LoadRequest] = field(default_factory=list)

    @classmethod
    def load(cls) -> "Preferences":
        preferences, stored = cls(), store.read_object(_path())
        for name, read in _READERS.items():
            with suppress(KeyError, TypeError, ValueError, AttributeError):
                setattr(preferences, name, read(stored[name]))
        return preferences

    def save(self) -> None:
        """Keys that a newer version wrote are kept. A failure costs nothing but the settings."""
        recent = [
            {"paths": list(map(str, each.paths)), "reading": STORED_READING.write(each.reading)}
            for each in self.recent
        ]
        stored = store.read_object(_path())
        document = stored | {
            "theme": self.theme,
            "tokenizer": self.tokenizer,
            "sampling": STORED_SAMPLING.write(self.sampling),
            "display": _STORED_DISPLAY.write(self.display),
            "layout": self.layout,
            "recent": recent,
            "format_version": FORMAT_VERSION,
        }
        text = json.dumps(document, indent=2)
        if json.loads(text) != stored:
            store.write(_path(), text.encode())

    def remember(self, request: LoadRequest) -> None:
        paths = tuple(path.absolute() for path in request.paths)
        others = [each for each in self.recent if each.paths != paths]
        self.recent = [LoadRequest(paths, None, request.reading), *others][:_MOST_RECENT]


def _path() -> Path:
    return config_folder() / "settings.json"


def _checked(value: Any, is_sound: bool) -> Any:
    if not is_sound:
        raise ValueError(value)
    return value


def _display(values: Any) -> Any:
    display = _STORED_DISPLAY.read(values)
    return _checked(display, ZOOMS[0] <= display.zoom <= ZOOMS[-1])


def _request(values: Any) -> LoadRequest:
    paths = _checked(values["paths"], isinstance(values["paths"], list) and bool(values["paths"]))
    return LoadRequest(tuple(map(Path, paths)), None, STORED_READING.read(values["reading"]))


_READERS: dict[str, Callable[[Any], Any]] = {
    "theme": lambda mode: _checked(mode, mode in THEME_MODES),
    "tokenizer": lambda name: _checked(name, name.isprintable()),
    # Settings without `bos` never chose against it, so the next tokenizer decides.
    "sampling": lambda values: STORED_SAMPLING.read({"bos": None, **values}),
    "display": _display,
    "layout": lambda parts: {name: text for name, text in parts.items() if text.isascii()},
    "recent": lambda entries: list(map(_request, entries[:_MOST_RECENT])),
}
