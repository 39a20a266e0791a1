"""What a class hands in, and what grading makes of it."""

import csv
import io
import json
import zipfile

from edugrad.course.cli import main

PREDICTED = "%%answer sample_predict\nstrides = (1, 3)\nflat = RuntimeError"
MISPREDICTED = PREDICTED.replace("(1, 3)", "(2, 1)")


def notebook(*sources):
    kinds = ["markdown" if source.startswith("# Title") else "code" for source in sources]
    cells = [{"cell_type": kind, "source": text.splitlines(True)} for kind, text in zip(kinds, sources)]
    return json.dumps({"cells": cells}, indent=1, ensure_ascii=False)


def zipped(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()


def laid_out(folder, files):
    """A name that ends in a slash is an empty folder."""
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if name.endswith("/"):
            (folder / name).mkdir()
        else:
            (folder / name).write_bytes(data if isinstance(data, bytes) else data.encode())
    return folder


def read_csv(path):
    with open(path, encoding="utf-8-sig", newline="") as opened:
        return list(csv.DictReader(opened))


def gradebook(file, *arguments):
    """The rows, by student."""
    assert main(["grade", *map(str, arguments), "--gradebook", str(file)]) in (0, 1)
    rows = read_csv(file)
    assert len({row["student"] for row in rows}) == len(rows)
    return {row["student"]: row for row in rows}
