"""The profile is the same for any number of unwind workers."""
import os
import subprocess

import pytest

from support.machine import need_recording_perf
from support.program import share
from support.replay import replayed


def test_a_stream_of_256_cpus(cairn, shares):
    assert share(replayed(cairn, shares, workers=1, samples=30000), "spin") > 0.8
    for workers in (2, 5):
        replayed(cairn, shares, workers=workers, samples=30000)
        assert (cairn.folder / f"{workers}.cairn").read_bytes() == \
            (cairn.folder / "1.cairn").read_bytes()


@pytest.mark.slow
def test_an_import_on_one_cpu_and_on_all(cairn, shares):
    cpus = os.sched_getaffinity(0)
    if len(cpus) < 2:
        pytest.skip("needs two CPUs")
    subprocess.run([need_recording_perf(), "record", "-qN", "--no-bpf-event", "-e", "cpu-clock",
                    "--call-graph", "dwarf", "sh", "-c", f"{shares} 200 3; ls -R /usr/lib"],
                   cwd=cairn.folder, check=True, stdout=subprocess.DEVNULL)
    alone = cairn.json("samples", "perf.data",
                       preexec_fn=lambda: os.sched_setaffinity(0, [min(cpus)]))
    assert len(alone["samples"]) > 500 and alone == cairn.json("samples", "perf.data")
