"""`cairn top` on a whole machine, and on a cgroup."""
import json

import pytest

from support.guest import Guest
from support.machine import BUILD

pytestmark = [pytest.mark.extended, pytest.mark.unsanitized, pytest.mark.timeout(900)]

TARGETS = {"machine": "-a", "cgroup": "--cgroup /service"}
SCRIPT = """
    mkdir -p /sys/fs/cgroup/service
    cairn top --json --cumulative -i 0.2 -F 199 {} >refreshes & top=$!
    until [ -s refreshes ]; do kill -0 $top; sleep 0.05; done
    sh -c 'echo $$ >/sys/fs/cgroup/service/cgroup.procs; exec member small 3 main 200'
    outsider small 3 main 200
    kill $top; wait $top
"""


@pytest.fixture(scope="module")
def steps(module_folder, compiled):
    guest = Guest("amd64", module_folder, cpus=2)
    guest.install(BUILD / "cairn", compiled("recording/depth.c"))
    for role in "member", "outsider":
        (guest.root / "usr/bin" / role).symlink_to("depth")
    return guest.run({name: SCRIPT.format(target) for name, target in TARGETS.items()}, seconds=600)


@pytest.mark.parametrize("target", TARGETS)
def test_the_targets_processes_show_and_no_others(steps, target):
    last = json.loads(steps[target].check().read("refreshes").splitlines()[-1])
    names = {process["name"] for process in last["processes"]}
    assert "member" in names and ("outsider" in names) == (target == "machine")
    assert {"spin", "small", "main"} <= {function["name"] for function in last["functions"]}
