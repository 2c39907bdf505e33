"""The servers of real probes: pyOCD's and gdbstub's own code, and a mock of Black Magic Probe."""
import re
from contextlib import contextmanager

import pytest

from rigs import boards
from rigs.black_magic import BlackMagicProbe
from support.firmware import (example, record_briefly, record_enough, run_to, small_program,
                              snapshot)
from support.live import wait_until
from support.machine import TOOLS
from support.program import share

pytestmark = pytest.mark.extended


@pytest.fixture(scope="module")
def elf(module_folder):
    return example("m3", module_folder)


@pytest.fixture(scope="module")
def frozen(elf, module_folder):
    return snapshot("m3", elf, module_folder, "checksum")


def installed(path):
    if not (TOOLS / path).exists():
        pytest.skip(f"{path} is not installed; scripts/install-tools gets it")
    return TOOLS / path


@contextmanager
def pyocd(elf, folder):
    """Gives its address. Its log then tells in which state it left the core."""
    python, log = installed("pyocd/bin/python"), folder / "pyocd.log"

    def ports():
        return re.findall(r"^port (\d+)$", log.read_text(), re.MULTILINE)

    with boards.qemu("m3", elf, folder) as core:
        run_to(core, elf, "checksum", resume=True)
        with boards.running([python, "-B", "-m", "rigs.pyocd_server", core], log, ports):
            yield f"127.0.0.1:{ports()[0]}"
            wait_until(lambda: re.search("running|halted", log.read_text()))
    assert log.read_text().splitlines()[1:] == ["running"]


def test_pyocd_gives_whole_stacks_and_logs_no_error(cairn, folder, elf):
    with pyocd(elf, folder) as address:
        record_enough(cairn, address, elf, samples=50)
    assert share(cairn.stacks(), "event_loop") == 1


def test_pyocd_cannot_leave_the_target_halted_and_cairn_says_so(cairn, folder, elf):
    with pyocd(elf, folder) as address:
        said = cairn.refusal("record", "--gdb", address, "--elf", elf, "--leave-halted")
    assert "pyOCD resumes the target when its client leaves" in said


@pytest.mark.parametrize("options, state", [([], "running"), (["--leave-halted"], "halted")])
def test_gdbstub_serves_two_cores_and_ends_without_an_error(cairn, folder, options, state):
    server = installed("gdbstub/target/debug/gdbstub_server")
    elf, path, log = small_program("rv32", "cores.c", folder), folder / "gdb.sock", folder / "log"
    with boards.qemu("rv32", elf, folder, "-S", "-smp", "2") as cores:
        run_to(cores, elf, "second_work", resume=True)
        with boards.running([server, path, cores, "2"], log, lambda: boards.is_listening(path)):
            record_enough(cairn, path, elf, *options, samples=20)
            wait_until(lambda: log.read_text().endswith("\n"))
    assert log.read_text() == f"detached, {state}\n"
    first, second = (cairn.stacks("--thread", f"core {core}") for core in (0, 1))
    assert sum(first.values()) == sum(second.values())
    assert share(first, "second_work") == share(second, "first_work") == 0
    assert share(first, "first_work") and share(second, "second_work")


class OldProbe(BlackMagicProbe):
    features = "PacketSize=400;qXfer:memory-map:read+;qXfer:features:read+"
    scan_command = "swdp_scan"


@pytest.mark.parametrize("kind", [BlackMagicProbe, OldProbe])
@pytest.mark.parametrize("options, runs", [([], True), (["--leave-halted"], False)])
def test_black_magic_probe_is_attached_and_left_as_asked(cairn, folder, elf, frozen, kind, options,
                                                         runs):
    with kind(folder, frozen) as probe:
        stacks = record_briefly(cairn, probe, elf, *options)
    assert {stack[-2:] for stack in stacks} == {("filter_readings", "checksum")}
    assert (probe.running, probe.is_attached, probe.faults) == (runs, not runs, [])


def test_black_magic_probe_without_a_target_or_with_two(cairn, folder, elf, frozen):
    with BlackMagicProbe(folder, frozen) as probe:
        probe.targets = []
        said = cairn.refusal("record", "--gdb", probe.address, "--elf", elf)
    assert "a scan found none: SWD scan failed!" in said
    with BlackMagicProbe(folder, frozen) as probe:
        probe.targets = ["RP2040 M0+"] * 2
        said = cairn.run("record", "--gdb", probe.address, "--elf", elf, "-d", 0.1).stderr
    assert "samples only the first" in said


def test_a_device_that_is_no_terminal_is_refused(cairn, elf):
    assert "nor a serial device" in cairn.refusal("record", "--gdb", "/dev/null", "--elf", elf)
