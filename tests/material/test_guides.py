"""The guides of the project say all that is checked, and their saved outputs are true."""

import os
import re

import authoring
import guides
import pytest
import record_project
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell

from edugrad._runtime import downloads
from edugrad.course import cells, folder
from edugrad.course.project import package, recordings
from edugrad.course.project.stages import STAGES

each_stage = pytest.mark.parametrize("stage", STAGES.values(), ids=lambda stage: stage.guide)


def guide(stage, part="solutions"):
    return authoring.read(authoring.ROOT / part / f"{stage.guide}.ipynb")


def texts(cell):
    return [each.get("text") or each.data["text/plain"] for each in cell.get("outputs", [])]


@each_stage
def test_each_step_has_its_names_a_program_three_hints_and_a_check(stage):
    found = guide(stage).cells
    starts = [n for n, cell in enumerate(found) if re.match(r"## \d", cell.source)]
    for start, (number, step) in zip(starts, stage.numbered_steps.items(), strict=True):
        task, program, hints, check = found[start : start + 4]
        assert task.source.startswith(f"## {number} {step.title}\n")
        code = " ".join(re.findall(r"`([^`\n]+)`", task.source))
        names = [name.rpartition(".")[2].rstrip("=") for name in step.names.split()]
        assert [name for name in names if not re.search(rf"\b{name}\b", code)] == []
        assert guides.step_of(program) == number and hints.source.count("<details>") == 3
        assert check.source == f'project.check("{number}")' and texts(check)[0].endswith(("pass.", "passes."))
    assert found[starts[-1] + 4].source.startswith("## Milestone")


@each_stage
def test_a_learners_copy_shows_the_milestones_and_no_check_that_passed(stage):
    shown = [cell for cell in guide(stage, "exercises").cells if cell.get("outputs")]
    assert shown and all(map(guides.is_a_milestone, shown))
    assert not re.search(r"False|The cell stopped", str([texts(cell) for cell in shown]))


def test_each_recorded_milestone_belongs_to_its_cell_as_it_is_now():
    now = {name: cells.stamp(source) for name, source in record_project.milestone_sources()}
    then = {name: each["stamp"] for name, each in recordings.read()["milestones"].items()}
    assert now == then, "run tools/record_project.py --milestones"


@pytest.mark.slow
def test_the_recorded_milestones_are_what_pytorch_gives(monkeypatch):
    monkeypatch.setenv(downloads.ALWAYS, "1")
    for name, source in record_project.milestone_sources():
        assert record_project.milestone(name, source)["values"] == pytest.approx(
            recordings.recorded(name), rel=1e-3
        )


def run_in_a_hand_out(notebook, where):
    env = {name: value for name, value in os.environ.items() if name != "EDUGRAD_MYTORCH"}
    blocked = new_code_cell("import sys; sys.modules['torch'] = None")
    notebook.cells.insert(0, blocked)
    client = NotebookClient(notebook, timeout=600, coalesce_streams=True)
    return client.execute(cwd=where / "exercises", env=env | {downloads.ALWAYS: "1"}).cells[1:]


@pytest.mark.slow
@each_stage
def test_a_learner_who_has_finished_the_stage_sees_the_saved_outputs(stage, tmp_path):
    """On the reference as it stands then, and with no PyTorch."""
    folder.init(tmp_path, solutions=False)
    package.catch_up(tmp_path / "mytorch", stage.number)
    again = run_in_a_hand_out(guide(stage, "exercises"), tmp_path)
    for now, then in zip(again, guide(stage).cells, strict=True):
        if step := guides.step_of(now):  # its last digits depend on the processor
            assert " ->" in texts(now)[0] and "The cell stopped" not in texts(now)[0], step
        else:
            assert texts(now) == texts(then)


@pytest.mark.slow
def test_with_nothing_written_every_cell_says_what_to_do(tmp_path):
    folder.init(tmp_path, solutions=False)
    _, *outputs = filter(None, map(texts, run_in_a_hand_out(guide(STAGES[1], "exercises"), tmp_path)))
    assert len(outputs) == 16 and all("adds it" in text for (text,) in outputs)
