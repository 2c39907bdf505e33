"""Weights by the target's own clock in QEMU with -icount, where no task switches are timed."""
import os
import signal
import subprocess
import time
from contextlib import contextmanager

import pytest

from rigs import boards
from rigs.mock_server import MockServer, Snapshot
from rigs.rsp import Client
from support.firmware import (own_weights, record_briefly, record_enough, recording, run_to,
                              scheduler, small_program, suspended, symbols)
from support.live import wait_until

pytestmark = pytest.mark.extended

LIGHT_SHARE, WORK_SHARE = 1 / 7, 0.4375


def record_bursts(cairn, board, flags, *options):
    """Gives the shares of the two functions."""
    elf = small_program(board, "bursts.c", cairn.folder, flags)
    with boards.qemu(board, elf, cairn.folder, *options) as address:
        run_to(address, elf, "light_work")
        record_enough(cairn, address, elf, samples=1500, target_ms=100)
    weights = own_weights(cairn)
    return [weights[name] / sum(weights.values()) for name in ("light_work", "heavy_work")]


@pytest.mark.parametrize("board, flags", [("m3", ""), ("rv32", ""), ("rv32", "-DHASTE=10")])
def test_bursts_between_sleeps_have_their_share_without_a_kernel(cairn, board, flags):
    """By the host's clock they would have a few percent. The margins are for a busy machine."""
    light, heavy = record_bursts(cairn, board, flags)
    assert light + heavy == pytest.approx(WORK_SHARE, abs=0.2)
    assert light / (light + heavy) == pytest.approx(LIGHT_SHARE, abs=0.1)
    info = cairn.json("info")
    assert "each sample" in info["facts"]["clock"] and ("load" in info) != ("load" in info["notes"])


def test_with_sleep_off_and_no_kernel_there_is_only_work_and_no_load(cairn):
    """No timer is set while the core works. The sleeps, if they counted, would take over half."""
    light, heavy = record_bursts(cairn, "rv32", "", "-icount", "sleep=off")
    assert light + heavy > 0.8
    assert light / (light + heavy) == pytest.approx(LIGHT_SHARE, abs=0.1)
    info = cairn.json("info")
    assert "load" not in info and "use sleep=on" in info["notes"]["load"]
    assert cairn.json("report", "--no-idle")["weight"] == cairn.json("report")["weight"]


def test_with_sleep_off_switches_so_frequent_that_jumps_add_up_give_no_load(cairn, folder):
    """Three switches in 0.25 ms, with jumps of up to 10 us. A running recording says so too."""
    elf = scheduler("rv32", "freertos", folder, "-DHASTE=40")
    with (boards.qemu("rv32", elf, folder, "-icount", "sleep=off") as address,
          recording(cairn, address, elf)):
        wait_until(lambda: "load" in cairn.json("info")["notes"])
        assert "load" not in cairn.json("info")


@pytest.mark.parametrize("options, reason", [("-icount shift=auto", "use a fixed shift"),
                                             ("-readconfig {}", "-icount cannot be read")])
def test_no_load_is_given_unless_the_shift_is_known_to_be_fixed(cairn, folder, options, reason):
    elf, settings = scheduler("m3", "freertos", folder), folder / "qemu.cfg"
    settings.write_text('[icount]\nshift = "auto"\n')
    with boards.qemu("m3", elf, folder, *options.format(settings).split()) as address:
        said = record_enough(cairn, address, elf, samples=20)
    info = cairn.json("info")
    assert "load" not in info and reason in info["notes"]["load"] and said.count(reason) == 1


@pytest.mark.parametrize("board", ["m3", "rv32"])
def test_what_is_costly_only_to_emulate_is_not_overrated(cairn, board):
    light, _ = record_bursts(cairn, board, "-DNEVER_IDLE")
    assert light == pytest.approx(LIGHT_SHARE, abs=0.1)


class TakingTurns(MockServer):
    """A QEMU with two cores. Both are always awake, but the second runs only every seventh time."""

    threads = "m1,2"
    REPLIES = {"qqemu.sstepbits": "ENABLE=1", "qsThreadInfo": "l"}
    RUN_NS = 100_000

    def __init__(self, folder, elf, enough_halts, pid):
        self.outputs = {"info jit": "Host - Guest clock", "info cpus": f"CPU #0: thread_id={pid}"}
        self.commands = []
        zeros = {f"x{number}": 0 for number in range(32)}
        self.cores = [Snapshot({**zeros, "pc": symbols(elf)[name], "mcycle": 0})
                      for name in ("heavy_work", "light_work")]
        super().__init__(folder, self.cores[0], enough_halts)

    def on_interrupt(self):
        self.cores[self.halts % 7 == 0].registers["x10"] += 1
        for core in self.cores:
            core.registers["mcycle"] += self.RUN_NS
        super().on_interrupt()

    def on_packet(self, request):
        if request == "c":
            time.sleep(0.0005)  # after so long a run, Cairn always reads the clock
        super().on_packet(request)

    def answer(self, request):
        if request.startswith("Hg"):
            self.snapshot = self.cores[int(request[2:]) - 1]
        if request.startswith("qRcmd,"):
            self.commands.append(bytes.fromhex(request[6:]).decode())
            self.send("O" + self.outputs.get(self.commands[-1], "").encode().hex())
        if request.startswith(("H", "Z1", "qRcmd")):
            return "OK"
        return self.REPLIES.get(request) or super().answer(request)


@contextmanager
def taking_turns(folder, elf, enough_halts, options="-icount shift=5"):
    """A shell that waits holds the command line."""
    with subprocess.Popen(["sh", "-c", "echo; read _", "qemu", *options.split()],
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as shell:
        shell.stdout.readline()
        with TakingTurns(folder, elf, enough_halts, shell.pid) as server:
            yield server


def test_icount_is_read_as_qemu_reads_it(cairn, folder):
    elf = small_program("rv32", "bursts.c", folder)
    modes = {
        "sleep on": ["-icount 5", "--icount shift=5,sleep=yes", "-icount auto -icount shift=5",
                     "-icount 5,sleep=off,sleep", "-icount 5 -name sleep=off"],
        "sleep off": ["-icount shift=6,align=off,sleep=off", "-icount sleep=n -icount 5",
                      "-icount 5,nosleep", "--icount 5,sleep=false"],
        "auto": ["-icount auto", "-icount 5,shift=auto"],
        "unknown": ["", "-icount 5 --readconfig more.cfg"],
    }
    for mode, options in ((mode, options) for mode in modes for options in modes[mode]):
        with taking_turns(folder, elf, 2, options) as server:
            record_briefly(cairn, server, elf)
        note = cairn.json("info")["notes"].get("load", "")
        has_timer = any(command.startswith("object_add") for command in server.commands)
        assert (has_timer, "shift=auto" in note, "cannot be read" in note) == (
            mode in ("sleep off", "unknown"), mode == "auto", mode == "unknown"), options


def test_a_core_that_waits_for_its_turn_gains_no_weight(cairn, folder):
    elf = small_program("rv32", "bursts.c", folder)
    with taking_turns(folder, elf, enough_halts=700) as server:
        record_briefly(cairn, server, elf, "-F", 9999)
    weights = own_weights(cairn)
    assert weights["light_work"] / sum(weights.values()) == pytest.approx(LIGHT_SHARE, abs=0.005)
    assert sum(weights.values()) == pytest.approx(server.halts * server.RUN_NS, rel=0.005)


def test_what_the_clock_gains_during_ctrl_z_has_no_weight(cairn, folder):
    elf, pause_ns = small_program("rv32", "bursts.c", folder), 4_000_000_000
    with taking_turns(folder, elf, enough_halts=20) as server, suspended(cairn, server, elf):
        for core in server.cores:
            core.registers["mcycle"] += pause_ns
    assert 0 < sum(own_weights(cairn).values()) < pause_ns / 2


def assert_qemu_is_as_it_was(address, *points):
    """QEMU serves the next client once the last has gone."""
    qemu = Client(address)
    assert qemu.was_running and "single step" not in qemu.command("info status")
    assert "cairn" not in qemu.command("info network") + qemu.command("qom-list /objects")
    for point in "1,ffffffff,2", *points:
        assert qemu.ask(f"z{point}").startswith("E")


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_qemu_is_left_running_at_full_speed_even_after_a_kill(cairn, folder, stop):
    elf = scheduler("m3", "freertos", folder)
    with boards.qemu("m3", elf, folder, "-icount", "sleep=off") as address:
        with recording(cairn, address, elf, target_ms=30) as recorder:
            os.killpg(recorder.pid, stop)
            recorder.wait()
        assert_qemu_is_as_it_was(address, f"2,{symbols(elf)['pxCurrentTCB']:x},4")
