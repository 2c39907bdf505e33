"""On other architectures too, the walk at every instruction gives the calls that were made."""
import subprocess
from collections import defaultdict

import pytest

from rigs.emulator import stepping
from support.binaries import without_tables
from support.machine import BUILD, PROGRAMS, need_program

pytestmark = pytest.mark.extended

BARE = ("-ffreestanding", "-nostdlib", "-T", str(PROGRAMS / "frame_shapes.ld"))
SHAPES = {"leaf", "saves_registers", "large_frame", "tail_call", "early_exit", "variadic",
          "over_aligned", "recursive", "handler", "main"}
SIGUSR1 = "1e"  # as GDB numbers it
RT_SIGRETURN = 139


def addresses_of(program):
    lines = subprocess.check_output([need_program("llvm-nm"), program], text=True).splitlines()
    return {fields[2]: int(fields[0], 16) & ~1 for fields in map(str.split, lines)
            if len(fields) == 3}


class Calls:
    """The returns that are due, as (pc, sp), learnt from how each step changes the registers."""

    def __init__(self, link_name, handlers, resume_address):
        self.link_name, self.handlers, self.resume_address = link_name, handlers, resume_address
        self.returns = []

    def left_signal_frame(self, before, now):
        """QEMU's step over that system call also runs the instruction that it returns to."""
        return before.get("x8") == RT_SIGRETURN and now["sp"] > before["sp"]

    def track(self, before, now):
        pc, link = now["pc"], now[self.link_name] & ~1
        if pc in self.handlers and pc != before["pc"]:
            self.returns.append((self.resume_address(before, now), before["sp"]))
            if self.link_name == "x30":  # Linux's signal trampoline
                self.returns.append((link, now["sp"]))
        elif (self.returns[-1:] in ([(pc, now["sp"])], [(pc, None)])
              or self.left_signal_frame(before, now)):
            self.returns.pop()
        elif link - before["pc"] in (2, 4) and not before["pc"] <= pc <= link:
            self.returns.append((link, now["sp"]))
        elif now.get("t0") == before["pc"] + 4 != pc:  # RISC-V's routines that save registers
            self.returns.append((now["t0"], None))


def follow(stepper, calls, word_size, stack_end, last_pc):
    """Each state up to an address, as input for the unwinder, with its true stack."""
    states, request = [], "s"
    now = stepper.registers(word_size)
    while now["pc"] != last_pc:
        stack = stepper.memory(now["sp"], stack_end) if stack_end - now["sp"] < 0x10000 else ""
        line = " ".join([stack, *(f"{name}={value:x}" for name, value in now.items())])
        states.append((line, [now["pc"], *(pc for pc, _ in reversed(calls.returns))]))
        request = "vCont;C" + SIGUSR1 if stepper.ask(request)[1:3] == SIGUSR1 else "s"
        before, now = now, stepper.registers(word_size)
        calls.track(before, now)
        assert len(states) < 20000, "the program has lost its way"
    return states


def functions_by_verdict(program, states, outer_frames=0):
    output = subprocess.check_output([BUILD / "tests/tools/unwind_states", program], text=True,
                                     input="".join(line + "\n" for line, _ in states))
    functions = defaultdict(set)
    for result, (_, truth) in zip(output.splitlines(), states, strict=True):
        end, guessed, function, *addresses = result.split()
        frames = [int(address, 16) for address in addresses]
        if end == "complete" and frames[:len(frames) - outer_frames] == truth:
            functions["guessed" if guessed == "1" else "right"].add(function)
        else:
            functions["wrong"].add(f"{function} at {truth[0]:x}: {result}")
    return functions


def follow_firmware(folder, program, machine, link_name, resume_address, word_size=4):
    addresses, path = addresses_of(program), folder / "gdb"
    command = [need_program(machine[0]), *machine[1:], "-kernel", program, "-S", "-nodefaults",
               "-display", "none", "-nic", "none", "-gdb", "chardev:gdb",
               "-chardev", f"socket,id=gdb,path={path},server=on,wait=off"]
    calls = Calls(link_name, {addresses.get("handler"), addresses.get("bare_handler")},
                  resume_address)
    with stepping(command, path) as stepper:
        stepper.ask("Qqemu.sstep=1")  # lets interrupts in
        while stepper.registers(word_size)["pc"] < addresses.get("_start", 0):  # a boot ROM
            stepper.ask("s")
        states = follow(stepper, calls, word_size, addresses["stack_top"], addresses["finished"])
    return functions_by_verdict(program, states)


M4F = "-mcpu=cortex-m4 -mfloat-abi=hard -mfpu=fpv4-sp-d16"
ONLY_EXIDX = "-g0 -funwind-tables"


@pytest.mark.parametrize("flags", [
    "-mcpu=cortex-m3",
    M4F,
    f"-mcpu=cortex-m3 {ONLY_EXIDX}",
    f"-mcpu=cortex-m3 -O0 {ONLY_EXIDX}",
    f"{M4F} -Os {ONLY_EXIDX}",
    "-mcpu=cortex-m0",
    f"-mcpu=cortex-m0 -DLARGE_FRAME=400 {ONLY_EXIDX}",  # see the limits in docs/unwinding.md
])
def test_cortex_m(compiled, folder, flags):
    program = compiled("frame_shapes.c", "-mthumb", *flags.split(), *BARE, "-Wl,-Ttext=0",
                       compiler="arm-none-eabi-gcc")
    functions = follow_firmware(folder, program, ["qemu-system-arm", "-M", "mps2-an386"], "lr",
                                lambda before, now: before["pc"] + 2)
    assert functions["wrong"] == set()
    assert functions["right"] >= SHAPES | {"trap_in_a_leaf", "Reset_Handler"}


@pytest.mark.parametrize("flags", [
    "-mcpu=cortex-a9 -marm",
    "-mcpu=cortex-r5 -mthumb",
    "-mcpu=cortex-a15 -marm",
    "-mcpu=cortex-a15 -mthumb",
    f"-mcpu=cortex-a9 -marm {ONLY_EXIDX}",
    f"-mcpu=cortex-a15 -marm {ONLY_EXIDX}",
    f"-mcpu=cortex-r5 -marm -O0 {ONLY_EXIDX}",
])
def test_cortex_r_and_a(compiled, folder, flags):
    program = compiled("frame_shapes.c", *flags.split(), *BARE, "-Wl,-Ttext=0x40100000",
                       compiler="arm-none-eabi-gcc")
    functions = follow_firmware(folder, program, ["qemu-system-arm", "-M", "virt"], "lr", None)
    # For this core GCC spreads a prologue out: see the limits in docs/unwinding.md.
    beyond_exidx = {"main", "over_aligned"} if "a15" in flags and ONLY_EXIDX in flags else set()
    assert {fault.split()[0] for fault in functions["wrong"]} == beyond_exidx
    assert functions["right"] >= SHAPES - {"handler"} | {"in_arm_state", "uses_the_system"}


@pytest.mark.parametrize("bits, flags", [
    (32, "-mabi=ilp32 -march=rv32imac_zicsr"),
    (32, "-mabi=ilp32 -march=rv32im_zicsr -O0"),
    (32, "-mabi=ilp32 -march=rv32imac -misa-spec=2.2 -Os -msave-restore"),
    (64, "-mabi=lp64 -march=rv64imac_zicsr"),
    (64, "-mabi=lp64 -march=rv64imac -misa-spec=2.2 -Os -msave-restore"),
])
def test_riscv(compiled, folder, bits, flags):
    program = compiled("frame_shapes.c", "-mcmodel=medany", *flags.split(), *BARE,
                       "-Wl,-Ttext=0x80000000", "-lgcc", compiler="riscv64-unknown-elf-gcc")
    machine = [f"qemu-system-riscv{bits}", "-M", "virt", "-bios", "none"]
    functions = follow_firmware(folder, program, machine, "ra", lambda before, now: now["mepc"],
                                bits // 8)
    assert functions["wrong"] == set()
    assert functions["right"] >= SHAPES | {"trap_in_a_leaf", "acknowledge"}
    assert functions["guessed"] == {"bare_handler", "acknowledge"}


@pytest.mark.parametrize("verdict", ["right", "guessed"])
@pytest.mark.parametrize("flags", ["-mbranch-protection=standard", "-fomit-frame-pointer"])
def test_arm64(compiled, folder, flags, verdict):
    program = compiled("frame_shapes.c", "-static", "-Wl,--no-eh-frame-hdr", flags,
                       compiler="aarch64-linux-gnu-gcc")
    addresses, path = addresses_of(program), folder / "gdb"
    command = [need_program("qemu-aarch64"), "-cpu", "max,pauth-impdef=on", "-g", path, program]
    with stepping(command, path) as stepper:
        stack_end = stepper.registers(8)["sp"]
        # A step that delivers a signal would also run the handler's first instruction.
        for request in (f"Z0,{addresses['main']:x},4", f"Z0,{addresses['handler']:x},4", "c"):
            stepper.ask(request)
        calls = Calls("x30", {addresses["handler"]}, lambda before, now: before["pc"])
        states = follow(stepper, calls, 8, stack_end, addresses["finished"])
    unwound = program if verdict == "right" else without_tables(program, folder)
    functions = functions_by_verdict(unwound, states, outer_frames=3)
    assert functions["wrong"] == set()
    assert functions[verdict] >= SHAPES
