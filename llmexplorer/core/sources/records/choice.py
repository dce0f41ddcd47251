"""Which field of a file's records, or which template, gives their text."""

import copy
import dataclasses
import sys
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.problems import Fix, Kind, Problem
from llmexplorer.core.sources.options import ReadingOptions
from llmexplorer.core.sources.records.parsed import RecordBatch, flattened, folded, sample_of
from llmexplorer.core.sources.report import FILES

if TYPE_CHECKING:  # the templates are many modules, which a plain text does without
    from llmexplorer.core.sources.templates import Template

MOST_CHOICES = 200
_USUAL_NAMES = ("text", "content")
_TOKEN_IDS = ("input_ids", "token_ids")
_ANSWER_NAMES = ("answer", "response", "output", "completion", "solution", "target", "summary")
_QUESTION_NAMES = ("question", "prompt", "query")
_NAMES_LISTED = 20
_MOST_IN_A_TEMPLATE = 5


class Choice(NamedTuple):
    """A field or a template. With neither, the records are bare strings."""

    field: str | None = None
    template: "Template | None" = None
    warning: Problem | None = None  # its message has `FILES` in it
    is_doubtful: bool = False  # an only string with no prose in it, such as a version

    @property
    def used_fields(self) -> tuple[str, ...]:
        if self.template:
            return self.template.uses
        return () if self.field is None else (self.field,)


@dataclass(frozen=True)
class RecordFile:
    """A file of records whose first ones have been looked at."""

    batches: Iterator[RecordBatch]
    choice: Choice | None = None  # None: no rule fits
    names: Sequence[str] = ()  # of all fields
    strings: Sequence[str] = ()  # of those that hold strings, the likeliest text first
    has_objects: bool = True
    is_one_object: bool = False
    unread: Sequence[str] = ()  # a table's columns that hold neither the text nor fields
    prose: Sequence[str] = ()  # the fields that hold sentences, in the records' order
    syntax: str = "JSON"  # or "CSV", or "table"
    delimiter: str = ""  # of CSV
    kinds: Mapping[str, Any] = dataclasses.field(default_factory=dict)  # a table's Arrow types
    is_numbered: bool = False  # it has no header, so its fields are the columns' numbers
    doubt: Problem | None = None  # a question: something else could as well be the text


class _Survey:
    """The fields of some records."""

    def __init__(self, records: Sequence[dict[str, Any]]) -> None:
        self.names: dict[str, None] = {}
        self.filled: set[str] = set()  # not null in some record
        self.outer = {key for record in records for key in record}
        characters: Counter[str] = Counter()
        with_spaces: set[str] = set()
        for record in records:
            for name, value in flattened(record):
                self.names[name] = None
                if value is not None:
                    self.filled.add(name)
                if isinstance(value, str):
                    characters[name] += len(value)
                    if " " in value or folded(name) in (*_QUESTION_NAMES, *_ANSWER_NAMES):
                        with_spaces.add(name)
        self.prose = [name for name in self.names if name in with_spaces]
        self.strings = [name for name, _ in characters.most_common()]
        self.nulls = [name for name in self.names if name not in self.filled]


class Chooser:
    """Finds the field or the template that gives the text of one file's records."""

    is_exact = False  # values are kept as spelled, for an export

    def __init__(self, name: str, options: ReadingOptions, chat: Mapping[str, str] | None) -> None:
        self.name, self._wanted, self._chat = name, options.field_names, chat
        self._template: Template | None = None
        if options.template is not None:
            from llmexplorer.core.sources.templates import template_named

            self._template = template_named(options.template)
        self.is_told = bool(self._wanted or self._template)

    def asks_for(self, name: str) -> bool:
        return folded(name) in map(folded, self._wanted)

    def uses(self, name: str) -> bool:
        return self.asks_for(name) or bool(self._template and name in self._template.uses)

    def inside(self, key: str) -> "Chooser | None":
        """Returns the chooser for an array's records, if a field such as `key.text` is wanted."""
        prefix, inner = f"{key}.", copy.copy(self)
        inner._wanted = tuple(
            name.removeprefix(prefix) for name in self._wanted if name.startswith(prefix)
        )
        if inner._wanted == ("*",):  # whatever the usual rules find
            inner._wanted = ()
            return inner
        return inner if inner._wanted else None

    def open(self, batches: Iterator[RecordBatch], takes_only_string: bool = True) -> RecordFile:
        """Looks at the first records, and chooses."""
        sample, batches = sample_of(batches)
        survey = _Survey(_objects(sample))
        is_undecided = all(value is None for value in sample) or _named("text", survey.nulls)
        if is_undecided:  # the strings may come later
            sample, batches = sample_of(batches, sys.maxsize)
            survey = _Survey(_objects(sample))
        choice = self._choose(sample, survey, takes_only_string)
        names, has_objects = list(survey.names), bool(_objects(sample))
        return RecordFile(batches, choice, names, survey.strings, has_objects, prose=survey.prose)

    def fits_columns(self, names: Sequence[str]) -> bool:
        """Tells whether a table with this header may have a text."""
        from llmexplorer.core.sources.templates.record_shapes import CONVERSATION_KEYS

        turn = '[{"role": "user", "content": ""}]'
        cells = {name: turn if folded(name) in CONVERSATION_KEYS else "a cell" for name in names}
        return bool(self.choose([cells], takes_only_string=False))

    def choose(self, sample: Sequence[Any], takes_only_string: bool) -> Choice | None:
        return self._choose(sample, _Survey(_objects(sample)), takes_only_string)

    def _choose(
        self, sample: Sequence[Any], survey: _Survey, takes_only_string: bool
    ) -> Choice | None:
        from llmexplorer.core.sources.templates import ConversationTemplate
        from llmexplorer.core.sources.templates.record_shapes import has_turns

        records = _objects(sample)
        if not records:
            are_strings = sum(isinstance(value, str) for value in sample) * 2 > len(sample)
            is_empty = all(value is None for value in sample)
            return Choice() if is_empty or (are_strings and not self._template) else None
        if self._template:
            return Choice(template=self._template) if self._template.fits(records) else None
        if self._wanted:
            field = _first_named(self._wanted[::-1], [*survey.strings, *survey.nulls])
            return None if field is None else Choice(field, warning=self._unused(field, records))
        field = _first_named(_USUAL_NAMES, survey.strings)
        template = ConversationTemplate(self._chat)
        if (field is None or any(map(has_turns, records))) and template.fits(records):
            return Choice(template=template)
        if field := field or _first_named(_USUAL_NAMES, survey.nulls):  # an empty shard
            return Choice(field, warning=None if folded(field) == "text" else _taken_from(field))
        if _first_named(_TOKEN_IDS, list(survey.filled)):
            return None  # the only string would be a row's name
        return _only_string(records, survey) if takes_only_string else None

    def _unused(self, field: str, records: Sequence[dict[str, Any]]) -> Problem | None:
        """Returns a warning where records hold text in several of the fields that were named."""
        for record in records if len(self._wanted) > 1 else ():
            filled = [name for name, value in flattened(record) if value and isinstance(value, str)]
            named = list(dict.fromkeys(filter(None, (_named(n, filled) for n in self._wanted))))
            if field in named and len(named) > 1:
                others = " and ".join(repr(name) for name in named if name != field)
                message = f"The text of {FILES} is the field {field!r} alone, without {others}."
                return Problem(Kind.CHOSEN_TEXT, message, _use_all(named))
        return None

    def question(self, opened: RecordFile) -> ExplorerError:
        """Returns the error for a file that no rule fits."""
        if self._template:
            message = (
                f"No record of {self.name} fits the template, which needs {self._template.needs}. "
                f"Its fields: {listed(opened.names)}."
            )
            fix = Fix("Choose another", asks=("template",))
            facts = {"choices": list(opened.strings[:MOST_CHOICES]), "file": self.name}
            return ExplorerError(Problem(Kind.BAD_INPUT, message, fix, facts))
        if not self._wanted and (name := _first_named(_TOKEN_IDS, opened.names)):
            return ExplorerError(
                f"{self.name} holds token IDs in {name!r}, and no text. Open the texts that they "
                f"were made from, or save the IDs as a .npy or .bin file."
            )
        if opened.is_numbered and opened.strings:
            message = (
                f"{self.name} has no header. Name the column with the text by its number: "
                f"{listed(opened.prose or opened.strings)}."
            )
            choices = list(dict.fromkeys([*opened.prose, *opened.strings]))[:MOST_CHOICES]
            facts = {"choices": choices, "file": self.name}
            fix = Fix("Choose one", asks=("field",))
            return ExplorerError(Problem(Kind.FIELD_NEEDED, message, fix, facts))
        if not self._wanted and 1 < len(opened.prose) <= _MOST_IN_A_TEMPLATE:
            message = (
                f"{self.name} has no field named 'text', and its records spread over several: "
                f"{listed(opened.prose)}. A template joins them, with the last as the answer."
            )
            facts = {"choices": list(opened.strings[:MOST_CHOICES]), "file": self.name}
            return ExplorerError(Problem(Kind.FIELD_NEEDED, message, _use_all(opened.prose), facts))
        if not self._wanted:
            fault = "has no field named 'text' with a string in it"
        elif name := _first_named(self._wanted[::-1], opened.names):
            fault = f"has the field {name!r}, but it holds no strings"
        else:
            fault = f"has no field {' or '.join(map(repr, self._wanted))}"
        if opened.strings:
            message = f"{self.name} {fault}. These hold text: {listed(opened.strings)}."
            fix = Fix("Choose one", asks=("field",))
            facts = {"choices": list(opened.strings[:MOST_CHOICES]), "file": self.name}
            return ExplorerError(Problem(Kind.FIELD_NEEDED, message, fix, facts))
        return ExplorerError(
            f"{self.name} {fault}, and none that holds a string. "
            f"Its fields: {listed(opened.names)}."
        )


def _taken_from(field: str) -> Problem:
    message = f"The text of {FILES} is taken from the field {field!r}."
    fix = Fix("Choose another", asks=("field",))
    return Problem(Kind.CHOSEN_TEXT, message, fix, {"field": field})


def _use_all(fields: Sequence[str]) -> Fix:
    from llmexplorer.core.sources.templates.text_template import ready_template

    answer_last = sorted(fields, key=lambda name: folded(name) in _ANSWER_NAMES)
    return Fix("Join these fields", {"template": ready_template(answer_last)})


def listed(names: Sequence[str]) -> str:
    return ", ".join(name[:80] for name in names[:_NAMES_LISTED]) or "none"


def _objects(sample: Sequence[Any]) -> list[dict[str, Any]]:
    return [value for value in sample if isinstance(value, dict)]


def _named(wanted: str, names: Sequence[str]) -> str | None:
    """Returns the name as the file spells it."""
    if wanted in names:
        return wanted
    return next((name for name in names if folded(name) == folded(wanted)), None)


def _first_named(wanted: Sequence[str], names: Sequence[str]) -> str | None:
    found = (_named(each, names) for each in wanted)
    return next((name for name in found if name is not None), None)


def _only_string(records: list[dict[str, Any]], survey: _Survey) -> Choice | None:
    candidates = [name for name in survey.strings if name in survey.outer] or survey.strings
    if len(candidates) != 1:
        return None
    own, others = 0, 0
    for record in records:
        for name, value in flattened(record):
            if name == candidates[0]:
                own += _prose_in(value)
            else:
                others += _prose_in(value)
    if others > own:
        return None
    return Choice(candidates[0], warning=_taken_from(candidates[0]), is_doubtful=own == 0)


def _prose_in(value: Any) -> int:
    """Returns how many characters stand in strings with a space."""
    if isinstance(value, str):
        return len(value) if " " in value else 0
    if isinstance(value, dict):
        return sum(map(_prose_in, value.values()))
    return sum(map(_prose_in, value)) if isinstance(value, list) else 0
