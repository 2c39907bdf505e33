"""Fixtures for every test."""
import errno
import hashlib
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from support.faults.reading_jobs import make_inputs
from support.live import cgroup_of, need_cgroups, wait_until
from support.machine import PROGRAMS, ROOT, SANITIZED, need_program
from support.program import Cairn
from support.runtimes.node import unknown_build
from support.unit_runner import UnitFile

for variable in ("DEBUGINFOD_URLS", "DEBUGINFOD_TIMEOUT", "DEBUGINFOD_MAXTIME",
                 "SUDO_UID", "SUDO_GID", "SUDO_USER", "NO_COLOR",
                 *(name for name in os.environ if name.startswith("OTEL_"))):
    os.environ.pop(variable, None)
# A finding must not pass for one of the program's own failures.
os.environ["ASAN_OPTIONS"] = "exitcode=99:allocator_may_return_null=1"
os.environ["UBSAN_OPTIONS"] = "exitcode=99:print_stacktrace=1"
# A run in the background or under nohup ignores these, and so would the programs under test.
for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM):
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, lambda *_: None)


def pytest_collect_file(file_path, parent):
    if file_path.suffix == ".c" and file_path.name.startswith("test_"):
        return UnitFile.from_parent(parent, path=file_path)
    return None


def pytest_collection_modifyitems(items):
    """The tests of pushing mostly wait. At the end, they would leave the CPUs idle."""
    items.sort(key=lambda item: item.path.parent.name != "push")


def pytest_make_parametrize_id(val, argname):
    """All workers must agree on the names, and bytes such as gzip's hold the time."""
    return argname if isinstance(val, bytes) else None


def pytest_runtest_setup(item):
    if SANITIZED and item.get_closest_marker("unsanitized"):
        pytest.skip("not for a build with sanitizers")


def open_folder():
    """Unlike pytest's own, these are open to the unprivileged user."""
    path = Path(tempfile.mkdtemp(prefix="cairn-test-"))
    path.chmod(0o777)
    yield path
    shutil.rmtree(path)


folder = pytest.fixture(open_folder, name="folder")
module_folder = pytest.fixture(open_folder, name="module_folder", scope="module")
session_folder = pytest.fixture(open_folder, name="session_folder", scope="session")


@pytest.fixture
def cairn(folder):
    return Cairn(folder)


@pytest.fixture
def unprivileged(folder):
    """Cairn, run as a user without privilege."""
    return Cairn(folder, unprivileged=True)


@pytest.fixture(params=["cairn", "unprivileged"])
def anyone(request):
    """Each of those two in turn."""
    return request.getfixturevalue(request.param)


def is_removed(cgroup):
    """A process holds on to its cgroup for a moment after it has been reaped."""
    try:
        cgroup.rmdir()
    except OSError as error:
        assert error.errno == errno.EBUSY
    return not cgroup.exists()


@pytest.fixture
def cgroup():
    """A new one, apart from where other tests' recorders sweep. It goes with all that it holds."""
    need_cgroups()
    path = cgroup_of() / f"cairn-test-{os.getpid()}"
    path.mkdir()
    yield path
    for nested, _, _ in os.walk(path, topdown=False):
        wait_until(lambda: is_removed(Path(nested)))


@pytest.fixture(scope="session")
def compiled(session_folder):
    """Builds a file of tests/programs, once for each set of flags. Do not change the result."""

    def build(source, *flags, compiler="gcc"):
        source = PROGRAMS / source
        key = hashlib.sha1(repr((source, flags, compiler)).encode()).hexdigest()[:12]
        output = session_folder / key / source.stem
        if not output.exists():
            output.parent.mkdir(exist_ok=True)
            command = [need_program(compiler), "-O2", "-g", source, "-o", output, *flags]
            subprocess.run(command, check=True, cwd=output.parent)
        return output

    return build


@pytest.fixture(scope="session")
def shares(compiled):
    """A program that spends known shares of its time in three functions."""
    return compiled("recording/shares.c", "-pthread")


@pytest.fixture(scope="session")
def depth(compiled):
    """A program that spins under a stack of a chosen shape."""
    return compiled("recording/depth.c", "-pthread")


@pytest.fixture(scope="session")
def worker(compiled):
    """A program that spins for so many milliseconds in work(). Its process is called "named"."""
    return compiled("recording/named.c", "-DNAME=work")


@pytest.fixture(scope="session")
def life(compiled):
    """A program whose processes, threads and libraries come and go."""
    return compiled("recording/life.c")


@pytest.fixture(scope="session")
def example_server(compiled):
    return compiled(*sorted(ROOT.glob("examples/server/*.c")))


@pytest.fixture(scope="session")
def unknown_node():
    """The command for a Node whose heap Cairn cannot read. Containers hide /tmp, but not this."""
    with tempfile.TemporaryDirectory(prefix="cairn-test-", dir="/var/tmp") as path:
        yield unknown_build(need_program("node"), path)


@pytest.fixture(scope="session")
def reading_inputs(session_folder, compiled):
    """The files for support.faults.reading_jobs."""
    (session_folder / "reading").mkdir()
    return make_inputs(session_folder / "reading", compiled)
