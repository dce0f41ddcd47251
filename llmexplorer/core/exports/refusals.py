"""What a format cannot hold. That needs no plan, so nobody waits to hear it."""

from llmexplorer.core.base.problems import Fix, Kind, Problem
from llmexplorer.core.exports.format import Format
from llmexplorer.core.exports.formats import WITH_WINDOWS
from llmexplorer.core.sampling.spec import SamplingSpec


def refusal_of(chosen: Format, spec: SamplingSpec) -> Problem | None:
    if chosen.holds_documents and spec.bos and not spec.by_document and spec.loss == "all":
        message = f"{chosen.name} holds text, so it cannot put a token before each document."
        fix = Fix("Leave that token out", {"bos": False})
    elif not chosen.has_windows and (spec.by_document or spec.loss != "all"):
        lacking = [f"the method {spec.method}"] * spec.by_document
        lacking += ["a loss on answers only"] * (spec.loss != "all")
        able = [each.name for each in WITH_WINDOWS]
        message = (
            f"{chosen.name} holds no windows, so it cannot hold {' or '.join(lacking)}: its "
            f"trainer cuts its own. Use sliding windows with the loss on all targets, or the "
            f"format {' or '.join(able)}."
        )
        fix = Fix(f"Use {able[0]}", {"format": able[0]})
    else:
        return None
    return Problem(Kind.BAD_INPUT, message, fix, blocks_export=True)
