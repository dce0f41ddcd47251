"""From records to rows by plain loops, as the manual describes recipes and methods."""

import hashlib
import json
import operator
import re
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from tests.support import EOT, gpt2_ids

_ids = cache(gpt2_ids)
_SIGNS = {"=": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}


class Document(NamedTuple):
    file: str
    record: int  # from 1
    text: str
    fields: dict
    prompt: str | None = None  # what follows it is the answer


class Token(NamedTuple):
    id: int
    is_answer: bool
    document: Document
    use: int  # tells a document's repeats apart


class Row(NamedTuple):
    inputs: list
    targets: list
    positions: list
    origins: list  # the file and record of each document among the inputs


def documents_in(path):
    """A record has its `text`, or a `q` and an `a` for the template "Q: {q}\\nA: {a}"."""
    documents = []
    for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
        fields = json.loads(line)
        prompt = f"Q: {fields.pop('q')}\nA:" if "q" in fields else None
        text = f"{prompt} {fields.pop('a')}" if prompt else fields.pop("text")
        documents.append(Document(path.name, number, text, fields, prompt))
    return documents


def draw(seed, i):
    x = (seed + (i + 1) * 0x9E3779B97F4A7C15) % 2**64
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    x = (x ^ x >> 27) * 0x94D049BB133111EB % 2**64
    return x ^ x >> 31


def hash_of(text):
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:8], "big")


def holds(rule, document):
    name, sign, value = rule.split(" ", 2)
    value = value[1:-1] if value[0] == value[-1] == '"' else value
    count = len(_ids(document.text))
    own = {"text": document.text, "file": document.file, "tokens": count}
    own["bytes_per_token"] = len(document.text.encode()) / count
    actual = (document.fields | own).get(name)
    if actual is None:
        return False
    if sign == "~":
        return bool(re.search(value, actual, re.M))
    return getattr(operator, _SIGNS[sign])(
        actual, value if isinstance(actual, str) else float(value)
    )


def kept_by(recipe, documents):
    """Returns their numbers. Near copies must be exact, and each line of a test set a text."""
    tests = [line for path in recipe.decontaminate for line in Path(path).read_text().splitlines()]
    kept, seen = [], set()
    for number, document in enumerate(documents):
        if (
            all(holds(rule, document) for rule in recipe.keep_if)
            and not any(holds(rule, document) for rule in recipe.drop_if)
            and not any(line in document.text for line in tests)
            and not (recipe.dedupe and document.text in seen)
        ):
            kept.append(number)
            seen.add(document.text)
    return kept


def tokens_of(document, use=0):
    first_answer = len(_ids(document.prompt)) if document.prompt else 10**9
    ids = [*_ids(document.text), EOT]
    if document.prompt and [ids[first_answer]] == _ids(" "):
        first_answer += 1  # the template's space, which has not joined the answer's first word
    return [Token(each, at >= first_answer, document, use) for at, each in enumerate(ids)]


def sides_of(documents, recipe, spec):
    """Returns training and validation, each as the tokens of its documents in order."""
    training = {d: tokens_of(documents[d]) for d in kept_by(recipe, documents)}
    training = {d: each for d, each in training.items() if _weight_of(documents[d], recipe)}
    if recipe.validation_from:
        held_out = [tokens_of(each) for each in documents_in(Path(recipe.validation_from[0]))]
    elif recipe.split_by == "hash":
        held = [d for d in training if hash_of(documents[d].text) < int(spec.validation * 2**64)]
        held_out = [training.pop(d) for d in held]
    else:
        held_out = _hold_out_the_end(training, spec) if spec.validation else []
    if not recipe.keep_leaks:
        training, held_out = _without_leaks(training, held_out)
    order = list(training)
    if order and (recipe.weight or recipe.shuffle_documents):
        if (last := training[order[-1]][-1]).id != EOT:
            training[order[-1]].append(last._replace(id=EOT, is_answer=False))
        order = _mixed(order, documents, recipe, spec.seed)
    used = [[token._replace(use=use) for token in training[d]] for use, d in enumerate(order)]
    return [_with_bos(side, spec) if spec.bos else side for side in (used, held_out)]


def _weight_of(document, recipe):
    return next((weight for rule, weight in recipe.weight if holds(rule, document)), 1)


def _without_leaks(training, held_out):
    """A document that the cut falls inside counts as training, and goes from both sides."""
    whole = [each for each in held_out if len(each) == len(tokens_of(each[0].document))]
    texts = {each[0].document.text for each in whole}
    left = {d: each for d, each in training.items() if each[0].document.text not in texts}
    if not left:
        return training, held_out
    return left, [each for each in held_out if each in whole or each[0].document.text not in texts]


def _hold_out_the_end(training, spec):
    edges = [0]
    for tokens in training.values():
        edges.append(edges[-1] + len(tokens))
    cut = int(edges[-1] * (1 - spec.validation))
    if (spec.split_at_document or spec.method != "sliding") and len(training) > 1:
        cut = min(edges[1:-1], key=lambda edge: abs(edge - cut))
    held_out = []
    for (d, tokens), start in zip(list(training.items()), edges, strict=False):
        stays = max(0, cut - start)
        if tokens[stays:]:
            held_out.append(tokens[stays:])
        training[d] = tokens[:stays]
        if not stays:
            del training[d]
    return held_out


def _mixed(order, documents, recipe, seed):
    uses = {}
    for d in order:
        weight = _weight_of(documents[d], recipe)
        uses[d] = int(weight) + ((draw(seed, d) >> 11) / 2**53 < weight % 1)
    order = [d for turn in range(max(uses.values())) for d in order if uses[d] > turn]
    if recipe.shuffle_documents:
        return [order[p] for p in sorted(range(len(order)), key=lambda p: draw(seed + 2**63, p))]
    return order


def _with_bos(side, spec):
    return [
        [tokens[0]._replace(id=EOT, is_answer=False), *tokens]
        if spec.method != "sliding" or not place
        else tokens
        for place, tokens in enumerate(side)
    ]


def ids_of(side):
    return [token.id for tokens in side for token in tokens]


def rows_of(side, spec):
    """Returns the windows, in their order before any shuffle."""
    length = spec.max_length
    if spec.method == "sliding":
        flat = [token for tokens in side for token in tokens]
        starts = range(0, len(flat) - length, spec.stride)
        return [_row([flat[start : start + length + 1]], spec) for start in starts]
    spans = []
    for tokens in side:
        for start in range(0, len(tokens) - 1, length if spec.method == "pack" else spec.stride):
            spans.append(tokens[start : start + length + 1])
            if spec.truncate or start + length + 1 >= len(tokens):
                break
    windows = _packed(spans, length) if spec.method == "pack" else [[span] for span in spans]
    return [_row(window, spec) for window in windows]


def _packed(spans, length):
    windows, rooms = [], []
    for span in sorted(spans, key=lambda span: -len(span)):
        fitting = [at for at, room in enumerate(rooms) if room >= len(span) - 1]
        fullest = min(fitting, key=rooms.__getitem__, default=len(rooms))
        if not fitting:
            windows.append([])
            rooms.append(length)
        windows[fullest].append(span)
        rooms[fullest] -= len(span) - 1
    return windows


def _row(spans, spec):
    row = Row([], [], [], [])
    for span in spans:
        row.inputs.extend(token.id for token in span[:-1])
        row.targets.extend(t.id if t.is_answer or spec.loss == "all" else -100 for t in span[1:])
        row.positions.extend(range(len(span) - 1))
        for (document, _use), _tokens in groupby(span[:-1], lambda t: (t.document, t.use)):
            row.origins.append((document.file, document.record))
    padding = spec.max_length - len(row.inputs)
    row.inputs.extend([EOT] * padding)
    row.targets.extend([-100] * padding)
    row.positions.extend(range(padding))
    return row


def batches_of(rows, spec, is_training=True):
    """Returns the rows in the batches of a real `DataLoader`."""
    import torch

    if not rows:
        return []
    torch.manual_seed(spec.seed)
    shuffle, drop_last = spec.shuffle and is_training, spec.drop_last and is_training
    loader = torch.utils.data.DataLoader(
        rows, spec.batch_size, shuffle, drop_last=drop_last, collate_fn=list
    )
    return list(loader)
