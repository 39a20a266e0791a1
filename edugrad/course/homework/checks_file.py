"""The file beside a homework notebook, from which it checks itself. docs/commands.md gives the format."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from edugrad.course import exercises, folder
from edugrad.course.exercises.kinds import Build, Exercise, Fix, Predict
from edugrad.course.grading.outcome import Array, Outcome

SUFFIX, FORMAT = ".checks.json", 1
KINDS = {kind.__name__: kind for kind in (Predict, Build, Fix)}


def find(name: str) -> Exercise:
    """An exercise of the course, or of a homework in this copy of it."""
    homework, damage = in_this_folder()
    try:
        return exercises.find(name, [exercise for group in homework.values() for exercise in group])
    except LookupError as error:
        advice = damage or [f"A homework needs its {SUFFIX} file beside it."] * _is_a_homework_here(homework)
        raise LookupError(" ".join([str(error), *advice])) from None


def in_this_folder() -> tuple[dict[str, list[Exercise]], list[str]]:
    """The exercises of each homework, by the name of its notebook, and news of damaged files."""
    found, damage = {}, []
    for path in _beside_the_notebooks(f"*{SUFFIX}"):
        try:
            found[path.name.removesuffix(SUFFIX)] = read(path.read_bytes())
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            damage.append(
                f"{path.name} is damaged, or from a later edugrad. Fetch it again from the hand-out."
            )
    return found, damage


def _beside_the_notebooks(pattern: str) -> list[Path]:
    places = dict.fromkeys([folder.home() / "exercises", folder.notebook_folder()])
    return [path for place in places for path in sorted(place.glob(pattern)) if not path.name.startswith(".")]


def _is_a_homework_here(with_checks: Iterable[str]) -> bool:
    return bool({path.stem for path in _beside_the_notebooks("homework*.ipynb")} - set(with_checks))


def content(handed_out: Sequence[Exercise]) -> bytes:
    entries = []
    for exercise in handed_out:
        recorded = {text: outcomes_as_json(outcomes) for text, outcomes in (exercise.recorded or {}).items()}
        fields = {name: value for name, value in vars(exercise).items() if value != ()}
        entries.append({"kind": type(exercise).__name__, **fields, "recorded": recorded})
    return json.dumps({"format": FORMAT, "exercises": entries}).encode()


def read(content: bytes) -> list[Exercise]:
    stored = json.loads(content)
    if stored["format"] != FORMAT:
        raise ValueError(f"format {stored['format']} is unknown")
    for entry in stored["exercises"]:
        entry["recorded"] = {text: outcomes_from(each) for text, each in entry["recorded"].items()}
    return [KINDS[entry.pop("kind")](**entry) for entry in stored["exercises"]]


def outcomes_as_json(outcomes: Mapping[str, Outcome]) -> dict[str, Any]:
    """Without what was printed, or the line that raised: those would quote the solution."""
    return {
        case: {
            "value": _tagged(each.value),
            "text": each.text,
            "error": each.error and each.error.__name__,
            "refused": each.refused,
        }
        for case, each in outcomes.items()
    }


def outcomes_from(stored: Mapping[str, Any]) -> dict[str, Outcome]:
    return {
        case: Outcome(
            _untagged(each["value"]),
            each["text"],
            each["error"] and type(each["error"], (Exception,), {}),  # errors are compared by name
            "line 1: raise" if each["refused"] else "",
        )
        for case, each in stored.items()
    }


def _tagged(value: Any) -> Any:
    """Plain data, with each type that JSON lacks as a dict from its name to its items."""
    match value:
        case list():
            return list(map(_tagged, value))
        case dict():
            return {"dict": [[key, _tagged(item)] for key, item in value.items()]}
        case complex():
            return {"complex": [value.real, value.imag]}
        case frozenset():
            return {"frozenset": sorted(value)}
        case tuple() | bytes():
            return {type(value).__name__: list(map(_tagged, value))}
    return value


def _untagged(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_untagged, value))
    if not isinstance(value, dict):
        return value
    ((name, items),) = value.items()
    makers: dict[str, Any] = {kind.__name__: kind for kind in (dict, frozenset, tuple, bytes)}
    makers |= {"complex": lambda parts: complex(*parts), "Array": Array._make}
    return makers[name](_untagged(items))
