"""Weights by the target's own clock in QEMU with -icount, where no task switches are timed."""
import os
import signal
import time

import pytest

from rigs import boards
from rigs.mock_server import MockServer, Snapshot
from rigs.rsp import Client
from support.firmware import (own_weights, record_briefly, record_enough, recording, run_to,
                              scheduler, small_program, suspended, symbols)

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


def record_slow_ticks(cairn, board, icount, flags=""):
    """From reset, where no timer is set yet. Ticks of 100 ms outlast a step on any machine."""
    elf = scheduler(board, "freertos", cairn.folder, f"-DHASTE=0.01 {flags}")
    with boards.qemu(board, elf, cairn.folder, "-icount", icount, "-S") as address:
        return record_enough(cairn, address, elf, samples=200), cairn.json("info")


@pytest.mark.parametrize("board", ["m3", "rv32"])
def test_sleep_off_gives_no_load_and_names_the_cure(cairn, board):
    said, info = record_slow_ticks(cairn, board, "sleep=off")
    assert "load" not in info and "times are rough" in info["facts"]["clock"]
    assert said.count("sleep=off") == 1 and "sleep=on" in info["notes"]["load"]


def test_a_clock_that_outruns_the_host_by_its_shift_is_kept(cairn):
    said, info = record_slow_ticks(cairn, "rv32", "shift=10", "-DSPINS")
    assert "sleep=off" not in said and "read at each" in info["facts"]["clock"]


@pytest.mark.parametrize("board", ["m3", "rv32"])
def test_what_is_costly_only_to_emulate_is_not_overrated(cairn, board):
    light, _ = record_bursts(cairn, board, "-DNEVER_IDLE")
    assert light == pytest.approx(LIGHT_SHARE, abs=0.1)


class TakingTurns(MockServer):
    """A QEMU with two cores. Both are always awake, but the second runs only every seventh time."""

    threads = "m1,2"
    REPLIES = {"qqemu.sstepbits": "ENABLE=1", "qsThreadInfo": "l"}
    RUN_NS = 100_000

    def __init__(self, folder, elf, enough_halts):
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
        if request == f"qRcmd,{b'info jit'.hex()}":
            self.send("O" + b"Host - Guest clock".hex())
        if request.startswith(("H", "Z1", "qRcmd")):
            return "OK"
        return self.REPLIES.get(request) or super().answer(request)


def test_a_core_that_waits_for_its_turn_gains_no_weight(cairn, folder):
    elf = small_program("rv32", "bursts.c", folder)
    with TakingTurns(folder, elf, enough_halts=700) as server:
        record_briefly(cairn, server, elf, "-F", 9999)
    weights = own_weights(cairn)
    assert weights["light_work"] / sum(weights.values()) == pytest.approx(LIGHT_SHARE, abs=0.005)
    assert sum(weights.values()) == pytest.approx(server.halts * server.RUN_NS, rel=0.005)


def test_what_the_clock_gains_during_ctrl_z_has_no_weight(cairn, folder):
    elf, pause_ns = small_program("rv32", "bursts.c", folder), 4_000_000_000
    with TakingTurns(folder, elf, enough_halts=20) as server, suspended(cairn, server, elf):
        for core in server.cores:
            core.registers["mcycle"] += pause_ns
    assert 0 < sum(own_weights(cairn).values()) < pause_ns / 2


def assert_qemu_is_as_it_was(address, *points):
    """QEMU serves the next client once the last has gone."""
    qemu = Client(address)
    assert qemu.was_running and "single step" not in qemu.command("info status")
    assert int(qemu.ask("qqemu.sstep"), 16) == 7
    for point in "1,ffffffff,2", *points:
        assert qemu.ask(f"z{point}").startswith("E")


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_qemu_is_left_running_at_full_speed_even_after_a_kill(cairn, folder, stop):
    elf = scheduler("m3", "freertos", folder)
    with boards.qemu("m3", elf, folder) as address:
        with recording(cairn, address, elf, target_ms=30) as recorder:
            os.killpg(recorder.pid, stop)
            recorder.wait()
        assert_qemu_is_as_it_was(address, f"2,{symbols(elf)['pxCurrentTCB']:x},4")
