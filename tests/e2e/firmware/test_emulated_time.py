"""Weights by the target's own clock in QEMU with -icount, where no task switches are timed."""
import os
import signal
import struct
import subprocess
import sys
import time
from contextlib import closing

import pytest

from rigs import boards
from rigs.mock_server import MockServer, Snapshot
from rigs.rsp import Client
from support.firmware import (ARM_RAM, own_weights, record_briefly, record_enough, recording,
                              run_to, scheduler, small_program, snapshot, suspended, symbols)
from support.live import wait_until

pytestmark = pytest.mark.extended

LIGHT_SHARE, WORK_SHARE = 1 / 7, 0.4375
SYST_RVR, ICSR = 0xE000E014, 0xE000ED04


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


class MockQemu(MockServer):
    """A process that waits has its command line, and its threads."""

    REPLIES = {"qqemu.sstepbits": "ENABLE=1", "qsThreadInfo": "l"}
    HOST = ("import _thread, os, time\n"
            "def idle(): os.write(1, b'%d\\n' % _thread.get_native_id()); time.sleep(600)\n"
            "os.write(1, b'\\n')\n"
            "while os.read(0, 1): _thread.start_new_thread(idle, ())")

    def __init__(self, folder, state, enough_halts, options="-icount shift=5"):
        super().__init__(folder, state, enough_halts)
        self.host = subprocess.Popen([sys.executable, "-SIc", self.HOST, *options.split()],
                                     stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        self.host.stdout.readline()
        self.commands = []
        self.outputs = {"info jit": "Host - Guest clock", "info qtree": '"cpuclk" freq_hz=1 GHz',
                        "info cpus": f"CPU #0: thread_id={self.host.pid}"}

    def __exit__(self, *failure):
        super().__exit__(*failure)
        self.host.communicate()

    def start_thread(self):
        self.host.stdin.write(b"\n")
        return int(self.host.stdout.readline())

    def on_packet(self, request):
        if request == "c":
            time.sleep(0.0005)  # after so long a run, Cairn always reads the clock
        super().on_packet(request)

    def answer(self, request):
        if request.startswith("qRcmd,"):
            self.commands.append(command := bytes.fromhex(request[6:]).decode())
            if command.startswith("object_add iothread,id="):
                name = command.split("=")[1]
                self.outputs["info iothreads"] = f"{name}:\r\n  thread_id={self.start_thread()}"
            self.send("O" + self.outputs.get(command, "").encode().hex())
        if request.startswith(("H", "Z1", "qRcmd")):
            return "OK"
        return self.REPLIES.get(request) or super().answer(request)


class TakingTurns(MockQemu):
    """Two cores. Both are always awake, but the second runs only every seventh time."""

    threads = "m1,2"
    RUN_NS = 100_000

    def __init__(self, folder, elf, *options, **amounts):
        zeros = {f"x{number}": 0 for number in range(32)}
        self.cores = [Snapshot({**zeros, "pc": symbols(elf)[name], "mcycle": 0})
                      for name in ("heavy_work", "light_work")]
        super().__init__(folder, self.cores[0], *options, **amounts)

    def on_interrupt(self):
        self.cores[self.halts % 7 == 0].registers["x10"] += 1
        for core in self.cores:
            core.registers["mcycle"] += self.RUN_NS
        super().on_interrupt()

    def answer(self, request):
        if request.startswith("Hg"):
            self.snapshot = self.cores[int(request[2:]) - 1]
        return super().answer(request)


def test_a_process_that_only_has_the_id_of_qemus_thread_is_not_taken_for_it(cairn, folder):
    class Elsewhere(TakingTurns):
        def start_thread(self):
            return self.new_thread

    elf = small_program("rv32", "bursts.c", folder)
    for is_known_here in False, True:
        with Elsewhere(folder, elf, 2) as server:
            server.new_thread = MockQemu.start_thread(server) if is_known_here else os.getpid()
            record_briefly(cairn, server, elf)
        assert "cannot be read" in cairn.json("info")["notes"]["load"]


def test_a_reading_while_systick_is_being_set_does_not_put_the_clock_ahead(cairn, folder):
    """A tickless kernel counts 1,000 cycles between halts. Once, the phase is 1,500 too high."""
    class Tickless(MockQemu):
        def read_memory(self, address, size):
            ram, at = bytearray(state.memory[ARM_RAM.start]), cycle_count - ARM_RAM.start
            struct.pack_into("<I", ram, at, 1000 * self.halts)
            left = 250_000 - 1500 * (self.halts == 10)
            state.memory |= {ARM_RAM.start: bytes(ram), ICSR: bytes(4),
                             SYST_RVR: struct.pack("<2I", 250_000, left)}
            return super().read_memory(address, size)

    elf = scheduler("m3", "zephyr", folder)
    state, cycle_count = snapshot("m3", elf, folder, "go_deep"), symbols(elf)["cycle_count"]
    with Tickless(folder, state, enough_halts=100) as server:
        record_briefly(cairn, server, elf)
    assert sum(own_weights(cairn).values()) == pytest.approx(1000 * server.halts, abs=5000)


def test_icount_is_read_as_qemu_reads_it(cairn, folder):
    elf = small_program("rv32", "bursts.c", folder)
    modes = {
        "sleep on": ["-icount 5", "--icount shift=5,sleep=yes", "-icount auto -icount shift=5",
                     "-icount 5,sleep=off,sleep", "-icount 5 -name sleep=off",
                     "-icount 5,rrfile=a,,nosleep"],
        "sleep off": ["-icount shift=6,align=off,sleep=off", "-icount sleep=n -icount 5",
                      "-icount 5,nosleep", "--icount 5,sleep=false"],
        "auto": ["-icount auto", "-icount 5,shift=auto"],
        "unknown": ["", "-icount 5 --readconfig more.cfg"],
    }
    for mode, options in ((mode, options) for mode in modes for options in modes[mode]):
        with TakingTurns(folder, elf, 2, options) as server:
            record_briefly(cairn, server, elf)
        note = cairn.json("info")["notes"].get("load", "")
        has_timer = any("filter-buffer" in command for command in server.commands)
        assert (has_timer, "shift=auto" in note, "cannot be read" in note) == (
            mode in ("sleep off", "unknown"), mode == "auto", mode == "unknown"), options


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
    assert "cairn" not in qemu.command("info network") + qemu.command("qom-list /objects")
    assert qemu.ask("qqemu.sstep") == "0x7"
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


def test_a_timer_left_behind_and_the_users_network_do_no_harm(cairn, folder):
    elf = scheduler("m3", "freertos", folder)
    network = "-netdev hubport,id=own,hubid=0 -object filter-buffer,id=held,netdev=own,interval=999"
    with boards.qemu("m3", elf, folder, "-icount", "sleep=off", *network.split()) as address:
        with closing(Client(address)) as qemu:
            qemu.command("netdev_add hubport,id=cairn-hub,hubid=2147483647")
        for _ in range(2):
            record_enough(cairn, address, elf, samples=20)
            assert "the emulator's" in cairn.json("info")["facts"]["clock"]
        with closing(Client(address)) as qemu:
            listed = qemu.command("info network") + qemu.command("qom-list /objects")
        assert "own" in listed and "held" in listed and "cairn" not in listed
