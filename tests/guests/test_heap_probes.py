"""Under Linux 6.1, probes on an allocator reach the target alone."""
import pytest

from support.guest import Guest
from support.heap import FAMILY, MAPPINGS, figures_of, leaks
from support.machine import BUILD

pytestmark = [pytest.mark.extended, pytest.mark.unsanitized, pytest.mark.timeout(900)]

# Meanwhile one outsider runs the same files, and another has probes of its own.
STEPS = {
    "attached": """
        mkfifo go; allocations waiting 20 <go >said & target=$!
        exec 3>go; until [ -s said ]; do sleep 0.05; done
        cairn record --heap -p $target & recorder=$!
        until [ -e profile.cairn ]; do kill -0 $recorder; sleep 0.05; done
        echo | allocations waiting 7 >other & outsider=$!
        cairn record --heap -o outsider.cairn static_allocations waiting 3 </dev/null
        wait $outsider; echo >&3; echo >&3; wait $recorder
    """,
}


def test_each_recorder_gets_its_own_target_alone(module_folder, compiled):
    guest = Guest("amd64", module_folder)
    guest.install(BUILD / "cairn", compiled("heap/allocations.c", "-pthread"))
    guest.copy(compiled("heap/allocations.c", "-pthread", "-static"), "usr/bin/static_allocations")
    cairn = guest.run(STEPS, seconds=600)["attached"].check().cairn
    for name, rounds in {"profile.cairn": 20, "outsider.cairn": 3}.items():
        expected = {**leaks(rounds), **FAMILY, **MAPPINGS}
        assert figures_of(cairn.json("heap", name), expected) == expected
        assert len(cairn.json("info", "-e", "alloc_space", name)["processes"]) == 1
