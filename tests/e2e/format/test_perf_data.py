"""perf.data: the corpus, and files written here for what no recording can be made to hold."""
import gzip
import os
import random
import re
import resource
import shutil
import subprocess
from pathlib import Path

import pytest

from support.corpus import each_corpus_file
from support.machine import need_program
from support.program import capped, parse_folded
from support.writers import perf_data as pd
from support.writers.perf_data import Event, PerfData
from support.writers.snapshot import Snapshot, build_id_of, is_whole

PID = 77
DWARF = Event(fields=pd.USUAL | pd.CALLCHAIN | pd.REGS | pd.STACK | pd.DATA_SRC)
LARGE_COPY = 40000  # Cairn comes back for such a one, and reads a smaller one in passing
TEXT = 0xFFFFFFFF81000000
HYBRID = {"cpu_core/cycles:ppp/": "cycles", "cpu_core/cycles:Pu/": "cycles:u"}


@pytest.fixture(scope="module")
def snapshot(compiled):
    return Snapshot(compiled)


def start_of(perf, snapshot, time=1):
    return [perf.name(time, PID, "snapshot", is_exec=True)] + [
        perf.mapping(time, PID, m.start, m.end, m.offset, m.path, m.inode) for m in snapshot.code]


def copy_of(perf, snapshot, time, pid=PID, **changes):
    fields = {"registers": snapshot.registers, "stack": snapshot.stack, **changes}
    return perf.sample(time, pid, snapshot.pc, **fields)


def saved(cairn, data):
    (cairn.folder / "perf.data").write_bytes(data)
    return "perf.data"


def totals(info):
    return {e["name"]: (e["samples"], e["weight"]) for e in info["events"] if e["samples"]}


def piped_stacks(cairn, data):
    result = cairn.run("export", "-f", "folded", "--count", "-", input=data, text=False)
    assert not result.stderr
    return parse_folded(result.stdout.decode())


@each_corpus_file("perf-data/*")
def test_each_event_of_a_corpus_file_has_perfs_samples_and_weight(cairn, entry):
    found = re.findall(r"; (\S+): n=(\d+) period_sum=(\d+)", entry.expected)
    expected = {HYBRID.get(name, name): (int(count), int(weight)) for name, count, weight in found}
    info = cairn.json("info", entry.path)
    assert totals(info) == expected
    assert sum(event["samples"] for event in info["events"]) == entry.figures("samples")[0]
    assert [event["samples"] for event in info["events"] if event["default"]] == [info["samples"]]
    piped = cairn.json("info", "-", input=gzip.compress(entry.path.read_bytes(), 1), text=False)
    assert piped == info


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("layout", [PerfData.file, PerfData.pipe])
@pytest.mark.parametrize("zstd", [None, 81, 83])
def test_stack_copies_are_unwound_in_every_layout(cairn, snapshot, order, layout, zstd):
    perf = PerfData(DWARF, order=order)
    records = start_of(perf, snapshot) + [copy_of(perf, snapshot, 10 + n) for n in range(40)]
    data = layout(perf, perf.compressed(records, zstd, piece=99) if zstd else records)
    stacks = cairn.stacks(saved(cairn, data))
    assert [(is_whole(stack), count) for stack, count in stacks.items()] == [(True, 40)]
    assert piped_stacks(cairn, data) == piped_stacks(cairn, gzip.compress(data)) == stacks


@pytest.mark.parametrize("order", "<>")
def test_perf_agrees_on_the_events_of_a_file_written_here(cairn, order):
    perf = PerfData(Event(0, type=0, flags=(18, 5, 6, 20)), Event(2), Event(0x10102, type=3),
                    Event(1, fields=pd.USUAL & ~pd.PERIOD, period=250), order=order)
    records = [perf.sample(n + 1, PID, event=n % 4 + 1, period=n * n + 1) for n in range(30)]
    path = saved(cairn, perf.file(records))
    script = [need_program("perf"), "script", "-f", "-G", "-F", "event,period", "-i", path]
    expected = {}
    for line in subprocess.check_output(script, cwd=cairn.folder, text=True).splitlines():
        period, name = line.split()
        count, weight = expected.get(name[:-1], (0, 0))
        expected[name[:-1]] = (count + 1, weight + int(period))
    assert len(expected) == 4
    assert totals(cairn.json("info", path)) == expected


@pytest.mark.parametrize("size", [64, 96, 136, 400])
def test_an_attr_of_any_size_is_read(cairn, size):
    perf = PerfData(Event(size=size))
    for layout in (perf.file, perf.pipe):
        path = saved(cairn, layout([perf.sample(1, PID, period=5)]))
        assert totals(cairn.json("info", path)) == {"cpu-clock": (1, 5)}


@pytest.mark.parametrize("layout", [PerfData.file, PerfData.pipe])
@pytest.mark.parametrize("size", [8192, LARGE_COPY])
@pytest.mark.parametrize("order", "<>")
def test_only_the_valid_part_of_a_copy_is_believed(cairn, snapshot, layout, size, order):
    perf = PerfData(DWARF, order=order)
    records = [copy_of(perf, snapshot, 2, stack=snapshot.stack[:valid], stack_size=size)
               for valid in (None, 32, 0)]
    records.append(perf.sample(5, PID, TEXT, chain=[pd.KERNEL, TEXT], in_kernel=True))
    info = cairn.json("info", saved(cairn, layout(perf, start_of(perf, snapshot) + records)))
    assert info["stacks"] == {"complete": 1, "truncated": 2, "broken": 0, "kernel_only": 1,
                              "unknown": 0, "guessed": 0}


@pytest.mark.parametrize("layout", [PerfData.file, PerfData.pipe])
@pytest.mark.parametrize("rounds", [True, False])
def test_a_mapping_written_a_round_late_still_precedes_its_samples(cairn, snapshot, layout, rounds):
    perf = PerfData(DWARF)
    end = [perf.end_of_round()] * rounds
    records = [copy_of(perf, snapshot, 20), *end, *start_of(perf, snapshot, 10), *end,
               perf.name(50, PID, "other", is_exec=True), copy_of(perf, snapshot, 40, pid=78), *end,
               perf.task(7, 30, 78, PID), copy_of(perf, snapshot, 45), *end, *end]
    stacks = cairn.stacks(saved(cairn, layout(perf, records)))
    assert [(s[0], is_whole(s), n) for s, n in stacks.items()] == [("snapshot", True, 3)]


@pytest.mark.parametrize("samples_a_round", [1, 40, 200, 1200])
def test_each_sample_keeps_its_own_copy_however_long_it_waits(cairn, snapshot, samples_a_round):
    """The longer rounds pass what the reader keeps of a file, and it must read them again."""
    perf = PerfData(DWARF)
    records = start_of(perf, snapshot)
    is_spoiled = random.Random(5).choices([False, True], k=1200)
    for first in range(0, len(is_spoiled), samples_a_round):
        records += [copy_of(perf, snapshot, 10 + n, stack_size=16384,
                            stack=(b"" if is_spoiled[n] else snapshot.stack).ljust(16384, b"\0"))
                    for n in reversed(range(first, first + samples_a_round))]
        records.append(perf.end_of_round())
    samples = cairn.json("samples", "--no-inline", saved(cairn, perf.file(records)))["samples"]
    assert [sample["end"] != "complete" for sample in samples] == is_spoiled


@pytest.mark.unsanitized
@pytest.mark.parametrize("route", ["file", "file through a pipe", "pipe"])
def test_memory_does_not_follow_a_file_without_rounds(cairn, snapshot, route):
    perf = PerfData(DWARF)
    sample = copy_of(perf, snapshot, 9, stack=snapshot.stack.ljust(60000), stack_size=60000)
    layout = perf.pipe if route == "pipe" else perf.file
    data = layout([sample] * 2000 + start_of(perf, snapshot))
    command = [need_program("time"), "-f", "%M", cairn.path, "export", "--count", "--no-inline",
               saved(cairn, data) if route == "file" else "-"]
    result = subprocess.run(command, input=b"" if route == "file" else data, cwd=cairn.folder,
                            capture_output=True, check=True, env={"TMPDIR": cairn.folder})
    assert [(is_whole(s), n) for s, n in parse_folded(result.stdout.decode()).items()] == [
        (True, 2000)]
    assert int(result.stderr) * 1024 < len(data) / 2
    assert not list(cairn.folder.glob("cairn-*"))


def test_a_group_read_gives_each_member_what_it_gained(cairn):
    group = {"fields": pd.USUAL | pd.READ, "read_format": 8 | 4 | 1}
    perf = PerfData(Event(0, **group), Event(2, **group))
    readings = [(100, 3), (250, 3), (300, 10)]
    records = [perf.sample(n + 1, PID, counts=[2, 999, clock, 1, faults, 2])
               for n, (clock, faults) in enumerate(readings)]
    assert totals(cairn.json("info", saved(cairn, perf.file(records)))) == {
        "cpu-clock": (3, 300), "page-faults": (2, 10)}


def test_the_default_event_is_the_first_that_has_samples(cairn):
    perf = PerfData(Event(9), Event(3), Event(2), Event(0))
    path = saved(cairn, perf.file([perf.sample(1, PID, event=4), perf.sample(2, PID, event=3)]))
    assert [(e["name"], e["unit"], e["default"]) for e in cairn.json("info", path)["events"]] == [
        ("context-switches", "count", False), ("page-faults", "count", True),
        ("cpu-clock", "nanoseconds", False)]


def test_perfs_closing_total_of_losses_is_not_counted_twice(cairn):
    perf = PerfData()
    records = [perf.sample(1, PID), perf.with_trailer(2, perf.words([1, 30]), 2, PID),
               perf.with_trailer(13, perf.words([4]), 3, PID),
               perf.with_trailer(13, perf.words([500]), 4, PID, misc=1 << 15),
               perf.with_trailer(5, perf.words([10, 1, 1]), 10, PID),
               perf.with_trailer(6, perf.words([70, 1, 1]), 70, PID),
               perf.with_trailer(13, perf.words([32]), 0, PID)]
    info = cairn.json("info", saved(cairn, perf.file(records)))
    assert (info["lost"], info["throttled_ns"]) == (36, 60)


def addresses_in(cairn, perf, records):
    """Stacks of code in a missing file, which is named by its offsets."""
    start = [perf.name(1, PID, "p"), perf.mapping(1, PID, 0x1000, 0x9000, 0x1000, "/missing/lib")]
    stacks = cairn.stacks(saved(cairn, perf.file(start + records)))
    return {tuple("kernel" if frame.endswith("_[k]") else int(frame.split("+")[1], 16) >> 12
                  for frame in stack[1:]): count for stack, count in stacks.items()}


def test_deferred_chains_join_the_samples_with_their_cookie(cairn):
    perf = PerfData()

    def waiting(time, cookie):
        chain = [pd.KERNEL, TEXT, pd.USER_DEFERRED, cookie]
        return perf.sample(time, PID, TEXT, chain=chain, in_kernel=True)

    def chain(time, cookie):
        return perf.with_trailer(22, perf.words([cookie, 2, 0x2010, 0x3010]), time, PID)

    records = [waiting(2, 0x4010), waiting(3, 0x4010), chain(4, 0x4010), waiting(5, 0x5010),
               chain(6, 0x6010), waiting(7, 0x7010), waiting(8, 0x8010)]
    assert addresses_in(cairn, perf, records) == {(3, 2, "kernel"): 2, ("kernel",): 3}


def test_a_chain_as_long_as_the_kernel_allows_is_truncated(cairn):
    perf = PerfData()
    records = [perf.sample(1, PID, chain=[pd.USER] + [0x1000] * frames) for frames in (126, 127)]
    walks = cairn.json("info", saved(cairn, perf.file(records)))["stacks"]
    assert (walks["unknown"], walks["truncated"]) == (1, 1)


def test_the_processors_list_of_open_calls_is_the_stack(cairn):
    perf = PerfData(Event(fields=pd.USUAL | pd.CALLCHAIN | pd.BRANCHES, branch_type=1 << 11))
    sample = perf.sample(2, PID, 0x2010, chain=[pd.USER, 0x2010, 0x8010],
                         branches=[(0x3000, 0x2000), (0x4000, 0x3000)])
    assert addresses_in(cairn, perf, [sample]) == {(4, 3, 2): 1}


def test_a_binary_is_found_by_its_build_id_and_never_by_its_path_alone(cairn, snapshot, compiled):
    perf = PerfData(DWARF)
    path, build_id = cairn.folder / "moved", build_id_of(snapshot.program)
    perf.list_build_id(str(path), build_id)
    records = [perf.mapping(1, PID, m.start, m.end, m.offset, str(path)) for m in snapshot.code
               if m.path == str(snapshot.program)]
    saved(cairn, perf.file([*records, copy_of(perf, snapshot, 2)]))

    def innermost(*options):
        folded = cairn.run("export", *options, "perf.data", env={"HOME": cairn.folder}).stdout
        return next(iter(parse_folded(folded)))[-1]

    def install(program, to):
        to.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(program, to)

    install(compiled("snapshot.c", "-O1"), path)
    assert innermost().startswith("moved+0x")
    install(snapshot.program, cairn.folder / "root" / path.relative_to("/"))
    assert innermost("--sysroot", "root") == "spin"
    install(snapshot.program,
            cairn.folder / ".debug/.build-id" / build_id[:1].hex() / build_id[1:].hex() / "elf")
    assert innermost() == "spin"


def kernel_recording(cairn, build_id, text, address):
    perf = PerfData()
    perf.list_build_id("[kernel.kallsyms]", build_id, in_kernel=True)
    records = [perf.mapping(0, -1, text, text + 2**24, text, "[kernel.kallsyms]_text"),
               perf.sample(2, PID, address, chain=[pd.KERNEL, address], in_kernel=True)]
    saved(cairn, perf.file(records))
    folded = cairn.run("export", "perf.data", env={"HOME": cairn.folder}).stdout
    return next(iter(parse_folded(folded)))[-1]


@pytest.mark.parametrize("moved", [0, 0x200000])
def test_another_kernel_is_named_from_perfs_cache_or_not_at_all(cairn, moved):
    recording = (cairn, b"\x11" * 20, TEXT + moved, TEXT + moved + 0x1010)
    assert kernel_recording(*recording) == "[kernel]_[k]"
    assert "perf archive" in cairn.json("info", "perf.data")["modules"][0]["problem"]
    cache = cairn.folder / ".debug/[kernel.kallsyms]" / ("11" * 20)
    cache.mkdir(parents=True)
    names = ["_text", "cached_function", "next_function", "_etext"]
    (cache / "kallsyms").write_text(
        "".join(f"{TEXT + 0x1000 * n:016x} T {name}\n" for n, name in enumerate(names)))
    assert kernel_recording(*recording) == "cached_function_[k]"


@pytest.mark.unsanitized
def test_a_want_of_descriptors_does_not_pass_for_a_kernel_that_the_cache_lacks(cairn):
    cache = cairn.folder / ".debug/[kernel.kallsyms]" / ("11" * 20)
    cache.mkdir(parents=True)
    (cache / "kallsyms").write_text(f"{TEXT:016x} T _text\n{TEXT + 0x1000:016x} T cached\n")
    assert kernel_recording(cairn, b"\x11" * 20, TEXT, TEXT + 0x1010) == "cached_[k]"
    assert "raise `ulimit -n`" in cairn.refusal("export", "perf.data", env={"HOME": cairn.folder},
                                                **capped(resource.RLIMIT_NOFILE, 4))


@pytest.mark.parametrize("moved", [0, 0x200000])
def test_the_running_kernel_names_its_own_build_from_any_boot(cairn, moved):
    symbols = Path("/proc/kallsyms").read_text()
    found = [re.search(rf"^(\w+) T {name}$", symbols, re.M) for name in ("_text", "vfs_read")]
    notes = Path("/sys/kernel/notes")
    note = notes.exists() and re.search(b"\x03\0\0\0GNU\0(.{20})", notes.read_bytes(), re.S)
    if not (note and all(found) and int(found[0][1], 16)):
        pytest.skip("this kernel hides its build ID or its addresses")
    text, address = (int(line[1], 16) + moved for line in found)
    assert kernel_recording(cairn, note[1], text, address + 1) == "vfs_read_[k]"


def test_registers_of_memory_that_an_exec_has_dropped_cut_no_stack(cairn, snapshot):
    cache = cairn.folder / ".debug/[kernel.kallsyms]" / ("11" * 20)
    cache.mkdir(parents=True)
    names = ["_text", "begin_new_exec", "handle_mm_fault", "_etext"]
    (cache / "kallsyms").write_text(
        "".join(f"{TEXT + 0x1000 * n:016x} T {name}\n" for n, name in enumerate(names)))
    perf = PerfData(DWARF)
    perf.list_build_id("[kernel.kallsyms]", b"\x11" * 20, in_kernel=True)
    records = [perf.mapping(0, -1, TEXT, TEXT + 2**24, TEXT, "[kernel.kallsyms]_text"),
               *start_of(perf, snapshot), copy_of(perf, snapshot, 2)]
    records += [copy_of(perf, snapshot, 3, stack=b"", in_kernel=True, chain=[pd.KERNEL, TEXT + at])
                for at in (0x1010, 0x2010)]
    path = saved(cairn, perf.file(records))
    samples = cairn.json("samples", path, env={"HOME": cairn.folder})["samples"]
    assert [sample["end"] for sample in samples] == ["complete", "kernel_only", "truncated"]
    assert [frame["name"] for frame in samples[1]["frames"]] == ["begin_new_exec"]


def test_what_a_killed_perf_wrote_is_used(cairn, snapshot):
    perf = PerfData(DWARF)
    records = start_of(perf, snapshot) + [copy_of(perf, snapshot, n + 2) for n in range(5)]
    result = cairn.run("export", "--count", saved(cairn, perf.file(records, finished=False)[:-99]))
    assert [(is_whole(s), n) for s, n in parse_folded(result.stdout).items()] == [(True, 4)]
    assert "perf was killed" in result.stderr


@pytest.mark.parametrize("layout", [PerfData.file, PerfData.pipe])
def test_a_file_cut_anywhere_gives_its_whole_samples_and_says_so(cairn, snapshot, layout):
    perf = PerfData(DWARF)
    samples = [copy_of(perf, snapshot, n + 2, stack_size=size)
               for n, size in enumerate([8192, LARGE_COPY] * 2)]
    data = layout(perf, samples)
    ends = [data.index(sample) + len(sample) for sample in samples]
    for size in [9, 50, 130, *range(300, len(data), 5777), ends[1] + 3, len(data) - 1]:
        whole = sum(end <= size for end in ends)
        result = cairn.run("export", "--count", saved(cairn, data[:size]), status=int(not whole))
        assert "cut short" in result.stderr and len(result.stderr.splitlines()) == 1, size
        assert sum(parse_folded(result.stdout).values()) == whole


def test_damaged_records_are_counted_and_the_rest_used(cairn):
    perf = PerfData(Event(), Event(2))
    good = perf.sample(1, PID)
    endless_chain = good[:-8] + perf.words([2**61])
    unknown_event = good[:8] + perf.words([99]) + good[16:]
    path = saved(cairn, perf.file([good, endless_chain, unknown_event, good, bytes(16), good]))
    result = cairn.run("export", "--count", path)
    assert re.search("damaged at byte .*2 damaged records skipped.* 2 samples", result.stderr)


@pytest.mark.parametrize("feature, words, cause", [(19, [], "perf stat"), (24, [1], "--threads")])
def test_files_without_their_samples_are_refused_by_name(cairn, feature, words, cause):
    perf = PerfData()
    perf.features[feature] = perf.words(words)
    assert cause in cairn.refusal("info", saved(cairn, perf.file([perf.name(1, PID, "p")])))


def test_compressed_input_stays_within_the_limit_of_expansion(cairn):
    perf = PerfData()
    records = [perf.sample(1, PID, chain=[0x1000] * 500)] * 1500
    for data in (perf.pipe(perf.compressed(records, 81)), gzip.compress(perf.file(records), 1)):
        path = saved(cairn, data)
        assert "--max-expansion" in cairn.refusal("info", "--max-expansion", "1M", path)


def test_a_file_that_shrinks_while_it_is_read_gives_a_warning(cairn, snapshot, compiled):
    perf = PerfData(DWARF)
    sample = copy_of(perf, snapshot, 9, stack_size=LARGE_COPY)
    data = perf.file(start_of(perf, snapshot) + [sample] * 200)
    path = cairn.folder / saved(cairn, data)
    shrinker = compiled("shrink_on_read.c", "-shared", "-fPIC")
    for calls in (20, 300):
        path.write_bytes(data)
        environment = {**os.environ, "LD_PRELOAD": shrinker, "SHRINK_PATH": path,
                       "SHRINK_AFTER_READS": str(calls), "SHRINK_TO": str(len(data) // 2)}
        environment["ASAN_OPTIONS"] += ":verify_asan_link_order=0"
        result = cairn.run("export", "--count", path, env=environment)
        assert "cut short" in result.stderr
        [(stack, count)] = parse_folded(result.stdout).items()
        assert is_whole(stack) and 90 < count < 110


def test_flipped_bytes_never_crash_it(cairn, snapshot):
    perf = PerfData(DWARF, DWARF)
    perf.list_build_id("/missing/lib", b"\x22" * 20)
    small = {"stack": snapshot.stack[:64], "stack_size": 1024}
    records = [perf.name(1, PID, "p"), perf.mapping(1, PID, 0, 2**47, 0, "/missing/lib"),
               copy_of(perf, snapshot, 2, **small), perf.end_of_round(), perf.task(7, 3, 78, PID),
               copy_of(perf, snapshot, 4, **small), perf.task(4, 5, PID, 1)]
    generator = random.Random(1)
    for original in (perf.file(records), perf.pipe(records)):
        places = [at for at, byte in enumerate(original) if byte != 0xAA and at >= 8]
        for _ in range(40):
            data = bytearray(original)
            for at in generator.sample(places, 8):
                data[at] = generator.choice([0, 1, 0x7F, 0xFF, generator.randrange(256)])
            result = cairn.run("info", saved(cairn, data), status=None, text=False)
            assert result.returncode in (0, 1)
