"""The shipped unit, under systemd in Debian's kernel: with its capabilities, and without each."""
import re
import subprocess
from pathlib import Path

import pytest

from support.cut_stacks import assert_not_cut
from support.guest import STOP_FIRST
from support.live import MAIN, samples_in
from support.machine import BUILD, NOBODY, ROOT, need_program
from support.program import share
from support.systemd_guest import SystemdGuest

pytestmark = [pytest.mark.extended, pytest.mark.unsanitized, pytest.mark.timeout(900)]

UNIT = (ROOT / "packaging/cairn.service.in").read_text()
CAPABILITIES = re.search(r"^AmbientCapabilities=(.*)", UNIT, re.M)[1].split()
NARROWER = "CAP_PERFMON CAP_BPF CAP_CHECKPOINT_RESTORE"
CAP_SYS_ADMIN = 21
SOME = 5  # of 20 samples, with a deviation of up to 3 from taking turns with the recorder
DROP_IN = "/etc/systemd/system/cairn.service.d"

# Another user's processes, whose files are closed to all others. Each waits for SIGCONT.
FUNCTIONS = """
own() { cp /usr/bin/$1 $2; chown nobody $2; chmod 700 $2; }
AS_NOBODY='/usr/bin/setpriv --reuid nobody --regid nogroup --clear-groups'
paused() {
    STOP_FIRST=1 "$@" & pid=$!
    until grep -q 'State:.T' /proc/$pid/status; do sleep 0.01; done
    waiting="$waiting $pid"
}
at_home() {
    own reader /home/nobody/at_home
    paused $AS_NOBODY /home/nobody/at_home 200
}
contained() {
    paused unshare -m sh -ec ". /functions; mount -t tmpfs none /mnt
        own depth /mnt/contained; exec $AS_NOBODY /mnt/contained large 300 main 200"
}
upgraded() {
    cp /lib/x86_64-linux-gnu/libc.so.6 /tmp; own depth /tmp/upgraded; chmod 755 /tmp/libc.so.6
    paused $AS_NOBODY env LD_LIBRARY_PATH=/tmp /tmp/upgraded small 3 main 200
    rm /tmp/libc.so.6
}
start() {
    systemctl daemon-reload; systemctl start cairn
    until ls /var/lib/cairn/*.cairn 2>&- || ! systemctl -q is-active cairn; do sleep 0.2; done
}
work() { for pid in $waiting; do kill -CONT $pid; wait $pid; done; }
stop() {
    systemctl show cairn -p ExecMainStatus --value >status
    systemctl stop cairn; [ -z "$server" ] || kill $server
    systemctl show cairn -p Result --value >result
    cp -r /var/lib/cairn/ profiles; rm -rf /var/lib/cairn /etc/cairn/*; mv /run/cairn.log log
}
"""

EVERY_KIND = """
    at_home; contained; upgraded; start
    own generated /tmp/generated; (umask 077; $AS_NOBODY /tmp/generated 200)
    work
"""

PUSHING = """
    ip link set lo up
    (umask 077; echo CAIRN_PUSH_TENANT=north >/etc/cairn/push)
    nc -ll -p 4040 -e /server & server=$!
    at_home; start; sleep 3
    tr '\\0' ' ' </proc/$(systemctl show cairn -p MainPID --value)/cmdline >command
    work
"""

SERVER = """#!/bin/sh
timeout 1 cat >>requests
printf 'HTTP/1.1 200 OK\\r\\nContent-Length: 0\\r\\nConnection: close\\r\\n\\r\\n'
"""

INSPECT = """
    service=/proc/$(systemctl show cairn -p MainPID --value)
    cat $service/status >identity
    stat -c '%a %g' /var/lib/cairn /var/lib/cairn/*.cairn >modes
    for folder in /tmp /var/tmp /home/nobody /etc /usr/bin; do
        touch $folder/seen; ls $service/root$folder/seen
        touch $service/root$folder/written 2>&1 || true
    done >folders
"""


def service(script, changes=(), paranoid=3, settings=""):
    """Each change adds capabilities to the unit's, or after a ~ takes them away."""
    lines = "".join(f"CapabilityBoundingSet={change}\nAmbientCapabilities={change}\n"
                    for change in changes)
    return f""". /functions
        echo '[Service]\n{lines}' >{DROP_IN}/capabilities.conf
        echo '{settings}' >/etc/default/cairn
        {'' if paranoid == 3 else f'echo {paranoid} >/proc/sys/kernel/perf_event_paranoid'}
        cat /proc/sys/kernel/perf_event_paranoid >paranoid
        {script}
        stop
    """


STEPS = {
    "users": "systemd-sysusers; chown nobody /home/nobody; chmod 700 /home/nobody",
    "shipped": service(EVERY_KIND + INSPECT),
    **{name: service("at_home; start; work", [f"~{name}"]) for name in CAPABILITIES},
    "configured": service(PUSHING, settings='RATE=49\nEVERY=1\n'
                                            'OPTIONS="--wall --push http://127.0.0.1:4040"'),
    "paranoid_2": service(EVERY_KIND + INSPECT, ["~CAP_SYS_ADMIN", NARROWER], paranoid=2),
}


@pytest.fixture(scope="module")
def unit():
    return (BUILD / "cairn.service").read_text()


@pytest.fixture(scope="module")
def guest(module_folder, compiled, unit):
    guest = SystemdGuest(module_folder)
    guest.install(BUILD / "cairn", need_program("setpriv"), need_program("systemd-sysusers"),
                  compiled("recording/depth.c", STOP_FIRST),
                  compiled("guests/reader.c", STOP_FIRST), compiled("guests/generated.c"))
    guest.copy(BUILD / "cairn", re.search(r'^ExecStart="(.*?)"', unit, re.M)[1])
    guest.add_unit("cairn.service", unit)
    guest.copy(ROOT / "packaging/cairn.sysusers", "usr/lib/sysusers.d/cairn.conf")
    # The guest has no journal.
    guest.write(f"{DROP_IN}/log.conf", "[Service]\nStandardOutput=file:/run/cairn.log\n")
    guest.mirror(*Path("/lib").glob("x86_64-*/libcurl.so.4"))
    guest.write("functions", FUNCTIONS)
    guest.write("server", SERVER).chmod(0o755)
    for name in ("home/nobody", "mnt", "etc/default", "etc/cairn"):
        (guest.root / name).mkdir(parents=True)
    return guest


@pytest.fixture(scope="module")
def steps(guest):
    return guest.run(STEPS, seconds=800)


def stacks_of(step, process, *selection):
    return step.check().cairn.stacks("profiles", "--process", process, *selection)


def identity_of(step):
    return dict(line.split(":\t") for line in step.check().read("identity").splitlines())


def assert_whole(stacks, *frames):
    assert samples_in(stacks, *MAIN, *frames) >= SOME
    assert_not_cut(stacks)


def test_systemd_finds_no_fault_with_the_unit(guest):
    result = subprocess.run([need_program("systemd-analyze"), "verify", "--man=no", "--root",
                             guest.root, "cairn.service"], capture_output=True, text=True)
    assert (result.returncode, result.stdout + result.stderr) == (0, "")


def test_it_runs_at_debians_default_as_a_user_with_just_those_capabilities(steps):
    fields = identity_of(steps["shipped"])
    assert steps["shipped"].read("paranoid") == "3\n"
    assert not {"0", str(NOBODY)} & set(fields["Uid"].split())
    assert int(fields["CapEff"], 16).bit_count() == len(CAPABILITIES)
    assert fields["CapEff"] == fields["CapBnd"]
    assert (fields["NoNewPrivs"], fields["Seccomp"]) == ("1", "2")


def test_only_its_group_may_read_the_profiles(steps):
    group = identity_of(steps["shipped"])["Gid"].split()[0]
    assert steps["shipped"].read("modes") == f"750 {group}\n640 {group}\n"


def test_paranoid_2_needs_no_cap_sys_admin(steps):
    assert not int(identity_of(steps["paranoid_2"])["CapBnd"], 16) & 1 << CAP_SYS_ADMIN


def test_it_sees_the_machines_folders_and_cannot_write_there(steps):
    folders = steps["shipped"].check().read("folders")
    assert folders.count("/seen\n") == folders.count("Read-only file system") == 5


@pytest.mark.parametrize("name", ["shipped", "paranoid_2"])
class TestAnotherUsersProcess:
    def test_has_whole_stacks_with_kernel_frames(self, steps, name):
        assert_whole(stacks_of(steps[name], "at_home"), "reads", "vfs_read_[k]")

    def test_may_be_deep_and_in_a_container(self, steps, name):
        assert_whole(stacks_of(steps[name], "contained"), *["large"] * 300, "spin")

    def test_may_use_a_library_that_was_deleted(self, steps, name):
        assert_whole(stacks_of(steps[name], "upgraded"), "small", "spin")

    def test_may_name_its_code_in_a_perf_map(self, steps, name):
        assert samples_in(stacks_of(steps[name], "generated"), "count_down_[j]") >= SOME


def test_stopping_finishes_the_file(steps):
    step = steps["shipped"].check()
    assert step.read("result") == "success\n" and "warning" not in step.read("log")
    assert len(list((step.folder / "profiles").glob("*.cairn"))) == 1
    assert step.cairn.run("info", "profiles").stderr == ""
    assert step.cairn.json("info", "profiles")["lost"] == 0


def test_settings_and_credentials_come_from_files_of_their_own(steps):
    step = steps["configured"].check()
    assert " record -a -F 49 --every 1 " in step.read("command")
    assert len(list((step.folder / "profiles").glob("*.cairn"))) >= 3
    assert b"\r\nX-Scope-OrgID: north\r\n" in (step.folder / "requests").read_bytes()


def test_waiting_is_recorded_too(steps):
    """The process was stopped before the service began, so its stack is read from its memory."""
    stacks = stacks_of(steps["configured"], "at_home")
    assert samples_in(stacks, "do_signal_stop_[k]", "[blocked]") > 0
    assert share(stacks, lambda stack: "do_signal_stop_[k]" in stack and stack[1] != "_start") == 0
    assert_not_cut(stacks)


def loses_everything(step):
    assert step.read("status") == "1\n" and "perf_event_paranoid is 3" in step.read("log")


def loses_the_users_frames(step):
    stacks = stacks_of(step, "at_home")
    assert share(stacks, "[broken]") > 0.9 and share(stacks, "main") == 0
    assert samples_in(stacks, "vfs_read_[k]") >= SOME


def loses_the_kernels_names(step):
    assert_whole(stacks_of(step, "at_home"), "reads", "[kernel]_[k]")
    assert share(stacks_of(step, "at_home"), "vfs_read_[k]") == 0


@pytest.mark.parametrize("name", CAPABILITIES)
def test_no_capability_can_be_left_out(steps, name):
    check = {"CAP_SYS_ADMIN": loses_everything, "CAP_SYSLOG": loses_the_kernels_names}
    check.get(name, loses_the_users_frames)(steps[name].check())
