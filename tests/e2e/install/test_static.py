"""The program of `make static`, in roots that have none of its libraries."""
import os
import re
import shutil
import socket
import subprocess

import pytest

from rigs.pyroscope import Pyroscope, environment
from support.heap import EXACT, FAMILY, figures_of
from support.installed import output_of
from support.live import MAIN, need_bpf, need_namespaces, samples_in
from support.machine import BUILD, NOBODY, need_recording, need_root
from support.program import Cairn, share, under_sudo
from support.pushing import certify, push, stored_samples

pytestmark = pytest.mark.unsanitized

STATIC = BUILD / "static"
MOUNTS = "mkdir -p proc sys tmp; mount -t proc proc proc; mount --rbind /sys sys"


@pytest.fixture(autouse=True)
def built():
    if not (STATIC / "cairn").exists():
        pytest.skip("Debian 12, or a package of scripts/packages/static.txt, is not installed")


@pytest.fixture
def static(folder):
    cairn = Cairn(folder)
    cairn.path = STATIC / "cairn"
    return cairn


@pytest.fixture
def root(folder, compiled):
    """Holds only the static Cairn, and a program to record."""
    need_root()
    shutil.copy(STATIC / "cairn", folder)
    shutil.copy(compiled("recording/shares.c", "-pthread", "-static"), folder)
    return folder


@pytest.fixture
def host(root, tmp_path):
    """The static Cairn in that root, with the kernel's file systems."""
    need_namespaces()
    cairn = Cairn(root)
    cairn.path = tmp_path / "cairn"
    cairn.path.write_text(
        f"#!/bin/sh\nexec unshare -m sh -ec '{MOUNTS}; exec chroot . /cairn \"$@\"' sh \"$@\"\n")
    cairn.path.chmod(0o755)
    return cairn


def write(root, name, text):
    (root / name).parent.mkdir(exist_ok=True)
    (root / name).write_text(text)


def assert_whole(stacks):
    """Each of three functions takes 33 samples or more, by its thread's own clock."""
    for function in ("half", "third", "sixth"):
        assert samples_in(stacks, *MAIN, function, "spin") > 10


def test_it_records_in_an_empty_chroot(root, cairn):
    assert sorted(os.listdir(root)) == ["cairn", "shares"]
    subprocess.run(["chroot", root, "/cairn", "record", "/shares", "200"], check=True)
    assert_whole(cairn.stacks())
    assert output_of("chroot", root, "/cairn", "export", "-f", "folded") == \
        cairn.run("export", "-f", "folded").stdout


def test_bpf_to_a_pipe_as_over_ssh(host, cairn):
    need_bpf(cairn)
    piped = host.record("--method", "bpf", "-o", "-", "/shares", 200, text=False).stdout
    (cairn.folder / "profile.cairn").write_bytes(piped)
    assert_whole(cairn.stacks())


def test_it_decodes_instructions(host, cairn):
    host.record("/shares", 100)
    arguments = ("annotate", "--asm", "--sysroot", ".", "spin")
    own, ordinary = (re.findall(r" 0x[0-9a-f]+  .*", reader.run(*arguments).stdout)
                     for reader in (host, cairn))
    assert own == ordinary and len(own) > 10


def test_it_reads_a_tracepoints_fields(host, cairn):
    need_bpf(cairn)
    host.record("-e", "sched:sched_process_exit", "/shares", 1)
    assert sum(cairn.stacks("--where", "comm=shares").values()) == 1


def test_it_preloads_the_heaps_library(static, compiled):
    static.record(*EXACT, compiled("heap/allocations.c", "-pthread"), "family")
    assert figures_of(static.json("heap"), FAMILY) == FAMILY


@pytest.mark.parametrize("trusted", [True, False])
def test_it_pushes_over_tls_to_a_name(host, root, trusted):
    write(root, "etc/hosts", "127.0.0.1 localhost\n")
    with Pyroscope(root, certify(root, "DNS:localhost")) as server:
        options = ["--push-ca", "ca.pem"] if trusted else []
        messages = push(host, f"https://localhost:{server.port}", *options, "/shares", 100).stderr
    assert stored_samples(host) and not server.faults
    assert bool(server.profiles) == trusted != ("cannot be verified" in messages)


def test_a_socks_proxy_is_not_offered_kerberos(static, shares):
    need_recording()
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        proxy.settimeout(60)
        through = environment(all_proxy=f"socks5h://127.0.0.1:{proxy.getsockname()[1]}")
        with static.start("record", "-o", "out", "--push", "http://profiles.invalid", shares, 100,
                          env=through), proxy, proxy.accept()[0] as connection:
            assert connection.recv(16) == b"\5\1\0"  # one method: none


def test_users_come_from_the_files_alone(host, root, compiled):
    (root / "lib").mkdir()
    shutil.copy(compiled("static/fatal_module.c", "-shared", "-nostdlib"),
                root / "lib/libnss_fatal.so.2")
    write(root, "etc/nsswitch.conf", "passwd: fatal files\ngroup: fatal files\n")
    write(root, "etc/passwd", "ada:x:1234:1234::/:/bin/sh\n")
    host.record("--user", "ada", "/shares", 1)
    assert (root / "profile.cairn").stat().st_uid == 1234
    assert "no user 'bob' in /etc/passwd, and a static Cairn" in \
        host.refusal("record", "--user", "bob", "/shares", 1, status=125)
    assert f"user {NOBODY} is not in /etc/passwd" in \
        host.record("-o", "other.cairn", "/shares", 1, env=under_sudo()).stderr


def test_it_says_that_it_lacks_debuginfod(static, compiled, folder):
    asking = {"DEBUGINFOD_URLS": f"file://{folder}"}
    result = static.record(compiled("recording/shares.c", "-pthread", "-s"), 100, env=asking)
    assert result.stderr.count("a static Cairn has no debuginfod") == 1
    assert share(static.stacks(), "__libc_start_main") > 0.5


def test_it_says_that_it_lacks_utf_16(static, folder):
    (folder / "wide").write_text("main;work 1\n", encoding="utf-16")
    assert "a static Cairn cannot decode UTF-16" in static.refusal("report", "wide")


def test_wide_characters_line_up_without_a_locale(host, cairn, root):
    (root / "stacks").write_text("main;合計を計算する 2\nmain;e\u0301tude 1\n")
    assert host.run("report", "stacks").stdout == cairn.run("report", "stacks").stdout


def test_the_notices_cover_every_archive_that_was_linked():
    archives = set(re.findall(r"^(/\S+\.a)\(", (STATIC / "link.map").read_text(), re.M))
    owners = output_of("dpkg-query", "-S", *map(os.path.realpath, archives))
    # GCC's runtime library asks for no notice.
    packages = {name for name in re.findall(r"^[^:]+", owners, re.M) if "libgcc" not in name}
    notices = (STATIC / "NOTICES").read_text()
    assert {"libc6-dev", "libdw-dev"} < packages <= set(re.findall(r"^=+ (\S+) =+$", notices, re.M))
    assert "GNU LESSER GENERAL PUBLIC LICENSE" in notices
