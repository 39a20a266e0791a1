"""What a class was set: chapters of the course, a lecturer's homework, and stages of the project."""

from __future__ import annotations

import functools
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from edugrad.course import exercises, folder
from edugrad.course.classroom import notebooks
from edugrad.course.exercises.kinds import Exercise
from edugrad.course.homework.lecturers_file import Homework
from edugrad.course.project.stages import STAGES

STAGE_COLUMNS = {f"stage_{number}": number for number in STAGES}


@dataclass
class Assignment:
    homework: Sequence[Homework] = ()
    chapters: Sequence[str] | None = None  # None: whichever were handed in
    stages: Sequence[int] | None = None

    @functools.cached_property
    def exercises(self) -> dict[str, Exercise]:
        """All that an answer cell can name, set or not."""
        own = [exercise for each in self.homework for exercise in each.exercises]
        return {exercise.name: exercise for exercise in (*exercises.everything(), *own)}

    @functools.cached_property
    def handed_out(self) -> dict[str, Exercise]:
        return {exercise.name: exercise for each in self.homework for exercise in each.handed_out}

    @functools.cached_property
    def notebook_names(self) -> set[str]:
        guides = [stage.guide for stage in STAGES.values()]
        return {*exercises.chapters(), *guides, *(each.name for each in self.homework)}

    @functools.cached_property
    def not_set(self) -> set[str]:
        """The course's exercises and stages that do not count."""
        chapters = [
            each for each in exercises.chapters() if self.chapters is not None and each not in self.chapters
        ]
        stages = [
            name for name, n in STAGE_COLUMNS.items() if self.stages is not None and n not in self.stages
        ]
        return {exercise.name for each in chapters for exercise in exercises.of_chapter(each)} | set(stages)

    def counted(self, answered: Collection[str]) -> list[str]:
        """Of one notebook's answers. An unknown name stays to be reported, unless all are: another week's."""
        if self.homework and self.exercises.keys().isdisjoint(answered):
            return []
        return [name for name in answered if name not in self.not_set]

    def columns(self, handed_in: Collection[str]) -> dict[str, float]:
        """The points of each exercise and stage that counts, in the course's order."""
        asked = set(self.handed_out) | set(handed_in)
        asked |= {exercise.name for each in self.chapters or () for exercise in exercises.of_chapter(each)}
        asked |= {name for name, number in STAGE_COLUMNS.items() if number in (self.stages or ())}
        points = {name: each.points for name, each in self.exercises.items()} | dict.fromkeys(
            STAGE_COLUMNS, 1
        )
        return {name: worth for name, worth in points.items() if name in asked - self.not_set}

    def deleted(self, first_lines: Collection[str], answered: Collection[str]) -> Iterator[str]:
        """What a copy of an exercise notebook lacks. A copy has its title, or most of its answer cells."""
        sets = [(_title_of(chapter), exercises.of_chapter(chapter)) for chapter in exercises.chapters()]
        for title, group in [*sets, *((f"# {each.title}", each.exercises) for each in self.homework)]:
            missing = [exercise.name for exercise in group if exercise.name not in answered]
            if title in first_lines or len(missing) < len(group) / 2:
                yield from missing


def is_a_guide(first_lines: Collection[str]) -> bool:
    """A guide to the project has no answers: what it asks for is in mytorch/."""
    return any(_title_of(stage.guide) in first_lines for stage in STAGES.values())


@functools.cache
def _title_of(name: str) -> str | None:
    original = folder.material() / "exercises" / f"{name}.ipynb"
    return (
        notebooks.first_lines(notebooks.read_cells(original, original.name))[0] if original.exists() else None
    )
