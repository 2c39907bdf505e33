"""What the tests of a recorder's faults share. Its command prints "began", and then "ended"."""
import os
import random
import re
import resource
import shutil

from support.faults.syscall_faults import EVERY
from support.program import capped, parse_folded

EARLIER = b"an earlier recording"
WRITES = r"^(write|linkat|renameat2?|mkdirat)\("
SHORTAGE = re.compile("out of memory|Cannot allocate memory|ulimit -n|No space left")
TRIALS = 4


def few(cases):
    return cases if EVERY else random.Random(1).sample(cases, min(TRIALS, len(cases)))


def put_earlier_file(folder):
    shutil.rmtree(folder / "intervals", ignore_errors=True)
    (folder / "profile.cairn.old").unlink(missing_ok=True)
    (folder / "profile.cairn").write_bytes(EARLIER)


def what_is_left(cairn):
    """The stacks of the new file, if there is one. The earlier one must be there in any case."""
    folder = cairn.folder
    assert set(os.listdir(folder)) <= {"profile.cairn", "profile.cairn.old", "intervals",
                                       "allocations.log"}
    files = [*folder.glob("profile.cairn.old"), *folder.glob("profile.cairn"),
             *folder.glob("intervals/*.cairn")]
    assert files[0].read_bytes() == EARLIER
    if len(files) == 1:
        return None
    result = cairn.run("export", "-f", "folded", "--count", *files[1:], status=None)
    assert result.returncode == 0 or "before its first sample" in result.stderr, result.stderr
    return parse_folded(result.stdout)


def assert_ended_in_order(status, output, messages, context):
    """A failure has a message, and a command that began also ended."""
    lines = messages.splitlines()
    # Memory can run out before Cairn has read that it is to run a command.
    failures = (125,) if output else (1, 125)
    assert status == 0 or (lines and status in failures), (context, status, messages)
    assert all(line.startswith("cairn: ") for line in lines), (context, messages)
    assert output == "began\nended\n" or (status and not output), (context, output, messages)


def limited_to(descriptors):
    return capped(resource.RLIMIT_NOFILE, descriptors)


def limits():
    """Each in turn, but for most of those that run out among the events of many CPUs."""
    for_cpus = 4 * os.cpu_count()
    return sorted({*range(4, 14), *range(for_cpus, for_cpus * 2 + 96)})


def few_tight_limits():
    return few([limit for limit in limits() if limit < 8 * os.cpu_count() + 40])
