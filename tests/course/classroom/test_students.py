"""Nobody is lost, and nobody is merged with someone else."""

import pytest

from edugrad.course.classroom import students
from edugrad.course.classroom.downloads import Opener
from tests.helpers.classes import laid_out, zipped

CANVAS = [
    "ngzoë_4711_90210_05_autograd-1.ipynb",
    "ngzoë_4711_90211_report.pdf",
    "leesam_LATE_12_90212_work.zip",
    "leesam_13_90213_hw_1_2.ipynb",
    "de_la_cruz_ana_77_text.html",
]
MOODLE = [
    "Zoë Ng_501_assignsubmission_file_/05_autograd.ipynb",
    "Zoë Ng_501_assignsubmission_onlinetext_/onlinetext.html",
    "Sam Lee_502_assignsubmission_file/a.ipynb",
    "Sam Lee_503_assignsubmission_file_a.ipynb",
    "J. R. Okafor_504_assignsubmission_file_/",
]


def sort_out(tmp_path, *paths, **options):
    opener = Opener(laid_out(tmp_path, {"scratch/": ""}) / "scratch")
    return students.sort_out([opener.open(path) for path in paths], {"02_strides", "05_autograd"}, **options)


@pytest.mark.parametrize("form", ["folder", "zip", "zip of a folder", "folder in a folder"])
@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (CANVAS, {"ngzoë": 2, "leesam (12)": 1, "leesam (13)": 1, "de_la_cruz_ana": 1}),
        (MOODLE, {"Zoë Ng": 2, "Sam Lee (502)": 1, "Sam Lee (503)": 1, "J. R. Okafor": 1}),
        (CANVAS[:1], {"ngzoë": 1}),
        (
            [
                "a.ipynb",
                "a.html",
                "b.ipynb.json",
                "c.d.ipynb.txt",
                "e.f/05_autograd.ipynb",
                "g.zip",
                "g/a",
                "h",
            ],
            {"a": 2, "b": 1, "c.d": 1, "e.f": 1, "g": 2, "h": 1},
        ),
        (["hw_1_2_ada.ipynb", "hw_1_2_bo.ipynb"], {"hw_1_2_ada": 1, "hw_1_2_bo": 1}),
        (["cs_31_2024_ada.ipynb", "cs_31_2024_bo.ipynb"], {"cs_31_2024_ada": 1, "cs_31_2024_bo": 1}),
        (["bo_12_901_work.zip", "bo_12_901_work/a", "bo_12_901_work 2/a"], {"bo": 3}),
        (["ada/.ipynb_checkpoints/a.ipynb", "bo/.ipynb", "cy/a.ipynb"], {"ada": 1, "bo": 1, "cy": 1}),
        (["ada/a.ipynb", "bo/a.ipynb", "mytorch/__init__.py"], {"ada": 1, "bo": 1, "mytorch": 1}),
        (["ada/a.ipynb", "bo/a.ipynb", "exercises/a.ipynb"], {"ada": 1, "bo": 1, "exercises": 1}),
        (["05_autograd.ipynb", "05_autograd (1).ipynb"], {"05_autograd": 1, "05_autograd (1)": 1}),
        (["ada/exercises/a.ipynb", "ada/notebooks/a.ipynb"], {"ada": 1}),
        (["ada/02_strides.ipynb", "ada/05_autograd.ipynb"], {"ada": 1}),
        (
            [f"monday/{CANVAS[0]}", f"friday/{CANVAS[4]}", "x.ipynb"],
            {"ngzoë": 1, "de_la_cruz_ana": 1, "x": 1},
        ),
    ],
)
def test_each_file_goes_to_its_student(tmp_path, names, expected, form):
    files = {
        ("class/" if " " in form else "") + name: "" for name in [*names, ".DS_Store", "__MACOSX/._a.ipynb"]
    }
    if form.startswith("zip"):
        path = laid_out(tmp_path, {"download.zip": zipped(files)}) / "download.zip"
    else:
        path = laid_out(tmp_path / "download", files)
    found = sort_out(tmp_path, path)
    assert {student.name: len(student.items) for student in found} == expected
    assert [student.name for student in found if student.is_late] == ["leesam (12)"] * (names == CANVAS)


@pytest.mark.parametrize(
    "names",
    [
        ["exercises/a.ipynb", "notes.txt"],
        ["02_strides.ipynb", "05_autograd.ipynb", "a.pdf"],
        ["mytorch/a.py", "b"],
        ["solutions/05_autograd.ipynb"],
        ["exercises/a.ipynb", "notebooks/a.ipynb", "solutions/a.ipynb", "old/a.ipynb"],
    ],
)
def test_one_students_folder_is_not_taken_for_a_class(tmp_path, names):
    path = laid_out(tmp_path / "ada", dict.fromkeys(names, ""))
    assert [student.name for student in sort_out(tmp_path, path)] == ["ada"]


def test_a_platforms_names_join_across_downloads_and_plain_ones_do_not(tmp_path):
    weeks = [
        laid_out(
            tmp_path / f"week{n}",
            {f"Zoë Ng_{n}_assignsubmission_file_/a": "", f"bo_12_90{n}_a": "", "hw": ""},
        )
        for n in (1, 2)
    ]
    assert {student.name: len(student.items) for student in sort_out(tmp_path, *weeks)} == {
        "Zoë Ng": 2,
        "bo": 2,
        f"hw ({weeks[0]})": 1,
        f"hw ({weeks[1]})": 1,
    }


def test_files_of_one_name_from_two_folders_are_two_students(tmp_path):
    laid_out(tmp_path, {"ada/05_autograd.ipynb": "", "bo/05_autograd.ipynb": ""})
    assert len(sort_out(tmp_path, *tmp_path.glob("*/*.ipynb"))) == 2
