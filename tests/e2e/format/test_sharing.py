"""Made-up secrets are planted, and sought in all that every writer gives out."""
import hashlib
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from support.binaries import build_id, tool
from support.leaks import formats, holders, holds, written
from support.live import ended_afterwards
from support.machine import BUILD, NOBODY, ROOT, SANITIZED, need_root
from support.program import Cairn
from support.writers import perf_data
from support.writers.pprof_files import FUNCTION, LOCATION, MAPPING, SAMPLE, PprofFile, record

PASSWORD, TOKEN, SONG = "swordfish-alpha", "open-sesame-bravo", "the canary's song"
KERNEL_ADDRESS, USER_ADDRESS = 0xffffffff9a3c5e71, 0x7f12a45b6c79
COMMENT = 13

PAGES = {"html", "view"}
NEED_CODE = {"gmon", "llvm-sample", "symbol-order", "bolt"}  # they refuse without the binary
WITH_COMMAND_LINES = PAGES | {"cairn", "syscap", "diff"}
WITH_TARGET = PAGES | {"cairn", "pprof", "svg", "diff"}


def build(folder, name, *flags):
    (folder / f"{name}.c").write_text(f"""#include <time.h>
        __attribute__((noipa)) void work_of_{name}(long most) {{ /* {SONG} */
            while (clock() < most) for (volatile int i = 0; i < 100000; i++);
        }}
        int main(int count, char **words) {{ work_of_{name}(count > 1 ? 1e9 : 1e5); }}""")
    tool("gcc", "-g", f"{name}.c", "-o", name, *flags, cwd=folder)


@pytest.fixture(scope="module")
def recorded(module_folder):
    """Two running processes, each with a secret of its own."""
    build(module_folder, "alpha")
    build(module_folder, "bravo")
    cairn = Cairn(module_folder)
    with running(module_folder / "alpha", f"--password={PASSWORD}") as alpha, \
            running(module_folder / "bravo", TOKEN) as bravo:
        cairn.record("-d", 1, "-p", alpha.pid, "-p", bravo.pid)
    return cairn


def running(*command):
    return ended_afterwards(subprocess.Popen(command))


def test_arguments_and_source_are_given_out_only_when_asked_for(recorded):
    plain = written(recorded, "profile.cairn")
    assert holders(plain, "work_of_alpha") >= set(plain) - NEED_CODE
    assert holders(plain, "work_of_") == set(plain) - {"gmon"}  # those hold the busier program
    assert not holders(plain, PASSWORD) | holders(plain, TOKEN) | holders(plain, SONG)

    with_arguments = written(recorded, "profile.cairn", "--include", "arguments,objects")
    assert holders(with_arguments, PASSWORD) >= WITH_COMMAND_LINES | WITH_TARGET
    assert not holders(with_arguments, SONG)

    with_source = written(recorded, "profile.cairn", "--include", "source")
    assert holders(with_source, SONG) >= PAGES and not holders(with_source, PASSWORD)


def test_nothing_of_another_process_is_given_out_whatever_is_included(recorded):
    everything = "--include", "arguments", "--include", "source,objects"
    assert holders(written(recorded, "profile.cairn", *everything), TOKEN)
    for selection in ("--process", "alpha"), ("--focus", "work_of_alpha"):
        outputs = written(recorded, "profile.cairn", *selection, *everything)
        assert holders(outputs, PASSWORD) >= WITH_COMMAND_LINES | WITH_TARGET
        assert not holders(outputs, "bravo")


def test_an_export_keeps_the_programs_name_and_the_figures(recorded):
    recorded.run("export", "-o", "shared.cairn")
    target = recorded.json("info", "shared.cairn")["facts"]["target"]
    assert sorted(target.split(", ")) == ["alpha", "bravo"]
    assert recorded.json("report", "--by", "line", "shared.cairn") == \
        recorded.json("report", "--by", "line")
    assert holds((recorded.folder / "shared.cairn").read_bytes(), f"{recorded.folder}/alpha\0")


@pytest.mark.parametrize("options", [[], ["--wall"]])
def test_an_export_keeps_every_other_fact_and_caveat(cairn, options):
    cairn.record(*options, "sleep", 0.1)
    cairn.run("export", "-o", "shared.cairn")
    own, shared = cairn.json("info"), cairn.json("info", "shared.cairn")
    assert shared["facts"] == own["facts"] | {"target": "sleep"} and shared["notes"] == own["notes"]


def test_the_temporary_page_has_all(recorded):
    def page(*options):
        result = recorded.run("view", *options, env={"TMPDIR": str(recorded.folder)})
        return Path(result.stdout.strip()).read_bytes()

    assert holds(page(), PASSWORD) and holds(page(), SONG)
    assert holds(page("--no-source"), PASSWORD) and not holds(page("--no-source"), SONG)


def test_the_library_gives_out_no_more_than_the_program(recorded, compiled):
    exporter = compiled("library/export.c", f"-I{ROOT}/include", BUILD / "libcairn.so",
                        f"-Wl,-rpath,{BUILD}", *["-fsanitize=address,undefined"] * SANITIZED)

    def exported(*arguments):
        return {name: subprocess.check_output([exporter, "profile.cairn", name, *arguments],
                                              cwd=recorded.folder) for name in formats(recorded)}

    plain, all_of_alpha = exported("0"), exported("7", "alpha")
    assert not holders(plain, PASSWORD) | holders(plain, SONG) | holders(all_of_alpha, "bravo")
    assert "svg" in holders(all_of_alpha, PASSWORD) and "html" in holders(all_of_alpha, SONG)


def test_the_recorded_command_is_a_secret_of_its_own_process(cairn, folder):
    build(folder, "alpha")
    cairn.record("--", "sh", "-c", f"./alpha; : {PASSWORD}")
    assert not holders(written(cairn, "profile.cairn"), PASSWORD)
    assert ">sh<" in cairn.run("export", "-f", "svg").stdout
    asked = "profile.cairn", "--include", "arguments"
    assert holders(written(cairn, *asked), PASSWORD) >= WITH_TARGET
    assert not holders(written(cairn, *asked, "--process", "alpha"), PASSWORD)


def commented_pprof():
    file = PprofFile(("cpu", "nanoseconds")).sample(["main"], 1)
    return bytes(file.add(COMMENT, file.string(f"app --password={PASSWORD}")))


def commanded_perf_data():
    file = perf_data.PerfData()
    words = "perf", "record", "app", PASSWORD
    file.features[11] = file.pack("I", len(words)) + b"".join(map(file.string, words))
    return file.file([file.sample(1, 7, chain=[perf_data.USER, 0x1000])])


@pytest.mark.parametrize("make", [commented_pprof, commanded_perf_data])
def test_arguments_that_another_tool_recorded_stay_out(cairn, folder, make):
    (folder / "input").write_bytes(make())
    assert not holders(written(cairn, "input", may_refuse=NEED_CODE), PASSWORD)
    asked = written(cairn, "input", "--include", "arguments", may_refuse=NEED_CODE)
    assert holders(asked, PASSWORD) >= {"pprof", "cairn", "html"}


def as_perf_data(address):
    file = perf_data.PerfData()
    context = perf_data.KERNEL if address == KERNEL_ADDRESS else perf_data.USER
    return file.file([file.sample(1, 7, address, chain=[context, address],
                                  in_kernel=address == KERNEL_ADDRESS)])


def as_pprof(address):
    file = PprofFile(("cpu", "nanoseconds"))
    file.add(MAPPING, record(1, address & ~0xfff, address + 1, address & ~0xfff, file.string("x")))
    file.add(FUNCTION, record(1, file.string("named")))
    file.add(LOCATION, record(1, 1, address, record(1))).add(LOCATION, record(2, 0, address))
    return bytes(file.add(SAMPLE, record([1, 2], 1)))


def as_text(pattern):
    return lambda address: pattern.format(address).encode()


@pytest.mark.parametrize("make", [
    as_perf_data,
    as_pprof,
    as_text("app 7 1.0: 1 cycles:\n\t{:x}\n\t1000 main (/absent/app)\n\n"),
    as_text("app 7 1.0: 1 cycles:\n\t{0:x} 0x{0:x} ([unknown])\n\t1000 main (/absent/app)\n\n"),
    as_text("app;main;0x{:x} 3\n"),
    as_text("app;main;[unknown <{0:X}>];module+0x{0:x};at_{0:x} 3\n"),
], ids=["perf.data", "pprof", "bare", "as a symbol", "folded", "inside a name"])
def test_no_kernel_address_is_given_out(cairn, folder, make):
    def holders_of(address):
        (folder / "input").write_bytes(make(address))
        everything = "--include", "arguments,source,objects"
        return holders(written(cairn, "input", *everything, may_refuse=NEED_CODE), address)

    assert holders_of(USER_ADDRESS) >= {"cairn", "pprof", "callgrind"}
    assert not holders_of(KERNEL_ADDRESS)


def test_only_kernel_addresses_are_taken_out_of_names(cairn, folder):
    kept = "0xc0123456;ffff0123456789abc;app-ffff0123456789ab;bpf_prog_ffff0123456789ab_f_[k]"
    (folder / "input").write_text(f"app;{kept};0xc0654321_[k] 3\n")
    assert cairn.run("export", "input").stdout == f"app;{kept};[kernel]_[k] 3\n"


def test_a_wrong_word_is_refused_with_the_right_ones(cairn):
    for command in "export", "view", "diff", "record":
        assert "'sauce' is not a choice; use one of arguments, source, objects" in \
            cairn.refusal(command, "--include", "source,sauce", status=None)


def shows_source(cairn, function, profile, *options):
    """In the listing and in the page alike."""
    listing = cairn.run("annotate", function, profile, *options).stdout
    page = cairn.run("view", profile, "-o", "-", "--include", "source", *options, text=False).stdout
    assert holds(page, SONG) == (SONG in listing)
    return SONG in listing


def test_a_profiles_own_word_does_not_vouch_for_a_file(cairn, folder):
    for name in "keys", "keys-public", "elsewhere":
        (folder / name).mkdir()
    key = folder / "keys" / "key.c"
    key.write_text(SONG)
    (folder / "elsewhere" / "key.c").symlink_to(key)
    for path in key, "../keys/key.c", "keys/key.c":
        (folder / "input").write_text(f"app 7 1.0: 1 cycles:\n\t10 main (/bin/sh)\n  {path}:1\n\n")
        for options in ([], ["--debug-dir", "keys"], ["--sysroot", "/"],
                        ["--source-dir", "elsewhere"], ["--source-dir", "keys-public"]):
            assert not shows_source(cairn, "main", "input", *options)
        assert shows_source(cairn, "main", "input", "--source-dir", "keys")


def test_a_binary_vouches_only_with_its_build_id_and_for_the_files_that_it_names(cairn, folder):
    build(folder, "alpha", "-no-pie")
    (folder / "key.c").write_text(f"{SONG}\n" * 5)
    address = int(tool("nm", folder / "alpha").split(" T work_of_alpha")[0].split()[-1], 16)

    def claim(source, identity):
        file = PprofFile(("cpu", "nanoseconds"))
        file.add(MAPPING, record(1, 0x400000, 0x500000, 0, file.string(f"{folder}/alpha"),
                                 file.string(identity), 1, 1, 1))
        file.add(FUNCTION, record(1, file.string("work"), 0, file.string(f"{folder}/{source}")))
        file.add(LOCATION, record(1, 1, address, record(1, 2))).add(SAMPLE, record(1, 1))
        (folder / "input").write_bytes(bytes(file))
        return shows_source(cairn, "work", "input")

    assert claim("alpha.c", build_id(folder / "alpha"))
    assert not claim("key.c", build_id(folder / "alpha"))
    assert not claim("alpha.c", "ab" * 20) and not claim("alpha.c", "")


def test_a_checksum_vouches_once_the_binary_is_gone(cairn, folder):
    build(folder, "alpha")
    cairn.record("./alpha")
    (folder / "alpha").unlink()
    source = folder / "alpha.c"
    checksum = hashlib.sha1(source.read_bytes()).hexdigest()
    assert shows_source(cairn, "work_of_alpha", "profile.cairn")
    assert not holders(written(cairn, "profile.cairn", may_refuse=NEED_CODE), checksum)
    asked = written(cairn, "profile.cairn", "--include", "source", may_refuse=NEED_CODE)
    assert holders(asked, checksum) == {"cairn"}

    (folder / "moved").mkdir()
    source = Path(shutil.move(source, folder / "moved"))
    assert shows_source(cairn, "work_of_alpha", "profile.cairn", "--debug-dir", "moved")
    source.write_text(source.read_text() + "\n")
    assert not shows_source(cairn, "work_of_alpha", "profile.cairn", "--debug-dir", "moved")


@pytest.mark.parametrize("group, mode, folder_mode, is_shown", [
    (0, 0o644, 0o755, True),
    (0, 0o640, 0o755, False),
    (0, 0o644, 0o750, False),
    (NOBODY, 0o640, 0o755, True),
    (NOBODY, 0o604, 0o755, False),
])
def test_a_binary_vouches_only_for_what_its_owner_could_read(cairn, folder, group, mode,
                                                             folder_mode, is_shown):
    need_root()
    (folder / "src").mkdir(folder_mode)
    build(folder / "src", "alpha")
    os.chown(folder / "src/alpha", NOBODY, NOBODY)
    os.chown(folder / "src/alpha.c", 0, group)
    os.chmod(folder / "src/alpha.c", mode)
    cairn.record("src/alpha")
    assert shows_source(cairn, "work_of_alpha", "profile.cairn") == is_shown
    assert (SONG in cairn.run("annotate", "--asm", "work_of_alpha").stdout) == is_shown
