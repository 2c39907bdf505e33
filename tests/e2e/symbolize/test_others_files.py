"""What a profiled program names, or another user puts in the way, is neither obeyed nor harmed."""
import base64
import gzip
import os
import re
import shutil
import signal
import stat
import struct
import subprocess

import pytest

from support.binaries import (NAMES, addresses_in, as_input, build_id, named, section_extent,
                              strip_apart, tool)
from support.live import (MAIN, ended_afterwards, finish, only_child, proceed, recording, running,
                          samples_in, wait_until)
from support.machine import NOBODY, need_program, need_root
from support.program import under_sudo

SECRET = "the canary's song"


def lay_trap(path, kind):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    if kind == "fifo":
        os.mkfifo(path)
        return
    try:
        os.mknod(path, stat.S_IFCHR | 0o600, os.makedev(1, 5))
    except PermissionError:
        pytest.skip("devices cannot be made here")


def assert_looked_at_only(cairn, traps, *arguments, **options):
    """By strace, which prints the path behind each descriptor that it gives."""
    log = cairn.folder / "calls"
    command = [need_program("strace"), "-fyzo", log, "--seccomp-bpf", "-e", "/^open", cairn.path]
    result = subprocess.run([*command, *map(str, arguments)], cwd=cairn.folder, timeout=60,
                            text=True, capture_output=True, **options)
    assert result.returncode == 0, result.stderr
    for trap in traps:
        calls = [call for call in log.read_text().splitlines() if f"<{trap}>" in call]
        assert calls and all("O_PATH" in call for call in calls), (trap, calls)


def build_split(folder):
    tool("gcc", "-O2", "-g", "-gsplit-dwarf", "-c", NAMES / "inlining.c", cwd=folder)
    tool("gcc", "inlining.o", "-o", "app", cwd=folder)
    return folder / "app"


@pytest.mark.unsanitized
@pytest.mark.parametrize("kind", ["fifo", "device"])
def test_no_fifo_or_device_is_opened_for_debug_information(cairn, compiled, folder, kind):
    app = build_split(folder)
    addresses = as_input(addresses_in(app, "mid"))
    for name in ("one", "two"):
        shutil.copy(compiled("names/inlining.c"), folder / name)
    strip_apart(app, folder / "bare", folder / "bare.debug")
    tool("objcopy", "--add-gnu-debuglink=bare.debug", "bare", cwd=folder)
    tool("dwz", "-m", "common.debug", "one", "two", cwd=folder)
    by_id = f"{build_id(app)[:2]}/{build_id(app)[2:]}"
    for binary, names in {
        "app": ["inlining.dwo", "app.dwp", "dir/inlining.dwo", f"root{folder}/inlining.dwo"],
        "one": ["common.debug"],
        "bare": ["bare.debug", ".debug/bare.debug", f"dir/.build-id/{by_id}.debug", "dir/any",
                 f"root/usr/lib/debug/.build-id/{by_id}.debug", f".debug/.build-id/{by_id}/debug"],
    }.items():
        traps = [folder / name for name in names]
        for trap in traps:
            lay_trap(trap, kind)
        assert_looked_at_only(cairn, traps, "symbols", "--at", binary, "--debug-dir", "dir",
                              "--sysroot", "root", input=addresses, env={"HOME": str(folder)})


@pytest.mark.unsanitized
@pytest.mark.parametrize("kind", ["fifo", "device"])
def test_no_fifo_or_device_is_opened_for_a_profiles_binary_or_source(cairn, folder, kind):
    program, source = record_claiming(cairn, folder / "source.c"), folder / "source.c"
    lay_trap(source, kind)
    assert_looked_at_only(cairn, [source], "view", "-o", "page.html", "--include", "source")
    lay_trap(program, kind)
    assert_looked_at_only(cairn, [program, source], "annotate", "main")


@pytest.mark.unsanitized
@pytest.mark.parametrize("name", ["inlining.dwo", "app"])
def test_a_file_may_shrink_between_any_two_reads(cairn, compiled, folder, name):
    app, victim = build_split(folder), folder / name
    whole, addresses = victim.read_bytes(), as_input(addresses_in(app, "mid"))
    shrinker = compiled("shrink_on_read.c", "-shared", "-fPIC")
    outputs = []
    while not outputs or not victim.stat().st_size:
        victim.write_bytes(whole)
        result = cairn.run("symbols", "--at", app, input=addresses, status=None, env={
            "LD_PRELOAD": shrinker, "SHRINK_PATH": victim, "SHRINK_TO": "0",
            "SHRINK_AFTER_READS": str(len(outputs) + 1)})
        assert result.returncode in (0, 1), len(outputs)
        outputs.append((result.stdout, result.stderr))
    assert "twist" in outputs[-1][0] and any("twist" not in text for text, _ in outputs)
    assert all(text == outputs[-1][0] or messages for text, messages in outputs)


def test_a_debug_file_that_is_one_huge_hole_is_checked_at_once(cairn, compiled, folder):
    whole = compiled("names/inlining.c", "-Wl,--build-id=none")
    addresses, debug_file = addresses_in(whole, "mid"), folder / "app.debug"
    strip_apart(whole, folder / "app", debug_file)
    with open(debug_file, "r+b") as file:
        file.seek(3 << 20)
        file.write(b"between two holes")
        file.truncate(5 << 20)
    tool("objcopy", "--add-gnu-debuglink=app.debug", "app", cwd=folder)
    assert named(cairn, "app", addresses) == named(cairn, whole, addresses)
    os.truncate(debug_file, 1 << 40)
    assert "another build" in named(cairn, "app", addresses, timeout=30)[1][0]


@pytest.mark.parametrize("name", [".symtab", ".strtab", ".debug_abbrev"])
def test_a_section_that_is_one_huge_hole_is_not_read(cairn, compiled, folder, name):
    whole = compiled("names/inlining.c")
    offset, size = section_extent(whole, name)
    image = whole.read_bytes()
    extent = struct.pack("<QQ", offset, size)
    assert image.count(extent) == 1
    (folder / "app").write_bytes(image.replace(extent, struct.pack("<QQ", offset, 3 << 30)))
    os.truncate(folder / "app", 4 << 30)
    addresses = as_input(addresses_in(whole, "mid"))
    result = cairn.run("symbols", "--at", "app", input=addresses, timeout=30)
    assert "damaged" in result.stderr


def record_claiming(cairn, source, *flags):
    """Records a program that says that its source is that file, and gives its path."""
    text = (f'#include <time.h>\n#line 1 "{source}"\nint main(void) {{ while (clock() < 30000) '
            "for (volatile int i = 0; i < 100000; i++); }")
    tool("gcc", "-g", "-xc", "-", "-o", "claimant", *flags, input=text, cwd=cairn.folder)
    cairn.record("./claimant")
    return cairn.folder / "claimant"


def shows_secret(cairn, *options):
    in_listing = SECRET in cairn.run("annotate", "main", *options).stdout
    page = cairn.run("view", "-o", "-", "--include", "source", *options).stdout
    blocks = map(base64.b64decode, re.findall(r"H4sI[A-Za-z0-9+/=]+", page))
    assert in_listing == any(SECRET.encode() in gzip.decompress(block) for block in blocks)
    return in_listing


def test_root_does_not_show_a_secret_that_a_program_calls_its_source(cairn, folder):
    need_root()
    secret, link = folder / "vault" / "secret", folder / "claimed.c"
    secret.parent.mkdir()
    secret.write_text(SECRET)
    link.symlink_to(secret)
    record_claiming(cairn, link)
    assert shows_secret(cairn)
    for closed, mode in ((secret, 0o644), (secret.parent, 0o755)):
        closed.chmod(mode & 0o700)
        assert not shows_secret(cairn) and not shows_secret(cairn, "--debug-dir", ".")
        closed.chmod(mode)
    secret.chmod(0o600)
    secret.rename(link)
    assert shows_secret(cairn)


def test_a_link_does_not_lead_out_of_a_sysroot(cairn, folder):
    program = record_claiming(cairn, "none.c", "-Wl,--build-id=none")
    outside, inside = folder / "outside", folder / f"root{folder}"
    inside.mkdir(parents=True)
    program.rename(outside)
    (inside / "claimant").symlink_to(outside)
    arguments = "annotate", "main", "--asm", "--sysroot", "root"
    assert "0x" not in cairn.run(*arguments, status=None).stdout
    outside.rename(inside / "outside")
    assert "0x" in cairn.run(*arguments).stdout


@pytest.mark.unsanitized
def test_a_path_inside_a_root_is_tried_again_when_the_kernel_asks(cairn, folder):
    """It does at a "..", if anything on the machine was renamed meanwhile."""
    record_claiming(cairn, "/claimed.c")
    (folder / "root").mkdir()
    (folder / "root" / "kept.c").write_text(SECRET)
    (folder / "root" / "claimed.c").symlink_to("/../kept.c")
    command = [need_program("strace"), "-fo", "calls", "-e", "inject=openat2:error=EAGAIN:when=1+2",
               cairn.path, "annotate", "main", "--sysroot", "root"]
    assert SECRET in tool(*command, cwd=folder)


@pytest.mark.parametrize("kind", ["fifo", "device", "link", "hole"])
def test_a_containers_map_and_debug_file_do_not_hold_up_or_mislead(cairn, compiled, folder, kind):
    need_root()
    root, outside = folder / "root", folder / "outside.map"
    (root / "tmp").mkdir(parents=True)
    strip_apart(compiled("recording/generated.c", "-static"), root / "app", root / "app.debug")
    tool("objcopy", "--add-gnu-debuglink=app.debug", "app", cwd=root)
    (root / "app.debug").unlink()
    with running(need_program("chroot"), root, "/app") as target:
        outside.write_text(target.stdout.readline().strip() + " 1000 canary\n")
        for trap in (root / f"tmp/perf-{target.pid}.map", root / "app.debug"):
            if kind == "link":
                trap.symlink_to(outside)
            elif kind == "hole":
                trap.touch()
                os.truncate(trap, 1 << 40)
            else:
                lay_trap(trap, kind)
        with recording(cairn, "-p", target.pid) as recorder:
            proceed(target)
            finish(recorder)
    stacks = cairn.stacks()
    assert samples_in(stacks, "[jit]_[j]") > 50
    assert not samples_in(stacks, "canary_[j]") and not samples_in(stacks, *MAIN)


@pytest.mark.parametrize("name", ["any.cairn", None])
def test_a_link_to_a_fifo_in_a_folder_of_profiles_is_not_opened(cairn, folder, name):
    cairn.record("--every", 60, "-o", "intervals", "true")
    (interval,) = (folder / "intervals").glob("*.cairn")
    interval.unlink()
    os.mkfifo(folder / "fifo")
    interval.with_name(name or interval.name).symlink_to(folder / "fifo")
    assert "is no regular file" in cairn.run("info", "intervals", status=1, timeout=30).stderr


def plant_link(path, target):
    path.symlink_to(target)
    os.lchown(path, NOBODY, NOBODY)


@pytest.fixture
def vault(folder):
    """A folder of root's, with one file."""
    need_root()
    path = folder / "vault"
    path.mkdir(0o755)
    (path / "canary").write_text(SECRET)
    yield path
    assert [(file.name, file.read_text(), file.stat().st_uid) for file in path.iterdir()] == [
        ("canary", SECRET, 0)]


@pytest.mark.parametrize("target, output", [("vault/canary", "link"), ("vault/new", "link"),
                                            ("vault", "link/canary"), ("vault", "link/new")])
def test_root_does_not_write_through_a_users_link(cairn, folder, vault, target, output):
    plant_link(folder / "link", folder / target)
    (folder / "own.folded").write_text("main 1\n")
    for line in (cairn.refusal("record", "-o", output, "true", env=under_sudo(), status=125),
                 cairn.refusal("record", "--every", 5, "-o", output, "true", status=125),
                 cairn.refusal("export", "-f", "folded", "-o", output, "own.folded"),
                 cairn.refusal("view", "-o", output, "own.folded")):
        assert f"cannot write {output}: another user's link" in line


def test_a_users_link_to_the_users_own_folder_is_followed(cairn, folder, vault, shares):
    home = folder / "home"
    home.mkdir()
    os.chown(home, NOBODY, NOBODY)
    plant_link(folder / "profile.cairn", "home/kept.cairn")
    plant_link(home / "kept.cairn.old", vault / "canary")
    for _ in range(2):  # an empty recording would not displace one with a sample
        cairn.record(shares, 30, env=under_sudo())
    assert {(file.name, file.is_symlink(), file.stat().st_uid) for file in home.iterdir()} == {
        ("kept.cairn", False, NOBODY), ("kept.cairn.old", False, NOBODY)}


def test_the_folder_decides_whether_a_users_link_may_replace_a_file(cairn, folder):
    need_root()
    (folder / "own.folded").write_text("main 1\n")
    (folder / "there").mkdir(0o755)
    plant_link(folder / "link", "there")
    output, kept = folder / "there" / "out", folder / "there" / "out.old"
    output.write_text("earlier")
    kept.write_text(SECRET)
    os.chown(output, NOBODY, NOBODY)
    assert "another user's link" in cairn.refusal("record", "-o", "link/out", "true", status=125)
    assert kept.read_text() == SECRET

    os.chown(folder / "there", NOBODY, NOBODY)
    os.chown(output, 0, 0)
    cairn.run("export", "-f", "folded", "-o", "link/out", "own.folded")
    assert output.read_text() == "main 1\n"


@pytest.mark.parametrize("is_deleted", [False, True])
def test_a_file_that_is_named_by_its_descriptor_is_not_replaced(cairn, folder, is_deleted):
    (folder / "own.folded").write_text("main 1\n")
    with open(folder / "log", "a+") as log:
        print("earlier", file=log, flush=True)
        if is_deleted:
            os.unlink(log.name)
        subprocess.run([cairn.path, "export", "-f", "folded", "-o", "/dev/stdout", "own.folded"],
                       cwd=folder, stdout=log, check=True)
        log.seek(0)
        assert log.read() == "earlier\nmain 1\n"


def test_a_folder_that_turns_into_a_link_meanwhile_redirects_nothing(cairn, folder, vault):
    (folder / "out").mkdir()
    (folder / "out" / "canary").write_text("earlier")
    log = folder / "calls"
    log.touch()
    command = [need_program("strace"), "-o", log, "-e", "inject=fchown:signal=STOP:when=1",
               cairn.path, "record", "-o", "out/canary", "true"]
    options = {"cwd": folder, "env": under_sudo(ASAN_OPTIONS="detect_leaks=0")}
    with ended_afterwards(subprocess.Popen(command, **options)) as tracer:
        wait_until(lambda: "stopped by SIGSTOP" in log.read_text())
        (folder / "out").rename(folder / "moved")
        plant_link(folder / "out", vault)
        os.kill(only_child(tracer), signal.SIGCONT)
        assert tracer.wait() == 0
    assert (folder / "moved" / "canary.old").read_text() == "earlier"


def test_root_does_not_wait_at_another_users_fifo(cairn, folder):
    need_root()
    os.mkfifo(folder / "profile.cairn")
    os.chown(folder / "profile.cairn", NOBODY, NOBODY)
    assert "another user's FIFO" in cairn.refusal("record", "true", status=125)
