"""Takes ELF files apart with binutils, and asks Cairn and llvm-symbolizer about their addresses."""
import json
import os
import re
import subprocess

from support.machine import PROGRAMS, need_program

NAMES = PROGRAMS / "names"
# The C runtime's start and end, which come without unwind rules on x86-64 or on arm64.
WITHOUT_RULES = {"_init", "_fini", "frame_dummy", "register_tm_clones", "deregister_tm_clones",
                 "__do_global_dtors_aux", "call_weak_fn"}


def tool(name, *arguments, **options):
    command = [need_program(name), *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


def build_id(binary):
    return re.search(r"Build ID: (\w+)", tool("readelf", "-n", binary))[1]


def section_extent(binary, name):
    """Its offset and size in the file."""
    row = re.search(rf"{re.escape(name)} +\w+ +\w+ (\w+) (\w+)", tool("readelf", "-SW", binary))
    return int(row[1], 16), int(row[2], 16)


def functions(binary):
    """(name, address, size) for each function that nm gives a size."""
    rows = map(str.split, tool("nm", "-S", "--defined-only", binary).splitlines())
    return [(r[3], int(r[0], 16), int(r[1], 16)) for r in rows if len(r) == 4 and r[2] in "tTwW"]


def addresses_in(binary, *names):
    """Every address of those functions, or of all."""
    return [
        address
        for name, start, size in functions(binary)
        if not names or name in names
        for address in range(start, start + size)
    ]


def strip_apart(binary, stripped, debug_file, *flags):
    debug_file.parent.mkdir(parents=True, exist_ok=True)
    tool("objcopy", "--only-keep-debug", binary, debug_file)
    tool("objcopy", "--strip-all", *flags, binary, stripped)
    return stripped


def line_marked(source, mark):
    lines = (NAMES / source).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if f"/* {mark} */" in line)


def as_input(addresses):
    return "".join(f"{address:#x}\n" for address in addresses)


def named(cairn, binary, addresses, *options, **keywords):
    """Each address's frames as (name, file, line), and the lines of standard error."""
    arguments = ["symbols", "--at", "--json", binary, *options]
    result = cairn.run(*arguments, input=as_input(addresses), **keywords)
    frames = [
        [(frame["name"], frame["file"], frame["line"]) for frame in row["frames"]]
        for row in json.loads(result.stdout)
    ]
    return frames, result.stderr.splitlines()


def named_by_llvm(binary, addresses):
    output = tool("llvm-symbolizer", "--output-style=JSON", "-e", binary, input=as_input(addresses))
    return [
        [
            (f["FunctionName"], f["FileName"] and os.path.normpath(f["FileName"]), f["Line"])
            for f in json.loads(line)["Symbol"]
        ]
        for line in output.splitlines()
    ]


def without_tables(program, folder):
    """A copy in which the sections of unwind rules have names that nobody looks for."""
    content, copy = program.read_bytes(), folder / "without_tables"
    assert b".eh_frame_hdr" not in content, "its program header would still lead to them"
    copy.write_bytes(content.replace(b".eh_frame\0", b".no_frame\0")
                     .replace(b".debug_frame\0", b".other_frame\0"))
    copy.chmod(0o755)
    return copy
