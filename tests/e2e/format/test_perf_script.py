"""The text of `perf script`, against recorded answers and against perf itself."""
import re
import subprocess
from collections import Counter

import pytest

from support.corpus import each_corpus_file
from support.machine import need_program, need_recording_perf
from support.program import parse_folded


@each_corpus_file("perf-script/*.txt")
def test_corpus_file_gives_its_totals_and_keeps_the_last_sample(cairn, entry):
    result = cairn.run("export", entry.path)
    stacks = parse_folded(result.stdout)
    events = cairn.json("info", entry.path)["events"]
    assert result.stderr.count("\n") == result.stderr.count("not shown: ") == (len(events) > 1)
    if "single-line" in entry.path.name:  # upstream takes cycles and cycles:u for one event
        assert sum(event["samples"] for event in events) == max(entry.figures("total"))
        return
    assert sum(stacks.values()) == max(entry.figures("total"))
    assert len(stacks) in entry.figures("stacks")


@each_corpus_file("perf-script/inferno-*.expected-*.folded")
def test_kernel_and_jit_frames_are_marked_as_upstream_marks_them(cairn, entry):
    suffix = "_[k]" if "kernel" in entry.path.name else "_[j]"
    source = entry.path.with_name(entry.path.name.split(".")[0] + ".txt")
    (ours,), (theirs,) = cairn.stacks(source), parse_folded(entry.path.read_text())
    marked = [mine for mine, name in zip(ours, theirs, strict=True) if name.endswith(suffix)]
    assert marked and all(name.endswith(suffix) for name in marked)


@pytest.mark.unsanitized
@each_corpus_file("perf-data/quipper-*-3.[248].data")
def test_what_perf_prints_for_a_corpus_recording_has_all_its_samples(cairn, entry):
    command = [need_program("perf"), "script", "-f", "--no-itrace", "-i", entry.path]
    text = subprocess.run(command, capture_output=True, check=True).stdout
    events = cairn.json("info", "-", input=text, text=False)["events"]
    assert sum(event["samples"] for event in events) == entry.figures("samples")[0]


@pytest.fixture(scope="module")
def script(module_folder, compiled):
    """Runs `perf script` on a recording with call chains, or on one without."""
    perf = need_recording_perf()
    program = module_folder / "two words"
    program.write_bytes(compiled("inlined_spin.c").read_bytes())
    program.chmod(0o755)
    for name, options in ("chains", ["--call-graph", "dwarf,2048"]), ("flat", ["-d"]):
        subprocess.run([perf, "record", "-qN", "--no-bpf-event", "-e", "cpu-clock:u", "-c",
                        "1000000", "--period", "--sample-cpu", *options, "-o", module_folder / name,
                        program], check=True)

    def run(name, *options):
        command = [perf, "script", "-i", module_folder / name, *options]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    return run


def read(cairn, text, *options):
    result = cairn.run("export", *options, "-", input=text)
    assert result.stderr == ""
    return parse_folded(result.stdout)


LAYOUTS = [
    "+pid", "+misc", "-time", "-event", "-period", "-comm", "-tid", "-cpu", "-dso,-symoff",
    "+insnlen,+insn", "ip,sym", "comm,ip,sym", "comm,tid,ip,sym,dso", "period,ip,sym",
    "comm,pid,tid,period,ip,sym", "event,ip,sym,dso",
]


@pytest.mark.unsanitized
@pytest.mark.parametrize("name", ["chains", "flat"])
def test_every_choice_of_fields_gives_the_same_samples(cairn, script, name):
    leaves = Counter(line.split()[1] for line in script(name, "-G", "-F", "ip,sym").splitlines())
    assert leaves["spin"] > 10
    choices = [["-F", fields] for fields in LAYOUTS] + [["-F", "+addr"]] * (name == "flat")
    for options in choices + [["--ns", "--header"], ["--show-task-events", "--show-mmap-events"]]:
        text = script(name, "--no-inline", *options)
        stacks = read(cairn, text, "--count")
        assert sum(stacks.values()) == sum(leaves.values()), options
        spinning = {stack: count for stack, count in stacks.items() if stack[-1] == "spin"}
        assert sum(spinning.values()) == leaves["spin"], options
        has_comm = re.search("^ *two words", text, re.MULTILINE) is not None
        assert {stack[0] == "two words" for stack in spinning} == {has_comm}, options
        if re.search(r"\b1000000\b", text):
            assert sum(read(cairn, text).values()) == 1000000 * sum(leaves.values()), options


def test_inlined_frames_are_read_with_and_without_lines(cairn, script):
    stacks = read(cairn, script("chains"))
    assert max(stacks, key=stacks.get)[-4:] == ("main", "spin", "outer_[i]", "inner_[i]")
    assert read(cairn, script("chains", "-F", "+srcline")) == stacks


@pytest.mark.parametrize("header, process", [
    ("kworker/u8:2-ev    12 [001]  5.000001: cycles:", "kworker/u8:2-ev"),
    ("Web Content 2   12/13    [001]  5.000001:   1 cycles:", "Web Content 2"),
    ("sshd: user  12  5.000001: cycles:", "sshd: user"),
    ("dd    12 [001] K  2024-01-02 03:04:05.000001  5.000001: cycles:", "dd"),
    ("#1 pool  12  5.000001: cycles:", "\\x231 pool"),
    ("tmux: server  12 cycles:", "tmux: server"),
    ("tmux: server  12", "tmux: server"),
    (":-1    -1 [001]  5.000001: cycles:", ":-1"),
    ("sleep 12 [001] 5.000001: sched:sched_switch: prev_comm=a ==> next_pid=0", "sleep"),
])
def test_odd_headers(cairn, header, process):
    assert read(cairn, f"{header}\n\t  10 f+0x1 (/a)\n\n") == {(process, "f"): 1}


@pytest.mark.parametrize("name", ["pool: 1.5: x", "1.000000:", "a 1 [2] 3.4: b:", "# 1", "// x",
                                  "|pipe", "ABI:2", "insn: 1", "PERF_RECORD_X", "a/-/-/", "abc"])
@pytest.mark.parametrize("layout", [
    "{} 71 [001] 50.000001:       1000 cycles: \n\t10 f (/a)\n\n",
    "{:>16} 71 [001] 50.000001:       1000 cycles:      10 f (/a)\n",
], ids=["chains", "flat"])
def test_a_thread_may_have_any_name(cairn, name, layout):
    text = layout.format("worker") + layout.format(name)
    info = cairn.json("info", "-", input=text)
    assert [(row["name"], row["samples"], row["weight"]) for row in info["events"]] == [
        ("cycles", 2, 2000)]
    assert {row["name"] for row in info["processes"]} == {"worker", name}
    assert [stack[1:] for stack in read(cairn, text)] == [("f",)] * 2


def test_a_sample_that_was_commented_out_is_none(cairn):
    text = "# p 1 4.000000: cycles:\n#\t10 g (/a)\n\np 1 5.000000: cycles:\n\t10 f (/a)\n"
    assert cairn.run("export", "-", input=text).stdout == "p;f 1\n"


def test_a_half_demangled_rust_name_is_shown_as_a_mangled_one_is(cairn):
    name = "_$LT$app..Map$u20$as$u20$core..ops..Drop$GT$::drop::h0123456789abcdef"
    assert read(cairn, f"p 1 5.0: cycles:\n\t10 {name}+0x10 (/a)\n") == {
        ("p", "<app::Map as core::ops::Drop>::drop"): 1}


@pytest.mark.parametrize("line, names", [
    ("10 f(int (*)(char)) const+0x4 (/opt/a (x86)/b (deleted))", ["f(int (*)(char)) const"]),
    ("10 _Z5gammav+0x4 (/a+0x10)", ["gamma()"]),
    ("10 [unknown] (/lib/libz.so.1)", ["[libz.so.1]"]),
    ("ffffffff81000010 [unknown] ([unknown])", ["[kernel]_[k]"]),
    ("ffffffffc0000010 ext4_read ([ext4])", ["ext4_read_[k]"]),
    ("10 A::run->B::step (/tmp/perf-12.map)", ["A::run_[j]", "B::step_[i]"]),
    ("10 ptr::operator->() (/a)", ["ptr::operator->()"]),
    ("10 __libc_start_main_impl+0x84 (inlined)", ["__libc_start_main_impl"]),
    ("1a40 (/lib/libz.so.1)", ["libz.so.1+0x1a40"]),
])
def test_odd_frames(cairn, line, names):
    text = f"p 1 5.0: cycles:\n\t{line}\n\t20 main (/a)\n\n"
    assert read(cairn, text, "--full-names") == {("p", "main", *names): 1}


def test_branch_records_are_passed_over(cairn):
    branches = "f+0x1(/a)/g+0x2(/a)/P/-/-/4/ g+0x3(/a)/f+0x4(/a)/M/-/-/2/"
    assert read(cairn, f"p 1 5.0: cycles:                10 f (/a){branches}\n") == {("p", "f"): 1}
    assert read(cairn, f"p 1 5.0: cycles:\n\t10 f (/a)\n {branches}\n") == {("p", "f"): 1}


def test_threads_times_and_losses_are_kept(cairn):
    text = (
        "  pool 7/8 [000] 100.000000: 10 cpu-clock:     10 work (/a)\n"
        "server 7/7 [001] 101.500000: 20 cpu-clock:     20 main (/a)\n"
        "server 7/7 [001] 101.600000: PERF_RECORD_LOST lost 12\n"
    )
    info = cairn.json("info", "-", input=text)
    assert [(row["pid"], row["name"]) for row in info["processes"]] == [(7, "server")]
    assert (info["lost"], info["events"][0]["unit"]) == (12, "nanoseconds")
    assert read(cairn, text, "--thread", "pool") == {("server", "work"): 10}
    assert read(cairn, text, "--from", "1s") == {("server", "main"): 20}


def test_a_frame_that_was_cut_is_no_name(cairn):
    text = "p 1 5.0: cycles:\n\t10 leaf (/a)\n\t20 middle (/a)\n\t30 mai"
    result = cairn.run("export", "-", input=text)
    assert result.stdout == "p;[truncated];middle;leaf 1\n" and "cut short" in result.stderr


TWO_SAMPLES = ("p 1 5.0: cycles:\n\t10 leaf (/a)\n\t20 middle (/a)\n\t30 main (/a)\n\n"
               "p 1 6.0: cycles:\n\t40 other (/a)\n\t30 main (/a)\n\n")
FIRST, SECOND = ("p", "main", "middle", "leaf"), ("p", "main", "other")


@pytest.mark.parametrize("word", ["middle", "cycles", "p 1", "20", "(/a)"])
def test_greps_colours_change_nothing(cairn, word):
    text = TWO_SAMPLES.replace(word, f"\x1b[01;31m\x1b[K{word}\x1b[m\x1b[K")
    assert read(cairn, text) == {FIRST: 1, SECOND: 1}


@pytest.mark.parametrize("word, stacks", [
    ("middle", [("p", "[broken]", "leaf"), SECOND]),
    ("5.0", [SECOND]),
    ("6.0", [FIRST]),
])
def test_a_damaged_line_never_joins_frames_that_were_apart(cairn, word, stacks):
    result = cairn.run("export", "-", input=TWO_SAMPLES.replace(word, "\0" + word))
    assert parse_folded(result.stdout) == dict.fromkeys(stacks, 1) and "skipped" in result.stderr
