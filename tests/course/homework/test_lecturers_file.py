import pytest

from edugrad.course.cli import main
from edugrad.course.homework import lecturers_file

FILE = """\
from edugrad.course.exercises.kinds import Build, Fix, Predict

EXERCISES = [
    Fix(
        "double",
        starter="def double(x): ...",
        solution="def double(x): return 2 * x",
        cases=[
            "double(1)",
            "double(2)",
        ],
        hidden_cases=["double(3)"],
        points=2,
    ),
]
"""
LAST = "    ),\n"


FAULTS = [
    ('"double(2)",', '"double(2),', 10, "SyntaxError"),
    ('"double(2)",', '"double(\udce9)",', 10, "UTF-8"),
    ("points=2", "points=two", 13, "NameError"),
    ("points=2", "pionts=2", 4, "pionts"),
    ("EXERCISES", "EXERCISE", 1, "never set"),
    ("points=2", "points=-1", 13, "0 or more"),
    ("points=2", "points='2'", 13, "a number"),
    ("points=2", "hints='Add.'", 13, "a list of one or two"),
    ('["double(3)"]', '"double(3)"', 12, "a list of snippets"),
    ("double(3)", "double(2)", 12, "also among the visible"),
    ('"double",', '"two words",', 4, "only letters"),
    ('"double",', '"total",', 4, "another column"),
    ('"double",', '"first_rule",', 4, "the course has"),
    ('"def double(x): return 2 * x"', '("pass", "return 2 * x")', 7, "exactly once"),
    ("return 2 * x", "return 2 *", 7, "SyntaxError"),
    ("points=2", "mistakes={'Adds.': ('3 *', '2 +')}", 13, "exactly once"),
    ("double(2)", "dobule(2)", 10, "NameError"),
    ("double(2)", "y = double(2)", 10, "last line"),
    ("double(3)", "print(double(3))", 12, "last line"),
]
FAULTS_THAT_START_PROCESSES = [
    (LAST, f"{LAST}    'triple',\n", 3, "no `Predict`, `Build` or `Fix`"),
    ("double(3)", "double(None)", 12, "TypeError"),
    ("points=2", "errors=['double(4)']", 13, "has to raise"),
    ("points=2", "setup='1 / 0'", 13, "the setup raises"),
    ("points=2", "random_cases=['double(<<digit()>>)']", 13, "cannot be drawn"),
    ("double(2)", "double(np.random.rand())", 10, "another result on each run"),
    ("points=2", "mistakes={'Swaps.': ('2 * x', 'x * 2')}", 13, "passes every case"),
    ("x): ...", "x): return x + x", 6, "the starter passes"),
    ("points=2", "seconds=0.5, errors=['while True: pass']", 13, "time limit"),
    (
        "[\n    Fix(",
        "[\n    Predict('p', code='1 / 0', ask={'a': '1'}),\n    Fix(",
        4,
        "ZeroDivisionError",
    ),
    (
        "[\n    Fix(",
        "[\n    Build('b', module='edugrad.layout', names='no', cases=['1']),\n    Fix(",
        4,
        "no",
    ),
]


@pytest.mark.parametrize(
    ("old", "new", "line", "words"),
    [*FAULTS, *(pytest.param(*each, marks=pytest.mark.slow) for each in FAULTS_THAT_START_PROCESSES)],
)
def test_a_fault_is_reported_with_its_line(tmp_path, old, new, line, words):
    path = tmp_path / "week1.py"
    path.write_bytes(FILE.replace(old, new).encode(errors="surrogateescape"))
    with pytest.raises(lecturers_file.FaultyFile) as raised:
        lecturers_file.load([path])
    assert str(raised.value).startswith(f"{path}, line {line}: ") and words in str(raised.value)


def test_a_faulty_file_stops_everything_before_it_starts(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "week1.py").write_text(FILE.replace("points=2", "points=None"))
    assert main(["grade", ".", "--exercises", "week1.py", "--gradebook", "marks.csv"]) == 2
    assert main(["init", "handout", "--exercises", "week1.py"]) == 2
    assert capsys.readouterr().err.count("week1.py, line 13") == 2 and len(list(tmp_path.iterdir())) == 1


def test_a_file_as_windows_saves_it_is_the_same(tmp_path):
    (tmp_path / "week1.py").write_bytes(
        f"TITLE = 'Devoir é'\n{FILE}".replace("\n", "\r\n").encode("utf-8-sig")
    )
    (homework,) = lecturers_file.load([tmp_path / "week1.py"])
    assert (homework.name, homework.title, homework.exercises[0].points) == ("homework_week1", "Devoir é", 2)


@pytest.mark.slow
def test_a_starter_that_only_a_hidden_case_catches_is_pointed_out(tmp_path, capsys):
    (tmp_path / "week1.py").write_text(FILE.replace("x): ...", "x): return 2 ** x"))
    assert (
        main(["init", str(tmp_path / "out"), "--chapters", "none", "--exercises", str(tmp_path / "week1.py")])
        == 0
    )
    assert "The starter of double passes every visible case" in capsys.readouterr().out


def test_the_file_may_not_lie_in_the_hand_out(tmp_path, capsys):
    (tmp_path / "week1.py").write_text(FILE)
    assert main(["init", str(tmp_path), "--exercises", str(tmp_path / "week1.py")]) == 1
    assert "would be handed out" in capsys.readouterr().err
