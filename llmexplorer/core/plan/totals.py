"""What a plan trains on and what its steps removed, as `info` and an export's `meta` give it."""

from typing import Any

from llmexplorer.core.plan.plan import Plan


def totals_of(plan: Plan) -> dict[str, Any]:
    removals = plan.outcome.filtered.removals if plan.outcome else []
    steps = [
        {"step": str(each.step), "documents": each.documents, "tokens": each.tokens}
        for each in removals
    ]
    return {"training_tokens": plan.training.token_count, "steps": steps}
