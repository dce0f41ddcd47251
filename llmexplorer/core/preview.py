"""What opening would give, found quickly: which files are read, and their first documents."""

import glob
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np

from llmexplorer.core import workspace
from llmexplorer.core.base.errors import ExplorerError, SettingError, explained
from llmexplorer.core.base.problems import Problem
from llmexplorer.core.base.work import Progress, Work
from llmexplorer.core.exports.formats import reader_of
from llmexplorer.core.exports.formats.flat.bare_ids import first_outside
from llmexplorer.core.exports.layout.pt_file import is_pt_file
from llmexplorer.core.exports.reading.token_files import open_questions
from llmexplorer.core.opening import OpenRequest, named_by
from llmexplorer.core.sources.finding.listing import SourceFile, list_sources, start_of
from llmexplorer.core.sources.finding.selection import (
    anchored,
    is_named_as_archive,
    reasons_to_skip,
    steps_to,
)
from llmexplorer.core.sources.finding.splits import Side
from llmexplorer.core.sources.options import ReadingOptions
from llmexplorer.core.sources.report import Report, Skip
from llmexplorer.core.sources.stream import TextStream
from llmexplorer.core.sources.texts import Records, Scalar, Text
from llmexplorer.core.tokenizers.base import Tokenizer

MOST_FILES, MOST_DOCUMENTS, MOST_CHARACTERS = 6, 24, 1200
_EDGE_CHARACTERS = 200  # kept at either end of a long prompt or answer
_MOST_ARCHIVES = 20  # whose members are listed
_LARGEST_TAR = 16_000_000  # bytes: a tar is unpacked whole before its first member is known
_MOST_GLOBS = 300
_READ = (None, Skip.VALIDATION)
_TOKENS_SHOWN = 300
_MOST_ENTRIES = 1 << 19  # more than any vocabulary in use has


@dataclass(frozen=True, slots=True)
class FoundFile:
    """A file or an archive's member, whatever the globs say."""

    name: str
    file: SourceFile | None = None  # that holds it; None where it can never be read
    never: Skip | None = None  # why that is
    path: str = ""  # in its folder or archive; empty where no glob can choose it
    container: str = ""  # as `reasons_to_skip` takes it

    @property
    def is_member(self) -> bool:
        return self.file is not None and self.file.name != self.name

    @property
    def full_path(self) -> str:
        return f"{self.container}/{self.path}" if self.container else self.path


@dataclass(frozen=True)
class Document:
    source: str
    text: str  # its start
    record: int = 0
    line: int = 1
    fields: Mapping[str, Scalar] = field(default_factory=dict)
    answers: Sequence[range] = ()


@dataclass
class Preview:
    documents: list[Document] = field(default_factory=list)
    report: Report = field(default_factory=Report)
    text_choices: list[str] = field(default_factory=list)
    problem: Problem | None = None
    why_empty: str = "These files hold no text."


def sources_of(request: OpenRequest) -> OpenRequest:
    """Returns the request, with a workspace replaced by the files and options that it names."""
    if workspace.is_workspace(request.paths):
        return named_by(workspace.read(request.paths[0])).with_changes(request.overrides)
    return request


def find_files(paths: Sequence[Path]) -> Work[list[FoundFile]]:
    """Returns all that is there, in the order of reading; what is never read comes last."""
    yield Progress("Listing")
    listing = list_sources(paths, ReadingOptions(include=("*",)))
    found, archives_left = [], _MOST_ARCHIVES
    for file in listing.files:
        if archives_left and is_named_as_archive(file.name) and not _is_large_tar(file):
            archives_left -= 1
            yield Progress("Listing")
            if members := _members_of(file):
                found += members
                continue
        container, _, path = file.name.partition("/") if len(paths) > 1 else ("", "", file.name)
        found.append(FoundFile(file.name, file, None, "" if file.is_named else path, container))
    return found + [FoundFile(name, never=reason) for name, reason in listing.skipped]


def _is_large_tar(file: SourceFile) -> bool:
    is_tar = is_named_as_archive(file.name) and not file.name.lower().endswith(".zip")
    return is_tar and file.size > _LARGEST_TAR


def _members_of(archive: SourceFile) -> list[FoundFile]:
    """Returns the members, which a reader names as it leaves them out; none if it names a part."""
    reader = TextStream([archive], ReadingOptions(exclude=("*",)))
    with suppress(ExplorerError), closing(reader.texts()) as texts:  # the preview tells the fault
        next(texts, None)
    members, container = [], "" if archive.is_named else archive.name
    for reason, names in reader.report.skipped.items():
        if names.count > len(names.first):
            return []
        for name in names.first:
            if reason == Skip.EXCLUDED:
                path = name.removeprefix(f"{archive.name}/")
                members.append(FoundFile(name, archive, None, path, container))
            else:
                members.append(FoundFile(name, never=Skip(reason)))
    return sorted(members, key=lambda member: member.never is not None)


def reasons_for(files: Sequence[FoundFile], options: ReadingOptions) -> list[Skip | None]:
    """Returns for each file why it is not read with these globs, or None where it is."""
    reasons = [each.never for each in files]
    groups = defaultdict(list)
    for position, each in enumerate(files):
        if each.path:
            groups[each.container, each.file if each.is_member else None].append(position)
    for (container, archive), positions in groups.items():
        group = {files[position].path: files[position].file for position in positions}
        paths = [files[position].path for position in positions]
        read = partial(_start_of_file, {} if archive else group)
        found = reasons_to_skip(paths, options, container, Side.TRAINING, read)
        for at, reason in zip(positions, found, strict=True):
            reasons[at] = reason
    return reasons


def _start_of_file(files: Mapping[str, SourceFile | None], path: str) -> bytes:
    file = files.get(path)
    return start_of(file.path) if file else b""


def with_ticks(
    files: Sequence[FoundFile], options: ReadingOptions, ticks: Mapping[str, bool]
) -> ReadingOptions:
    """Returns options whose globs read the ticked names, leave the unticked, and keep the rest."""
    files = [each for each in files if each.path]
    before = reasons_for(files, options)
    is_wanted = [
        ticks.get(each.name, reason in _READ) for each, reason in zip(files, before, strict=True)
    ]
    # A file that is ticked trains. Validation files stay such, unless nothing else is left.
    trains = [
        ticks.get(each.name, reason is None) for each, reason in zip(files, before, strict=True)
    ]
    for include, exclude in _globs_to_try(files, options, ticks, is_wanted, before):
        if len(include) + len(exclude) <= _MOST_GLOBS:
            tried = replace(options, include=tuple(include), exclude=tuple(exclude))
            after = reasons_for(files, tried)
            keeps_sides = not any(trains) or [reason is None for reason in after] == trains
            if keeps_sides and [reason in _READ for reason in after] == is_wanted:
                return tried
    raise SettingError(
        f"No short list of name patterns singles out {', '.join(ticks)}. "
        f"Edit the patterns, or open the files themselves."
    )


def _globs_to_try(
    files: Sequence[FoundFile],
    options: ReadingOptions,
    ticks: Mapping[str, bool],
    is_wanted: list[bool],
    reasons: list[Skip | None],
) -> Iterator[tuple[list[str], list[str]]]:
    """Yields include and exclude globs, first those that differ least from the user's own."""
    paths = {each.full_path: ticks[each.name] for each in files if each.name in ticks}
    changed = {anchored(path): tick for path, tick in paths.items()}
    named = changed | {glob.escape(path): tick for path, tick in paths.items()}  # as one may type
    include = [each for each in options.include if named.get(each, True)]
    exclude = [each for each in options.exclude if not named.get(each, False)]
    added = [each for each, tick in changed.items() if tick and each not in include]
    removed = [each for each, tick in changed.items() if not tick and each not in exclude]
    if include == ["*"]:  # perhaps it was there only for a side file
        yield [], []
    if (tuple(include), tuple(exclude)) != (options.include, options.exclude):
        yield include, exclude
    yield include + added if include else [], exclude + removed
    side_files = [
        anchored(each.full_path)
        for each, reason, tick in zip(files, reasons, is_wanted, strict=True)
        if reason is Skip.SIDE_FILE and not tick
    ]
    yield (include or ["*"]) + added, exclude + removed + side_files
    wanted = [each.full_path for each, tick in zip(files, is_wanted, strict=True) if tick]
    others = [each.full_path for each, tick in zip(files, is_wanted, strict=True) if not tick]
    afresh = [(["*"], _covering(others, wanted)), (_covering(wanted, others), [])]
    yield from sorted(afresh, key=lambda globs: len(globs[0]) + len(globs[1]))


def _covering(paths: list[str], others: list[str]) -> list[str]:
    """Returns globs for these paths: a whole folder where it holds none of the others."""
    mixed = {step for path in others for step in steps_to(path)}
    tops = (next((step for step in steps_to(path) if step not in mixed), path) for path in paths)
    return list(map(anchored, dict.fromkeys(tops)))


def preview_texts(
    files: Sequence[FoundFile], options: ReadingOptions, tokenizer: Tokenizer
) -> Work[Preview]:
    """Returns the first documents of each of the first files, or the problem that stops them."""
    preview, files = Preview(), files[:MOST_FILES]
    if not files:
        message = "No file is read. Tick one, or change the name patterns."
        preview.problem = ExplorerError(message).problem
    for found in files:
        yield Progress("Reading")
        if found.file is None:
            preview.why_empty = f"{found.name} is never read: {found.never}."
        elif _is_large_tar(found.file):
            preview.why_empty = f"{found.name} has no preview: it would have to be unpacked whole."
        else:
            alone = replace(options, include=(anchored(found.full_path),), exclude=())
            chosen = alone if found.is_member else options
            reader = TextStream([found.file], chosen, chat=tokenizer.chat_settings)
            yield from _read_start(reader, MOST_DOCUMENTS // len(files), preview)
        if preview.problem:
            break
    return preview


def _read_start(reader: TextStream, most: int, preview: Preview) -> Work[None]:
    documents: list[Document] = []
    try:
        with closing(reader.texts()) as texts:
            for each in texts:
                if isinstance(each, Text):
                    documents += _start_of_text(each)
                    break  # what follows comes only after all of it
                documents += _first_records(each, most - len(documents))
                if len(documents) == most:
                    break
                yield Progress("Reading")
    except ExplorerError as error:
        preview.problem = error.problem
    preview.documents += documents
    reader.report.skipped.pop(Skip.HIDDEN, None)  # each member's reader would count them anew
    preview.report.merge(reader.report)
    offered = [*preview.text_choices, *reader.text_choices]
    preview.text_choices = list(dict.fromkeys(offered))


def _start_of_text(text: Text) -> list[Document]:
    start = ""
    for block in text.blocks:
        start += block[: MOST_CHARACTERS + 1]
        if len(start) > MOST_CHARACTERS:
            break
    return [Document(text.source, _cut(start))] if start else []


def _first_records(records: Records, most: int) -> list[Document]:
    documents = []
    for at in [at for at, text in enumerate(records.texts) if text][:most]:
        text, answers = _excerpt(records.texts[at], records.answers[at] if records.answers else ())
        fields = {name: each[at] for name, each in records.fields.items() if each[at] is not None}
        place = records.numbers[at], records.lines[at]
        documents.append(Document(records.source, text, *place, fields, answers))
    return documents


def _excerpt(text: str, answers: Sequence[range]) -> tuple[str, Sequence[range]]:
    """Returns a text's start and the answers in it. No prompt is so long that it hides them all."""
    if len(text) <= MOST_CHARACTERS or not answers:
        return _cut(text), answers
    shown: list[range] = []
    excerpt, position = "", 0
    for answer in answers:
        if len(excerpt) > MOST_CHARACTERS:
            return excerpt + "…", shown
        excerpt += _without_middle(text[position : answer.start])
        start = len(excerpt)
        excerpt += _without_middle(text[answer.start : answer.stop])
        shown.append(range(start, len(excerpt)))
        position = answer.stop
    return excerpt + _without_middle(text[position:]), shown


def _without_middle(text: str) -> str:
    if len(text) <= 3 * _EDGE_CHARACTERS:
        return text
    return f"{text[:_EDGE_CHARACTERS]} […] {text[-_EDGE_CHARACTERS:]}"


def _cut(text: str) -> str:
    return text if len(text) <= MOST_CHARACTERS else text[:MOST_CHARACTERS] + "…"


def likely_dtype(path: Path) -> str:
    """Returns the type that a bare token file seems to have, for the user to confirm."""
    with suppress(OSError), path.open("rb") as file:  # the preview tells the fault
        head = file.read(4 * _TOKENS_SHOWN)
        # Two narrow IDs, read as one wide one, are almost always far beyond any vocabulary.
        if head and len(head) % 4 == 0 and np.frombuffer(head, "<u4").max() < _MOST_ENTRIES:
            return "uint32"
    return "uint16"


def preview_tokens(path: Path, dtype: str | None, tokenizer: Tokenizer) -> Preview:
    """Returns the text that a token file starts with: nonsense shows a wrong choice."""
    reader = reader_of(path)
    if reader is None or is_pt_file(path) or not open_questions(path):
        return Preview(why_empty="These token files are read whole, so they have no preview.")
    with explained("read", path):
        ids = next(iter(reader.read_file(path, dtype).blocks), None)
    if ids is None:
        return Preview()
    if (at := first_outside(ids, tokenizer.n_vocab)) is not None:
        raise ExplorerError(
            f"{path.name} holds the ID {ids[at]}, outside the vocabulary of {tokenizer.name}. "
            f"Choose another tokenizer or type."
        )
    text = tokenizer.vocabulary.bytes_of(ids[:_TOKENS_SHOWN]).decode("utf-8", "replace")
    start = Document(path.name, text + ("…" if len(ids) > _TOKENS_SHOWN else ""))
    warnings = reader.warnings(path)
    return Preview([start], Report(notes=warnings, note_count=len(warnings)))
