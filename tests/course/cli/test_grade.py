import json

import pytest

from edugrad.course import folder
from edugrad.course.classroom import assignment, notebooks
from edugrad.course.cli import main
from tests.helpers.classes import PREDICTED, notebook

pytestmark = pytest.mark.usefixtures("samples")


@pytest.fixture
def graded(capsys):
    def graded(*paths):
        status = main(["grade", *map(str, paths), "--json"])
        rows = json.loads(capsys.readouterr().out)
        assert all(list(row) == ["notebook", "exercise", "passed", "message"] for row in rows)
        assert status == (not all(row["passed"] for row in rows))
        return rows

    return graded


def test_only_answers_run_and_nothing_changes(graded, home, right):
    path = home / "Copy of devoir é (1).ipynb"
    text = notebook(f"open({str(home / 'ran')!r}, 'w')", f"# Zoë\r\n\r\n%%answer sample_build\r\n{right}")
    content = text.replace("\n", "\r\n").encode("utf-8-sig")
    path.write_bytes(content)
    assert [(row["notebook"], row["exercise"], row["passed"]) for row in graded(path)] == [
        (str(path), "sample_build", True)
    ]
    assert path.read_bytes() == content and {p.name for p in home.iterdir()} == {"exercises", path.name}


def test_of_duplicates_the_last_counts(graded, tmp_path):
    (tmp_path / "a.ipynb").write_text(notebook(PREDICTED, PREDICTED.replace("(1, 3)", "(2, 1)")))
    (row,) = graded(tmp_path)
    assert (
        not row["passed"] and "Strides of a copy." in row["message"] and "last one counts" in row["message"]
    )


def test_a_deleted_answer_cell_is_unanswered(graded, tmp_path, right, monkeypatch):
    monkeypatch.setattr(folder, "material", lambda: tmp_path)
    monkeypatch.setattr(assignment, "_title_of", assignment._title_of.__wrapped__)
    (tmp_path / "exercises").mkdir()
    (tmp_path / "exercises/90_sample.ipynb").write_text(notebook("# Title\n\nText."))
    (tmp_path / "titled.ipynb").write_text(notebook("# Title\n\nMy name.", PREDICTED))
    (tmp_path / "most.ipynb").write_text(notebook(PREDICTED, f"%%answer sample_build\n{right}"))
    rows = graded(tmp_path / "titled.ipynb", tmp_path / "most.ipynb")
    assert [row["exercise"] for row in rows if not row["passed"]] == [
        "sample_build",
        "sample_fix",
        "sample_fix",
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (notebook(PREDICTED)[:60].encode(), "cut short"),
        (b"", "empty"),
        (b'{\n<<<<<<< HEAD\n"cells": []\n=======\n>>>>>>> theirs\n}', "merge conflict"),
        (b'{"cells": [{"cell_type": "code", "source": "\xe9"}]}', "not UTF-8"),
        (b'{"cells": [3]}', "not a notebook"),
        (b"[1, 2]", "not a notebook"),
        (b"[" * 100_000, "not a notebook"),
        (b" " * 1_000_001, "larger than 1 MB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named_and_does_not_stop_the_rest(graded, tmp_path, monkeypatch, content, cause):
    monkeypatch.setattr(notebooks, "MAX_MEGABYTES", 1)
    (tmp_path / "a.ipynb").write_bytes(content)
    (tmp_path / "b.ipynb").write_text(notebook("%%answer sample_bild\n"))
    bad, rest = graded(tmp_path)
    assert not bad["passed"] and "a.ipynb" in bad["message"] and cause in bad["message"]
    assert "Did you mean sample_build?" in rest["message"]


def test_nothing_to_grade_is_no_success(graded, tmp_path):
    (tmp_path / ".edugrad.json").write_text("{}")
    for skipped in (".ipynb_checkpoints", "solutions"):
        (tmp_path / skipped).mkdir()
        (tmp_path / skipped / "a.ipynb").write_text(notebook(PREDICTED))
    (tmp_path / "a.ipynb").write_text(notebook("1 + 1"))
    empty, missing, solutions = graded(tmp_path, tmp_path / "missing.ipynb", tmp_path / "solutions")
    assert not empty["passed"] and "No %%answer cell" in empty["message"]
    assert not missing["passed"] and "missing.ipynb" in missing["message"]
    assert solutions["passed"]


def test_the_plain_report(tmp_path, capsys):
    (tmp_path / "a.ipynb").write_text(notebook(PREDICTED))
    assert main(["grade", str(tmp_path)]) == 0
    name, row, total = capsys.readouterr().out.splitlines()
    assert name.endswith("a.ipynb") and row.startswith("  pass  sample_predict") and total == "1 of 1 passed."
