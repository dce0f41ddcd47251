"""Every edit, in the order in which they run. Its module is imported when it first does."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from llmexplorer.core.base.errors import SettingError
from llmexplorer.core.base.settings import as_strings


class EditKind(NamedTuple):
    module: str
    version: int  # raise it whenever a text would come out otherwise: it is in the cache's key
    label: str
    meaning: str
    needs_whole_text: bool = False  # else it must give the same for a text cut between lines


MASK_EMAILS = "mask-emails"
NAMED_EDITS = {
    "html": EditKind("html_markup", 1, "HTML to text", "Turns HTML into its text.", True),
    "fix-unicode": EditKind(
        "fix_unicode", 1, "Fix Unicode", "Mends mojibake such as cafÃ©, and composes accents (NFC)."
    ),
    "tidy-spaces": EditKind(
        "tidy_spaces",
        1,
        "Tidy spaces",
        "Makes runs of spaces and of blank lines one, and leaves no space at a line's end.",
    ),
    MASK_EMAILS: EditKind(
        "mask_emails", 1, "Mask e-mail addresses", "Turns each address into email@example.com."
    ),
}
PATTERN_EDITS = {
    "drop_lines": EditKind("lines", 1, "Drop lines", "Drops each line that the pattern matches."),
    "replace": EditKind("lines", 1, "Replace", "Replaces each match within a line."),
}
EDIT_SETTINGS = ("edit", *PATTERN_EDITS)


class Edit(NamedTuple):
    """One value of one of the `EDIT_SETTINGS`."""

    setting: str
    value: Any  # a name, a pattern, or a pattern and its replacement

    @property
    def kind(self) -> EditKind:
        return PATTERN_EDITS.get(self.setting) or NAMED_EDITS[self.value]

    @property
    def arguments(self) -> tuple[str, ...]:
        """The words that follow its flag."""
        return (self.value,) if isinstance(self.value, str) else tuple(self.value)

    @property
    def label(self) -> str:
        if self.setting == "replace":
            return f"Replace “{self.value[0]}” with “{self.value[1]}”"
        return self.kind.label if self.setting == "edit" else f"Drop lines with “{self.value}”"


def in_order(
    names: Sequence[str], dropped: Sequence[str], replaced: Sequence[tuple[str, str]]
) -> tuple[Edit, ...]:
    """Masking comes last, since any other edit could bring an address to light."""
    return (
        *(Edit("edit", name) for name in names if name != MASK_EMAILS),
        *(Edit("drop_lines", pattern) for pattern in dropped),
        *(Edit("replace", pair) for pair in replaced),
        *(Edit("edit", name) for name in names if name == MASK_EMAILS),
    )


def settings_for(edits: Sequence[Edit]) -> dict[str, Any]:
    """Returns the values of the `EDIT_SETTINGS` that give just these edits."""
    return {
        name: tuple(each.value for each in edits if each.setting == name) for name in EDIT_SETTINGS
    }


def checked_names(setting: str, value: object) -> tuple[str, ...]:
    names = as_strings(setting, value)
    for name in names:
        if name not in NAMED_EDITS:
            raise SettingError(f"{setting} must be {' or '.join(NAMED_EDITS)}, not {name!r}.")
    return tuple(name for name in NAMED_EDITS if name in names)


def checked_patterns(setting: str, value: object) -> tuple[str, ...]:
    patterns = tuple(dict.fromkeys(as_strings(setting, value)))
    for pattern in patterns:
        _try_out(Edit(setting, pattern))
    return patterns


def checked_pairs(setting: str, value: Any) -> tuple[tuple[str, str], ...]:
    pairs = list(value.items()) if isinstance(value, dict) else value or ()
    if _is_pair(pairs):
        pairs = [pairs]
    if not isinstance(pairs, list | tuple) or not all(map(_is_pair, pairs)):
        raise SettingError(f"{setting} must be pairs of a pattern and a text, not {value!r}.")
    for pair in pairs:
        _try_out(Edit(setting, pair))
    return tuple((pattern, text) for pattern, text in pairs)


def _is_pair(value: object) -> bool:
    return isinstance(value, list | tuple) and [type(each) for each in value] == [str, str]


def _try_out(edit: Edit) -> None:
    from llmexplorer.core.edits.lines import LineEdit

    try:
        LineEdit(*edit.arguments)
    except SettingError as error:
        raise SettingError(f"{edit.label}: {error}") from None
