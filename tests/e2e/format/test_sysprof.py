"""Sysprof captures: in, out, and as a stream."""
import gzip
import random
import struct
import subprocess
from collections import Counter

import pytest

from support.corpus import each_corpus_file
from support.machine import need_program
from support.program import parse_folded
from support.writers.perf_data import KERNEL, USER, PerfData
from support.writers.snapshot import Snapshot, build_id_of, is_whole
from support.writers.sysprof import (Sysprof, file_frames, pack_symbols, raw_frame, split_frames,
                                     stack_copy_frame, unpack_symbols)

PID = 77
LATE = 2**60
TEXT = 0xFFFFFFFF81000000
KALLSYMS = "".join(f"{TEXT + 0x100 * n:016x} T {name}\n" for n, name in
                   enumerate(["_text", "vfs_read", "do_syscall_64", "_etext"])).encode()
SYMBOLS = [(0x1000, 0x1100, PID, "inner"), (0x1100, 0x1200, PID, "outer"),
           (0x1000, 0x1100, PID + 1, "another_process")]


@pytest.fixture(scope="module")
def sysprof(compiled):
    return Sysprof(compiled)


@pytest.fixture(scope="module")
def snapshot(compiled):
    return Snapshot(compiled)


def process_of(snapshot, time=1):
    return [("process", time, PID, f"{snapshot.program} --flag")] + [
        ("map", time, PID, m.start, m.end, m.offset, m.inode, m.path) for m in snapshot.mappings]


@pytest.fixture
def copies(cairn, sysprof, snapshot):
    """A capture with three whole stack copies, one without stack, and frames to pass through."""
    path = sysprof.write(cairn.folder / "copies.syscap", [
        *process_of(snapshot), ("mark", 2, PID, "a message"), ("process", 2, 88, "second"),
        ("sample", 3, 88, 88, USER, 0x10), ("sample", 4, 88, 88, USER, 0x10, 0x20, 0x30)])
    whole = stack_copy_frame(LATE, PID, snapshot.stack, snapshot.registers)
    with open(path, "ab") as capture:
        capture.write(whole * 2 + raw_frame(99, LATE, PID, b"from the future") + whole)
        capture.write(stack_copy_frame(LATE, PID, b"", snapshot.registers))
    return path


@each_corpus_file("syscap/*")
def test_a_capture_of_the_corpus_has_its_samples_and_its_date(cairn, entry):
    info = cairn.json("info", entry.path)
    assert info["samples"] == entry.figures("frames")[0]
    assert f"capture_time={info['start'][:19]}Z" in entry.expected


@pytest.mark.parametrize("ending, pack", [("", bytes), (".gz", gzip.compress)])
def test_embedded_names_serve_though_they_come_last(cairn, sysprof, ending, pack):
    path = sysprof.write(cairn.folder / "in.syscap", [
        ("process", 1, PID, "/usr/bin/first --flag a/b"), ("process", 1, PID + 1, "kworker/0:1"),
        ("sample", 2, PID, 80, KERNEL, TEXT + 0x110, TEXT + 0x210, USER, 0x1000, 0x1200),
        ("sample", 3, PID, PID, "@script_leaf", "@script caller", 0x1110),
        ("sample", 4, PID + 1, PID + 1, USER, 0x1010),
        ("sample", 5, PID + 1, PID + 1, KERNEL, TEXT + 0x100, USER),
        *file_frames("/proc/kallsyms" + ending, pack(KALLSYMS), 50),
        *file_frames("__symbols__" + ending, pack(pack_symbols(SYMBOLS)), 50)])
    expected = {
        ("first", "outer", "inner", "do_syscall_64_[k]", "vfs_read_[k]"): 1,
        ("first", "outer", "script caller_[j]", "script_leaf_[j]"): 1,
        ("kworker/0:1", "another_process"): 1,
        ("kworker/0:1", "vfs_read_[k]"): 1}
    assert cairn.stacks(path) == expected
    assert cairn.json("info", "--thread", 80, path)["samples"] == 1
    assert cairn.json("info", "-", input=gzip.compress(path.read_bytes()), text=False) == \
        cairn.json("info", path)


def test_mappings_follow_time_and_forks_and_not_the_files_order(cairn, sysprof, snapshot):
    path = sysprof.write(cairn.folder / "in.syscap", [
        ("sample", 50, 78, 78, snapshot.pc), ("sample", 70, 78, 78, snapshot.pc),
        ("map", 60, 78, 0, 2**47, 0, 5, "/missing/lib"), ("fork", 40, PID, 78),
        ("sample", 5, PID, PID, snapshot.pc), *process_of(snapshot, 20), ("exit", 80, 78)])
    assert cairn.stacks(path) == {("snapshot", "spin"): 2, ("snapshot", f"lib+{snapshot.pc:#x}"): 1}


def test_allocations_are_an_event_of_their_own_in_and_out(cairn, sysprof):
    path = sysprof.write(cairn.folder / "in.syscap", [
        ("process", 1, PID, "p"), ("sample", 2, PID, PID, 0x1010),
        ("allocation", 3, PID, PID, 100, 0x1010), ("allocation", 4, PID, PID, 0),
        ("allocation", 5, PID, PID, 28, 0x1010),
        *file_frames("__symbols__", pack_symbols(SYMBOLS))])
    events = [(e["name"], e["unit"], e["samples"], e["weight"])
              for e in cairn.json("info", path)["events"]]
    assert events == [("samples", "count", 1, 1), ("allocations", "bytes", 2, 128)]
    assert cairn.run("export", "--event", "allocations", path).stdout == "p;inner 128\n"
    cairn.run("export", "-o", "in.cairn", path)
    cairn.run("export", "-o", "out.syscap", "in.cairn")
    out = cairn.folder / "out.syscap"
    assert [frame[4] for frame in sysprof.read(out, "allocation")] == [100, 28]
    assert len(sysprof.read(out, "sample")) == 1


def test_stack_copies_are_unwound(cairn, copies):
    stacks = cairn.stacks("--process", PID, copies)
    assert sorted((is_whole(stack), n) for stack, n in stacks.items()) == [(False, 1), (True, 3)]
    assert stacks["snapshot", "[truncated]", "spin"] == 1


def test_a_big_endian_capture_is_read_and_streamed(cairn, snapshot):
    def frame(kind, body, pid=PID):
        return raw_frame(kind, 9, pid, body, ">")

    symbols = pack_symbols(SYMBOLS, ">")
    data = b"\x5e\x97\xca\xfd\x01".ljust(72, b"\0") + struct.pack(">q176x", 5) + b"".join([
        frame(4, b"p\0"), frame(2, struct.pack(">H2xi2Q", 2, PID, USER, 0x1010)),
        *(frame(3, struct.pack(">4Q", m.start, m.end, m.offset, m.inode) + m.path.encode() + b"\0")
          for m in snapshot.code),
        stack_copy_frame(9, PID, snapshot.stack, snapshot.registers, ">"),
        frame(13, struct.pack(">BxH256s", 0x80, len(symbols), b"__symbols__") + symbols, -1)])
    (cairn.folder / "in.syscap").write_bytes(data)
    stacks = cairn.stacks("in.syscap")
    assert stacks["p", "inner"] == 1 and sum(map(is_whole, stacks)) == 1
    cairn.run("export", "-o", "out.syscap", "in.syscap")
    assert cairn.stacks("out.syscap") == stacks


def test_the_stream_replaces_copies_and_passes_the_rest_byte_for_byte(cairn, sysprof, copies):
    result = cairn.run("export", "-f", "syscap", "-", input=copies.read_bytes(), text=False)
    assert result.stdout[:256] == copies.read_bytes()[:256]
    before, after = split_frames(copies.read_bytes()), split_frames(result.stdout)
    assert len(before) == len(after)
    for old, new in zip(before, after):
        assert (new[2:16], new[16]) == (old[2:16], 2) if old[16] == 18 else new == old

    # The library stops at a type that it does not know.
    out = cairn.folder / "out.syscap"
    out.write_bytes(result.stdout[:256] + b"".join(frame for frame in after if frame[16] != 99))
    depths = [len(frame) - 4 for frame in sysprof.read(out, "sample") if frame[2] == PID]
    assert depths == [6, 6, 6, 1]
    assert sum(n for stack, n in cairn.stacks(out).items() if is_whole(stack)) == 3
    assert result.stderr.decode().splitlines() == [
        "cairn: process 77 snapshot: 4 received, 1 lost (25.0%), deepest stack 6",
        "cairn: process 88 second: 2 received, 1 lost (50.0%), deepest stack 4",
        "cairn: total of 2 processes: 6 received, 2 lost (33.3%), deepest stack 6"]


def test_the_stream_answers_each_frame_before_the_next_comes(cairn, sysprof, snapshot):
    start = sysprof.write(cairn.folder / "in.syscap", process_of(snapshot)).read_bytes()
    copy = stack_copy_frame(LATE, PID, snapshot.stack, snapshot.registers)
    late_fork = raw_frame(5, 1, 1, struct.pack("<i", PID))
    early_exit = raw_frame(6, LATE + 1, PID, b"")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with cairn.start("export", "-f", "syscap", "-", **pipes) as process:
        for frame in (start, copy, late_fork, copy, early_exit, copy):
            process.stdin.write(frame)
            process.stdin.flush()
            answer = process.stdout.read(32 + 6 * 8 if frame is copy else len(frame))
            assert answer[24:26] == b"\6\0" if frame is copy else answer == frame
    assert process.returncode == 0


@pytest.mark.unsanitized
def test_the_streams_memory_does_not_follow_its_length(cairn, sysprof, snapshot):
    start = sysprof.write(cairn.folder / "in.syscap", process_of(snapshot)).read_bytes()
    copy = stack_copy_frame(LATE, PID, snapshot.stack, snapshot.registers)

    def peak_kb(count):
        command = [need_program("time"), "-f", "%M", cairn.path, "export", "-f", "syscap", "-"]
        result = subprocess.run(command, input=start + copy * count, capture_output=True)
        assert f"{count} received, 0 lost".encode() in result.stderr
        return int(result.stderr.split()[-1])

    assert peak_kb(100000) < peak_kb(1000) + 1500


def test_a_cut_capture_gives_what_it_has(cairn, copies):
    copies.write_bytes(copies.read_bytes()[:-20])
    result = cairn.run("export", "--count", copies)
    assert "cut short" in result.stderr and sum(parse_folded(result.stdout).values()) == 5
    result = cairn.run("export", "-o", "out.syscap", copies)
    assert "cut short" in result.stderr and "5 received" in result.stderr
    for size in (290, 100):
        copies.write_bytes(copies.read_bytes()[:size])
        assert "cut short" in cairn.refusal("info", copies)


def test_half_of_the_kernels_list_names_nothing(cairn, sysprof):
    path = sysprof.write(cairn.folder / "in.syscap", [
        ("sample", 2, PID, PID, KERNEL, TEXT + 0x210),
        file_frames("/proc/kallsyms", KALLSYMS, 55)[0]])
    result = cairn.run("export", path)
    assert "/proc/kallsyms" in result.stderr and "vfs_read" not in result.stdout


def test_flipped_bytes_never_crash_it(cairn, sysprof, snapshot):
    path = sysprof.write(cairn.folder / "in.syscap", [
        ("process", 1, PID, "p"), ("map", 1, PID, 0, 2**47, 0, 5, "/missing"), ("fork", 2, PID, 78),
        ("sample", 3, 78, 78, "@jit", 0x1010), ("allocation", 4, PID, PID, 8, 0x1010),
        ("exit", 5, 78), *file_frames("__symbols__", pack_symbols(SYMBOLS))])
    original = path.read_bytes() + stack_copy_frame(LATE, PID, bytes(16), snapshot.registers)
    generator = random.Random(1)
    for turn in range(80):
        data = bytearray(original)
        for at in generator.sample(range(256, len(data)), 12):
            data[at] = generator.choice([0, 1, 0x7F, 0xFF, generator.randrange(256)])
        path.write_bytes(data)
        result = cairn.run("export", "-f", ["syscap", "folded"][turn % 2], path, status=None,
                           text=False)
        assert result.returncode in (0, 1)


def named_as_sysprof_would(sysprof, path):
    """Samples by their names, outermost first, from nothing but what the capture embeds."""
    symbols = unpack_symbols(sysprof.embedded(path, "__symbols__"))
    assert symbols == sorted(symbols, key=lambda symbol: (symbol[2], symbol[0]))
    jit = {frame[3]: frame[4] + "_[j]" for frame in sysprof.read(path, "jitmap")}
    kernel = [line.split() for frame in sysprof.read(path, "file") if frame[3] == "/proc/kallsyms"
              for line in bytes.fromhex(frame[5]).decode().splitlines()]

    def name(context, pid, address):
        if context == KERNEL:
            return [line[2] for line in kernel if int(line[0], 16) <= address][-1] + "_[k]"
        covering = [s[3] for s in symbols if s[2] == pid and s[0] <= address < s[1]]
        [found] = covering or [jit[address]]
        return found

    stacks = Counter()
    for _, _, pid, _, *addresses in sysprof.read(path, "sample"):
        names = []
        for address in addresses:
            if address in (KERNEL, USER):
                context = address
            else:
                names.insert(0, name(context, pid, address))
        stacks[tuple(names)] += 1
    return stacks


def test_stacks_without_addresses_are_exported_by_name(cairn, sysprof):
    text = "a;b <c>;d 3\na;run_[j];e;sys_read_[k];copy_[k] 2\n[truncated];e 1\n"
    cairn.run("export", "-o", "out.syscap", "-", input=text)
    assert named_as_sysprof_would(sysprof, cairn.folder / "out.syscap") == parse_folded(text)
    assert {s[1:]: n for s, n in cairn.stacks("out.syscap").items()} == parse_folded(text)


def test_a_stack_too_deep_for_a_frame_is_marked(cairn, sysprof):
    cairn.run("export", "-o", "out.syscap", "-", input="root;" + "a;b;" * 5000 + "leaf 1\n")
    [stack] = named_as_sysprof_would(sysprof, cairn.folder / "out.syscap")
    assert (stack[0], stack[-1]) == ("[truncated]", "leaf") and len(stack) > 8000


def test_an_export_keeps_threads_times_inlining_and_build_ids(cairn, sysprof, compiled):
    program = compiled("inlined_leaf.c", "-no-pie")
    leaf, caller = map(int, subprocess.check_output([program]).split())
    path = sysprof.write(cairn.folder / "in.syscap", [
        ("process", 0, PID, "p --flag"),
        ("map", 0, PID, 0x400000, 0x500000, 0, program.stat().st_ino, program),
        ("sample", 9000, PID, 80, leaf - 1, caller), ("sample", 2000, PID, 81, leaf - 1, caller)])
    stacks = cairn.stacks(path)
    assert stacks == {("p", "main", "outer", "inner_[i]"): 2}
    cairn.run("export", "--include", "arguments", "-o", "in.cairn", path)
    out = cairn.folder / "out.syscap"
    cairn.run("export", "--include", "arguments", "-o", out, "in.cairn")
    assert named_as_sysprof_would(sysprof, out) == {("main", "outer", "inner"): 2}
    first, second = sysprof.read(out, "sample")
    assert (first[2:4], second[2:4], second[1] - first[1]) == ((PID, 81), (PID, 80), 7000)
    assert [frame[2:] for frame in sysprof.read(out, "process")] == [(PID, "p --flag")]
    assert [frame[5] for frame in sysprof.read(out, "map")] == [str(program)]
    assert b"\0@" + build_id_of(program).hex().encode() in out.read_bytes()
    assert cairn.stacks(out) == stacks


def test_weights_that_a_capture_cannot_hold_get_a_warning(cairn):
    perf = PerfData()
    for periods, warns in (([10, 11], False), ([10, 1000], True)):
        data = perf.pipe([perf.sample(1, PID, period=period) for period in periods])
        result = cairn.run("export", "-o", "out.syscap", "-", input=data, text=False)
        assert (b"counts each as 1" in result.stderr) == warns
