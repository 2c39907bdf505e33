"""Every BPF program passes the verifier, whichever clang built it."""
import re
import subprocess

import pytest

from support.guest import Guest
from support.live import need_bpf
from support.machine import BUILD, ROOT, need_program

pytestmark = [pytest.mark.extended, pytest.mark.unsanitized, pytest.mark.timeout(900)]

COMPILERS = ["clang-14", "clang-19"]
LOADER = BUILD / "tests/tools/load_bpf"
SOURCES = sorted((ROOT / "src").rglob("*.bpf.c"))
PROGRAMS = {name for source in SOURCES
            for name in re.findall(r'^SEC\(".*"\)\nint (\w+)', source.read_text(), re.M)}
OPTIONAL = "after_breakpoint"  # a kernel may refuse to have its functions traced


@pytest.fixture(scope="module")
def objects(module_folder):
    def build(compiler):
        folder = module_folder / compiler
        subprocess.run(["cmake", "-S", ROOT, "-B", folder,
                        f"-DCAIRN_CLANG={need_program(compiler)}"], check=True)
        subprocess.run(["cmake", "--build", folder, "--target", "cairn_bpf"], check=True)
        return sorted(folder.glob("generated/*.o"))

    return {compiler: build(compiler) for compiler in COMPILERS}


@pytest.fixture(scope="module", params=["first", "recent"])
def steps(module_folder, objects, request):
    guest = Guest("amd64", module_folder / request.param, recent=request.param == "recent")
    guest.install(LOADER)
    for compiler, paths in objects.items():
        for path in paths:
            guest.copy(path, f"{compiler}/{path.name}")
    return guest.run({compiler: f"load_bpf /{compiler}/*" for compiler in COMPILERS}, seconds=600)


@pytest.mark.parametrize("compiler", COMPILERS)
def test_under_debians_kernels(steps, compiler):
    assert set(steps[compiler].check().stdout.split()) == PROGRAMS > {"on_switch"}


@pytest.mark.parametrize("compiler", COMPILERS)
def test_under_this_kernel(cairn, objects, compiler):
    need_bpf(cairn)
    result = subprocess.run([LOADER, f"-{OPTIONAL}", *objects[compiler]], capture_output=True,
                            text=True)
    assert result.returncode == 0, result.stderr[-3000:]
    assert set(result.stdout.split()) == PROGRAMS - {OPTIONAL}
