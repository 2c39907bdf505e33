"""The stacks that DTrace and bpftrace print."""
import pytest

from support.corpus import each_corpus_file
from support.program import parse_folded

DTRACE = """\
dtrace: description 'profile-97 ' matched 2 probes
CPU     ID                    FUNCTION:NAME
  0  70001                        :tick-10s

              libc.so.1`memcpy+0x8
              app`_ZN2db4scanEi+0x40
              app`0x1a40
              app`main
                5

              zfs`zfs_read+0x1
              unix`sys_syscall+0x17

              libc.so.1`read+0xa
              app`main+0x20
                2

              unix`idle+0x9

                4
"""
DTRACE_STACKS = {("main", "app+0x1a40", "db::scan", "memcpy"): 5, ("idle_[k]",): 4,
                 ("main", "read", "sys_syscall_[k]", "zfs_read_[k]"): 2}
KERNEL = "\n    vfs_read+12\n    entry_SYSCALL_64_after_hwframe+99\n"
USER = "\n    f(int, char)+18\n    main+3\n"
WHOLE = ("main", "f(int, char)", "entry_SYSCALL_64_after_hwframe_[k]", "vfs_read_[k]")


def read(cairn, text, *options):
    result = cairn.run("export", *options, "-", input=text)
    assert result.stderr == ""
    return parse_folded(result.stdout)


@each_corpus_file("dtrace/*")
def test_corpus_file_gives_its_total_and_readable_names(cairn, entry):
    text = entry.path.read_text()
    assert cairn.json("info", entry.path)["samples"] == entry.figures("total")[0]
    names = [name for stack in read(cairn, text) for name in stack]
    assert not [name for name in names if "$LT$" in name or "`" in name or "+0x" in name]
    assert any(name.endswith("_[k]") for name in names) == ("genunix`" in text)


@pytest.mark.parametrize("text", [
    DTRACE, DTRACE.replace("\n", "\r\n"), DTRACE.replace(" " * 14, "\t"),
    DTRACE.replace(" " * 14, ""),
], ids=["clean", "CRLF", "tabs", "no indent"])
def test_dtraces_stacks(cairn, text):
    assert read(cairn, text) == DTRACE_STACKS
    assert cairn.json("info", "-", input=text)["samples"] == 11


def test_dtraces_other_keys_name_the_process(cairn):
    entry = "\n  {:50}\n              libc.so.1`read+0xa\n                {}\n"
    text = entry.format("bash", 3) + entry.format("Web Content", 4) + "\n                2\n"
    assert read(cairn, text) == {("bash", "read"): 3, ("Web Content", "read"): 4,
                                 ("[no stack]",): 2}


@pytest.mark.parametrize("keys, stack", [
    (USER, WHOLE[:2]),
    ("\n\t401120 f(int, char)+18 (/bin/app)\n\t401200 main+3 (/bin/app)\n", WHOLE[:2]),
    (KERNEL, WHOLE[2:]),
    (f"{KERNEL}, {USER}, bash", ("bash", *WHOLE)),
    (f"bash, {USER}, {KERNEL}", ("bash", *WHOLE)),
    (f", {USER}, bash", ("bash", *WHOLE[:2])),
])
def test_bpftraces_stacks(cairn, keys, stack):
    text = f"Attaching 1 probe...\n^C\n\n@[]: 2\n@[{keys}]: 30\n"
    assert read(cairn, text) == {stack: 30, ("[no stack]",): 2}


def test_each_of_bpftraces_maps_is_an_event(cairn):
    text = f"@reads[{USER}]: 3\n\n@writes[{USER}]: 4\n"
    assert read(cairn, text, "--event", "reads") == {WHOLE[:2]: 3}
    assert read(cairn, text, "--event", "writes") == {WHOLE[:2]: 4}


def test_frames_without_a_count_are_no_sample(cairn):
    result = cairn.run("export", "-", input=DTRACE + "\n              app`main+0x2\n")
    assert parse_folded(result.stdout) == DTRACE_STACKS and "cut short" in result.stderr
    result = cairn.run("export", "-", input=f"@[{KERNEL}@[{USER}]: 3\n")
    assert parse_folded(result.stdout) == {WHOLE[:2]: 3} and "line 1" in result.stderr


def test_a_histogram_is_no_count(cairn):
    lines = ["app`other+0x2", "value  - Distribution - count", "8 |@@@@@@  3", "", "app`main", "1"]
    text = DTRACE + "".join(f"\t{line}\n" for line in lines)
    result = cairn.run("export", "-", input=text)
    assert parse_folded(result.stdout) == {**DTRACE_STACKS, ("main",): 1}
    assert "skipped" in result.stderr


def test_dtraces_names_in_folded_stacks_stay_folded(cairn):
    assert read(cairn, "a`main;a`f 3\n 4\n") == {("a`main", "a`f"): 3, ("[no stack]",): 4}
