"""An instructor hands the course out, and grades what comes back."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time

import psutil
import pytest

from edugrad.course import exercises, folder
from edugrad.course.cli import main
from tests.helpers.classes import PREDICTED, notebook, read_csv


def marks(submissions, file):
    status = main(["grade", str(submissions), "--csv", str(file)])
    rows = read_csv(file)
    assert status == any(row["passed"] != "True" for row in rows)
    return rows


def test_a_hand_out_has_no_solutions_and_stays_so(tmp_path, capsys):
    for arguments in (["--no-solutions"], []):
        assert main(["init", str(tmp_path), *arguments]) == 0
        assert sorted(path.name for path in tmp_path.glob("[!.]*")) == ["exercises", "notebooks"]
    main(["init", str(tmp_path), "--solutions"])
    main(["init", str(tmp_path), "--no-solutions"])
    assert "Do not hand it out" in capsys.readouterr().out and any((tmp_path / "solutions").iterdir())


def test_one_bad_submission_never_stops_the_rest(samples, tmp_path, right, capsys, monkeypatch):
    monkeypatch.setattr(exercises.find("sample_build"), "seconds", 3)
    answers = {
        "loop": ("while True: pass", "time limit"),
        "exit": ("exit()", "exit()"),
        "input": ("input()", "input()"),
        "crash": ("import os; os.abort()", "crashed"),
        "flood": ("while True: print('x' * 999)", "floods"),
        "allocation": ("x = bytearray(10**15)", "more memory"),
        "tidy": ("import os; os.remove('log.jsonl')", "files of its check"),
        "parricide": ("import os; os.kill(os.getppid(), 9); os.abort()", "crashed"),
        "taint": ("import edugrad.layout; edugrad.layout.Geometry = None", "has to define"),
        "untainted": (f"{right}  # again", "Passed"),
        "right": (right, "Passed"),
    }
    for name, (answer, _) in answers.items():
        (tmp_path / f"{name}.ipynb").write_text(notebook(f"%%answer sample_build\n{answer}"))
    (tmp_path / "cut.ipynb").write_text("{")
    (tmp_path / "unanswered.ipynb").write_text(notebook("1 + 1"))
    (tmp_path / "buried.ipynb").write_text(notebook(f"import math\n{PREDICTED}"))
    os.mkfifo(tmp_path / "pipe.ipynb")
    expected = {name: words for name, (_, words) in answers.items()}
    expected |= {
        "cut": "cut short",
        "unanswered": "No %%answer",
        "buried": "only comments",
        "pipe": "ordinary",
    }

    rows = {row["notebook"]: row for row in marks(tmp_path, tmp_path / "marks.csv")}
    assert list(rows) == [str(tmp_path / f"{name}.ipynb") for name in sorted(expected)]
    for name, words in expected.items():
        row = rows[str(tmp_path / f"{name}.ipynb")]
        assert words in row["message"] and row["passed"] == str(words == "Passed"), row
    printed = capsys.readouterr()
    assert "Grading: 100%" in printed.err and "Cannot read cut.ipynb" in printed.out


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2", "@SUM(A1)", " =1"])
def test_text_stays_text_in_a_spreadsheet(samples, tmp_path, monkeypatch, text):
    monkeypatch.chdir(tmp_path)
    name = f"{text} é 张.ipynb"
    (tmp_path / name).write_text(
        notebook(f"%%answer {text}", '%%answer sample_build\nraise KeyError("a,\\"\\r\\x1b")')
    )
    unknown, raised = marks(".", "marks.csv")
    assert (unknown["notebook"], unknown["exercise"]) == (f"'{name}", f"'{text.strip()}")
    assert raised["exercise"] == "sample_build" and not {"\r", "\x1b"} & set(raised["message"])


def test_a_whole_course_folder_is_graded_by_its_exercises(tmp_path, capsys):
    for part in ("exercises", "notebooks"):
        (tmp_path / part).mkdir()
    (tmp_path / folder.MANIFEST).write_text("{}")
    shutil.copy(folder.material() / "solutions/00_start_here.ipynb", tmp_path / "exercises")
    shutil.copy(
        folder.material() / "exercises/00_start_here.ipynb", tmp_path / "exercises/00.new-1a2b3c.ipynb"
    )
    shutil.copy(folder.material() / "notebooks/02_strides.ipynb", tmp_path / "notebooks")
    rows = marks(tmp_path, tmp_path / "marks.csv")
    assert [(row["exercise"], row["passed"]) for row in rows] == [
        (each.name, "True") for each in exercises.of_chapter("00_start_here")
    ]


def test_the_marks_never_replace_a_notebook_and_survive_a_bad_path(samples, tmp_path, capsys):
    (path := tmp_path / "a.ipynb").write_text(notebook(PREDICTED))
    with pytest.raises(SystemExit):
        main(["grade", str(tmp_path), "--csv", str(path)])
    assert main(["grade", str(tmp_path), "--csv", str(path / "marks.csv")]) == 1
    printed = capsys.readouterr()
    assert "pass  sample_predict" in printed.out and "could not be written" in printed.err
    assert json.loads(path.read_text())["cells"]


def test_an_interrupt_stops_the_checks_and_what_they_started(tmp_path):
    answer = (
        "import subprocess, sys, os\n"
        "child = subprocess.Popen([sys.executable, '-c', 'import time; time.sleep(99)'])\n"
        f"with open({str(tmp_path / 'pids')!r}, 'w') as file: print(os.getpid(), child.pid, file=file)\n"
        "while True: pass"
    )
    (tmp_path / "a.ipynb").write_text(notebook(f"%%answer first_rule\n{answer}"))
    (tmp_path / "marks.csv").write_text("last week's")
    (tmp_path / "pids").touch()
    command = [sys.executable, "-m", "edugrad", "grade", tmp_path, "--csv", tmp_path / "marks.csv"]
    # A test that was started in the background would pass on an ignored SIGINT.
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as grading:
        while grading.poll() is None and not (tmp_path / "pids").read_text():
            time.sleep(0.05)
        started = [psutil.Process(int(pid)) for pid in (tmp_path / "pids").read_text().split()]
        grading.send_signal(signal.SIGINT)
        said = grading.stderr.read().decode()
    assert "marks.csv was not written: it is from an earlier run." in said
    assert grading.returncode == 130 and (tmp_path / "marks.csv").read_text() == "last week's"
    _, alive = psutil.wait_procs(started, timeout=5)
    assert [each for each in alive if each.status() != psutil.STATUS_ZOMBIE] == []
