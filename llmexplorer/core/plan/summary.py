"""A plan in words, as the commands and the app give it."""

from llmexplorer.core.sampling.spec import SamplingSpec
from llmexplorer.core.sampling.trimming import is_trimmed
from llmexplorer.core.sampling.windows import Windows


def settings_line(spec: SamplingSpec) -> str:
    order = f"shuffled with seed {spec.seed}" if spec.shuffle else "in text order"
    parts = [f"method {spec.method}"] if spec.by_document else []
    parts.append(f"max_length {spec.max_length}")
    if spec.uses_stride:
        parts.append(f"stride {spec.stride}")
    if spec.by_document and spec.truncate:
        parts.append("truncated")
    if is_trimmed(spec):
        parts.append("trimmed")
    if spec.bos:
        parts.append("a start token before each document")
    if spec.loss != "all":
        parts.append(f"loss on {spec.loss}")
    parts += [f"batch_size {spec.batch_size}", order]
    parts.append("drop_last" if spec.drop_last else "last batch kept")
    if spec.validation:
        parts.append(f"validation {spec.validation:g}")
    return ", ".join(parts)


def batch_shape(spec: SamplingSpec) -> str:
    return f"({spec.batch_size}, {'≤' if is_trimmed(spec) else ''}{spec.max_length})"


def overlap_line(windows: Windows) -> str:
    """Says how much of a window the next one repeats, and so how often a token is trained on."""
    spec = windows.spec
    if not spec.overlap:
        return "No overlap"
    share = f"{min(spec.overlap * 100, 99.9):.3g} % overlap"
    if spec.by_document:  # how often a token is seen depends on its document's length
        return f"{share} within documents longer than a window"
    if windows.count * spec.stride < 3 * spec.max_length:  # most tokens are near an end
        most = min(windows.count, -(-spec.max_length // spec.stride))
        return f"{share} · tokens seen up to {most:,}×" if most > 1 else share
    fewest, uneven = divmod(spec.max_length, spec.stride)
    times = f"{fewest:,}–{fewest + 1:,}" if uneven else f"{fewest:,}"
    return f"{share} · most tokens seen {times}×"
