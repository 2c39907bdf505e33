"""Java frames, from Debian's JDK 17 and, in the extended tests, from each supported release."""
import platform
import shutil
import signal
import subprocess
import time
from collections import defaultdict
from itertools import dropwhile
from pathlib import Path

import pytest

from support.live import (finish, need_namespaces, passes_through, recording, running, samples_in,
                          suspend, wait_until)
from support.machine import PROGRAMS, TOOLS, need_program
from support.marks import slow_unprivileged
from support.program import share

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="Java frames need x86-64")

SOURCES = PROGRAMS / "java"
FOREIGN = SOURCES / "Foreign.java"  # needs release 22
DEBIAN = Path("/usr/lib/jvm/java-17-openjdk-amd64")
NO_INLINING = ["-XX:CompileCommand=dontinline,Calls*::*"]
SOME_INTERPRETED = [f"-XX:CompileCommand=exclude,Calls::{name}" for name in ("aaa", "abaa", "ac")]
TIERS = {"interpreted": ["-Xint"], "c1": ["-XX:TieredStopAtLevel=1", "-Xbatch"],
         "c2": ["-XX:-TieredCompilation", "-Xbatch"]}


def extended(*values):
    return [pytest.param(value, marks=pytest.mark.extended) for value in values]


def home_of(release):
    home = DEBIAN if release == "debian" else TOOLS / "java" / release / "lib" / "jvm"
    if not (home / "bin" / "javac").exists():
        pytest.skip(f"there is no JDK at {home}; scripts/install-tools gets all but Debian's")
    return home


def copy_of(home, folder):
    return shutil.copytree(home, folder / "jdk", symlinks=True,
                           ignore=shutil.ignore_patterns("jmods", "src.zip", "*.sym"))


@pytest.fixture(scope="session")
def classes(session_folder):
    folder = session_folder / "classes"
    subprocess.run([home_of("debian") / "bin" / "javac", "-J-XX:TieredStopAtLevel=1", "-encoding",
                    "UTF-8", "--release", "11", "-d", folder,
                    *set(SOURCES.rglob("*.java")) - {FOREIGN}], check=True)
    return folder


def java_command(release, classes):
    return [home_of(release) / "bin" / "java", "-Dfile.encoding=UTF-8", "-Dstdout.encoding=UTF-8",
            "-XX:CompileCommand=quiet", "-cp", classes]


@pytest.fixture(params=["debian", *extended("11", "17", "21", "25")])
def java(request, classes):
    return java_command(request.param, classes)


@pytest.fixture
def debian_java(classes):
    return java_command("debian", classes)


def samples_of(cairn, *arguments):
    return cairn.json("samples", *arguments)["samples"]


def whole_share(samples):
    ends = [sample["end"] for sample in samples
            if sample["count"] and sample["end"] != "kernel_only"]
    return ends.count("complete") / len(ends)


def java_frames(sample):
    return [frame for frame in sample["frames"] if frame.get("language") == "java"]


def names(sample):
    return [frame["name"] for frame in sample["frames"]]


def is_hidden_by_the_jvm(name):
    return "$$Lambda" in name or name.startswith(("java.lang.invoke.", "java.lang.Thread.runWith"))


def as_the_jvm_shows(frames):
    """From Places.hold outwards. A native method's line is -2 there."""
    shown = [(frame["name"], Path(frame["file"]).name, frame.get("line", -2))
             for frame in frames if not is_hidden_by_the_jvm(frame["name"])]
    return shown[[name for name, _, _ in shown].index("com.shop.Places.hold"):]


@pytest.mark.parametrize("tier", TIERS)
def test_stacks_are_those_of_get_stack_trace(cairn, java, compiled, tier):
    library = compiled("java/callback.c", "-shared", "-fPIC", f"-I{DEBIAN}/include",
                       f"-I{DEBIAN}/include/linux")
    # So a deoptimized frame stays on the stack, below one that goes on.
    apart = "-XX:CompileCommand=dontinline,com.shop.Places$Base::run"
    printed = cairn.record(*java, *TIERS[tier], apart, "com.shop.Places", library).stdout
    expected = defaultdict(list)
    for place, name, file, line in map(str.split, printed.splitlines()):
        if not is_hidden_by_the_jvm(name):
            expected[place].append((name, file, int(line)))
    assert len(expected) == 5
    samples = samples_of(cairn)
    for place, trace in expected.items():
        held = [sample for sample in samples if sample["thread"] == place
                and "com.shop.Places.hold" in names(sample) and "[unknown]" not in names(sample)]
        assert len(held) >= 5, place
        for frames in map(java_frames, held):
            if not any(frame.get("guessed") for frame in frames):
                assert as_the_jvm_shows(frames)[1:] == trace[1:], place
        last = held[len(held) * 3 // 4]
        assert last["end"] == "complete" and as_the_jvm_shows(java_frames(last)) == trace
        if place == "recursion":
            assert any(frame["inlined"] for frame in java_frames(last)) == (tier != "interpreted")
            assert java_frames(last)[0]["file"] == "com/shop/Places.java"
        if place == "jni":
            assert passes_through(names(last), "com.shop.Places.calledBack", "call_back",
                                  "Java_com_shop_Places_throughC", "com.shop.Places.throughC",
                                  "start_thread")


@slow_unprivileged
def test_known_shares_come_back(anyone, java):
    if not anyone.privileged and TOOLS in java[0].parents:
        home = copy_of(java[0].parents[1], anyone.folder)  # the checkout may be closed to others
        java = [home / "bin" / "java", *java[1:]]
    anyone.record("-F", 5000, *java, "Shares", 12000)
    stacks = anyone.stacks("--focus", "Shares.round")
    for name, known in ("half", 0.5), ("threeTenths", 0.3), ("fifth", 0.2):
        found = share(stacks, lambda stack: f"Shares.{name}_" in ";".join(stack))
        assert found == pytest.approx(known, abs=0.03)
    # Before its first method, a JVM has large native frames that only root can walk past.
    assert whole_share([*dropwhile(lambda each: not java_frames(each), samples_of(anyone))]) >= 0.99


@pytest.mark.parametrize("flags", [
    ["-Xint"], NO_INLINING, *extended([*TIERS["c1"], *NO_INLINING]),
    [*NO_INLINING, *SOME_INTERPRETED],
], ids=["interpreted", "compiled", "c1", "mixed"])
def test_no_caller_is_lost_in_prologues_epilogues_and_stubs(cairn, java, flags):
    cairn.record("-F", 5000, *java, *flags, "Calls", 0.5)
    samples = samples_of(cairn, "--interpreter-frames")
    chains = [[frame["name"].rpartition(".")[2] for frame in reversed(java_frames(sample))
               if frame["name"].startswith("Calls")] for sample in samples]
    chains = [chain for chain in chains if any(name.startswith("a") for name in chain)]
    wrong = [chain for chain in chains
             if chain != ["main", *(chain[-1][:length] for length in range(1, len(chain[-1]) + 1))]]
    assert len(chains) > 200 and len(wrong) <= len(chains) / 500, wrong
    assert whole_share(samples) >= 0.99
    assert not any("[jit]" in names(sample) for sample in samples)


def test_no_name_is_wrong_though_classes_and_code_come_and_go(cairn, java):
    """The recorder is held up now and then, so that many classes pass before it looks."""
    flags = "-Xmx16m", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-Xbatch"
    with recording(cairn, *java, *flags, "Churn", 2, stdin=subprocess.PIPE) as recorder:
        for pause in (0.01, 0.02, 0.03, 0.05, 0.08, 0.13) * 2:
            time.sleep(0.08)
            suspend(recorder)
            time.sleep(pause)
            recorder.send_signal(signal.SIGCONT)
        recorder.stdin.close()
        finish(recorder)
    pairs = set()
    for sample in samples_of(cairn):
        callers = [name[-1] for name in names(sample) if name.startswith("Churn.via")]
        pairs |= {(caller, name) for caller in callers for name in names(sample) if "$Made" in name}
    assert pairs and all(name.startswith(f"Churn$Made{caller}.") for caller, name in pairs), pairs


@pytest.mark.parametrize("release", extended("21", "25"))
def test_a_virtual_thread_runs_on_its_carriers_stack(cairn, classes, release):
    cairn.record(*java_command(release, classes), "Virtual")
    stacks = cairn.stacks()
    spinning = samples_in(stacks, "Virtual.spin_[j]")
    assert spinning > 50
    assert samples_in(stacks, "start_thread", "jdk.internal.vm.Continuation.run_[j]",
                      "Virtual.task_[j]", "Virtual.spin_[j]") >= 0.95 * spinning
    assert whole_share(samples_of(cairn)) >= 0.99


@pytest.mark.extended
def test_a_foreign_function_calls_back(cairn):
    cairn.record(home_of("25") / "bin" / "java", "--enable-native-access=ALL-UNNAMED", FOREIGN)
    stacks = cairn.stacks("--focus", "Foreign.compare")
    assert sum(stacks.values()) > 50
    assert share(stacks, lambda stack: passes_through(
        stack, "start_thread", "Foreign.main_[j]", "nep_invoker_blob_[j]")) >= 0.99


@pytest.mark.slow
def test_without_the_jvms_symbol_table_new_code_is_guessed(cairn, debian_java):
    home = copy_of(DEBIAN, cairn.folder)
    subprocess.run([need_program("objcopy"), "--strip-all", "-R.note.gnu.build-id",
                    "-R.gnu_debuglink", home / "lib" / "server" / "libjvm.so"], check=True)
    cairn.record(home / "bin" / "java", *debian_java[1:], "Shares", 4000)
    frames = [frame for sample in samples_of(cairn) for frame in sample["frames"]
              if frame["name"] == "Shares.main"]
    assert frames[0].get("guessed") and any(not frame.get("guessed") for frame in frames)


def serves(stacks):
    return share(stacks, "net.shop.Server.serve_[j]")


def test_a_running_server_shows_its_handlers(cairn, java):
    with running(*java, "net.shop.Server") as server:
        cairn.record("-p", server.pid, "-d", 1)
    assert serves(cairn.stacks()) > 0.8
    printed = cairn.run("roots").stdout
    assert all(f"net.shop.Server${name}.run" in printed for name in ("Search", "Checkout", "Login"))


def test_a_wait_is_that_of_the_programs_own_method(anyone, debian_java):
    with running(*debian_java, "net.shop.Server", **anyone.identity) as server:
        anyone.record("--wall", "-p", server.pid, "-d", 0.6)
    waits = [sample for sample in samples_of(anyone, "--thread", "waiter")
             if sample["state"] == "blocked"]
    assert waits and all(sample["end"] == "complete" for sample in waits)
    assert all(passes_through(names(sample), "jdk.internal.misc.Unsafe.park",
                              "net.shop.Server.reserve", "java.lang.Thread.run")
               for sample in waits)
    assert "net.shop.Server.reserve" in anyone.run("report").stdout


def test_each_interval_has_the_names(cairn, debian_java):
    def intervals():
        return sorted((cairn.folder / "intervals").glob("*.cairn"))

    with running(*debian_java, "net.shop.Server") as server:
        with cairn.start("record", "--every=1s", "-o", "intervals", "-p", server.pid) as recorder:
            wait_until(lambda: len(intervals()) >= 3)
            recorder.terminate()
    assert serves(cairn.stacks(intervals()[1])) > 0.8


def test_a_jvm_in_a_container(cairn, debian_java):
    """It has process ids of its own, and its JDK is at a path that only it has."""
    need_namespaces()
    (cairn.folder / "jdk").mkdir()
    cairn.record("unshare", "--pid", "--fork", "--mount-proc", "sh", "-c",
                 f'mount --bind {DEBIAN} jdk && exec jdk/bin/java "$@"', "-", *debian_java[1:],
                 "Shares", 4000)
    assert samples_in(cairn.stacks(), "JavaMain", "Shares.main_[j]") > 100


def test_source_is_found_by_its_package(cairn, debian_java):
    with running(*debian_java, "net.shop.Server") as server:
        cairn.record("-p", server.pid, "-d", 0.3)
    listing = cairn.run("annotate", "net.shop.Server.work", "--source-dir", SOURCES).stdout
    assert "x = x * x + i;" in listing


def test_another_release_has_native_stacks_and_one_line(cairn, compiled):
    program = shutil.copy(compiled("java/other_release.c"), cairn.folder / "libjvm.so")
    messages = cairn.record(program).stderr.splitlines()
    [line] = [line for line in messages if "Java" in line]
    assert "HotSpot 11, 17, 21 and 25, and this is 8" in line
    assert samples_in(cairn.stacks(), "main", "[jit]_[j]") > 20
