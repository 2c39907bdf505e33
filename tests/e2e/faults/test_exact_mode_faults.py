"""A shortage leaves the heap, spans and counted events exact, or is named. The command runs on."""
import os
import subprocess
from functools import partial

import pytest

from support.faults import alloc_faults, syscall_faults
from support.faults.recorder_faults import (SHORTAGE, TRIALS, WRITES, assert_ended_in_order, few,
                                            few_tight_limits, limited_to, put_earlier_file,
                                            what_is_left)
from support.heap import EXACT, figures_of
from support.live import need_bpf
from support.machine import need_recording

pytestmark = [pytest.mark.extended, pytest.mark.unsanitized]
PIPED = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}


def heap_is_exact(cairn):
    return figures_of(cairn.json("heap")) == {"leak": (1000, 5, 1000)}


def spans_are_exact(cairn):
    return [(span["name"], span["count"], span["unfinished"])
            for span in cairn.json("spans")["spans"]] == [("leak", 5, 0)]


def counts_are_exact(cairn):
    return [event["weight"] for event in cairn.json("info")["events"]] == [5, 2]


# The options, what must hold, and the sources that only this mode uses.
MODES = {"heap": (EXACT, heap_is_exact, "src/.*heap"),
         "span": (["--span", "leak"], spans_are_exact, "src/.*(probes/|span)"),
         "counts": (["-e", "call:leak,syscalls:sys_enter_write"], counts_are_exact,
                    "src/.*(probes/|tracepoint)")}


class Recorder:
    def __init__(self, cairn, mode, program, temporary):
        self.cairn, self.temporary = cairn, temporary
        options, self.is_exact, self.sources = MODES[mode]
        self.arguments = ["record", "-q", *options, program]

    def run(self, start, env=os.environ, **options):
        """Gives its status, output and messages, once no process is left that could add to them."""
        put_earlier_file(self.cairn.folder)
        with start(*self.arguments, env={**env, "TMPDIR": str(self.temporary)}, **PIPED,
                   **options) as process:
            output, messages = process.communicate(timeout=60)
        return process.returncode, output, messages

    def is_unhindered(self, context, start=None, is_excused=lambda: False, **options):
        """Otherwise it has named a shortage."""
        status, output, messages = self.run(start or self.cairn.start, **options)
        assert_ended_in_order(status, output, messages, context)
        assert not os.listdir(self.temporary), context
        what_is_left(self.cairn)
        if SHORTAGE.search(messages) or status == 125 and is_excused():
            return False
        assert not status and self.is_exact(self.cairn), (context, messages)
        return True


@pytest.fixture(params=MODES)
def recorder(request, cairn, compiled, module_folder):
    need_recording() if request.param == "heap" else need_bpf(cairn)
    temporary = module_folder / cairn.folder.name
    temporary.mkdir()
    return Recorder(cairn, request.param, compiled("recording/leaking.c"), temporary)


@pytest.fixture
def moments(recorder, module_folder):
    moments = syscall_faults.Moments(recorder.cairn, module_folder / "calls")
    assert recorder.is_unhindered(None, partial(moments.start, None, None))
    return moments


def test_a_kill_spares_the_files_and_the_command(recorder, moments):
    while_it_runs = moments.part("^$", first=r"^sendto\(")[1]
    for moment in few(while_it_runs) + moments.choose(2):
        _, output, messages = recorder.run(partial(moments.start, moment, "signal=KILL"))
        assert output in ("", "began\nended\n") and not messages, moment
        what_is_left(recorder.cairn)


def test_the_disk_may_be_full(recorder, moments):
    def is_unhindered(moment):
        return recorder.is_unhindered(moment, partial(moments.start, moment, "error=ENOSPC"))

    writes = moments.matching(WRITES + r"|^(mkdir|fallocate|bind)\(")
    assert not is_unhindered(moments.matching(r"^write\(.*CAIRN")[0])
    for moment in few(writes):
        is_unhindered(moment)


def test_descriptors_may_run_out(recorder):
    for limit in few_tight_limits():
        recorder.is_unhindered(limit, **limited_to(limit))
    assert not recorder.is_unhindered("few", **limited_to(8))


def test_any_allocation_may_fail(recorder, compiled):
    memory = alloc_faults.ScarceMemory(compiled, recorder.cairn.folder)
    assert recorder.is_unhindered(0, env=memory.environment(0))
    for env in memory.aimed_at(recorder.cairn.path, recorder.sources, TRIALS):
        recorder.is_unhindered(env["FAIL_CALLERS"], is_excused=memory.failed_in_libbpf, env=env)
    assert not recorder.is_unhindered("all", env=memory.environment("1+"))
