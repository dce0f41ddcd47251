"""How tokens are shown. None of it changes a result."""

from dataclasses import dataclass, replace

THEME_MODES = ("system", "light", "dark")
ZOOMS = (0.75, 0.87, 1.0, 1.15, 1.33, 1.6, 2.0, 2.5, 3.0)


@dataclass(frozen=True)
class Display:
    ids: bool = True
    whitespace: bool = True
    split_words: bool = False
    zoom: float = 1.0
    pieces: bool = True  # else the text is plain, and has no IDs either

    @property
    def look(self) -> str:
        if not self.pieces:
            return "text"
        return "ids" if self.ids else "pieces"

    def with_look(self, look: str) -> "Display":
        return replace(self, pieces=look != "text", ids=look == "ids")
