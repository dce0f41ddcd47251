"""A lesson as JSON: its steps, each a workspace with the trials that it shows."""

from pathlib import Path
from typing import Any

from llmexplorer.core.sampling.spec import STORED_SAMPLING
from llmexplorer.core.workspace.contents import Lesson, LessonStep, PlannedTrial, Workspace
from llmexplorer.core.workspace.stored import Locate, checked, decode_one, encode_one

_LESSON_KINDS = {"title": str, "about": str, "place": int, "is_draft": bool}


def encode_lesson(lesson: Lesson, outer: Workspace, folder: Path) -> dict[str, Any]:
    steps = []
    for step in lesson.steps:
        values = encode_one(step.workspace, folder)
        if step.workspace.text == outer.text:
            values.pop("text", None)
        if step.trials:
            values["along"] = step.along
            values["trials"] = [
                {"sampling": STORED_SAMPLING.write(each.spec)}
                | {"steps": each.steps, "seeds": each.seeds, "leak": each.leak}
                for each in step.trials
            ]
        steps.append(values)
    return {name: getattr(lesson, name) for name in _LESSON_KINDS} | {"steps": steps}


def decode_lesson(values: dict[str, Any], outer: Workspace, locate: Locate) -> Lesson:
    steps = []
    for step in checked(values, "steps", list):
        if not isinstance(step, dict):
            raise TypeError("a step of its lesson is not an object")
        if "sources" not in step:
            step = {"text": outer.text, "text_name": outer.text_name, **step}
        trials = tuple(
            PlannedTrial(
                STORED_SAMPLING.read(each["sampling"]),
                checked(each, "steps", int),
                checked(each, "seeds", int, 1),
                checked(each, "leak", bool, False),
            )
            for each in checked(step, "trials", list, [])
        )
        along = step.get("along", "steps")
        if along not in ("steps", "epochs"):
            raise ValueError(f"along cannot be {along!r}")
        steps.append(LessonStep(decode_one(step, locate), trials, along))
    rest = {name: checked(values, name, kind, kind()) for name, kind in _LESSON_KINDS.items()}
    return Lesson(steps=tuple(steps), **rest)
