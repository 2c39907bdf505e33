"""The page in real browsers. Each test of web/tests is one here; they share a running browser."""
import json
import os
import re
import shutil
import subprocess
import sys

import pytest

from rigs import boards
from support.firmware import scheduler
from support.live import need_bpf, running
from support.machine import BUILD, ROOT, need_program
from support.program import Cairn

pytestmark = [pytest.mark.extended, pytest.mark.unsanitized]

WEB = ROOT / "web"
NAMES = [name for path in sorted(WEB.glob("tests/*.test.ts"))
         for name in re.findall(r'^test\(\s*"(.+)",', path.read_text(), re.MULTILINE)]

# Firefox's driver cannot change the system's theme.
FIREFOX_NAMES = [name for name in NAMES if not name.startswith("the theme follows the system")]

# The fixture that a test needs, by words in its name.
RECORDINGS = {"real recording": "recording", "real waits": "waiting", "real heap": "heap",
              "two heaps": "heaps",
              "real firmware": "firmware", "real Python": "python", "real locks": "latency",
              "real spans": "latency", "real marks": "latency", "real peers": "latency"}

# The second level of dispatch is the inner `run` under `plan`; a lesser path calls `run` too.
NESTED = """main;serve 20
main;serve;query 200
main;serve;query;plan 100
main;serve;query;plan;run;run;scan 300
main;serve;query;plan;run;run;sort 300
main;serve;query;log;run;scan 5
main;serve;write 600
"""


def write_profiles(folder):
    source = folder / "shop.c"
    source.write_text("".join(f"<b>line {line}</b>\n" for line in range(1, 130)))
    for variant in "shop", "slow", "coarse":
        command = [BUILD / "tests" / "tools" / "viewer_fixture", source, variant]
        (folder / f"{variant}.cairn").write_bytes(subprocess.check_output(command))
    (folder / "fractions.folded").write_text("main;a 1.5\nmain;a;b 0.25\nmain 2\n")
    (folder / "nested.folded").write_text(NESTED)


@pytest.fixture(scope="module")
def recording(module_folder):
    """The example server, as recorded.cairn."""
    sources = sorted(ROOT.glob("examples/server/*.c"))
    subprocess.run([need_program("gcc"), "-O2", "-g", *sources, "-o", "server"], check=True,
                   cwd=module_folder)
    Cairn(module_folder).record("-o", "recorded.cairn", "--", "./server", "1")


@pytest.fixture(scope="module")
def waiting(module_folder, compiled):
    """A pool of idle threads, as waiting.cairn, and lightly used ones, as workers.cairn."""
    workers = compiled("waiting/workers.c", "-pthread")
    Cairn(module_folder).record("--wall", "-o", "workers.cairn", workers)
    pool = compiled("waiting/pool.c", "-pthread")
    with running(pool, 3, 0, 60000) as target:
        Cairn(module_folder).record("--wall", "-o", "waiting.cairn", "-d", 1, "-p", target.pid)


@pytest.fixture(scope="module")
def heap(module_folder, compiled):
    """A heap that grows, with a spike a third of the way, as the intervals of the folder `heap`."""
    program = compiled("heap/allocations.c", "-pthread")
    Cairn(module_folder).record("--heap", "--every", 0.3, "-o", "heap", program, "phases", 100)


@pytest.fixture(scope="module")
def heaps(module_folder, compiled):
    """Two sampled heaps, of which that of the process `short` ends sooner, as heaps.cairn."""
    program = compiled("heap/allocations.c", "-pthread")
    shutil.copy(program, module_folder / "short")
    Cairn(module_folder).record("--heap", "--heap-period", "64K", "-o", "heaps.cairn", "--",
                                "sh", "-c", f"./short phases 6 & {program} phases 30; wait")


@pytest.fixture(scope="module")
def firmware(module_folder):
    """Tasks, of which one is idle, as firmware.cairn."""
    elf = scheduler("m3", "freertos", module_folder)
    with boards.qemu("m3", elf, module_folder) as address:
        Cairn(module_folder).run("record", "--gdb", address, "--elf", elf, "-d", 0.5,
                                 "-o", "firmware.cairn")


@pytest.fixture(scope="module")
def latency(module_folder, compiled):
    """Waits for locks and for peers, requests of which some are slow, and marks."""
    cairn = Cairn(module_folder)
    need_bpf(cairn)
    blockers, calls = (compiled(f"latency/{name}.c", "-pthread") for name in ("blockers", "calls"))
    for story in "chain", "peers":
        cairn.record("--wall", "-o", f"{story}.cairn", blockers, story)
    cairn.record("--wall", "--span", "handle", "-o", "requests.cairn", calls, "requests", 100)
    cairn.record("-o", "marked.cairn", compiled("latency/marked.c", f"-I{ROOT}/include"))


@pytest.fixture(scope="module")
def python(module_folder):
    script = "import zlib\ndef pack(): zlib.compress(bytes(30_000_000))\npack()"
    Cairn(module_folder).record("-o", "python.cairn", "--", sys.executable, "-c", script)


@pytest.fixture(scope="module")
def browser(module_folder, request):
    need_program(request.param)
    if not shutil.which("node") or not (WEB / "node_modules" / "playwright-core").is_dir():
        pytest.skip("playwright-core is not installed; scripts/tools/viewer gets it")
    write_profiles(module_folder)
    driver = module_folder / "driver.cjs"
    subprocess.run([need_program("esbuild"), WEB / "tests" / "main.ts", "--bundle",
                    "--platform=node", "--external:playwright-core", "--sourcemap=inline",
                    "--log-level=warning", f"--outfile={driver}"], check=True)
    with subprocess.Popen(["node", "--enable-source-maps", driver, BUILD / "cairn", module_folder,
                           request.param],
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True,
                          env={**os.environ, "NODE_PATH": str(WEB / "node_modules")}) as process:
        yield process


def check(browser, request, name):
    for words, fixture in RECORDINGS.items():
        if words in name:
            request.getfixturevalue(fixture)
    print(name, file=browser.stdin, flush=True)
    faults = json.loads(browser.stdout.readline())
    if faults:
        pytest.fail("\n".join(faults), pytrace=False)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("browser", ["chromium"], indirect=True)
def test_page(browser, request, name):
    check(browser, request, name)


@pytest.mark.parametrize("name", FIREFOX_NAMES)
@pytest.mark.parametrize("browser", ["firefox-esr"], indirect=True)
def test_page_in_another_browser(browser, request, name):
    check(browser, request, name)
