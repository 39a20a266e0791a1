import json

import openpyxl
import pytest

from edugrad.course import exercises, folder
from edugrad.course.classroom import outputs
from edugrad.course.cli import main, selections
from edugrad.course.project import reference
from tests.helpers.classes import MISPREDICTED, PREDICTED, gradebook, laid_out, notebook, zipped

pytestmark = pytest.mark.usefixtures("samples")
RIGHT, WRONG = notebook(PREDICTED), notebook(MISPREDICTED)
EXPORTED = f"get_ipython().run_cell_magic('answer', 'sample_predict', {PREDICTED.partition(chr(10))[2]!r})\n"
BLANK = notebook("%%answer sample_predict\n")


def test_everyone_is_graded_or_listed_with_the_reason(tmp_path, capsys):
    cases = {
        "a.ipynb": (RIGHT, 1, ""),
        "b.ipynb.json": (RIGHT, 1, ""),
        "c.ipynb.txt": (RIGHT, 1, ""),
        "d.zip": (zipped({"work/05.ipynb": RIGHT, "report.pdf": "%PDF"}), 1, "report.pdf is not graded"),
        "e.py": (EXPORTED, 1, ""),
        "f/05.html": ("<html>", 0, "Hand in the notebook itself"),
        "g.py": ("strides = (1, 3)", 0, "script with no answer cells"),
        "h.tar.gz": ("?", 0, "only .zip"),
        "i/": ("", 0, "It is empty"),
        "j.zip": ("PK", 0, "cut short"),
        "k.ipynb": (notebook("%%answer sample_predikt\n"), 0, "Did you mean sample_predict?"),
        "l.docx": ("?", 0, "not a notebook"),
        "m.zip": (zipped({"a.ipynb": WRONG, "b.ipynb": RIGHT}), 1, "best answer counts: a.ipynb, b.ipynb"),
        "n.ipynb": (
            (folder.material() / "exercises/project_1_tensors.ipynb").read_text(),
            0,
            "mytorch/ is what",
        ),
        "o.ipynb": (WRONG, 0, ""),
    }
    laid_out(tmp_path / "class", {name: content for name, (content, _, _) in cases.items()})
    rows = gradebook(tmp_path / "marks.csv", tmp_path / "class")
    assert len(rows) == len(cases) == len(list((tmp_path / "marks-feedback").iterdir()))
    for (name, (_, total, words)), row in zip(cases.items(), rows.values()):
        assert list(row) == ["student", "sample_predict", "total", "notes"] and row["student"][0] == name[0]
        assert row["total"] == str(total) and words in row["notes"] and bool(words) == bool(row["notes"]), row
    assert str(tmp_path) not in "".join(path.read_text() for path in (tmp_path / "marks-feedback").iterdir())
    summary = (tmp_path / "marks-summary.txt").read_text()
    assert "sample_predict: 6 passed, 1 failed, 8 did not answer\n    1  Strides of a copy." in summary

    capsys.readouterr()
    assert main(["grade", str(tmp_path / "class")]) == 1
    printed = capsys.readouterr().out
    assert all(str(tmp_path / "class" / name) in printed for name in cases) and "report.pdf" in printed


@pytest.mark.parametrize("hidden", [{}, {".edugrad.json": "{}"}])
@pytest.mark.parametrize("in_a_zip", [False, True])
def test_a_course_folder_has_one_mark_for_an_exercise_and_its_solutions_never_count(
    tmp_path, capsys, hidden, in_a_zip
):
    for student, (chapter, exercise) in {
        "ada": (BLANK, RIGHT),
        "bo": (BLANK, WRONG),
        "cy": (RIGHT, BLANK),
    }.items():
        files = {
            "notebooks/a.ipynb": chapter,
            "exercises/a.ipynb": exercise,
            "exercises/a.new-1a2b3c.ipynb": BLANK,
        }
        files |= {
            "solutions/a.ipynb": RIGHT,
            "solutions/mytorch/__init__.py": "",
            "answers/a.py": "",
            **hidden,
        }
        laid_out(tmp_path / "class" / student, {"my-course.zip": zipped(files)} if in_a_zip else files)
    rows = gradebook(tmp_path / "marks.csv", tmp_path / "class", "--json")
    assert [(row["total"], row["notes"]) for row in rows.values()] == [("1", ""), ("0", ""), ("1", "")]
    assert [row["passed"] for row in json.loads(capsys.readouterr().out)] == [True, False, True]
    feedback = (tmp_path / "marks-feedback/bo.txt").read_text()
    assert (
        "solutions never count" in feedback and "Strides of a copy." in feedback and "(1, 3)" not in feedback
    )


def test_a_package_is_marked_by_stage_and_copies_are_flagged(tmp_path):
    copied = {f"mytorch/{name}": f"# mine\r\n{text}" for name, text in reference.files(1).items()}
    own = {name: text.replace("self", "this") for name, text in reference.files(1).items()}
    files = {
        "ada_11_101_work.zip": zipped(copied),
        "bo_12_102_mytorch.zip": zipped(own),
        "cy_13_103_work.zip": zipped({"mytorch/tensor.py": ""}),
    }
    rows = gradebook(tmp_path / "marks.csv", laid_out(tmp_path / "class", files), "--stages", "1-2")
    assert [(row["stage_1"], row["stage_2"], row["total"]) for row in rows.values()] == [
        ("1", "0", "1"),
        ("1", "0", "1"),
        ("0", "0", "0"),
    ]
    assert "equal the public reference: _tensor.py" in rows["ada"]["notes"]
    assert "tensor.py" not in rows["bo"]["notes"] and "no __init__.py" in rows["cy"]["notes"]
    assert "step 2.1" in (tmp_path / "marks-feedback/ada.txt").read_text()


def test_solutions_never_count_away_from_the_course_either(tmp_path):
    copy = json.loads(RIGHT)
    copy["cells"].append({"cell_type": "markdown", "metadata": {"tags": ["solution"]}})
    copied = {"solutions/a.ipynb": json.dumps(copy), "solutions/mytorch/__init__.py": ""}
    files = {
        "ada.zip": zipped(copied),
        "bo.zip": zipped({**copied, "renamed/a.ipynb": WRONG}),
        "cy/solutions/a.ipynb": RIGHT,
        "di.zip": zipped({"solutions/homework_1.ipynb": RIGHT, "exercises/a.ipynb": BLANK}),
    }
    rows = gradebook(tmp_path / "marks.csv", laid_out(tmp_path / "class", files)).values()
    assert [row["total"] for row in rows] == ["0", "0", "1", "0"]
    assert ["never count" in row["notes"] for row in rows] == [True, True, False, True]


def test_nothing_is_lost_in_a_mytorch_and_choosing_chapters_leaves_it_out(tmp_path, monkeypatch):
    monkeypatch.setattr(selections, "chapters", lambda text: list(exercises.chapters()))
    files = {
        "ada.zip": zipped({"mytorch/__init__.py": "", "mytorch/a.ipynb": RIGHT, "mytorch/a.pdf": ""}),
        "bo.zip": zipped({"mytorch/tensor.py": "", "mytorch/a.ipynb": RIGHT}),
        "cy/mytorch/exercises/a.ipynb": RIGHT,
        "di/.ipynb": RIGHT,
    }
    rows = gradebook(tmp_path / "marks.csv", laid_out(tmp_path / "class", files), "--chapters", "all")
    assert [row["sample_predict"] for row in rows.values()] == ["1"] * 4
    assert "a.pdf is not graded" in rows["ada"]["notes"] and "stage_1" not in rows["ada"]


def test_a_folder_that_may_hold_several_students_is_pointed_out(tmp_path, capsys):
    files = {"monday/ada/a.ipynb": RIGHT, "monday/bo/a.ipynb": WRONG, "cy.ipynb": RIGHT}
    rows = gradebook(tmp_path / "marks.csv", laid_out(tmp_path / "class", files))
    assert rows["monday"]["notes"].endswith("counts: ada/a.ipynb, bo/a.ipynb.")
    printed = capsys.readouterr().out
    assert "Check that monday is one student" in printed and "Check that cy" not in printed


def test_names_stay_text_in_both_kinds_of_spreadsheet(tmp_path):
    names = ["=1+1", "@A1", "007", "1e5", "12-3", "Émile 张", "Eve", "eve", 'a,"b"', "Fay"]
    laid_out(tmp_path / "class", {f"{name}.ipynb": "" for name in names})
    rows = gradebook(tmp_path / "marks.csv", tmp_path / "class")
    assert set(rows) == {*(f"'{name}" for name in names[:5]), *names[5:]}
    assert (tmp_path / "marks.csv").read_bytes().startswith(b"\xef\xbb\xbf") and list(rows)[-4] == "Émile 张"
    assert len({path.name.casefold() for path in (tmp_path / "marks-feedback").iterdir()}) == len(names)

    main(["grade", str(tmp_path / "class"), "--gradebook", str(tmp_path / "marks.xlsx")])
    _, *cells = openpyxl.load_workbook(tmp_path / "marks.xlsx").active.rows
    assert {(student.value, student.data_type, total.value) for student, total, _ in cells} == {
        (name, "s", 0) for name in names
    }


def test_gradescope_gets_one_students_results(tmp_path, capsys):
    laid_out(tmp_path / "submission", {"a.ipynb": notebook(PREDICTED, "%%answer sample_fix\n"), "b.pdf": "?"})
    command = ["grade", str(tmp_path / "submission"), "--gradescope"]
    main([*command, str(tmp_path / "results/results.json")])
    results = json.loads((tmp_path / "results/results.json").read_text())
    assert results["score"] == 1 and "b.pdf" in results["output"] and results["test_output_format"] == "text"
    assert [
        (test["name"], test["score"], test["max_score"], test["status"]) for test in results["tests"]
    ] == [
        ("sample_predict", 1, 1, "passed"),
        ("sample_build", 0, 1, "failed"),
        ("sample_fix", 0, 1, "failed"),
    ]

    laid_out(tmp_path / "class", {"ada_11_101_a.ipynb": "", "bo_12_102_a.ipynb": ""})
    command[1] = str(tmp_path / "class")
    assert main([*command, str(tmp_path / "one.json")]) == 2 and "here are 2" in capsys.readouterr().err
    main([*command, str(tmp_path / "all")])
    assert sorted(path.name for path in (tmp_path / "all").iterdir()) == ["ada.json", "bo.json"]


def test_its_own_results_are_not_taken_for_submissions(tmp_path):
    laid_out(tmp_path, {"ada.ipynb": ""})
    assert list(gradebook(tmp_path / "marks.csv", tmp_path)) == list(
        gradebook(tmp_path / "marks.csv", tmp_path)
    )


def test_results_never_replace_what_is_graded(tmp_path, capsys):
    path = laid_out(tmp_path, {"ada.json": RIGHT}) / "ada.json"
    assert main(["grade", str(path), "--gradescope", str(path)]) == 2
    assert path.read_text() == RIGHT and "something to be graded" in capsys.readouterr().err


def test_an_interrupt_while_writing_says_what_was_written(tmp_path, capsys, monkeypatch):
    def write(path, content):
        if path.name == "bo.txt":
            raise KeyboardInterrupt

    monkeypatch.setattr(outputs, "write_atomically", write)
    monkeypatch.chdir(laid_out(tmp_path, {"class/ada.ipynb": "", "class/bo.ipynb": ""}))
    assert main(["grade", "class", "--gradebook", "marks.csv", "--gradescope", "results"]) == 130
    assert capsys.readouterr().err.splitlines()[-4:] == [
        "marks.csv was written.",
        "marks-summary.txt was written.",
        "marks-feedback has 1 of its 2 new files. Any others are from an earlier run.",
        "results was not written.",
    ]
