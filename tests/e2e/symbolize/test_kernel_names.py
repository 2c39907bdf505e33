"""Code that the kernel loads while it is being recorded. tests/guests has modules."""
import re
from collections import Counter
from pathlib import Path

import pytest

from support.intervals import continuous, iso
from support.live import finish, has_stored_samples, need_bpf, running, wait_until


def innermost_in(cairn, *selection):
    if not has_stored_samples(cairn, "out"):
        return Counter()
    samples = cairn.json("samples", "out", *selection)["samples"]
    return Counter(sample["frames"][0]["name"] for sample in samples)


def test_a_bpf_program_has_its_own_name_and_never_that_of_the_one_it_replaced(cairn, compiled):
    need_bpf(cairn)
    setting = Path("/proc/sys/net/core/bpf_jit_kallsyms")
    if not setting.exists() or setting.read_text() != "1\n":
        pytest.skip("the kernel does not list BPF programs among its symbols")
    with running(compiled("recording/bpf_turns.c")) as target, \
            continuous(cairn, "-F", 199, "-p", target.pid, every=3600) as recorder:
        wait_until(lambda: innermost_in(cairn))
        for name, other in (("first", "second"), ("second", "first")):
            print(name, file=target.stdin, flush=True)
            since = "--from", iso(int(target.stdout.readline()))
            wait_until(lambda: sum(innermost_in(cairn, *since).values()) > 100)
            found = " ".join(innermost_in(cairn, *since).elements())
            programs = Counter(re.findall(r"bpf_prog_[0-9a-f]{16}_(\w+)", found))
            assert programs[name] > 10 and not programs[other]
        recorder.terminate()
        finish(recorder)
