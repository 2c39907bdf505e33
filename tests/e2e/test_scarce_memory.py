"""An allocation fails: the result is the same, or a message says that memory ran out."""
import pytest

from support.reading_jobs import JOBS, Job
from support.scarce_memory import ScarceMemory

pytestmark = pytest.mark.unsanitized

TRIALS = 25


@pytest.mark.parametrize("name", JOBS)
def test_a_failed_allocation_changes_nothing_or_is_named(cairn, compiled, reading_inputs, name):
    job, memory = Job(cairn, reading_inputs, name), ScarceMemory(compiled, cairn.folder)
    whole = job.run(env=memory.environment(0))
    assert whole.returncode == 0 and whole.product, whole.stderr
    statuses, faults = set(), []
    for number in memory.choose(TRIALS):
        for failing in number, f"{number}+":
            result = job.run(env=memory.environment(failing))
            statuses.add(result.returncode)
            if not job.is_same_or_blames(result, b"out of memory"):
                faults.append(f"{failing} {result.returncode} {result.stderr[:150]} "
                              f"{memory.culprit(cairn.path)}")
                break
    assert not faults, "\n".join(faults)
    assert 1 in statuses
