"""The services of a whole machine. A guest has no server, so its queue is read here."""
from collections import Counter
from pathlib import Path

import pytest

from rigs.pyroscope import ROUTE, read_request
from rigs.stand_in import Request
from support.guest import Guest
from support.machine import BUILD

pytestmark = [pytest.mark.extended, pytest.mark.unsanitized, pytest.mark.timeout(900)]

LIBCURL = Path("/usr/lib/x86_64-linux-gnu/libcurl.so.4")
SCRIPT = """
    unit=/sys/fs/cgroup/system.slice/build.service
    mkdir -p $unit
    cairn record -a -F 199 -o out --push http://127.0.0.1:4040 & recorder=$!
    until ls out/*.cairn >/dev/null 2>&1; do kill -0 $recorder; sleep 0.05; done
    sh -c "echo 0 >$unit/cgroup.procs; compiler small 3 main 200; touch built; sleep 60" &
    loner small 3 main 200
    for i in $(seq 50); do unshare -n true; done
    until [ -e built ]; do sleep 0.05; done
    sleep 0.5
    kill $recorder; wait $recorder
"""


def test_each_process_counts_for_its_service_even_after_it_has_exited(folder, compiled):
    guest = Guest("amd64", folder)
    guest.install(BUILD / "cairn", compiled("recording/depth.c"))
    guest.mirror(LIBCURL)
    for role in ("compiler", "loner"):
        (guest.root / "usr/bin" / role).symlink_to("depth")
    step = guest.run({"whole": SCRIPT})["whole"].check()
    samples, processes = Counter(), set()
    for path in step.folder.glob("out/.push-0/*.push"):
        request = Request(0, ROUTE, {"Content-Type": "application/json"}, path.read_bytes())
        for arrival in read_request(request, folder):
            samples[arrival.labels["service_name"]] += arrival.totals["samples/count"]
            processes |= {(dict(series)["service_name"], dict(series)["process"])
                          for series in arrival.series}
    assert sum(samples.values()) == step.cairn.json("info", "out")["samples"]
    assert {("build", "compiler"), ("loner", "loner"), ("kernel", "kworker")} <= processes
