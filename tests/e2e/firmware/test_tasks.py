"""The tasks of real-time kernels, played by a small scheduler that has their layouts."""
import random
import re
import signal
import struct
from collections import Counter
from contextlib import closing
from copy import deepcopy

import pytest

from rigs import boards
from rigs.mock_server import MockServer
from rigs.rsp import Client
from rigs.stepping_server import SteppingServer
from support.binaries import tool
from support.firmware import (ARM_RAM, example, own_weights, record_briefly, record_enough,
                              recording, run_to, scheduler, snapshot, symbols)
from support.live import wait_until
from support.program import Cairn

pytestmark = pytest.mark.extended

KERNELS = {"freertos": "FreeRTOS", "threadx": "ThreadX", "zephyr": "Zephyr"}
BUILDS = [("m3", "freertos"), ("rv32", "freertos"), ("m3", "threadx"), ("m3", "zephyr")]
IDLE_ROOTS = {"freertos": "prvIdleTask", "threadx": "PendSV_Handler", "zephyr": "idle"}
BURSTS_MS = {"heavy": 3.75, "light": 0.625}
# Who calls whom in the scheduler. A handler may follow any function.
CALLS = {"heavy_task": {"shared_work", "wait_for_work", "go_deep"},
         "light_task": {"shared_work", "wait_for_work"}, "waiter_task": {"wait_for_work"},
         "SysTick_Handler": {"on_tick"}, "on_trap": {"on_tick", "switch_tasks"},
         "freertos_risc_v_trap_handler": {"on_trap", "on_tick", "switch_tasks"},
         "FreeRTOS_IRQ_Handler": {"on_trap"},
         **dict.fromkeys(["xPortPendSVHandler", "PendSV_Handler", "z_arm_pendsv",
                          "FreeRTOS_SWI_Handler"], {"switch_tasks"})}
LAUNCHERS = {"_tx_thread_shell_entry", "z_thread_entry"}  # roots only until they call the entry
HANDLERS = {"SysTick_Handler", "xPortPendSVHandler", "PendSV_Handler", "z_arm_pendsv",
            "freertos_risc_v_trap_handler", "FreeRTOS_IRQ_Handler", "FreeRTOS_SWI_Handler",
            "irq_vector", "swi_vector"}
TICK_HANDLERS = {"m3": "SysTick_Handler", "rv32": "freertos_risc_v_trap_handler",
                 "a15": "irq_vector"}


def threads(cairn):
    return {row["name"]: row for row in cairn.json("info")["threads"]}


def stacks_of(cairn, thread, *options):
    found = cairn.stacks("--no-inline", "--thread", thread, *options)
    return Counter({stack[1:]: count for stack, count in found.items()
                    if stack[1] != "[not sampled]"})


def assert_whole_and_true(cairn, layout):
    for name, row in threads(cairn).items():
        root = IDLE_ROOTS[layout] if name.lower() == "idle" else f"{name}_task"
        for stack in stacks_of(cairn, name) if row["samples"] else ():
            assert stack[0] == root or stack[0] in LAUNCHERS, stack
            assert len(set(stack)) == len(stack), stack
            assert all(callee in HANDLERS or callee in CALLS.get(caller, ())
                       for caller, callee in zip(stack, stack[1:])), stack


def record_with_truth(cairn, board, elf, *options, icount="sleep=on", **amounts):
    """Gives each task's share by the firmware's own counts. They depend on the machine, since a
    busy one wakes a sleeping core too late for some rounds."""

    def counts():
        with closing(Client(address)) as qemu:
            return struct.unpack("<3I", qemu.read(symbols(elf)["ticks"], 4) +
                                 qemu.read(symbols(elf)["wakes"], 8))

    with boards.qemu(board, elf, cairn.folder, "-icount", icount) as address:
        run_to(address, elf, "wait_for_work")
        before = counts()
        record_enough(cairn, address, elf, "--leave-halted", *options, **amounts)
        ticks, *wakes = (after - first for after, first in zip(counts(), before))
    return {name: count * burst / ticks for (name, burst), count in zip(BURSTS_MS.items(), wakes)}


@pytest.fixture(scope="module", ids="-".join,
                params=[*((*build, "sleep=on") for build in BUILDS), ("m3", "zephyr", "sleep=off")])
def recorded(request, module_folder):
    """With a sleeping idle task, in QEMU with the guide's options, or with those of Zephyr."""
    board, layout, icount = request.param
    folder = module_folder / "-".join(request.param).replace("=", "-")
    elf, cairn = scheduler(board, layout, folder), Cairn(folder)
    truth = record_with_truth(cairn, board, elf, "--wall", output="wall.cairn", samples=1000,
                              target_ms=500, icount=icount)
    cairn.run("export", "--event", "target-time", "-o", "profile.cairn", "wall.cairn")
    return cairn, layout, truth


def test_shares_and_load_are_those_of_the_targets_time(recorded):
    cairn, layout, truth = recorded
    rows, info = threads(cairn), cairn.json("info", "wall.cairn")
    whole = sum(row["weight"] for row in rows.values())
    assert {name: rows[name]["weight"] / whole for name in truth} == pytest.approx(truth, rel=0.15)
    assert info["load"] == pytest.approx(sum(truth.values()), abs=0.05)
    assert info["facts"]["rtos"] == KERNELS[layout]
    busy = cairn.json("report", "--no-idle")["weight"]
    assert busy / whole == pytest.approx(info["load"], abs=0.001)
    assert re.search(r"^Load +\d\d\.\d%$", cairn.run("info").stdout, re.MULTILINE)


def test_each_stack_is_whole_and_begins_at_its_tasks_entry(recorded):
    cairn, layout, _ = recorded
    assert_whole_and_true(cairn, layout)
    assert stacks_of(cairn, "heavy")["heavy_task", "shared_work"]


def test_stack_use_is_the_deepest_ever(recorded):
    cairn = recorded[0]
    rows = {row["name"]: row for row in cairn.json("info", "wall.cairn")["threads"]}
    assert {(rows[name]["stack_size"], rows[name]["stack_measured"])
            for name in ("heavy", "light", "waiter")} == {(1024, True)}
    assert 600 <= rows["heavy"]["stack_used"] < 800 and 32 < rows["waiter"]["stack_used"] < 200
    line = rf"^heavy .* {rows['heavy']['stack_used']} +1,024 +\d\d\.\d%$"
    assert re.search(line, cairn.run("info", "wall.cairn").stdout, re.MULTILINE)


def test_wall_adds_where_the_others_wait(recorded):
    cairn = recorded[0]
    info = cairn.json("info", "wall.cairn")
    elapsed = info["events"][0]["weight"]
    weights = {row["name"]: row["weight"] for row in info["threads"]}
    assert [weights[name] for name in ("heavy", "light", "waiter")] == pytest.approx(
        [elapsed] * 3, rel=0.1)
    waiter = stacks_of(cairn, "waiter", "wall.cairn")  # it runs once, and a sample may find it then
    blocked = {stack: count for stack, count in waiter.items() if stack[-1] == "[blocked]"}
    assert set(blocked) == {("waiter_task", "wait_for_work", "[blocked]")}
    assert sum(blocked.values()) > 0.75 * waiter.total()


@pytest.mark.parametrize("board, layout, flags", [
    *((*build, "-O2") for build in BUILDS), ("rv32", "freertos", "-O0"),
    ("a15", "freertos", "-O2"), ("a15", "freertos", "-O0")])
def test_every_instruction_of_a_switch_and_a_tick_leads_to_the_task(cairn, folder, board, layout,
                                                                    flags):
    """QEMU offers no psp, and no banked registers. The steps begin as the first task blocks, and
    then as a tick comes. The idle task spins, since a step onto a `wfi` never ends while the
    timers are held."""
    elf, met = scheduler(board, layout, folder, f"{flags} -DSPINS"), set()
    with boards.qemu(board, elf, folder, "-S") as address:
        qemu = Client(address)
        for function in "wait_for_work", TICK_HANDLERS[board]:
            qemu.run_to(symbols(elf)[function])
            with SteppingServer(folder, qemu, steps=400) as server:
                cairn.run("record", "--gdb", server.address, "--elf", elf, "-F", 9999, status=1)
            info = cairn.json("info")
            assert info["stacks"]["complete"] == info["samples"] == server.halts_with_samples > 390
            if flags != "-O0":  # where nothing is inlined
                assert_whole_and_true(cairn, layout)
            met.update(*cairn.stacks("--no-inline"))
    assert met >= {"switch_tasks", "on_tick", "wait_for_work"}


def test_a_step_that_never_ends_does_not_hang_cairn(cairn, folder):
    """The server then never answers a request to halt."""
    elf = scheduler("m3", "freertos", folder)
    with boards.qemu("m3", elf, folder, "-S") as address:
        qemu = Client(address)
        qemu.run_to(symbols(elf)["prvIdleTask"])
        with SteppingServer(folder, qemu, steps=400) as server:
            said = cairn.run("record", "--gdb", server.address, "--elf", elf, status=1).stderr
            qemu.socket.sendall(b"\x03")  # ends the step
        pc = qemu.registers()[15]
        assert qemu.read(pc - 2, 2) == b"\x30\xbf"  # wfi
    assert "no answer in 5 s" in said


def test_an_interrupt_passes_to_a_task_that_has_a_frame_pointer(cairn, folder):
    elf = scheduler("m3", "freertos", folder, "-O0")
    with MockServer(folder, snapshot("m3", elf, folder, "count_tick")) as server:
        assert {stack[1:] for stack in record_briefly(cairn, server, elf)} == {
            ("heavy_task", "shared_work", "SysTick_Handler", "on_tick", "count_tick")}


def test_zephyr_without_names_or_a_list_still_has_its_tasks(cairn, folder):
    elf = scheduler("m3", "zephyr", folder, "-O2 -DBARE")
    with boards.qemu("m3", elf, folder) as address:
        run_to(address, elf, "wait_for_work")
        record_enough(cairn, address, elf, "--wall", samples=100, target_ms=30)
    assert set(threads(cairn)) == {"heavy", "light", "waiter", "z_idle_threads"}
    assert not any("stack_size" in row for row in threads(cairn).values())


# A frozen target, which a test may change.

@pytest.fixture(scope="module", params=list(KERNELS))
def frozen(request, module_folder):
    folder = module_folder / request.param
    elf = scheduler("m3", request.param, folder)
    return elf, snapshot("m3", elf, folder, "go_deep")


def test_a_known_task_costs_no_request_of_its_own(cairn, folder, frozen):
    def reads_a_sample(*options):
        with MockServer(folder, frozen[1], enough_halts=400) as server:
            record_briefly(cairn, server, frozen[0], "-F", 9999, *options)
        return len(server.reads) / server.halts

    assert reads_a_sample() < reads_a_sample("--no-tasks") + 0.5
    assert [row["name"] for row in cairn.json("info")["threads"]] == [frozen[0].name]


@pytest.mark.parametrize("seed", range(4))
def test_corrupt_lists_lead_to_no_read_outside_ram(cairn, folder, frozen, seed):
    elf, state = frozen[0], deepcopy(frozen[1])
    chance, ram = random.Random(seed), bytearray(state.memory[ARM_RAM.start])
    pointers = [offset for offset in range(0, 8192, 4) if ram[offset + 3] == 0x20]
    for offset in chance.sample(pointers, len(pointers) // 3):
        value = chance.choice([0x40004000, 0xE000E010, 0xFFFFFFFC, ARM_RAM.start + offset - 4,
                               ARM_RAM.start + chance.choice(pointers)])
        ram[offset:offset + 4] = value.to_bytes(4, "little")
    state.memory[ARM_RAM.start] = bytes(ram)
    with MockServer(folder, state) as server:
        assert record_briefly(cairn, server, elf, "--wall")
    assert server.faults == [] and server.running and len(server.reads) < 100 * server.halts
    assert all(read[-1] < 4096 or (read[0] in ARM_RAM and read[-1] in ARM_RAM)
               for read in server.reads)


def test_a_new_task_in_an_old_ones_memory_is_another_thread(cairn, folder):
    class Replacing(MockServer):
        def on_interrupt(self):
            if self.halts == 30:
                ram = self.snapshot.memory[ARM_RAM.start]
                self.snapshot.memory[ARM_RAM.start] = ram.replace(b"heavy\0", b"\x1b[2Jx\0")
            super().on_interrupt()

    elf = scheduler("m3", "freertos", folder)
    with Replacing(folder, snapshot("m3", elf, folder, "go_deep"), enough_halts=100) as server:
        record_briefly(cairn, server, elf)
    rows = threads(cairn)
    assert 29 <= rows["heavy"]["samples"] < 29 + 16 and rows["\x1b[2Jx"]["samples"] > 50
    assert "\x1b" not in cairn.run("info").stdout


def test_a_server_with_psp_needs_no_search(cairn, folder):
    elf = scheduler("m3", "freertos", folder)
    state = snapshot("m3", elf, folder, "on_tick")
    ram, thumb_state = state.memory[ARM_RAM.start], 1
    work = range(symbols(elf)["shared_work"], symbols(elf)["shared_work"] + 4)
    (frame,) = [at for at in range(0, 8192, 8) if ram[at + 31] & thumb_state
                and int.from_bytes(ram[at + 24:at + 28], "little") in work][:1]
    state.registers["psp"] = ARM_RAM.start + frame
    with MockServer(folder, state) as server:
        stacks = record_briefly(cairn, server, elf)
    assert {stack[2:5] for stack in stacks} == {("shared_work", "SysTick_Handler", "on_tick")}
    assert cairn.json("info")["stacks"]["guessed"] == 0


def test_what_keeps_tasks_from_being_read_is_named(cairn, folder):
    elf = scheduler("m3", "freertos", folder, "-O2 -DSPINS")
    tool("arm-none-eabi-objcopy", "--remove-section=.debug_info", elf)
    with boards.qemu("m3", elf, folder) as address:
        said = record_enough(cairn, address, elf, samples=20)
    assert "no debug information on FreeRTOS's structures" in said
    assert not any("prvTaskExitError" in stack for stack in cairn.stacks())
    wall = "record", "--gdb", "./absent", "--wall", "--elf"
    assert "build the kernel with -g" in cairn.refusal(*wall, elf)
    assert "needs FreeRTOS, Zephyr or ThreadX" in cairn.refusal(*wall, example("m3", folder))


@pytest.mark.parametrize("board", ["m3", "rv32"])
def test_an_idle_task_that_spins_is_weighed_by_the_targets_time(cairn, folder, board):
    elf = scheduler(board, "freertos", folder, "-O2 -DSPINS")
    truth = record_with_truth(cairn, board, elf, target_ms=300)
    info, rows = cairn.json("info"), threads(cairn)
    assert ("load" in info) != ("load" in info["notes"])
    assert "read at each" in info["facts"]["clock"]
    idle = rows["IDLE"]["weight"] / sum(row["weight"] for row in rows.values())
    assert 1 - idle == pytest.approx(sum(truth.values()), abs=0.05)


def test_long_interrupts_of_a_sleeping_idle_task_give_no_load(cairn, folder):
    """They take 3.1 ms of each 10, and over half of that task's samples. A seventh would do."""
    elf = scheduler("m3", "freertos", folder, "-DHASTE=0.1 -DTICK_LOOPS=48830")
    record_with_truth(cairn, "m3", elf, "-F", 200, samples=300, target_ms=300)
    info = cairn.json("info")
    assert "load" not in info and "interrupts cannot be timed" in info["notes"]["load"]


def test_interrupts_of_a_sleeping_idle_task_that_samples_miss_give_no_load(cairn, folder):
    """Each tick takes 0.15 ms, so the five in the idle task take 7% of all time. The bound is 3%.
    They are timed and not sampled, and a tick that a busy machine loses, the clock loses too."""
    elf = scheduler("m3", "freertos", folder, "-DTICK_LOOPS=2344")
    record_with_truth(cairn, "m3", elf, target_ms=150)
    info = cairn.json("info")
    assert "load" not in info and "load" in info["notes"]


def test_idle_time_that_no_sample_fell_on_is_no_load(cairn, folder):
    """At this rate, the idle task has nearly always run since its last sample."""
    elf = scheduler("m3", "freertos", folder)
    with (boards.qemu("m3", elf, folder) as address,
          recording(cairn, address, elf, "-F", 4) as recorder):
        wait_until(lambda: "task switch" in cairn.json("info")["facts"]["clock"])
        recorder.send_signal(signal.SIGINT)
        assert recorder.wait() == 0
    assert "[not sampled]" not in own_weights(cairn, "--no-idle", "--thread", "IDLE")


def test_a_cortex_a_has_tasks_but_no_clock_for_its_sleep(cairn, folder):
    elf = scheduler("a15", "freertos", folder)
    with boards.qemu("a15", elf, folder) as address:
        run_to(address, elf, "wait_for_work")
        said = record_enough(cairn, address, elf, "--wall", samples=800)
        assert Client(address).was_running
    info = cairn.json("info")
    assert "without -icount" in said and "load" in info["notes"]
    assert "load" not in info and "times are rough" in info["facts"]["clock"]
    assert "Load" not in cairn.run("info").stdout
    assert set(stacks_of(cairn, "waiter")) == {("waiter_task", "wait_for_work", "[blocked]")}
    heavy, light = (stacks_of(cairn, name, "--event", "target-time").total()
                    for name in ("heavy", "light"))
    assert heavy > 2 * light > 0
