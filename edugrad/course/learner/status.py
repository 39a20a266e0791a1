"""How far a learner has come: the exercises solved, their parts of edugrad, and the project's stages."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, NamedTuple

from edugrad.course import exercises
from edugrad.course.exercises.kinds import Build, Exercise
from edugrad.course.homework import checks_file
from edugrad.course.learner import answers, course_map, saved_answers
from edugrad.course.project import check_package, package
from edugrad.course.project.stages import STAGES

if TYPE_CHECKING:
    from edugrad.viz import Picture

State = Literal["solved", "tried", "open"]

# A module belongs to the first part that lists the start of its name.
PACKAGE_PARTS = {
    "Strides and shapes": ("layout", "shapes"),
    "Making tensors": ("ops.creation", "random"),
    "Operators": ("ops",),
    "Autograd": ("autograd", "modes", "inplace", "compiler"),
    "Parallel training": ("nn.parallel", "utils.data.distributed"),
    "Modules and hooks": ("nn", "hooks"),
    "Optimizers": ("optim",),
    "Data loading": ("utils", "threads"),
    "Devices": ("backend",),
}
PIP, ROW, COLUMN = 15, 21, 400


class Item(NamedTuple):
    label: str
    state: State


@dataclass
class Progress:
    chapters: dict[str, list[Item]]  # the exercises of each
    parts: dict[str, list[Item]]  # the definitions of each that an exercise asks for
    stages: dict[str, list[Item]]  # the steps of each
    news: list[str]

    @property
    def headline(self) -> str:
        solved, mine = (
            _share([item for items in groups.values() for item in items])
            for groups in (self.chapters, self.parts)
        )
        stages = sum(all(item.state == "solved" for item in steps) for steps in self.stages.values())
        return (
            f"Exercises solved: {solved}. Pieces of edugrad that are yours: {mine}. "
            f"Stages of mytorch: {stages} of {len(self.stages)}."
        )

    def __str__(self) -> str:
        lines = [*self.news, self.headline, ""]
        for chapter, items in self.chapters.items():
            begun = any(item.state != "open" for item in items)
            left = ", ".join(
                label + (" (tried)" if state == "tried" else "")
                for label, state in items
                if state != "solved"
            )
            lines.append(f"{chapter:24}{_share(items):>8}" + (f"   to do: {left}" if begun and left else ""))
        lines.append("")
        for part, items in self.parts.items():
            mine = ", ".join(label for label, state in items if state == "solved")
            lines.append(f"{part:24}{_share(items):>8}" + (f"   yours: {mine}" if mine else ""))
        lines.append("")
        for stage, items in self.stages.items():
            begun = any(item.state != "open" for item in items)
            left = ", ".join(label for label, state in items if state != "solved")
            lines.append(f"{stage:24}{_share(items):>8}" + (f"   to do: {left}" if begun and left else ""))
        return "\n".join(lines)


def read_progress() -> Progress:
    saved, news = answers.passing(Exercise)
    solved = {exercise.name for exercise, _ in saved}
    found = Progress({}, {part: [] for part in PACKAGE_PARTS}, _read_stages(), news)
    groups = {course_map.title(chapter): exercises.of_chapter(chapter) for chapter in exercises.chapters()}
    for title, group in (groups | checks_file.in_this_folder()[0]).items():
        for exercise in group:
            name = exercise.name
            state: State = (
                "solved" if name in solved else "tried" if saved_answers.was_tried(name) else "open"
            )
            found.chapters.setdefault(title, []).append(Item(name, state))
            if isinstance(exercise, Build) and not exercise.is_handed_out:
                found.parts[_part_of(exercise.module)].append(Item(_pieces(exercise), state))
    return found


def _read_stages() -> dict[str, list[Item]]:
    """Checked now. A step was tried if it has all its names, and yet some program fails."""
    results = check_package(package.location())

    def state(step: str) -> State:
        verdicts = [result.verdict for result in results if result.step == step]
        if all(verdict.passed for verdict in verdicts):
            return "solved"
        return "tried" if all(verdict.answered for verdict in verdicts) else "open"

    return {
        f"Stage {stage.number}: {stage.title}": [Item(step, state(step)) for step in stage.numbered_steps]
        for stage in STAGES.values()
    }


def status() -> Picture:
    """Draw a mark for each exercise, by chapter and by the part that it builds, and each step of mytorch."""
    # Imported here, since the grader's subprocess loads this package and draws nothing.
    from edugrad.viz import Picture
    from edugrad.viz.draw.drawing import Drawing, Look, Span, aside, code, legend
    from edugrad.viz.draw.style import BLUE, GREEN, ORANGE, ORANGE_TINT

    now = read_progress()
    looks = {"solved": Look(GREEN, GREEN), "tried": Look(ORANGE, ORANGE_TINT, 2, dashed=True), "open": Look()}

    def column(heading: str, groups: dict[str, list[Item]], name_mine: bool) -> Drawing:
        sheet = Drawing()
        sheet.text(0, 9, Span(heading, BLUE, bold=True))
        for label, items in groups.items():
            row = Drawing(height=ROW)
            row.text(0, ROW / 2, Span(label))
            for position, item in enumerate(items):
                row.box(170 + position * PIP, 5, PIP - 4, PIP - 4, looks[item.state], radius=2)
            sheet.append(row)
            if name_mine and (mine := ", ".join(label for label, state in items if state == "solved")):
                sheet.paragraph(code(mine, GREEN, size=11), COLUMN - 12, x=12)
        return sheet

    drawing = Drawing()
    drawing.text(0, 9, Span(now.headline, bold=True))
    drawing.place(column("By chapter", now.chapters, False), 0, 32)
    right = column("By part of the package", now.parts, True)
    right.append(column("Your mytorch, step by step", now.stages, False), gap=12)
    drawing.place(right, COLUMN - 40, 32)
    drawing.append(legend([(look, state) for state, look in looks.items()]), gap=12)
    for line in now.news:
        drawing.paragraph(aside(line, ORANGE), 2 * COLUMN - 40, gap=6)
    return Picture(drawing, str(now))


def _share(items: list[Item]) -> str:
    return f"{sum(item.state == 'solved' for item in items)} of {len(items)}"


def _part_of(module: str) -> str:
    path = module.removeprefix("edugrad.")
    return next(part for part, places in PACKAGE_PARTS.items() if path.startswith(places))


def _pieces(exercise: Build) -> str:
    """`Sin.needs` goes with `Sin.backward`, and needs no mention of its own."""
    return ", ".join(name for name in exercise.names.split() if ".needs" not in name)
