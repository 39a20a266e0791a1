import gc
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from edugrad._runtime import install
from edugrad.course import exercises
from edugrad.course.project import importing

pytest.register_assert_rewrite("tests.helpers")  # so that their asserts show values too


def pytest_collection_finish():
    """PyTorch and its samples leave a huge heap that stays to the end. Spare the collector from it."""
    gc.freeze()


@pytest.fixture(autouse=True)
def _own_definitions():
    """No test leaves its installed code, or its mytorch, behind for the next."""
    yield
    install.reset()
    importing.forget()


@pytest.fixture
def samples(monkeypatch):
    """Make the sample chapter the course's only one. The result is the folder of sample files."""
    folder = Path(__file__).parent / "course/samples"
    monkeypatch.setattr(exercises, "__path__", [str(folder / "exercises")])
    return folder


@pytest.fixture
def home(monkeypatch, tmp_path):
    """A learner's folder, with the notebook running in its exercises/."""
    (tmp_path / "exercises").mkdir()
    monkeypatch.chdir(tmp_path / "exercises")
    monkeypatch.delenv("EDUGRAD_ANSWERS", raising=False)
    monkeypatch.delenv("EDUGRAD_MYTORCH", raising=False)
    return tmp_path


@pytest.fixture
def file_server(monkeypatch):
    """Serves its `files` at its `url`, on the loopback, and lists the `requests`."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            served.requests.append(name := self.path[1:])
            self.send_response(200 if name in served.files else 404)
            self.end_headers()
            self.wfile.write(served.files.get(name, b""))

    with HTTPServer(("127.0.0.1", 0), Handler) as served:
        served.files, served.requests, served.url = {}, [], f"http://127.0.0.1:{served.server_port}/"
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=served.serve_forever, args=(0.01,)).start()
        yield served
        served.shutdown()


@pytest.fixture
def right(samples):
    """A right answer to sample_build, spelled unlike the package's."""
    return (samples / "format1/answers/sample_build.py").read_text().partition("\n")[2]
