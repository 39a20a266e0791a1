"""The example homework, from hand-out to gradebook."""

import json
import runpy
import shutil
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

from edugrad.course import folder
from edugrad.course.cli import main
from edugrad.course.exercises.kinds import Fix
from edugrad.course.grading.outcome import Array, Outcome
from edugrad.course.homework import checks_file
from edugrad.course.learner import answers
from tests.helpers.classes import gradebook, laid_out, notebook, zipped

FILE = Path(__file__).parents[3] / "examples/homework/week3.py"
PREDICT, LINEAR, DESCEND = EXERCISES = runpy.run_path(str(FILE))["EXERCISES"]
AVERAGED, TRANSPOSED = LINEAR.wrong_answers().values()


def secrets():
    """Each line that only a solution has, and each hidden or random case."""
    for exercise in (LINEAR, DESCEND):
        given = exercise.blank().split("\n")
        yield from (line.strip() for line in exercise.reference().split("\n") if line not in given)
        hidden = exercise.fixed_cases().keys() - exercise.without_hidden_cases().fixed_cases().keys()
        yield from (max(case.split("\n"), key=len) for case in [*hidden, *exercise.random_cases])
    yield from ("cannot take a negative", "grad_y.t() @ x", "<7 rows>")


def leaks(*paths):
    texts = [file.read_text() for path in paths for file in [path, *path.rglob("*")] if file.is_file()]
    assert texts
    return [
        each for each in secrets() if any(each in text or json.dumps(each)[1:-1] in text for text in texts)
    ]


@pytest.fixture(scope="module")
def hand_out(tmp_path_factory):
    where = tmp_path_factory.mktemp("week") / "handout"
    assert main(["init", str(where), "--chapters", "04-05", "--exercises", str(FILE)]) == 0
    return where


def test_the_hand_out_has_what_was_asked_for_and_stays_so(hand_out):
    def contents():
        return {
            path.relative_to(hand_out).as_posix(): path.read_bytes()
            for path in folder.visible_files(hand_out)
        }

    before = contents()
    assert sorted(before) == [
        "exercises/04_graphs.ipynb",
        "exercises/05_autograd.ipynb",
        "exercises/homework_week3.checks.json",
        "exercises/homework_week3.ipynb",
        "exercises/project_2_autograd.ipynb",
        "notebooks/04_graphs.ipynb",
        "notebooks/05_autograd.ipynb",
    ]
    folder.init(hand_out)  # as `edugrad lab` does
    assert contents() == before


def test_the_hand_out_holds_no_secret(hand_out):
    assert leaks(FILE) and not leaks(*hand_out.glob("*/homework*"), hand_out / folder.MANIFEST)
    assert not [each for each in leaks(hand_out) if each != "x.grad = None"]  # chapter 05 teaches that line


def test_the_notebook_checks_itself_with_only_its_checks_beside_it(hand_out, tmp_path, monkeypatch):
    monkeypatch.delenv("EDUGRAD_ANSWERS", raising=False)
    shutil.copy(hand_out / "exercises/homework_week3.checks.json", tmp_path)
    homework = nbformat.read(hand_out / "exercises/homework_week3.ipynb", 4)
    tries = {
        "%%answer one_weight_twice\nof_w = 54": "No gradient flows back",
        f"%%answer linear_gradients\n{TRANSPOSED}": "is transposed",
        f"%%answer linear_gradients\n{AVERAGED}": "Passed. Cases that are right: 2 of 2.",
        "course.hint('descend')": "That is the last hint",
        "course.debug('linear_gradients')": "tensor([[15.]])",
    }
    homework.cells += map(nbformat.v4.new_code_cell, tries)
    NotebookClient(homework, resources={"metadata": {"path": tmp_path}}).execute()
    shown = [json.dumps(cell.outputs) for cell in homework.cells if cell.cell_type == "code"][1:]
    assert all("Not answered yet" in text for text in shown[:3]) and "Expected" not in shown[3]
    assert [words for text, words in zip(shown[3:], tries.values()) if words not in text] == []


def test_a_lost_or_damaged_checks_file_is_named(home):
    (home / "exercises/homework_week3.ipynb").touch()
    with pytest.raises(LookupError, match="needs its .checks.json file"):
        answers.submit("descend", "")
    (home / "exercises/homework_week3.checks.json").write_text('{"format": 2, "exercises": []}')
    with pytest.raises(LookupError, match="homework_week3.checks.json is damaged, or from a later edugrad"):
        answers.submit("descend", "")


def test_the_class_is_marked_and_told_no_secret(tmp_path, capsys):
    def work(linear, descend=None):
        cells = [
            "%%answer one_weight_twice\nof_w = 36\nh_is_leaf = False",
            f"%%answer linear_gradients\n{linear}",
        ]
        return notebook(*cells, *[f"%%answer descend\n{descend}"] * bool(descend))

    right = "def linear_gradients(a, b, g):\n    return g @ b.T, a.T @ g, g.sum(dim=0)"
    nosy = right.replace(
        "    return", "    print(f'<{len(a)} rows>')\n    assert len(a) < 2, f'<{len(a)} rows>'\n    return"
    )
    prying = "print(open('task.pickle', 'rb').read()[-1900:])\n1 / 0"
    files = {
        "ada_11_101_course.zip": zipped(
            {
                "exercises/homework_week3.ipynb": work(right, DESCEND.reference()),
                "exercises/homework_week2.ipynb": notebook("%%answer last_weeks\n"),
            }
        ),
        "bo_LATE_12_102_work.zip": zipped(
            {"hw.ipynb": work(AVERAGED, DESCEND.reference().replace("< 0", "< -9"))}
        ),
        "cy_13_103_homework.ipynb": work(nosy, prying),
        "di_14_104_homework.ipynb": work(right.replace("g @ b.T", "g")),
    }
    laid_out(tmp_path, {"class.zip": zipped(files)})
    out = tmp_path / "out"
    options = ["--exercises", FILE, "--csv", out / "rows.csv", "--gradescope", out / "gradescope"]
    rows = gradebook(out / "marks.csv", tmp_path / "class.zip", *options)
    assert [list(row.values())[:5] for row in rows.values()] == [
        ["ada", "1", "2", "2", "5"],
        ["bo", "1", "0", "0", "1"],
        ["cy", "1", "0", "0", "1"],
        ["di", "1", "0", "0", "1"],
    ]
    assert "late" in rows["bo"]["notes"] and "no cell for this exercise" in rows["di"]["notes"]
    assert rows["ada"]["notes"] == ""
    (out / "printed.txt").write_text("".join(capsys.readouterr()))
    assert not leaks(out)
    told = (out / "marks-feedback/bo.txt").read_text()
    assert "summed, not averaged" in told and "Read the task's last sentence again." in told
    assert "A batch may have more than one row." in (out / "marks-summary.txt").read_text()


def test_every_kind_of_result_survives_its_recording():
    value = [None, True, 1, 2.5, 1j, "é", b"\xff", (1, [2]), {"'k'": ()}, frozenset("ab"), float("inf")]
    value.append(Array("tensor", "edugrad.float32", (1, 2), [[0.5, -1.0]]))
    exercise = Fix("f", starter="", solution="", cases=["1"], recorded={"": {"1": Outcome(value, "text")}})
    assert repr(checks_file.read(checks_file.content([exercise]))[0].recorded[""]["1"].value[:9]) == repr(
        value[:9]
    )
    assert checks_file.read(checks_file.content([exercise]))[0].recorded[""]["1"].matches(Outcome(value))


def test_a_checks_file_of_format_1_still_works(home):
    shutil.copy(Path(__file__).parents[1] / "samples/format1/homework_week3.checks.json", home / "exercises")
    assert answers.submit("linear_gradients", LINEAR.reference())[0].passed
    assert "is transposed" in answers.submit("linear_gradients", TRANSPOSED)[0].diagnosis
