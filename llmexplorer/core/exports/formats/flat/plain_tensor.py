"""A PyTorch file that holds one tensor of token IDs. We read these, and write none."""

from pathlib import Path

from llmexplorer.core.base.arrays import Ids, token_blocks
from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.exports.layout.format import TokenFileReader, TokenStream
from llmexplorer.core.exports.layout.pt_file import is_pt_file, read_pt


class PlainTensor(TokenFileReader):
    ending = ".pt"

    def claims(self, path: Path) -> bool:
        return is_pt_file(path)

    def read_file(self, path: Path, dtype: str | None) -> TokenStream:
        content = read_pt(path)
        try:
            ids: Ids = content.numpy()
        except (AttributeError, TypeError, RuntimeError):
            kind = getattr(content, "dtype", type(content).__name__)
            raise ExplorerError(
                f"{path} holds {kind}, not an export or a 1-D tensor of IDs."
            ) from None
        if ids.ndim != 1 or ids.dtype.kind not in "iu":
            raise ExplorerError(
                f"{path} holds a tensor of {ids.dtype} with shape {ids.shape}. "
                f"Token IDs must be a 1-D tensor of integers."
            )
        return TokenStream(path, token_blocks(ids, range(len(ids))), len(ids))


PLAIN_TENSOR = PlainTensor()
