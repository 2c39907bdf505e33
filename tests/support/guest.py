"""Runs shell steps as root under Debian's kernel, in an emulator that has no network.

    guest = Guest("amd64", module_folder)
    guest.install(BUILD / "cairn", compiled("recording/shares.c"))
    steps = guest.run({"whole": "shares 200 & cairn record -a -d 1"})
    steps["whole"].check().cairn.stacks()

Steps run in order in one boot. Each starts in an empty folder of its own that is open to every
user, and that folder comes back. The shell and its commands are busybox's, which win over an
installed program of the same name unless that is called as /usr/bin/NAME. For a step without
privilege there is `su nobody -c COMMAND`. /sys/fs/cgroup is pure cgroup v2.

The guest's clock counts instructions, 250 million to a second, and jumps over idle time. So a busy
host changes no profile, and `sleep` costs nothing. CPUs after the first start offline.

The CPUs take turns at that one clock, and not fairly: while two are busy, one can miss its timers
or get nowhere, and is still charged the time. What is counted there must run through on_cpu().
"""
import platform
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from support.machine import PROGRAMS, TOOLS, need_program
from support.program import Cairn

GUESTS = TOOLS / "guests"
SYSROOT = GUESTS / "sysroot"
STOP_FIRST = PROGRAMS / "guests/stop_first.c"
DISK_BYTES = 1 << 30
# All but the first two only save time.
KERNEL_OPTIONS = ("quiet panic=-1 maxcpus=1 cryptomgr.notests mitigations=off no_timer_check "
                  "init_on_alloc=0")
NO_TRACEFS = "initcall_blacklist=tracer_init_tracefs,trace_eval_init"


@dataclass
class Machine:
    processor: str
    options: str
    console: str
    libraries: Path


MACHINES = {
    "amd64": Machine("x86_64", "-M pc -cpu qemu64", "ttyS0", Path("/")),
    "arm64": Machine("aarch64", "-M virt -cpu max,sve=off,sme=off,pauth-impdef=on", "ttyAMA0",
                     SYSROOT),
}

INIT = """#!/bin/busybox sh
/bin/busybox --install -s /bin
export PATH=/usr/bin:/bin HOME=/tmp
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
mount -t cgroup2 cgroup2 /sys/fs/cgroup
# As systemd does. Until some controller is enabled, new cgroups lack that of perf events too.
echo +pids >/sys/fs/cgroup/cgroup.subtree_control
for module in /modules/*; do insmod $module; done
. /start
"""

RUN_STEPS = """for name in $(cat /steps/.order); do
    echo "step $name at $(cut -d' ' -f1 /proc/uptime) s"
    mkdir -m 777 /results/$name
    cd /results/$name
    sh -e /steps/$name </dev/null >../$name.stdout 2>../$name.stderr
    echo $? >../$name.status
done
tar -cf /dev/vda -C /results . && sync && echo "the results are stored"
poweroff -f
"""


def need_part(name):
    if not (GUESTS / name).is_dir():
        pytest.skip(f".tools/guests/{name} is not installed; scripts/tools/guests gets it")
    return GUESTS / name


def on_cpu(number, command, recorder="$PPID"):
    """A step's line that runs a command on one CPU, with the recorder, so that the others idle."""
    return f"taskset -ap {1 << number} {recorder} >/dev/null; taskset {1 << number} {command}\n"


class Step:
    """What a step left. It ends at its first failing command, with that one's status."""

    def __init__(self, folder):
        self.folder = folder
        self.stdout, self.stderr, status = (
            Path(f"{folder}.{kind}").read_text(errors="replace")
            for kind in ("stdout", "stderr", "status"))
        self.status = int(status)
        self.cairn = Cairn(folder)  # this machine's

    def check(self, status=0):
        assert self.status == status, (self.status, self.stdout[-4000:], self.stderr[-4000:])
        return self

    def read(self, name):
        return (self.folder / name).read_text()


class Guest:
    """`root` is the guest's root folder: whatever is put there before run() is in the guest."""

    def __init__(self, arch, folder, cpus=1, recent=False):
        if arch == "amd64" and platform.machine() != "x86_64":
            pytest.skip("the amd64 guest runs this machine's own programs")
        self.machine, self.parts = MACHINES[arch], need_part(arch + "-recent" * recent)
        self.emulator = need_program(f"qemu-system-{self.machine.processor}")
        self.folder, self.root, self.cpus = folder, folder / "root", cpus
        for name in ("dev", "proc", "sys", "results", "tmp"):
            (self.root / name).mkdir(parents=True)
        (self.root / "tmp").chmod(0o1777)
        shutil.copytree(self.parts / "modules", self.root / "modules")
        self.copy(self.parts / "busybox", "bin/busybox")
        self.write("init", INIT).chmod(0o755)
        self.write("run-steps", RUN_STEPS)
        self.write("start", ". /run-steps")
        self.write("etc/passwd", "root:x:0:0::/tmp:/bin/sh\nnobody:x:65534:65534::/tmp:/bin/sh\n")
        self.write("etc/group", "root:x:0:\nnogroup:x:65534:\n")

    def _place(self, name):
        path = self.root / name.lstrip("/")
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def write(self, name, text):
        path = self._place(name)
        path.write_text(text)
        return path

    def copy(self, source, name):
        return shutil.copy(source, self._place(name))

    def install(self, *programs):
        """Into /usr/bin, with the libraries that they link."""
        for program in programs:
            self._add_libraries(self.copy(program, f"usr/bin/{Path(program).name}"))
            if Path(program).name == "cairn":  # which loads this one on demand
                name = self._library_path("libcapstone.so.4", [])
                self.copy(self.machine.libraries / "usr" / name, name)

    def mirror(self, *paths):
        """This machine's programs and plugins, at their own paths and with their libraries."""
        for path in paths:
            self._add_libraries(self.copy(path, str(path)))

    def _library_path(self, name, private_folders):
        for folder in private_folders:
            if (self.machine.libraries / folder / name).exists():
                return f"{folder}/{name}"
        return f"lib/{self.machine.processor}-linux-gnu/{name}"

    def _add_libraries(self, elf, inherited=()):
        headers = subprocess.check_output([need_program("readelf"), "-dlW", elf], text=True)
        private = [*re.findall(r"\(RUNPATH\).*\[/(.*)\]", headers), *inherited]
        loader = re.findall(r"interpreter: /(.*)\]", headers)
        needed = [self._library_path(name, private)
                  for name in re.findall(r"\(NEEDED\).*\[(.*)\]", headers)]
        for name in loader + needed:
            if not (self.root / name).exists():
                places = [self.machine.libraries / prefix / name for prefix in ("", "usr")]
                source = next(filter(Path.exists, places), places[0])
                self._add_libraries(self.copy(source, name), private)

    def _pack(self):
        names = "\n".join(str(path.relative_to(self.root)) for path in self.root.rglob("*"))
        subprocess.run([need_program("cpio"), "--quiet", "-o", "-H", "newc", "-R", "0:0",
                        "-O", self.folder / "root.cpio"],
                       input=names, text=True, cwd=self.root, check=True)

    def _boot(self, seconds, tracefs):
        command = [
            "timeout", "-s", "KILL", str(seconds), self.emulator, *self.machine.options.split(),
            "-accel", "tcg", "-smp", str(self.cpus), "-m", "1024", "-nodefaults", "-nic", "none",
            "-icount", "shift=2,sleep=off", "-display", "none", "-no-reboot",
            "-serial", "file:console.log",
            "-drive", "file=results.tar,format=raw,if=virtio,cache=unsafe",
            "-kernel", self.parts / "kernel", "-initrd", "root.cpio", "-append",
            f"console={self.machine.console} {KERNEL_OPTIONS} {'' if tracefs else NO_TRACEFS}",
        ]
        status = subprocess.run(command, cwd=self.folder, stdin=subprocess.DEVNULL).returncode
        log = (self.folder / "console.log").read_text(errors="replace")
        assert "the results are stored" in log, f"the emulator ended with {status}:\n{log[-4000:]}"

    def run(self, steps, seconds=280, tracefs=False):
        """Takes scripts by name, and gives a Step for each."""
        for name, script in steps.items():
            self.write(f"steps/{name}", script)
        self.write("steps/.order", "\n".join(steps))
        self._pack()
        with open(self.folder / "results.tar", "wb") as disk:
            disk.truncate(DISK_BYTES)
        self._boot(seconds, tracefs)
        results = self.folder / "results"
        results.mkdir()
        subprocess.run(["tar", "-xf", "../results.tar", "--no-same-owner"], cwd=results, check=True)
        return {name: Step(results / name) for name in steps}
