import json
import re
import shutil
import socket
import subprocess
import sys
import time
import urllib.error
import urllib.request

import pytest

from edugrad.course import folder
from edugrad.course.cli.commands import main

FIRST_CHAPTER = "notebooks/00_start_here.ipynb"


@pytest.fixture
def shipped(tmp_path, monkeypatch):
    """The first chapter of a course whose next release a test can write."""
    path = tmp_path / "package" / FIRST_CHAPTER
    path.parent.mkdir(parents=True)
    path.write_text("first")
    monkeypatch.setattr(folder, "material", lambda: tmp_path / "package")
    return path


@pytest.fixture
def copy(tmp_path, shipped):
    where = tmp_path / "mon cours é"
    assert main(["init", str(where)]) == 0
    return where


def chapters(copy):
    return sorted(path.read_text() for path in (copy / "notebooks").iterdir())


def test_an_untouched_file_is_refreshed_and_a_deleted_one_restored(copy, shipped):
    shipped.write_text("second")
    folder.init(copy)
    assert chapters(copy) == ["second"]
    (copy / FIRST_CHAPTER).unlink()
    folder.init(copy)
    assert chapters(copy) == ["second"]


def test_a_read_only_file_is_kept_with_the_new_version_beside_it(copy, shipped):
    (copy / FIRST_CHAPTER).chmod(0o444)
    shipped.write_text("second")
    assert f"Kept your {FIRST_CHAPTER}" in folder.init(copy)[0]
    assert chapters(copy) == ["first", "second"]


def test_an_edited_file_is_kept_with_each_new_version_beside_it(copy, shipped):
    (copy / FIRST_CHAPTER).write_text("mine")
    folder.init(copy)
    assert chapters(copy) == ["mine"]
    shipped.write_text("second")
    assert f"Kept your {FIRST_CHAPTER}" in folder.init(copy)[0]
    (beside,) = (copy / "notebooks").glob("*.new-*.ipynb")
    assert beside.read_text() == "second"
    beside.write_text("mine too")
    shipped.write_text("third")
    folder.init(copy)
    folder.init(copy)
    assert chapters(copy) == ["mine", "mine too", "third"] and (copy / FIRST_CHAPTER).read_text() == "mine"


def test_a_manifest_in_format_1_is_understood(copy, shipped, samples):
    sample = samples / "format1" / folder.MANIFEST
    assert json.loads((copy / folder.MANIFEST).read_text()) == json.loads(sample.read_text())
    shutil.copy(sample, copy)
    shipped.write_text("second")
    folder.init(copy)
    assert chapters(copy) == ["second"]


@pytest.mark.parametrize("manifest", ['{"format": 1, "fi', '{"format": 2, "files": {}}', "[]"])
def test_with_an_unreadable_manifest_nothing_is_overwritten(copy, shipped, manifest):
    (copy / folder.MANIFEST).write_text(manifest)
    shipped.write_text("second")
    assert "set aside" in folder.init(copy)[0]
    assert chapters(copy) == ["first", "second"]


def test_a_file_in_place_of_the_folder_is_an_error(shipped, capsys):
    assert main(["init", str(shipped)]) == 1
    assert shipped.name in capsys.readouterr().err and shipped.read_text() == "first"


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def test_lab_serves_the_first_chapter_on_loopback_behind_a_token(tmp_path, monkeypatch):
    for variable in ("JUPYTER_CONFIG_DIR", "JUPYTER_RUNTIME_DIR"):
        monkeypatch.setenv(variable, str(tmp_path / "jupyter"))
    command = [sys.executable, "-m", "edugrad", "lab", "--no-browser", "--port=0"]
    server = subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True)
    try:
        pattern = r"(http://127\.0\.0\.1:[1-9]\d*)(/\S*)\?token=(\w+)"
        host, page, token = next(
            found for line in server.stderr if (found := re.search(pattern, line))
        ).groups()
        assert page == f"/lab/tree/{FIRST_CHAPTER}"
        fetch = urllib.request.build_opener(urllib.request.ProxyHandler({})).open
        address = f"{host}/api/contents/{FIRST_CHAPTER}"
        while not is_listening(int(host.rpartition(":")[2])) and server.poll() is None:
            time.sleep(0.1)
        assert json.load(fetch(f"{address}?token={token}", timeout=60))["type"] == "notebook"
        with pytest.raises(urllib.error.HTTPError, match="403"):
            fetch(address, timeout=60)
    finally:
        server.terminate()
        server.communicate()
    assert (tmp_path / "my-course" / "exercises" / "00_start_here.ipynb").exists()
