"""What the tests of firmware and of gmon.out share."""
import json
import os
import re
import signal
import struct
import subprocess
import time
from collections import Counter
from contextlib import closing, contextmanager

from rigs import boards
from rigs.mock_server import Snapshot
from rigs.rsp import Client
from support.binaries import tool
from support.live import ended_afterwards
from support.machine import need_program

ARM_REGISTERS = [*(f"r{number}" for number in range(13)), "sp", "lr", "pc", "xpsr"]
ARM_RAM = range(0x20000000, 0x20010000)


def need_tools(board):
    need_program(boards.COMPILERS[board])
    need_program(boards.EMULATORS[board][0])


def example(board, folder, flags="-O2 -g"):
    need_tools(board)
    return boards.build_example(board, folder, flags)


def small_program(board, source, folder, flags=""):
    need_tools(board)
    return boards.build_program(board, source, folder, flags)


def scheduler(board, layout, folder, flags=""):
    need_tools(board)
    return boards.build_scheduler(board, layout, folder, flags)


def record_briefly(cairn, server, elf, *options):
    """Until a mock server has had enough. Gives the stacks."""
    recorder = cairn.start("record", "--gdb", server.address, "--elf", elf, *options,
                           stderr=subprocess.DEVNULL)
    assert server.sampled.wait(60)
    recorder.send_signal(signal.SIGINT)
    assert recorder.wait() == 0
    return cairn.stacks()


@contextmanager
def suspended(cairn, server, elf, *options):
    """Ctrl-Z once a mock server has had enough. Afterwards the recording takes some more halts."""
    # The kernel ignores Ctrl-Z in a group that has no parent in its session.
    command = ["env", "--default-signal=TSTP", cairn.path, "record", "-q", "--gdb", server.address,
               "--elf", elf, *options]
    with ended_afterwards(subprocess.Popen(command, cwd=cairn.folder, process_group=0)) as recorder:
        assert server.sampled.wait(60)
        recorder.send_signal(signal.SIGTSTP)
        os.waitid(os.P_PID, recorder.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        yield
        server.sampled.clear()
        server.enough_halts = server.halts + 10
        recorder.send_signal(signal.SIGCONT)
        assert server.sampled.wait(60)
        recorder.send_signal(signal.SIGINT)
        assert recorder.wait() == 0


@contextmanager
def recording(cairn, address, elf, *options, samples=1, target_ms=0, output="profile.cairn"):
    """Gives the recorder once the profile holds so much, however busy the machine is."""

    def has_enough():
        text = cairn.run("info", "--json", output, status=None).stdout
        events = json.loads(text)["events"] if text else []
        return events and events[0]["samples"] >= samples and events[0]["weight"] >= target_ms * 1e6

    (cairn.folder / output).unlink(missing_ok=True)
    with ended_afterwards(cairn.start("record", "--gdb", address, "--elf", elf, "-o", output,
                                      *options, stderr=subprocess.PIPE, text=True,
                                      start_new_session=True)) as recorder:
        deadline = time.monotonic() + 300
        while not has_enough():
            assert recorder.poll() is None, recorder.stderr.read()
            assert time.monotonic() < deadline
            time.sleep(0.3)
        yield recorder


def record_enough(cairn, address, elf, *options, **amounts):
    """Gives Cairn's messages."""
    with recording(cairn, address, elf, *options, **amounts) as recorder:
        recorder.send_signal(signal.SIGINT)
        said = recorder.communicate()[1]
    assert recorder.returncode == 0, said
    return said


def run_to(address, elf, function, resume=False):
    """Leaves QEMU halted there, or running on."""
    with closing(Client(address)) as client:
        client.run_to(symbols(elf)[function])
        if resume:
            client.send("c")
            client.socket.recv(1)  # the acknowledgement


def symbols(elf):
    """Addresses by name, without the Thumb bit."""
    is_arm = elf.read_bytes()[18] == 40
    rows = [line.split() for line in tool("readelf", "-sW", elf).splitlines()]
    return {
        row[7]: int(row[1], 16) & ~(is_arm and row[3] == "FUNC")
        for row in rows
        if len(row) == 8 and row[0] != "Num:"
    }


def snapshot(board, elf, folder, function):
    """A Cortex-M as it is in QEMU when it first enters a function."""
    with boards.qemu(board, elf, folder, "-S") as path:
        client = Client(path)
        client.run_to(symbols(elf)[function])
        memory = {
            span.start: b"".join(client.read(start, 1024) for start in span[::1024])
            for span in (range(4096), ARM_RAM)
        }
        return Snapshot(dict(zip(ARM_REGISTERS, client.registers())), memory)


def gprof_flat(elf, gmon, gprof="gprof"):
    """Each function's own seconds or samples, as GNU gprof gives them."""
    rows = re.findall(r"^ *[\d.]+ +[\d.]+ +([\d.]+) .* (\S+)$",
                      tool(gprof, "-b", "-p", elf, gmon), re.MULTILINE)
    return {name: float(own) for own, name in rows if float(own)}


def gprof_calls(elf, gmon, gprof="gprof"):
    """The counts of arcs by (caller, callee), from gprof's call graph."""
    calls = Counter()
    for entry in tool(gprof, "-b", "-q", elf, gmon).split("-" * 40):
        if own := re.search(r"^\[\d+\].* (\S+) \[\d+\]$", entry, re.MULTILINE):
            callers = re.findall(r"(\d+)(?:/\d+)? +(\S+) \[\d+\]$", entry[:own.start()], re.M)
            calls.update({(caller, own[1]): int(count) for count, caller in callers})
    return calls


def own_weights(cairn, *arguments, module=None):
    """What `cairn report` gives for the same."""
    functions = cairn.json("report", "--no-inline", *arguments)["functions"]
    return {
        row["name"]: row["self"]
        for row in functions
        if row["self"] and module in (None, row["module"])
    }


def assert_same_seconds(flat, weights_ns):
    """gprof prints hundredths."""
    assert flat
    for name in {*flat, *weights_ns}:
        assert abs(flat.get(name, 0) - weights_ns.get(name, 0) / 1e9) < 0.0061, name


def histograms(gmon, layout="<II"):
    """The (low, high, bins) of each record. `layout` is that of two addresses."""
    head = struct.Struct(f"{layout}II16s")
    content, offset, found = gmon.read_bytes(), 20, []
    while offset < len(content) and content[offset] == 0:
        found.append(head.unpack_from(content, offset + 1)[:3])
        offset += 1 + head.size + 2 * found[-1][2]
    return found
