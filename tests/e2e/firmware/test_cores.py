"""Several cores, and processors other than Cortex-M and RV32."""
import pytest

from rigs import boards
from rigs.mock_server import MockServer, Snapshot
from rigs.rsp import Client
from rigs.stepping_server import SteppingServer
from support.firmware import (ARM_REGISTERS, example, record_briefly, record_enough, run_to,
                              small_program, snapshot, suspended, symbols)
from support.live import wait_until
from support.program import share

pytestmark = pytest.mark.extended


def record(cairn, folder, board, flags, start, *options):
    elf = small_program(board, "cores.c", folder, flags)
    with boards.qemu(board, elf, folder, "-S", *options) as address:
        run_to(address, elf, start)
        record_enough(cairn, address, elf, samples=100)
    return cairn.stacks("--no-inline")


@pytest.mark.parametrize("board", ["rv32", "rv64"])
def test_each_core_is_sampled(cairn, folder, board):
    stacks = record(cairn, folder, board, "", "second_work", "-smp", "2")
    assert [share(stacks, name) for name in ("first_work", "second_work")] == pytest.approx(
        [0.5, 0.5], abs=0.05)
    info = cairn.json("info")
    assert info["facts"]["cores"] == "2" and info["stacks"]["complete"] == info["samples"]
    assert {row["name"] for row in info["threads"]} == {"core 0", "core 1"}
    assert share(cairn.stacks("--thread", "core 1"), "first_work") == 0
    assert {row["cpu"] for row in cairn.json("samples")["samples"]} == {0, 1}


@pytest.mark.parametrize("flags", ["-mcpu=cortex-a9 -marm", "-mcpu=cortex-r5 -mthumb"])
def test_cortex_r_and_a_give_whole_stacks_from_ram_where_cortex_m_has_devices(cairn, folder, flags):
    stacks = record(cairn, folder, "a15", flags, "first_work")
    assert {stack[1:4] for stack in stacks} == {("_start", "main", "first_work")}
    assert share(stacks, "spin") > 0.9


@pytest.mark.parametrize("state", ["-marm", "-mthumb"])
def test_registers_saved_in_pairs_lead_to_the_caller_from_every_instruction(cairn, folder, state):
    elf = small_program("a15", "cores.c", folder, f"{state} -DJUGGLES")
    with boards.qemu("a15", elf, folder, "-S") as address:
        qemu = Client(address)
        qemu.run_to(symbols(elf)["first_work"])
        with SteppingServer(folder, qemu, steps=200) as server:
            cairn.run("record", "--gdb", server.address, "--elf", elf, "-F", 9999, status=1)
    whole = "_start", "main", "first_work", "juggle", "spin"
    assert {stack[1:] for stack in cairn.stacks()} == {whole[:3], whole[:4], whole}


def test_a_long_handler_of_a_cortex_a_hangs_under_its_caller(cairn, folder):
    """Only the samples of the handler's last run, which the recording does not see end, are cut."""
    record(cairn, folder, "a15", "-DTRAPS=3000", "first_work")
    stacks = [[frame["name"] for frame in reversed(row["frames"])]
              for row in cairn.json("samples")["samples"] if row["count"]]
    while stacks[-1][0] == "[truncated]":
        stacks.pop()
    assert {tuple(stack[:3]) for stack in stacks} == {("_start", "main", "first_work")}
    assert sum(stack[3:] == ["handler", "spin"] for stack in stacks) > len(stacks) / 2


def test_a_handler_that_never_returns_gets_no_invented_caller(cairn, folder):
    elf = small_program("a15", "cores.c", folder, "-DTRAPS=-1")
    with boards.qemu("a15", elf, folder, "-S") as address:
        run_to(address, elf, "spin")
        cairn.run("record", "--gdb", address, "--elf", elf, "-d", 1)
    assert {stack[1:] for stack in cairn.stacks()} == {("[truncated]", "handler", "spin")}


def test_a_board_meets_no_breakpoint_during_ctrl_z_or_afterwards(cairn, folder):
    class InHandler(MockServer):
        breakpoints, ever_set = set(), set()

        def answer(self, request):
            if not request.startswith(("Z1,", "z1,")):
                return super().answer(request)
            (self.breakpoints.add if request[0] == "Z" else self.breakpoints.discard)(request[1:])
            self.ever_set |= self.breakpoints
            return "OK"

    elf, supervisor_mode = small_program("a15", "cores.c", folder, "-DTRAPS=1"), 0x13
    state = Snapshot({**dict.fromkeys(ARM_REGISTERS[:-1], 0), "sp": symbols(elf)["stack_top"],
                      "pc": symbols(elf)["handler"], "cpsr": supervisor_mode})
    with InHandler(folder, state) as server, suspended(cairn, server, elf):
        assert server.ever_set and not server.breakpoints
        wait_until(lambda: server.running)
    assert (server.breakpoints, server.running, server.faults) == (set(), True, [])


def test_firmware_for_another_profile_or_width_is_refused(cairn, folder):
    for board, other, words in [("m3", "a15", "is a Cortex-M, but the ELF file is for a Cortex-R"),
                                ("rv32", "rv64", "but the ELF file is for riscv64")]:
        with boards.qemu(board, example(board, folder), folder) as address:
            assert words in cairn.refusal("record", "--gdb", address,
                                          "--elf", small_program(other, "cores.c", folder))


@pytest.mark.parametrize("machine, name", [(183, "AArch64"), (94, "Xtensa"), (83, "AVR")])
def test_other_processors_are_refused_by_name(cairn, folder, machine, name):
    content = bytearray(example("m3", folder).read_bytes())
    content[18] = machine
    (folder / "other.elf").write_bytes(content)
    assert f"is for {name}, which" in cairn.refusal("record", "--gdb", "./absent",
                                                    "--elf", "other.elf")


def test_a_servers_own_list_of_tasks_is_no_list_of_cores(cairn, folder):
    class KnowsTasks(MockServer):
        threads = "m20000100,20000200"

    elf = example("m3", folder)
    with KnowsTasks(folder, snapshot("m3", elf, folder, "checksum")) as server:
        assert sum(record_briefly(cairn, server, elf).values()) == server.halts
    assert server.faults == []
