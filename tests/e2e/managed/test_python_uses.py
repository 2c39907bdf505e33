"""Python as it is built, started and deployed, and what the commands make of it."""
import shutil
import struct
import subprocess
from pathlib import Path

import pytest

from support.intervals import files_of
from support.live import (finish, need_bpf, need_namespaces, passes_through, proceed, recording,
                          running)
from support.machine import need_program
from support.marks import slow, slow_unprivileged
from support.program import share
from support.runtimes.cpython import (UNKNOWN, ask, assert_own_view, assert_workers, need_python,
                                      record_script, samples_of, weight_of)

SPINNER = """import time
class Job:
    def run(self):
        end = time.thread_time() + {}
        while time.thread_time() < end:
            for i in range(9999): i * i
"""


@pytest.fixture
def python():
    return need_python("system")


@slow_unprivileged
@pytest.mark.parametrize("kind", ["fork", slow("spawn")])
def test_worker_processes_have_their_own_frames(anyone, python, kind):
    record_script(anyone, python, "workers.py", kind)
    assert_workers(anyone)


def test_a_build_without_symbols_or_a_debug_file(cairn, python, folder):
    subprocess.run([need_program("objcopy"), "--strip-all", "-R", ".note.gnu.build-id", "-R",
                    ".gnu_debuglink", python, folder / "python3"], check=True)
    result = record_script(cairn, folder / "python3", "still.py", 0.03, "spin")
    assert_own_view(cairn, result.stdout)


@pytest.mark.parametrize("version", ["system", slow("static"), *(
    pytest.param(each, marks=pytest.mark.extended) for each in ("3.9", "3.12", "3.14t"))])
def test_a_program_that_embeds_it(cairn, compiled, version):
    need_bpf(cairn)
    python = need_python("system" if version == "static" else version)
    settings = "*map(sysconfig.get_config_var, ['INCLUDEPY', 'LIBDIR', 'LDVERSION', 'LIBPL'])"
    headers, libraries, name, archives = ask(python, settings).split()
    if not Path(headers, "Python.h").exists():
        pytest.skip("libpython3-dev is not installed")
    linked = ((f"{archives}/libpython{name}.a", "-no-pie", "-lexpat", "-lz", "-lm")
              if version == "static"
              else (f"-L{libraries}", f"-Wl,-rpath,{libraries}", f"-lpython{name}"))
    cairn.record("env", f"PYTHONHOME={Path(python).parents[1]}",
                 compiled("python/embedded.c", f"-I{headers}", *linked))
    samples = samples_of(cairn)
    for path in ("call_host", "<module>", "callback"), ("run_plugin", "<module>", "plugin"):
        inside = [each for each in samples if path[-1] in each.functions]
        assert weight_of(inside) > 0.1e9
        assert all(passes_through(each.names, "main", "<module>", "script", *path) and
                   len(each.python) == 4 for each in inside)


def assert_only_native(cairn, command):
    script = "import os; os.fork() and os.wait(); sum(range(5_000_000))"
    lines = cairn.record(*command, "-c", script).stderr.splitlines()
    assert sum("version or build of Python is not known" in line for line in lines) == 1
    assert not any(sample.python for sample in samples_of(cairn))
    assert share(cairn.stacks(), "_PyEval_EvalFrameDefault") > 0.5


def test_an_unknown_version_gives_native_stacks_and_one_line(cairn, python, folder):
    version = int(ask(python, "sys.hexversion"))
    copy = Path(shutil.copy(python, folder))
    copy.write_bytes(copy.read_bytes().replace(struct.pack("<Q", version),
                                               struct.pack("<Q", version | 0x400000)))
    assert_only_native(cairn, [copy])


@pytest.mark.extended
def test_so_does_the_next_release(cairn):
    assert_only_native(cairn, [need_python("3.15")])


def test_and_a_process_that_closes_its_memory(unprivileged, python):
    script = "import ctypes; ctypes.CDLL(None).prctl(4, 0); sum(range(9_000_000))"  # not dumpable
    assert unprivileged.record(python, "-c", script).stderr.count("its memory is closed") == 1
    assert share(unprivileged.stacks(), "_PyEval_EvalFrameDefault") > 0.4


def test_a_process_that_was_idle_when_it_was_attached_to(cairn, python):
    need_bpf(cairn)
    script = SPINNER.format(0.05) + "print('ready'); input(); Job().run()"
    with running(python, "-c", script) as job:
        with recording(cairn, "-p", job.pid) as recorder:
            proceed(job)
            finish(recorder)
    samples = samples_of(cairn)
    assert weight_of(samples, "Job.run") > 0.035e9 and not weight_of(samples, UNKNOWN)


@pytest.mark.parametrize("version", ["system", pytest.param("3.9", marks=pytest.mark.extended)])
def test_in_a_container(cairn, folder, version):
    """Its script is nowhere else, and before 3.11 only that tells the class."""
    need_namespaces()
    need_bpf(cairn)
    (folder / "job.py").write_text(SPINNER.format(1.5) + "Job().run()")
    (folder / "app").mkdir()
    cairn.record("unshare", "--pid", "--fork", "--mount-proc", "sh", "-c",
                 f"mount -t tmpfs none app && mv job.py app && {need_python(version)} app/job.py")
    assert weight_of(samples_of(cairn), "Job.run") > 1.25e9


@pytest.mark.slow
def test_each_interval_names_running_and_resting_threads(cairn, python):
    need_bpf(cairn)
    script = SPINNER.format(600) + """import threading
def rest(): time.sleep(600)
threading.Thread(target=rest, name="idler", daemon=True).start()
print("ready", flush=True)
Job().run()"""
    with running(python, "-c", script) as job:
        cairn.record("--wall", "--every", "1s", "-d", 2.1, "-o", "out", "-p", job.pid)
    whole_second = files_of(cairn)[1]
    assert share(cairn.stacks("--thread", "MainThread", whole_second), "Job.run_[j]") > 0.9
    assert share(cairn.stacks("--thread", "idler", whole_second), "rest_[j]") > 0.9


def test_the_report_is_of_python_functions_and_their_lines(cairn, python, folder):
    need_bpf(cairn)
    (folder / "job.py").write_text(SPINNER.format(0.4) + "Job().run()")
    cairn.record(python, "job.py")
    rows = cairn.json("report")["functions"]
    assert (rows[0]["name"], rows[0]["language"]) == ("Job.run", "python")
    assert rows[0]["self"] > 0.7 * sum(row["self"] for row in rows)
    assert not any(row["name"].startswith("_PyEval_EvalFrame") for row in rows)
    assert "job.py:6" in cairn.run("report", "--by", "line", "-n", 1).stdout


@pytest.mark.parametrize("kind", ["plain", "threads", "asyncio"])
def test_roots_are_a_servers_handlers(cairn, python, kind):
    pid = record_script(cairn, python, "server.py", 120, kind).stdout.strip()
    loop = cairn.json("roots", "--process", pid)["pumps"][0]
    assert (loop["threads"] > 9) == (kind == "threads")
    assert {root.get("via", root["name"]) for root in loop["roots"][:2]} == (
        {"list_goods", "take_order"} if kind == "asyncio" else {"Shop.do_GET", "Shop.do_POST"})


def test_a_function_that_no_look_finds_keeps_its_steady_callers(unprivileged, python):
    record_script(unprivileged, python, "ever_new.py")
    brief = [each for each in samples_of(unprivileged) if "brief" in "".join(each.functions[-1:])]
    callers = [{"before", "after"} & {*each.functions} for each in brief]
    assert sum(map(bool, callers)) > 0.5 * len(brief) > 50
    for each, found in zip(brief, callers):
        number = int(each.functions[-1].removeprefix("brief"))
        assert found <= {"before" if number < 3000 else "after"}


def test_a_package_is_named_by_its_folder(cairn, python, folder):
    (folder / "shop").mkdir()
    (folder / "shop/__init__.py").write_text(SPINNER.format(0.3) + "Job().run()")
    cairn.record(python, "-B", "-c", "import shop")
    assert " shop/__init__.py:3\n" in cairn.run("report").stdout
    assert " shop/__init__.py:6 " in cairn.run("report", "--by", "line").stdout


@pytest.mark.extended  # the names come from python3-dbg
def test_what_is_inlined_into_the_collector_is_hidden(cairn, python):
    cairn.record(python, "-c", "import gc; kept = [[] for _ in range(300_000)]\n"
                               "for _ in range(20): gc.collect()")

    def inlined(*options):
        return {stack[-1] for stack in cairn.stacks("--no-kernel", *options)
                if stack[-2] == "gc_collect_main" and stack[-1].endswith("_[i]")}

    assert inlined("--interpreter-frames") and not inlined()
