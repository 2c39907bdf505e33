"""A shortage leaves an RTOS's tasks named, or is itself named. The target runs on."""
import signal
import subprocess

import pytest

from rigs.mock_server import MockServer
from support.faults.alloc_faults import ScarceMemory
from support.faults.recorder_faults import (SHORTAGE, TRIALS, limited_to, put_earlier_file,
                                            what_is_left)
from support.firmware import scheduler, snapshot
from support.live import ended_afterwards, wait_until

pytestmark = [pytest.mark.extended, pytest.mark.unsanitized]


@pytest.fixture(params=["freertos", "threadx", "zephyr"])
def record(request, cairn, module_folder):
    """Records a frozen target. Gives its stacks by task, or None if a shortage was named."""
    folder = module_folder / cairn.folder.name
    elf = scheduler("m3", request.param, folder)
    state = snapshot("m3", elf, folder, "go_deep")

    def run(context, **options):
        put_earlier_file(cairn.folder)
        with MockServer(folder, state) as server, ended_afterwards(cairn.start(
                "record", "-q", "--wall", "--gdb", server.address, "--elf", elf,
                stderr=subprocess.PIPE, text=True, **options)) as recorder:
            wait_until(lambda: server.sampled.is_set() or recorder.poll() is not None)
            recorder.send_signal(signal.SIGINT)
            messages = recorder.communicate()[1]
        assert recorder.returncode in (0, 1) and not server.faults, (context, messages)
        assert server.running or not server.requests, (context, messages)
        stacks = what_is_left(cairn)
        if SHORTAGE.search(messages):
            return None
        assert not recorder.returncode, (context, messages)
        return set(stacks), {row["name"] for row in cairn.json("info")["threads"]}

    return run


def test_descriptors_and_memory_may_run_out(record, cairn, compiled):
    memory = ScarceMemory(compiled, cairn.folder)
    whole = record(0, env=memory.environment(0))
    assert {"heavy", "light", "waiter"} <= whole[1]
    for env in memory.aimed_at(cairn.path, "src/record/gdb/", TRIALS):
        assert record(env["FAIL_CALLERS"], env=env) in (whole, None), env["FAIL_CALLERS"]
    assert record("few", **limited_to(5)) is None
