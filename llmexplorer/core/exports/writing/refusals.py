"""What a format cannot hold. That needs no plan, so nobody waits to hear it."""

from llmexplorer.core.base.problems import Fix, Kind, Problem
from llmexplorer.core.exports.formats import WITH_WINDOWS
from llmexplorer.core.exports.layout.format import Format
from llmexplorer.core.sampling.spec import SamplingSpec

_BOS = "a token before each document"


def what_it_cannot_hold(chosen: Format, spec: SamplingSpec) -> str:
    """Returns the settings for which this format is refused, in a few words, or ""."""
    lacking = []
    if not chosen.has_windows and spec.by_document:
        lacking.append(f"the method {spec.method}")
    if not chosen.has_windows and spec.loss != "all":
        lacking.append("a loss on answers only")
    if not lacking and chosen.holds_documents and spec.bos:
        return _BOS
    return " or ".join(lacking)


def refusal_of(chosen: Format, spec: SamplingSpec) -> Problem | None:
    lacking = what_it_cannot_hold(chosen, spec)
    if lacking == _BOS:
        message = f"{chosen.name} holds text, so it cannot put {lacking}."
        fix = Fix("Leave that token out", {"bos": False})
    elif lacking:
        able = [each.name for each in WITH_WINDOWS]
        message = (
            f"{chosen.name} holds no windows, so it cannot hold {lacking}: its "
            f"trainer cuts its own. Use sliding windows with the loss on all targets, or the "
            f"format {' or '.join(able)}."
        )
        fix = Fix(f"Use {able[0]}", {"format": able[0]})
    else:
        return None
    return Problem(Kind.BAD_INPUT, message, fix, blocks_export=True)
