"""Seeds for the targets that read profiles."""
import gzip
import json
import lzma
import struct

from fuzz.seeds.parts import output_of, parts
from support.writers import cairn_file, json_profiles, perf_data, sysprof
from support.writers.made_up_recording import shop
from support.machine import BUILD, ROOT, perf_can_record

FIXTURES = sorted((ROOT / "tests" / "fixtures").glob("*.cairn"))
PERF_SCRIPT = b"""\
# captured on: Thu Jan  1 00:00:00 2026
my server  10/12 [001]  5.000100:    1001001 cpu-clock:
\tffffffff81000010 read_file+0x10 ([kernel.kallsyms])
\t            1020 std::f<void (int)>(int)+0x4 (/bin/server)
\t            1030 inner (inlined)
\t            1040 [unknown] (/tmp/perf-10.map)

tool    11  5.000200: cycles:u:  1050 main+0x1 (/bin/tool)
  tool.c:12
"""
ADDRESSES = b"# samples\n0x1004\n1010\n0x1010\n"
STACK = struct.pack("<8Q", *range(0x1010, 0x1050, 8))
TRACEPOINT_FORMAT = """\
name: a
ID: 7
format:
\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;

\tfield:int fd;\toffset:4;\tsize:4;\tsigned:1;
\tfield:char comm[4];\toffset:8;\tsize:4;\tsigned:0;
\tfield:__data_loc char[] path;\toffset:12;\tsize:4;\tsigned:0;

print fmt: "fd=%d", REC->fd
"""
TRACEPOINT_RECORD = b"\7\0\0\0\3\0\0\0abc\0\20\0\2\0a\0"
REGISTERS = [0x7000] * 8 + [0x1004] + [0] * 8


def export(name, *arguments, **options):
    return output_of(BUILD / "cairn", "export", "-f", name, *arguments, **options)


def as_json(*profiles):
    return [json.dumps(profile).encode() for profile in profiles]


def made_up_perf_data():
    """Stack copies in the seeds' own program."""
    fields = perf_data.USUAL | perf_data.CALLCHAIN | perf_data.REGS | perf_data.STACK
    for order in "<>":
        data = perf_data.PerfData(perf_data.Event(fields=fields), order=order)
        records = [data.name(1, 7, "program", is_exec=True),
                   data.mapping(2, 7, 0xf00, 0x2000, 0, "/program"), data.task(7, 3, 8, 7),
                   *(data.sample(time, 8, registers=REGISTERS, stack=STACK, stack_size=128)
                     for time in (5, 4)),
                   data.sample(5, 8, registers=REGISTERS, stack=STACK * 40, stack_size=4096),
                   data.end_of_round(), data.task(4, 6, 8, 7)]
        yield from (data.file(records), data.pipe(records))


def tracepoints_and_deferred_chains():
    raw = 1 << 10
    data = perf_data.PerfData(perf_data.Event(7, 2, perf_data.USUAL | perf_data.CALLCHAIN | raw))
    text = TRACEPOINT_FORMAT.encode()
    data.features[1] = (b"\x17\x08Dtracing0.6\0\0\x08" + data.pack("I", 4096)
                        + (b"header\0" + bytes(8)) * 2 + data.pack("2I", 0, 1) + b"system\0"
                        + data.pack("IQ", 1, len(text)) + text)
    sample = data.sample(3, 7, chain=[perf_data.KERNEL, 2**64 - 99, perf_data.USER_DEFERRED, 5])
    fields = data.pack("I", 20) + TRACEPOINT_RECORD.ljust(20, b"\0")
    return data.file([data.mapping(1, -1, 2**64 - 4096, 2**64 - 1, 0, "[kernel.kallsyms]_text"),
                      data.record(9, sample[8:] + fields, 1),
                      data.with_trailer(22, data.words([5, 2, 0x1004, 0x1010]), 4, 7)])


def perf_folder(path):
    data = perf_data.PerfData()
    data.folder(path, [data.name(1, 7, "program", is_exec=True)],
                *([data.sample(time, 7, chain=[0x1004])] for time in (5, 4)))
    return parts(*(file.read_bytes() for file in sorted(path.iterdir())))


def perf_recordings(folder):
    """These hold stack memory: reduce a finding to a made-up input before keeping it."""
    if not perf_can_record():
        return
    record = ["perf", "record", "-N", "-q", "-e", "cpu-clock:u", "-c", "200000", "--no-bpf-event"]
    for options in (["-g"], ["--call-graph", "dwarf,256", "-z"], ["--call-graph", "dwarf,128"]):
        output_of(*record, *options, "-o", folder / "perf.data", "/bin/true")
        yield (folder / "perf.data").read_bytes()
        yield output_of(*record, *options, "-o", "-", "/bin/true")


def ring_contents():
    """Parts start with their kind: a task record, a sample's record, or a chunk with its type."""
    def chunk(kind, content):
        return bytes([2, kind]) + content

    fields = perf_data.USUAL & ~perf_data.PERIOD | perf_data.CALLCHAIN | perf_data.REGS
    data = perf_data.PerfData(perf_data.Event(fields=fields | perf_data.STACK))
    tasks = [data.name(1, 7, "program", is_exec=True), data.task(7, 3, 8, 7),
             data.mapping(2, 7, 0xf00, 0x2000, 0, "/program"), data.task(4, 9, 8, 7)]
    summary = chunk(2, struct.pack("<Qq4I", 77, 500, 8, 900, 1, 0))
    stack = [*(chunk(0, struct.pack("<H", at) + STACK) for at in (0x7000, 0x7100)), summary]
    walked = [summary, chunk(3, struct.pack("<3Q", 1, 0x1004, 0x1010))]
    sample = data.sample(5, 8, registers=REGISTERS, stack_size=8)
    wait = struct.pack("<q2i6q2I34Q2Q", 6, 8, 8, 4, 2, 2, 6, 10**9, 10**9, 1, 2,
                       *[0x7000] * 16, 0x1004, *[0x7000] * 17, 2**64 - 99, 2**64 - 999)
    lost = data.with_trailer(2, data.words([1, 3]), 7, 7)
    batch = [*stack, b"\1" + sample, *walked, b"\1" + sample, *stack, chunk(4, wait),
             b"\1" + lost, ""]
    return parts(*(b"\0" + record for record in (*tasks, lost)), *batch * 3)


def format_seeds(folder, program):
    captures = [export("syscap", path) for path in FIXTURES]
    formats = {
        "perf_data": [*made_up_perf_data(), tracepoints_and_deferred_chains(),
                      *perf_recordings(folder)],
        "syscap": [*captures, captures[0] + sysprof.stack_copy_frame(9, 7, STACK, REGISTERS)],
        "pprof": [gzip.decompress(export("pprof", path)) for path in FIXTURES],
        "firefox": [*(export("firefox", path) for path in FIXTURES),
                    *as_json(json_profiles.gecko(), json_profiles.processed(49),
                             json_profiles.processed(70))],
        "speedscope": [*(export("speedscope", path) for path in FIXTURES),
                       *as_json(json_profiles.speedscope())],
        "cpuprofile": as_json(json_profiles.cpuprofile(), json_profiles.old_cpuprofile()),
        "gmon": [export("gmon", "--elf", program, "-", input=ADDRESSES)],
        "perf_script": [PERF_SCRIPT],
        "folded": [*(export("folded", path) for path in FIXTURES),
                   "# a\r\na;b_[i] 1.5\r\nc 1 2\r\n".encode("utf-16"),
                   b'March 2025\nstack,count\n"a;f(b, ""c"")","1,234"\nTotal,1234\n',
                   b'"a;b";1 234;\nc;5;\n', b"a;_$LT$b$GT$::c\t1\t2\na;c\t3\t4\n"],
        "dtrace": [b"CPU ID FUNCTION:NAME\n 0 7 :tick-1s\n\n  sh\n"
                   b"\tunix`f+0x1\n\n\tsh`0x10\n\t0x20\n\t3\n",
                   b"@cpu[sh, \n    do_syscall_64+1\n, \n    _Z1fv+2\n]: 3\n@[]: 1\n"],
        "swo": [b"\0\0\0\0\0\x80" + b"\x17\x04\x10\0\0\x15\0\xc0\x81\x01\x70\x01A" * 8,
                b"\0\0\0\0\0\x80" + b"\x0e\x0f\x10\x17\x04\x10\0\0\x0e\x0f\x20\x0e\0\x30" * 8],
        "addresses": [ADDRESSES, b"0x1004,3\n0x1010,1250.0\n"],
    }
    files = [path.read_bytes() for path in FIXTURES]
    files += cairn_file.as_later_release(files[-1]), shop()
    return {
        "cairn": [parts(*(bytes([kind]) + content for kind, content in cairn_file.chunks(data)))
                  for data in files],
        **formats,
        "perf_folder": [perf_folder(folder / "perf.folder"), tracepoints_and_deferred_chains()],
        "any_format": [*files, *(seed for seeds in formats.values() for seed in seeds),
                       gzip.compress(PERF_SCRIPT, mtime=0), lzma.compress(PERF_SCRIPT, preset=0),
                       output_of("zstd", "-c", input=gzip.compress(PERF_SCRIPT, mtime=0)),
                       bytes(257) + b"ustar\0"],
    }
