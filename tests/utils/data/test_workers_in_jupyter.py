"""Forked workers and `spawn`, in a real kernel."""

import sys

import pytest
from jupyter_client.manager import start_new_kernel

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="needs fork")]

SETUP = """
import time, psutil
from edugrad import course, multiprocessing as mp
from edugrad.utils.data import DataLoader

def load(batch):
    print("loading", batch[0])
    return batch[0]

before = set(psutil.Process().children())
"""
EPOCH = "print(list(DataLoader(range(2), num_workers=2, collate_fn=load, timeout=60))); time.sleep(0.5)"


@pytest.fixture(scope="module")
def kernel():
    manager, client = start_new_kernel()
    try:
        run(client, SETUP)
        yield manager, client
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


def run(client, code, on_print=lambda: None):
    shown = []

    def note(message):
        shown.append(message["content"].get("text") or message["content"].get("ename", ""))
        if message["msg_type"] == "stream":
            on_print()

    client.execute_interactive(code, output_hook=note, timeout=120, stop_on_error=False)
    return "".join(shown)


def test_what_workers_print_is_shown_once(kernel):
    shown = run(kernel[1], "print('first');" + EPOCH)
    assert [shown.count(text) for text in ("first", "loading", "[0, 1]")] == [1, 2, 1]


def test_an_interrupt_ends_the_workers_and_not_the_kernel(kernel):
    manager, client = kernel
    stuck = "lambda batch: (time.sleep(0.5), print(end='stuck', flush=True), time.sleep(600))"
    code = f"list(DataLoader(range(2), num_workers=1, collate_fn={stuck}))"
    assert run(client, code, manager.interrupt_kernel) == "stuckKeyboardInterrupt"
    assert run(client, "print(set(psutil.Process().children()) - before)") == "set()\n"


def test_workers_and_spawn_run_while_the_debugger_is_on(kernel):
    client = kernel[1]
    options = {"clientID": "test", "adapterID": "python", "pathFormat": "path"}
    for number, (command, arguments) in enumerate([("initialize", options), ("attach", {})]):
        request = {"type": "request", "seq": number + 1, "command": command, "arguments": arguments}
        client.control_channel.send(client.session.msg("debug_request", request))
        assert client.get_control_msg(timeout=60)["content"]["success"]
    assert "[0, 1]" in run(client, EPOCH)
    assert "ProcessRaisedException" in run(client, "mp.spawn(lambda number: 1 / number)")
