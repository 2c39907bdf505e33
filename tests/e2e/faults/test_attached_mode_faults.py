"""A shortage leaves a running program's managed frames and allocations named, or is itself named.
The program runs on."""
import platform

import pytest

from support.faults.alloc_faults import ScarceMemory
from support.faults.recorder_faults import (SHORTAGE, TRIALS, few_tight_limits, limited_to,
                                            put_earlier_file, what_is_left)
from support.live import need_bpf, running
from support.machine import PROGRAMS, need_program
from support.program import share

pytestmark = [pytest.mark.extended, pytest.mark.unsanitized,
              pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")]

PYTHON = "python3", "-c", """
def work():
    print("ready", flush=True)
    while True: sum(bytes(1000) + b"1")
work()"""
NODE = "node", "-e", "(function work() { console.log('ready'); for (;;) Math.random(); })()"
JAVA = "java", "-Xint", PROGRAMS / "java/net/shop/Server.java"

# The target, the options, a frame of its busy thread, and the sources that only this mode uses.
MODES = {"python": (PYTHON, [], "work_[j]", "src/runtime/cpython/"),
         "node": (NODE, [], "work_[j]", "src/runtime/v8/"),
         "java": (JAVA, [], "net.shop.Server.serve_[j]", "src/runtime/hotspot/"),
         "heap": (PYTHON, ["--heap", "--heap-period", "4K"], "Py_BytesMain", "src/.*heap")}


class Attached:
    def __init__(self, cairn, mode, target):
        self.cairn, self.target = cairn, target
        _, self.options, self.frame, self.sources = MODES[mode]
        self.selection = ["--event", "alloc_space"] if mode == "heap" else []

    def is_unhindered(self, context, is_excused=lambda: False, **options):
        """Otherwise it has named a shortage."""
        put_earlier_file(self.cairn.folder)
        result = self.cairn.record("-q", *self.options, "-d", 0.3, "-p", self.target.pid,
                                   status=None, **options)
        assert result.returncode in (0, 1) and self.target.poll() is None, (context, result)
        what_is_left(self.cairn)
        if SHORTAGE.search(result.stderr) or result.returncode and is_excused():
            return False
        assert not result.returncode, (context, result.stderr)
        stacks = self.cairn.stacks(*self.selection)
        assert stacks and share(stacks, self.frame) > 0.3, (context, result.stderr)
        return True


@pytest.fixture(params=MODES)
def attached(request, cairn):
    need_bpf(cairn)
    program, *arguments = MODES[request.param][0]
    with running(need_program(program), *arguments) as target:
        yield Attached(cairn, request.param, target)


def test_descriptors_and_memory_may_run_out(attached, compiled):
    memory = ScarceMemory(compiled, attached.cairn.folder)
    assert attached.is_unhindered(0, env=memory.environment(0))
    for env in memory.aimed_at(attached.cairn.path, attached.sources, TRIALS):
        attached.is_unhindered(env["FAIL_CALLERS"], memory.failed_in_libbpf, env=env)
    for limit in few_tight_limits():
        attached.is_unhindered(limit, **limited_to(limit))
    assert not attached.is_unhindered("few", **limited_to(8))
