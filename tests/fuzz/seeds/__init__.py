"""Inputs for each fuzz target, made from the project's own fixtures and programs."""
import hashlib
import shutil
import struct
import sys
from pathlib import Path

from fuzz.seeds.code_seeds import build_programs, code_seeds
from fuzz.seeds.format_seeds import (TRACEPOINT_FORMAT, TRACEPOINT_RECORD, format_seeds,
                                     ring_contents)
from fuzz.seeds.go_seeds import go_seeds
from fuzz.seeds.hotspot_seeds import hotspot_seeds
from fuzz.seeds.parts import output_of, parts
from fuzz.seeds.probe_seeds import probe_seeds
from fuzz.seeds.rtos_seeds import rtos_seeds
from fuzz.seeds.v8_seeds import v8_seeds
from support.writers import cairn_file

TARGET_XML = (b'l<target><architecture>arm</architecture><feature name="org.gnu.gdb.arm.m-profile">'
              b'<reg name="sp" bitsize="32"/><reg name="pc" bitsize="32" regnum="1"/></feature>'
              b'<xi:include href="more.xml"/></target>')
ROUND = [b"0000002000100000", b"00* " * 32, b"=+", b"O68690a", b"T02thread:1;"]
STAT = "7 (a) b) S 1" + " 10" * 30
# The first byte picks the reader.
KERNEL_FILES = [
    parts("\0" + STAT, "a\0-b\0", "1000-2000 r-xp 00000000 fe:01 0    /program\n"
          "3000-4000 rwxp 00000000 00:00 0\n5000-6000 r-xp 00000000 00:00 0 [anon:x]\n"),
    parts("\1Name:\ta\nTgid:\t7\nUid:\t1\t1\t1\t1\nNSpid:\t7\t1\n", STAT),
    parts("\0021:cpu,perf_event:/a\n0::/a/b@1.service\n",
          "1 2 0:3 /a /sys/c rw - cgroup2 none rw\n1 2 0:4 / /sys/p rw - cgroup c rw,perf_event\n"),
    b"\0030-3,8\n",
    b"\0040000000000001000 T first\n0000000000001100 t second\t[module]\n0000000000001200 D x\n",
    b"\5\4\0\0\0\4\0\0\0\3\0\0\0GNU\0abcd",
    parts("\006100 200 3\n", "7 0x1 0x7000 0x1004\n", "Name:\ta\nvoluntary_ctxt_switches:\t3\n"),
    b"\7a 4096 1 b, Live 0xffffffffc0000000 (O)\nb 8192 0 - Live 0x0000000000000000\n",
    parts("\10" + TRACEPOINT_FORMAT, TRACEPOINT_RECORD),
    parts("\0114\n", "0-3\n", "config:0-7,32-35\n", "a=0x3c\n", "b,a=1"),
    parts("\0127 0x7000 0x1 0x0\n", "\3\0\0\0\1\0\0\0"),
    b"\013\tlinux-vdso.so.1 (0x7000)\n\ta.so => /program (0x8000)\n\tb.so => not found\n",
]
WORDS = [b"1.5s", b"90min", b"1.5GiB", b"2.5%", b"2026-01-02T03:04:05.678+01:00", b"14:30",
         b"*[1a]?", b"thread1", b"20250301T143000.125Z_10s.cairn",
         b"_Z1f2@m1", b"_Z1f4@file.c1:4", b"_Z1f2#2", b"17", b"event0", b"cpu-clock", b"r11",
         b".cairn-sums-20250301T140000Z_3600s", b"[::1]:3333", b":1"]
INTERVAL_HEAD = cairn_file.HEADER + struct.pack("<I", 16)
KEPT_FILES = parts(b"20250301T143000.125Z_10s.cairn\0" + INTERVAL_HEAD,
                   b"22000301T143000.000Z_500ms.cairn\0" + INTERVAL_HEAD,
                   b"20250301T143010.125Z_10s.cairn\0other", b"notes\0" + INTERVAL_HEAD,
                   b".cairn-sums-20250301T140000.000Z_3600s\0a",
                   b".cairn-thread-sums-20250301T000000.000Z_86400s\0a")
COMMAND_LINES = [
    "record -F99 -d 1.5s --wall --method=bpf --no-cgroup -- make -j8", "record -p 812,940 --freq",
    "record --gdb :3333 --elf %program --ram 0x2000 3000 --pc-only", "record -ag",
    "report a -n 20 --threshold=2.5% --thread t --from 1s --debug-dir . - --no-inline", "tree -i",
]
PUSH = [
    parts("\0# a\nCAIRN_PUSH_USER=me\r\n CAIRN_PUSH_PASSWORD = 'secret'\n",
          b'\x90\1{"message": "ingestion window"}'),
    parts("\0CAIRN_PUSH_TOKEN=abcdefg\nCAIRN_PUSH_TENANT=t", b"\xf7\1not ABC-DEFG\n"),
    parts("\1https://127.0.0.1:4040/a//", "region=north", "http://[::1]", "region="),
    parts("\0OTEL_EXPORTER_OTLP_HEADERS=a=b%20c, d=e", b"\xc8\0\x0a\5\x08\1\x12\1x"),
    parts("\2" + "0a" * 12 + ".push", "{}"),
    parts("\3http://127.0.0.1:4318", "100", "a=b%20c", "region=north,a.b=%41", "shop"),
]


def gdb_conversations():
    yield b"\1" + parts(b"PacketSize=400;qXfer:features:read+", b"S05", b"m1,2", b"l", TARGET_XML,
                        b'l<feature><reg name="xPSR" bitsize="32"/></feature>',
                        *ROUND * 3)
    yield b"\0" + parts(b"QStartNoAckMode+", b"OK", b"T05", b"", b"", b"00" * 132, b"",
                        b"=-",
                        b"Fwrite,1,0,1", b"E01", b"W00")
    yield b"\1" + parts(b"PacketSize=400", b"W00", b"O0a2032200a", b"OK", b"T05watch:0;", b"mp1.1",
                        b"", b"00" * 68, b"ENABLE=1", b"O" + b"Host - Guest clock".hex().encode(),
                        b"OK", b"O" + b'"cpuclk" freq_hz=25 MHz'.hex().encode(), b"OK")


def heap_ring():
    def record(kind, address, size, rest=b""):
        return struct.pack("<BIqQQ", 0, kind, 0, address, size) + rest

    def sample(kind, address, size, period, form, stack):
        copy = struct.pack("<15Q", 0x7000, 0x1004, 0x7000, *[0x7010] * 12) if form < 17 else b""
        header = struct.pack("<QQIIiHH", period, 5, 8, 64, 7, form, 0)
        return record(kind, address, size, header + struct.pack("<II", 0x100, 0) + copy + stack)

    line = struct.pack("<8Q", *[0x1008] * 8)
    reading, execing, exiting, rotation = b"\3", b"\4", b"\5", b"\6"
    own_stack = (struct.pack("<2B", 7, 3) + struct.pack("<HIHH", 2, 3 | 16 << 8, 8, 16)
                 + struct.pack("<HIHH", 7, 4 | 16 << 8, 8, 0) + struct.pack("<HIHH", 5, 1, 0, 0)
                 + struct.pack("<4Q", 16, 3, 0, 2))
    start = record(1, 0x1000, 8, struct.pack("<QiI", 3, 7, 0))
    return parts(
        start, sample(2, 0x100, 24, 4096, 0, struct.pack("<Q", 1) + line),
        sample(2, 0x200, 9, 1, 0, bytes(8)), sample(3, 0x10000, 0x8000, 1, 16, line), reading,
        sample(2, 0x300, 1, 1, 17, line), sample(2, 0x400, 1, 1, 17, line),
        record(5, 0x200, 0), rotation, record(6, 0x12000, 0x1000), record(4, 0x100, 0), rotation,
        execing, start, b"\1" + bytes(16), sample(2, 0x100, 0, 2, 16, line), exiting, own_stack)


def make_seeds(folder):
    """The program that every target finds in its folder, and the seeds of each."""
    programs = list(build_programs(folder))
    program = programs[0][1]
    return program, {
        **format_seeds(folder, program),
        **code_seeds(programs),
        "rtos": rtos_seeds(folder),
        **probe_seeds(folder),
        "go": go_seeds(),
        "source": [b"\xef\xbb\xbfa\r\n\tb\n\xe9", "a\nb".encode("utf-16")],
        "cpython": [output_of(sys.executable, Path(__file__).with_name("cpython_seed.py"))],
        "gdb": list(gdb_conversations()),
        "hotspot": hotspot_seeds(),
        "kernel_files": KERNEL_FILES,
        "retention": [bounds + KEPT_FILES for bounds in (b"\1\0", b"\0\x01", b"\xff\x21")],
        "rings": [ring_contents()],
        "heap": [heap_ring()],
        "words": [*(b"\0" + word for word in WORDS),
                  *(b"\1" + line.replace(" ", "\0").encode() for line in COMMAND_LINES),
                  b"\2# a\n0x1004 1010\r\nffff\n", b"\0021020\nx"],
        "push": PUSH,
        "v8": list(v8_seeds()),
        "keys": [b"jj\r\x1b[B\x1bOA\x1b[6~\t/a\xc3\xa9\x7f\r\x1b[1;5Dswq", b"\r" * 99,
                 b"/" + b"a" * 300],
    }


def write_seeds(folder, program, seeds):
    """Makes a target's folder, or adds to its corpus."""
    (folder / "corpus").mkdir(parents=True, exist_ok=True)
    shutil.copy(program, folder / "%program")
    for seed in seeds:
        (folder / "corpus" / hashlib.sha1(seed).hexdigest()).write_bytes(seed)
