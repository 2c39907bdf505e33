"""An allocation fails: the result is the same, or a message says that memory ran out."""
import pytest

from support.faults.alloc_faults import ScarceMemory
from support.faults.reading_jobs import JOBS, Job
from support.installed import WITH_LIBRARY
from support.marks import slow_but_for

pytestmark = pytest.mark.unsanitized

QUICK = {"report", "diff", "heap", "waits", "spans", "view_all_modes", "write_pprof",
         "read_perf_data", "debug_link"}


def assert_each_failure_is_harmless_or_named(job, compiled, trials):
    memory = ScarceMemory(compiled, job.cairn.folder)
    whole = job.run(env=memory.environment(0))
    assert whole.returncode == 0 and whole.product, whole.stderr
    statuses, faults = set(), []
    for number in memory.choose(trials):
        for failing in number, f"{number}+":
            result = job.run(env=memory.environment(failing))
            statuses.add(result.returncode)
            if not job.is_same_or_blames(result, b"out of memory"):
                faults.append(f"{failing} {result.returncode} {result.stderr[:150]} "
                              f"{memory.culprit(job.cairn.path)}")
                break
    assert not faults, "\n".join(faults)
    assert 1 in statuses


@pytest.mark.parametrize("name", slow_but_for(QUICK, JOBS))
def test_the_program(cairn, compiled, reading_inputs, name):
    assert_each_failure_is_harmless_or_named(Job(cairn, reading_inputs, JOBS[name]), compiled, 15)


def test_the_library(cairn, compiled, reading_inputs):
    cairn.path = compiled("library/scarce.c", *WITH_LIBRARY)
    job = Job(cairn, reading_inputs, "in/server.txt in/app")
    assert_each_failure_is_harmless_or_named(job, compiled, 100)


def test_the_library_with_a_heap_and_labels(cairn, compiled, reading_inputs):
    cairn.path = compiled("library/steps.c", *WITH_LIBRARY)
    job = Job(cairn, reading_inputs, "open=in/shop.cairn span=handle select print "
                                     "open=in/shop.cairn event=inuse_space to=20ms select print")
    assert_each_failure_is_harmless_or_named(job, compiled, 30)
