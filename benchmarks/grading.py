"""Time `edugrad grade --gradebook` on a made-up class, as Canvas would deliver it.

    python benchmarks/grading.py [--chapter 05] [--students 120] [--keep DIR]

No two answers are the same to the letter, so each is run. Three in ten are one of the exercise's listed
mistakes, and get a diagnosis. Exits 1 if a mark is wrong, or if 120 students would take over five minutes.
"""

import argparse
import csv
import random
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

import nbformat

from edugrad.course import cells, exercises, folder

SECONDS_A_STUDENT = 300 / 120
WRONG_SHARE = 0.3


def make_class(chapter: str, students: int, download: Path) -> dict[str, int]:
    """Write the download, and return each student's right total."""
    source, totals = random.Random(0), {}
    with zipfile.ZipFile(download, "w", zipfile.ZIP_DEFLATED) as archive:
        for number in range(students):
            name, total = f"student{number:03}", 0
            notebook = nbformat.read(folder.material() / f"solutions/{chapter}.ipynb", 4)
            notebook.cells = [
                cell for cell in notebook.cells if "solution" not in cell.metadata.get("tags", [])
            ]
            for cell in notebook.cells:
                if (parsed := cells.parse(cell.source)).magic == "answer":
                    exercise, is_right = exercises.find(parsed.arguments[0]), source.random() > WRONG_SHARE
                    answer = (
                        parsed.body if is_right else source.choice(list(exercise.wrong_answers().values()))
                    )
                    cell.source = f"%%answer {exercise.name}\n{answer}\n# by {name}"
                    total += is_right
            archive.writestr(
                f"{name}_{100 + number}_{9000 + number}_{chapter}.ipynb", nbformat.writes(notebook)
            )
            totals[name] = total
    return totals


def seconds_for(*arguments: object) -> float:
    start = time.perf_counter()
    subprocess.run([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL, check=False)
    return time.perf_counter() - start


def main() -> int:
    by_number = {chapter[:2]: chapter for chapter in exercises.chapters()}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--chapter", choices=by_number, default="05")
    parser.add_argument("--students", type=int, default=120)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="leave the download and the marks here")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        where, chapter = args.keep or Path(scratch), by_number[args.chapter]
        where.mkdir(parents=True, exist_ok=True)
        totals = make_class(chapter, args.students, where / "submissions.zip")
        seconds = seconds_for(
            "-m", "edugrad", "grade", where / "submissions.zip", "--gradebook", where / "marks.csv"
        )
        with (where / "marks.csv").open(encoding="utf-8-sig", newline="") as marks:
            are_right = {row["student"]: int(row["total"]) for row in csv.DictReader(marks)} == totals
    answers = args.students * len(exercises.of_chapter(chapter))
    bare = min(seconds_for("-c", "import edugrad") for _ in range(5))
    print(f"{answers} answers took {seconds:.0f} s: each {seconds / answers / bare:.2f} of `import edugrad`")
    print("The totals are right." if are_right else "THE TOTALS ARE WRONG.")
    return int(not are_right or seconds > SECONDS_A_STUDENT * args.students)


if __name__ == "__main__":
    sys.exit(main())
