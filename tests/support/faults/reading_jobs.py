"""A call of every command, reader and writer that needs no recording, with the files for it."""
import gzip
import json
import re
import shutil

from support.binaries import NAMES, as_input, build_id, functions, strip_apart, tool
from support.machine import ROOT
from support.program import Cairn
from support.writers import json_profiles
from support.writers import perf_data as pd
from support.writers.made_up_recording import shop
from support.writers.scripted import Sample, script_of
from support.writers.snapshot import Snapshot

FIXTURE = ROOT / "tests/fixtures/version-1.cairn"
WRITTEN = ["cairn", "folded", "pprof", "firefox", "speedscope", "callgrind", "syscap", "svg",
           "otlp", "html"]
LINES = "report --by line --json"
OUTPUT = "out"

# After "<" stands the file that comes through a pipe. Each runs in a folder beside "in".
COMMANDS = {
    "help": "export --help",
    "info": "info in/all.cairn",
    "info_json": "info --json in/all.cairn",
    "report": "report in/all.cairn",
    "report_by_line": "report --by line in/all.cairn",
    "report_by_root": "report --by root in/server.txt",
    "tree": "tree in/all.cairn",
    "inverted_tree": "tree --invert --json in/all.cairn",
    "samples": "samples in/all.cairn",
    "samples_json": "samples --json in/all.cairn",
    "callers": "callers _Z1f2@m0 --focus _Z1f* --hide _Z1f4 --process renamed in/all.cairn",
    "selection": "report --ignore put --thread 100 --from 1ms --no-kernel in/server.txt",
    "roots": "roots in/server.txt",
    "exact_roots": "roots --exact --json in/server.txt",
    "diff": "diff in/server.txt in/script.txt",
    "diff_page": "diff -o out.html in/server.txt in/script.txt",
    "diff_runs": "diff --by root --markdown in/server.txt in/script.txt --vs in/server.txt",
    "diff_modules": "diff --by module --json in/server.txt --vs in/script.txt in/server.txt",
    "diff_spans": "diff --by span in/shop.cairn in/shop.cairn --vs in/shop.cairn in/shop.cairn",
    "heap": "heap in/shop.cairn",
    "heap_json": "heap --json --to 20ms in/shop.cairn",
    "waits": "waits in/shop.cairn",
    "wait_chain": "waits --longest --slower-than 3ms in/shop.cairn",
    "waits_json": "waits --json in/shop.cairn",
    "spans": "spans --longest in/shop.cairn",
    "spans_json": "spans --json --span handle --slower-than 4ms in/shop.cairn",
    "labels": "report --by label:order --where order=60 --no-native in/shop.cairn",
    "view_all_modes": "view -o out.html in/shop.cairn",
    "annotate": "annotate mid --elf in/app in/app.addresses",
    "view": "view -o out.html --include source --elf in/app in/app.addresses",
    "symbols": "symbols in/app",
    "merge": "export -f cairn -o out in/folder in/all.pb.gz",
}
WRITERS = {
    **{name: f"export -f {name} -o out in/all.cairn" for name in WRITTEN},
    "gmon": "export -f gmon -o out --elf in/app in/app.addresses",
    **{name: f"export -f {name} -o out --elf in/app in/app.addresses"
       for name in ("llvm-sample", "symbol-order", "bolt")},
    "otlp_labels": "export -f otlp -o out --include objects in/shop.cairn",
    "gzip": "export -o out.folded.gz in/all.cairn",
    "syscap_stream": "export -f syscap -o out in/all.syscap",
}
READERS = {
    "folded": "export in/all.folded",
    "utf16": "export in/wide.folded",
    "dtrace": "export in/dtrace.txt",
    "perf_script": "export - < in/script.txt.gz",
    "pprof": "export in/all.pb.gz",
    "syscap": "export in/all.syscap",
    "piped_syscap": "export - < in/all.syscap",
    "perf_data": "export --no-inline in/perf.data",
    "piped_perf_data": "export --no-inline - < in/perf.data",
    "perf_zstd": "export --no-inline - < in/perf.zstd",
    "perf_folder": "export --no-inline in/perf.folder",
    "firefox": "export in/all.json",
    "gecko": "export in/gecko.json",
    "speedscope": "export in/all.speedscope.json",
    "cpuprofile": "export in/v8.json",
    "zstd": "export in/script.txt.zst",
    "xz": "export in/all.pb.gz.xz",
    "gmon": "export --elf in/app in/gmon.out",
    "addresses": f"{LINES} --elf in/app in/app.addresses",
    "swo": "export --elf in/app in/app.swo",
}
NAMING = {
    "debug_link": "symbols --at in/linked < in/app.addresses",
    "debug_dir": f"{LINES} --debug-dir in/debug in/nameless.cairn",
    "search_by_chance": f"{LINES} --debug-dir in/heap in/nameless.cairn",
    "split_dwarf": "symbols --at in/split < in/app.addresses",
    "dwz": "symbols --at in/dwz < in/app.addresses",
    "cpp": "symbols --at --json in/cpp < in/cpp.addresses",
    "cold_part": "report --elf in/cold in/cold.addresses",
    "mini_debug_info": "symbols in/mini",
}
JOBS = {**COMMANDS, **{f"write_{name}": call for name, call in WRITERS.items()},
        **{f"read_{name}": call for name, call in READERS.items()}, **NAMING}


def export(folder, output, *arguments):
    Cairn(folder).run("export", "-o", output, *arguments)


def make_texts(folder):
    shutil.copy(FIXTURE, folder / "all.cairn")
    for name in "all.folded", "all.pb.gz", "all.syscap", "all.json", "all.speedscope.json":
        export(folder, name, FIXTURE)
    (folder / "folder").mkdir()
    for name in "1.cairn", "2.cairn":
        shutil.copy(FIXTURE, folder / "folder" / name)
    (folder / "shop.cairn").write_bytes(shop())
    (folder / "gecko.json").write_text(json.dumps(json_profiles.gecko()))
    (folder / "v8.json").write_text(json.dumps(json_profiles.cpuprofile()))
    (folder / "wide.folded").write_text("a;b_[i] 1.5\r\nc 1\r\n", encoding="utf-16")
    (folder / "dtrace.txt").write_text("  sh\n\tunix`f+0x1\n\n\tsh`_$LT$a$GT$::g+0x2\n\t3\n")
    stacks = [("main", "loop", name, "k_read") for name in ("get", "put", "_ZN2db4scanEi")]
    (folder / "server.txt").write_text(script_of(map(Sample, stacks * 20)))
    script = script_of(Sample(stack, tid) for tid, stack in enumerate(stacks[:2] * 2, 100))
    (folder / "script.txt").write_text(script)
    (folder / "script.txt.gz").write_bytes(gzip.compress(script.encode()))
    tool("zstd", "-q", folder / "script.txt")
    tool("xz", "-0k", folder / "all.pb.gz")


def make_programs(folder, compiled):
    shutil.copy(compiled("names/inlining.c"), folder / "app")
    shutil.copy(compiled("names/namesakes.cpp", compiler="g++"), folder / "cpp")
    source = "void abort(void); int main(int count) { if (count > 9) abort(); return 0; }"
    tool("gcc", "-O2", "-xc", "-", "-o", "cold", input=source, cwd=folder)
    for name in "app", "cpp", "cold":
        starts = [start + size // 2 for _, start, size in functions(folder / name)]
        (folder / f"{name}.addresses").write_text(as_input(starts))
    swo = (b"\x17" + start.to_bytes(4, "little") for _, start, _ in functions(folder / "app"))
    (folder / "app.swo").write_bytes(b"\0\0\0\0\0\x80" + b"".join(swo) * 4)
    export(folder, "gmon.out", "-f", "gmon", "--elf", "app", "app.addresses")


def make_debug_files(folder):
    identity = build_id(folder / "app")
    debug_file = folder / "debug/.build-id" / identity[:2] / f"{identity[2:]}.debug"
    strip_apart(folder / "app", folder / "bare", debug_file)
    export(folder, "nameless.cairn", "--elf", "bare", "app.addresses")
    (folder / "heap").mkdir()
    tool("objcopy", "--compress-debug-sections=zstd", debug_file, folder / "heap/any")
    tool("objcopy", "--compress-debug-sections=zlib", debug_file, folder / "linked.debug")
    tool("objcopy", "--add-gnu-debuglink=linked.debug", "bare", "linked", cwd=folder)
    tool("objcopy", "--strip-debug", debug_file, folder / "table")
    tool("xz", "-0", folder / "table")
    tool("objcopy", "--add-section", ".gnu_debugdata=table.xz", "bare", "mini", cwd=folder)
    tool("gcc", "-O2", "-g", "-gsplit-dwarf", NAMES / "inlining.c", "-o", "split", cwd=folder)
    for name in "dwz", "twin":
        shutil.copy(folder / "app", folder / name)
    tool("dwz", "-m", "common.debug", "dwz", "twin", cwd=folder)


def make_perf_data(folder, snapshot):
    perf = pd.PerfData(pd.Event(fields=pd.USUAL | pd.CALLCHAIN | pd.REGS | pd.STACK))
    # The C library's debug file, where it is installed, would only make the trials slow.
    own = [m for m in snapshot.code if "/libc" not in m.path]
    records = [perf.name(1, 7, "snapshot", is_exec=True),
               *(perf.mapping(1, 7, m.start, m.end, m.offset, m.path, m.inode) for m in own),
               perf.task(7, 2, 8, 7), perf.mapping(3, 8, 0x1000, 0x2000, 0, "//anon"),
               *(perf.sample(4, pid, snapshot.pc, registers=snapshot.registers,
                             stack=snapshot.stack) for pid in (7, 8)),
               perf.sample(5, 8, chain=[pd.KERNEL, 2**64 - 2**30, pd.USER, 0x1010])]
    (folder / "perf.data").write_bytes(perf.file(records))
    (folder / "perf.zstd").write_bytes(perf.pipe(perf.compressed(records, 81)))
    perf.folder(folder / "perf.folder", records[:1], records[1:-1], records[-1:])


def make_inputs(folder, compiled):
    make_texts(folder)
    make_programs(folder, compiled)
    make_debug_files(folder)
    make_perf_data(folder, Snapshot(compiled))
    return folder


class Job:
    """A call as in JOBS. The first run is to lack nothing. Each finds an earlier output file."""

    EARLIER = b"an earlier result"

    def __init__(self, cairn, inputs, call):
        self.cairn = cairn
        self.whole = None
        (cairn.folder / "in").symlink_to(inputs)
        call, _, piped = call.partition(" < ")
        self.arguments = call.split()
        self.input = (cairn.folder / piped).read_bytes() if piped else b""
        self.output = next((cairn.folder / word for word in self.arguments
                            if word.startswith(OUTPUT)), None)

    def run(self, **options):
        """The process's result, with what it made as `product`. No failure may damage the file."""
        if self.output:
            self.output.write_bytes(self.EARLIER)
        result = self.cairn.run(*self.arguments, status=None, text=False, input=self.input,
                                **options)
        result.product = self.output.read_bytes() if self.output else result.stdout
        self.whole = self.whole or result
        if self.output and result.returncode:
            assert result.product in (self.EARLIER, self.whole.product), result.stderr
        assert not list(self.cairn.folder.glob(".*"))
        return result

    def is_same_or_blames(self, result, cause):
        """Whether a run gave the first one's result, or has only new messages that match."""
        news = set(result.stderr.splitlines()) - set(self.whole.stderr.splitlines())
        if not news:
            return result.returncode == 0 and result.product == self.whole.product
        return result.returncode in (0, 1) and all(re.match(b"cairn: .*" + cause, n) for n in news)
