"""Past a documented limit, each format that can reach it is refused by name, in little memory and
time. Below the limits, cost follows the input."""
import gzip
import random
import resource
import struct

import pytest

from support.faults import growing_inputs
from support.marks import slow
from support.program import parse_folded
from support.writers.perf_data import PerfData
from support.writers.pprof_files import LOCATION, SAMPLE, PprofFile, field, record
from support.writers.scripted import Sample, script_of

pytestmark = pytest.mark.unsanitized

MIB = 2**20
CPU = ("cpu", "nanoseconds")
HEADER = "app 7 5.0: 1 cpu-clock:\n"
PERF = PerfData()


def within(memory_mib, cpu_s):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (memory_mib * MIB,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (cpu_s,) * 2)

    return {"preexec_fn": cap}


def endless(head, piece):
    """Gzip members that expand to `head`, and then 8 GiB of `piece` over and over."""
    return gzip.compress(head + piece * 1000) + gzip.compress(piece * (MIB // len(piece))) * 8192


def refusal(cairn, data, *arguments):
    (cairn.folder / "input").write_bytes(data.encode() if isinstance(data, str) else data)
    return cairn.refusal("info", "input", *arguments, **within(300, 10))


@pytest.mark.parametrize("make", [
    lambda name: f"main;{name} 1\n",
    lambda name: f"{HEADER}\t10 f (/a)\n\t10 {name} (/a)\n\n",
    lambda name: f"{HEADER}\t10 f (/a)\n\t10 f (/{name})\n\n",
    lambda name: f"{HEADER}\t10 f (/a)\n\n{name} 8 5.0: 1 cpu-clock:\n\t10 f (/a)\n\n",
    lambda name: f"{HEADER}\t10 f (/a)\n\napp 8 5.0: 1 {name}:\n\t10 f (/a)\n\n",
    lambda name: bytes(PprofFile(CPU).sample([name], 1)),
], ids=["folded", "script function", "script module", "script process", "script event", "pprof"])
def test_a_name_past_the_limit(cairn, make):
    assert "limit of 1 MiB" in refusal(cairn, make("n" * (MIB + 1)))


@pytest.mark.parametrize("head", ["a;b 1\n", f"{HEADER}\t10 f (/a)\n\n", "0x1000\n"],
                         ids=["folded", "script", "addresses"])
@pytest.mark.parametrize("encoding", ["utf-8", slow("utf-16-le")])
def test_a_line_without_end(cairn, compiled, head, encoding):
    data = endless(("\ufeff" + head * 50_000).encode(encoding), "1".encode(encoding))
    assert "limit of 64 MiB" in refusal(cairn, data, "--elf", compiled("names/inlining.c"))


def test_a_line_without_end_among_addresses_to_name(cairn, compiled):
    result = cairn.run("symbols", "--at", compiled("names/inlining.c"), status=1, text=False,
                       input=endless(b"", b"1"), **within(300, 10))
    assert b"limit of 64 MiB" in result.stderr


def syscap_frame(kind, body):
    return struct.pack("<HhiqII", 24 + len(body), 0, 7, 0, kind, 0) + body


ENDLESS_SAMPLES = {
    "folded": (b"", b"a;b 1\n"),
    "script": (b"", f"{HEADER}\t10 f (/a)\n\n".encode()),
    "pprof": (bytes(PprofFile(CPU).sample(["f"], 1)), field(SAMPLE, record([7], [1]))),
    "JSON": (b'{"timeDeltas": [', b"1,"),
    "perf file": (PERF.file([], finished=False), PERF.sample(1, 7)),
    "perf pipe": (PERF.pipe([]), PERF.sample(1, 7)),
    "perf pipe in rounds": (PERF.pipe([]), PERF.sample(1, 7) * 10 + PERF.end_of_round()),
    "syscap": (struct.pack("<IBB", 0xFDCA975E, 1, 1).ljust(256, b"\0"),
               syscap_frame(2, struct.pack("<IiQ", 1, 7, 0x1000))),
}


@pytest.mark.parametrize("kind", ENDLESS_SAMPLES)
def test_compressed_samples_without_end(cairn, kind):
    message = refusal(cairn, endless(*ENDLESS_SAMPLES[kind]), "--max-expansion", "8M")
    assert "limit of 8388608 bytes; raise it with --max-expansion" in message


@pytest.mark.parametrize("kind", ["folded", "pprof"])
def test_more_samples_than_the_memory_at_hand(cairn, kind):
    (cairn.folder / "input").write_bytes(endless(*ENDLESS_SAMPLES[kind]))
    assert "out of memory" in cairn.refusal("info", "input", **within(50, 10))


def test_more_events_than_the_limit(cairn):
    text = "".join(f"app 7 5.0: 1 e{i}:\n\t10 f (/a)\n\n" for i in range(65536))
    assert "65535 events" in refusal(cairn, text)


def all_inlined(names):
    """A pprof file whose one stack is `main`, and then one location with a line for each name."""
    file = PprofFile(CPU)
    lines = {name: record(file.location(name)) for name in dict.fromkeys(names)}
    file.add(LOCATION, record(1, 0, 0, [lines[name] for name in reversed(names)]))
    return bytes(file.add(SAMPLE, record([1, file.location("main")], [1])))


@pytest.mark.parametrize("make", [
    lambda names: script_of([Sample(names)]).encode(),
    lambda names: bytes(PprofFile(CPU).sample(names, 1)),
    lambda names: f"{';'.join(names)} 1\n".encode(),
    all_inlined,
], ids=["script", "pprof", "folded", "pprof inlined"])
@pytest.mark.parametrize("depth", [16385, slow(300_000)])
def test_too_deep_a_stack_keeps_its_inner_frames(cairn, make, depth):
    names = tuple(f"f{i % 7}" for i in range(depth))
    result = cairn.run("export", "-", input=make(names), text=False, **within(300, 10))
    (stack,) = parse_folded(result.stdout.decode().replace("_[i]", ""))
    assert stack[-16385:] == ("[truncated]", *names[-16384:])


@pytest.mark.extended
@pytest.mark.parametrize("dimension", growing_inputs.DIMENSIONS)
def test_a_large_input_does_not_cost_its_square(cairn, dimension):
    """Each takes a second at most. `make bench` measures every call."""
    calls = growing_inputs.make(dimension, 100, cairn.folder)
    for call in random.Random(dimension).sample(calls, 2):
        cairn.run(*call.split(), text=False, **within(2000, 10))
