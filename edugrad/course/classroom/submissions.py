"""Go through what one student handed in. Each file gives answers, or is listed with the reason why not."""

from __future__ import annotations

import contextlib
import dataclasses
from dataclasses import dataclass, field
from typing import NamedTuple

from edugrad.course.classroom import notebooks, packages
from edugrad.course.classroom.assignment import STAGE_COLUMNS, Assignment, is_a_guide
from edugrad.course.classroom.downloads import Item
from edugrad.course.classroom.students import Student, is_a_course
from edugrad.course.folder import MANIFEST
from edugrad.course.project.importing import NAME

NO_ANSWERS = "No %%answer cell was found."


class Entry(NamedTuple):
    """An answer to one exercise, or a package for one stage."""

    where: str
    exercise: str
    answer: str | packages.Package | None  # None where there is nothing to run, and `remark` says why
    remark: str = ""
    course: str = ""  # the copy of the course that it lies in


class Ungraded(NamedTuple):
    where: str
    reason: str
    is_a_failure: bool  # it was meant to be graded, or the student handed in nothing else
    is_usual: bool = False  # every copy of the course has it


@dataclass
class Submission:
    student: str
    entries: list[Entry] = field(default_factory=list)
    ungraded: list[Ungraded] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def read(student: Student, assignment: Assignment) -> Submission:
    submission = Submission(student.name, notes=["Handed in late."] * student.is_late)
    for item in student.items:
        _Reader(submission, assignment).visit(item)
    if not submission.entries and not any(each.is_a_failure for each in submission.ungraded):
        _fail_something(submission.ungraded, student.items[0].where)
    return submission


def _fail_something(ungraded: list[Ungraded], whole: str) -> None:
    """With no row, a student would be lost. A copy of the course fails once, and not file by file."""
    blamed = [at for at, each in enumerate(ungraded) if not each.is_usual or len(ungraded) == 1]
    for at in blamed:
        ungraded[at] = ungraded[at]._replace(is_a_failure=True, is_usual=False)
    if not blamed:
        ungraded.append(Ungraded(whole, NO_ANSWERS, is_a_failure=True))


@dataclass
class _Reader:
    submission: Submission
    assignment: Assignment
    course: str = ""
    in_chapters: bool = False

    def visit(self, item: Item) -> None:
        try:
            if item.problem:
                raise ValueError(item.problem)
            if packages.is_a_package(item) or _lacks_its_init(item):
                for other in packages.other_files(item):
                    self.visit(other)
                self.package(item)
            elif item.inside is not None:
                self.folder(item)
            elif item.name != MANIFEST:
                self.file(item)
        except (OSError, ValueError) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            is_work = item.path is None or ".ipynb" in item.name.lower()
            self.list(item, f"Cannot read {item.name}: {cause}.", is_a_failure=is_work)

    def list(self, item: Item, reason: str, is_a_failure: bool = False, is_usual: bool = False) -> None:
        is_usual = not is_a_failure and (is_usual or self.in_chapters)
        self.submission.ungraded.append(Ungraded(item.where, reason, is_a_failure, is_usual))

    def folder(self, folder: Item) -> None:
        if not folder.inside:
            self.list(folder, "It is empty.")
        course = folder.where if is_a_course(folder) else ""
        for item in folder.inside or []:
            name = item.name.lower().removesuffix(".zip")
            if name == "solutions" and (course or _has_solutions(item)):
                is_usual = bool(course) and not any("homework" in each.name for each in item.walk())
                self.list(item, "The course's solutions never count.", is_usual=is_usual)
            elif name == "answers" and course and not any(".ipynb" in each.name for each in item.walk()):
                self.list(item, "The notebooks count, and not the answers they have saved.", is_usual=True)
            elif name.startswith(f"{NAME}-kept-"):
                self.list(item, f"Only {NAME}/ is marked, and not what `catch-up` set aside.")
            else:
                in_chapters = self.in_chapters or name == "notebooks"
                dataclasses.replace(self, course=self.course or course, in_chapters=in_chapters).visit(item)

    def file(self, item: Item) -> None:
        if item.name.endswith(".checks.json"):
            return self.list(item, "Marking uses the lecturer's own checks.", is_usual=True)
        if item.path is None or (why := notebooks.why_not_a_notebook(item.name)):
            return self.list(item, f"{why[0].upper()}{why[1:]}.")
        notebook = notebooks.read_cells(item.path, item.name)
        answers, first_lines = notebooks.answers_in(notebook), notebooks.first_lines(notebook)
        for name in list(self.assignment.deleted(first_lines, answers)):
            answers[name] = notebooks.Answer(
                None, "Not answered: the notebook has no cell for this exercise."
            )
        counted = {name: answers[name] for name in self.assignment.counted(answers)}
        self.submission.entries += [
            Entry(item.where, name, *answer, self.course) for name, answer in counted.items()
        ]
        if counted and any(cell.is_a_solution for cell in notebook):
            self.submission.notes.append(f"{item.name} is a copy of the course's own solutions.")
        if answers and not counted:
            self.list(item, "Its exercises were not set.", is_usual=bool(self.course))
        elif is_a_guide(first_lines):
            self.list(
                item, f"A guide to the project has no answers: {NAME}/ is what is marked.", is_usual=True
            )
        elif not answers:
            self.list(item, NO_ANSWERS, is_a_failure=not (self.course or self.in_chapters))

    def package(self, item: Item) -> None:
        stages = [name for name in STAGE_COLUMNS if name not in self.assignment.not_set]
        if not stages:
            return self.list(item, "No stage of the project was set.", is_usual=True)
        if _lacks_its_init(item):
            return self.list(item, f"{NAME}/ has no __init__.py, so it is no package.", is_a_failure=True)
        package = packages.read(item)
        self.submission.entries += [Entry(item.where, name, package, course=self.course) for name in stages]
        if same := package.same_as_the_reference():
            self.submission.notes.append(
                f"These files of {NAME}/ equal the public reference: {', '.join(same)}."
            )


def _lacks_its_init(item: Item) -> bool:
    """A mytorch/ with modules. One without any may be what a student calls their copy of the course."""
    has_modules = item.name == NAME and any(each.name.endswith(".py") for each in item.inside or [])
    return has_modules and not any(map(packages.is_a_package, item.walk()))


def _has_solutions(folder: Item) -> bool:
    """Away from the course, only its notebooks tell the course's solutions/ from a student's own."""
    for item in folder.inside or []:
        if item.path and ".ipynb" in item.name:
            with contextlib.suppress(OSError, ValueError):
                if any(cell.is_a_solution for cell in notebooks.read_cells(item.path, item.name)):
                    return True
    return False
