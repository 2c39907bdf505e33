"""Each export, read by the program that it is for."""
import json
import os
import re
import resource
import signal
import subprocess
import time
from collections import Counter
from datetime import datetime
from xml.etree import ElementTree

import pytest

from support.machine import TOOLS, need_conda_program, need_program
from support.program import Cairn
from support.screen import on_terminal
from support.writers.pprof_files import PprofFile, go_pprof, go_pprof_totals

FORMATS = ["folded", "pprof", "firefox", "speedscope", "callgrind", "svg"]
SVG = "{http://www.w3.org/2000/svg}"

# Time: main 10 ms, of which walk 7 and the inlined step 3. Faults: 5, in walk.
SCRIPT = """\
app 7/7 [000] 5.000: 3000000 cpu-clock:
\t10 step (inlined)
  step.h:4
\t10 walk (/bin/app)
  app.c:12
\t20 walk (/bin/app)
  app.c:13
\t30 main (/bin/app)
  app.c:20

app 7/7 [000] 5.003: 4000000 cpu-clock:
\tffffffff81000010 read ([kernel.kallsyms])
\t20 walk (/bin/app)
  app.c:13
\t30 main (/bin/app)
  app.c:20

pool 7/8 [001] 5.004: 3000000 cpu-clock:
\t30 main (/bin/app)
  app.c:20

app 7/7 [000] 5.005: 5 page-faults:
\t20 walk (/bin/app)
  app.c:13
\t30 main (/bin/app)
  app.c:20

"""
HOSTILE = ["f<[u8; 2]>", "</script><script>x()", "]]>&amp;\"'", "a\nfn=b 1", "\x1b[31m", "\udcff",
           "(1)", "# c"]


@pytest.fixture(scope="module")
def export(module_folder):
    """Exports one of the sources below, and gives the path of the result."""
    hostile = PprofFile(("samples", "count"))
    for name in HOSTILE:
        hostile.sample([name], 1, labels={"thread": name})
    sources = {
        "script": SCRIPT.encode(),
        "hostile": bytes(hostile),
        "odd": b"main;up 2.5\nmain;down -1\nmain;poll;[blocked] 0.25\n",
        "deep": ";".join(f"f{i}" for i in range(16384)).encode() + b" 7\n",
    }

    def run(source, kind, *options):
        path = module_folder / "-".join([source, kind, *options])
        (module_folder / source).write_bytes(sources[source])
        Cairn(module_folder).run("export", "-f", kind, "-o", path, *options, source)
        return path

    return run


def need_consumer(path):
    path = TOOLS / "consumers" / "node_modules" / path
    if not path.exists():
        pytest.skip(f"{path.name} is not installed; scripts/install-tools gets it")
    return path


@pytest.mark.parametrize("source, totals", [
    ("script", {"cpu-clock_samples/count": 3, "cpu-clock/nanoseconds": 10_000_000,
                "page-faults_samples/count": 1, "page-faults/count": 5}),
    ("hostile", {"samples/count": len(HOSTILE)}),
    ("odd", {"samples/count/100": 175}),
    ("deep", {"samples/count": 7}),
])
def test_pprof_totals(export, source, totals):
    assert go_pprof_totals(export(source, "pprof")) == totals


def test_pprof_finds_lines_inlining_threads_and_the_period(export):
    path = export("script", "pprof")
    assert re.search(r"3ms 30\.00% .* step step\.h:4 \(inline\)", go_pprof(path, "-top", "-lines"))
    assert "3ms, 30.00% of 10ms" in go_pprof(path, "-top", "-tagfocus=thread=pool")
    assert go_pprof(path, "-raw").startswith("PeriodType: cpu-clock nanoseconds\nPeriod: 3000000\n")


def test_pprof_finds_a_recording_s_build_id_time_and_addresses(cairn, folder, compiled):
    program = compiled("inlined_spin.c")
    cairn.record("--", program)
    cairn.run("export", "-o", "out.pb.gz")
    raw = go_pprof(folder / "out.pb.gz", "-raw")
    notes = subprocess.check_output([need_program("readelf"), "-n", program], text=True)
    build_id = re.search(r"Build ID: (\w+)", notes)[1]
    assert re.search(rf"Mappings\n1: \S+ {program} {build_id}", raw)
    start = datetime.fromisoformat(re.search(r"Time: (\S+ [\d:]+)", raw)[1] + "+00:00")
    assert 0 <= time.time() - start.timestamp() < 300
    listing = go_pprof(folder / "out.pb.gz", "-disasm=spin")
    assert re.search(r"[\d.]+ms +[\d.]+ms +\w+: \w+", listing)
    assert cairn.stacks("out.pb.gz") == cairn.stacks()


@pytest.mark.parametrize("source", ["script", "odd", "deep"])
def test_pprof_comes_back_as_it_went(cairn, export, source):
    folded = export(source, "folded").read_text()
    assert cairn.run("export", export(source, "pprof")).stdout == folded


def annotated(path, *options):
    """The first event's costs by function, and the program's totals under ""."""
    command = [need_program("callgrind_annotate"), "--threshold=100", "--auto=no", *options, path]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert result.stderr == ""
    rows = re.findall(r"^ *([\d,]+) .*?  (?:PROGRAM TOTALS|\S+?:(.*?)(?: \[\S+\])?)$",
                      result.stdout, re.MULTILINE)
    return {name: int(cost.replace(",", "")) for cost, name in rows if cost != "0"}


def test_callgrind_costs_count_recursion_once(export):
    path = export("script", "callgrind")
    assert annotated(path) == {"": 10_000_000, "read": 4_000_000, "step": 3_000_000,
                               "main": 3_000_000}
    inclusive = annotated(path, "--inclusive=yes")
    assert (inclusive["main"], inclusive["walk"]) == (10_000_000, 7_000_000)
    assert annotated(path, "--show=page_faults") == {"": 5, "walk": 5}


def test_callgrind_takes_odd_profiles(export):
    assert sorted(annotated(export("hostile", "callgrind")).values()) == [1] * 8 + [8]
    assert annotated(export("odd", "callgrind")) == {"": 275, "up": 250, "[blocked]": 25}
    assert annotated(export("deep", "callgrind")) == {"": 7, "f16383": 7}


@pytest.mark.parametrize("kind", ["speedscope", "callgrind"])
def test_negative_weights_are_not_dropped_in_silence(cairn, kind):
    assert "negative" in cairn.run("export", "-f", kind, "-", input="a;b 2\na;c -1\n").stderr


def speedscope_stacks(path):
    jsonschema = pytest.importorskip("jsonschema", reason="python3-jsonschema is not installed")
    schema = need_consumer("speedscope/dist/release/file-format-schema.json")
    file = json.loads(path.read_text())
    jsonschema.validate(file, json.loads(schema.read_text()))
    stacks = Counter()
    for profile in file["profiles"]:
        assert profile["endValue"] == sum(profile["weights"])
        for stack, weight in zip(profile["samples"], profile["weights"], strict=True):
            names = (file["shared"]["frames"][frame]["name"] for frame in stack)
            stacks[(profile["name"], profile["unit"], *names)] += weight
    return stacks


@pytest.mark.extended
def test_speedscope_files_suit_the_schema(export):
    assert speedscope_stacks(export("script", "speedscope")) == {
        ("app [7]", "nanoseconds", "main", "walk", "walk", "step"): 3_000_000,
        ("app [7]", "nanoseconds", "main", "walk", "read"): 4_000_000,
        ("app: pool [8]", "nanoseconds", "main"): 3_000_000,
        ("app (page-faults) [7]", "none", "main", "walk"): 5,
    }
    assert sorted(speedscope_stacks(export("odd", "speedscope")).values()) == [0.25, 2.5]
    assert [len(stack) for stack in speedscope_stacks(export("deep", "speedscope"))] == [16386]
    names = [stack[-1] for stack in speedscope_stacks(export("hostile", "speedscope"))]
    assert names == [name.replace("\udcff", "\ufffd") for name in HOSTILE]


@pytest.fixture
def firefox(folder):
    """Loads a file in the Firefox Profiler, and gives a way to ask it questions."""
    command = [need_conda_program("node"), need_consumer(".bin/profiler-cli")]
    environment = {**os.environ, "PROFILER_CLI_NO_SYMBOLICATE": "1",
                   "PROFILER_CLI_SESSION_DIR": str(folder / "daemon")}

    def run(*arguments):
        return subprocess.run([*command, *arguments], env=environment, capture_output=True,
                              text=True)

    def ask(*arguments):
        result = run(*arguments, "--session", "test", "--json")
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)

    def load(path):
        # On a busy machine `load` gives up early, while its daemon goes on.
        loading = run("load", path, "--session", "test")
        deadline = time.monotonic() + 90
        while loading.returncode and run("profile", "info", "--session", "test").returncode:
            assert time.monotonic() < deadline, loading.stderr
        return ask

    yield load
    run("stop", "--all")


def firefox_costs(ask, thread):
    answer = ask("thread", "functions", "--thread", thread)
    return {row["name"]: (row["selfSamples"], row["totalSamples"]) for row in answer["functions"]}


@pytest.mark.extended
@pytest.mark.unsanitized
def test_firefox_finds_threads_times_and_inlining(export, firefox):
    ask = firefox(export("script", "firefox"))
    threads = {row["name"]: row["threadHandle"] for row in ask("thread", "list")["threads"]}
    assert firefox_costs(ask, threads["app"]) == {
        "main": (0, 7), "walk": (0, 7), "read": (4, 4), "step": (3, 3)}
    assert firefox_costs(ask, threads["pool"]) == {"main": (3, 3)}
    assert firefox_costs(ask, threads["app (page-faults)"]) == {"main": (0, 5), "walk": (5, 5)}
    tree = ask("thread", "samples-top-down", "--thread", threads["app"])
    assert json.dumps(tree).count('"inlined"') == 1
    assert tree["context"]["rootRange"] == {"start": 0, "end": 8}


@pytest.mark.extended
@pytest.mark.unsanitized
def test_firefox_takes_odd_profiles(cairn, folder, export, firefox):
    sources = [export(name, "folded").with_name(name) for name in ("odd", "hostile", "deep")]
    cairn.run("export", "-o", "all.json.gz", *sources)
    ask = firefox(folder / "all.json.gz")
    assert firefox_costs(ask, "t-2") == {HOSTILE[1]: (1, 1)}
    answer = ask("thread", "functions", "--thread", "t-0", "--min-self", "0.1")
    own = {row["name"]: row["selfSamples"] for row in answer["functions"]}
    assert (own["up"], own["[blocked]"], own["f16383"]) == (2.5, 0.25, 7)


def svg_frames(path):
    """Each frame's tooltip, as its lines."""
    frames = ElementTree.parse(path).find(f"{SVG}svg[@id='frames']")
    return [(frame.find(f"{SVG}title").text.split("\n"), frame) for frame in frames]


def test_svg_widths_are_shares(export):
    frames = svg_frames(export("script", "svg"))
    assert [(tip[0], frame.get("x"), frame.get("width")) for tip, frame in frames] == [
        ("all", "0%", "100%"), ("app", "0%", "100%"), ("main", "0%", "100%"), ("walk", "0%", "70%"),
        ("read", "0%", "40%"), ("walk", "40%", "30%"), ("step", "40%", "30%")]
    assert frames[-1][0] == ["step", "3.00 ms, 30.0%", "app", "inlined"]
    colours = [frame.find(f"{SVG}rect").get("fill") for _, frame in frames]
    assert colours[3] == colours[5] != colours[4]


def test_svg_takes_odd_profiles(export):
    tips = {tip[0]: tip[1] for tip, _ in svg_frames(export("odd", "svg"))}
    assert tips["all"].startswith("1.75 ") and tips["down"].startswith("-1 ")
    assert len(svg_frames(export("deep", "svg"))) == 16385
    names = {tip[0] for tip, _ in svg_frames(export("hostile", "svg", "--title", "<&>"))}
    assert len(names) == len(HOSTILE) + 1 and {*HOSTILE[:3], r"\x1b[31m", r"\xff"} < names


DRIVER = """
<iframe src="graph.svg" width="1000" height="400" onload="drive(contentDocument)"></iframe>
<script>
function drive(page) {
  const frames = [...page.querySelectorAll(".f")];
  const widths = () => frames.map((frame) =>
    Math.round(frame.querySelector("rect").getBoundingClientRect().width / 9.8));
  const click = (element) => element.dispatchEvent(new MouseEvent("click", { bubbles: true }));
  const search = (text) => {
    page.getElementById("search").value = text;
    page.getElementById("search").dispatchEvent(new Event("input"));
    return [page.querySelectorAll(".match").length, page.getElementById("matched").textContent];
  };
  const seen = { found: ["WALK", "^(read|step)$", "(", ""].map(search) };
  click(frames[3].querySelector("rect"));
  seen.walk = widths();
  click(frames[5].querySelector("rect"));
  seen.inner = widths();
  click(page.getElementById("reset"));
  seen.reset = widths();
  document.body.textContent = JSON.stringify(seen);
}
</script>"""


@pytest.mark.extended
@pytest.mark.unsanitized
def test_svg_searches_and_zooms_in_a_browser(folder, export):
    (folder / "graph.svg").write_bytes(export("script", "svg").read_bytes())
    (folder / "driver.html").write_text(DRIVER)
    page = subprocess.run(
        [need_program("chromium"), "--headless", "--no-sandbox", "--disable-gpu", "--dump-dom",
         "--disable-background-networking", "--allow-file-access-from-files",
         f"--user-data-dir={folder}/browser", (folder / "driver.html").as_uri()],
        capture_output=True, text=True, check=True).stdout
    assert json.loads(re.search("<body>(.*)</body>", page, re.DOTALL)[1]) == {
        "found": [[2, "70.0% matched"], [2, "70.0% matched"], [0, "0.0% matched"], [0, ""]],
        "walk": [100, 100, 100, 100, 57, 43, 43],
        "inner": [100, 100, 100, 100, 0, 100, 100],
        "reset": [100, 100, 100, 70, 40, 30, 30],
    }


def test_hostile_names_stay_one_folded_frame(cairn, export):
    stacks = cairn.stacks(export("hostile", "folded"))
    assert [len(stack) for stack in stacks] == [1] * len(HOSTILE)
    assert all(name.isprintable() for name, in stacks)


@pytest.mark.parametrize("kind", FORMATS)
def test_the_same_profile_gives_the_same_bytes(export, kind):
    assert export("script", kind).read_bytes() == export("script", kind).read_bytes() != b""


def allow_only_small_files():
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20, 20))


@pytest.mark.parametrize("kind", FORMATS)
def test_a_failed_export_leaves_things_as_they_were(cairn, folder, kind):
    (folder / "old").write_text("precious")
    for name in "old", "new":
        assert name in cairn.refusal("export", "-f", kind, "-o", name, "-", "--event",
                                     "cpu-clock", input=SCRIPT, preexec_fn=allow_only_small_files)
    cairn.refusal("export", "-f", kind, "-o", "old", "-", input="no profile")
    assert os.listdir(folder) == ["old"] and (folder / "old").read_text() == "precious"


def test_binary_output_is_not_sent_to_a_terminal(cairn, folder):
    (folder / "script").write_text(SCRIPT)
    with on_terminal(cairn, "export", "-f", "pprof", "script") as terminal:
        terminal.finish(2)
    assert re.fullmatch("cairn: .*-o FILE.*\n", terminal.printed)


@pytest.mark.parametrize("option", [["--module", "app"], ["--range", "10", "20"]])
def test_gmons_selections_are_not_ignored_by_other_formats(cairn, option):
    result = cairn.run("export", "-f", "svg", *option, "-", input="a;b 1\n", status=2)
    assert re.search(f"{option[0]} is for (the )?gmon", result.stderr)
