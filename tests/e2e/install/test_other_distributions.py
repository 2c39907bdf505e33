"""The build, against headers that are laid out as on other distributions."""
import json
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from support.installed import output_of
from support.machine import BUILD, ROOT, need_program
from support.marks import slow

pytestmark = pytest.mark.unsanitized

INCLUDE = Path("/usr/include")
MULTIARCH = output_of("gcc", "-print-multiarch").strip()


def configure(folder, *options):
    """Gives its warnings, and the command that compiles each source."""
    result = subprocess.run(["cmake", "-S", ROOT, "-B", folder / "build", *options],
                            capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    entries = json.loads((folder / "build/compile_commands.json").read_text())
    return " ".join(result.stderr.split()), {
        Path(entry["file"]): shlex.split(entry["command"]) for entry in entries}


def flags_of(command):
    return command[:command.index("-o")]


def linked_headers(folder, keeps):
    """Those of this machine's headers that pass a test, in a folder of their own."""
    (folder / "include").mkdir()
    found = {path.name: path for path in [*INCLUDE.iterdir(), *(INCLUDE / MULTIARCH).iterdir()]}
    for name in filter(keeps, found):
        (folder / "include" / name).symlink_to(found[name])
    return folder / "include"


@pytest.mark.parametrize("major, has_bpf", [slow(None, False), (0, False), slow(1, True)])
def test_an_old_libbpf_is_left_out_with_a_warning(folder, major, has_bpf):
    (folder / "bpf").mkdir()
    if major is not None:
        (folder / "bpf/libbpf_version.h").write_text(f"#define LIBBPF_MAJOR_VERSION {major}\n")
    warnings, commands = configure(folder, f"-DCAIRN_libbpf_dev_INCLUDE={folder}")
    names = {source.name for source in commands}
    assert ("Building without BPF, because libbpf is older than 1.0" not in warnings) == has_bpf
    assert ("sample_program.c" in names) == ("sample_program_stub.c" not in names) == has_bpf


def test_demangle_h_outside_a_folder_of_libibertys(folder):
    headers = linked_headers(folder, lambda name: name != "libiberty")
    for name in ("demangle.h", "libiberty.h", "ansidecl.h"):
        shutil.copy(INCLUDE / "libiberty" / name, headers)
    _, commands = configure(folder, f"-DCMAKE_IGNORE_PATH={INCLUDE};{INCLUDE / MULTIARCH}",
                            f"-DCMAKE_INCLUDE_PATH={headers}")
    source = ROOT / "src/elf/symbols/demangle.c"
    compilers_own = output_of("gcc", "-print-file-name=include").strip()
    assert f"{headers}/demangle.h" in output_of(
        *flags_of(commands[source]), "-nostdinc", "-isystem", compilers_own, "-M", source)


@pytest.mark.extended
def test_every_source_compiles_against_musl(folder):
    """Debian has no libraries for musl, so nothing is linked."""
    of_glibc = {Path(path).name for path in output_of("dpkg-query", "-L", "libc6-dev").split()}
    headers = linked_headers(folder, lambda name: name not in of_glibc)
    _, commands = configure(
        folder, f"-DCMAKE_C_COMPILER={need_program('musl-gcc')}", "-DCAIRN_WERROR=ON",
        f"-DCMAKE_IGNORE_PATH={INCLUDE};{INCLUDE / MULTIARCH}", f"-DCMAKE_INCLUDE_PATH={headers}",
        f"-DCMAKE_LIBRARY_PATH=/usr/lib/{MULTIARCH}")
    by_flags = {}
    for source, command in commands.items():
        if source.is_relative_to(ROOT / "src"):
            by_flags.setdefault(tuple(flags_of(command)), []).append(source)
    assert ROOT / "src/cli/main.c" in commands
    for flags, sources in by_flags.items():
        output_of(*flags, "-idirafter", headers, "-isystem", BUILD / "generated", "-fsyntax-only",
                  *sources)
