"""Where things are, and what this machine lets a test do."""
import functools
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = (ROOT / os.environ.get("CAIRN_BUILD", "build")).resolve()
TOOLS = ROOT / ".tools"
PROGRAMS = ROOT / "tests" / "programs"
CORPUS = ROOT.parent / "shared" / "corpus"
NO_CORPUS = "the corpus of other projects' files is not beside this checkout"

IS_ROOT = os.geteuid() == 0
NOBODY = 65534
# The kernel's headers serve both widths, but only gcc-multilib, which the cross compilers
# displace, tells -m32 where they are.
M32 = ("-m32", "-idirafter", "/usr/include/x86_64-linux-gnu")
SANITIZED = "CAIRN_SANITIZE:STRING=\n" not in (BUILD / "CMakeCache.txt").read_text()


def paranoia():
    return int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())


def kernel_release():
    return tuple(map(int, re.findall(r"\d+", os.uname().release)[:2]))


def need_root():
    if not IS_ROOT:
        pytest.skip("needs root")


def need_recording(privileged=IS_ROOT):
    if not privileged and paranoia() > 2:
        pytest.skip(f"perf_event_paranoid is {paranoia()}, which forbids recording without root")


def need_program(name):
    """The path of a program, Debian's where it has one."""
    path = shutil.which(name, path="/usr/bin:/usr/sbin:/bin:/sbin") or shutil.which(name)
    if not path:
        pytest.skip(f"{name} is not installed")
    return path


def need_32_bit():
    if not Path("/usr/lib32/crt1.o").exists():
        pytest.skip("libc6-dev-i386 is not installed")
    try:
        subprocess.run(["/lib/ld-linux.so.2", "--version"], capture_output=True)
    except OSError:
        pytest.skip("this kernel runs no 32-bit programs")


@functools.cache
def perf_can_record():
    """Without privilege, some kernels refuse the call chains that Debian 12's perf asks for."""
    command = ["perf", "record", "-qN", "--no-bpf-event", "-g", "-e", "cpu-clock", "-o-", "true"]
    return shutil.which("perf") and subprocess.run(command, capture_output=True).returncode == 0


def need_recording_perf():
    perf = need_program("perf")
    if not IS_ROOT and not perf_can_record():
        pytest.skip("this kernel does not let perf record call chains without root")
    return perf


def need_conda_program(name):
    path = TOOLS / "conda" / "bin" / name
    if not path.exists():
        pytest.skip(f"conda-forge's {name} is not installed; scripts/install-tools gets it")
    return path


def need_corpus():
    if not CORPUS.is_dir():
        pytest.skip(NO_CORPUS)
    return CORPUS
