"""Python that computes what the Embeddings tab shows."""

import textwrap
from typing import NamedTuple

from llmexplorer.core.base.arrays import Indices
from llmexplorer.core.model.embeddings import BOOK_EXAMPLE, BOOK_EXAMPLE_IDS, Seeded


class Lookup(NamedTuple):
    """A batch, and the row of it that is shown."""

    inputs: Indices
    position_ids: Indices | None  # None where every row simply counts from 0
    row: int


def example_code() -> str:
    example = BOOK_EXAMPLE
    return f"""import torch

input_ids = torch.tensor({list(BOOK_EXAMPLE_IDS)})

torch.manual_seed({example.seed})
token_layer = torch.nn.Embedding({example.vocab_size}, {example.width})
token_embeddings = token_layer(input_ids)
print(token_layer.weight)
print(token_embeddings)
"""


def seeded_code(seeded: Seeded, lookup: Lookup) -> str:
    return f"""import torch

{_tensors(lookup)}

torch.manual_seed({seeded.seed})
token_layer = torch.nn.Embedding({seeded.vocab_size}, {seeded.width})
position_layer = torch.nn.Embedding({seeded.context}, {seeded.width})

token_embeddings = token_layer(inputs)
position_embeddings = position_layer(positions)
input_embeddings = token_embeddings + position_embeddings
{_printing(lookup)}"""


def model_code(source: str, heads: int | None, lookup: Lookup, has_positions: bool) -> str:
    options = f", heads={heads}" if heads else ""
    lines = [f"token_table, position_table = load_embedding_tables({source!r}{options})"]
    lines += ["", "token_embeddings = token_table[inputs]"]
    if has_positions:
        lines += [
            "position_embeddings = position_table[positions]",
            "input_embeddings = token_embeddings + position_embeddings",
        ]
    else:
        lines.append("input_embeddings = token_embeddings  # this model has no position table")
    steps = "\n".join(lines)
    return f"""import torch
from llmexplorer import load_embedding_tables

{_tensors(lookup)}

{steps}
{_printing(lookup)}"""


def _tensors(lookup: Lookup) -> str:
    length = lookup.inputs.shape[1]
    positions = f"torch.arange({length})"
    if lookup.position_ids is not None:
        positions = f"{_literal(lookup.position_ids)}  # from 0 in each document, and in padding"
    return f"inputs = {_literal(lookup.inputs)}\npositions = {positions}"


def _literal(rows: Indices) -> str:
    lines = (
        textwrap.fill(f"{row},", 88, initial_indent=" " * 4, subsequent_indent=" " * 5)
        for row in rows.tolist()
    )
    return "\n".join(["torch.tensor([", *lines, "])"])


def _printing(lookup: Lookup) -> str:
    return f"print(input_embeddings.shape)\nprint(input_embeddings[{lookup.row}])\n"
