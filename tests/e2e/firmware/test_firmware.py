"""Recording the example firmware in QEMU, and through real OpenOCD."""
from collections import Counter
from pathlib import Path

import pytest

from rigs import boards
from rigs.mock_server import MockServer
from rigs.rsp import Client
from support.binaries import tool
from support.firmware import (assert_same_seconds, example, gprof_calls, gprof_flat, own_weights,
                              record_briefly, record_enough, run_to, snapshot, symbols)
from support.live import reserved_port
from support.machine import PROGRAMS, need_program
from support.program import Cairn, share

pytestmark = pytest.mark.extended

HANDLERS = {"filter_readings": 0.6, "update_display": 0.3, "poll_buttons": 0.1}
OWN_SHARES = {"checksum": 0.5, **{name: part / 2 for name, part in HANDLERS.items()}}
INTERRUPTS = {"m3": "SysTick_Handler", "m4f": "SysTick_Handler", "rv32": "trap_handler"}
# Five points are then over five standard deviations of a share.
ENOUGH_SAMPLES = 3200


def record(cairn, address, elf, *options, samples=ENOUGH_SAMPLES):
    record_enough(cairn, address, elf, *options, samples=samples)
    return cairn.stacks("--no-inline")


def assert_shares(stacks, expected):
    """An emulator stops more readily at an interrupt, so the interrupt's share is left aside."""
    outside = Counter({stack: count for stack, count in stacks.items()
                       if not {"run_timers", "on_tick", *INTERRUPTS.values()} & set(stack)})
    assert {name: share(outside, name) for name in expected} == pytest.approx(expected, abs=0.05)


def assert_stacks_reach_main(stacks, interrupt):
    inside = Counter({stack: count for stack, count in stacks.items() if interrupt in stack})
    assert share(stacks, "main") >= 0.98
    assert inside and share(inside, "main") >= 0.98
    # The interrupted function is there too, and not only its callers.
    assert share(inside, lambda stack: stack[stack.index(interrupt) - 1] == "checksum") > 0.1


@pytest.fixture(scope="module", params=boards.EXAMPLE_BOARDS)
def recorded(request, module_folder):
    board, folder = request.param, module_folder / request.param
    elf, cairn = example(board, folder), Cairn(folder)
    with boards.qemu(board, elf, folder) as address:
        return board, elf, cairn, record(cairn, address, elf)


def test_known_shares_come_back(recorded):
    assert_shares(recorded[3], HANDLERS)


def test_stacks_reach_main_through_interrupts(recorded):
    board, elf, cairn, stacks = recorded
    assert_stacks_reach_main(stacks, INTERRUPTS[board])
    assert {stack[0] for stack in stacks} == {elf.name}
    info = cairn.json("info")
    assert info["stacks"]["complete"] >= 0.98 * info["samples"]


def test_an_export_is_titled_with_the_firmware(recorded):
    _, elf, cairn, _ = recorded
    cairn.run("export", "-f", "speedscope", "-o", "titled.json")
    assert f"{elf.name} at " in (cairn.folder / "titled.json").read_text()


def test_gprof_shows_the_same_seconds_and_callers(recorded):
    board, elf, cairn, stacks = recorded
    gprof, gmon = boards.COMPILERS[board].replace("gcc", "gprof"), cairn.folder / "gmon.out"
    cairn.run("export", "-o", gmon)
    assert_same_seconds(gprof_flat(elf, gmon, gprof), own_weights(cairn))
    calls = gprof_calls(elf, gmon, gprof)
    for handler in HANDLERS:
        holding = (count for stack, count in stacks.items()
                   if (handler, "checksum") in zip(stack, stack[1:]))
        assert calls[handler, "checksum"] == sum(holding)


def test_roots_and_annotate_take_firmware(recorded):
    board, elf, cairn, _ = recorded
    pump = cairn.json("roots")["pumps"][0]
    assert pump["function"] == "event_loop"
    assert [root["name"] for root in pump["roots"][:3]] == list(HANDLERS)
    listing = cairn.run("annotate", "--asm", "checksum").stdout
    assert "WORK(steps)" in listing and f"{symbols(elf)['checksum']:#x}" in listing
    assert "bne" in listing or board == "rv32"  # which Debian's Capstone cannot decode


def test_the_guides_way_of_starting_qemu_works(cairn, folder):
    elf = example("m3", folder)

    def listens():
        return f"0100007F:{port:04X} 00000000:0000 0A" in Path("/proc/net/tcp").read_text()

    with reserved_port() as port:
        command = ["make", "-C", boards.EXAMPLE, "run-m3", f"OUT={folder}", f"PORT={port}"]
        with boards.running(command, folder / "qemu.log", listens):
            assert share(record(cairn, f"localhost:{port}", elf, samples=300), "event_loop") > 0.9


def test_exidx_serves_without_debug_information(cairn, folder):
    personalities = "".join(f",--defsym=__aeabi_unwind_cpp_pr{n}=0" for n in range(2))
    elf = example("m3", folder, f"-O2 -funwind-tables -Wl{personalities}")
    assert ".debug_frame" not in tool("readelf", "-SW", elf)
    with boards.qemu("m3", elf, folder) as address:
        stacks = record(cairn, address, elf, samples=500)
    assert share(stacks, "main") >= 0.98


def test_firmware_without_unwind_rules_is_told_the_cure(cairn, folder):
    elf = example("m3", folder, "-O2")
    with boards.qemu("m3", elf, folder) as address:
        said = record_enough(cairn, address, elf, samples=100)
    assert "build with -g" in said


def test_a_stack_in_a_bank_of_its_own_is_read(cairn, folder):
    elf = example("m3", folder, "-O2 -g -Wl,--defsym=__stack_top=0x21800000")
    tool("arm-none-eabi-objcopy", "--strip-symbol=__stack_top", elf)
    with boards.qemu("m3", elf, folder) as address:
        run_to(address, elf, "checksum")
        assert share(record(cairn, address, elf, samples=100), "main") >= 0.98


@pytest.mark.parametrize("board", ["m3", "rv32"])
def test_without_the_sample_register_it_halts_for_the_pc(cairn, folder, board):
    elf = example(board, folder)
    with boards.qemu(board, elf, folder) as address:
        said = record_enough(cairn, address, elf, "--pc-only", samples=100)
    assert "DWT_PCSR" in said and "halts the target for its program counter" in said
    stacks = cairn.stacks("--no-inline")
    assert {len(stack) for stack in stacks} == {2} and share(stacks, "checksum") > 0


def test_qemu_is_left_as_asked(cairn, folder):
    elf = example("m3", folder)
    with boards.qemu("m3", elf, folder) as address:
        for options, runs in ([], True), (["--leave-halted"], False), ([], True):
            cairn.run("record", "--gdb", address, "--elf", elf, "-d", 0.1, *options)
            client = Client(address)
            client.close()
            assert client.was_running == runs


def test_firmware_for_another_processor_is_refused(cairn, folder):
    arm, riscv = example("m3", folder), example("rv32", folder)
    for board, loaded, named in ("m3", arm, riscv), ("rv32", riscv, arm):
        with boards.qemu(board, loaded, folder) as address:
            assert "but the ELF file is for" in cairn.refusal("record", "--gdb", address,
                                                              "--elf", named)
            assert Client(address).was_running


@pytest.mark.parametrize("padding", [0, 1])
@pytest.mark.parametrize("fpu", [0, 1])
@pytest.mark.parametrize("process_stack", [0, 1])
def test_every_kind_of_exception_frame_is_passed(cairn, folder, process_stack, fpu, padding):
    """QEMU builds the frame, and the mock serves it with the two registers that QEMU lacks."""
    elf = folder / "frames.elf"
    tool("arm-none-eabi-gcc", "-O2", "-g", "-mcpu=cortex-m4", "-mfloat-abi=hard", "-nostdlib",
         "-ffreestanding", f"-DPROCESS_STACK={process_stack}", f"-DUSE_FPU={fpu}",
         f"-DPADDING={padding}", "-Wl,--defsym=CODE_START=0,--defsym=RAM_START=0x20000000",
         "-e", "Reset_Handler", "-T", boards.EXAMPLE / "firmware.ld",
         PROGRAMS / "firmware" / "interrupted.c", "-o", elf)
    need_program("qemu-system-arm")
    state, names = snapshot("m4f", elf, folder, "in_handler"), symbols(elf)

    def word_at(address):
        return int.from_bytes(state.read(address, 4), "little")

    state.registers |= {"msp": state.registers["sp"], "psp": word_at(names["saved_psp"])}
    exc_return = word_at(names["saved_exc_return"])
    frame = state.registers["psp"] if process_stack else state.registers["sp"] + 8
    kind = exc_return >> 2 & 1, ~exc_return >> 4 & 1, word_at(frame + 28) >> 9 & 1
    assert kind == (process_stack, fpu, padding)

    with MockServer(folder, state) as server:
        stacks = record_briefly(cairn, server, elf)
    assert set(stacks) == {("frames.elf", "Reset_Handler", "main", "middle", "interrupted",
                            "SysTick_Handler", "in_handler")}


@pytest.fixture(scope="module")
def probe(module_folder):
    need_program("openocd")
    folder = module_folder / "openocd"
    elf = example("m3", folder)
    with boards.openocd(elf, folder) as server:
        yield server, elf


@pytest.mark.unsanitized
def test_openocd_gives_whole_stacks(cairn, probe):
    server, elf = probe
    stacks = record(cairn, server.gdb_address, elf)
    assert_shares(stacks, HANDLERS)
    assert_stacks_reach_main(stacks, "SysTick_Handler")
    assert server.state() == "running"


def test_on_a_board_the_weight_is_the_time_that_the_target_ran(cairn, probe):
    record(cairn, probe[0].gdb_address, probe[1], samples=100)
    info = cairn.json("info")
    halted = float(info["facts"]["halted"].rstrip("%")) / 100
    seconds = info["samples"] / float(info["facts"]["rate_reached"].split()[0])
    assert 0 < halted < 1
    assert info["events"][0]["weight"] / 1e9 == pytest.approx(seconds * (1 - halted),
                                                              abs=0.02 * seconds)


def test_openocd_gives_program_counters_without_halting(cairn, probe):
    server, elf = probe
    stacks = record(cairn, server.gdb_address, elf, "--pc-only")
    assert_shares(stacks, OWN_SHARES)
    facts = cairn.json("info")["facts"]
    assert (facts["method"], facts["halted"]) == ("DWT_PCSR", "0.0%")
    assert server.state() == "running"


def test_openocd_leaves_the_target_halted_on_request(cairn, probe):
    server, elf = probe
    cairn.run("record", "--gdb", server.gdb_address, "--elf", elf, "-d", 0.2, "--leave-halted")
    assert server.state() == "halted"
    server.command("resume")


def test_openocds_own_gmon_is_read_as_gprof_reads_it(cairn, folder, probe):
    server, elf = probe
    server.command(f"profile 1 {folder / 'gmon.out'}")
    flat = gprof_flat(elf, folder / "gmon.out", "arm-none-eabi-gprof")
    weights = own_weights(cairn, "gmon.out", "--elf", elf)
    assert {name: weights[name] / 1e9 for name in OWN_SHARES} == pytest.approx(
        {name: flat[name] for name in OWN_SHARES}, abs=0.011)


def test_openocd_on_a_core_without_the_sample_register(cairn, folder):
    need_program("openocd")
    elf = example("m3", folder)
    with boards.openocd(elf, folder, has_pcsr=False) as server:
        said = record_enough(cairn, server.gdb_address, elf, "--pc-only")
        assert "has no DWT_PCSR" in said and server.state() == "running"
    assert cairn.json("info")["samples"] > 0
